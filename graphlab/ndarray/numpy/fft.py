"""Fourier transforms on arrays, in NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.ndarray.ndarray import ndarray as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_numpy_fft import *

__getattr__, __dir__ = generated(globals(), _Kind, "np.fft.")
