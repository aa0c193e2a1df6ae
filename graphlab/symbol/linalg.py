"""Linear algebra on symbols, in MXNet's classic conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.symbol.symbol import Symbol as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.symbol_linalg import *

__getattr__, __dir__ = generated(globals(), _Kind, "linalg.")
