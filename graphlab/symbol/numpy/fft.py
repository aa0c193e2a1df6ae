"""Fourier transforms on symbols, in NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.symbol.symbol import NumpySymbol as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.symbol_numpy_fft import *

__getattr__, __dir__ = generated(globals(), _Kind, "np.fft.")
