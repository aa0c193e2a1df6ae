"""Functions of Hermitian matrices, right to any order at repeated eigenvalues.

One op gives the k-th derivative, and its gradient is the next. So no rule divides by a gap.
"""

import itertools
import math
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BLAS_TYPES, FLOAT64, DType, common_dtype, real_dtype
from graphlab.ir.op import Op
from graphlab.ir.samples import positive, positive_definite, sample
from graphlab.ir.shape_rules import Pattern, same_rank, same_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.divided_differences import Function, divided_difference, exponent
from graphlab.ops.linalg.eigh import eigh
from graphlab.ops.linalg.matrices import hermitian_part, numpy_linalg, refuse
from graphlab.ops.linalg.ties.fractions import as_rows

_PATTERN = Pattern("(..., n, n) -> (..., n, n)", ["a"])
_BLOCK_ELEMENTS = 2**18
"""The k-th derivative has n**(k + 1) divided differences, so they come some rows at a time."""


def _check_domain(w: Buffer, function: Function) -> None:
    power = exponent(function)
    if power is not None and not math.isfinite(power):
        raise ArgumentError(f"the power must be finite, not {power}")
    if function == "log" or (power is not None and power % 1):
        refuse((w <= 0).any(-1), "{matrix} is not positive definite")
    elif power is not None and power < 0:
        refuse((w == 0).any(-1), "{matrix} is singular")


def _core_shape(solver: Solver, w: Shape, *directions: Shape) -> Shape:
    if not w:
        raise ShapeError("the eigenvalues must be a vector, or a batch of them")
    return same_shape(solver, (*w, w[-1]), *directions) if directions else w


def _core_type(*dtypes: DType) -> DType:
    w, *directions = dtypes
    dtype = common_dtype(directions or [w], BLAS_TYPES)
    common_dtype([w], [real_dtype(dtype)])
    return dtype


@primitive(
    "_gl_funm_in_eigenbasis",
    flops=lambda out, w, *E: w.size * w.shape[-1] ** len(E) * math.factorial(len(E) + 1),
    shape=_core_shape,
    dtypes=_core_type,
    samples=[sample(positive((2, 3)), *[(2, 3, 3)] * k, function="log") for k in range(3)],
)
def in_eigenbasis(*data: Buffer, function: Function) -> Buffer:
    """f(w), or the derivative of f at diag(w) along the other inputs E1, ..., Ek.

    Its entry (i0, ik) sums f[w_i0, ..., w_ik] E1[i0, i1] ... Ek[ik-1, ik] over the inner indices
    and the orderings of the E (Daleckii and Krein).
    """
    w, *directions = data
    _check_domain(w, function)
    w, order = w.astype(FLOAT64), len(directions)
    if not order:
        return divided_difference(function, [w])
    result = np.zeros_like(directions[0])
    step = max(_BLOCK_ELEMENTS // max(w.size * w.shape[-1] ** (order - 1), 1), 1)
    for start in range(0, w.shape[-1], step):
        rows = slice(start, start + step)
        points = [_placed(w if i else w[..., rows], i, 1, order) for i in range(order + 1)]
        weights = divided_difference(function, _sorted(points))
        for first, *others in itertools.permutations(directions):
            terms = weights * _placed(first[..., rows, :], 0, 2, order)
            for position, E in enumerate(others, start=1):
                terms *= _placed(E, position, 2, order)
            result[..., rows, :] += terms.sum(tuple(range(-order, -1)))
    return result


def _placed(x: Buffer, position: int, count: int, order: int) -> Buffer:
    """The last `count` axes of x as those from `position` on among the indices i0, ..., ik."""
    return x[
        (..., *[None] * position, *[slice(None)] * count, *[None] * (order + 1 - position - count))
    ]


def _sorted(points: list[Buffer]) -> list[Buffer]:
    for i, j in itertools.combinations(range(len(points)), 2):
        points[i], points[j] = np.minimum(points[i], points[j]), np.maximum(points[i], points[j])
    return list(np.broadcast_arrays(*points))


def derivative_shape(solver: Solver, *data: Shape) -> Shape:
    """Square matrices, and directions of their shape."""
    return same_shape(solver, _PATTERN(solver, data[0]), *data[1:])  # type: ignore[arg-type]


@composite(
    "_gl_funm",
    shape=derivative_shape,
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=[
        sample(positive_definite(3, (2,)), function="log"),
        sample((3, 3), (3, 3), function="exp"),
    ],
)
def funm(*data: Value, function: Function) -> Value:
    """f of the Hermitian part of the first input, or its derivative along each of the others."""
    A, *directions = data
    w, V = eigh.all(hermitian_part(A))
    core = in_eigenbasis(w, *(V.mH @ E @ V for E in directions), function=function)
    if directions:
        return V @ core @ V.mH
    return hermitian_part((V * as_rows(core.astype(V.dtype))) @ V.mH)


@funm.gradients
def _funm_gradients(
    needed: tuple[bool, ...], grad: Value, out: Value, A: Value, *directions: Value, **attrs: Any
) -> list[Value | None]:
    # tr(G^H D(E1, ..., Ek)) is symmetric in G^H and the E, so G takes the place of each in turn.
    adjoints = [E.mH for E in directions]
    dA = hermitian_part(funm(A, *adjoints, grad, **attrs)) if needed[0] else None
    return [dA] + [
        funm(A, *adjoints[:i], *adjoints[i + 1 :], grad, **attrs) if need else None
        for i, need in enumerate(needed[1:])
    ]


SQUARE: dict[str, Any] = {"shape": _PATTERN, "ranks": _PATTERN.ranks, "dtypes": BLAS_TYPES}


@numpy_linalg(
    "_npi_sym_funm",
    samples=[sample(positive_definite(3), function=function) for function in (-0.3, "exp")],
    **SQUARE,
)
def sym_funm(a: Value, *, function: Function) -> Value:
    """V f(w) V^H, where w, V = eigh((a + a^H) / 2). All derivatives are right at ties.

    `function` is "sqrt", "invsqrt", "log", "exp" or a real power. The logarithm and fractional
    powers raise `LinAlgError` unless the matrix is positive definite, and negative powers if it is
    singular.
    """
    return funm(a, function=function)


def _saved(name: str) -> Op:
    """What files of version 0.1.0 mean by sqrtm and its kin. It has no function."""
    return composite(
        f"_npi_{name}m",
        paths=[],
        doc=f'`sym_funm(a, "{name}")`, as graphs of version 0.1.0 hold it.',
        samples=[sample(positive_definite(3))],
        **SQUARE,
    )(lambda a: funm(a, function=name))


_saved("sqrt")
_saved("invsqrt")
_saved("log")
