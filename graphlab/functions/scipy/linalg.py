"""Linear algebra with SciPy's signatures and defaults, which often differ from NumPy's.

Nothing is ever overwritten or checked for NaN, so `overwrite_a`, `check_finite` and the like are
accepted and change nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, one_of
from graphlab.functions.scipy._calls import call, numpy_for, operand
from graphlab.ops.linalg import patterned

__all__ = [
    "block_diag", "cho_factor", "cho_solve", "cholesky", "det", "eig", "eigh", "eigvals",
    "eigvalsh", "expm", "inv", "logm", "lstsq", "norm", "pinv", "polar", "qr", "solve",
    "solve_triangular", "sqrtm", "svd", "svdvals", "toeplitz",
]  # fmt: skip

_HINTS = {"overwrite_a", "overwrite_b", "check_finite", "lapack_driver", "driver", "lwork"}


def _linalg(title: str, hints: dict[str, Any], *operands: Any) -> Any:
    """The `np.linalg` for these operands, after a check that the other keywords are only hints."""
    if unknown := hints.keys() - _HINTS:
        raise ArgumentTypeError(f"scipy.linalg.{title} takes no argument {min(unknown)!r}")
    return numpy_for(*operands).linalg


def _as_in_numpy(name: str) -> Callable[..., Any]:
    def function(a: Any, **hints: Any) -> Any:
        return getattr(_linalg(name, hints, a), name)(a)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`mx.np.linalg.{name}`."
    return function


det, inv, eig, eigvals = map(_as_in_numpy, ("det", "inv", "eig", "eigvals"))
expm, logm, sqrtm, svdvals = map(_as_in_numpy, ("expm", "logm", "sqrtm", "svdvals"))


def _adjoint(a: Any) -> Any:
    return operand(a).conj().mT


def cholesky(a: Any, lower: bool = False, **hints: Any) -> Any:
    """The factor U of a = U^H U, or with `lower` the factor L of a = L L^H."""
    return _linalg("cholesky", hints, a).cholesky(a, upper=not lower)


def cho_factor(a: Any, lower: bool = False, **hints: Any) -> tuple[Any, bool]:
    """The pair that `cho_solve` takes. The other triangle is zero."""
    return cholesky(a, lower, **hints), bool(lower)


def cho_solve(c_and_lower: tuple[Any, bool], b: Any, **hints: Any) -> Any:
    """The solution x of a x = b, from a Cholesky factor of `a` and whether it is the lower one."""
    if not isinstance(c_and_lower, tuple | list) or len(c_and_lower) != 2:
        raise ArgumentTypeError("scipy.linalg.cho_solve takes the pair (c, lower), and then b")
    c, lower = c_and_lower
    return _linalg("cho_solve", hints, c, b).cho_solve(c, b, bool(lower))


def solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False, **hints: Any
) -> Any:
    """The solution x of a x = b, or of a^T x = b or a^H x = b, from one triangle of `a`."""
    linalg = _linalg("solve_triangular", hints, a, b)
    return linalg.solve_triangular(a, b, trans, lower, unit_diagonal)


def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    *,
    assume_a: str | None = None,
    transposed: bool = False,
    **hints: Any,
) -> Any:
    """The solution x of a x = b, or with `transposed` of a^T x = b.

    If `assume_a` is "pos", "sym" or "her", only the upper triangle is read, or the `lower` one.
    """
    linalg, a = _linalg("solve", hints, a, b), operand(a, b)
    if assume_a in ("lower triangular", "upper triangular"):
        return solve_triangular(a, b, int(transposed), assume_a == "lower triangular")
    if transposed:
        a, lower = a.mT, not lower
    if assume_a in ("pos", "positive definite"):
        return cho_solve(cho_factor(a, lower), b)
    if assume_a in ("sym", "symmetric", "her", "hermitian"):
        half, strict = (a.tril(), a.tril(-1)) if lower else (a.triu(), a.triu(1))
        a = half + (strict.mT if assume_a.startswith("sym") else _adjoint(strict))
    elif assume_a == "diagonal":
        a = a.tril().triu()
    elif assume_a == "tridiagonal":
        a = a.tril(1).triu(-1)
    elif assume_a not in (None, "gen", "general", "banded"):
        raise ArgumentError(f"scipy.linalg.solve: {assume_a!r} is no choice for assume_a")
    return linalg.solve(a, b)


def eigh(
    a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False, **hints: Any
) -> Any:
    """(w, v) with a v = b v diag(w), for a Hermitian `a` and a positive definite `b` or none."""
    linalg, a = _linalg("eigh", hints, a, b), operand(a, b)
    if b is None:
        return (linalg.eigvalsh if eigvals_only else linalg.eigh)(a, "L" if lower else "U")
    a, b = (a, b) if lower else (_adjoint(a), _adjoint(b))
    L, whole = cholesky(b, lower=True), a.tril() + _adjoint(a.tril(-1))
    whitened = solve_triangular(L, _adjoint(solve_triangular(L, whole, lower=True)), lower=True)
    w, v = linalg.eigh(whitened)
    return w if eigvals_only else (w, solve_triangular(L, v, "C", lower=True))


def eigvalsh(a: Any, b: Any = None, *, lower: bool = True, **hints: Any) -> Any:
    """The eigenvalues that `eigh` gives."""
    return eigh(a, b, lower=lower, eigvals_only=True, **hints)


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, **hints: Any) -> Any:
    """(u, s, vh) with a = u diag(s) vh, or s alone."""
    return _linalg("svd", hints, a).svd(a, full_matrices, compute_uv)


def qr(a: Any, *, mode: str = "full", **hints: Any) -> Any:
    """(Q, R) with a square Q, or a thin one in mode "economic". Mode "r" gives (R,)."""
    one_of("scipy.linalg.qr: mode", mode, "full", "economic", "r")
    Q, R = _linalg("qr", hints, a).qr(a, "reduced" if mode == "economic" else "complete")
    return (R,) if mode == "r" else (Q, R)


def polar(a: Any, side: str = "right") -> tuple[Any, Any]:
    """(u, p) with a = u p, or a = p u if `side` is "left". p is positive semidefinite."""
    one_of("scipy.linalg.polar: side", side, "right", "left")
    u, p = numpy_for(a).linalg.polar(a if side == "right" else _adjoint(a))
    return u if side == "right" else _adjoint(u), p


def pinv(a: Any, *, rtol: Any = None, **hints: Any) -> Any:
    """The pseudoinverse, without singular values up to `rtol` times the largest."""
    return _linalg("pinv", hints, a).pinv(a, rtol=rtol)


def lstsq(a: Any, b: Any, cond: float | None = None, **hints: Any) -> Any:
    """(x, residuals, rank, s), as `mx.np.linalg.lstsq` gives them."""
    return _linalg("lstsq", hints, a, b).lstsq(a, b, cond)


def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, **hints: Any) -> Any:
    """`mx.np.linalg.norm`."""
    return _linalg("norm", hints, a).norm(a, ord, axis, keepdims)


def block_diag(*arrs: Any) -> Any:
    """The matrices along a diagonal, with zeros elsewhere. A vector counts as a row."""
    if not arrs:
        return numpy_for().zeros((1, 0))
    return call(
        patterned.block_diag,
        *(operand(x, *arrs) if isinstance(x, list | tuple) else x for x in arrs),
    )


def toeplitz(c: Any, r: Any = None) -> Any:
    """The matrix with constant diagonals, the first column c and the first row r, or conj(c)."""
    return call(patterned.toeplitz, c, operand(c).conj() if r is None else r)
