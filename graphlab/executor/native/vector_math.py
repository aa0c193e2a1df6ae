"""Elementary functions on whole vectors, for float32 and float64.

Each reduces its argument to a short interval, where a polynomial is exact to the last place.
They are accurate to a few units in the last place, and follow IEEE 754 on inf, NaN and subnormals.
Where a function branches to spare ordinary vectors the rare cases, both arms give an ordinary lane
the same bits, so a value that is computed twice equals itself.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, FLOAT64, INT32

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687553")
_MAX_REDUCIBLE_ANGLE = 2.0**19


def _split(value: Fraction, bits: int, parts: int) -> list[float]:
    """Floats that sum to the value. All but the last are short, so their multiples are exact."""
    pieces = []
    for part in range(1, parts):
        pieces.append(Fraction(math.floor(value * 2 ** (bits * part)), 2 ** (bits * part)))
        value -= pieces[-1]
    return [*map(float, pieces), float(value)]


@functools.cache
def _interpolant(
    function: Callable[[float], float], low: float, high: float, terms: int
) -> list[float]:
    """The polynomial that meets the function at Chebyshev's nodes, which is nearly the best one."""
    angles = (math.pi * (k + 0.5) / terms for k in range(terms))
    nodes = [(low + high) / 2 + (high - low) / 2 * math.cos(angle) for angle in angles]
    c = list(map(function, nodes))
    for k in range(1, terms):  # Newton's divided differences
        for i in reversed(range(k, terms)):
            c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - k])
    for k in reversed(range(terms - 1)):  # multiplied out
        for i in range(k, terms - 1):
            c[i] -= nodes[k] * c[i + 1]
    return c


def _polynomial(x: Vec, coefficients: Sequence[float]) -> Vec:
    """Lowest order first. A long one sums even and odd terms apart, which halves the latency."""

    def horner(x: Vec, terms: Sequence[float]) -> Vec:
        total = x.like(terms[-1])
        for term in reversed(terms[:-1]):
            total = total.multiply_add(x, term)
        return total

    if len(coefficients) < 8:
        return horner(x, coefficients)
    square = x * x
    return horner(square, coefficients[1::2]).multiply_add(x, horner(square, coefficients[::2]))


def _reduce(x: Vec, period: Fraction, pieces: Sequence[float], bias: int = 0) -> tuple[Vec, Vec]:
    """(n, r) such that x = n * period + r, with the integer n that is nearest.

    Only the low bits of the first result count. They hold n + bias.
    """
    shifter = 1.5 * 2.0 ** np.finfo(x.dtype).nmant + bias  # adding it rounds to an integer
    shifted = x.multiply_add(float(1 / period), shifter)
    n = shifted - shifter
    for piece in pieces:
        x = n.multiply_add(-piece, x)
    return shifted.bits(), x


def _ln2_pieces(x: Vec) -> list[float]:
    return _split(_LN2, 12 if x.dtype == FLOAT32 else 32, parts=2)


def _exp_tail(r: float) -> float:
    """(e**r - 1 - r) / r**2."""
    return math.fsum(r**k / math.factorial(k + 2) for k in range(16))


def _exp_series(r: Vec) -> Vec:
    return _polynomial(r, _interpolant(_exp_tail, -0.35, 0.35, 5 if r.dtype == FLOAT32 else 10))


def _expm1_near_zero(r: Vec) -> Vec:
    return (r * r).multiply_add(_exp_series(r), r)


def exp(x: Vec) -> Vec:
    info = np.finfo(x.dtype)
    n, r = _reduce(x, _LN2, _ln2_pieces(x))
    mantissa = _exp_series(r).multiply_add(r, 1).multiply_add(r, 1)

    def times_power_of_two(n: Vec) -> Vec:
        return (mantissa.bits() + (n << info.nmant)).from_bits()

    def at_the_limits() -> list[Vec]:
        # 2**n is out of range, so a factor is held back. It is 0 for lanes that vanish, because
        # arithmetic that underflows is slow.
        vanishes = x < math.log(info.smallest_subnormal) - 1
        held = select(x < 0, -64, n.like(64))
        factor = ((held + (info.maxexp - 1)) << info.nmant).from_bits()
        result = select(vanishes, 0, times_power_of_two(n - held)) * factor
        return [select(x < math.log(info.max) + 1, result, x + math.inf)]

    ordinary = (abs(x) < -math.log(info.smallest_normal) - 1).all()
    return x.function.branch(ordinary, lambda: [times_power_of_two(n)], at_the_limits)[0]


def _half_expm1(x: Vec) -> Vec:
    """(e**x - 1) / 2, which levels off just where twice that overflows."""
    info = np.finfo(x.dtype)
    limit = math.log(info.max) + 0.1
    bounded = select(x < -40, -40, select(x > limit, limit, x))
    n, r = _reduce(bounded, _LN2, _ln2_pieces(x), bias=info.maxexp - 2)
    half = (n << info.nmant).from_bits()  # 2**n itself may be out of range
    return half.multiply_add(_expm1_near_zero(r), half - 0.5)


def expm1(x: Vec) -> Vec:
    return select(abs(x) < 2.0**-60, x, _half_expm1(x) * 2)


def tanh(x: Vec) -> Vec:
    # The slope takes expm1 of the same value, so LLVM computes this once for both.
    grown = _half_expm1(abs(x + x))
    return (grown / (grown + 1)).intrinsic("copysign", x)


