"""The limit pass: the values of the fractions in svd's and eigh's gradients at small gaps.

At a tie a smooth loss gives 0/0, whose limit no rule can see: it is in what follows the op. So we
use l'Hopital's rule. Move the values s apart along some t, with the vectors fixed; the limit is
the rate of the numerator over that of the denominator. Callers first test for a small gap, and so
the pass costs nothing without one. It reaches first derivatives through one decomposition,
and raises `LinAlgError` if it doubts its result, for callers to turn to parting.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import cast

import numpy as np

from graphlab.ir.graph import Entry, Node, count_uses, is_view, topological
from graphlab.ir.op import Op
from graphlab.ir.reverse import DECOMPOSITIONS, backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import (
    band,
    integer_range,
    on_diagonal,
    ones_like,
    scalar_like,
    zeros_like,
)
from graphlab.ops.linalg.ties import fractions
from graphlab.ops.linalg.ties.fractions import (
    Kind,
    anywhere,
    limits,
    peak,
    read_kinds,
    report,
    typed_like,
)
from graphlab.ops.linalg.ties.gaps import any_of, small_gap_bound, yardstick
from graphlab.ops.pointwise.binary import minimum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute, cast_like, sin
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.views import narrow
from graphlab.passes.tallies import holds

_MATRIX = (-2, -1)


def reaches(outputs: Sequence[Entry]) -> bool:
    """Whether each fraction depends on one decomposition alone, and none is differentiated."""
    nodes = topological(outputs)
    uses = count_uses(outputs, nodes)
    for node in reversed(nodes):
        if is_view(node):
            uses[node.inputs[0]] += uses[node.outputs[0]] - 1
    behind: dict[Node, frozenset[Node]] = {}
    for node in nodes:
        found = frozenset[Node]().union(*(behind[entry.node] for entry in node.inputs))
        if node.op is limits:
            # `quotients` reads a limit once and its mask twice. A derivative reads only the mask.
            pairs = zip(node.outputs[:-1:2], node.outputs[1::2], strict=True)
            if len(found) > 1 or any(uses[taken] != 2 * uses[limit] for limit, taken in pairs):
                return False
        elif holds(node.op, node.attrs, {limits}):
            return False
        is_source = len(found) < 2 and (
            node.op is limits or holds(node.op, node.attrs, DECOMPOSITIONS)
        )
        behind[node] = found | {node} if is_source else found
    return True


def resolve(outputs: Sequence[Entry], *, beyond: Container[Node] = ()) -> list[Entry]:
    """The graph with the true limit of each fraction, apart from the nodes that lie `beyond`.

    It raises `GradientError` if an op that follows the values has no second derivative.
    """
    mapped: dict[Entry, Entry] = {}
    with Tracer(differentiable=True) as tracer:
        for node in topological(outputs, beyond=beyond):
            inputs = [mapped.get(entry, entry) for entry in node.inputs]
            if node.op is limits:
                tracer.origin = node.origin
                results = cast(Sequence[Entry], _limits(*inputs, **node.attrs))
            else:
                results = node.with_inputs(inputs).outputs
            mapped.update(zip(node.outputs, results, strict=True))
    return [mapped.get(entry, entry) for entry in outputs]


class _Gaps:
    """The denominators of one fraction, measured against the largest value."""

    def __init__(self, kind: Kind, s: Value) -> None:
        self.d = fractions.denominator(kind, s)
        self.size, self.largest = absolute(self.d), peak(fractions.as_rows(s), axes=_MATRIX)
        self._counted = fractions.off_diagonal(s) if kind in ("difference", "sum") else None

    def within(self, relative: float, of: Value | None = None) -> Value:
        close = self.size <= (self.largest if of is None else of) * relative
        return close if self._counted is None else close & self._counted


class _Rates(Tracer):
    """Leaves out the checks, and what eager mode would compute only for its type."""

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        if op is report:
            return cast(Sequence[Entry], inputs[:1])
        if op.body and op in (zeros_like, ones_like, scalar_like, cast_like):
            return [op.body(*inputs, **attrs)]
        return super().apply(op, inputs, attrs)


def _limits(*inputs: Entry, kinds: str) -> list[Value]:
    """The true outputs of `fractions.limits`."""
    s, left, right, *numerators = inputs
    eps, bound = float(np.finfo(s.dtype).eps), small_gap_bound(s)
    tolerance = min(8 * cast(int, s.shape[-1]) * eps, bound)
    t = _places_in_clusters(s, bound)
    t = t if kinds == "difference" else t + 1  # zeros must move too
    rates = _rates(numerators, s, t)
    results = list(limits.definition(*inputs, kinds=kinds))
    scale = peak(left, axes=_MATRIX) + peak(right, axes=_MATRIX)
    noise, doubts, values, errors = scale * tolerance, [], [], []
    for position, (kind, N) in enumerate(zip(read_kinds(kinds), numerators, strict=True)):
        gaps = _Gaps(kind, s)
        near, tied, h = gaps.within(bound), gaps.within(tolerance), zeros_like(N)
        if (rate := rates[position]) is not None:
            moved = fractions.denominator(kind, t)
            h = block_grad(mask(near, rate / typed_like(moved, N)))
        # What slopes could add to a numerator. Where that stands above the noise, the loss is
        # steep enough to tell the values apart, however close they are.
        slope = peak(h, axes=_MATRIX)
        reach = slope * gaps.size
        # A limit is off by about the gap times t, and a quotient by the precision over the gap.
        bias = reach * (gaps.size / gaps.largest) * peak(fractions.as_rows(t), axes=_MATRIX)
        residual = absolute(N - h * typed_like(gaps.d, N))
        taken = (near & (residual <= noise) & (bias <= scale * eps)) | (tied & (reach <= noise))
        results[2 * position : 2 * position + 2] = h, taken

        # At a tie, a smooth loss leaves next to nothing of the numerator, whatever the vectors.
        allowed = noise + scale * eps**0.5 + reach * 16
        leftovers: list[Value] = [N]
        if kind == "difference" and s.node.op in DECOMPOSITIONS:
            leftovers.append(_with_other_vectors(N, s, tolerance))
        elif kind == "row":  # the long vector of a zero value is arbitrary
            leftovers += [x for x in (left, right) if x.shape == N.shape]
        doubts += [anywhere(tied & (absolute(x) > allowed)) for x in leftovers]
        # A steep loss also bends sooner than the bias supposes, but that shows in the residual.
        rounding, bent = scale * (eps / 4), bias * (1 + slope * gaps.largest / scale * 8)
        error = where(taken, mask(bent > 0, minimum.broadcast(bent, residual + rounding)), rounding)
        counts = gaps.within(bound, yardstick(gaps.largest)) & (error > 0)
        errors.append(mask(counts, error / gaps.size))
        values.append(where(taken, absolute(h), absolute(N) / gaps.size))
    doubts.append(_exceed(errors, values, scale / yardstick(gaps.largest), share=2 * bound**2))
    results[1] = report(results[1], any_of(doubts), problem="no_derivative")
    return results


def _exceed(errors: list[Value], values: list[Value], least: Value, *, share: float) -> Value:
    """Whether for any matrix the errors' norm is above a share of the values' norm and `least`."""
    unit = sum((peak(x, axes=_MATRIX) for x in values), least)  # or squares would overflow

    def squares(matrices: list[Value]) -> Value:
        terms = [reduce_sum((x / unit) ** 2, axes=(x.ndim - 2, x.ndim - 1)) for x in matrices]
        return sum(terms[1:], terms[0])

    return anywhere(squares(errors) > squares([*values, least]) * share**2)


def _with_other_vectors(N: Entry, s: Entry, tolerance: float) -> Value:
    """N if the decomposition had chosen others: a reflection mixes those of each tie."""
    *left, rows = (x for x in s.node.outputs if x is not s)
    start = fractions.as_rows(_indices(s) - _places_in_clusters(s, tolerance))
    together = start.equal(start.mT)
    normal = mask(together, fractions.as_rows(sin(_indices(s) ** 2) + 1.5))
    lengths = reduce_sum(normal * normal, axes=(normal.ndim - 1,))
    is_tied = peak(together & fractions.off_diagonal(s), axes=(-1,))
    one = on_diagonal(s.shape[-1]).astype(s.dtype)
    mixing = typed_like(one - mask(is_tied, normal * normal.mT * 2 / lengths), rows)
    if rows.dtype.kind == "c":  # the rule looks for the largest real part among the positive ones
        real = (mixing @ narrow(rows, rows.ndim - 2, 0, s.shape[-1])).real
        mixing = where(peak(real.equal(peak(real, axes=(-1,))), axes=(-1,)), mixing, -mixing)

    def mixed(X: Value) -> Value:
        if X.shape[-2] == s.shape[-1]:
            return mixing @ X
        first = band(rows=s.shape[-1], columns=X.shape[-2], low=0, high=0).astype(X.dtype)
        return X + first.mT @ ((mixing @ first - first) @ X)

    mapped = {rows: mixed(rows)} | {U: mixed(U.mH).mH for U in left}
    for node in topological([N], beyond=set(topological([s]))):
        if node.op and any(x in mapped for x in node.inputs):
            inputs = [mapped.get(x, x) for x in node.inputs]
            outputs = inputs[:1] if node.op is report else node.op.all(*inputs, **node.attrs)
            mapped.update(zip(node.outputs, outputs, strict=True))
    return block_grad(mapped.get(N, N))


def _indices(s: Value) -> Value:
    return integer_range(start=0, stop=s.shape[-1]).astype(s.dtype)


def _places_in_clusters(s: Value, relative: float) -> Value:
    """0, 1, 2, ... along each run of close values: the smallest steps that part them all."""
    n, index = s.shape[-1], _indices(s)
    earlier = _Gaps("difference", s).within(relative) & band(rows=n, columns=n, high=-1)
    starts = mask(~peak(earlier, axes=(-1,)).mT, index)
    start = peak(mask(band(rows=n, columns=n, high=0), starts), axes=(-1,))
    return index - start.reshape(s.shape)


def _rates(outputs: Sequence[Entry], s: Entry, t: Value) -> list[Value | None]:
    """The derivatives of `outputs` as `s` moves along `t`; None where there is no path.

    A reverse pass is linear in its seeds, so a second one over the first gives its transpose.
    """
    with _Rates(differentiable=True):
        seeds = [cast(Entry, zeros_like(entry)) for entry in outputs]
        (pulled,) = backpropagate(zip(outputs, seeds, strict=True), [s])
        return backpropagate([(pulled, t)] if isinstance(pulled, Entry) else [], seeds)
