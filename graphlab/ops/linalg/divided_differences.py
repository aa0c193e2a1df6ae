"""Scalar functions of eigenvalues, and their divided differences, accurate however close those lie.

These are kernels, on NumPy or CuPy arrays of float64.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from graphlab.context import Buffer

Function: TypeAlias = Literal["sqrt", "invsqrt", "log", "exp"] | float
"""A name, or the exponent of a power."""

_EXPONENTS: dict[Function, float] = {"sqrt": 0.5, "invsqrt": -0.5}
_TERMS = 24
"""Of a Taylor series. Within `_reach` of its centre, each is a small fraction of the last."""


def exponent(function: Function) -> float | None:
    """p, if the function is x**p."""
    return _EXPONENTS.get(function) if isinstance(function, str) else function


def divided_difference(function: Function, points: Sequence[Buffer]) -> Buffer:
    """f[x0, ..., xk] for arrays of one shape with x0 <= ... <= xk. For k = 0 it is f(x0).

    Newton's recurrence cancels where points are close, so there a Taylor series replaces it.
    """
    power = exponent(function)
    if power in range(len(points) - 1):  # a polynomial of a lower degree: near 0, noise over 0
        return np.zeros_like(points[0])
    table = [getattr(np, str(function))(x) if power is None else x**power for x in points]
    for order in range(1, len(points)):
        for first in range(len(points) - order):
            window = points[first : first + order + 1]
            spread = window[-1] - window[0]
            centre = window[0] + spread / 2
            table[first] = (table[first + 1] - table[first]) / spread
            close = spread <= 2 * _reach(function, centre)
            table[first][close] = _series(function, centre[close], [x[close] for x in window])
    return table[0]


def _reach(function: Function, centre: Buffer) -> Any:
    if function == "exp":
        return 0.5
    return abs(centre) / max(8, 2 * abs(exponent(function) or 0))


def _series(function: Function, centre: Buffer, points: Sequence[Buffer]) -> Buffer:
    """The sum over j of f^(k + j)(centre) / (k + j)! h_j(points - centre).

    h_j is the sum of all monomials of degree j. Powers and the logarithm are expanded in the
    relative offsets, so that no term overflows.
    """
    order, power = len(points) - 1, exponent(function)
    degrees = range(order, order + _TERMS)
    unit: Buffer
    if function == "exp":
        unit, scale = 1, np.exp(centre)
        coefficients = [1 / math.factorial(degree) for degree in degrees]
    else:
        unit, scale = np.where(centre == 0, 1, centre), centre ** ((power or 0) - order)
        coefficients = _logarithmic(degrees) if power is None else _binomial(power, degrees)
    # Horner's rule: dividing the series by (t - x) for each offset x leaves the sum.
    offsets = [(x - centre) / unit for x in points]
    partial: list[Any] = [0.0] * len(offsets)
    for coefficient in reversed(coefficients):
        carry = coefficient
        for position, offset in enumerate(offsets):
            carry = partial[position] = partial[position] * offset + carry
    return scale * partial[-1]


def _logarithmic(degrees: range) -> list[float]:
    return [(-1) ** (degree - 1) / degree for degree in degrees]


def _binomial(power: float, degrees: range) -> list[float]:
    steps = itertools.accumulate(
        range(degrees.stop - 1), lambda last, j: last * (power - j) / (j + 1), initial=1.0
    )
    return list(steps)[degrees.start :]
