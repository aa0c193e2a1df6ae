"""Diagonals and triangles."""

from typing import Any

from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, BLAS_TYPES
from graphlab.ir.layout import Layout
from graphlab.ir.samples import sample, triangular
from graphlab.ir.shape_rules import Pattern, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import band
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.unary import log
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.views import widen

_MATRICES = Pattern("(..., m, n) -> (..., m, n)", ["data"])
_DIAGONAL = Pattern("(..., n, n) -> (..., n)", ["A"])


def _triangle_shape(solver: Solver, m: Shape) -> Shape:
    if not m:
        raise ShapeError("m must be a vector, a matrix or a batch of matrices")
    return m * 2 if len(m) == 1 else m


_TRIANGLE = {
    "shape": _triangle_shape,
    "default_ranks": same_rank,
    "dtypes": ALL_TYPES,
    "samples": [sample((2, 3, 4)), sample((4, 3), k=-1), sample((3,))],
}


@composite("_npi_tril", **_TRIANGLE)
def tril(m: Value, *, k: Size = 0) -> Value:
    """Zeros above the k-th diagonal. A vector stands for each row of a square matrix."""
    return mask(band(rows=m.shape[-2:][0], columns=m.shape[-1], high=k), m)


@composite("_npi_triu", **_TRIANGLE)
def triu(m: Value, *, k: Size = 0) -> Value:
    """Zeros below the k-th diagonal. A vector stands for each row of a square matrix."""
    return mask(band(rows=m.shape[-2:][0], columns=m.shape[-1], low=k), m)


tril.gradient("m")(lambda grad, out, m, *, k: tril(grad, k=k).sum_to(m.shape))
triu.gradient("m")(lambda grad, out, m, *, k: triu(grad, k=k).sum_to(m.shape))


def triangle(x: Value, *, lower: bool) -> Value:
    """One triangle with the diagonal, and zeros in the other."""
    return tril(x) if lower else triu(x)


def _diagonal_length(rows: Size, columns: Size, offset: int) -> Size:
    length: Size = dims.minimum(rows - max(-offset, 0), columns - max(offset, 0))
    return length if isinstance(length, dims.Dim) else max(length, 0)


@primitive(
    "_gl_diagonal",
    dtypes=ALL_TYPES,
    samples=[sample((2, 3, 4), offset=offset) for offset in (-1, 0, 2)],
)
def diagonal(data: Buffer, *, offset: int = 0) -> Buffer:
    """The elements (i, i + offset) of each matrix."""
    return data.diagonal(offset, -2, -1)


@diagonal.shape
def _diagonal_shape(solver: Solver, data: Shape, *, offset: int) -> Shape:
    _MATRICES(solver, data)
    return (*data[:-2], _diagonal_length(data[-2], data[-1], offset))


@diagonal.view
def _diagonal_view(layout: Layout, *, offset: int) -> Layout:
    (*batch, rows, columns), (*batch_strides, down, across), start = layout
    length: Any = _diagonal_length(rows, columns, offset)
    start += offset * across if offset > 0 else -offset * down
    return Layout((*batch, length), (*batch_strides, down + across), start)


def embed_diagonal(vectors: Value, rows: Size, columns: Size, offset: int = 0) -> Value:
    """Matrices of zeros with `vectors` on one diagonal. A masked broadcast, so that it fuses."""
    by_row = widen(vectors, vectors.ndim - 1, max(-offset, 0), rows)
    on_diagonal = band(rows=rows, columns=columns, low=offset, high=offset)
    return mask(on_diagonal, by_row.reshape((*by_row.shape, 1)))


@diagonal.gradient("data")
def _diagonal_gradient(grad: Value, out: Value, data: Value, *, offset: int) -> Value:
    return embed_diagonal(grad, data.shape[-2], data.shape[-1], offset)


@composite(
    "_linalg_extractdiag",
    ranks=_DIAGONAL.ranks,
    dtypes=BLAS_TYPES,
    samples=[sample((3, 3)), sample((2, 4, 4), offset=-1), sample((4, 4), offset=2)],
)
def extractdiag(A: Value, *, offset: int = 0) -> Value:
    """A diagonal of square matrices: above the main one if `offset` is positive."""
    return diagonal(A, offset=offset)


@extractdiag.shape
def _extractdiag_shape(solver: Solver, A: Shape, *, offset: int) -> Shape:
    _DIAGONAL(solver, A)
    if offset:
        solver.at_most(abs(offset) + 1, A[-1], "|offset| + 1 must not exceed the order of A")
    return (*A[:-2], A[-1] - abs(offset))


@composite(
    "_linalg_sumlogdiag",
    dtypes=BLAS_TYPES,
    samples=[sample(triangular(3)), sample(triangular(3, batch=(2, 2)))],
)
def sumlogdiag(A: Value) -> Value:
    """The sum of the logarithms of the diagonal of square matrices. One gives shape (1,)."""
    logs = log(diagonal(A))
    return reduce_sum(logs, axes=(logs.ndim - 1,)).reshape(A.shape[:-2] or (1,))


@sumlogdiag.shape
def _sumlogdiag_shape(solver: Solver, A: Shape) -> Shape:
    _DIAGONAL(solver, A)
    return A[:-2] or (1,)
