"""Traced graphs as things to call: compiled for buffers, or as ops inside other graphs."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, cast

from graphlab import _forks
from graphlab.context import Buffer, Context, activate, allocate
from graphlab.executor.guarded import make_program
from graphlab.executor.places import Store
from graphlab.ir.compute import Req
from graphlab.ir.graph import (
    Entry,
    Node,
    bulk_allocation,
    is_constant,
    rewrite,
    topological,
    typed_variable,
    types_of,
)
from graphlab.ir.lowering import Expansion, Interpreted, Lowering
from graphlab.ir.op import Op, Rule
from graphlab.ir.reverse import backpropagate
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.passes.limits import spectra_behind


class Compiled:
    """A graph with buffers of its own. Hold `lock` while filling, running and reading them."""

    def __init__(
        self, ctx: Context, inputs: Sequence[Entry], outputs: Sequence[Entry], reqs: Sequence[Req]
    ) -> None:
        self.inputs, self.outputs = (
            [allocate(ctx, entry.sizes, entry.dtype) for entry in entries]
            for entries in (inputs, outputs)
        )
        stores = list(map(Store, outputs, self.outputs, reqs))
        with bulk_allocation():
            self.program = make_program(ctx, dict(zip(inputs, self.inputs, strict=True)), stores)
        self.lock = _forks.lock_of(self, "lock")

    def run(self, values: Sequence[Any]) -> list[Buffer]:
        """New arrays with the outputs for these inputs."""
        with self.lock:
            for position, buffer in enumerate(self.inputs):
                buffer[...] = values[position]
            self.program.forward()
            return [buffer.copy() for buffer in self.outputs]


def private_op(name: str, definition: Rule, lowering: Lowering, types: Sequence[TensorType]) -> Op:
    """An op outside the registry, for one signature."""
    return Op(
        name,
        definition,
        lowering,
        shape=lambda solver, *shapes: [shape for shape, _ in types],
        dtypes=lambda *dtypes: [dtype for _, dtype in types],
        outputs=[f"output{i}" for i in range(len(types))],
        paths=(),
    )


def as_composite(name: str, inputs: Sequence[Entry], outputs: Sequence[Entry]) -> Op:
    """The graph as an op, which eager mode can run and record."""

    def body(*operands: Value) -> list[Value]:
        given = dict(zip(inputs, operands, strict=True))

        def replay(node: Node, values: list[Value]) -> Sequence[Value]:
            if node.op:
                return node.op.all(*values, **node.attrs)
            return [given.get(node.outputs[0], node.outputs[0])]

        values = rewrite(outputs, replay)
        return [values[entry] for entry in outputs]

    return private_op(name, body, Expansion(body), types_of(outputs))


class Loop:
    """An op that runs one compiled graph `count` times, so that its size does not depend on that.

    An input that is `sliced` has a leading axis with one item for each run, and any other is the
    same in all runs. An output that is `stacked` has such an axis, and any other is the sum over
    the runs. The gradient of a loop is therefore a loop.
    """

    def __init__(
        self,
        ctx: Context,
        count: int,
        sliced: dict[Entry, bool],
        outputs: Sequence[Entry],
        stacked: Sequence[bool],
    ) -> None:
        self._ctx, self._count, self._sliced = ctx, count, sliced
        self._outputs, self._stacked, self._numpy_shapes = outputs, stacked, is_np_shape()
        self._reversed: dict[Any, tuple[Loop, list[int]]] = {}
        self._types = [
            TensorType((count,) * stack + entry.shape, entry.dtype)
            for entry, stack in zip(outputs, stacked, strict=True)
        ]
        self.op = private_op("jacobian", lambda *x: self._run(x), Interpreted(), self._types)
        self.op.gradients(lambda needed, grad, out, *x: self._gradients(needed, grad, x))

    @functools.cached_property
    def _compiled(self) -> Compiled:
        reqs = [Req.kWriteTo if stack else Req.kAddTo for stack in self._stacked]
        with np_shape(self._numpy_shapes):
            return Compiled(self._ctx, list(self._sliced), self._outputs, reqs)

    def _run(self, inputs: Sequence[Buffer]) -> tuple[Buffer, ...]:
        body = self._compiled
        results = [allocate(self._ctx, cast(Any, shape), dtype) for shape, dtype in self._types]
        feeds = list(zip(body.inputs, inputs, self._sliced.values(), strict=True))
        drains = list(zip(body.outputs, results, self._stacked, strict=True))
        rows_in = [(buffer, x) for buffer, x, sliced in feeds if sliced]
        rows_out = [(buffer, y) for buffer, y, stacked in drains if stacked]
        with body.lock, activate(self._ctx):
            for buffer, x, sliced in feeds:
                buffer[...] = 0 if sliced else x
            for buffer in body.outputs:
                buffer.fill(0)
            for run in range(self._count):
                for buffer, x in rows_in:
                    buffer[...] = x[run]
                body.program.forward()
                for buffer, y in rows_out:
                    y[run] = buffer
            for buffer, y, stacked in drains:
                if not stacked:
                    y[...] = buffer
        return tuple(results)

    def _gradients(
        self, needed: tuple[bool, ...], grad: Any, inputs: Sequence[Value]
    ) -> list[Value | None]:
        grads = grad if isinstance(grad, tuple) else (grad,)
        key = (needed, tuple(g is not None for g in grads))
        if key not in self._reversed:
            self._reversed[key] = self._reverse(*key)
        loop, positions = self._reversed[key]
        found = loop.op.all(*inputs, *[g for g in grads if g is not None]) if positions else ()
        return list(map(dict(zip(positions, found, strict=True)).get, range(len(inputs))))

    def _reverse(self, needed: Sequence[bool], given: Sequence[bool]) -> tuple[Loop, list[int]]:
        """The loop from inputs and head gradients to gradients, and the inputs that have one."""
        sliced, seeds, inputs = dict(self._sliced), [], list(self._sliced)
        for output, stacked, is_given in zip(self._outputs, self._stacked, given, strict=True):
            if is_given:
                head = typed_variable("head", *types_of([output]))
                sliced[head] = stacked
                seeds.append((output, head))
        wanted = [position for position, need in enumerate(needed) if need]
        with Tracer(differentiable=True):
            cotangents = backpropagate(seeds, [inputs[position] for position in wanted])
        found = {i: g for i, g in zip(wanted, cotangents, strict=True) if isinstance(g, Entry)}
        stacked_now = [sliced[inputs[position]] for position in found]
        return Loop(self._ctx, self._count, sliced, list(found.values()), stacked_now), list(found)


def for_each(ctx: Context, item: Entry, items: Value, outputs: Sequence[Entry]) -> Sequence[Value]:
    """The outputs, stacked, with the variable `item` set to each row of `items` in turn.

    What does not depend on `item` stays outside the loop, and so is computed once.
    """
    inside, outside = {item: item}, {}

    def reach(entry: Entry) -> Entry:
        if entry not in inside and not is_constant(entry):
            inside[entry] = outside[entry] = typed_variable("", *types_of([entry]))
        return inside.get(entry, entry)

    nodes = topological(outputs)
    varying = {item, *spectra_behind(nodes, item)}
    for node in nodes:
        if not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
            twin = node.with_inputs([reach(entry) for entry in node.inputs])
            inside.update(zip(node.outputs, twin.outputs, strict=True))
    results = [reach(entry) for entry in outputs]
    sliced = {item: True} | dict.fromkeys(outside.values(), False)
    loop = Loop(ctx, cast(int, items.shape[0]), sliced, results, [True] * len(results))
    return loop.op.all(items, *outside)
