"""Export to ONNX, which needs the extra `onnx`.

It imports `symbol` and what lies below.
"""

from graphlab.onnx._export import export_model
from graphlab.onnx._writer import OPSET

__all__ = ["OPSET", "export_model"]
