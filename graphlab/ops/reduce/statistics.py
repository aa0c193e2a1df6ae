"""Spreads, and pieces of statistical models whose obvious spelling overflows or gives NaN."""

import math
from typing import Literal

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ShapeError, one_of
from graphlab.ir import dims
from graphlab.ir.declare import composite, elementwise
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    FLOAT32,
    FLOAT64,
    FLOATS,
    INEXACT,
    INTEGERS,
    DType,
    Promoting,
    RealType,
    common_dtype,
)
from graphlab.ir.params import Axes
from graphlab.ir.samples import positive, positive_definite, sample
from graphlab.ir.shape_rules import chosen_axes, collapsed, inverse_order, same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import one_for_zero, scalar_like
from graphlab.ops.linalg.cholesky import potrf
from graphlab.ops.linalg.matrices import hermitian_part, split_matrix
from graphlab.ops.linalg.norms import length, p_norm
from graphlab.ops.linalg.structure import diagonal
from graphlab.ops.linalg.triangular import trsm
from graphlab.ops.nn.activation import log_total, softmax_chain
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.scientific import float_type
from graphlab.ops.pointwise.series import horner
from graphlab.ops.pointwise.unary import (
    absolute,
    at_least_float32,
    cast_like,
    exp,
    log,
    sqrt,
    square,
)
from graphlab.ops.reduce.totals import (
    kept_ranks,
    numpy_options,
    numpy_type_rule,
    over_axes,
    reduce_max,
    reduce_mean,
    reduce_sum,
    sum_along,
    without_axes,
)


def _shift(x: Value, axes: Axes) -> Value:
    """The largest element, or 0 if that is not finite."""
    largest = (reduce_max if x.size else reduce_sum)(x, axes=axes)
    return mask(absolute(largest) < math.inf, largest)


@composite(
    "_npx_logsumexp",
    ranks=kept_ranks,
    dtypes=FLOATS,
    samples=[sample((2, 3, 4), axis=(0, -1)), sample((3,), keepdims=True)],
)
def logsumexp(a: Value, *, axis: Axes | None = None, keepdims: bool = False) -> Value:
    """log(sum(exp(a))) over `axis`, by default all axes, without overflow.

    If there are no terms, or all are -inf, the result is -inf and its gradient 0.
    """
    axes = chosen_axes(axis, a.ndim)
    x = at_least_float32(a)
    shift = _shift(x, axes)
    result = (log_total(x - shift, axes) + shift).astype(a.dtype)
    return result if keepdims else result.reshape(without_axes(a.shape, axes))


@composite("_gl_shares", ranks=same_rank, dtypes=FLOATS, samples=[sample((2, 3, 4), axes=(0, 2))])
def _shares(a: Value, *, axes: Axes) -> Value:
    """The softmax over several axes, which is 0 where all elements are -inf."""
    axes = chosen_axes(axes, a.ndim)
    weights = exp(a - _shift(a, axes))
    return weights / one_for_zero(reduce_sum(weights, axes=axes))


_shares.gradient("a")(
    lambda grad, out, a, *, axes: softmax_chain(grad, out, chosen_axes(axes, a.ndim))
)


@logsumexp.gradient("a")
def _logsumexp_gradient(grad: Value, out: Value, a: Value, *, axis: Axes | None) -> Value:
    # exp(a - out) would carry the rounding error of a large result.
    axes = chosen_axes(axis, a.ndim)
    shares = cast_like(_shares(at_least_float32(a), axes=axes), a)
    return shares * grad.reshape(collapsed(a.shape, axes))


def _logpdf_type(*dtypes: DType) -> DType:
    common_dtype(dtypes[-1:], (FLOAT32, FLOAT64, *INTEGERS))
    return np.result_type(float_type(*dtypes), FLOAT32)


