"""The pipeline: simplify, place, fuse, schedule, plan and link."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence

from graphlab import _forks
from graphlab._names.deferred import is_loaded
from graphlab._tuples import NamedTuple
from graphlab.context import Context, to_device
from graphlab.errors import one_of
from graphlab.executor import rematerialize, stepwise
from graphlab.executor.bindings import Bindings
from graphlab.executor.frame import ARENA, Frame
from graphlab.executor.interpret import Interpreter
from graphlab.executor.memory import Arrangement, plan_memory
from graphlab.executor.over_limit import OverLimit
from graphlab.executor.places import Store, direct_stores, place_views
from graphlab.executor.schedule import deepest_first, make_steps, schedule
from graphlab.ir import watch
from graphlab.ir.graph import Entry, Node, is_constant, is_control, ops_of, topological
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ops.control.in_place import with_writes
from graphlab.ops.index import gather
from graphlab.passes import histories, lookups, loops, residuals, spectra
from graphlab.passes.fuse import fuse
from graphlab.passes.patches import has_patches, read_in_pieces
from graphlab.passes.recompute import MIN_BYTES, recompute_cheap_values, recompute_outer_values
from graphlab.passes.simplify import simplify


class Job(NamedTuple):
    """What to compile: a typed graph, whose operands fill a frame in the order of these fields."""

    ctx: Context
    inputs: Sequence[Entry]
    forward: Sequence[Store]
    heads: Sequence[Entry] = ()
    """The inputs that only backward reads."""
    backward: Sequence[Store] = ()
    memory_limit: int | None = None
    turns: int = 1
    """How often each run of an outer program runs this one, as the body of a loop."""


class Program:
    """A forward and a backward pass, which run on whatever frame they are given."""

    def __init__(self, job: Job) -> None:
        self.ctx, limit = job.ctx, job.memory_limit
        backend = self._backend = choose_backend(job.ctx, job.turns)
        arrangement = arrange(
            job.forward, job.backward, backend, backend.is_loop, is_frugal=limit is not None
        )
        prepare = functools.partial(self._prepare, job)
        size = prepare(backend.merge(arrangement))
        if limit is not None and size > limit:
            # Merged steps cannot be repeated in part, so merging comes after, if it still fits.
            try:
                if prepare(arrangement) > limit:
                    arrangement = rematerialize.fit(arrangement, backend.body_plans(), limit)
                    if prepare(backend.merge(arrangement)) > limit:
                        prepare(arrangement)
            except OverLimit as error:
                raise OverLimit(limit, min(error.least, size)) from None
        self.arena_bytes = self.plan.arena_bytes - self.plan._body_bytes
        self.forward_runners = backend.link(self.forward_steps, self.bindings)
        self._backward_runners = backend.link(self.backward_steps, self.bindings)
        roots = {root for step in self.backward_steps for root in step.roots}
        early = self.operands[: len(job.inputs) + sum(s.buffer is None for s in job.forward)]
        self._read_by_backward = [i for i, entry in enumerate(early) if entry in roots]
        self.backend = backend.name
        self.interpreted_ops = sorted(backend.interpreted_ops)
        self._lock = _forks.lock_of(self, "_lock")  # running changes the linked steps

    def _prepare(self, job: Job, arrangement: Arrangement) -> int:
        """Adopt the arrangement, and give the size of its arena."""
        (self.forward_steps, self.backward_steps), places, self.stores, _ = arrangement
        steps, split = self.forward_steps + self.backward_steps, len(job.forward)
        fixed = {store.entry: store.buffer for store in self.stores if store.buffer is not None}
        results = [store.entry for store in self.stores]
        given = [*job.inputs, *results[:split], *job.heads, *results[split:]]
        self.operands = [entry for entry in given if entry not in fixed]
        slots = {entry: slot for slot, entry in enumerate(self.operands, ARENA + 1)}
        for entry in filter(is_constant, {root for step in steps for root in step.roots}):
            fixed[entry] = to_device(self.ctx, entry.node.attrs["data"])
        reqs = {store.entry: store.req for store in self.stores}
        self.bindings = Bindings(self.ctx, places, slots, fixed, reqs)
        for step in steps:
            step.workspace_bytes = self._backend.prepare(step, self.bindings)
        self.plan = plan_memory(arrangement, self._backend.body_plans())
        self.bindings.adopt(self.plan._blocks)
        return self.plan.arena_bytes

    def forward(self, frame: Frame) -> None:
        """Run on a frame, which gets a new arena if need be. Backward's operands may be missing."""
        if (arena := frame.buffers[ARENA]) is None or len(arena) < self.arena_bytes:
            del arena
            frame.reserve(self.ctx, self.arena_bytes)
        with self._lock:
            if watch.is_on():
                self._stepwise.run(self.forward_steps, frame)
                return
            for run in self.forward_runners:
                run(frame)

    def backward(self, frame: Frame) -> None:
        with self._lock:
            if watch.is_on():
                self._stepwise.run(self.backward_steps, frame)
                return
            for run in self._backward_runners:
                run(frame)

    def read_by_backward(self) -> list[int]:
        """The positions of the last forward pass's operands whose elements backward needs."""
        return self._read_by_backward

    @_forks.cached_property
    def _stepwise(self) -> stepwise.Stepwise:
        return stepwise.Stepwise(
            self.forward_steps + self.backward_steps, self._backend, self.bindings
        )


