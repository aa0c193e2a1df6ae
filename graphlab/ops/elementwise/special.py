"""The less common functions of one or two elements: angles, rounding and special functions."""

import importlib
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite, elementwise, primitive
from graphlab.ir.dtypes import ALL_TYPES, FLOAT32, FLOAT64, FLOATS, REALS
from graphlab.ir.op import Op
from graphlab.ir.params import Scalar
from graphlab.ir.samples import between, nonzero, positive, sample
from graphlab.ir.shape_rules import same_rank, same_shape
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import one_for_zero, scalar_like
from graphlab.ops.elementwise.binary import binary, maximum, minimum
from graphlab.ops.elementwise.kinks import at_kinks, subgradient
from graphlab.ops.elementwise.logic import mask, where
from graphlab.ops.elementwise.unary import (
    absolute,
    cos,
    exp,
    relu,
    sigmoid,
    sign,
    sqrt,
    square,
    unary,
)

_Table: TypeAlias = list[tuple[Any, ...]]

_real = partial(unary, dtypes=FLOATS)
_INSIDE = partial(between, -0.8, 0.8)
_LN2, _LN10, _DEGREE = math.log(2), math.log(10), math.pi / 180

tan = unary("tan", "The tangent of x", np.tan, lambda g, y, x: g / square(cos(x)), _INSIDE)
sinh: Op = unary("sinh", "The hyperbolic sine of x", np.sinh, lambda g, y, x: g * cosh(x))
cosh: Op = unary("cosh", "The hyperbolic cosine of x", np.cosh, lambda g, y, x: g * sinh(x))
_INVERSES: _Table = [
    ("sin", lambda g, y, x: g / sqrt((1 - x) * (1 + x)), _INSIDE),
    ("cos", lambda g, y, x: -g / sqrt((1 - x) * (1 + x)), _INSIDE),
    ("tan", lambda g, y, x: g / (1 + x * x), nonzero),
    ("sinh", lambda g, y, x: g / cosh(y), nonzero),
    ("cosh", lambda g, y, x: g / (sqrt(x - 1) * sqrt(x + 1)), partial(between, 1.3, 3)),
    ("tanh", lambda g, y, x: g / ((1 - x) * (1 + x)), _INSIDE),
]
arcsin, arccos, arctan, arcsinh, arccosh, arctanh = (
    unary(f"arc{name}", f"The inverse of {name} at x", getattr(np, f"arc{name}"), chain, domain)
    for name, chain, domain in _INVERSES
)
log2 = unary("log2", "log(x) / log(2)", np.log2, lambda g, y, x: g / (x * _LN2), positive)
log10 = unary("log10", "log(x) / log(10)", np.log10, lambda g, y, x: g / (x * _LN10), positive)
cbrt = _real("cbrt", "The cube root of x", np.cbrt, lambda g, y, x: g / (3 * y * y), nonzero)
_real("rcbrt", "1 / cbrt(x)", lambda x: 1 / np.cbrt(x), lambda g, y, x: g * y / (-3 * x), nonzero)
degrees = _real("degrees", "x radians in degrees", lambda x: x / _DEGREE, lambda g, *_: g / _DEGREE)
radians = _real("radians", "x degrees in radians", lambda x: x * _DEGREE, lambda g, *_: g * _DEGREE)


def _rounding(name: str, meaning: str, formula: Callable[[Buffer], Buffer], **options: Any) -> Op:
    def rounded(x: Buffer) -> Buffer:
        return formula(x) if x.dtype.kind == "f" else x

    domain = partial(between, 1.6, 1.9)  # away from every step
    return unary(name, f"x rounded {meaning}", rounded, None, domain, REALS, **options)


def _nearest(x: Buffer, tie: Buffer) -> Buffer:
    return np.where(np.absolute(x - np.trunc(x)) == 0.5, tie, np.rint(x))


floor = _rounding("floor", "down", np.floor)
ceil = _rounding("ceil", "up", np.ceil)
trunc = _rounding("trunc", "toward zero", np.trunc, aliases=["fix"])
_rounding("round", "to the nearest, ties away from 0", lambda x: _nearest(x, x + np.sign(x) / 2))
_rounding("rint", "to the nearest, ties down", lambda x: _nearest(x, np.floor(x)))


def _special(name: str, x: Buffer, *before: Any) -> Buffer:
    module = "cupyx.scipy.special" if hasattr(x, "__cuda_array_interface__") else "scipy.special"
    return getattr(importlib.import_module(module), name)(*before, x).astype(x.dtype)


@primitive(
    "_gl_polygamma",
    shape=same_shape,
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample(positive((5,)), n=1)],
)
def polygamma(data: Buffer, *, n: int) -> Buffer:
    """The derivative of order n + 1 of `gammaln`."""
    return _special("polygamma", data, np.full_like(data, n, int, shape=()))  # CuPy takes no int


polygamma.gradient("data")(lambda grad, out, data, *, n: grad * polygamma(data, n=n + 1))

_SLOPE = 2 / math.sqrt(math.pi)
_SPECIAL: _Table = [
    ("erf", "The error function of x", lambda g, y, x: g * _SLOPE * exp(-x * x), nonzero),
    ("erfinv", "The inverse of erf at x", lambda g, y, x: g / _SLOPE * exp(y * y), _INSIDE),
    ("gamma", "The gamma function of x", lambda g, y, x: g * y * polygamma(x, n=0), positive),
    ("gammaln", "log |gamma(x)|", lambda g, y, x: g * polygamma(x, n=0), positive),
]
for _name, _meaning, _chain, _domain in _SPECIAL:
    _real(_name, _meaning, partial(_special, _name), _chain, _domain, paths=[_name, f"npx.{_name}"])