def _logpdf_shape(solver: Solver, x: Shape, mean: Shape, cov: Shape) -> Shape:
    if not x or len(cov) < 2:
        raise ShapeError("x must have a shape like (..., d), and cov one like (..., d, d)")
    solver.equal(cov[-2], cov[-1], "cov must be square: its rows must match its columns")
    solver.equal(x[-1], cov[-1], "the last axis of x must match the order of cov")
    if mean:
        solver.stretches(mean[-1], x[-1], "the last axis of mean must be 1 or match that of x")
    return solver.broadcast(x[:-1], mean[:-1], cov[:-2])


@composite(
    "_npx_multivariate_normal_logpdf",
    shape=_logpdf_shape,
    dtypes=Promoting(_logpdf_type),
    samples=[
        sample((4, 1, 3), (2, 3), positive_definite(3, (2,))),
        sample((3,), (), positive_definite(3)),
    ],
)
def multivariate_normal_logpdf(x: Value, mean: Value, cov: Value) -> Value:
    """The log density at x, of shape (..., d), of the Gaussian with that mean and covariance.

    The leading axes of all three broadcast. It takes the symmetric part of `cov`, factors each
    such matrix once, and raises `LinAlgError` unless it is positive definite.
    """
    dtype = _logpdf_type(x.dtype, mean.dtype, cov.dtype)
    x, mean, cov = (operand.astype(dtype) for operand in (x, mean, cov))
    L, d = potrf(hermitian_part(cov)), cov.shape[-1]
    batch = Checker().broadcast(x.shape[:-1], mean.shape[:-1], cov.shape[:-2])
    rank, own_sizes = len(batch), (1,) * (len(batch) + 2 - cov.ndim) + cov.shape[:-2]
    # All points that share a covariance become the columns of one triangular solve.
    own = [axis for axis in range(rank) if own_sizes[axis] != 1]
    shared = [axis for axis in range(rank) if own_sizes[axis] == 1]
    stack, points = (tuple(batch[axis] for axis in axes) for axes in (own, shared))
    columns = (x - mean).broadcast_to((*batch, d)).transpose([*own, rank, *shared])
    factors = L.reshape((*(own_sizes[axis] for axis in own), d, d)).broadcast_to((*stack, d, d))
    whitened = trsm(factors, columns.reshape((*stack, d, math.prod(points))))
    squares = reduce_sum(square(whitened), axes=(len(own),)).reshape(stack + points)
    squares = squares.transpose(inverse_order(own + shared))
    half_logdet = sum_along(log(diagonal(L)), -1)
    return squares * -0.5 - (half_logdet + d * (math.log(2 * math.pi) / 2))


def _cdist_shape(solver: Solver, XA: Shape, XB: Shape) -> Shape:
    (first, m, d), (second, n, e) = split_matrix(XA), split_matrix(XB)
    solver.equal(d, e, "the last axes of XA and XB must match")
    return (*solver.broadcast(first, second), m, n)


@composite(
    "_npx_cdist",
    shape=_cdist_shape,
    dtypes=RealType(INEXACT),
    samples=[sample((2, 4, 3), (5, 3)), sample((2, 3), (4, 3), metric="sqeuclidean")],
)
def cdist(
    XA: Value, XB: Value, *, metric: Literal["euclidean", "sqeuclidean", "cityblock"] = "euclidean"
) -> Value:
    """The distance from each row of XA, (..., m, d), to each row of XB, (..., n, d).

    It comes from differences, so equal rows give exactly 0. There "euclidean" has the gradient 0.
    A second derivative that moves the rows apart is right for its square, and else NaN.
    """
    A, B = XA.mT, XB.mT  # so that the inner loop runs over points, as d is often small
    steps = A.reshape((*A.shape, 1)) - B.reshape((*B.shape[:-1], 1, B.shape[-1]))
    if metric == "euclidean":
        axes = (steps.ndim - 3,)
        return p_norm(steps, axes=axes, p=2.0).reshape(without_axes(steps.shape, axes))
    return sum_along(absolute(steps) if metric == "cityblock" else (steps * steps.conj()).real, -3)


