"""Polynomials with fixed coefficients, from which special functions are built."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import elementwise
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ir.loops import Expr, estrin
from graphlab.ir.samples import sample
from graphlab.ir.value import Value


def horner(x: Any, coefficients: Sequence[float]) -> Any:
    """In a formula: the sum of coefficients[k] x**k."""
    *lower, total = coefficients
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """`horner` in the form that is quickest in a loop, for an x whose powers stay finite."""
    if not isinstance(x, Expr):
        return horner(x, coefficients)
    return estrin(x, [x.builder.operand(c, x.dtype) for c in coefficients])


def interpolant(function: Callable[[Buffer], Buffer], degree: int) -> list[float]:
    """The coefficients of the polynomial that meets a function at Chebyshev's points in (-1, 1)."""
    chebyshev = np.polynomial.chebyshev

    def through(f: Callable[[Buffer], Buffer]) -> Buffer:
        return chebyshev.cheb2poly(chebyshev.chebinterpolate(f, degree))

    # A second fit, of what the first one misses, takes out that one's rounding errors.
    first = through(function)
    second = through(lambda t: function(t) - horner(t, first))
    total: Buffer = np.polynomial.polynomial.polyadd(first, second)
    return [float(c) for c in total]


@elementwise(
    "_gl_power_series",
    dtypes=(FLOAT32, FLOAT64),
    samples=[sample((3, 7), coefficients=(1.0, -0.5, 0.25, 2.0))],
)
def power_series(data: Buffer, *, coefficients: tuple[float, ...]) -> Buffer:
    """The sum of coefficients[k] data**k. Each derivative is one such op again."""
    return polynomial(data, (*coefficients, 0.0, 0.0)[: max(len(coefficients), 2)])


@power_series.gradient("data")
def _series_gradient(
    grad: Value, out: Value, data: Value, *, coefficients: tuple[float, ...]
) -> Value:
    slopes = tuple(k * c for k, c in enumerate(coefficients))[1:]
    return grad * power_series(data, coefficients=slopes)