def _artanh_tail(z: float) -> float:
    """(2 artanh(s) - 2 s) / s**3, where z = s**2."""
    return math.fsum(2 * z**k / (2 * k + 3) for k in range(16))


def log(x: Vec) -> Vec:
    info = np.finfo(x.dtype)

    def at_the_limits() -> list[Vec]:
        subnormal = x < info.smallest_normal
        special = select(x.equal(0), -math.inf, select(x < 0, math.nan, x))
        correction = select(subnormal, -info.nmant, x.like(0))
        finite = (x > 0) & (x < math.inf)
        normal = x * select(subnormal, 2.0**info.nmant, x.like(1))
        return [select(finite, normal, 1), select(finite, correction, special)]

    ordinary = ((x >= info.smallest_normal) & (x < math.inf)).all()
    normal, correction = x.function.branch(ordinary, lambda: [x, x.like(0)], at_the_limits)
    # x = 2**e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    bits = normal.bits()
    exponent = (bits - x.like(math.sqrt(0.5)).bits()) >> info.nmant
    f = (bits - (exponent << info.nmant)).from_bits() - 1
    narrow = exponent if x.dtype == FLOAT32 else exponent.convert("trunc", INT32)
    e = narrow.convert("sitofp", x.dtype) + correction
    # log(1 + f) = 2 artanh(s) = f - s (f - tail), where s = f / (2 + f).
    s = f / (f + 2)
    series = _interpolant(_artanh_tail, 0, 0.0295, 3 if x.dtype == FLOAT32 else 7)
    tail = s * s * _polynomial(s * s, series)
    return e.multiply_add(float(_LN2), s.multiply_add(tail - f, f))


def log1p(x: Vec) -> Vec:
    rounded = x + 1
    lost = select((rounded > 0) & (rounded < math.inf), (x - (rounded - 1)) / rounded, 0)
    return select(x.equal(0), x, log(rounded) + lost)


def logaddexp(a: Vec, b: Vec) -> Vec:
    gap = select(a.equal(b), 0, -abs(a - b))  # equal infinities have no difference
    return select(a > b, a, b) + log1p(exp(gap))


def sin(x: Vec) -> Vec:
    return select(x.equal(0), x, _sinusoid(x, "sin", quarter_turns=0))


def cos(x: Vec) -> Vec:
    return _sinusoid(x, "cos", quarter_turns=1)


def _sinusoid(x: Vec, c_function: str, quarter_turns: int) -> Vec:
    single = x.dtype == FLOAT32
    wide = x.convert("fpext", FLOAT64) if single else x
    n, r = _reduce(wide, _HALF_PI, _split(_HALF_PI, 32, parts=3))
    if single:
        n, r = n.convert("trunc", INT32), r.convert("fptrunc", FLOAT32)
    n, z, orders = n + quarter_turns, r * r, range(1, 6 if single else 10)
    odd, even = ([(-1) ** k / math.factorial(2 * k + j) for k in orders] for j in (1, 0))
    sine = (r * z).multiply_add(_polynomial(z, odd), r)
    value = select((n & 1).equal(0), sine, z.multiply_add(_polynomial(z, even), 1))
    value = select((n & 2).equal(0), value, -value)
    return _usually(~(abs(x) > _MAX_REDUCIBLE_ANGLE), value, lambda: x.each_lane(c_function))


def _usually(condition: Vec, value: Vec, otherwise: Callable[[], Vec]) -> Vec:
    """`select`, which computes the alternative only if a lane needs it."""
    return value.function.branch(
        condition.all(), lambda: [value], lambda: [select(condition, value, otherwise())]
    )[0]


def power(a: Vec, b: Vec) -> Vec:
    def in_general() -> Vec:
        if a.dtype == FLOAT64:
            return a.each_lane("pow", b)
        # float64 has the digits that exp loses of a large argument.
        exponent = log(abs(a).convert("fpext", FLOAT64)) * b.convert("fpext", FLOAT64)
        size = select(abs(a).equal(1) & b.equal(b), 1, exp(exponent).convert("fptrunc", FLOAT32))
        whole, even = (x.intrinsic("trunc").equal(x) for x in (b, b * 0.5))
        real = select(~whole & (a < 0) & (a > -math.inf), math.nan, size)
        signed = select(whole & ~even, size.intrinsic("copysign", a), real)
        return select(a.equal(1) | b.equal(0), 1, signed)

    # Most powers are squares and their derivatives.
    return _usually(b.equal(2) | b.equal(1), a * select(b.equal(2), a, 1), in_general)


def _erf_ratio(z: float) -> float:
    return math.erf(math.sqrt(z)) / math.sqrt(z) - 1


def _log_erfc(beyond_one: float) -> float:
    return math.log(math.erfc(1 + beyond_one))


def erf(x: Vec) -> Vec:
    if x.dtype == FLOAT64:
        return x.each_lane("erf")
    size = select(abs(x) > 4, 4, abs(x))
    near = size.multiply_add(_polynomial(size * size, _interpolant(_erf_ratio, 0, 1, 7)), size)
    far = 1 - exp(_polynomial(size - 1, _interpolant(_log_erfc, 0, 3, 9)))
    return select(size < 1, near, far).intrinsic("copysign", x)
