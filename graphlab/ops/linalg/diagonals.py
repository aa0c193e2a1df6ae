"""Diagonals and traces over any two axes, and outer and Kronecker products."""

import numpy as np

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dtypes import ALL_TYPES, DType, Promoting
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axes
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import band
from graphlab.ops.linalg import structure
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape.views import widen

_DIAGONALS = [sample((3, 4)), sample((3, 2, 4), offset=-1, axis1=-1, axis2=0)]
_PROMOTING = Promoting(np.promote_types)


@composite("_np_diagonal", dtypes=ALL_TYPES, samples=_DIAGONALS)
def diagonal(a: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The elements whose index on `axis2` is that on `axis1` plus `offset`, as the last axis."""
    if a.ndim < 2:
        raise ShapeError(f"an array of rank {a.ndim} has no diagonal")
    pair = normalize_axes((axis1, axis2), a.ndim)
    rest = [axis for axis in range(a.ndim) if axis not in pair]
    return structure.diagonal(a.transpose([*rest, *pair]), offset=offset)


def _trace_type(a: DType, *, dtype: DType | None, **_: int) -> DType:
    return np.dtype(np.ones(1, a).sum().dtype) if dtype is None else dtype


@composite("_np_trace", dtypes=Promoting(_trace_type), samples=_DIAGONALS)
def trace(
    a: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType | None = None
) -> Value:
    """The sum of `diagonal`. As in NumPy, the matrices lie in the first two axes by default."""
    terms = diagonal(a, offset=offset, axis1=axis1, axis2=axis2)
    return sum_along(terms.astype(_trace_type(a.dtype, dtype=dtype)), -1)


def _times(a: Value, b: Value) -> Value:
    dtype = np.promote_types(a.dtype, b.dtype)
    return a.astype(dtype) * b.astype(dtype)


@composite("_npi_outer", dtypes=_PROMOTING, samples=[sample((3,), (4,)), sample((2, 2), ())])
def outer(a: Value, b: Value) -> Value:
    """The matrix of the products a[i] b[j], where both operands are flattened."""
    return _times(a.reshape((a.size, 1)), b.reshape((1, b.size)))


@composite("_npi_kron", dtypes=_PROMOTING, samples=[sample((2, 3), (3, 2)), sample((2,), (2, 3))])
def kron(a: Value, b: Value) -> Value:
    """The Kronecker product over all axes: a block a[i, j, ...] * b for each element of `a`."""
    rank = max(a.ndim, b.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = a.reshape(tuple(size for count in blocks for size in (count, 1)))
    b = b.reshape(tuple(size for count in block for size in (1, count)))
    return _times(a, b).reshape(tuple(p * q for p, q in zip(blocks, block, strict=True)))


@composite(
    "diag|np.diag",
    dtypes=ALL_TYPES,
    samples=[sample((3,), k=-1), sample((3, 2, 4), k=1, axis1=2, axis2=0)],
)
def diag(data: Value, *, k: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """A matrix with a vector on its k-th diagonal; else that diagonal, as the last axis."""
    if data.ndim == 1:
        size = data.shape[0] + abs(k)
        return mask(band(rows=size, columns=size, low=k, high=k), widen(data, 0, max(k, 0), size))
    return diagonal(data, offset=k, axis1=axis1, axis2=axis2)
