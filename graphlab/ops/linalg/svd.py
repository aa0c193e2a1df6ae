"""The singular value decomposition, in MXNet's convention and in NumPy's."""

from collections.abc import Sequence
from typing import Any

from graphlab.blas import Library, decompose
from graphlab.context import Buffer
from graphlab.ir import dims
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BLAS_TYPES, DType, RealType
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.samples import distinct_singular_values, sample
from graphlab.ir.shape_rules import Pattern, Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.matrices import matrix_routine, numpy_linalg
from graphlab.ops.linalg.products import add_product
from graphlab.ops.linalg.structure import embed_diagonal
from graphlab.ops.linalg.ties.fractions import Kind, as_rows, quotients, skew, typed_like
from graphlab.ops.linalg.ties.frames import Frame, SpectralType

_FACTORS = Pattern("(..., m, n) -> (..., m, m), (..., m), (..., m, n)", ["A"])
_VALUES = Pattern("(..., m, n) -> (..., m)", ["A"])
_NAMES = ("output0", "output1", "output2")
_COLUMNS_AT_ONCE = 512


def _svd_shape(solver: Solver, A: Shape, *, full_matrices: bool) -> list[Shape]:
    _FACTORS(solver, A)
    *batch, m, n = A
    k = dims.minimum(m, n)
    left, right = (m, n) if full_matrices else (k, k)
    return [(*batch, m, left), (*batch, k), (*batch, right, n)]


@matrix_routine(
    "_linalg_gesvd",
    flops="6*m*n*k + 20*k**3",
    outputs=_NAMES,
    shape=_svd_shape,
    ranks=_FACTORS.ranks,
    dtypes=SpectralType(BLAS_TYPES, values=1, outputs=3),
    inplace={"A": 2},
    samples=[
        sample(distinct_singular_values(3, 5, (2,))),
        sample(distinct_singular_values(3, 3)),
        sample(distinct_singular_values(4, 2)),
        sample(distinct_singular_values(3, 2), full_matrices=True),
    ],
)
def gesvd(lib: Library, out: Sequence[Buffer], A: Buffer, *, full_matrices: bool = False) -> None:
    """(UT, L, V) with A = UT diag(L) V, where L is real and descends. A may be wide or tall.

    In each row of V the first entry of largest magnitude is real and positive. With
    `full_matrices`, UT and V are completed to square matrices. A matrix that holds NaN or inf gives
    NaN. Derivatives of smooth losses are right at repeated and zero values.
    """
    decompose.svd(lib, A, *out)


DECOMPOSITIONS.add(gesvd)


@gesvd.gradient("A")
def _gesvd_gradient(grad: Any, out: Any, A: Value) -> Value:
    # Townsend, "Differentiating the Singular Value Decomposition" (2016), in partial fractions:
    # s_j^2 - s_i^2 would overflow, and would hide that one of the two is finite at a tie.
    (dU, ds, dV), (U, s, V) = grad, out
    k, is_complex = s.shape[-1], A.dtype.kind == "c"
    left, left_extra = Frame(U.mH, None if dU is None else dU.mH).split(k)
    right, right_extra = Frame(V, dV).split(k)
    U, V = left.rows.mH, right.rows
    if dU is None and dV is None:
        return U @ (typed_like(as_rows(ds), A).mT * V)

    right = right.with_fixed_phases(left)
    P, Q = left.overlap, right.overlap
    together, apart = (P, P) if Q is None else (Q, -Q) if P is None else (P + Q, P - Q)
    assert together is not None and apart is not None
    fractions: list[tuple[Kind, Value]] = [
        ("difference", skew(together, s)),
        ("sum_with_diagonal" if is_complex else "sum", skew(apart, s, with_diagonal=True)),
    ]
    tall, wide = left.outside(left_extra), right.outside(right_extra)
    fractions += [("row", N) for N in (tall, wide) if N is not None]
    first, second, *D = quotients(
        s, [x for x in (left.grad, right.grad) if x is not None], fractions
    )

    C = first + second
    if ds is not None:
        C = C + embed_diagonal(typed_like(ds, A), k, k)
    if wide is None:
        return (U @ C if tall is None else _plus(D[0].mH, U, C)) @ V
    X = _plus(D[-1], C, V)
    if tall is not None:  # only symbolic sizes leave both possible
        return _plus(U @ X, D[0].mH, V)
    return transform(U, X) if U.shape[-2] == k else U @ X


def _plus(C: Value, A: Value, B: Value) -> Value:
    return add_product(A, B, C, alpha=1.0, beta=1.0)


@matrix_routine(
    "_gl_transform",
    flops=lambda out, Q, X: 2 * out.size * Q.shape[-1],
    shape="(..., m, m), (..., m, n) -> (..., m, n)",
    inplace={"X": 0},
    samples=[sample((2, 3, 3), (2, 3, 5))],
)
def transform(lib: Library, out: Buffer, Q: Buffer, X: Buffer) -> None:
    """Q X for a square Q. It goes a block of columns at a time, so that it can overwrite X."""
    *leading, n = X.shape
    block = lib.scratch((*leading, min(n, _COLUMNS_AT_ONCE)), X.dtype)
    for start in range(0, n, _COLUMNS_AT_ONCE):
        columns = (..., slice(start, start + _COLUMNS_AT_ONCE))
        product = block[..., : n - start]
        lib.gemm(Q, X[columns], product, alpha=1, beta=0)
        lib.copy(product, out[columns])


transform.gradient("Q")(lambda grad, out, Q, X: grad @ X.mH)
transform.gradient("X")(lambda grad, out, Q, X: Q.mH @ grad)


def _numpy_shape(solver: Solver, a: Shape, *, full_matrices: bool, compute_uv: bool) -> list[Shape]:
    shapes = _svd_shape(solver, a, full_matrices=full_matrices)
    return shapes if compute_uv else shapes[1:2]


def _numpy_ranks(ranks: Ranks, *, compute_uv: bool) -> Ranks:
    return (_FACTORS if compute_uv else _VALUES).ranks(ranks)


class _NumpyType(SpectralType):
    def __call__(self, *dtypes: DType, **attrs: Any) -> Any:
        types = super().__call__(*dtypes)
        return types if attrs["compute_uv"] else types[1:2]


@numpy_linalg(
    "_npi_svd",
    outputs=lambda *, compute_uv: _NAMES if compute_uv else ["output"],
    shape=_numpy_shape,
    ranks=_numpy_ranks,
    dtypes=_NumpyType(BLAS_TYPES, values=1, outputs=3),
    samples=[
        sample(distinct_singular_values(2, 4, (2,))),
        sample(distinct_singular_values(2, 3), full_matrices=True),
        sample(distinct_singular_values(4, 3), compute_uv=False),
    ],
)
def svd(a: Value, *, full_matrices: bool = False, compute_uv: bool = True) -> Sequence[Value]:
    """(u, s, vh) with a = u diag(s) vh, as `linalg.gesvd` gives them; without `compute_uv`, s.

    As in MXNet and unlike in NumPy, the factors are thin by default.
    """
    factors = gesvd.all(a, full_matrices=full_matrices and compute_uv)
    return factors if compute_uv else factors[1:2]


@numpy_linalg(
    "_npi_svdvals",
    shape=lambda solver, x: _svd_shape(solver, x, full_matrices=False)[1],
    ranks=_VALUES.ranks,
    dtypes=RealType(BLAS_TYPES),
    samples=[sample(distinct_singular_values(3, 4, (2,)))],
)
def svdvals(x: Value) -> Value:
    """The singular values, in descending order."""
    return gesvd.all(x)[1]