@cache
def _tail_polynomial(degree: int) -> list[float]:
    """(3 + x) e**(x**2 / 2) Q(x) for the normal tail Q, in powers of t = (x - 3) / (x + 3)."""

    def scaled_tail(t: Buffer) -> Buffer:
        x = 3 * (1 + t) / (1 - t)
        return (3 + x) * _special("erfcx", x / math.sqrt(2)) / 2

    series = np.polynomial.chebyshev.chebinterpolate(scaled_tail, degree)
    return [float(c) for c in np.polynomial.chebyshev.cheb2poly(series)[::-1]]


def _normal_cdf(x: Buffer) -> Buffer:
    # 1 + erf cancels in the left tail, and erfc is missing from the vector code and from ONNX.
    polynomial, *coefficients = _tail_polynomial(27 if x.dtype == FLOAT64 else 11)
    inverse = 1 / (np.absolute(x) + 3)
    t = 1 - 6 * inverse
    for coefficient in coefficients:
        polynomial = polynomial * t + coefficient
    tail = polynomial * inverse * np.exp(x * x * -0.5)
    return np.where(x < 0, tail, 1 - tail)


normal_cdf = unary(
    "_gl_normal_cdf",
    "The standard normal distribution function of x",
    _normal_cdf,
    lambda g, y, x: g * (exp(x * x * -0.5) / math.sqrt(2 * math.pi)),
    dtypes=(FLOAT32, FLOAT64),
)


def clamp(x: Value, low: Scalar, high: Scalar) -> Value:
    """x, but no less than `low` and no more than `high`."""
    return minimum.with_scalar(maximum.with_scalar(x, scalar=low), scalar=high)


_PIECEWISE = {"ranks": same_rank, "inplace": {"data": 0}}


@composite(
    "clip", dtypes=REALS, samples=[sample(nonzero((3, 7)), a_min=-0.2, a_max=9)], **_PIECEWISE
)
def clip(data: Value, *, a_min: Scalar, a_max: Scalar) -> Value:
    """The elements limited to an interval. On its ends the gradient still passes."""
    return clamp(data, a_min, a_max)


@composite("hard_sigmoid", dtypes=FLOATS, samples=[sample(_INSIDE((3, 7)))], **_PIECEWISE)
def hard_sigmoid(data: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    """`alpha * data + beta`, limited to [0, 1]."""
    line = relu(data * alpha + beta)
    return where(line >= 1, scalar_like(line, value=1), line)


@composite(
    "smooth_l1",
    paths=["smooth_l1", "npx.smooth_l1"],
    dtypes=FLOATS,
    samples=[sample(nonzero((3, 7)), scalar=2)],
    **_PIECEWISE,
)
def smooth_l1(data: Value, *, scalar: float = 1.0) -> Value:
    """(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 1 / (2 s**2) beyond. s is `scalar`."""
    if scalar * scalar == 0:
        raise ArgumentError("scalar cannot be 0")
    knee = 1 / (scalar * scalar)
    return where(absolute(data) < knee, square(data) / (2 * knee), absolute(data) - knee / 2)


def _leg_gradient(g: Value, length: Value, leg: Value) -> Value:
    kinks = length.equal(0)
    return subgradient(g, at_kinks(leg / one_for_zero(length), kinks), leg, kinks)


def _wraps(y: Value, a: Any, b: Any) -> Value:
    """a // b, consistent with the remainder y."""
    return floor((a - y) / b + 0.5)


hypot = binary(
    "broadcast_hypot _hypot|_Hypot _hypot_scalar|_HypotScalar",
    "sqrt(a**2 + b**2), without overflow",
    np.hypot,
    (lambda g, y, a, b: _leg_gradient(g, y, a), lambda g, y, a, b: _leg_gradient(g, y, b)),
    dtypes=FLOATS,
)
remainder = binary(
    "broadcast_mod _mod|_Mod _mod_scalar|_ModScalar _rmod_scalar|_RModScalar",
    "a % b, which has the sign of b",
    np.remainder,
    (lambda g, y, a, b: g, lambda g, y, a, b: -g * _wraps(y, a, b)),
    nonzero,
    REALS,
)


def _of_two(ufunc: np.ufunc, *chains: Callable[[Value, Value, Value, Value], Value]) -> Op:
    op = elementwise(
        f"_gl_{ufunc.__name__}",
        dtypes=FLOATS,
        doc=f"NumPy's `{ufunc.__name__}`.",
        samples=[sample(nonzero((2, 9)), nonzero((9,)))],
    )(lambda lhs, rhs: ufunc(lhs, rhs))
    for name, chain in zip(op.all_inputs, chains, strict=False):
        op.gradient(name)(chain)
    return op


def _turn(g: Value, across: Value, along: Value) -> Value:
    length = hypot.broadcast(across, along)
    return g * (across / length / length)


def _share(g: Value, a: Value, b: Value) -> Value:
    # Equal infinities share like other ties, though their difference is NaN.
    return g * sigmoid(mask(a.not_equal(b) | (absolute(a) < math.inf), a - b))


arctan2 = _of_two(np.arctan2, lambda g, y, a, b: _turn(g, b, a), lambda g, y, a, b: -_turn(g, a, b))
logaddexp = _of_two(
    np.logaddexp, lambda g, y, a, b: _share(g, a, b), lambda g, y, a, b: _share(g, b, a)
)
copysign = _of_two(np.copysign, lambda g, y, a, b: subgradient(g, sign(a) * sign(y), a, a.equal(0)))
nextafter = _of_two(np.nextafter, lambda g, y, a, b: g)

unary(
    "logical_not",
    "1 if x is 0, else 0",
    lambda x: (x == 0).astype(x.dtype),
    None,
    nonzero,
    ALL_TYPES,
)
