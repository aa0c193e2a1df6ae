"""The ops by subject, each with its classic and NumPy spellings, and the decorators for more.

It imports `ir` and `blas`, and knows no pass, back end or front end.
"""

from graphlab._names import defer_modules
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

defer_modules(__name__)
