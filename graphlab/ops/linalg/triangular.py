"""Products and solves with a triangular matrix. They read only its triangle."""

import itertools
from collections.abc import Callable
from typing import Any

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.ir.op import Op
from graphlab.ir.samples import sample, triangular
from graphlab.ir.shape_rules import Pattern, same_rank
from graphlab.ir.value import Value
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.matrices import matrix_routine
from graphlab.ops.linalg.structure import triangle

_SIDES = [Pattern(f"(..., {n}, {n}), (..., m, n) -> (..., m, n)", "AB") for n in "mn"]
_SAMPLES = [
    *(
        sample(
            triangular(3, (2,), lower=low), (2, 3, 3), lower=low, transpose=flip, rightside=right
        )
        for low, flip, right in itertools.product((True, False), repeat=3)
    ),
    sample(triangular(4), (4, 1), transpose=True),
    sample(triangular(2), (3, 2), rightside=True, alpha=-1.5),
    sample(triangular(2), (2, 3), alpha=0),
]


def _triangular_op(routine: str, doc: str) -> Op:
    @matrix_routine(
        f"_linalg_{routine}",
        flops=lambda out, A, B: B.size * A.shape[-1],
        shape=lambda solver, A, B, *, rightside: _SIDES[rightside](solver, A, B),
        ranks=same_rank,
        inplace={"B": 0},
        samples=_SAMPLES,
        doc=doc,
    )
    def kernel(
        lib: Library,
        out: Buffer,
        A: Buffer,
        B: Buffer,
        *,
        transpose: bool = False,
        rightside: bool = False,
        lower: bool = True,
        alpha: float = 1.0,
    ) -> None:
        apply: Callable[..., None] = getattr(lib, routine)
        lib.copy(B, out)
        T = A.swapaxes(-1, -2) if transpose else A
        apply(T, out, lower=lower != transpose, rightside=rightside, alpha=alpha)

    return kernel


trmm = _triangular_op(
    "trmm",
    """alpha op(A) B, or alpha B op(A) with `rightside`, where op transposes or not.

    Only the `lower` (or else the upper) triangle of A is read, and has a gradient.
    """,
)
trsm = _triangular_op(
    "trsm",
    """The solution X of op(A) X = alpha B, or of X op(A) = alpha B with `rightside`.

    op transposes or not. Only the `lower` (or else the upper) triangle of A is read, and has a
    gradient. A zero on its diagonal raises `LinAlgError`.
    """,
)


def _adjoint(op: Op, A: Value, grad: Value, flags: dict[str, Any], alpha: float) -> Value:
    return op(A.conj(), grad, **flags | {"transpose": not flags["transpose"], "alpha": alpha})


def _triangle_gradient(grad: Value, X: Value, flags: dict[str, Any], alpha: float) -> Value:
    """The cotangent of A in alpha op(A) X, or in alpha X op(A)."""
    left, right = (X.mH, grad) if flags["rightside"] else (grad, X.mH)
    if flags["transpose"]:
        left, right = right.mT, left.mT
    return triangle(matrix_product(left, right, alpha=alpha), lower=flags["lower"])


@trmm.gradient("A")
def _trmm_gradient_a(grad: Value, out: Value, A: Value, B: Value, **flags: Any) -> Value:
    return _triangle_gradient(grad, B, flags, flags["alpha"])


@trmm.gradient("B")
def _trmm_gradient_b(grad: Value, out: Value, A: Value, B: Value, **flags: Any) -> Value:
    return _adjoint(trmm, A, grad, flags, flags["alpha"])


@trsm.gradients
def _trsm_gradients(
    needed: tuple[bool, bool], grad: Value, X: Value, A: Value, B: Value, **flags: Any
) -> list[Value | None]:
    # alpha stays out of the solve, so that dA needs no division by it.
    W, alpha = _adjoint(trsm, A, grad, flags, 1.0), flags["alpha"]
    return [
        _triangle_gradient(W, X, flags, -1.0) if needed[0] else None,
        W if alpha == 1 or not needed[1] else W * alpha,
    ]
