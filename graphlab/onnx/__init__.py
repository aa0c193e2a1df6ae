"""Export to ONNX. It needs the extra `onnx`."""

from graphlab.onnx._export import export_model
from graphlab.onnx._writer import OPSET

__all__ = ["OPSET", "export_model"]
