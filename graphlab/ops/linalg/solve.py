"""Inverses and linear systems."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from graphlab.blas import Library
from graphlab.blas.fortran import Array
from graphlab.blas.library import SINGULAR, failure
from graphlab.context import Buffer
from graphlab.errors import DTypeError, ShapeError
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape, Size, names_in
from graphlab.ir.dtypes import (
    INT32,
    INT64,
    DType,
    Promoting,
    is_inexact,
)
from graphlab.ir.graph import Entry
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.registry import OPS
from graphlab.ir.samples import distinct_singular_values, sample, triangular
from graphlab.ir.shape_rules import Pattern
from graphlab.ir.solver import Solver, Undecided
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import on_diagonal, scalar_like
from graphlab.ops.linalg import balanced
from graphlab.ops.linalg.dot import matmul, matrix_product
from graphlab.ops.linalg.elimination import eliminate
from graphlab.ops.linalg.matrices import linalg_type, matrix_routine, numpy_linalg
from graphlab.ops.linalg.structure import tril, triu
from graphlab.ops.linalg.triangular import trsm
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.views import is_flipped

SQUARE = "(..., n, n) -> (..., n, n)"
_MATRIX = Pattern(SQUARE, ["a"])


def _regular(n: int, *batch: int) -> Any:
    return distinct_singular_values(n, n, batch)


def untrusted(flagged: Any, A: Array) -> Array:
    """Which of the flagged matrices need the careful route: those that are finite."""
    return np.asarray(flagged & np.isfinite(A).all(axis=(-2, -1)))


def _repair_inverse(out: Array, A: Array) -> None:
    redo = untrusted(np.isnan(out).any(axis=(-2, -1)), A)
    factors = balanced.Factors(A[redo])
    for matrix, pivot in np.argwhere(factors.pivots == 0)[:1].tolist():
        raise failure(SINGULAR, tuple(np.argwhere(redo)[matrix].tolist()), pivot + 1)
    out[redo] = factors.inverse().value()


@matrix_routine(
    "_linalg_inverse",
    flops="8*n**3/3",
    shape=SQUARE,
    samples=[sample(_regular(3)), sample(_regular(4, 2))],
)
def inverse(lib: Library, out: Buffer, A: Buffer) -> None:
    """The inverse of each square matrix. A singular one raises `LinAlgError`."""
    if out.size:
        result = lib.scratch(A.shape, A.dtype).swapaxes(-1, -2)
        eliminate(lib, A, result)
        lib.copy(result, out)
        lib.repair(_repair_inverse, out, A)


inverse.gradient("A")(lambda grad, out, A: matrix_product(out.mH, grad @ out.mH, alpha=-1.0))


@numpy_linalg("_npi_inv", shape=SQUARE, samples=[sample(_regular(3, 2))])
def inv(a: Value) -> Value:
    """The inverse of each square matrix. A singular one raises `LinAlgError`."""
    return inverse(a.astype(linalg_type(a.dtype)))


def _system_shape(solver: Solver, a: Shape, b: Shape, *, vector: bool) -> Shape:
    _MATRIX(solver, a)
    axis = len(b) - (1 if vector else 2)
    if axis < 0:
        raise ShapeError(f"b must have rank {1 if vector else 2} at least")
    solver.equal(a[-1], b[axis], f"the order of a must match axis {axis} of b")
    return (*solver.broadcast(a[:-2], b[:axis]), *b[axis:])


def _factorise(lib: Library, out: Buffer, A: Buffer) -> None:
    """The transposed LU factors, and a row of pivots. A singular A raises `LinAlgError`."""
    factors, rows = out
    lib.copy(A.swapaxes(-1, -2), factors)
    lib.getrf(factors.swapaxes(-1, -2), rows[..., 0, :], check=True)


def _solve_factored(
    lib: Library, out: Buffer, factors: Buffer, rows: Buffer, B: Buffer, *, transposed: bool
) -> None:
    """A^-1 B or A^-T B, from the results of `lu_factor`."""
    X = lib.scratch(out.swapaxes(-1, -2).shape, out.dtype).swapaxes(-1, -2)
    lib.copy(B, X)
    lib.getrs(factors.swapaxes(-1, -2), rows[..., 0, :], X, transposed=transposed)
    lib.copy(X, out)


lu_factor = make_op(
    "_gl_lu_factor",
    _factorise,
    LibraryCall(_factorise, batched=True),
    outputs=("factors", "rows"),
    shape=lambda solver, A: [A, (*A[:-2], 1, A[-1])],
    dtypes=lambda A: [A, INT32],
    flops="2*n**3/3",
    paths=(),
)
_lu_solve = make_op(
    "_gl_lu_solve",
    _solve_factored,
    LibraryCall(_solve_factored, batched=True),
    shape=lambda solver, factors, rows, B: _system_shape(solver, factors, B, vector=False),
    dtypes=lambda factors, rows, B: B,
    flops=lambda out, factors, rows, B: 2 * out.size * factors.shape[-1],
    paths=(),
)


def solve_in_halves(A: Entry, B: Entry, factored: dict[Entry, Sequence[Value]]) -> Value:
    """`solve` for a compiled graph, in which all solves with one matrix share its factors.

    So do those with its transpose or adjoint, as in gradients. `factored` has the factors so far.
    """
    if is_flipped(A):
        (source,) = A.node.inputs
        if source in factored:
            return _lu_solve(*factored[source], B, transposed=True)
        if source.node.op is OPS["_gl_conj"] and (factors := factored.get(source.node.inputs[0])):
            return _lu_solve(*factors, B.conj(), transposed=True).conj()
    if A not in factored:
        factored[A] = lu_factor.all(A)
    return _lu_solve(*factored[A], B, transposed=False)


@matrix_routine(
    "_gl_solve",
    flops=lambda out, A, B: (Fraction(2, 3) * A.size + 2 * out.size) * A.shape[-1],
    shape=lambda solver, A, B: _system_shape(solver, A, B, vector=False),
    samples=[sample(_regular(3), (3, 2)), sample(_regular(3, 2, 1), (2, 3, 1))],
)
def solve(lib: Library, out: Buffer, A: Buffer, B: Buffer) -> None:
    """A^-1 B, for batches that broadcast. A singular A raises `LinAlgError`."""
    factors = lib.scratch(A.shape, A.dtype), lib.scratch((*A.shape[:-2], 1, A.shape[-1]), INT32)
    _factorise(lib, factors, A)
    _solve_factored(lib, out, *factors, B, transposed=False)


@solve.gradients
def _solve_gradients(
    needed: tuple[bool, bool], grad: Value, X: Value, A: Value, B: Value
) -> list[Value | None]:
    W = solve(A.mH, grad)
    return [
        matrix_product(W, X.mH, alpha=-1.0).sum_to(A.shape) if needed[0] else None,
        W.sum_to(B.shape) if needed[1] else None,
    ]


def _as_system(a: Value, b: Value, *, vector: bool) -> tuple[Value, Value]:
    dtype = linalg_type(a.dtype, b.dtype)
    return a.astype(dtype), b.astype(dtype).reshape((*b.shape, 1) if vector else b.shape)


def _holds_vectors(a: Shape, b: Shape) -> bool:
    """MXNet's rule, which is NumPy 1's, unless the sizes fit only NumPy 2's."""
    if len(b) < 2 or len(b) != len(a) - 1:
        return len(b) < 2

    def fits(pairs: list[tuple[Size, Size]]) -> bool | None:  # None: it depends on the names
        unequal = [pair for pair in pairs if pair[0] != pair[1]]
        return False if any(not names_in(pair) for pair in unequal) else None if unequal else True

    batches = [pair for pair in zip(a[:-2], b[:-1], strict=True) if 1 not in pair]
    vectors, matrices = fits([(b[-1], a[-1]), *batches]), fits([(b[-2], a[-1])])
    if vectors or matrices is False:
        return True
    if vectors is False:
        return False
    if any(name[0] in "?_" for name in names_in((*a, *b))):
        return not matrices  # sizes that the user left out are taken to fit
    raise Undecided("the sizes decide whether b holds vectors: give it as many axes as a")


