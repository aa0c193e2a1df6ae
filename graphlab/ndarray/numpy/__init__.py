"""Arrays and ops in NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.frontend.numpy.names import *
from graphlab.frontend.numpy.names import __all__ as _NUMPY_NAMES
from graphlab.ndarray.create import asarray as asarray
from graphlab.ndarray.create import numpy_array, numpy_from_dlpack
from graphlab.ndarray.ndarray import API_VERSIONS
from graphlab.ndarray.ndarray import ndarray as ndarray
from graphlab.ndarray.numpy import fft as fft
from graphlab.ndarray.numpy import linalg as linalg
from graphlab.ndarray.numpy import random as random
from graphlab.ndarray.numpy.inspection import NamespaceInfo

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_numpy import *

array, from_dlpack = numpy_array, numpy_from_dlpack
__array_api_version__, __array_namespace_info__ = API_VERSIONS[-1], NamespaceInfo

_OWN = ["array", "asarray", "fft", "from_dlpack", "linalg", "ndarray", "random", *_NUMPY_NAMES]
__getattr__, __dir__ = generated(globals(), ndarray, "np.", own=_OWN)
