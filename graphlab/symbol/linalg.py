"""Linear algebra on symbols, in MXNet's classic conventions."""

from graphlab.frontend.namespace import generated
from graphlab.symbol.symbol import Symbol as _Kind

__getattr__, __dir__ = generated(globals(), _Kind, "linalg.")
