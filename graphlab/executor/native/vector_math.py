"""Elementary functions on whole vectors, for float32 and float64.

Each reduces its argument to a short interval, where a Taylor series is exact to the last place.
They are accurate to a few units in the last place, and follow IEEE 754 on inf, NaN and subnormals.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, FLOAT64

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


def _polynomial(x: Vec, coefficients: Sequence[float]) -> Vec:
    """Lowest order first. Even and odd terms are summed apart, which halves the latency."""
    square = x * x

    def horner(terms: Sequence[float]) -> Vec:
        total = x.like(terms[-1])
        for term in reversed(terms[:-1]):
            total = total.multiply_add(square, term)
        return total

    return horner(coefficients[1::2]).multiply_add(x, horner(coefficients[::2]))


def _reduce(x: Vec, period: Fraction, pieces: Sequence[float]) -> tuple[Vec, Vec]:
    """(n, r) such that x = n * period + r, with the integer n that is nearest."""
    shifter = x.like(1.5 * 2.0 ** np.finfo(x.dtype).nmant)  # adding it rounds to an integer
    shifted = x.multiply_add(float(1 / period), shifter)
    n = shifted - shifter
    for piece in pieces:
        x = n.multiply_add(-piece, x)
    return shifted.bits() - shifter.bits(), x


def _ln2_pieces(x: Vec) -> list[float]:
    return _split(_LN2, 12 if x.dtype == FLOAT32 else 32, parts=2)


def _power_of_two(n: Vec) -> Vec:
    info = np.finfo(f"f{n.dtype.itemsize}")
    return ((n + (info.maxexp - 1)) << info.nmant).from_bits()


def _exp_parts(x: Vec) -> tuple[Vec, Vec]:
    """(n, p) such that exp(x) = 2**n * (1 + p)."""
    n, r = _reduce(x, _LN2, _ln2_pieces(x))
    degree = 7 if x.dtype == FLOAT32 else 13
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, degree + 1)])
    return n, (r * r).multiply_add(series, r)


def _below_overflow(x: Vec) -> Vec:
    limit = math.log(np.finfo(x.dtype).max) + 0.1
    return select(x > limit, limit, x)


def exp(x: Vec) -> Vec:
    # Lanes that underflow to 0 compute exp(0) instead: subnormal arithmetic is slow.
    vanishes = x < math.log(np.finfo(x.dtype).smallest_subnormal) - 1
    n, p = _exp_parts(select(vanishes, 0, _below_overflow(x)))
    half = n >> 1  # 2**n itself may be out of range
    return select(vanishes, 0, (p + 1) * _power_of_two(half) * _power_of_two(n - half))


def expm1(x: Vec) -> Vec:
    n, p = _exp_parts(select(x < -40, -40, _below_overflow(x)))
    half = _power_of_two(n - 1)
    return select(abs(x) < 2.0**-60, x, half.multiply_add(p, half - 0.5) * 2)


def tanh(x: Vec) -> Vec:
    size = abs(x)
    n, p = _exp_parts(select(size > 20, 20, size) * 2)
    scale = _power_of_two(n)
    grown = scale.multiply_add(p, scale - 1)
    return (grown / (grown + 2)).intrinsic("copysign", x)


def log(x: Vec) -> Vec:
    info = np.finfo(x.dtype)
    subnormal = x < info.smallest_normal
    bits = (x * select(subnormal, 2.0**info.nmant, x.like(1))).bits()
    # x = 2**e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    exponent = (bits - x.like(math.sqrt(0.5)).bits()) >> info.nmant
    f = (bits - (exponent << info.nmant)).from_bits() - 1
    narrow = exponent if x.dtype == FLOAT32 else exponent.convert("trunc", np.dtype(np.int32))
    e = narrow.convert("sitofp", x.dtype) - select(subnormal, info.nmant, x.like(0))
    # log(1 + f) = 2 artanh(s) = f - s (f - tail), where s = f / (2 + f).
    s = f / (f + 2)
    terms = 5 if x.dtype == FLOAT32 else 11
    tail = s * s * _polynomial(s * s, [2 / (2 * k + 3) for k in range(terms)])
    high, low = _ln2_pieces(x)
    result = e.multiply_add(high, f - s.multiply_add(f - tail, e * -low))
    special = select(x.equal(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), result, special)


def log1p(x: Vec) -> Vec:
    rounded = x + 1
    lost = select((rounded > 0) & (rounded < math.inf), (x - (rounded - 1)) / rounded, 0)
    return select(x.equal(0), x, log(rounded) + lost)


def sin(x: Vec) -> Vec:
    return select(x.equal(0), x, _sinusoid(x, "sin", quarter_turns=0))


def cos(x: Vec) -> Vec:
    return _sinusoid(x, "cos", quarter_turns=1)


def _sinusoid(x: Vec, c_function: str, quarter_turns: int) -> Vec:
    def by_series() -> list[Vec]:
        single = x.dtype == FLOAT32
        wide = x.convert("fpext", FLOAT64) if single else x
        n, r = _reduce(wide, _HALF_PI, _split(_HALF_PI, 32, parts=3))
        if single:
            n, r = n.convert("trunc", np.dtype(np.int32)), r.convert("fptrunc", FLOAT32)
        n, z, orders = n + quarter_turns, r * r, range(1, 6 if single else 10)
        odd, even = ([(-1) ** k / math.factorial(2 * k + j) for k in orders] for j in (1, 0))
        sine = (r * z).multiply_add(_polynomial(z, odd), r)
        value = select((n & 1).equal(0), sine, z.multiply_add(_polynomial(z, even), 1))
        return [select((n & 2).equal(0), value, -value)]

    reducible = (~(abs(x) > _MAX_REDUCIBLE_ANGLE)).all()
    return x.function.branch(reducible, by_series, lambda: [x.each_lane(c_function)])[0]
