"""The loop over the rows of a Jacobian. Unlike a scan, it finds the limits at ties."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, cast

from graphlab.context import Buffer, Context, activate, allocate
from graphlab.executor.compile import compile_job
from graphlab.executor.frame import Frame
from graphlab.executor.places import Store
from graphlab.executor.program import Job, Program
from graphlab.functions.graphs import private_op
from graphlab.ir.compute import Req
from graphlab.ir.graph import (
    Entry,
    is_constant,
    topological,
    typed_variable,
    types_of,
)
from graphlab.ir.lowering import Interpreted
from graphlab.ir.reverse import backpropagate
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.subgraph import cut
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.ops.control.scan import like
from graphlab.passes.limits import spectra_behind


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
    def _program(self) -> Program:
        reqs = [Req.kWriteTo if stack else Req.kAddTo for stack in self._stacked]
        with np_shape(self._numpy_shapes):
            stores = list(map(Store, self._outputs, reqs))
            return compile_job(Job(self._ctx, list(self._sliced), stores))

    def _run(self, inputs: Sequence[Buffer]) -> tuple[Buffer, ...]:
        operands, outputs = (
            [allocate(self._ctx, entry.sizes, entry.dtype) for entry in entries]
            for entries in (self._sliced, self._outputs)
        )
        frame = Frame(None, operands + outputs)
        results = [allocate(self._ctx, cast(Any, shape), dtype) for shape, dtype in self._types]
        feeds = list(zip(operands, inputs, self._sliced.values(), strict=True))
        drains = list(zip(outputs, results, self._stacked, strict=True))
        rows_in = [(buffer, x) for buffer, x, sliced in feeds if sliced]
        rows_out = [(buffer, y) for buffer, y, stacked in drains if stacked]
        with activate(self._ctx):
            for buffer, x, sliced in feeds:
                buffer[...] = 0 if sliced else x
            for buffer in outputs:
                buffer.fill(0)
            for run in range(self._count):
                for buffer, x in rows_in:
                    buffer[...] = x[run]
                self._program.forward(frame)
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
    spectra = spectra_behind(topological(outputs), item)
    body, closed = cut(
        [item], outputs, lambda x: x if is_constant(x) else like(x), as_if_varying=spectra
    )
    sliced = {entry: entry is item for entry in body.inputs}
    loop = Loop(ctx, cast(int, items.shape[0]), sliced, body.outputs, [True] * len(outputs))
    return loop.op.all(items, *closed)
