"""The limit pass: the values of the fractions in svd's and eigh's gradients at small gaps.

At a tie a smooth loss gives 0/0, whose limit no rule can see: it is in what follows the op. So we
use l'Hopital's rule. Move the values s apart along some t, with the vectors fixed; the limit is
the rate of the numerator over that of the denominator. Callers first test for a small gap, and so
the pass costs nothing without one.
"""

from __future__ import annotations

import contextlib
from collections.abc import Container, Mapping, Sequence
from typing import cast

import numpy as np

from graphlab.errors import GradientError
from graphlab.ir.graph import Entry, Node, topological, types_of
from graphlab.ir.op import Op
from graphlab.ir.reverse import DECOMPOSITIONS, backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import band, integer_range, ones_like, scalar_like, zeros_like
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
from graphlab.ops.linalg.ties.gaps import any_of, has_small_gap, small_gap_bound
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.unary import absolute, cast_like
from graphlab.ops.shape.views import narrow, widen

_MATRIX = (-2, -1)


def spectra_behind(nodes: Sequence[Node], head: Entry) -> set[Entry]:
    """The values of the fractions that depend on `head`.

    A part that is cut out of the graph must hold all that lies between them and their fractions.
    """
    reached = {head}
    spectra: set[Entry] = set()
    for node in nodes:
        if not reached.isdisjoint(node.inputs):
            reached.update(node.outputs)
            spectra.update(node.inputs[:1] if node.op is limits else ())
    return spectra


def resolve(outputs: Sequence[Entry], *, beyond: Container[Node] = ()) -> list[Entry]:
    """The graph with the true limit of each fraction, apart from the nodes that lie `beyond`."""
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

    def within(self, relative: float) -> Value:
        close = self.size <= self.largest * relative
        return close if self._counted is None else close & self._counted


class _RuleAlone(Tracer):
    """Reads the fractions that taking a rate itself creates as 0 at small gaps.

    They belong to later decompositions. Where the input of one is a smooth function of ours, its
    share in our rates is multiplied by our gap, so it need only be finite. That also keeps the
    graph of stacked decompositions from growing exponentially.
    """

    def __init__(self) -> None:
        super().__init__(differentiable=True)

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        if op is report:
            return cast(Sequence[Entry], inputs[:1])
        if op.body and op in (zeros_like, ones_like, scalar_like, cast_like):
            return [op.body(*inputs, **attrs)]  # else eager mode would compute them for their type
        if op is not limits:
            return super().apply(op, inputs, attrs)
        s, _, _, *numerators = inputs
        results = list(limits.definition(*inputs, **attrs))
        for position, (kind, N) in enumerate(
            zip(read_kinds(attrs["kinds"]), numerators, strict=True)
        ):
            results[2 * position + 1] = (
                _Gaps(kind, s).within(small_gap_bound(s)).broadcast_to(N.shape)
            )
        return results


def _limits(*inputs: Entry, kinds: str) -> list[Value]:
    """The true outputs of `fractions.limits`."""
    s, left, right, *numerators = inputs
    eps = float(np.finfo(s.dtype).eps)
    tolerance = min(8 * cast(int, s.shape[-1]) * eps, small_gap_bound(s))
    t = _places_in_clusters(s)
    t = t if kinds == "difference" else t + 1  # zeros must move too
    try:
        rates = _rates(numerators, {s: t})
        entangled = [] if rates[0] is None else _entangled(s, t, numerators, tolerance)
    except GradientError:
        rates, entangled = None, []
    borrowed = _rates_by_other_values(s, [left, right, *numerators])

    results = list(limits.definition(*inputs, kinds=kinds))
    scale = peak(left, axes=_MATRIX) + peak(right, axes=_MATRIX)
    noise, faults, doubts, mixed = scale * tolerance, [], [results[-1]], []
    for position, (kind, N) in enumerate(zip(read_kinds(kinds), numerators, strict=True)):
        gaps = _Gaps(kind, s)
        if rates is None:
            faults.append(anywhere(gaps.within(tolerance + eps ** (2 / 3))))
            continue
        near, tied, h = gaps.within(small_gap_bound(s)), gaps.within(tolerance), zeros_like(N)
        if (rate := rates[position]) is not None:
            moved = fractions.denominator(kind, t)
            h = block_grad(mask(near, rate / typed_like(moved, N)))
        # What slopes could add to a numerator. Where that stands above the noise, the loss is
        # steep enough to tell the values apart, however close they are.
        reach = peak(h, axes=_MATRIX) * gaps.size
        # A limit is off by about the gap times t, and a quotient by the precision over the gap.
        bias = reach * (gaps.size / gaps.largest) * peak(fractions.as_rows(t), axes=_MATRIX)
        agrees = (absolute(N - h * typed_like(gaps.d, N)) <= noise) & (bias <= scale * eps)
        taken = (near & agrees) | (tied & (reach <= noise))
        faults.append(anywhere(tied & (absolute(N) > noise + scale * eps**0.5 + reach * 16)))
        if rate is not None:
            doubts.append(anywhere(taken | (near & gaps.within(30 * eps**0.5))))
        if borrowed and (rate := borrowed[2 + position]) is not None:
            level = sum([peak(x, axes=_MATRIX) for x in borrowed[:2] if x is not None], scale)
            mixed.append(anywhere(tied & (absolute(rate) > level * small_gap_bound(s))))
        results[2 * position : 2 * position + 2] = h, taken

    # After a warning that this is a higher derivative, the numerators are not to be trusted.
    warned = [
        node.inputs[1]
        for node in topological(numerators)
        if node.op is report and node.attrs["problem"] == "higher"
    ]
    fault = any_of(faults) & ~any_of(warned) if warned else any_of(faults)
    problem = "unreachable" if rates is None else "no_derivative"
    results[1] = report(results[1], fault, problem=problem)
    for flags, problem in ((entangled, "stacked"), (mixed, "mixed")):
        results[1] = report(results[1], any_of(flags), problem=problem) if flags else results[1]
    return [*results[:-1], any_of(doubts)]


