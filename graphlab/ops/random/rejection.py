"""Draws that take any number of tries: each element has a seed, and keeps its first good try.

Compiled code makes so many tries that it seldom lacks one. NumPy then goes on with those elements.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphlab.blas import Immediate, Library
from graphlab.blas.fortran import Fortran
from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import FLOAT64
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.shape_rules import broadcast_shape
from graphlab.ops.random.counters import exponential, following, fraction, normal

_CHANCE_TO_LACK = 1e-3
_MIN_SHARED, _SHARE_LEFT = 4096, 0.1
"""On the CPU, NumPy finishes such a share of so many elements sooner than they all try again."""

_LARGE_RATE = 10
_MAX_SMALL_COUNT = 48
"""Below `_LARGE_RATE`, a count gets this far with a chance of less than 1e-17."""


def _log_gamma(number: int, bits: Buffer, shape: Buffer) -> Buffer:
    """Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).

    A shape below 1 is raised by 1 and corrected. The logarithm holds what would underflow.
    """
    level, correction = (exponential(following(bits, n), FLOAT64) for n in (1, 2))
    x, d = normal(bits, FLOAT64), np.where(shape < 1, shape + 1, shape) - 1 / 3
    t = x / (3 * np.sqrt(d))
    log_v = 3 * np.log1p(t)
    is_good = x * x / 2 + d * (log_v - t * (3 + t * (3 + t))) > -level
    return np.where(is_good, np.log(d) + log_v - np.where(shape < 1, correction / shape, 0), np.nan)


def _small_count(bits: Buffer, rate: Buffer) -> Buffer:
    """The number of steps of Poisson's distribution function below a uniform draw."""
    mass = np.exp(-rate)
    left, count = fraction(bits, FLOAT64) - mass, rate * 0
    for k in range(1, _MAX_SMALL_COUNT + 1):
        if isinstance(left, np.ndarray) and left.max() < 0:
            break
        count = count + (left >= 0)
        mass = mass * (rate * (1 / k))
        left = left - mass
    return count


def _log_chance(k: Buffer, rate: Buffer) -> Buffer:
    """Of the count k, by Stirling's series, whose large terms cancel in advance."""
    n = k + 1
    square = 1 / (n * n)
    series = (1 / 12 - square * (1 / 360 - square / 1260)) / n
    rest = (np.log(n) + math.log(2 * math.pi)) / 2 + series
    return np.where(k == 0, -rate, (n - rate) - k * np.log1p((n - rate) / rate) - rest)


def _poisson(number: int, bits: Buffer, rate: Buffer) -> Buffer:
    """The first try settles the small rates. The others are Hoermann's, from "The transformed
    rejection method for generating Poisson random variables" (1993)."""
    if number == 0:
        is_small = rate < _LARGE_RATE
        return np.where(is_small, _small_count(bits, np.where(is_small, rate, 0)), np.nan)
    b = 0.931 + 2.53 * np.sqrt(rate)
    a = 0.02483 * b - 0.059
    u = fraction(bits, FLOAT64) - 0.5
    margin = 0.5 - abs(u)
    k = np.floor((2 * a / margin + b) * u + (rate + 0.43))
    hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
    is_good = np.log(hat * fraction(following(bits, 1), FLOAT64)) <= _log_chance(k, rate)
    return np.where((k >= 0) & is_good, k, np.nan)


class _Law(NamedTuple):
    attempt: Callable[[int, Buffer, Buffer], Buffer]
    """The try with this number, from random bits and the parameter. A bad one is NaN."""
    failure: float
    """The most that the chance of a bad try can be."""
    skipped: int = 0
    """The first tries, to which that chance does not apply."""

    def tried(self, number: int, found: Buffer, seeds: Buffer, parameter: Buffer) -> Buffer:
        bits = following(seeds.astype(np.uint64), number)
        return np.where(np.isnan(found), self.attempt(number, bits, parameter), found)

    def finish(self, out: Buffer, seeds: Buffer, parameter: Buffer) -> None:
        values, lacking = out.reshape(-1), np.flatnonzero(np.isnan(out))
        seeds, parameter = (np.broadcast_to(x, out.shape).flat[lacking] for x in (seeds, parameter))
        for number in itertools.count():
            values[lacking] = found = self.tried(number, values[lacking], seeds, parameter)
            if not (is_bad := np.isnan(found)).any():
                return
            lacking, seeds, parameter = lacking[is_bad], seeds[is_bad], parameter[is_bad]


_LAWS = {"log_gamma": _Law(_log_gamma, 0.05), "poisson": _Law(_poisson, 0.26, skipped=1)}


def _kernel(lib: Library, out: Buffer, seeds: Buffer, parameter: Buffer, *, law: str) -> None:
    """A draw for each seed. The parameter must be finite, and not negative."""
    own = _LAWS[law]
    lib.fill(out, math.nan)
    if out.size and not isinstance(lib, Immediate):
        is_shared = isinstance(lib, Fortran) and out.size >= _MIN_SHARED
        share = _SHARE_LEFT if is_shared else _CHANCE_TO_LACK / out.size
        for number in range(own.skipped + math.ceil(math.log(share, own.failure))):
            lib.map(functools.partial(own.tried, number), out, out, seeds, parameter)
    lib.repair(own.finish, out, seeds, parameter)


by_rejection = make_op(
    "_gl_by_rejection",
    _kernel,
    LibraryCall(_kernel),
    shape=broadcast_shape,
    dtypes=lambda *_: FLOAT64,
    constant=True,
    paths=(),
)
