"""Arrays, and ops that compute on them at once."""

from graphlab.frontend.namespace import generated
from graphlab.ndarray import contrib as contrib
from graphlab.ndarray import linalg as linalg
from graphlab.ndarray.create import array as array
from graphlab.ndarray.create import empty as empty
from graphlab.ndarray.create import full as full
from graphlab.ndarray.ndarray import NDArray as NDArray
from graphlab.ndarray.ndarray import waitall as waitall

__getattr__, __dir__ = generated(globals(), NDArray)
