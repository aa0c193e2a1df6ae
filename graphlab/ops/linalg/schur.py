"""The principal square root and logarithm of one matrix, from its Schur form.

These are kernels, on NumPy arrays in double precision. None divides by a gap between eigenvalues.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy

Matrix: TypeAlias = np.ndarray[Any, Any]
Principal: TypeAlias = Literal["sqrt", "invsqrt", "log"]

_EPSILON = float(np.finfo(np.float64).eps)
_BLOCK = 64
"""Beyond this order a Sylvester equation is halved, so that most of the work is in products."""
_NODES, _REACH = 8, 0.3
"""Up to this norm of X, Gauss's rule with so many nodes gives log(I + X) in double precision.

Higham, "Functions of Matrices" (2008), section 11.5.
"""


def derivative(A: Matrix, directions: Sequence[Matrix], function: Principal) -> Matrix | None:
    """f(A), or its derivative along each direction in turn. None if f(A) has no principal value."""
    unit = _unit(A)
    T, Q = _complex_schur(A / unit)
    if _touches_the_cut(T.diagonal()):
        return None
    # The derivative along E is the upper right block of f([[T, E], [0, T]]), which is triangular.
    # It is linear in E, whose size therefore need not affect the scaling.
    sizes = [_unit(E) for E in directions]
    for E, size in zip(directions, sizes, strict=True):
        along = np.kron(np.eye(len(T) // len(A)), Q.conj().T @ (E / size) @ Q)
        T = np.block([[T, along], [np.zeros_like(T), T]])
    F = _of_triangle(T, unit, function)[: len(A), -len(A) :]
    for size in sizes:
        F = F * (size / unit)
    result: Matrix = Q @ F @ Q.conj().T
    return result if A.dtype.kind == "c" else result.real


def _unit(A: Matrix) -> float:
    """A power of two near the largest entry, by which it is exact to divide."""
    return math.ldexp(0.5, math.frexp(abs(A).max())[1])


def _complex_schur(A: Matrix) -> tuple[Matrix, Matrix]:
    """(T, Q) with A = Q T Q^H. Going through the real form keeps real eigenvalues exactly real."""
    T, Q = scipy.linalg.schur(A)
    return (T, Q) if A.dtype.kind == "c" else scipy.linalg.rsf2csf(T, Q)


def _touches_the_cut(w: Matrix) -> bool:
    """Whether an eigenvalue is 0 or negative, up to rounding."""
    # Rounding splits a defective pair by the square root of epsilon, to both sides of the cut.
    noise = 8 * math.sqrt(_EPSILON) * abs(w) + len(w) * _EPSILON * abs(w).max()
    return bool(((w.real <= 0) & (abs(w.imag) <= noise)).any())


def _of_triangle(T: Matrix, unit: float, function: Principal) -> Matrix:
    """f(unit T)."""
    if function == "log":
        L = _logarithm(T)
        np.fill_diagonal(L, np.log(T.diagonal() * unit))
        return L
    R = _root(T) * math.sqrt(unit)
    return R if function == "sqrt" else _solve(R, np.eye(len(R)))


def _solve(T: Matrix, B: Matrix) -> Matrix:
    return scipy.linalg.solve_triangular(T, B, check_finite=False)


def _root(T: Matrix) -> Matrix:
    # Deadman, Higham and Ralha, "Blocked Schur Algorithms for Computing the Matrix Square Root".
    if len(T) == 1:
        return np.asarray(np.sqrt(T))
    k, R = len(T) // 2, np.zeros_like(T)
    R[:k, :k], R[k:, k:] = _root(T[:k, :k]), _root(T[k:, k:])
    R[:k, k:] = _sylvester(R[:k, :k], R[k:, k:], T[:k, k:])
    return R


def _sylvester(A: Matrix, B: Matrix, C: Matrix) -> Matrix:
    """The X with A X + X B = C, for upper triangles. LAPACK's would alter small divisors."""
    if len(A) > _BLOCK:
        k = len(A) // 2
        bottom = _sylvester(A[k:, k:], B, C[k:])
        return np.vstack([_sylvester(A[:k, :k], B, C[:k] - A[:k, k:] @ bottom), bottom])
    if len(B) > _BLOCK:
        k = len(B) // 2
        left = _sylvester(A, B[:k, :k], C[:, :k])
        return np.hstack([left, _sylvester(A, B[k:, k:], C[:, k:] - left @ B[:k, k:])])
    X, identity = np.empty_like(C), np.eye(len(A))
    for j in range(len(B)):
        X[:, j] = _solve(A + B[j, j] * identity, C[:, j] - X[:, :j] @ B[:j, j])
    return X


def _logarithm(T: Matrix) -> Matrix:
    """Take roots until T is I + X for a small X, and integrate (I + t X)^-1 X from 0 to 1."""
    identity, logarithms, roots = np.eye(len(T)), np.log(T.diagonal()), 0
    while _REACH < abs(T - identity).sum(0).max() < math.inf:
        T, roots = _root(T), roots + 1
    X = T.copy()
    np.fill_diagonal(X, np.expm1(logarithms * np.exp2(-roots)))  # subtracting 1 would cancel
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    terms = (w * _solve(identity + (t + 1) / 2 * X, X) for t, w in zip(nodes, weights, strict=True))
    return np.asarray(sum(terms) * np.exp2(roots - 1))
