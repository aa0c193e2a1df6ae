"""Trades time for memory: backward repeats forward steps, so that their results need not stay.

The forward pass is cut into segments, and the values that cross a cut are kept (Chen et al.,
"Training Deep Nets with Sublinear Memory Cost", arXiv:1604.06174). Any other value is computed
again when backward first needs it. No step is repeated twice, so this costs one forward pass at
most, and what is kept stays to the end, so backward can still run twice.

A program with one pass, such as a bound `Symbol.gradient`, is split at its peak, and the two parts
take the roles of the passes.
"""

from __future__ import annotations

import bisect
import heapq
import itertools
import math
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import replace

from graphlab._tuples import NamedTuple
from graphlab.executor.memory import Arrangement, MemoryPlan, live_bytes, plan_memory
from graphlab.executor.over_limit import OverLimit
from graphlab.executor.places import Place
from graphlab.executor.schedule import Step, schedule
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, Node, is_view, post_order, topological
from graphlab.ir.lowering import Interpreted
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType

_CUTTINGS_TO_TRY = 4
_BISECTIONS = 6
"""Each trial plans the whole program, so a fixed number of them keeps bind's time in proportion."""

_SHRINKAGE = 16
"""A value this many times smaller than what it is computed from is always kept."""

_FLOPS_PER_BYTE = 8
"""About what a core computes while it moves one byte."""


def fit(whole: Arrangement, bodies: Mapping[Node, list[MemoryPlan]], limit: int) -> Arrangement:
    """An arrangement whose arena is within `limit`, from prepared steps whose arena is not.

    The leanest is found without regard to the limit, so the figure in the error is exact.
    """
    search = _Search(whole, bodies)
    draft = search.leanest()
    least = search.plan(draft).arena_bytes
    if least > limit:
        raise OverLimit(limit, min(least, search.plan(whole).arena_bytes))
    found = _with_own_nodes(search.fastest(draft, limit, limit - least))
    first, second = found.passes
    return found if whole.passes[1] else found._replace(passes=[first + second, []])


class _Cutting(NamedTuple):
    estimate: int
    cuts: tuple[int, ...]
    """The forward steps that begin a segment."""


