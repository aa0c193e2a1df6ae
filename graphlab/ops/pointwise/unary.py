"""Functions of one element."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import DTypeError
from graphlab.ir.declare import composite, elementwise, make_op
from graphlab.ir.dtypes import (
    ALL_TYPES,
    COMPLEX,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INEXACT,
    NUMBERS,
    REALS,
    DType,
    RealType,
)
from graphlab.ir.lowering import Pointwise
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, Sizes, between, inside_unit, nonzero, positive, sample
from graphlab.ir.shape_rules import broadcast_shape, same_rank
from graphlab.ir.value import Value
from graphlab.ops.pointwise.kinks import at_kinks, subgradient
from graphlab.ops.pointwise.logic import mask


def unary(
    name: str,
    meaning: str,
    formula: Callable[[Buffer], Buffer],
    chain: Callable[[Value, Value, Value], Value | None] | None,
    domain: Callable[[Sizes], Domain] = Domain,
    dtypes: Sequence[DType] | RealType = INEXACT,
    **options: Any,
) -> Op:
    """Declare y = formula(x), whose gradient is `chain(g, y, x)`, or zero if that is None."""
    op = elementwise(
        name,
        inputs=("data",),
        dtypes=dtypes,
        constant=chain is None,
        doc=f"{meaning}, for each element x of `data`.",
        samples=[sample(domain((3, 7)))],
        **options,
    )(lambda data: formula(data))
    op.lowering = Pointwise(formula)  # the lambda only names the input, and would slow eager calls
    if chain:
        # These functions have real Taylor coefficients, so conj(f'(x)) = f'(conj(x)).
        op.gradient("data")(lambda grad, out, data: chain(grad, out.conj(), data.conj()))
    return op


def _softrelu(x: Buffer) -> Buffer:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.absolute(x)))


def _sign_chain(g: Value, y: Value, x: Value) -> Value | None:
    # A complex sign turns with the part of a step that is across x; a real one is flat.
    if x.dtype.kind != "c":
        return None
    return mask(x.not_equal(0), cast_like((y * g).imag / absolute(x), x) * y.conj() * 1j)


def _absolute_chain(g: Value, y: Value, x: Value) -> Value:
    kinks, x = x.equal(0), x.conj()
    if x.dtype.kind == "c":
        return subgradient(cast_like(g, x), at_kinks(sign(x), kinks), x, kinks)
    return subgradient(g, sign(x), x, kinks)


# The usual 1 - y**2 and y (1 - y) cancel where y is near 1. These formulas use the same
# exponentials as the functions themselves, so that a fused loop computes them once.
def _tanh_slope(x: Buffer) -> Buffer:
    if x.dtype.kind == "c":
        size = np.where(x.real < 0, -x, x)
        return np.exp(size * -2) * np.square(1 + np.tanh(size))
    gap = 2 / (np.expm1(np.absolute(x + x)) + 2)  # 1 - |y|
    return gap * (2 - gap)


def _spread(x: Buffer, y: Buffer) -> Buffer:
    """y (1 - y), where y is the sigmoid of x."""
    rest = np.exp(-x) * y  # which is NaN where y has reached 0
    return y * np.where(rest < 1, rest, 1)


_sigmoid_spread = make_op(
    "_gl_sigmoid_spread", _spread, Pointwise(_spread), shape=broadcast_shape, paths=()
)


@composite("_gl_sigmoid_slope", ranks=same_rank, dtypes=FLOATS, samples=[sample((3, 7))])
def _sigmoid_slope(x: Value) -> Value:
    """sigmoid(x) sigmoid(-x), for each element."""
    return _sigmoid_spread(x, sigmoid(x))


_sigmoid_slope.gradient("x")(lambda grad, out, x: grad * (out * tanh(x * -0.5)))


real_unary = partial(unary, dtypes=FLOATS)
_signed = partial(unary, domain=nonzero, dtypes=REALS)
_on_positives = partial(unary, domain=positive)

copy = unary(
    "_copy", "x", lambda x: x, lambda g, y, x: g, dtypes=ALL_TYPES, aliases=["identity"], flops="0"
)
negative = unary("negative", "-x", np.negative, lambda g, y, x: -g, dtypes=NUMBERS)
square = unary("square", "x**2", lambda x: x * x, lambda g, y, x: g * (2 * x), dtypes=NUMBERS)
sign = _signed("sign", "x / |x|, or 0 if x is 0", np.sign, _sign_chain, dtypes=NUMBERS)
absolute = _signed("abs", "|x|", np.absolute, _absolute_chain, dtypes=RealType(NUMBERS))
relu = _signed(
    "relu|npx.relu", "max(x, 0)", lambda x: np.maximum(x, 0), lambda g, y, x: mask(y > 0, g)
)
reciprocal = unary("reciprocal", "1 / x", lambda x: 1 / x, lambda g, y, x: -g * y * y, nonzero)
sqrt = _on_positives("sqrt", "The square root of x", np.sqrt, lambda g, y, x: g / (2 * y))
rsqrt = _on_positives(
    "rsqrt", "1 / sqrt(x)", lambda x: 1 / np.sqrt(x), lambda g, y, x: -0.5 * g * y / x
)
exp = unary("exp", "e**x", np.exp, lambda g, y, x: g * y)
expm1 = unary("expm1", "e**x - 1, accurate near 0", np.expm1, lambda g, y, x: g * exp(x))
log = _on_positives("log", "The natural logarithm of x", np.log, lambda g, y, x: g / x)
log1p = unary(
    "log1p",
    "log(1 + x), accurate near 0",
    np.log1p,
    lambda g, y, x: g / (1 + x),
    partial(between, -0.7, 2),
)
sin: Op = unary("sin", "The sine of x", np.sin, lambda g, y, x: g * cos(x))
cos: Op = unary("cos", "The cosine of x", np.cos, lambda g, y, x: -g * sin(x))
tanh: Op = unary("tanh", "The hyperbolic tangent of x", np.tanh, lambda g, y, x: g * tanh_slope(x))
sigmoid = real_unary(
    "sigmoid|npx.sigmoid",
    "1 / (1 + e**-x)",
    lambda x: 1 / (1 + np.exp(-x)),
    lambda g, y, x: g * _sigmoid_slope(x),
)
tanh_slope: Op = unary(
    "_gl_tanh_slope", "1 / cosh(x)**2", _tanh_slope, lambda g, y, x: g * (y * tanh(x) * -2)
)
softrelu = real_unary("_gl_softrelu", "log(1 + e**x)", _softrelu, lambda g, y, x: g * sigmoid(x))
softsign = real_unary(
    "softsign",
    "x / (1 + |x|)",
    lambda x: x / (1 + np.absolute(x)),
    lambda g, y, x: g / square(1 + x * sign(x)),
    nonzero,
)
conj = unary(
    "_gl_conj", "The conjugate of x", np.conjugate, lambda g, y, x: g.conj(), dtypes=COMPLEX
)


def _cast_type(data: DType, *, dtype: DType) -> DType:
    if data.kind == "c" and dtype.kind not in "cb":
        raise DTypeError(f"a cast from {data} to {dtype} would drop the imaginary part: use real")
    return dtype


@elementwise(
    "Cast|cast|npx.cast",
    flops="0",
    dtypes=_cast_type,
    samples=[sample((3, 7), dtype=name) for name in ("float64", "int32", "bool")],
)
def cast(data: Buffer, *, dtype: DType) -> Buffer:
    """The elements as another dtype. Floats become integers by truncation."""
    return data.astype(dtype)


def at_least_float32(x: Value) -> Value:
    """float16 as float32, in which sums do not overflow so soon. Other dtypes stay."""
    return x.astype(FLOAT32) if x.dtype == FLOAT16 else x


@composite("_gl_cast_like", dtypes=lambda data, like: like, samples=[sample((3,), (2, 2))])
def cast_like(data: Value, like: Value) -> Value:
    """`data` with the dtype of `like`, which a saved gradient learns only when it is bound.

    Of complex `data`, a real dtype takes the real part.
    """
    return (data if like.dtype.kind == "c" else data.real).astype(like.dtype)


@cast.gradient("data")
@cast_like.gradient("data")
def _cast_gradient(grad: Value, out: Value, data: Value, *like: Value) -> Value:
    return cast_like(grad, data)


_LN2, _LN10, _DEGREE = math.log(2), math.log(10), math.pi / 180

tan = unary("tan", "The tangent of x", np.tan, lambda g, y, x: g / square(cos(x)), inside_unit)
sinh: Op = unary("sinh", "The hyperbolic sine of x", np.sinh, lambda g, y, x: g * cosh(x))
cosh: Op = unary("cosh", "The hyperbolic cosine of x", np.cosh, lambda g, y, x: g * sinh(x))
_INVERSES: list[tuple[Any, ...]] = [
    ("sin", lambda g, y, x: g / sqrt((1 - x) * (1 + x)), inside_unit),
    ("cos", lambda g, y, x: -g / sqrt((1 - x) * (1 + x)), inside_unit),
    ("tan", lambda g, y, x: g / (1 + x * x), nonzero),
    ("sinh", lambda g, y, x: g / cosh(y), nonzero),
    ("cosh", lambda g, y, x: g / (sqrt(x - 1) * sqrt(x + 1)), partial(between, 1.3, 3)),
    ("tanh", lambda g, y, x: g / ((1 - x) * (1 + x)), inside_unit),
]
arcsin, arccos, arctan, arcsinh, arccosh, arctanh = (
    unary(f"arc{name}", f"The inverse of {name} at x", getattr(np, f"arc{name}"), chain, domain)
    for name, chain, domain in _INVERSES
)
log2 = unary("log2", "log(x) / log(2)", np.log2, lambda g, y, x: g / (x * _LN2), positive)
log10 = unary("log10", "log(x) / log(10)", np.log10, lambda g, y, x: g / (x * _LN10), positive)
cbrt = real_unary("cbrt", "The cube root of x", np.cbrt, lambda g, y, x: g / (3 * y * y), nonzero)
real_unary(
    "rcbrt", "1 / cbrt(x)", lambda x: 1 / np.cbrt(x), lambda g, y, x: g * y / (-3 * x), nonzero
)
degrees = real_unary(
    "degrees", "x radians in degrees", lambda x: x / _DEGREE, lambda g, *_: g / _DEGREE
)
radians = real_unary(
    "radians", "x degrees in radians", lambda x: x * _DEGREE, lambda g, *_: g * _DEGREE
)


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
