"""The pipeline: simplify, place, fuse, schedule, plan and link."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from graphlab.context import Buffer, Context, to_device
from graphlab.errors import ArgumentError
from graphlab.executor.bindings import Bindings
from graphlab.executor.interpret import Interpreter
from graphlab.executor.memory import plan_memory
from graphlab.executor.places import Places, Store, direct_stores, place_views
from graphlab.executor.schedule import Step, deepest_first, make_steps, schedule
from graphlab.executor.stepwise import Stepwise
from graphlab.ir import watch
from graphlab.ir.graph import Entry, Node, is_constant
from graphlab.passes.fuse import fuse
from graphlab.passes.recompute import recompute_cheap_values
from graphlab.passes.simplify import simplify


class Program:
    """A forward and a backward pass over fixed buffers, with one arena for all in between.

    `arguments` holds a C-contiguous buffer for each variable. No store's buffer may overlap
    another buffer.
    """

    def __init__(
        self,
        ctx: Context,
        arguments: Mapping[Entry, Buffer],
        forward: Sequence[Store],
        backward: Sequence[Store] = (),
    ) -> None:
        backend = self._backend = choose_backend(ctx)
        passes, places, stores, pinned = arrange(
            forward, backward, backend.is_loop, fuses=backend.fuses
        )
        outside = {**arguments, **{store.entry: store.buffer for store in stores}}
        roots = {root for steps in passes for step in steps for root in step.roots}
        for entry in filter(is_constant, roots):
            outside[entry] = to_device(ctx, entry.node.attrs["data"])
        self.forward_steps, self.backward_steps = passes
        steps = self.forward_steps + self.backward_steps
        self.bindings = Bindings(ctx, places, outside, {s.entry: s.req for s in stores})
        for step in steps:
            step.workspace_bytes = backend.prepare(step, self.bindings)
        self.plan = plan_memory(steps, places, outside, pinned)
        self.bindings.realize(self.plan)
        self._forward, self._backward = (backend.link(part, self.bindings) for part in passes)
        self.backend = backend.name
        self.interpreted_ops = sorted(backend.interpreted_ops)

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


class Arrangement(NamedTuple):
    """The steps of both passes. `pinned` are the forward values that backward reads."""

    passes: list[list[Step]]
    places: Places
    stores: list[Store]
    pinned: set[Entry]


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


def choose_backend(ctx: Context) -> Interpreter:
    """The back end that `GRAPHLAB_BACKEND` asks for, if the device has it."""
    choice = os.environ.get("GRAPHLAB_BACKEND") or "native"
    if choice not in ("native", "interpreter"):
        raise ArgumentError(f"GRAPHLAB_BACKEND must be 'native' or 'interpreter', not {choice!r}")
    if choice == "interpreter" or ctx.device_type == "gpu":
        return Interpreter(Program)
    from graphlab.executor.native.backend import Native  # LLVM is slow to import

    return Native(Program)
