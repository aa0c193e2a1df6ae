"""A counter-based generator: each element of a draw is a formula in the key and its position.

The formula is in the loop language, so it fuses with its neighbours, and every back end gets the
same bits. The position takes a Weyl step from the key's first word, and is mixed once before and
once after the second word joins it. Mixing is the finaliser of SplitMix64 (Steele, Lea and Flood,
"Fast splittable pseudorandom number generators", 2014).
"""

import math
from typing import Any, cast

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, DType
from graphlab.ir.lowering import Pointwise
from graphlab.ir.shape_rules import broadcast_shape
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range
from graphlab.ops.shape.views import narrow

MAX_SPAN = 2**32
"""Among this many integers, no two chances differ by more than one part in as many."""

_WEYL_STEP = 0x9E3779B97F4A7C15 - 2**64
_MIN_ROW, _MAX_ROW = 256, 2**16
"""Positions are sums of a row's and a column's, so that they need no array of the draw's size."""


def _mixed(z: Buffer) -> Buffer:
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def following(bits: Buffer, number: int) -> Buffer:
    """Further random bits, which are others for each number."""
    return _mixed(bits + (number + 1) * _WEYL_STEP % 2**64)


def fraction(bits: Buffer, dtype: DType) -> Buffer:
    """The highest bits as a float from 0 up to 1. It is exact, so it cannot round to 1."""
    digits = np.finfo(dtype).nmant + 1
    whole = bits >> (64 - digits)
    return (whole if dtype == FLOAT64 else whole.astype(INT32)).astype(dtype) * 2.0**-digits


def exponential(bits: Buffer, dtype: DType) -> Buffer:
    """-log(u) for u above 0 and up to 1. A small u has all its digits, which fills the tail."""
    if dtype == FLOAT64:
        return abs(np.log((bits.astype(dtype) + 0.5) * 2.0**-64))
    return abs(np.log(((bits >> 33).astype(INT32).astype(dtype) + 0.5) * 2.0**-31))


def normal(bits: Buffer, dtype: DType) -> Buffer:
    """Box and Muller's transform. In float32 the radius leaves bits enough for the angle."""
    if dtype == FLOAT64:
        turns = fraction(_mixed(bits), dtype) - 0.5
    else:
        turns = bits.astype(INT32).astype(dtype) * 2.0**-32
    return np.sqrt(exponential(bits, dtype) * 2) * np.sin(turns * math.pi)


def _below(bits: Buffer, span: int) -> Buffer:
    """The high word of `bits * span`."""
    return ((bits >> 32) * span + (((bits & 0xFFFFFFFF) * span) >> 32)) >> 32


def _high_word(a: Buffer, b: Buffer) -> Buffer:
    """Of the product of two uint64."""
    middle = (a >> 32) * (b & 0xFFFFFFFF) + (((a & 0xFFFFFFFF) * (b & 0xFFFFFFFF)) >> 32)
    carried = (middle & 0xFFFFFFFF) + (a & 0xFFFFFFFF) * (b >> 32)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (carried >> 32)


def _between(seeds: Buffer, low: Buffer, top: Buffer) -> Buffer:
    """An integer from `low` to `top`, by a fraction of 128 bits, which suits any span."""
    bits, start = seeds.astype(np.uint64), low.astype(np.uint64)
    span = top.astype(np.uint64) - start + 1
    rest = bits * span
    offset = _high_word(bits, span) + (rest + _high_word(following(bits, 0), span) < rest)
    return (start + np.where(span == 0, bits, offset)).astype(low.dtype)


between = make_op(
    "_gl_between",
    _between,
    Pointwise(_between),
    shape=broadcast_shape,
    dtypes=lambda seeds, low, top: low,
    constant=True,
    paths=(),
)


def _formula(
    first: Buffer,
    second: Buffer,
    row: Buffer,
    column: Buffer,
    *,
    distribution: str,
    dtype: DType,
    bounds: tuple[int, ...],
) -> Buffer:
    state = first + (row + column) * _WEYL_STEP
    bits = _mixed(_mixed(state.astype(np.uint64)) ^ second.astype(np.uint64))
    if distribution == "bits":
        return bits.astype(dtype)
    if distribution == "integers":
        low, high = bounds
        return (_below(bits, high - low) + low % 2**64).astype(dtype)
    if distribution == "random":
        return fraction(bits, dtype)
    transform = normal if distribution == "standard_normal" else exponential
    return transform(bits, FLOAT32 if dtype == FLOAT16 else dtype).astype(dtype)


variates = make_op(
    "_gl_variates",
    _formula,
    Pointwise(_formula),
    shape=broadcast_shape,
    dtypes=lambda *_, dtype: dtype,
    constant=True,
    paths=(),
)


def counted(key: Value, shape: Shape, **attrs: Any) -> Value:
    """A draw of known sizes, with a key for each index of as many first axes as `key` has."""
    batch = key.ndim - 1
    sizes = cast("tuple[int, ...]", shape[batch:])
    cut = max((n for n in range(len(sizes)) if math.prod(sizes[n:]) >= _MIN_ROW), default=0)
    outer, inner = sizes[:cut] + (1,) * (len(sizes) - cut), sizes[cut:]
    if math.prod(inner) > _MAX_ROW:
        items, size, width = shape[:batch], math.prod(sizes), 4 * _MIN_ROW
        height = -(-size // width)
        folded = counted(key, (*items, height, width), **attrs).reshape((*items, height * width))
        return narrow(folded, batch, 0, size).reshape(shape)
    columns = integer_range(start=0, stop=math.prod(inner))
    rows = integer_range(start=0, stop=math.prod(outer)) * math.prod(inner)
    words = [narrow(key, batch, n, 1).reshape(shape[:batch] + (1,) * len(sizes)) for n in (0, 1)]
    return variates(*words, rows.reshape(outer), columns.reshape(inner), **attrs)
