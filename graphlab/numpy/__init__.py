"""Arrays and ops in NumPy's conventions."""

from graphlab.frontend.namespace import generated
from graphlab.frontend.numpy_names import *  # noqa: F403
from graphlab.ndarray.create import asarray as asarray
from graphlab.ndarray.create import numpy_array as array  # noqa: F401
from graphlab.ndarray.create import numpy_from_dlpack as from_dlpack  # noqa: F401
from graphlab.ndarray.ndarray import ndarray as ndarray
from graphlab.numpy import linalg as linalg
from graphlab.numpy import random as random

__getattr__, __dir__ = generated(globals(), ndarray, "np.")
