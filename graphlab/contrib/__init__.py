"""The names that MXNet keeps under `contrib`."""

from graphlab import onnx
from graphlab.ndarray import contrib as nd
from graphlab.symbol import contrib as sym

ndarray, symbol = nd, sym

__all__ = ["nd", "ndarray", "onnx", "sym", "symbol"]
__dir__ = __all__.copy
