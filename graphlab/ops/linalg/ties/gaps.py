"""Tests for a gap among singular values or eigenvalues that is too small to divide by."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import cast

import numpy as np

from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import BOOL
from graphlab.ir.graph import Entry, Node, topological, types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.ops.linalg.svd import gesvd
from graphlab.ops.linalg.ties.fractions import anywhere, limits, peak, read_kinds
from graphlab.ops.pointwise.unary import absolute
from graphlab.ops.shape.views import narrow


def small_gap_flag(outputs: Sequence[Entry], *, tight: bool = False) -> Entry | None:
    """Whether the graph needs the limit pass, as a value; None if it has no fraction.

    The flag depends only on the values of decompositions, never on a head gradient. If
    `tight`, it rises only where a plain division would lose half of the digits.
    """
    with Tracer(differentiable=True) as tracer:
        flags = []
        for node in topological(outputs):
            if node.op is limits:
                tracer.origin = node.origin
                at_zero = not {"row", "sum_with_diagonal"}.isdisjoint(
                    read_kinds(node.attrs["kinds"])
                )
                flags.append(_small_gap(node.inputs[0], at_zero=at_zero, tight=tight))
        return cast(Entry, any_of(flags)) if flags else None


def small_gap_among(nodes: Sequence[Node]) -> list[Entry]:
    """One flag for a small gap in any decomposition among the nodes, or none without one."""
    with Tracer(differentiable=True):
        flags = [
            has_small_gap(node.op, types_of(node.inputs)[0], node.outputs[1])
            for node in nodes
            if node.op in DECOMPOSITIONS
        ]
        return [cast(Entry, any_of(flags))] if flags else []


def has_small_gap(op: Op | None, A: TensorType, s: Value) -> Value:
    """Whether the gradient of a decomposition of A, whose values are `s`, may need limits."""
    at_zero = op is gesvd and (A.shape[-2] != A.shape[-1] or A.dtype.kind == "c")
    return _small_gap(s, at_zero=at_zero)


def _close_neighbours(s: Value, *, at_zero: bool, tight: bool = False) -> Value:
    """Whether neighbours among the sorted values are close, or the last is close to zero."""
    axis, count = s.ndim - 1, cast(int, s.shape[-1])
    bound = small_gap_bound(s) ** (1.5 if tight else 1) * peak(s, axes=(-1,))
    pairs = max(count - 1, 0)
    gaps = [absolute(narrow(s, axis, count - pairs, pairs) - narrow(s, axis, 0, pairs))]
    gaps += [narrow(s, axis, pairs, count - pairs)] if at_zero else []
    return any_of([anywhere(gap <= bound) for gap in gaps])


# As one op, the test is a single cached call in eager mode.
_small_gap = make_op(
    "small gap",
    _close_neighbours,
    Expansion(_close_neighbours),
    shape=lambda solver, s: (),
    dtypes=lambda s: BOOL,
)


def small_gap_bound(s: Value) -> float:
    """The relative gap below which a division loses more than a third of the digits."""
    return math.cbrt(np.finfo(s.dtype).eps)


def any_of(flags: Sequence[Value]) -> Value:
    return functools.reduce(operator.or_, flags)
