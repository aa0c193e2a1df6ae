"""Principal square roots and logarithms, from the Schur form.

These are kernels, on NumPy's batches of matrices in double precision. None divides by a gap
between eigenvalues.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

Matrices: TypeAlias = np.ndarray[Any, Any]
Principal: TypeAlias = Literal["sqrt", "invsqrt", "log"]

_EPSILON = float(np.finfo(np.float64).eps)
_BLOCK = 16
"""Beyond this order a Sylvester equation is halved, so that most of the work is in products."""
_NODES, _REACH = 8, 0.3
"""Up to this norm of X, Gauss's rule with so many nodes gives log(I + X) in double precision.

Higham, "Functions of Matrices" (2008), section 11.5.
"""


class Schur(NamedTuple):
    """A = unit Q T Q^H, with a unitary Q and an upper triangular T whose size is near 1."""

    unit: Matrices
    T: Matrices
    Q: Matrices


def factor(A: Matrices) -> Schur:
    """The complex Schur form. Going through the real one keeps real eigenvalues exactly real."""
    from scipy.linalg import rsf2csf, schur  # slow to import

    unit, T, Q = _unit(A), np.empty(A.shape, complex), np.empty(A.shape, complex)
    for index, matrix in enumerate(A / unit):
        triangle, vectors = schur(matrix)
        has_pairs = triangle.diagonal(-1).any()
        T[index], Q[index] = rsf2csf(triangle, vectors) if has_pairs else (triangle, vectors)
    return Schur(unit, T, Q)


def touches_the_cut(form: Schur) -> Any:
    """For each matrix, whether an eigenvalue is 0 or negative, up to rounding."""
    w = _diagonal(form.T)
    # Rounding splits a defective pair by the square root of epsilon, to both sides of the cut.
    noise = 8 * math.sqrt(_EPSILON) * abs(w) + w.shape[1] * _EPSILON * abs(w).max(1, keepdims=True)
    return ((w.real <= 0) & (abs(w.imag) <= noise)).any(1)


def derivative(form: Schur, directions: Sequence[Matrices], function: Principal) -> Matrices:
    """f(A), or its derivative along each direction in turn."""
    (unit, T, Q), n = form, form.T.shape[-1]
    # The derivative along E is the upper right block of f([[T, E], [0, T]]), which is triangular.
    # It is linear in E, whose size therefore need not affect the scaling.
    sizes = [_unit(E) for E in directions]
    for order, (E, size) in enumerate(zip(directions, sizes, strict=True)):
        along = np.kron(np.eye(2**order), Q.conj().mT @ (E / size) @ Q)
        T = np.block([[T, along], [np.zeros_like(T), T]])
    F = _of_triangle(T, unit, function)[:, :n, -n:]
    for size in sizes:
        F = F * (size / unit)
    return np.asarray(Q @ F @ Q.conj().mT)


def _unit(A: Matrices) -> Any:
    """For each matrix a power of two near its largest entry, by which it is exact to divide."""
    return np.ldexp(0.5, np.frexp(abs(A).max((1, 2), keepdims=True))[1])


def _diagonal(T: Matrices) -> Any:
    """A view that can be written to."""
    return np.einsum("bii->bi", T)


def _of_triangle(T: Matrices, unit: Matrices, function: Principal) -> Matrices:
    """f(unit T)."""
    if function == "log":
        L = _logarithm(T)
        _diagonal(L)[...] = np.log(_diagonal(T) * unit[:, 0])
        return L
    R: Matrices = _root(T) * np.sqrt(unit)
    return R if function == "sqrt" else np.linalg.inv(R)


def _root(T: Matrices) -> Matrices:
    # Deadman, Higham and Ralha, "Blocked Schur Algorithms for Computing the Matrix Square Root".
    if T.shape[-1] == 1:
        return np.asarray(np.sqrt(T))
    k, R = T.shape[-1] // 2, np.zeros_like(T)
    A, B = _root(T[:, :k, :k]), _root(T[:, k:, k:])
    R[:, :k, :k], R[:, :k, k:], R[:, k:, k:] = A, _sylvester(A, B, T[:, :k, k:]), B
    return R


def _sylvester(A: Matrices, B: Matrices, C: Matrices) -> Matrices:
    """The X with A X + X B = C, for upper triangles. LAPACK's would alter small divisors."""
    (_, m, n), X = C.shape, np.empty_like(C)
    if m > max(n, _BLOCK):
        k = m // 2
        X[:, k:] = _sylvester(A[:, k:, k:], B, C[:, k:])
        X[:, :k] = _sylvester(A[:, :k, :k], B, C[:, :k] - A[:, :k, k:] @ X[:, k:])
    elif n > _BLOCK:
        k = n // 2
        X[..., :k] = _sylvester(A, B[:, :k, :k], C[..., :k])
        X[..., k:] = _sylvester(A, B[:, k:, k:], C[..., k:] - X[..., :k] @ B[:, :k, k:])
    else:
        identity = np.eye(m)
        for j in range(n):
            column = slice(j, j + 1)
            rest = C[..., column] - X[..., :j] @ B[:, :j, column]
            X[..., column] = np.linalg.solve(A + B[:, column, column] * identity, rest)
    return X


def _logarithm(T: Matrices) -> Matrices:
    """Take roots until T is I + X for a small X, and integrate (I + t X)^-1 X from 0 to 1."""
    identity, X, roots = np.eye(T.shape[-1]), T.copy(), np.zeros((len(T), 1))
    while True:
        norm = abs(X - identity).sum(1).max(1)
        pending = (norm > _REACH) & np.isfinite(norm)
        if not pending.any():
            break
        X[pending] = _root(X[pending])
        roots[pending] += 1
    _diagonal(X)[...] = np.expm1(np.log(_diagonal(T)) * np.exp2(-roots))  # without cancellation
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    integral = sum(
        weight / 2 * np.linalg.solve(identity + (node + 1) / 2 * X, X)
        for node, weight in zip(nodes, weights, strict=True)
    )
    return np.asarray(integral * np.exp2(roots[..., None]))