class _Search:
    """Makes drafts: arrangements that are good only for planning, and cheap to make.

    A draft's steps have the nodes and inputs of those that they stand for. Only their `roots` and
    `outputs` tell a value from its repetition.
    """

    def __init__(self, whole: Arrangement, bodies: Mapping[Node, list[MemoryPlan]]) -> None:
        self._whole, self._bodies = whole, bodies
        self._forward, self._backward = whole.passes
        if not self._backward:
            steps, blocks = self._forward, self.plan(whole, math.inf)._blocks
            live = live_bytes(set(blocks.values()), len(steps))
            split = live.index(max(live)) + 1
            self._forward, self._backward = steps[:split], steps[split:]
        self._stored = {store.entry for store in whole.stores}
        timed = list(enumerate(self._forward))
        self._born = {e: t for t, step in timed for e in step.outputs if e not in self._stored}
        reads = {root: t for t, step in timed for root in step.roots if root in self._born}
        self._last_read = self._born | reads
        self._saved = self._read_by(self._backward)
        self._always_kept: set[Entry] = set()
        for step in self._forward:
            source = max((root.nbytes for root in step.roots if root in self._born), default=0)
            bound = math.inf if any(map(_is_stateful, step.nodes)) else source / _SHRINKAGE
            self._always_kept.update(e for e in step.outputs if e.nbytes <= bound)

    def plan(self, draft: Arrangement, enough: float = 0) -> MemoryPlan:
        return plan_memory(draft, self._bodies, enough)

    def leanest(self) -> Arrangement:
        """The draft with the lowest peak. This also settles the order of the backward steps."""

        def trial(cuts: tuple[int, ...], backward: list[Step]) -> tuple[int, Arrangement]:
            draft = self._draft(self._always_kept | self._crossing(cuts), backward)
            return self.plan(draft, math.inf).lower_bound_bytes, draft

        first, *others = dict.fromkeys([*self._cuttings()[:_CUTTINGS_TO_TRY], ()])
        given, swept = trial(first, self._backward), trial(first, sweep := self._as_a_sweep())
        if swept[0] < given[0]:
            given, self._backward = swept, sweep
        trials = itertools.chain([given], (trial(cuts, self._backward) for cuts in others))
        return min(trials, key=lambda found: found[0])[1]

    def fastest(self, draft: Arrangement, limit: int, spare: int) -> Arrangement:
        """Keep as many more values as fit, those first that save the most time for their size."""
        kept = self._always_kept | self._read_by(draft.passes[1])
        values = [value for value in self._by_worth(kept) if value.nbytes <= spare]
        totals = list(itertools.accumulate(value.nbytes for value in values))
        low, high = 0, bisect.bisect(totals, limit)
        count = bisect.bisect(totals, spare)
        for _ in range(_BISECTIONS):
            if low >= high:
                break
            trial = self._draft(kept.union(values[:count]), self._backward)
            if self.plan(trial, limit).arena_bytes <= limit:
                low, draft = count, trial
            else:
                high = count - 1
            count = (low + high + 1) // 2
        return draft

    def _draft(self, kept: Container[Entry], backward: list[Step]) -> Arrangement:
        born, forward = self._born, self._forward
        twins: dict[Entry, Entry] = {}
        steps: list[Step] = []

        def missing(step: Step) -> list[int]:
            return [born[r] for r in step.roots if r in born and r not in kept and r not in twins]

        def add(step: Step, outputs: list[Entry]) -> None:
            roots = [twins.get(root, root) for root in step.roots]
            steps.append(replace(step, roots=roots, outputs=outputs))

        for step in backward:
            for time in sorted(post_order(missing(step), lambda time: missing(forward[time]))):
                values = forward[time].outputs
                again = [Entry(e.node, e.index, TensorType(e.shape, e.dtype)) for e in values]
                add(forward[time], again)
                pairs = zip(values, again, strict=True)
                twins.update(pair for pair in pairs if pair[0] in born and pair[0] not in kept)
            add(step, step.outputs)
        pinned = self._read_by(steps) if self._whole.passes[1] else set()
        passes = [forward, schedule(steps, self._stored, pinned)]
        return self._whole._replace(passes=passes, pinned=pinned)

    def _read_by(self, steps: list[Step]) -> set[Entry]:
        """The forward values in the arena that the steps read."""
        return {root for step in steps for root in step.roots if root in self._born}

    def _cuttings(self) -> list[tuple[int, ...]]:
        """For a range of segment sizes, the cuts that keep least; the most promising first."""
        saved, change = ([0] * (len(self._forward) + 1) for _ in range(2))
        for value, time in self._born.items():
            if value not in self._always_kept:
                saved[time + 1] += value.nbytes * (value in self._saved)
                change[time + 1] += value.nbytes
                change[self._last_read[value] + 1] -= value.nbytes
        before, crossing = (list(itertools.accumulate(counts)) for counts in (saved, change))
        found, size = [], before[-1]
        while size > 0 and size >= max(saved):
            found.append(_cheapest_cuts(before, crossing, size))
            size = int(size / math.sqrt(2))
        found.append(_cheapest_cuts(before, crossing, max(saved)))
        return list(dict.fromkeys(cutting.cuts for cutting in sorted(found)))

    def _crossing(self, cuts: tuple[int, ...]) -> set[Entry]:
        return {
            value
            for value, time in self._born.items()
            if bisect.bisect(cuts, time) < bisect.bisect(cuts, self._last_read[value])
        }

    def _as_a_sweep(self) -> list[Step]:
        """The backward steps in the reverse order of the forward values that they wait for.

        The scheduler may leave steps to the end, such as the terms of a shared weight's gradient.
        Those would keep every segment alive.
        """
        end = len(self._forward)
        reached, time = dict(self._last_read), {}
        for step in self._backward:
            time[step] = min((reached.get(root, end) for root in step.roots), default=end)
            reached.update(dict.fromkeys(step.outputs, time[step]))
        # A step that waits for no other goes just before its first reader.
        first_read: dict[Entry, int] = {}
        for step in reversed(self._backward):
            if all(root in self._born or root not in reached for root in step.roots):
                time[step] = max(first_read.get(e, time[step]) for e in step.outputs)
            for root in step.roots:
                first_read[root] = max(first_read.get(root, 0), time[step])
        return sorted(self._backward, key=time.__getitem__, reverse=True)

    def _by_worth(self, kept: Container[Entry]) -> list[Entry]:
        """The other values that backward reads, by the work for each byte that keeping saves."""
        saved = self._saved
        readers = Counter(root for step in self._forward for root in set(step.roots))
        work: dict[Entry, float] = {}
        for step in self._forward:
            passing = [r for r in dict.fromkeys(step.roots) if r in work and r not in saved]
            total = _work(step) + sum(work[root] / readers[root] for root in passing)
            work.update((e, total) for e in step.outputs if e in self._born and e not in kept)
        values = [value for value in work if value in saved]
        # Multiples of the golden ratio spread equals over the segments, which then all shrink.
        rank = {v: (-work[v] / v.nbytes, i * 0.618034 % 1) for i, v in enumerate(values)}
        return sorted(values, key=rank.__getitem__)


