"""Determinants, their logarithms, and cofactors to any order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.blas.fortran import Array
from graphlab.context import Buffer, to_host
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BLAS_TYPES, DType, SameType, real_dtype
from graphlab.ir.samples import distinct_singular_values, sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import Pattern, same_rank, same_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg import balanced
from graphlab.ops.linalg.elimination import checked_product, eliminate
from graphlab.ops.linalg.matrices import as_matrices, matrix_routine
from graphlab.ops.linalg.solve import inverse, untrusted
from graphlab.ops.pointwise.unary import cast_like

_SCALARS = Pattern("(..., n, n) -> (...)", ["A"])
_REGULAR = [sample(distinct_singular_values(n, n, batch)) for n, batch in [(3, ()), (4, (2,))]]


def _repair_det(out: Array, A: Array) -> None:
    redo = untrusted(np.isnan(out), A)
    out[redo] = balanced.Factors(A[redo]).det.value() + 0  # which turns -0 into 0


@matrix_routine(
    "_npi_det",
    flops="2*n**3/3",
    paths=["np.linalg.det"],
    shape="(..., n, n) -> (...)",
    samples=_REGULAR,
)
def det(lib: Library, out: Buffer, a: Buffer) -> None:
    """The determinant of each square matrix, without overflow in partial products.

    The gradient is the (conjugate) cofactor matrix. It and all higher derivatives are right at
    every rank. A matrix that holds NaN or inf gives NaN.
    """
    if not a.size:
        lib.fill(out, 1)
        return
    lib.copy(lib.fold(checked_product, eliminate(lib, a)), out)
    lib.repair(_repair_det, out, a)


@det.gradient("a")
def _det_gradient(grad: Value, out: Value, a: Value) -> Value:
    return as_matrices(grad) * cofactor(a).conj()


def _repair_cofactor(out: Array, A: Array) -> None:
    redo = untrusted(np.isnan(out).any(axis=(-2, -1)), A)
    out[redo] = balanced.cofactors(A[redo])


@matrix_routine(
    "_gl_cofactor", flops="8*n**3/3", shape="(..., n, n) -> (..., n, n)", samples=_REGULAR
)
def cofactor(lib: Library, out: Buffer, A: Buffer) -> None:
    """The signed minors of order n - 1: det(A) A^-T if A is regular."""
    if out.size:
        determinant = lib.fold(checked_product, eliminate(lib, A, out.swapaxes(-1, -2)))
        lib.map(_finite_product, out, out, determinant[..., None, None])
        lib.repair(_repair_cofactor, out, A)


def _finite_product(a: Any, b: Any) -> Any:
    return np.where(np.isinf(a), np.nan, a * b)


def _square_shapes(solver: Solver, *shapes: Shape) -> Shape:
    _SCALARS(solver, shapes[0])
    return same_shape(solver, *shapes)


@primitive(
    "_gl_cofactor_derivative",
    flops=lambda out, A, *E: A.size * (26 + 4 * len(E)) * A.shape[-1],
    shape=_square_shapes,
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=[sample((2, 4, 4), (2, 4, 4)), sample((4, 4), (4, 4), (4, 4))],
)
def cofactor_derivative(*data: Buffer) -> Buffer:
    """The derivative of the cofactors of the first input, along each of the k others in turn.

    Beyond an SVD it takes time in proportion to n**(k + 1).
    """
    A, *directions = arrays = [to_host(x) for x in data]
    out, finite = np.full_like(A, np.nan), np.isfinite(arrays).all(axis=(0, -2, -1))
    if A.size:
        out[finite] = balanced.cofactor_derivative(A[finite], [E[finite] for E in directions])
    return out


@cofactor.gradients
@cofactor_derivative.gradients
def _cofactor_gradients(
    needed: Sequence[bool], grad: Value, out: Value, A: Value, *directions: Value
) -> list[Value | None]:
    # These are derivatives of det, which are symmetric in their directions, `grad` included.
    taken = [directions, *(directions[:i] + directions[i + 1 :] for i in range(len(directions)))]
    return [
        cofactor_derivative(A, *others, grad.conj()).conj() if need else None
        for need, others in zip(needed, taken, strict=True)
    ]


class _SignAndLogarithm(SameType):
    def __call__(self, *dtypes: DType, **_: Any) -> Any:
        dtype = super().__call__(*dtypes)
        return [dtype, real_dtype(dtype)]


_TWO: dict[str, Any] = {"outputs": ("output0", "output1"), "dtypes": _SignAndLogarithm(BLAS_TYPES)}


def _repair_slogdet(logabsdet: Array, sign: Array, A: Array) -> None:
    redo = untrusted(np.isnan(logabsdet), A)
    mantissa, exponent = balanced.Factors(A[redo]).det
    sign[redo], logabsdet[redo] = np.sign(mantissa), np.log(abs(mantissa)) + exponent * np.log(2)


@matrix_routine(
    "_npi_slogdet",
    flops="2*n**3/3",
    paths=["np.linalg.slogdet"],
    shape="(..., n, n) -> (...), (...)",
    samples=_REGULAR,
    **_TWO,
)
def slogdet(lib: Library, out: Buffer, a: Buffer) -> None:
    """(sign, logabsdet), with det(a) = sign * exp(logabsdet). A complex sign has modulus 1.

    A singular matrix gives (0, -inf), and its gradient raises `LinAlgError`.
    """
    sign, logabsdet = out
    if not a.size:
        lib.fill(sign, 1)
        lib.fill(logabsdet, 0)
        return
    pivots = eliminate(lib, a)
    logs = lib.scratch(pivots.shape, logabsdet.dtype)
    lib.map(lambda pivot: np.log(abs(pivot)), logs, pivots)
    lib.map(np.sign, pivots, pivots)
    lib.copy(lib.fold(np.add, logs), logabsdet)
    lib.copy(lib.fold(np.multiply, pivots), sign)
    lib.repair(_repair_slogdet, logabsdet, sign, a)


@slogdet.gradient("a")
def _slogdet_gradient(
    grads: tuple[Value | None, Value | None], out: tuple[Value, Value], a: Value
) -> Value | None:
    # d log det = tr(A^-1 dA). Its real part moves the logarithm; the rest turns the sign.
    (turn, weight), sign = grads, out[0]
    if a.dtype.kind == "c":
        weight = None if weight is None else cast_like(weight, a)
        if turn is not None:
            turn = cast_like((sign.conj() * turn).imag, a) * 1j
            weight = turn if weight is None else weight + turn
    return None if weight is None else as_matrices(weight) * inverse(a).mH


def _classic_shape(solver: Solver, A: Shape) -> Shape:
    _SCALARS(solver, A)
    return _classic(A[:-2])


def _classic(batch: Shape) -> Shape:
    return batch if batch or is_np_shape() else (1,)


@composite("_linalg_det", shape=_classic_shape, dtypes=BLAS_TYPES, samples=_REGULAR)
def classic_det(A: Value) -> Value:
    """The determinant of each square matrix. One matrix gives shape (1,), or () with `np_shape`.

    The gradient is the cofactor matrix. It and all higher derivatives are right at every rank.
    """
    return det(A).reshape(_classic(A.shape[:-2]))


@composite(
    "_linalg_slogdet",
    shape=lambda solver, A: [_classic_shape(solver, A)] * 2,
    samples=_REGULAR,
    **_TWO,
)
def classic_slogdet(A: Value) -> list[Value]:
    """The sign of each determinant, and the logarithm of its modulus, shaped as for `det`.

    A singular matrix gives (0, -inf), and its gradient raises `LinAlgError`.
    """
    return [part.reshape(_classic(A.shape[:-2])) for part in slogdet.all(A)]
