"""Special functions: the gamma and error functions and their kin."""

import importlib
import math
from functools import cache, partial
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import primitive
from graphlab.ir.dtypes import FLOAT32, FLOAT64, FLOATS
from graphlab.ir.samples import inside_unit, nonzero, positive, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ops.pointwise.unary import exp, real_unary, unary


def _special(name: str, x: Buffer, *before: Any) -> Buffer:
    module = "cupyx.scipy.special" if hasattr(x, "__cuda_array_interface__") else "scipy.special"
    return getattr(importlib.import_module(module), name)(*before, x).astype(x.dtype)


@primitive(
    "_gl_polygamma",
    shape=same_shape,
    dtypes=FLOATS,
    samples=[sample(positive((5,)), n=1)],
)
def polygamma(data: Buffer, *, n: int) -> Buffer:
    """The derivative of order n + 1 of `gammaln`."""
    return _special("polygamma", data, np.full_like(data, n, int, shape=()))  # CuPy takes no int


polygamma.gradient("data")(lambda grad, out, data, *, n: grad * polygamma(data, n=n + 1))

_SLOPE = 2 / math.sqrt(math.pi)
_SPECIAL: list[tuple[Any, ...]] = [
    ("erf", "The error function of x", lambda g, y, x: g * _SLOPE * exp(-x * x), nonzero),
    ("erfinv", "The inverse of erf at x", lambda g, y, x: g / _SLOPE * exp(y * y), inside_unit),
    ("gamma", "The gamma function of x", lambda g, y, x: g * y * polygamma(x, n=0), positive),
    ("gammaln", "log |gamma(x)|", lambda g, y, x: g * polygamma(x, n=0), positive),
]
for _name, _meaning, _chain, _domain in _SPECIAL:
    real_unary(
        _name, _meaning, partial(_special, _name), _chain, _domain, paths=[_name, f"npx.{_name}"]
    )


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