_MAX_ORDER = 32
_FAR = 1000
"""Beyond this r, e**-r is 0 in every dtype, and the polynomial must not make that inf * 0."""


def _order_checked(solver: Solver, data: Shape, *, order: int) -> Shape:
    if abs(order) > _MAX_ORDER:
        raise ArgumentError(f"the order must be from -{_MAX_ORDER} to {_MAX_ORDER}, not {order}")
    return data


@elementwise(
    "_gl_reduced_bessel",
    shape=_order_checked,
    dtypes=(FLOAT32, FLOAT64),
    samples=[sample(positive((3, 7)), order=order) for order in (2, 0, -2)],
)
def _reduced_bessel(data: Buffer, *, order: int) -> Buffer:
    """sqrt(2 / pi) r**v K_v(r), where v = order + 1/2 and r**2 = data; 0 where that is infinite.

    Each is -2 times the derivative of the next, so no derivative divides 0 by 0.
    """
    r = np.sqrt(np.minimum(np.maximum(data, 0), _FAR**2))
    degree = order if order >= 0 else -order - 1
    # The reverse Bessel polynomial: in r, or for negative orders, divided by r**(2 degree + 1).
    coefficients = [
        math.perm(degree + j, 2 * j) / (math.factorial(j) * 2**j) for j in range(degree + 1)
    ]
    if order >= 0:
        return horner(r, coefficients[::-1]) * np.exp(-r)
    polynomial = horner(step := 1 / r, coefficients)
    for _ in range(degree + 1):
        polynomial = polynomial * step
    return np.where(polynomial == np.inf, 0, polynomial * np.exp(-r))


@_reduced_bessel.gradient("data")
def _reduced_bessel_gradient(grad: Value, out: Value, data: Value, *, order: int) -> Value:
    return grad * (_reduced_bessel(data, order=order - 1) * -0.5)


@composite(
    "_npx_matern",
    ranks=same_rank,
    dtypes=(FLOAT32, FLOAT64),
    samples=[sample(positive((3, 4)), nu=nu) for nu in (2.5, 1.5, 0.5)],
)
def matern(squared_distance: Value, *, nu: float) -> Value:
    """The Matern correlation, for `nu` 0.5, 1.5 or 2.5. With r = sqrt(2 nu squared_distance), it is

        e**-r,   (1 + r) e**-r,   (1 + r + r**2 / 3) e**-r.

    At distance 0, a derivative that is infinite is taken to be 0. That makes every derivative by
    the points or the length scales right wherever it exists. A negative input counts as 0.
    """
    one_of("nu", nu, 0.5, 1.5, 2.5)
    result = _reduced_bessel(squared_distance * (2 * nu), order=int(nu))
    return result / 3 if nu == 2.5 else result


def _spread(name: str, *, root: bool) -> None:
    result_type = numpy_type_rule(np.var)

    @composite(name, **numpy_options(name, result_type))
    def body(
        a: Value,
        *,
        axis: Axes | None = None,
        dtype: DType | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        correction: float = 0,
    ) -> Value:
        if ddof and correction:
            raise ArgumentError("ddof and correction are two names for one parameter")

        def spread(x: Value, *, axes: Axes) -> Value:
            deviation = x - reduce_mean(x, axes=axes)
            freedom = math.prod(x.shape[i] for i in axes) - (ddof or correction)
            divisor = freedom if isinstance(freedom, dims.Dim) else max(freedom, 0)
            if root:
                total = length(deviation, axes=axes)
                return total / sqrt(scalar_like(total, value=divisor))
            squares = square(absolute(deviation) if x.dtype.kind == "c" else deviation)
            return reduce_sum(squares, axes=axes) / divisor

        result = result_type(a.dtype, dtype=dtype)
        wide = a.astype(np.result_type(a.dtype, result, np.float32))
        return over_axes(spread, wide, axis, keepdims).astype(result)


_spread("_npi_var", root=False)
_spread("_npi_std", root=True)
