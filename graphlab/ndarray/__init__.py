"""Arrays in both conventions, and ops on them: computed at once, recorded or traced.

It imports `frontend`, `executor` and what lies below, and knows no symbol.
"""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.ndarray.create import array as array
from graphlab.ndarray.create import concatenate as concatenate
from graphlab.ndarray.create import from_dlpack as from_dlpack
from graphlab.ndarray.create import from_numpy as from_numpy
from graphlab.ndarray.create import full as full
from graphlab.ndarray.files import load as load
from graphlab.ndarray.files import load_frombuffer as load_frombuffer
from graphlab.ndarray.files import save as save
from graphlab.ndarray.ndarray import ND_FUNCTIONS as _FUNCTIONS
from graphlab.ndarray.ndarray import NDArray as NDArray
from graphlab.ndarray.ndarray import waitall as waitall

if TYPE_CHECKING:
    from graphlab._stubs.ndarray import *
    from graphlab.ndarray import contrib as contrib
    from graphlab.ndarray import linalg as linalg
    from graphlab.ndarray import npx as npx
    from graphlab.ndarray import numpy as numpy
    from graphlab.ndarray import random as random

    shuffle, np = random.shuffle, numpy
else:  # their signatures are made at run time too
    from graphlab.ndarray.create import arange, empty, eye, linspace, ones, zeros  # noqa: F401

to_dlpack_for_read = to_dlpack_for_write = NDArray.to_dlpack_for_read

_OWN = [
    "NDArray", "arange", "array", "concatenate", "contrib", "empty", "eye", "from_dlpack",
    "from_numpy", "full", "linalg", "linspace", "load", "load_frombuffer", "ones", "random", "save",
    "to_dlpack_for_read", "to_dlpack_for_write", "waitall", "zeros", "np", "npx", "numpy",
]  # fmt: skip
__getattr__, __dir__ = generated(globals(), NDArray, own=_OWN, later=_FUNCTIONS)
