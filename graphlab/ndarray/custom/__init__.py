"""Ops written as classes, as in MXNet. The decorators in `mx.ops` make faster ones."""

from graphlab.ndarray.custom.classes import CustomOp, CustomOpProp, register

__all__ = ["CustomOp", "CustomOpProp", "register"]
