"""Linear algebra on arrays, in MXNet's classic conventions."""

from graphlab.frontend.namespace import generated
from graphlab.ndarray.ndarray import NDArray as _Kind

__getattr__, __dir__ = generated(globals(), _Kind, "linalg.")