def arrange(
    forward: Sequence[Store],
    backward: Sequence[Store],
    backend: Interpreter,
    is_loop: Callable[[Node], bool],
    *,
    is_frugal: bool = False,
) -> Arrangement:
    """The part of the pipeline that touches no buffer, and so also works on named sizes."""
    split = len(forward)
    results = [store.entry for store in (*forward, *backward)]
    results = simplify(
        with_writes(results) if backend.is_native else results, for_fusion=backend.fuses
    )
    nodes = topological(results)
    # One node of each op and type is enough to tell which passes have work to do.
    kinds = list({(node.op, node.types[0]): node for node in nodes}.values())
    if not ops_of(kinds).isdisjoint(DECOMPOSITIONS):
        nodes = topological(results := spectra.drop_unread_vectors(results, nodes))
    if any(map(is_control, kinds)):
        results = histories.shrink_histories(results)
        results = loops.trim_loops(results if is_frugal else residuals.keep_residuals(results))
    if backend.fuses and any(node.outputs[0].nbytes >= MIN_BYTES for node in kinds):
        results = recompute_outer_values(results)
        results[split:] = recompute_cheap_values(results[:split], results[split:])
    if backend.is_native and has_patches(kinds):
        results = read_in_pieces(results, is_loop)
    if backend.is_native and is_loaded(gather) and any(map(lookups.is_lookup, nodes)):
        results = lookups.read_from_tables(results, is_loop)
    results, places = place_views(results)
    stores = [
        Store(e, s.req, s.buffer) for s, e in zip((*forward, *backward), results, strict=True)
    ]
    forward, backward = direct_stores(stores[:split], stores[split:])
    stores = [*forward, *backward]

    first = deepest_first([store.entry for store in forward])
    second = deepest_first([store.entry for store in backward], beyond=set(first))
    stored = {store.entry for store in stores}
    passes = make_steps([fuse(nodes, is_loop) for nodes in (first, second)], places, stored)
    read_later = {root for step in passes[1] for root in step.roots}
    pinned = {entry for step in passes[0] for entry in step.outputs if entry in read_later}
    return Arrangement([schedule(s, stored, pinned) for s in passes], places, stores, pinned)


def backend_name() -> str:
    """The back end that `GRAPHLAB_BACKEND` asks for."""
    choice = os.environ.get("GRAPHLAB_BACKEND") or "native"
    return one_of("GRAPHLAB_BACKEND", choice, "native", "interpreter")


def choose_backend(ctx: Context, turns: int = 1) -> Interpreter:
    """The back end that `GRAPHLAB_BACKEND` asks for, if the device has it."""

    def compile_body(inputs: Sequence[Entry], stores: Sequence[Store], turns: int) -> Program:
        return Program(Job(ctx, inputs, stores, turns=turns))

    if backend_name() == "interpreter":
        return Interpreter(compile_body, turns)
    if ctx.device_type == "gpu":
        from graphlab.executor.cuda.backend import Cuda

        return Cuda(compile_body, turns, ctx)
    with _forks.delayed():
        from graphlab.executor.native.driver import driver  # LLVM is slow to import

        driver().run.request()  # which compiles while the rest is imported, and the passes run
        from graphlab.executor.native.backend import Native

    return Native(compile_body, turns)
