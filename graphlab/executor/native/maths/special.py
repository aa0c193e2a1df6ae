"""The error function, and the gamma function and its logarithm."""

from __future__ import annotations

import functools
import math

from graphlab.executor.native.maths.exponentials import TINY, exp
from graphlab.executor.native.maths.logarithms import log
from graphlab.executor.native.maths.polynomials import fitted, polynomial, usually
from graphlab.executor.native.maths.powers import positive_power
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ops.pointwise.special import STIRLING_SERIES

_EULER = 0.5772156649015329
_STIRLING_FROM = 8.5
_MAX_GAMMA_ARGUMENT = 200
"""Beyond this the function has overflowed, and on the left it has vanished."""


def _erf_ratio(z: float) -> float:
    """erf(x) / x - 1, where z = x**2."""
    terms = ((-z) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(1, 24))
    return math.fsum(terms) * 2 / math.sqrt(math.pi) + 0.12837916709551257


def _scaled_erfc(t: float) -> float:
    """e**(x**2) erfc(x), where t = (x - 2) / (x + 2)."""
    x = 2 * (1 + t) / (1 - t)
    return math.exp(x * x) * math.erfc(x)


def erf(x: Vec) -> Vec:
    size = select(abs(x) > 6, 6, abs(x))
    z = size * size
    near = size.multiply_add(fitted(z, _erf_ratio, 0, 1, (7, 12)), size)
    far = 1 - exp(-z) * fitted((size - 2) / (size + 2), _scaled_erfc, -1 / 3, 0.5, (6, 15))
    return select(size < 1, near, far).intrinsic("copysign", x)


@functools.cache
def _zeta_less_one(k: int) -> float:
    """The sum of n**-k from n = 2 on. Euler and Maclaurin's formula gives its tail."""
    end = 30
    corrections = (
        c * math.prod(range(k, k + 2 * j + 1)) / math.factorial(2 * j) * end ** -(k + 2 * j + 1)
        for j, c in enumerate(STIRLING_SERIES)
    )
    first = (n**-k for n in range(2, end))
    return math.fsum([*first, end ** (1 - k) / (k - 1), end**-k / 2, *corrections])


def _gammaln_near_two(t: float) -> float:
    """gammaln(2 + t) / t (DLMF 5.7.3)."""
    terms = (-_zeta_less_one(k) * (-t) ** (k - 1) / k for k in range(2, 30))
    return math.fsum([1, -_EULER, *terms])


def _by_recurrence(x: Vec) -> tuple[Vec, Vec]:
    """(g, p) for a small positive x: gamma(x) is e**g p, or else e**g / p if x < 1.5."""
    product = select(x < 1.5, x * select(x < 0.5, x + 1, 1), 1)
    for k in range(1, int(_STIRLING_FROM) - 1):
        product = select(x >= k + 1.5, product * (x - k), product)
    t = x - select(x < 0.5, 0, (x + 0.5).intrinsic("floor"))
    return t * fitted(t, _gammaln_near_two, -0.5, 0.5, (9, 19)), product


def _stirling_rest(x: Vec) -> Vec:
    """gammaln(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, for a large x."""
    inverse = 1 / x
    return inverse * polynomial(
        inverse * inverse, STIRLING_SERIES[: 2 if x.dtype == FLOAT32 else 8]
    )


def _sinc(z: float) -> float:
    """sin(pi x) / (pi x), where z = x**2."""
    return math.fsum((-z * math.pi**2) ** k / math.factorial(2 * k + 1) for k in range(14))


def _reflection(a: Vec) -> Vec:
    """1 / |gamma(a) gamma(-a)|, which is a |sin(pi a)| / pi (DLMF 5.5.3)."""
    offset = abs(a - a.intrinsic("rint"))
    return a * offset * fitted(offset * offset, _sinc, 0, 0.25, (5, 9))


def gammaln(x: Vec) -> Vec:
    a = abs(x)
    is_small = a < _STIRLING_FROM
    near, product = _by_recurrence(a)
    logarithm = log(select(is_small, product, a))
    rest = _stirling_rest(a) + (math.log(math.tau) - 1) / 2
    large = (a - 0.5).multiply_add(logarithm - 1, rest)
    value = select(is_small, near + select(a < 1.5, -logarithm, logarithm), large)
    is_plain = (x > -TINY) | a.equal(math.inf)

    def reflected() -> Vec:
        factor = _reflection(a)
        return select(factor.equal(0), math.inf, -value - log(factor))

    return usually(is_plain, value, reflected)


def gamma(x: Vec) -> Vec:
    if x.dtype == FLOAT32:
        return gamma(x.convert("fpext", FLOAT64)).convert("fptrunc", FLOAT32)
    a = select(abs(x) > _MAX_GAMMA_ARGUMENT, _MAX_GAMMA_ARGUMENT, abs(x))
    is_small = a < _STIRLING_FROM
    near, product = _by_recurrence(a)
    # gamma(a) = factor * root, in two parts, since the reciprocal outlasts the function.
    root = select(is_small, 1, positive_power(a, a * 0.5 - 0.25))
    grown, rest = exp(select(is_small, near, -a)), exp(_stirling_rest(a)) * math.sqrt(math.tau)
    factor = select(
        is_small, select(a < 1.5, grown / product, grown * product), grown * root * rest
    )
    is_whole = x.intrinsic("rint").equal(x)
    right = select(is_whole, (factor * root).intrinsic("rint"), factor * root)
    size = 1 / (factor * _reflection(abs(x))) / root
    is_negative = ((x * 0.5).intrinsic("floor") * 2 + 1) < x
    left = select(is_whole, math.nan, select(is_negative, -size, size))
    return select(abs(x) < TINY, 1 / x, select(x < 0, left, right))
