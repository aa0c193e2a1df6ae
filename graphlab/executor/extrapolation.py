"""The value at 0 of a function that is known only at other points, and how far to trust it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from graphlab._tuples import NamedTuple

Vector: TypeAlias = np.ndarray[Any, Any]

MIN_POINTS, MAX_POINTS = 3, 6


class Estimate(NamedTuple):
    """Values, and a bound on the error of each, which is infinite where nothing is known."""

    value: Vector
    error: Vector
    size: Vector
    """What the error is to be measured against. A value of 0 takes that of its neighbours."""

    @staticmethod
    def of(value: Vector, neighbour: Vector, *differences: Vector) -> Estimate:
        error, size = np.max(np.abs(differences), axis=0), np.maximum(abs(value), abs(neighbour))
        return Estimate(value, np.where(np.isfinite(error), error, np.inf), size)

    def improved(self, other: Estimate) -> Estimate:
        """The better of the two, for each element."""
        is_better = other.error < self.error
        return Estimate(*(np.where(is_better, *pair) for pair in zip(other, self, strict=True)))


def _at_zero(values: Sequence[Vector], ratio: int) -> Vector:
    """The polynomial through values at points of which each is `ratio` times the next."""
    points = [float(ratio) ** -i for i in range(len(values))]
    weights = [math.prod(q / (q - p) for q in points if q != p) for p in points]
    last = values[-1]  # taken out, so that a constant comes back exactly
    return last + sum(w * (x - last) for w, x in zip(weights[:-1], values[:-1], strict=True))


def from_both_sides(pairs: Sequence[Sequence[Vector]]) -> Estimate:
    """From the values at t and -t, for t = h, h/2, h/4 and so on (Richardson's extrapolation).

    The even part is a series in t^2. So is t times the odd part, whose value at 0 shows a pole or
    a jump.
    """
    even = [(right + left) / 2 for right, left in pairs]
    odd = [(right - left) * 2.0 ** (len(pairs) - 2 - i) for i, (right, left) in enumerate(pairs)]
    value = _at_zero(even, 4)
    # The outermost pair weighs too little to show a pole. Dropping the innermost does, though it
    # overstates the error of a smooth function many times.
    inner, outer = value - _at_zero(even[1:], 4), (value - _at_zero(even[:-1], 4)) / 8
    return Estimate.of(value, pairs[-1][0], inner, outer, _at_zero(odd, 4))


def from_one_side(singles: Sequence[Sequence[Vector]]) -> Estimate:
    """From the values at t alone, which gives the limit on one side of a corner."""
    values = [right for (right,) in singles]
    value = _at_zero(values, 2)
    inner, outer = _at_zero(values[1:], 2), _at_zero(values[:-1], 2)
    return Estimate.of(value, values[-1], value - inner, value - outer)


class Packing:
    """Several arrays as one vector of real numbers, in blocks that are their matrices."""

    def __init__(self, arrays: Sequence[Vector]) -> None:
        self._arrays = [(x.shape, x.dtype.kind == "c") for x in arrays]
        self._sizes = [x.size * (1 + (x.dtype.kind == "c")) for x in arrays]
        counts = [math.prod(x.shape[:-2]) if x.size else 0 for x in arrays]
        pairs = zip(self._sizes, counts, strict=True)
        self._blocks = [size // count for size, count in pairs for _ in range(count)]

    def pack(self, arrays: Sequence[Vector]) -> Vector:
        wide = [x.astype(complex if x.dtype.kind == "c" else float) for x in arrays]
        return np.concatenate([x.reshape(-1).view(float) for x in wide])

    def unpack(self, vector: Vector) -> list[Vector]:
        parts = zip(np.split(vector, np.cumsum(self._sizes[:-1], dtype=int)), self._arrays)  # noqa: B905
        return [x.view(complex if is_complex else float).reshape(s) for x, (s, is_complex) in parts]

    def spread(self, numbers: Sequence[float]) -> Vector:
        """One number for each array, at all of its elements."""
        return np.repeat(numbers, self._sizes)

    def peaks(self, vector: Vector, *, of_arrays: bool = False) -> Vector:
        """At each element, the largest finite magnitude in its block."""
        sizes = list(filter(None, self._sizes)) if of_arrays else self._blocks
        starts = list(itertools.accumulate(sizes[:-1], initial=0))
        magnitudes = np.where(np.isfinite(vector), np.abs(vector), 0)
        return np.repeat(np.maximum.reduceat(magnitudes, starts), sizes)