def _cheapest_cuts(before: list[int], crossing: list[int], size: int) -> _Cutting:
    """The cuts with the least sum of `crossing`, such that no segment saves more than `size`.

    `before[t]` is what the steps before t save for backward.
    """
    starts = [(0, 0)]
    previous = [0]
    for time in range(1, len(before)):
        while before[time] - before[starts[0][1]] > size:
            heapq.heappop(starts)
        total, start = starts[0]
        previous.append(start)
        heapq.heappush(starts, (total + crossing[time], time))
    total, cuts = 0, [len(before) - 1]
    while cuts[-1]:
        total += crossing[cuts[-1]]
        cuts.append(previous[cuts[-1]])
    return _Cutting(total + size, tuple(cuts[-2:0:-1]))


def _work(step: Step) -> float:
    """In floating-point operations. Calls through Python are taken to be the slowest."""
    if any(node.op and isinstance(node.op.lowering, Interpreted) for node in step.nodes):
        return math.inf
    moved = sum(entry.nbytes for entry in (*step.roots, *step.outputs))
    return float(sum(map(count_flops, step.nodes)) + _FLOPS_PER_BYTE * moved)


def _is_stateful(node: Node) -> bool:
    bodies = [value for value in node.attrs.values() if isinstance(value, Subgraph)]
    inner = (inside for body in bodies for inside in body.nodes)
    return bool(node.op and node.op.effects.stateful) or any(map(_is_stateful, inner))


def _with_own_nodes(draft: Arrangement) -> Arrangement:
    """Give each backward step of a draft new nodes, which read what the step reads."""
    places = draft.places
    real: dict[Entry, Entry] = {}

    def rebuilt(step: Step) -> Step:
        roots = [real.get(root, root) for root in step.roots]
        new = dict(zip(map(places.root, step.inputs), roots, strict=True))
        twins: dict[Node, Node] = {}
        results = [entry for node in step.nodes for entry in node.outputs]
        for node in topological([*step.inputs, *results], beyond={entry.node for entry in new}):
            twins[node] = twin = node.clone([new.get(entry, entry) for entry in node.inputs])
            new.update(zip(node.outputs, twin.outputs, strict=True))
            if is_view(node):
                root, layout = places[node.outputs[0]]
                places[twin.outputs[0]] = Place(new[root], layout)
        outputs = [twins[entry.node].outputs[entry.index] for entry in step.outputs]
        real.update(zip(step.outputs, outputs, strict=True))
        nodes, inputs = [twins[node] for node in step.nodes], [new[e] for e in step.inputs]
        return replace(step, nodes=nodes, inputs=inputs, roots=roots, outputs=outputs)

    forward, backward = draft.passes
    passes = [forward, list(map(rebuilt, backward))]
    stores = [store._replace(entry=real.get(store.entry, store.entry)) for store in draft.stores]
    return draft._replace(passes=passes, stores=stores)
