"""Linear algebra on arrays, in MXNet's classic conventions."""

from typing import TYPE_CHECKING

from graphlab.frontend.namespace import generated
from graphlab.ndarray.ndarray import NDArray as _Kind

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_linalg import *

__getattr__, __dir__ = generated(globals(), _Kind, "linalg.")
