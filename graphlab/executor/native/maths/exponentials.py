"""The exponential, and the hyperbolic functions."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from graphlab.executor.native.maths.polynomials import fitted, interpolant, reduce, split
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32
from graphlab.ir.loops import horner

LN2 = Fraction("0.693147180559945309417232121458176568075500134360255")
TINY = 2.0**-60
"""Below this size a function that starts like x is x."""


def ln2_pieces(x: Vec) -> list[float]:
    return split(LN2, 12 if x.dtype == FLOAT32 else 32, parts=2)


def _exp_tail(r: float) -> float:
    """(e**r - 1 - r) / r**2."""
    return math.fsum(r**k / math.factorial(k + 2) for k in range(16))


def _curved_part(r: Vec, plus: Vec) -> Vec:
    """e**r - 1 - r + plus, for a reduced argument."""
    return (r * r).multiply_add(fitted(r, _exp_tail, -0.35, 0.35, (5, 10)), plus)


def _scaled(mantissa: Vec, n: Vec, x: Vec) -> Vec:
    """mantissa * 2**n, which is about e**x."""
    info = np.finfo(x.dtype)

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


def exp(x: Vec) -> Vec:
    n, r = reduce(x, LN2, ln2_pieces(x))
    if x.dtype == FLOAT32:  # so few terms take the least time in Horner's form
        terms = [1, 1, *interpolant(_exp_tail, -0.35, 0.35, 5)]
        return _scaled(horner(r, list(map(r.like, terms))), n, x)
    return _scaled(_curved_part(r, r) + 1, n, x)


def exp_of_sum(high: Vec, low: Vec) -> Vec:
    """e**(high + low) for a far smaller `low`. It rounds just once, so an exact power is exact."""
    total, (first, second) = high + low, ln2_pieces(high)
    n, rest = reduce(total, LN2, [first])
    near, correction = rest - total + high, low - (total - rest) * (second / first)
    r = near + correction
    head = r + 1
    lost = ((near - r) + correction) * head + ((1 - head) + r)
    return _scaled(head + _curved_part(r, lost), n, total)


def _expm1_over(x: Vec, halvings: int) -> Vec:
    """(e**x - 1) / 2**halvings, which levels off just where twice that overflows."""
    info = np.finfo(x.dtype)
    limit = math.log(info.max) + (halvings - 1) * math.log(2) + 0.1
    capped = select(x > limit, limit, x)
    bounded = capped if x.is_magnitude else select(capped < -40, -40, capped)
    n, r = reduce(bounded, LN2, ln2_pieces(x), bias=info.maxexp - 1 - halvings)
    scale = (n << info.nmant).from_bits()  # 2**n itself may be out of range
    return scale.multiply_add(_curved_part(r, r), scale - 2.0**-halvings)


def expm1(x: Vec) -> Vec:
    half = _expm1_over(x, 1)
    grown = half + half
    return select(grown > x, grown, x)  # which keeps -0, and a tiny x that halving would lose


def tanh(x: Vec) -> Vec:
    # The slope takes expm1 of the same value, so LLVM computes this once for both.
    grown = _expm1_over(abs(x + x), 1)
    sign = x.bits() & x.like(-0.0).bits()
    return ((grown / (grown + 1)).bits() | sign).from_bits()


def sinh(x: Vec) -> Vec:
    quarter = _expm1_over(abs(x), 2)
    size = quarter.multiply_add(2, quarter * 0.5 / (quarter + 0.25))
    return select(abs(x) < TINY, x, size.intrinsic("copysign", x))


def cosh(x: Vec) -> Vec:
    quarter = _expm1_over(abs(x), 2) + 0.25
    return quarter.multiply_add(2, 0.125 / quarter)
