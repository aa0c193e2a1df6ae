"""Special functions: the gamma and error functions and their kin."""

import importlib
import math
from functools import cache, partial
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError
from graphlab.ir.declare import elementwise
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64, FLOATS
from graphlab.ir.loops import Expr
from graphlab.ir.samples import between, inside_unit, nonzero, positive, sample
from graphlab.ir.solver import Solver
from graphlab.ops.pointwise.binary import product_of
from graphlab.ops.pointwise.series import horner, interpolant, polynomial
from graphlab.ops.pointwise.unary import exp, real_unary, unary

BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
"""B_2, B_4 and so on: enough for asymptotic series from `STIRLING_FROM` on."""
STIRLING_FROM = 10
STIRLING_SERIES = tuple(B / (2 * k * (2 * k - 1)) for k, B in enumerate(BERNOULLI, 1))
"""x (gammaln(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), in powers of 1 / x**2."""
_MAX_ORDER = 100


def _special(name: str, x: Buffer) -> Buffer:
    if isinstance(x, Expr):
        return x.call(name)
    is_number = isinstance(x, np.ndarray | np.generic) and x.ndim == 0
    if name == "gammaln" and is_number and 0 < x < 170 and x % 0.5 == 0:
        # The usual constant of a density, which is not worth the slow import of SciPy.
        return np.array(math.log(math.gamma(x)), x.dtype)
    module = "cupyx.scipy.special" if hasattr(x, "__cuda_array_interface__") else "scipy.special"
    return getattr(importlib.import_module(module), name)(x).astype(x.dtype)


