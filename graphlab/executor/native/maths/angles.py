"""The trigonometric functions and their inverses."""

from __future__ import annotations

import math
from fractions import Fraction

from graphlab.executor.native.maths.polynomials import fitted, polynomial, reduce, split, usually
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, FLOAT64, INT32

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687553")
_MAX_REDUCIBLE_ANGLE = 2.0**19
_TAN_EIGHTH_PI = math.sqrt(2) - 1


def _quarter_turns(x: Vec) -> tuple[Vec, Vec, Vec]:
    """The nearest number of them, in its low bits, and the sine and the cosine of the rest."""
    single = x.dtype == FLOAT32
    wide = x.convert("fpext", FLOAT64) if single else x
    n, r = reduce(wide, _HALF_PI, split(_HALF_PI, 32, parts=3))
    if single:
        n, r = n.convert("trunc", INT32), r.convert("fptrunc", FLOAT32)
    z, orders = r * r, range(1, 5 if single else 9)
    odd, even = ([(-1) ** k / math.factorial(2 * k + j) for k in orders] for j in (1, 0))
    return n, (r * z).multiply_add(polynomial(z, odd), r), z.multiply_add(polynomial(z, even), 1)


def _unless_huge(x: Vec, value: Vec, c_function: str) -> Vec:
    """A huge angle takes hundreds of digits of pi, which every C library has."""
    return usually(~(abs(x) > _MAX_REDUCIBLE_ANGLE), value, lambda: x.each_lane(c_function))


def _sinusoid(x: Vec, c_function: str, ahead: int) -> Vec:
    n, sine, cosine = _quarter_turns(x)
    n += ahead
    value = select((n & 1).equal(0), sine, cosine)
    return _unless_huge(x, select((n & 2).equal(0), value, -value), c_function)


def sin(x: Vec) -> Vec:
    return select(x.equal(0), x, _sinusoid(x, "sin", ahead=0))


def cos(x: Vec) -> Vec:
    return _sinusoid(x, "cos", ahead=1)


def tan(x: Vec) -> Vec:
    n, sine, cosine = _quarter_turns(x)
    is_even = (n & 1).equal(0)
    value = select(is_even, sine, -cosine) / select(is_even, cosine, sine)
    return select(x.equal(0), x, _unless_huge(x, value, "tan"))


def _arctan_from_cube(z: float) -> float:
    """(arctan(t) - t) / t**3, where z = t**2."""
    return -math.fsum((-z) ** k / (2 * k + 3) for k in range(26))


def _angle(y: Vec, x: Vec) -> Vec:
    """arctan(y / x), where neither is negative and their sum does not overflow."""
    is_flat, is_steep = y <= x * _TAN_EIGHTH_PI, x <= y * _TAN_EIGHTH_PI
    rise = select(is_flat, y, select(is_steep, -x, y - x))
    t = rise / select(is_flat, x, select(is_steep, y, y + x))
    z = t * t
    near = (t * z).multiply_add(fitted(z, _arctan_from_cube, 0, 0.1716, (5, 11)), t)
    return near + select(is_flat, 0, select(is_steep, math.pi / 2, t.like(math.pi / 4)))


def arctan(x: Vec) -> Vec:
    return _angle(abs(x), x.like(1)).intrinsic("copysign", x)


def arctan2(y: Vec, x: Vec) -> Vec:
    slope = select(abs(y).equal(abs(x)), select(y.equal(0), 0, y.like(1)), abs(y / x))
    angle = arctan(slope)
    return select(x.bits() < 0, math.pi - angle, angle).intrinsic("copysign", y)


def _other_leg(x: Vec) -> Vec:
    return ((1 - x) * (1 + x)).intrinsic("sqrt")


def arcsin(x: Vec) -> Vec:
    return _angle(abs(x), _other_leg(x)).intrinsic("copysign", x)


def arccos(x: Vec) -> Vec:
    angle = _angle(_other_leg(x), abs(x))
    return select(x < 0, math.pi - angle, angle)
