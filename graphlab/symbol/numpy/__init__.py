"""Ops on symbols, in NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.frontend.numpy.names import *
from graphlab.frontend.numpy.names import __all__ as _NUMPY_NAMES
from graphlab.symbol.numpy import fft as fft
from graphlab.symbol.numpy import linalg as linalg
from graphlab.symbol.numpy import random as random
from graphlab.symbol.symbol import NumpySymbol as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.symbol_numpy import *

__getattr__, __dir__ = generated(
    globals(), _Kind, "np.", own=["fft", "linalg", "random", *_NUMPY_NAMES]
)
