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
from graphlab.ir.samples import between, inside_unit, nonzero, positive, sample
from graphlab.ir.solver import Solver
from graphlab.ops.pointwise.series import horner, interpolant
from graphlab.ops.pointwise.unary import exp, real_unary, unary

BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
"""B_2, B_4 and so on: enough for asymptotic series from `STIRLING_FROM` on."""
STIRLING_FROM = 10
_MAX_ORDER = 100


def _special(name: str, x: Buffer) -> Buffer:
    module = "cupyx.scipy.special" if hasattr(x, "__cuda_array_interface__") else "scipy.special"
    return getattr(importlib.import_module(module), name)(x).astype(x.dtype)


def _whole_power(x: Buffer, n: int) -> Buffer:
    result = x
    for bit in f"{n:b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


def _positive_polygamma(x: Buffer, n: int) -> Buffer:
    """The recurrence carries x up to where the asymptotic series holds (DLMF 5.15.5 and 5.15.9)."""
    steps, factorial = STIRLING_FROM + n, math.factorial
    passed = sum(_whole_power(1 / (x + k), n + 1) for k in reversed(range(steps)))
    t = 1 / (x + steps)
    terms = [B * (factorial(2 * k + n - 1) / factorial(2 * k)) for k, B in enumerate(BERNOULLI, 1)]
    rest = t * (factorial(n) / 2 + t * horner(t * t, terms))
    if n == 0:
        return np.log(x + steps) - rest - passed
    tail = _whole_power(t, n) * (float(factorial(n - 1)) + rest)
    return (tail + passed * float(factorial(n))) * (-1) ** (n + 1)


def _cotangent_derivative(x: Buffer, n: int) -> Buffer:
    """The n-th derivative of pi cot(pi x), which is a polynomial in that cotangent."""
    polynomial = np.polynomial.Polynomial([0, math.pi])
    for _ in range(n):
        polynomial = polynomial.deriv() * [-math.pi, 0, -math.pi]
    offset = x - np.rint(x)
    cotangent = np.sin((0.5 - np.absolute(offset)) * math.pi) / np.sin(offset * math.pi)
    result = horner(cotangent, polynomial.coef.real.tolist())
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
    real_unary(name, meaning, partial(_special, name), chain, domain, paths=[name, f"npx.{name}"])
    for name, meaning, chain, domain in _SPECIAL
)


@cache
def _tail_polynomial(degree: int) -> list[float]:
    """(3 + x) e**(x**2 / 2) Q(x) for the normal tail Q, in powers of t = (x - 3) / (x + 3)."""

    def scaled_tail(t: Buffer) -> Buffer:
        x = 3 * (1 + t) / (1 - t)
        return (3 + x) * _special("erfcx", x / math.sqrt(2)) / 2

    return interpolant(scaled_tail, degree)


def _normal_cdf(x: Buffer) -> Buffer:
    # 1 + erf cancels in the left tail, and erfc is missing from the vector code and from ONNX.
    inverse = 1 / (np.absolute(x) + 3)
    polynomial = horner(1 - 6 * inverse, _tail_polynomial(27 if x.dtype == FLOAT64 else 11))
    tail = polynomial * inverse * np.exp(x * x * -0.5)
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
        horner((2 * np.log(w) - math.log(a * b)) / math.log(b / a), _outer_polynomial(a, b))
        for a, b in [(_CENTRE, _OUTER), (_OUTER, _END)]
    )
    centre = horner(w * (2 / _CENTRE) - 1, _centre_polynomial())
    ratio = np.where(w < _CENTRE, centre, np.where(w < _OUTER, middle, far) * np.sqrt(w))
    return y * np.where(gap == 0, np.inf, ratio)


def _erfinv(x: Buffer) -> Buffer:
    y = x.astype(FLOAT64)
    return _inverse_erf(y, (1 - y) * (1 + y)).astype(x.dtype)


def _normal_quantile(x: Buffer) -> Buffer:
    p = x.astype(FLOAT64)
    return (_inverse_erf(2 * p - 1, 4 * p * (1 - p)) * math.sqrt(2)).astype(x.dtype)


erfinv = real_unary(
    "erfinv",
    "The inverse of erf at x",
    _erfinv,
    lambda g, y, x: g / _SLOPE * exp(y * y),
    inside_unit,
    paths=["erfinv", "npx.erfinv"],
)
normal_quantile = real_unary(
    "_gl_normal_quantile",
    "The inverse of the standard normal distribution function at x",
    _normal_quantile,
    lambda g, y, x: g * (exp(y * y * 0.5) * math.sqrt(2 * math.pi)),
    partial(between, 0.1, 0.9),
)
