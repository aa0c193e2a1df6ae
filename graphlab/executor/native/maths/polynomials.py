"""Fitting polynomials, evaluating them on vectors, and reducing arguments to where they hold."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32
from graphlab.ir.loops import estrin


def split(value: Fraction, bits: int, parts: int) -> list[float]:
    """Floats that sum to the value. All but the last are short, so their multiples are exact."""
    pieces = []
    for part in range(1, parts):
        pieces.append(Fraction(math.floor(value * 2 ** (bits * part)), 2 ** (bits * part)))
        value -= pieces[-1]
    return [*map(float, pieces), float(value)]


def leading(x: Vec, digits: int) -> Vec:
    """x with only its first binary digits, so that products of a few such are exact."""
    return (x.bits() & -(1 << np.finfo(x.dtype).nmant + 1 - digits)).from_bits()


@functools.cache
def interpolant(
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


def fitted(
    x: Vec, function: Callable[[float], float], low: float, high: float, terms: tuple[int, int]
) -> Vec:
    """The function of an x from `low` to `high`, with so many terms in float32 and in float64."""
    return polynomial(x, interpolant(function, low, high, terms[x.dtype != FLOAT32]))


def polynomial(x: Vec, coefficients: Sequence[float]) -> Vec:
    """Lowest order first."""
    total: Vec = estrin(x, list(map(x.like, coefficients)))
    return total


def reduce(x: Vec, period: Fraction, pieces: Sequence[float], bias: int = 0) -> tuple[Vec, Vec]:
    """(n, r) such that x = n * period + r, with the integer n that is nearest.

    Only the low bits of the first result count. They hold n + bias.
    """
    shifter = 1.5 * 2.0 ** np.finfo(x.dtype).nmant + bias  # adding it rounds to an integer
    shifted = x.multiply_add(float(1 / period), shifter)
    n = shifted - shifter
    for piece in pieces:
        x = n.multiply_add(-piece, x)
    return shifted.bits(), x


def usually(condition: Vec, value: Vec, otherwise: Callable[[], Vec]) -> Vec:
    """`select`, which computes the alternative only if a lane needs it."""
    return value.function.branch(
        condition.all(), lambda: [value], lambda: [select(condition, value, otherwise())]
    )[0]
