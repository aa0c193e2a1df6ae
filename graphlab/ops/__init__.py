"""The ops, and the decorators that declare them."""

from graphlab.ir.compute import Req
from graphlab.ir.declare import composite, elementwise, library_call, primitive
from graphlab.ir.registry import get, list_ops
from graphlab.ops import (  # noqa: F401 - importing a module registers its ops
    arithmetic,
    comparison,
    complex,
    creation,
    dot,
    elementary,
    gather,
    gradient_control,
    indexing,
    joining,
    layout,
    linalg,
    logic,
    nn,
    numpy_creation,
    numpy_layout,
    numpy_reductions,
    numpy_style,
    ordering,
    random,
    reduce,
    scans,
    slicing,
    tiling,
    unary,
    views,
)

__all__ = [
    "Req",
    "composite",
    "elementwise",
    "get",
    "kAddTo",
    "kNullOp",
    "kWriteInplace",
    "kWriteTo",
    "library_call",
    "list_ops",
    "primitive",
]

kNullOp, kWriteTo, kWriteInplace, kAddTo = Req
