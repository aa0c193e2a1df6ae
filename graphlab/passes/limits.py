"""The limit pass: the values of the fractions in svd's and eigh's gradients at small gaps.

At a tie a smooth loss gives 0/0, whose limit no rule can see: it is in what follows the op. So we
use l'Hopital's rule. Move the values s along t = (1, ..., n), with the vectors fixed; the limit is
the rate of the numerator over that of the denominator. Callers first test for a small gap, and so
the pass costs nothing without one.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Container, Mapping, Sequence
from typing import cast

import numpy as np

from graphlab.errors import GradientError
from graphlab.ir.dtypes import BOOL
from graphlab.ir.graph import Entry, Node, topological, types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.reverse import DECOMPOSITIONS, backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, TensorType, Value
from graphlab.ops.creation import integer_range, ones_like, scalar_like, zeros_like
from graphlab.ops.linalg import fractions
from graphlab.ops.linalg.fractions import Kind, anywhere, limits, peak, read_kinds, report
from graphlab.ops.linalg.svd import gesvd
from graphlab.ops.logic import mask
from graphlab.ops.unary import absolute, cast_like
from graphlab.ops.views import narrow, widen

_MATRIX = (-2, -1)


def small_gap_flag(outputs: Sequence[Entry]) -> Entry | None:
    """Whether the graph needs the pass, as a value; None if it has no fraction.

    The flag depends only on the values of decompositions, never on a head gradient.
    """
    with Tracer(differentiable=True) as tracer:
        flags = []
        for node in topological(outputs):
            if node.op is limits:
                tracer.origin = node.origin
                at_zero = not {"row", "sum_with_diagonal"}.isdisjoint(
                    read_kinds(node.attrs["kinds"])
                )
                flags.append(_small_gap(node.inputs[0], at_zero=at_zero))
        return cast(Entry, _any(flags)) if flags else None


def spectra_behind(nodes: Sequence[Node], head: Entry) -> set[Entry]:
    """The values of the fractions that depend on `head`.

    A part that is cut out of the graph must hold all that lies between them and their fractions.
    """
    reached, spectra = {head}, set()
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


def has_small_gap(op: Op | None, A: TensorType, s: Value) -> Value:
    """Whether the gradient of a decomposition of A, whose values are `s`, may need the pass."""
    at_zero = op is gesvd and (A.shape[-2] != A.shape[-1] or A.dtype.kind == "c")
    return _small_gap(s, at_zero=at_zero)


def _close_neighbours(s: Value, *, at_zero: bool) -> Value:
    """Whether neighbours among the sorted values are close, or the last is close to zero."""
    axis, count = s.ndim - 1, cast(int, s.shape[-1])
    bound, pairs = _small(s) * peak(s, axes=(-1,)), max(count - 1, 0)
    gaps = [absolute(narrow(s, axis, count - pairs, pairs) - narrow(s, axis, 0, pairs))]
    gaps += [narrow(s, axis, pairs, count - pairs)] if at_zero else []
    return _any([anywhere(gap <= bound) for gap in gaps])


# As one op, the test is a single cached call in eager mode.
_small_gap = Op(
    "small gap",
    _close_neighbours,
    Expansion(_close_neighbours),
    shape=lambda solver, s: (),
    dtypes=lambda s: BOOL,
)


def _small(s: Value) -> float:
    """The relative gap below which a division loses more than a third of the digits."""
    return float(np.finfo(s.dtype).eps) ** (1 / 3)


def _any(flags: Sequence[Value]) -> Value:
    return functools.reduce(operator.or_, flags)


class _Gaps:
    """The denominators of one fraction, measured against the largest value."""

    def __init__(self, kind: Kind, s: Value, like: Value) -> None:
        d = fractions.denominator(kind, s)
        self.d, self.size = fractions.typed_like(d, like), absolute(d)
        self._largest, self._shape = peak(fractions.as_rows(s), axes=_MATRIX), like.shape
        self._counted = fractions.off_diagonal(s) if kind in ("difference", "sum") else None

    def within(self, relative: float) -> Value:
        close = self.size <= self._largest * relative
        return (close if self._counted is None else close & self._counted).broadcast_to(self._shape)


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
            results[2 * position + 1] = _Gaps(kind, s, N).within(_small(s))
        return results


def _limits(*inputs: Entry, kinds: str) -> list[Value]:
    """The true outputs of `fractions.limits`."""
    s, left, right, *numerators = inputs
    count, eps = cast(int, s.shape[-1]), float(np.finfo(s.dtype).eps)
    tolerance = min(8 * count * eps, _small(s))
    t = integer_range(start=1, stop=count + 1).astype(s.dtype)
    if kinds == "difference":  # the error of a limit grows with t, and no sum needs it positive
        t = t - (count + 1) / 2
    try:
        rates = _rates(numerators, {s: t.broadcast_to(s.shape)})
        entangled = [] if rates[0] is None else _entangled(s, t, numerators, tolerance)
    except GradientError:
        rates, entangled = None, []

    results = list(limits.definition(*inputs, kinds=kinds))
    scale = peak(left, axes=_MATRIX) + peak(right, axes=_MATRIX)
    noise, faults, doubts = scale * tolerance, [], [results[-1]]
    for position, (kind, N) in enumerate(zip(read_kinds(kinds), numerators, strict=True)):
        gaps = _Gaps(kind, s, N)
        if rates is None:
            faults.append(anywhere(gaps.within(tolerance + eps ** (2 / 3))))
            continue
        near, tied, h = gaps.within(_small(s)), gaps.within(tolerance), zeros_like(N)
        if (rate := rates[position]) is not None:
            h = mask(near, rate / fractions.typed_like(fractions.denominator(kind, t), N))
        # What slopes could add to a numerator. Where that stands above the noise, the loss is
        # steep enough to tell the values apart, however close they are.
        reach = peak(h, axes=_MATRIX) * gaps.size
        taken = near & ((absolute(N - h * gaps.d) <= noise) | (tied & (reach <= noise)))
        faults.append(anywhere(tied & (absolute(N) > noise + scale * eps**0.5 + reach * 16)))
        if rate is not None:
            doubts.append(anywhere(taken | (near & gaps.within(30 * eps**0.5))))
        results[2 * position : 2 * position + 2] = h, taken

    # After a warning that this is a higher derivative, the numerators are not to be trusted.
    warned = [
        node.inputs[1]
        for node in topological(numerators)
        if node.op is report and node.attrs["problem"] == "higher"
    ]
    fault = _any(faults) & ~_any(warned) if warned else _any(faults)
    problem = "unreachable" if rates is None else "no_derivative"
    results[1] = report(results[1], fault, problem=problem)
    if entangled:
        results[1] = report(results[1], _any(entangled), problem="stacked")
    return [*results[:-1], _any(doubts)]


def _entangled(s: Entry, t: Value, numerators: Sequence[Entry], tolerance: float) -> list[Value]:
    """For each later decomposition: has it a tie, and does its input turn with our tied vectors?

    Then what `_RuleAlone` leaves out matters.
    """
    later = [n for n in topological(numerators, beyond={s.node}) if n.op in DECOMPOSITIONS]
    if not later or s.node.op not in DECOMPOSITIONS:
        return []
    first, _, *second = s.node.outputs
    pairs = fractions.denominator("difference", t) / cast(int, t.size)
    tied = _Gaps("difference", s, fractions.denominator("difference", s)).within(tolerance)
    turn, count = fractions.typed_like(mask(tied, pairs), first), cast(int, t.size)

    def turned(rows: Value) -> Value:
        axis = rows.ndim - 2
        return widen(turn @ narrow(rows, axis, 0, count), axis, 0, rows.shape[axis])

    moves = {first: turned(first.mH).mH, second[0]: turned(second[0])} if second else None
    rates = _rates([node.inputs[0] for node in later], moves or {first: turned(first)})
    flags = []
    for node, rate in zip(later, rates, strict=True):
        if rate is not None:
            (A,), axes = node.inputs, tuple(range(rate.ndim))
            moved = anywhere(peak(rate, axes=axes) > peak(A, axes=axes) * _small(s))
            flags.append(moved & has_small_gap(node.op, *types_of([A]), node.outputs[1]))
    return flags


def _rates(outputs: Sequence[Entry], moves: Mapping[Entry, Value]) -> list[Value | None]:
    """The derivatives of `outputs` as some entries move; None where there is no path.

    A reverse pass is linear in its seeds, so a second one over the first gives its transpose.
    """
    with _RuleAlone():
        seeds = [cast(Entry, zeros_like(entry)) for entry in outputs]
        pulled = backpropagate(zip(outputs, seeds, strict=True), list(moves))
        pairs = zip(pulled, moves.values(), strict=True)
        return backpropagate([(x, move) for x, move in pairs if isinstance(x, Entry)], seeds)
