"""`seed`, and the functions of `mx.nd.random`."""

from graphlab.ndarray.keys import seed
from graphlab.ndarray.random import *
from graphlab.ndarray.random import __all__ as _DRAWS

__all__ = ["seed"]
__all__ += _DRAWS
__dir__ = __all__.copy
