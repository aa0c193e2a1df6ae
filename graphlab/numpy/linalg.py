"""Linear algebra on arrays, in NumPy's conventions."""

from graphlab.frontend.namespace import generated
from graphlab.ndarray.ndarray import ndarray as _Kind

__getattr__, __dir__ = generated(globals(), _Kind, "np.linalg.")
