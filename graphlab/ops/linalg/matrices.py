"""Small steps that the rules of matrix functions share."""

import functools
from typing import Any

import numpy as np

from graphlab.blas.library import failure
from graphlab.context import Buffer, to_host
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import Decorator, composite, library_call
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BLAS_TYPES, FLOAT64, DType, Promoting, common_dtype
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import on_diagonal
from graphlab.ops.pointwise.unary import cast_like

matrix_routine = functools.partial(library_call, batched=True, dtypes=BLAS_TYPES)
"""Declares an op whose kernel asks BLAS or LAPACK to treat each matrix of a batch."""


def linalg_type(*dtypes: DType, **_: Any) -> DType:
    """The dtype in which `numpy.linalg` answers: integers count as float64."""
    floating = [FLOAT64 if dtype.kind in "iu" else dtype for dtype in dtypes]
    return np.result_type(*(common_dtype([dtype], BLAS_TYPES) for dtype in floating))


def numpy_linalg(name: str, **options: Any) -> Decorator:
    """Declare a composite as the function of `np.linalg` that its name ends in."""
    options.setdefault("dtypes", Promoting(linalg_type))
    return composite(name, paths=[f"np.linalg.{name.split('_', 2)[2]}"], **options)


def split_matrix(shape: Shape) -> tuple[Shape, Size, Size]:
    """The batch, and the numbers of rows and columns."""
    if len(shape) < 2:
        raise ShapeError(f"it takes a matrix or a batch of them, not an array of rank {len(shape)}")
    return shape[:-2], shape[-2], shape[-1]


def refuse(failed: Buffer, template: str) -> None:
    """In a kernel: raise `LinAlgError` for the first matrix of the batch that has `failed`."""
    if failed.any():
        flags = to_host(failed) if failed.ndim else np.array(True)
        raise failure(template, tuple(np.argwhere(flags)[0].tolist()), 0)


def hermitian_part(A: Value) -> Value:
    """(A + A^H) / 2, which does not overflow."""
    half = A * 0.5
    return half + half.mH


def as_matrices(x: Value) -> Value:
    """A number for each matrix of a batch, as a 1 x 1 matrix that broadcasts against it."""
    return x.reshape((*x.shape, 1, 1))


def identity_like(A: Value) -> Value:
    """One identity matrix with the order and dtype of the square matrices A."""
    return cast_like(on_diagonal(A.shape[-1]), A)


@composite(
    "_gl_orient",
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=[sample((2, 3, 4), rows=4), sample((3, 4), rows=3)],
)
def _orient(A: Value, *, rows: Size) -> Value:
    """A if it has that many rows, or else A^H. Which it is may be known only at bind."""
    return A if A.shape[-2] == rows else A.mH


@_orient.shape
def _orient_shape(solver: Solver, A: Shape, *, rows: Size) -> Shape:
    batch, m, n = split_matrix(A)
    if not dims.names_in((m, n, rows)) and rows not in (m, n):
        raise ShapeError(f"neither side of a {m} x {n} matrix is {rows} long")
    shorter, longer = dims.minimum(m, n), dims.maximum(m, n)
    return (*batch, rows, shorter if rows == longer else m + n - rows)


_orient.gradient("A")(lambda grad, out, A: with_rows(grad, A.shape[-2]))


def with_rows(A: Value, rows: Size) -> Value:
    """A or A^H, whichever has that many rows; A if it is square."""
    return A if A.shape[-2] == rows else _orient(A, rows=rows)


def upright(A: Value) -> Value:
    """A, or A^H if it is wide."""
    return with_rows(A, dims.maximum(*A.shape[-2:]))
