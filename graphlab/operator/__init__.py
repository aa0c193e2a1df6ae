"""Ops written as classes, as in MXNet. The decorators in `mx.ops` make faster ones."""

from graphlab.operator import function  # noqa: F401 - importing it adds `Custom`
from graphlab.operator.classes import CustomOp, CustomOpProp, register

__all__ = ["CustomOp", "CustomOpProp", "register"]
__dir__ = __all__.copy