@numpy_linalg(
    "_npi_solve",
    shape=lambda solver, a, b: _system_shape(solver, a, b, vector=_holds_vectors(a, b)),
    samples=[sample(_regular(3, 2), b) for b in [(3,), (2, 3), (2, 1, 3, 2)]],
)
def np_solve(a: Value, b: Value) -> Value:
    """The solution x of a x = b. Batches broadcast, and a singular `a` raises `LinAlgError`.

    `b` holds vectors if it is 1-d, or if it has one axis fewer than `a` and its sizes fit.
    """
    vector = _holds_vectors(a.shape, b.shape)
    X = solve(*_as_system(a, b, vector=vector))
    return X.reshape(X.shape[:-1]) if vector else X


def _substitute(T: Value, B: Value, *, lower: bool, transpose: bool) -> Value:
    shape = matrix_product.infer([T, B], {"alpha": 1.0})[0].shape
    T = T.broadcast_to(shape[:-2] + T.shape[-2:])
    return trsm(T, B.broadcast_to(shape), lower=lower, transpose=transpose)


_SUBSTITUTION: dict[str, Any] = {
    "shape": lambda solver, a, b: _system_shape(solver, a, b, vector=len(b) < 2),
    "dtypes": Promoting(linalg_type),
}


@numpy_linalg(
    "_gl_solve_triangular",
    ignored=["overwrite_b", "check_finite"],
    samples=[
        sample(triangular(3, (2,), lower=False), (3,)),
        sample(triangular(3), (2, 3, 2), lower=True, trans="C"),
        sample(triangular(3, (2,)), (3, 3), lower=True, trans=1, unit_diagonal=True),
    ],
    **_SUBSTITUTION,
)
def solve_triangular(
    a: Value,
    b: Value,
    *,
    trans: Literal[0, 1, 2, "N", "T", "C"] = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
) -> Value:
    """The solution x of a x = b, or of a^T x = b ("T", 1) or a^H x = b ("C", 2), as in SciPy.

    Only one triangle of `a` is read, and has a gradient. Batches broadcast, and `b` is a vector
    only if it is 1-d. A zero on the diagonal raises `LinAlgError`.
    """
    T, B = _as_system(a, b, vector=b.ndim == 1)
    if unit_diagonal:
        T = where(on_diagonal(T.shape[-1]), scalar_like(T, value=1), T)
    T = T.conj() if trans in (2, "C") else T
    X = _substitute(T, B, lower=lower, transpose=trans not in (0, "N"))
    return X.reshape(X.shape[:-1]) if b.ndim == 1 else X


