"""A whole turn of a loop as one nest, for bodies so tiny that calling their kernels is the cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from graphlab.context import Buffer
from graphlab.executor.bodies import CompiledBody
from graphlab.executor.loop_bodies import MAX_NARROW_SUM
from graphlab.executor.small.items import split_step
from graphlab.executor.small.library import NestLibrary, Unsuited
from graphlab.executor.small.merge import MIN_RUNS, Merged
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import FLOAT32
from graphlab.ir.graph import Entry, Node
from graphlab.ir.lowering import Indexed, Move
from graphlab.ir.nests import ENDLESS, For, Index, Locate, Nest, Role, Store, statements, work
from graphlab.ir.op import Op
from graphlab.ops.control.bodies import Body
from graphlab.ops.control.flows import Flow
from graphlab.ops.control.machine import MAX_COPIED, Machine, Turn

_MAX_WORK = 1000
"""Statements. Beside more of them the calls hardly count, and compiling the body again would."""


class _NestMachine(Machine):
    """Writes a body's steps into the nest."""

    lib: NestLibrary

    def branch(self, flag: Buffer, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        self.lib.run_if(flag, then)
        self.lib.run_if(flag, otherwise, value=False)

    def repeat_while(self, flag: Buffer, turn: Turn, body: Body, lasting: Sequence[Buffer]) -> None:
        self.lib.run_while(flag, lambda: turn(self, 0))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsuited

    repeat = call = _refuse

    def scatter(
        self, move: Move, array: Buffer, update: Buffer, indices: Sequence[Buffer], culprit: object
    ) -> None:
        terms = np.broadcast(*indices).size
        if move == "add" and array.dtype == FLOAT32 and terms > MAX_NARROW_SUM:
            raise Unsuited
        self.lib.move(move, array, update, indices, culprit)

    def run(self, body: Body, operands: Sequence[Buffer]) -> None:
        assert isinstance(body, CompiledBody)
        program, lib = body.program, self.lib
        bindings, backend = program.bindings, program._backend
        outside = {**dict(zip(program.operands, operands, strict=True)), **bindings.fixed}
        storage: dict[Entry, Buffer] = {}

        def flat(root: Entry) -> Buffer:
            if root not in storage:
                is_planned = root not in outside or bindings.req(root) is Req.kAddTo
                array = lib.scratch(root.sizes, root.dtype) if is_planned else outside[root]
                storage[root] = array.reshape(-1)
            return storage[root]

        def view(entry: Entry) -> Buffer:
            root, layout = bindings.places[entry]
            return layout.view(flat(root), entry.dtype)

        for step in program.forward_steps:
            if isinstance(kind := cast(Op, step.nodes[0].op).lowering, Indexed):
                self._index(kind, *map(view, (*step.outputs, *step.inputs)), node=step.nodes[0])
                continue
            if flow := backend._flows.get(step):
                self._enter(flow, *(list(map(view, x)) for x in (step.inputs, step.outputs)))
                continue
            is_merged, is_loop = isinstance(step, Merged), backend.is_loop(step.nodes[0])
            alone = None if is_merged else split_step(step, 1, bindings.places, is_loop=is_loop)
            for part in cast(Merged, step).parts if is_merged else [alone]:
                if part is None or part.batch > 1:
                    raise Unsuited
                part.work.run_on(lib, [flat(w.root)[w.start :] for w in part.windows])
        for root, term in storage.items():
            if bindings.req(root) is Req.kAddTo:
                lib.map(np.add, total := outside[root].reshape(-1), total, term)

    def _enter(self, flow: Flow, inputs: list[Buffer], outputs: list[Buffer]) -> None:
        """An inner branch or while loop."""
        for body in cast("Sequence[CompiledBody]", flow.bodies):
            if not _is_small(body, [*body.outputs, *_few(body.inputs)]):
                raise Unsuited
            for buffer in (*body.inputs, *body.outputs):
                self.lib.adopt(buffer, Role.LOCAL)
        flow.run(self, inputs, outputs)

    def _index(
        self, kind: Indexed, out: Buffer, data: Buffer, *indices: Buffer, node: Node
    ) -> None:
        is_narrow_sum = kind.scatters and out.itemsize < 8 and data.size > MAX_NARROW_SUM
        if kind.labels or is_narrow_sum or not (data.size and 0 < out.size <= MAX_COPIED):
            raise Unsuited
        if kind.scatters:
            self.lib.fill(out, 0)
            self.lib.move("add", out, data, indices, node.origin)
        else:
            self.lib.move("get", data, out, indices, node.origin)


def trace_turn(
    body: CompiledBody, moving: Sequence[Buffer], lasting: Sequence[Buffer], turn: Turn
) -> tuple[Nest, list[tuple[Buffer, int]]] | None:
    """The nest, whose items are the turns and must run in order, and where each operand begins
    and by how many bytes it moves. None if a turn is large, or could fail but for an index."""
    written = len(body.outputs) - body.routine.num_sums
    passing = body.inputs[: body.routine.num_rows] + body.outputs[:written]
    if body.program._backend.turns < MIN_RUNS or not _is_small(body, passing + _few(lasting)):
        return None
    lib = NestLibrary()
    try:
        operands = [(lib.adopt(x[0, ...], Role.UPDATE), x.strides[0]) for x in moving]
        operands += [(lib.adopt(x, Role.CARRIED), 0) for x in lasting]
        for buffer in passing:
            lib.adopt(buffer, Role.LOCAL)
        turn(_NestMachine(lib), 0)
    except Unsuited:
        return None
    nest = lib.nest.nest()
    stored = {x.array for x in statements(nest.body) if isinstance(x, Store)}
    if any(nest.arrays[number].role is Role.CONSTANT for number in stored):
        return None  # a buffer that the flow has kept to itself
    loops = (x for x in statements(nest.body) if isinstance(x, For) and x.stop == Index(ENDLESS))
    # The error for an index could not tell the turn of a while loop.
    has_index = any(isinstance(x, Locate) for loop in loops for x in statements(loop.body))
    return (nest, operands) if fits_a_turn(nest) and not has_index else None


def trace_while(
    body: CompiledBody, flag: Buffer, lasting: Sequence[Buffer], turn: Turn
) -> tuple[Nest, list[tuple[Buffer, int]]] | None:
    """The same for all the turns of a while loop, as one item."""
    return trace_turn(
        body, [], lasting, lambda machine, _: machine.repeat_while(flag, turn, body, lasting)
    )


def _few(arrays: Sequence[Buffer]) -> list[Buffer]:
    """Without the large ones, of which a turn may read only a little."""
    return [x for x in arrays if x.size <= MAX_COPIED]


def _is_small(body: CompiledBody, arrays: Sequence[Buffer]) -> bool:
    sizes = [x.size for x in (*arrays, *body.program.bindings.fixed.values())]
    return 0 not in sizes and sum(sizes) <= MAX_COPIED


def fits_a_turn(nest: Nest) -> bool:
    """Whether the nest can be a whole turn, or a part of one."""
    return not nest.fallible and work(nest.body) <= _MAX_WORK
