"""Operator graphs with symbolic shapes, compiled gradients and MXNet's API.

Its names load on first use. `_names/table.py` lists them.
"""

import sys
from typing import TYPE_CHECKING

from graphlab import _names

if TYPE_CHECKING:
    from graphlab._stubs.top import *

__version__ = "0.2.0"

_names.install(sys.modules[__name__])
