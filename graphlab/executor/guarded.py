"""Programs that differentiate svd or eigh, and so may meet a tie."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import cast

from graphlab import _forks
from graphlab._tuples import NamedTuple
from graphlab.context import Buffer, activate, allocate
from graphlab.errors import GradientError, LinAlgError, NonFiniteError
from graphlab.executor import parting
from graphlab.executor.frame import Frame
from graphlab.executor.over_limit import allowing_for
from graphlab.executor.places import Store
from graphlab.executor.program import Job, Program
from graphlab.ir import watch
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import BOOL
from graphlab.ir.graph import Entry, bulk_allocation, topological
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ops.linalg.ties import fractions
from graphlab.ops.linalg.ties.gaps import any_of
from graphlab.passes import limits
from graphlab.passes.tallies import derived, flag_small_gaps, order_of

_Passes = tuple[list[Store], list[Store]]


class _Attempt(NamedTuple):
    """A pass that will not do."""

    before: dict[int, Buffer]
    """What the results that it has added to held, by their positions."""
    error: LinAlgError | NonFiniteError | None
    """It may come of 0/0."""


def _replaced(forward: Sequence[Store], backward: Sequence[Store], new: list[Entry]) -> _Passes:
    stores = [s._replace(entry=entry) for s, entry in zip([*forward, *backward], new, strict=True)]
    return stores[: len(forward)], stores[len(forward) :]


def with_flags(
    forward: Sequence[Store], backward: Sequence[Store], store: Callable[[Entry], Store]
) -> _Passes:
    """The passes, each ending with a flag if it can be the first to see a small gap."""
    entries = [s.entry for s in (*forward, *backward)]
    if not (order := order_of(topological(entries))):
        return list(forward), list(backward)
    entries, flags = flag_small_gaps(entries, {fractions.limits}, order)
    passes, early = _replaced(forward, backward, entries), set(topological(entries[: len(forward)]))
    groups: tuple[list[Entry], list[Entry]] = [], []
    for flag in flags:
        # A loop of backward gives its flag only as it runs, and a custom rule may read a head.
        nodes = topological([flag], beyond=early) if backward else []
        groups[any("body" in x.attrs or not (x.op or x.attrs) for x in nodes)].append(flag)
    with Tracer(differentiable=True):
        for stores, group in zip(passes, groups, strict=True):
            stores += [store(cast(Entry, any_of(group)))] if group else []
    return passes


def with_decompositions_flagged(job: Job, order: int) -> Job:
    """The job with one more forward result, for those who must know of a small gap by then."""
    entries = [store.entry for store in (*job.forward, *job.backward)]
    entries, flags = flag_small_gaps(
        entries, DECOMPOSITIONS, order, within=entries[: len(job.forward)]
    )
    forward, backward = _replaced(job.forward, job.backward, entries)
    with Tracer(differentiable=True):
        return job._replace(
            forward=[*forward, Store(cast(Entry, any_of(flags)))], backward=backward
        )


class Guarded(Program):
    """Divides plainly, and flags a small gap in results whose buffers are its own.

    When a flag rises, a second program with the limits in it takes over on the same frame, for as
    long as the flag stays up. Where that does not reach, or doubts its result, parting replaces the
    results that depend on a fraction. Either is built on first use.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._numpy_shapes = job, is_np_shape()
        forward, backward = with_flags(
            job.forward, job.backward, lambda flag: Store(flag, buffer=allocate(job.ctx, (), BOOL))
        )
        self._flagged = job._replace(forward=forward, backward=backward)
        self._flags = [[s.buffer for s in x if s.buffer is not None] for x in (forward, backward)]
        entries = [store.entry for store in (*job.forward, *job.backward)]
        self._limits_reach = not self._flags[1] and limits.reaches(entries)
        self._derived = derived(entries)
        self._partings: dict[tuple[int, ...], parting.Parting] = {}
        self._is_tied = False
        self._limits: Program | None = None
        """The second program, if the last forward pass was its."""
        with allowing_for(lambda: self._with_limits):
            super().__init__(self._flagged)

    @_forks.cached_property
    def _with_limits(self) -> Program | None:
        job = self._flagged
        with np_shape(self._numpy_shapes), bulk_allocation(), contextlib.suppress(GradientError):
            if self._limits_reach:
                entries = limits.resolve([s.entry for s in (*job.forward, *job.backward)])
                forward, backward = _replaced(job.forward, job.backward, entries)
                return Program(job._replace(forward=forward, backward=backward))
        return None

    def forward(self, frame: Frame) -> None:
        positions, attempt = range(len(self._job.forward)), None
        with self._lock:
            if not (self._limits and any(self._flags[0])):
                self._is_tied, self._limits = False, None
                attempt = self._attempt(super().forward, frame, positions, self._flags[0])
                if attempt is None:
                    return
                self._is_tied, self._limits = True, self._with_limits
            if self._limits:
                self._restore(frame, attempt.before if attempt else {})
                attempt = self._attempt(self._limits.forward, frame, positions, [])
            if attempt:
                self._limits = None
                self._part(frame, positions, attempt)

    def backward(self, frame: Frame) -> None:
        positions = range(len(self._job.forward), len(self._derived))
        if not (self._is_tied or self._flags[1]):
            super().backward(frame)
        elif self._is_tied and not self._limits:
            self._part(frame, positions, None)
        else:
            run = self._limits.backward if self._limits else super().backward
            with self._lock:
                if attempt := self._attempt(run, frame, positions, self._flags[1]):
                    self._part(frame, positions, attempt)

    def read_by_backward(self) -> list[int]:
        if self._job.backward and self._limits:
            return sorted({*self._limits.read_by_backward(), *self._read_by_parting})
        if self._job.backward and (self._is_tied or not self._limits_reach):
            return self._read_by_parting
        return super().read_by_backward()

    @_forks.cached_property
    def _read_by_parting(self) -> list[int]:
        return sorted({*super().read_by_backward(), *range(len(self._job.inputs))})

    def _result(self, frame: Frame, position: int) -> Buffer:
        job = self._job
        heads = len(job.heads) if position >= len(job.forward) else 0
        return frame.buffers[1 + len(job.inputs) + heads + position]

    def _attempt(
        self, run: Callable[[Frame], None], frame: Frame, positions: range, flags: list[Buffer]
    ) -> _Attempt | None:
        """Run a pass, and give None if that will do."""
        stores = [*self._job.forward, *self._job.backward]
        with activate(self.ctx):
            sums = [i for i in positions if stores[i].req is Req.kAddTo]
            before = {i: self._result(frame, i).copy() for i in sums}
            try:
                run(frame)
            except (LinAlgError, NonFiniteError) as error:
                return _Attempt(before, error)
            return _Attempt(before, None) if any(flags) else None

    def _restore(self, frame: Frame, before: dict[int, Buffer]) -> None:
        with activate(self.ctx):
            for position, saved in before.items():
                self._result(frame, position)[...] = saved

    def _part(self, frame: Frame, positions: range, attempt: _Attempt | None) -> None:
        """Write the results of a pass, apart from those that the plain formulas have got right."""
        job, (before, error) = self._job, attempt or ({}, None)
        stores = [*job.forward, *job.backward]
        chosen = tuple([i for i in positions if self._derived[i] or error or not attempt])
        if error and not any(self._derived[i] for i in chosen):
            raise error
        if not chosen:
            return
        first_head = 1 + len(job.inputs) + len(job.forward)
        heads = job.heads if positions.start else ()
        inputs = [
            *frame.buffers[1 : 1 + len(job.inputs)],
            *frame.buffers[first_head:][: len(heads)],
        ]
        if chosen not in self._partings:
            graph = Subgraph([*job.inputs, *heads], [stores[i].entry for i in chosen])
            with np_shape(self._numpy_shapes):
                self._partings[chosen] = parting.Parting(self.ctx, graph)
        self._restore(frame, {i: x for i, x in before.items() if i in chosen})
        with activate(self.ctx):
            for position, found in zip(chosen, self._partings[chosen](inputs), strict=True):
                if isinstance(error, NonFiniteError) and not watch.is_finite(found):
                    raise error
                target = self._result(frame, position)
                found = found.reshape(target.shape)
                target[...] = target + found if stores[position].req is Req.kAddTo else found
