"""Ops that NumPy lacks, on symbols in NumPy's conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.symbol.symbol import NumpySymbol as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.symbol_npx import *

__getattr__, __dir__ = generated(globals(), _Kind, "npx.")
