"""Log densities and log masses, with SciPy's parameters.

Each is -inf outside its support, with a gradient of 0 there, and NaN for an invalid parameter.
"""

import math
from functools import partial

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import Promoting
from graphlab.ir.samples import Domain, between, integer, positive, sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.scientific import (
    HALF_LOG_TAU,
    betaln,
    float_type,
    log_rising,
    probability,
    real_function,
    unless,
    xlog1py,
    xlogy,
)
from graphlab.ops.pointwise.special import gammaln
from graphlab.ops.pointwise.unary import absolute, floor, log, log1p, sign, sqrt
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import narrow

_below_zero = partial(between, -0.2, -0.1)
_count, _bit, _zero = partial(integer, 0, 5), partial(integer, 0, 2), partial(integer, 0, 1)


def _checked(log_p: Value, *, valid: Value, outside: Value | None = None) -> Value:
    return unless(~valid, math.nan, log_p if outside is None else unless(outside, -math.inf, log_p))


def _log1p_square(z: Value) -> Value:
    """log(1 + z**2), where the square may overflow."""
    is_large = (z > 1e8) | (z < -1e8)
    small, large = mask(~is_large, z), unless(~is_large, 1, z)
    return where(is_large, log(large * sign(large)) * 2, log1p(small * small))


@real_function("norm.logpdf", Domain, Domain, positive)
def norm(x: Value, loc: Value, scale: Value) -> Value:
    z = (x - loc) / scale
    return z * (z * -0.5) - (log(scale) + HALF_LOG_TAU)


@real_function("t.logpdf", Domain, positive, Domain, positive)
def t(x: Value, df: Value, loc: Value, scale: Value) -> Value:
    is_normal = df.equal(math.inf)
    z, nu = (x - loc) / scale, unless(is_normal, 1, df)
    half = nu * 0.5
    level = log_rising(half, scalar_like(half, value=0.5)) - log(nu * math.pi) * 0.5
    heavy = level - (half + 0.5) * _log1p_square(z / sqrt(nu))
    return where(is_normal, z * (z * -0.5) - HALF_LOG_TAU, heavy) - log(scale)


@real_function("cauchy.logpdf", Domain, Domain, positive)
def cauchy(x: Value, loc: Value, scale: Value) -> Value:
    return -_log1p_square((x - loc) / scale) - log(scale * math.pi)


@real_function("laplace.logpdf", positive, _below_zero, positive)
def laplace(x: Value, loc: Value, scale: Value) -> Value:
    return -absolute(x - loc) / scale - log(scale * 2)


@real_function("expon.logpdf", positive, _below_zero, positive)
def expon(x: Value, loc: Value, scale: Value) -> Value:
    return _checked((loc - x) / scale - log(scale), valid=scale > 0, outside=x < loc)


@real_function("uniform.logpdf", probability, _below_zero, partial(between, 2, 3))
def uniform(x: Value, loc: Value, scale: Value) -> Value:
    outside = (x < loc) | (x > loc + scale)
    return _checked(-log(scale), valid=(scale > 0) & (x - loc).equal(x - loc), outside=outside)


@real_function("gamma.logpdf", positive, positive, _below_zero, positive)
def gamma(x: Value, a: Value, loc: Value, scale: Value) -> Value:
    outside = (x < loc) | x.equal(math.inf)
    z = unless(outside, 1, x - loc) / scale
    log_p = xlogy(a - 1, z) - z - (gammaln(a) + log(scale))
    return _checked(log_p, valid=(a > 0) & (scale > 0), outside=outside)


@real_function("beta.logpdf", probability, positive, positive, _below_zero, partial(between, 2, 3))
def beta(x: Value, a: Value, b: Value, loc: Value, scale: Value) -> Value:
    outside = (x < loc) | (x - loc > scale)
    z = unless(outside, 0.5, mask(~outside, x - loc) / scale)
    log_p = xlogy(a - 1, z) + xlog1py(b - 1, -z) - (betaln(a, b) + log(scale))
    return _checked(log_p, valid=(a > 0) & (b > 0) & (scale > 0), outside=outside)


