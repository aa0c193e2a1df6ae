# Written by `make generate`.
import graphlab.ndarray.contrib as nd
import graphlab.ndarray.contrib as ndarray
import graphlab.onnx as onnx
import graphlab.symbol.contrib as sym
import graphlab.symbol.contrib as symbol

__all__ = ['nd', 'ndarray', 'onnx', 'sym', 'symbol']
