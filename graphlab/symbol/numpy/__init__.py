"""Ops on symbols, in NumPy's conventions."""

from graphlab.frontend.namespace import generated
from graphlab.frontend.numpy_names import *  # noqa: F403
from graphlab.symbol.numpy import linalg as linalg
from graphlab.symbol.symbol import NumpySymbol as _Kind

__getattr__, __dir__ = generated(globals(), _Kind, "np.")
