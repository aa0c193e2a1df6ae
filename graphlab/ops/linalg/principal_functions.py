"""The square root, its inverse and the logarithm of any square matrix that has a principal one.

One op gives the k-th derivative, and its gradient is the next.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer, to_host
from graphlab.ir.declare import primitive
from graphlab.ir.dtypes import BLAS_TYPES, FLOAT64
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, positive_definite, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.linalg import schur
from graphlab.ops.linalg.hermitian_functions import SQUARE, derivative_shape, in_eigenbasis
from graphlab.ops.linalg.matrices import numpy_linalg, refuse
from graphlab.ops.linalg.schur import Matrices, Principal

_NOT_SYMMETRIC = Domain((2, 3, 3), lambda x: np.tanh(x.real) + 4 * np.eye(3) + 0.1 * x)


def _adjoint(A: Matrices) -> Matrices:
    return A.conj().mT


def _from_eigenvalues(
    w: Matrices, V: Matrices, directions: Sequence[Matrices], function: Principal
) -> Matrices:
    turned = [_adjoint(V) @ E @ V for E in directions]
    core = in_eigenbasis.definition(w, *turned, function=function)
    if directions:
        return np.asarray(V @ core @ _adjoint(V))
    half = (V * core[..., None, :]) @ _adjoint(V) / 2
    return np.asarray(half + _adjoint(half))


@primitive(
    "_gl_principal_funm",
    flops=lambda out, A, *E: A.size * A.shape[-1] * (28 + 8 ** len(E)),
    shape=derivative_shape,
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=[
        sample(_NOT_SYMMETRIC, function="log"),
        sample(_NOT_SYMMETRIC, (2, 3, 3), function="sqrt"),
        sample(positive_definite(3), (3, 3), function="invsqrt"),
    ],
)
def _principal(*data: Buffer, function: Principal) -> Buffer:
    """f of the first input, or its derivative along each of the others, in double precision."""
    A, *directions = arrays = [to_host(x).astype(np.promote_types(x.dtype, FLOAT64)) for x in data]
    out = np.full_like(A, np.nan)
    if not A.size:
        return out
    finite = np.isfinite(arrays).all(axis=(0, -2, -1))
    # Hermitian matrices need neither complex numbers, nor a wider matrix, nor a loop in Python.
    hermitian = finite & np.equal(A, _adjoint(A)).all((-2, -1))
    general, failed = finite & ~hermitian, np.zeros(A.shape[:-2], bool)
    w, V = np.linalg.eigh(A[hermitian])
    failed[hermitian] = w[:, 0] <= 0
    form = schur.factor(A[general]) if general.any() else None
    if form:
        failed[general] = schur.touches_the_cut(form)
    refuse(failed, "{matrix} has an eigenvalue that is 0 or negative")
    with np.errstate(all="ignore"):  # a tie gives 0 / 0, which a series then replaces
        out[hermitian] = _from_eigenvalues(w, V, [E[hermitian] for E in directions], function)
    if form:
        result = schur.derivative(form, [E[general] for E in directions], function)
        out[general] = result if A.dtype.kind == "c" else result.real
    return out


@_principal.gradients
def _principal_gradients(
    needed: tuple[bool, ...], grad: Value, out: Value, A: Value, *directions: Value, **attrs: Any
) -> list[Value | None]:
    # tr(G^H D(E1, ..., Ek)) is symmetric in G^H and the E, so G takes the place of each in turn.
    adjoints = [E.mH for E in directions]
    taken = [adjoints, *(adjoints[:i] + adjoints[i + 1 :] for i in range(len(adjoints)))]
    return [
        _principal(A.mH, *others, grad, **attrs) if need else None
        for need, others in zip(needed, taken, strict=True)
    ]


def _named(name: Principal, meaning: str) -> Op:
    return numpy_linalg(
        f"_gl_{name}m",
        doc=f"The principal {meaning} of square matrices, which may be defective.\n\n"
        "It raises `LinAlgError` if an eigenvalue is 0 or negative. NaN or inf gives all NaN.",
        samples=[sample(_NOT_SYMMETRIC)],
        **SQUARE,
    )(lambda a: _principal(a, function=name))


_named("sqrt", "square root")
_named("invsqrt", "inverse square root")
_named("log", "logarithm")
