"""The pipeline: simplify, place, fuse, schedule, plan and link."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence

from graphlab import _forks
from graphlab.context import Buffer, Context, to_device
from graphlab.errors import ArgumentError
from graphlab.executor.bindings import Bindings
from graphlab.executor.checkpoints import OverLimit, fit
from graphlab.executor.interpret import Interpreter
from graphlab.executor.memory import Arrangement, plan_memory
from graphlab.executor.places import Store, direct_stores, place_views
from graphlab.executor.schedule import deepest_first, make_steps, schedule
from graphlab.executor.stepwise import Stepwise
from graphlab.ir import watch
from graphlab.ir.graph import Entry, Node, is_constant
from graphlab.passes.fuse import fuse
from graphlab.passes.recompute import recompute_cheap_values
from graphlab.passes.simplify import simplify


class Budget:
    """A limit on the arena of programs that take turns, and therefore share the largest one."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._programs: weakref.WeakSet[Program] = weakref.WeakSet()

    def admit(self, program: Program) -> None:
        """Link the program. The others lose what they have in the arena."""
        arena = max((other.bindings.arena for other in self._programs), key=len, default=None)
        program.link(arena)
        if arena is not None and len(program.bindings.arena) > len(arena):
            for other in self._programs:
                other.link(program.bindings.arena)
        self._programs.add(program)


class Program:
    """A forward and a backward pass over fixed buffers, with one arena for all in between.

    `arguments` holds a C-contiguous buffer for each variable. No store's buffer may overlap
    another buffer. The body of a loop is told its number of `turns`.
    """

    def __init__(
        self,
        ctx: Context,
        arguments: Mapping[Entry, Buffer],
        forward: Sequence[Store],
        backward: Sequence[Store] = (),
        budget: Budget | None = None,
        *,
        turns: int = 1,
    ) -> None:
        backend = self._backend = choose_backend(ctx, turns)
        arrangement = arrange(forward, backward, backend.is_loop, fuses=backend.fuses)
        prepare = functools.partial(self._prepare, ctx, arguments)
        size = prepare(backend.merge(arrangement))
        if budget and size > budget.limit:
            # Merged steps cannot be repeated in part, so merging comes after, if it still fits.
            try:
                if prepare(arrangement) > budget.limit:
                    arrangement = fit(arrangement, backend.body_plans(), budget.limit)
                    if prepare(backend.merge(arrangement)) > budget.limit:
                        prepare(arrangement)
            except OverLimit as error:
                raise OverLimit(budget.limit, min(error.least, size)) from None
        if budget:
            budget.admit(self)
        else:
            self.link()
        self.backend = backend.name
        self.interpreted_ops = sorted(backend.interpreted_ops)

    def _prepare(
        self, ctx: Context, arguments: Mapping[Entry, Buffer], arrangement: Arrangement
    ) -> int:
        """Adopt the arrangement, and give the size of its arena."""
        (self.forward_steps, self.backward_steps), places, stores, _ = arrangement
        steps = self.forward_steps + self.backward_steps
        outside = {**arguments, **{store.entry: store.buffer for store in stores}}
        for entry in filter(is_constant, {root for step in steps for root in step.roots}):
            outside[entry] = to_device(ctx, entry.node.attrs["data"])
        self.bindings = Bindings(ctx, places, outside, {s.entry: s.req for s in stores})
        for step in steps:
            step.workspace_bytes = self._backend.prepare(step, self.bindings)
        self.plan = plan_memory(arrangement, self._backend.body_plans())
        return self.plan.arena_bytes

    def link(self, arena: Buffer | None = None) -> None:
        """Get ready to run in `arena` if that is large enough, else in a new one."""
        self.bindings.realize(self.plan, arena)
        self._forward = self._backend.link(self.forward_steps, self.bindings)
        self._backward = self._backend.link(self.backward_steps, self.bindings)
        vars(self).pop("_stepwise", None)

    def forward(self) -> None:
        if watch.is_on():
            self._stepwise.run(self.forward_steps)
            return
        for run in self._forward:
            run()

    def backward(self) -> None:
        if watch.is_on():
            self._stepwise.run(self.backward_steps)
            return
        for run in self._backward:
            run()

    @functools.cached_property
    def _stepwise(self) -> Stepwise:
        return Stepwise(self.forward_steps + self.backward_steps, self._backend, self.bindings)


def arrange(
    forward: Sequence[Store],
    backward: Sequence[Store],
    is_loop: Callable[[Node], bool],
    *,
    fuses: bool,
) -> Arrangement:
    """The part of the pipeline that touches no buffer, and so also works on named sizes."""
    split = len(forward)
    results = simplify([s.entry for s in (*forward, *backward)], for_fusion=fuses)
    if fuses and backward:
        results[split:] = recompute_cheap_values(results[:split], results[split:])
    results, places = place_views(results)
    stores = [s._replace(entry=e) for s, e in zip((*forward, *backward), results, strict=True)]
    forward, backward = direct_stores(stores[:split], stores[split:])
    stores = [*forward, *backward]

    first = deepest_first([store.entry for store in forward])
    second = deepest_first([store.entry for store in backward], beyond=set(first))
    stored = {store.entry for store in stores}
    passes = make_steps([fuse(nodes, is_loop) for nodes in (first, second)], places, stored)
    read_later = {root for step in passes[1] for root in step.roots}
    pinned = {entry for step in passes[0] for entry in step.outputs if entry in read_later}
    return Arrangement([schedule(s, stored, pinned) for s in passes], places, stores, pinned)


def choose_backend(ctx: Context, turns: int = 1) -> Interpreter:
    """The back end that `GRAPHLAB_BACKEND` asks for, if the device has it."""
    choice = os.environ.get("GRAPHLAB_BACKEND") or "native"
    if choice not in ("native", "interpreter"):
        raise ArgumentError(f"GRAPHLAB_BACKEND must be 'native' or 'interpreter', not {choice!r}")
    if choice == "interpreter":
        return Interpreter(Program, turns)
    if ctx.device_type == "gpu":
        from graphlab.executor.cuda.backend import Cuda

        return Cuda(Program, turns, ctx)
    with _forks.delayed():
        from graphlab.executor.native.backend import Native  # LLVM is slow to import

    return Native(Program, turns)
