"""Ops that NumPy lacks, on symbols in NumPy's conventions."""

from graphlab.frontend.namespace import generated
from graphlab.symbol.symbol import NumpySymbol as _Kind

__getattr__, __dir__ = generated(globals(), _Kind, "npx.")
