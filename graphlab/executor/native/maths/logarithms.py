"""Logarithms, and the inverse hyperbolic functions."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from graphlab.executor.native.maths.exponentials import LN2, ln2_pieces
from graphlab.executor.native.maths.polynomials import fitted, leading, split
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, INT32

_LN10 = Fraction("2.302585092994045684017991454684364207601101488628773")
_MAX_SQUARE = 0.0295
"""Of s = f / (2 + f), for which log(1 + f) = 2 artanh(s)."""
_HUGE = 2.0**28
"""Beyond this, x**2 + 1 and x**2 - 1 are x**2."""


def _decomposed(x: Vec) -> tuple[Vec, Vec]:
    """(e, f) with x = 2**e * (1 + f), and 1 + f between sqrt(1/2) and sqrt(2).

    Where the logarithm is not finite, e is that.
    """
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
    bits = normal.bits()
    exponent = (bits - x.like(math.sqrt(0.5)).bits()) >> info.nmant
    narrow = exponent if x.dtype == FLOAT32 else exponent.convert("trunc", INT32)
    f = (bits - (exponent << info.nmant)).from_bits() - 1
    return narrow.convert("sitofp", x.dtype) + correction, f


def _artanh_from_cube(z: float) -> float:
    """(2 artanh(s) - 2 s) / s**3, where z = s**2."""
    return math.fsum(2 * z**k / (2 * k + 3) for k in range(16))


def _artanh_from_fifth(z: float) -> float:
    return math.fsum(2 * z**k / (2 * k + 5) for k in range(16))


def _series(f: Vec) -> tuple[Vec, Vec]:
    """(s, t) with log(1 + f) = f + s t."""
    s = f / (f + 2)
    z = s * s
    return s, z.multiply_add(fitted(z, _artanh_from_cube, 0, _MAX_SQUARE, (3, 7)), -f)


def log(x: Vec) -> Vec:
    e, f = _decomposed(x)
    s, t = _series(f)
    return e.multiply_add(float(LN2), s.multiply_add(t, f))


def log2(x: Vec) -> Vec:
    e, f = _decomposed(x)
    s, t = _series(f)
    return s.multiply_add(t, f).multiply_add(float(1 / LN2), e)


def log10(x: Vec) -> Vec:
    # The large term is exact, so that a power of ten gives a whole number.
    e, f = _decomposed(x)
    s, t = _series(f)
    high, low = split(LN2 / _LN10, 12 if x.dtype == FLOAT32 else 32, parts=2)
    return e.multiply_add(high, s.multiply_add(t, f).multiply_add(float(1 / _LN10), e * low))


def log_as_sum(x: Vec) -> tuple[Vec, Vec]:
    """A head of 26 binary digits and the rest of the logarithm, to 64 in all. x is float64."""
    e, f = _decomposed(x)
    # artanh(f / (2 + f)) = artanh(s) + artanh(d), where s is so short that its cube is exact.
    s, f_head = leading(f / (f + 2), 17), leading(f, 26)
    d = (f - s * 2 - s * f_head - s * (f - f_head)) / (f + 2 - s * f)
    z = s * s
    cube = z * s
    third = leading(cube * (2 / 3), 26)
    small = (cube * 2 - third * 3 + d * d * d * 2).multiply_add(1 / 3, d * 2)
    rest = (cube * z).multiply_add(fitted(z, _artanh_from_fifth, 0, _MAX_SQUARE, (0, 8)), small)
    high, low = ln2_pieces(x)
    rest = e.multiply_add(low, rest)
    head = leading(e * high + s * 2 + third + rest, 26)
    return head, e * high - head + s * 2 + third + rest


def log1p(x: Vec) -> Vec:
    rounded = x + 1
    lost = select((rounded > 0) & (rounded < math.inf), (x - (rounded - 1)) / rounded, 0)
    return select(x.equal(0), x, log(rounded) + lost)


def _log1p_or_doubled(x: Vec, excess: Vec) -> Vec:
    """log(1 + excess), but log(2 (1 + x)) for a huge x, whose `excess` may have overflowed."""
    return log1p(select(x > _HUGE, x, excess)) + select(x > _HUGE, float(LN2), x.like(0))


def arcsinh(x: Vec) -> Vec:
    a = abs(x)
    excess = a + a * a / (a.multiply_add(a, 1).intrinsic("sqrt") + 1)
    return _log1p_or_doubled(a - 1, excess).intrinsic("copysign", x)


def arccosh(x: Vec) -> Vec:
    t = x - 1
    return select(t < 0, math.nan, _log1p_or_doubled(t, t + (t * (t + 2)).intrinsic("sqrt")))


def arctanh(x: Vec) -> Vec:
    a = abs(x)
    return (log1p((a + a) / (1 - a)) * 0.5).intrinsic("copysign", x)
