"""Tests for a gap among singular values or eigenvalues that is too small to divide by."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import cast

import numpy as np

from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import BOOL, FLOAT64
from graphlab.ir.graph import Entry, Node, types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.value import TensorType, Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg.svd import gesvd
from graphlab.ops.linalg.ties.fractions import anywhere, limits, peak, read_kinds
from graphlab.ops.pointwise.binary import maximum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute
from graphlab.ops.shape.views import narrow

MAX_ORDER = 4
"""Higher derivatives count as of this order, which is only ever estimated from above."""


def divides_by_values(op: Op | None, A: TensorType) -> bool:
    """Whether the gradient of a decomposition of A divides by single values, as well as by gaps."""
    return op is gesvd and (A.shape[-2] != A.shape[-1] or A.dtype.kind == "c")


def spectrum_of(node: Node) -> tuple[Entry, bool]:
    """The values of a decomposition or of its fractions, and whether a zero is a tie there."""
    if node.op is not limits:
        return node.outputs[1], divides_by_values(node.op, types_of(node.inputs)[0])
    kinds = read_kinds(node.attrs["kinds"])
    return node.inputs[0], "row" in kinds or "sum_with_diagonal" in kinds


def _gaps(s: Value, at_zero: bool) -> list[Value]:
    """Between neighbours among the sorted values, and between the last and zero."""
    axis, count = s.ndim - 1, cast(int, s.shape[-1])
    pairs = max(count - 1, 0)
    gaps = [absolute(narrow(s, axis, count - pairs, pairs) - narrow(s, axis, 0, pairs))]
    return [*gaps, narrow(s, axis, pairs, count - pairs)] if at_zero else gaps


def yardstick(largest: Value) -> Value:
    """What a gap is judged against: however small the values, a loss like exp has a scale of 1."""
    return maximum.with_scalar(largest, scalar=1)


def _close_neighbours(s: Value, *, at_zero: bool, order: int) -> Value:
    bound = small_gap_bound(s, order) * yardstick(peak(s, axes=(-1,)))
    return any_of([anywhere(gap <= bound) for gap in _gaps(s, at_zero)])


# As one op, the test is a single cached call in eager mode.
has_small_gap = make_op(
    "small gap",
    _close_neighbours,
    Expansion(_close_neighbours),
    shape=lambda solver, s: (),
    dtypes=lambda s: BOOL,
)


def crowding(s: Value, size: Value, *, at_zero: bool) -> Value:
    """About the largest ratio of `size` to a gap, which is infinite at a tie. NaN counts as 0."""
    infinity = scalar_like(s, value=math.inf)
    ratios = [where(g.equal(0), infinity, mask(g > 0, size / g)) for g in _gaps(s, at_zero)]
    peaks = [peak(x, axes=tuple(range(x.ndim))).reshape(()) for x in ratios]
    return sum(peaks[1:], peaks[0]).astype(FLOAT64)


def small_gap_bound(s: Value, order: int = 1) -> float:
    """The relative gap below which so many divisions by it lose too many digits.

    That is a third of them at the first order, and half at the second.
    """
    return math.pow(np.finfo(s.dtype).eps, 1 / (2 + min(order, MAX_ORDER)))


def any_of(flags: Sequence[Value]) -> Value:
    return functools.reduce(operator.or_, flags)