def _is_no_count(k: Value) -> Value:
    return (k < 0) | (k > floor(k)) | k.equal(math.inf)


def _is_probability(p: Value) -> Value:
    return (p >= 0) & (p <= 1)


@real_function("poisson.logpmf", _count, positive, _zero)
def poisson(k: Value, mu: Value, loc: Value) -> Value:
    outside = _is_no_count(k - loc)
    k = mask(~outside, k - loc)
    return _checked(xlogy(k, mu) - gammaln(k + 1) - mu, valid=mu >= 0, outside=outside)


@real_function("bernoulli.logpmf", _bit, probability, _zero)
def bernoulli(k: Value, p: Value, loc: Value) -> Value:
    k = k - loc
    outside = _is_no_count(k) | (k > 1)
    log_p = xlogy(mask(~outside, k), p) + xlog1py(mask(~outside, 1 - k), -p)
    return _checked(log_p, valid=_is_probability(p), outside=outside)


def _log_choose(a: Value, b: Value) -> Value:
    """The logarithm of (a + b)! / (a! b!), which is exactly 0 if either is."""
    small, large = where(a < b, a, b), where(a < b, b, a)
    return log_rising(large + 1, small) - gammaln(small + 1)


@real_function("binom.logpmf", _count, partial(integer, 5, 30), probability, _zero)
def binom(k: Value, n: Value, p: Value, loc: Value) -> Value:
    k = k - loc
    outside = _is_no_count(k) | (k > n)
    hits, misses = mask(~outside, k), mask(~outside, n - k)
    log_p = _log_choose(hits, misses) + xlogy(hits, p) + xlog1py(misses, -p)
    return _checked(log_p, valid=_is_probability(p) & (n >= 0), outside=outside)


@real_function("nbinom.logpmf", _count, positive, probability, _zero)
def nbinom(k: Value, n: Value, p: Value, loc: Value) -> Value:
    outside = _is_no_count(k - loc)
    k = mask(~outside, k - loc)
    # n - 1 would round a tiny n away.
    log_p = _log_choose(k, n) - log1p(k / n) + n * log(p) + xlog1py(k, -p)
    return _checked(log_p, valid=(p > 0) & (p <= 1) & (n > 0), outside=outside)


def _dirichlet_shape(solver: Solver, x: Shape, alpha: Shape) -> Shape:
    if not x or len(alpha) != 1:
        raise ShapeError("alpha must be a vector, and x have its components along the first axis")
    reason = "the first axis of x must match alpha, or be one shorter"
    solver.at_most(x[0], alpha[0], reason)
    solver.at_most(alpha[0] - 1, x[0], reason)
    return x[1:]


@composite(
    "_gl_dirichlet_logpdf",
    shape=_dirichlet_shape,
    dtypes=Promoting(float_type),
    samples=[sample(between(0.1, 0.4, (2, 4)), positive((3,)))],
)
def dirichlet(x: Value, alpha: Value) -> Value:
    """SciPy's `dirichlet.logpdf`. The components are along the first axis; the last is optional."""
    dtype = float_type(x.dtype, alpha.dtype)
    x, alpha = x.astype(dtype), alpha.astype(dtype)
    if x.shape[0] != alpha.shape[0]:
        last = (1 - sum_along(x, 0)).reshape((1, *x.shape[1:]))
        x = narrow(concat(x, last, dim=0), 0, 0, alpha.shape[0])
    gap = sum_along(x, 0) - 1
    outside = (sum_along(mask(x < 0, x), 0) < 0) | (gap > 1e-6) | (gap < -1e-6)
    powers = (alpha - 1).reshape(alpha.shape + (1,) * (x.ndim - 1))
    level = gammaln(sum_along(alpha, 0)) - sum_along(gammaln(alpha), 0)
    log_p = sum_along(xlogy(powers, unless(outside, 1, x)), 0) + level
    valid = sum_along((alpha <= 0).astype(dtype), 0).equal(0)
    return _checked(log_p, valid=valid, outside=outside)


dirichlet.title = "dirichlet.logpdf"
