"""The ops, and the decorators that declare them."""

from graphlab.blas import Library
from graphlab.ir import samples
from graphlab.ir.compute import Req
from graphlab.ir.declare import composite, elementwise, library_call, primitive
from graphlab.ir.dtypes import ALL_TYPES, BLAS_TYPES, FLOATS, INEXACT, NUMBERS, REALS
from graphlab.ir.op import Op
from graphlab.ir.registry import get, list_ops, unregister
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import broadcast_shape, normalize_axis, same_rank, same_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops import (  # noqa: F401 - importing a module registers its ops
    arithmetic,
    comparison,
    complex,
    control,
    creation,
    cumulative,
    dot,
    einsum,
    elementary,
    gather,
    gradient_control,
    images,
    indexing,
    joining,
    layout,
    linalg,
    logic,
    modes,
    multilinear,
    nn,
    numpy_creation,
    numpy_layout,
    numpy_reductions,
    numpy_style,
    ordering,
    random,
    reduce,
    sampling,
    slicing,
    squares,
    statistics,
    tiling,
    unary,
    updates,
    views,
)

__all__ = [
    "ALL_TYPES",
    "BLAS_TYPES",
    "FLOATS",
    "INEXACT",
    "NUMBERS",
    "REALS",
    "Library",
    "Op",
    "Req",
    "Solver",
    "Value",
    "broadcast_shape",
    "composite",
    "elementwise",
    "get",
    "kAddTo",
    "kNullOp",
    "kWriteInplace",
    "kWriteTo",
    "library_call",
    "list_ops",
    "normalize_axis",
    "primitive",
    "same_rank",
    "same_shape",
    "sample",
    "samples",
    "unregister",
]

kNullOp, kWriteTo, kWriteInplace, kAddTo = Req