def _with_its_triangle(c: Value) -> tuple[Value, bool]:
    """A factor that stands for the same matrix as `c`, and whether it is the lower one."""
    if isinstance(c, Entry) and c.node.op is OPS["_linalg_potrf"]:
        return c, c.node.attrs["lower"]  # unchanged, so that `recognize` can follow it
    below = reduce_sum(tril(c, k=-1).not_equal(0).astype(INT64), axes=(c.ndim - 2, c.ndim - 1))
    is_upper = below.equal(0)
    # A diagonal factor is both, so it has a gradient in both triangles.
    diagonal = where(is_upper & on_diagonal(c.shape[-1]), c.conj(), c)
    return tril(diagonal) + mask(is_upper, triu(c, k=1).mH), True


@composite(
    "_gl_cho_solve",
    ignored=["overwrite_b", "check_finite"],
    samples=[
        sample(triangular(3, (2,)), (3,)),
        sample(triangular(3, lower=False), (2, 3, 2), lower=False),
        sample(triangular(3), (3,), lower=None),
    ],
    **_SUBSTITUTION,
)
def cho_solve(c: Value, b: Value, *, lower: bool | None = True) -> Value:
    """The solution x of c c^H x = b, or of c^H c x = b if `lower` is false.

    With None, a matrix is an upper factor if it has only zeros below its diagonal.
    """
    if lower is None:
        c, lower = _with_its_triangle(c)
    C, X = _as_system(c, b, vector=b.ndim == 1)
    for adjoint in (not lower, lower):
        X = _substitute(C.conj() if adjoint else C, X, lower=lower, transpose=adjoint)
    return X.reshape(X.shape[:-1]) if b.ndim == 1 else X


def _power_type(a: DType, *, n: int) -> DType:
    if a.kind == "b":
        raise DTypeError("the matrices must hold numbers, not bool")
    return linalg_type(a) if n < 0 or is_inexact(a) else a


@numpy_linalg(
    "_npi_matrix_power",
    shape=SQUARE,
    dtypes=Promoting(_power_type),
    samples=[sample(_regular(3, 2), n=n) for n in (-2, 0, 1, 5)],
)
def matrix_power(a: Value, *, n: int) -> Value:
    """The n-th power of each square matrix, by repeated squaring. A negative n inverts first."""
    if n == 0:
        return on_diagonal(a.shape[-1]).astype(a.dtype).broadcast_to(a.shape)
    result = base = inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = matmul(result, result)
        result = matmul(result, base) if bit == "1" else result
    return result
