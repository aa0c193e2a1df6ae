"""Arrays and ops in NumPy's conventions."""

from graphlab.frontend.namespace import generated
from graphlab.ndarray.create import numpy_array as array  # noqa: F401
from graphlab.ndarray.ndarray import ndarray as ndarray
from graphlab.numpy import linalg as linalg

__getattr__, __dir__ = generated(globals(), ndarray, "np.")
