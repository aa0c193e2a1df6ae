"""The pipeline: simplify, place, fuse, schedule, plan and link."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from graphlab.context import Buffer, Context, to_device
from graphlab.errors import ArgumentError
from graphlab.executor.bindings import Bindings
from graphlab.executor.interpret import Interpreter
from graphlab.executor.memory import plan_memory
from graphlab.executor.places import Store, direct_stores, place_views
from graphlab.executor.schedule import deepest_first, make_steps, schedule
from graphlab.ir.graph import Entry, is_constant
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
        backend = _choose_backend(ctx)
        split = len(forward)
        results = simplify([s.entry for s in (*forward, *backward)], for_fusion=backend.fuses)
        if backend.fuses and backward:
            results[split:] = recompute_cheap_values(results[:split], results[split:])
        results, places = place_views(results)
        stores = [s._replace(entry=e) for s, e in zip((*forward, *backward), results, strict=True)]
        forward, backward = direct_stores(stores[:split], stores[split:])
        stores = [*forward, *backward]

        first = deepest_first([store.entry for store in forward])
        second = deepest_first([store.entry for store in backward], beyond=set(first))
        outside = {**arguments, **{store.entry: store.buffer for store in stores}}
        leaves = {e for node in (*first, *second) for e in node.inputs if e.node.op is None}
        for entry in filter(is_constant, leaves):
            outside[entry] = to_device(ctx, entry.node.attrs["data"])
        groups = [fuse(nodes, backend.is_loop) for nodes in (first, second)]
        passes = make_steps(groups, places, outside)
        read_later = {root for step in passes[1] for root in step.roots}
        pinned = {entry for step in passes[0] for entry in step.outputs if entry in read_later}
        passes = [schedule(steps, outside, pinned) for steps in passes]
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
        for run in self._forward:
            run()

    def backward(self) -> None:
        for run in self._backward:
            run()


def _choose_backend(ctx: Context) -> Interpreter:
    choice = os.environ.get("GRAPHLAB_BACKEND") or "native"
    if choice not in ("native", "interpreter"):
        raise ArgumentError(f"GRAPHLAB_BACKEND must be 'native' or 'interpreter', not {choice!r}")
    if choice == "interpreter" or ctx.device_type == "gpu":
        return Interpreter(Program)
    from graphlab.executor.native.backend import Native  # LLVM is slow to import

    return Native(Program)