def _passed_over(x: Buffer) -> Buffer:
    """The sum of 1 / (x + k) for k below `STIRLING_FROM`, with one division.

    It is the slope of the logarithm of their product, which is a polynomial in u = x (x + last).
    """
    last, x = STIRLING_FROM - 1, np.minimum(x, 1e25)  # beyond which the sum does not count
    product = np.poly([-k * (last - k) for k in range(STIRLING_FROM // 2)])
    u, slope = x * (x + last), np.polyder(product)[::-1].tolist()
    return (2 * x + last) * polynomial(u, slope) / (u * polynomial(u, product[-2::-1].tolist()))


def _positive_polygamma(x: Buffer, n: int) -> Buffer:
    """The recurrence carries x up to where the asymptotic series holds (DLMF 5.15.5 and 5.15.9)."""
    steps, factorial = STIRLING_FROM + n, math.factorial
    t = 1 / (x + steps)
    terms = [B * (factorial(2 * k + n - 1) / factorial(2 * k)) for k, B in enumerate(BERNOULLI, 1)]
    rest = t * (factorial(n) / 2 + t * polynomial(t * t, terms))
    if n == 0:
        return np.log(x + steps) - rest - _passed_over(x)
    passed = sum(product_of(1 / (x + k), 2 * (n + 1)) for k in reversed(range(steps)))
    tail = product_of(t, 2 * n) * (float(factorial(n - 1)) + rest)
    return (tail + passed * float(factorial(n))) * (-1) ** (n + 1)


@cache
def _cotangent_polynomial() -> list[float]:
    """cot(pi x) without its nearest zeros and poles, in powers of 8 x**2 - 1."""

    def smooth(t: Buffer) -> Buffer:
        x = np.sqrt((t + 1) / 8)
        return (
            np.sin((0.5 - x) * math.pi)
            / np.sin(x * math.pi)
            * x
            * (1 - x * x)
            / (0.5 - x)
            / (0.5 + x)
        )

    return interpolant(smooth, 9)


def _cotangent_derivative(x: Buffer, n: int) -> Buffer:
    """The n-th derivative of pi cot(pi x), which is a polynomial in that cotangent."""
    derivative = np.polynomial.Polynomial([0, math.pi])
    for _ in range(n):
        derivative = derivative.deriv() * [-math.pi, 0, -math.pi]
    offset = x - np.rint(x)
    z, zeros = offset * offset, (0.5 - offset) * (0.5 + offset)
    cotangent = polynomial(8 * z - 1, _cotangent_polynomial()) * zeros / (offset * (1 - z))
    result = horner(cotangent, derivative.coef.real.tolist())
    return result if n % 2 else np.where(offset == 0, np.nan, result)  # the two sides disagree


def _polygamma_shape(solver: Solver, data: Shape, *, n: int) -> Shape:
    if not 0 <= n <= _MAX_ORDER:
        raise ArgumentError(f"the order n must be from 0 to {_MAX_ORDER}, not {n}")
    return data


@elementwise(
    "_gl_polygamma",
    shape=_polygamma_shape,
    dtypes=FLOATS,
    samples=[sample(positive((5,)), n=1), sample(between(-1.8, -1.2, (5,)), n=0)],
)
def polygamma(data: Buffer, *, n: int) -> Buffer:
    """The derivative of order n + 1 of `gammaln`."""
    x = data.astype(FLOAT64)
    direct = _positive_polygamma(np.where(x < 0, 1 - x, x), n)
    reflected = direct * (-1) ** n - _cotangent_derivative(x, n)
    return np.where(x < 0, reflected, direct).astype(data.dtype)


polygamma.gradient("data")(lambda grad, out, data, *, n: grad * polygamma(data, n=n + 1))

_SLOPE = 2 / math.sqrt(math.pi)
_SPECIAL: list[tuple[Any, ...]] = [
    ("erf", "The error function of x", lambda g, y, x: g * _SLOPE * exp(-x * x), nonzero),
    ("gamma", "The gamma function of x", lambda g, y, x: g * y * polygamma(x, n=0), positive),
    ("gammaln", "log |gamma(x)|", lambda g, y, x: g * polygamma(x, n=0), positive),
]
erf, gamma, gammaln = (
    real_unary(f"{name}|npx.{name}", meaning, partial(_special, name), chain, domain)
    for name, meaning, chain, domain in _SPECIAL
)


def _scaled_tail(x: float) -> float:
    """e**(x**2 / 2) Q(x) for the normal tail Q. Far out it is a continued fraction (DLMF 7.9.1)."""
    if x < 1.5:
        return math.exp(x * x / 2) * math.erfc(x / math.sqrt(2)) / 2
    fraction = x
    for k in range(200, 0, -1):
        fraction = x + k / fraction
    return 1 / (fraction * math.sqrt(2 * math.pi))


_TAIL_CENTRE = 5


@cache
def _tail_polynomial(degree: int) -> list[float]:
    """(x + centre) times `_scaled_tail`, in powers of t = (x - centre) / (x + centre)."""

    def smooth(t: Buffer) -> Buffer:
        x = _TAIL_CENTRE * (1 + t) / (1 - t)
        return (x + _TAIL_CENTRE) * np.array(list(map(_scaled_tail, x.tolist())))

    return interpolant(smooth, degree)


def _normal_cdf(x: Buffer) -> Buffer:
    # 1 + erf cancels in the left tail, and erfc is missing from ONNX.
    size = np.minimum(np.absolute(x), 40)  # where the tail has vanished
    inverse = 1 / (size + _TAIL_CENTRE)
    terms = _tail_polynomial(23 if x.dtype == FLOAT64 else 10)
    tail = polynomial((size - _TAIL_CENTRE) * inverse, terms) * inverse * np.exp(x * x * -0.5)
    return np.where(x < 0, tail, 1 - tail)


normal_cdf = unary(
    "_gl_normal_cdf",
    "The standard normal distribution function of x",
    _normal_cdf,
    lambda g, y, x: g * (exp(x * x * -0.5) / math.sqrt(2 * math.pi)),
    dtypes=(FLOAT32, FLOAT64),
)

# With w = -log(1 - y**2), erfinv(y) / y is smooth in w, and far out nearly its root.
# The idea is from Giles, "Approximating the erfinv function" (2010).
_CENTRE, _OUTER, _END = 4.0, 32.0, 745.0


@cache
def _centre_polynomial() -> list[float]:
    """erfinv(y) / y, as w goes from 0 to `_CENTRE`."""

    def ratio(t: Buffer) -> Buffer:
        y = np.sqrt(-np.expm1((t + 1) * -_CENTRE / 2))
        return _special("erfinv", y) / y

    return interpolant(ratio, 20)


@cache
def _outer_polynomial(low: float, high: float) -> list[float]:
    """erfinv(y) / (y sqrt(w)), as w goes geometrically from `low` to `high`."""

    def ratio(t: Buffer) -> Buffer:
        w = low * (high / low) ** ((t + 1) / 2)
        y = np.sqrt(-np.expm1(-w))
        return -_special("ndtri_exp", -w - np.log(2 + 2 * y)) / (y * np.sqrt(2 * w))

    return interpolant(ratio, 26)


def _inverse_erf(y: Buffer, gap: Buffer) -> Buffer:
    """erfinv(y), where `gap` is 1 - y**2, formed without cancellation."""
    w = -np.log(gap)
    middle, far = (
        polynomial((2 * np.log(w) - math.log(a * b)) / math.log(b / a), _outer_polynomial(a, b))
        for a, b in [(_CENTRE, _OUTER), (_OUTER, _END)]
    )
    centre = polynomial(w * (2 / _CENTRE) - 1, _centre_polynomial())
    ratio = np.where(w < _CENTRE, centre, np.where(w < _OUTER, middle, far) * np.sqrt(w))
    return y * np.where(gap == 0, np.inf, ratio)


def _erfinv(x: Buffer) -> Buffer:
    y = x.astype(FLOAT64)
    return _inverse_erf(y, (1 - y) * (1 + y)).astype(x.dtype)


def _normal_quantile(x: Buffer) -> Buffer:
    p = x.astype(FLOAT64)
    return (_inverse_erf(2 * p - 1, 4 * p * (1 - p)) * math.sqrt(2)).astype(x.dtype)


erfinv = real_unary(
    "erfinv|npx.erfinv",
    "The inverse of erf at x",
    _erfinv,
    lambda g, y, x: g / _SLOPE * exp(y * y),
    inside_unit,
)
normal_quantile = real_unary(
    "_gl_normal_quantile",
    "The inverse of the standard normal distribution function at x",
    _normal_quantile,
    lambda g, y, x: g * (exp(y * y * 0.5) * math.sqrt(2 * math.pi)),
    partial(between, 0.1, 0.9),
)