def _places_in_clusters(s: Value) -> Value:
    """0, 1, 2, ... along each run of close values: the smallest steps that part them all."""
    n = s.shape[-1]
    index = integer_range(start=0, stop=n).astype(s.dtype)
    earlier = _Gaps("difference", s).within(small_gap_bound(s)) & band(rows=n, columns=n, high=-1)
    starts = mask(~peak(earlier, axes=(-1,)).mT, index)
    start = peak(mask(band(rows=n, columns=n, high=0), starts), axes=(-1,))
    return index - start.reshape(s.shape)


def _entangled(s: Entry, t: Value, numerators: Sequence[Entry], tolerance: float) -> list[Value]:
    """For each later decomposition: has it a tie, and does its input turn with our tied vectors?

    Then what `_RuleAlone` leaves out matters.
    """
    later = [n for n in topological(numerators, beyond={s.node}) if n.op in DECOMPOSITIONS]
    if not later or s.node.op not in DECOMPOSITIONS:
        return []
    first, _, *second = s.node.outputs
    turn = mask(_Gaps("difference", s).within(tolerance), fractions.denominator("difference", t))

    def turned(rows: Value) -> Value:
        axis = rows.ndim - 2
        moves = typed_like(turn, rows) @ narrow(rows, axis, 0, s.shape[-1])
        return widen(moves, axis, 0, rows.shape[axis])

    moves = {first: turned(first.mH).mH, second[0]: turned(second[0])} if second else None
    rates = _rates([node.inputs[0] for node in later], moves or {first: turned(first)})
    flags = []
    for node, rate in zip(later, rates, strict=True):
        if rate is not None:
            (A,), axes = node.inputs, tuple(range(rate.ndim))
            moved = anywhere(peak(rate, axes=axes) > peak(A, axes=axes) * small_gap_bound(s))
            flags.append(moved & has_small_gap(node.op, types_of([A])[0], node.outputs[1]))
    return flags


def _rates_by_other_values(s: Entry, outputs: Sequence[Entry]) -> list[Value | None]:
    """The rates as the ties of decompositions beside ours part; nothing if there are none.

    A numerator at a tie of ours vanishes whatever they do, unless their values stand in for ours.
    """
    related = set(topological([s]))
    moves: dict[Entry, Value] = {}
    following = {s.node}
    for node in topological(outputs, beyond=related):
        if any(entry.node in following for entry in node.inputs):
            following.add(node)
        elif node.op in DECOMPOSITIONS:
            values = node.outputs[1]
            moves[values] = _places_in_clusters(values) * peak(values, axes=(-1,))
    with contextlib.suppress(GradientError):  # a limit of ours that is in reach stays so
        return _rates(outputs, moves) if moves else []
    return []


def _rates(outputs: Sequence[Entry], moves: Mapping[Entry, Value]) -> list[Value | None]:
    """The derivatives of `outputs` as some entries move; None where there is no path.

    A reverse pass is linear in its seeds, so a second one over the first gives its transpose.
    """
    with _RuleAlone():
        seeds = [cast(Entry, zeros_like(entry)) for entry in outputs]
        pulled = backpropagate(zip(outputs, seeds, strict=True), list(moves))
        pairs = zip(pulled, moves.values(), strict=True)
        return backpropagate([(x, move) for x, move in pairs if isinstance(x, Entry)], seeds)
