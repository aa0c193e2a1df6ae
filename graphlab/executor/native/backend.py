"""Turns steps into one table of records, which the driver runs in a single call."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.executor.bindings import Bindings
from graphlab.executor.interpret import Interpreter, Runner
from graphlab.executor.loop_bodies import is_reduced, trace_loop
from graphlab.executor.memory import Arrangement
from graphlab.executor.native import functions
from graphlab.executor.native.fused import record_loop
from graphlab.executor.native.indexed import record_indexed
from graphlab.executor.native.recorder import Recorder, Unsupported, scalar_bits
from graphlab.executor.native.running import record_running
from graphlab.executor.native.small import record_merged, record_turns
from graphlab.executor.native.table import Placed, Table, Template
from graphlab.executor.native.tiled import TiledRecorder
from graphlab.executor.scan import CompiledScan
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged, merge_small_steps
from graphlab.ir.compute import Req, call_kernel
from graphlab.ir.graph import Node
from graphlab.ir.lowering import Indexed, LibraryCall, Pointwise, Reduction, Running, Scan
from graphlab.ir.value import attrs_key
from graphlab.passes.fuse import loop_space

if TYPE_CHECKING:
    from graphlab.executor.program import Program


class Native(Interpreter):
    """Fused loops through LLVM, and direct calls of BLAS and LAPACK."""

    name = "native"
    fuses = True

    def __init__(self, compile_: type[Program], turns: int) -> None:
        super().__init__(compile_, turns)
        self._printable: dict[Hashable, bool] = {}
        self._templates: dict[Hashable, Template | None] = {}
        self._prepared: dict[Step, tuple[Template, list[int]]] = {}

    def is_loop(self, node: Node) -> bool:
        if node.op is None or not isinstance(node.op.lowering, Pointwise | Reduction):
            return False
        key = (node.op, attrs_key(node.attrs), *[entry.dtype for entry in node.inputs])
        if key not in self._printable:
            try:
                loop, _ = trace_loop([node], node.inputs, node.outputs, [False])
                self._printable[key] = functions.supports(loop.instructions)
            except (TypeError, AttributeError):  # the formula does more than call ufuncs
                self._printable[key] = False
        return self._printable[key]

    def merge(self, arrangement: Arrangement) -> Arrangement:
        return merge_small_steps(arrangement, self.is_loop, self.turns)

    def prepare(self, step: Step, bindings: Bindings) -> int:
        node, parameters = step.nodes[0], list[np.generic]()
        assert node.op
        lowering, split = node.op.lowering, len(step.inputs)
        added = [bindings.req(entry) is Req.kAddTo for entry in step.outputs]
        work: Hashable = step  # steps with equal work and layouts share a template
        if is_loop := not isinstance(step, Merged) and self.is_loop(node):
            loop, parameters = trace_loop(step.nodes, step.inputs, step.outputs, added)
            shape = cast("tuple[int, ...]", loop_space(node))
            work = loop, shape, (reduced := tuple(map(is_reduced, step.outputs)))
        elif not isinstance(step, Merged) and isinstance(lowering, LibraryCall | Indexed | Running):
            work = node.op, attrs_key(node.attrs)

        def record(lib: Recorder, arrays: list[Array]) -> None:
            if isinstance(step, Merged):
                record_merged(lib, step, bindings, arrays)
            elif is_loop:
                record_loop(lib, loop, shape, arrays, reduced, added)
            elif isinstance(lowering, LibraryCall):
                lib.accumulate = any(added)
                call_kernel(lowering, lib, arrays[:split], arrays[split:], node.attrs)
            elif isinstance(lowering, Indexed):
                record_indexed(lib, arrays, scatters=lowering.scatters)
            elif isinstance(lowering, Running):
                record_running(lib, *arrays, combine=lowering.combine.__name__)
            elif isinstance(lowering, Scan):
                _record_scan(lib, self._scan(step, bindings), arrays[:split], arrays[split:])
            else:
                raise Unsupported

        if (template := self._template(work, step, bindings, record)) is None:
            return super().prepare(step, bindings)
        self._prepared[step] = template, [scalar_bits(value) for value in parameters]
        return template.workspace_bytes

    def link(self, steps: Sequence[Step], bindings: Bindings) -> list[Runner]:
        runners: list[Runner] = []
        for is_native, run in itertools.groupby(steps, key=self._prepared.__contains__):
            if is_native:
                runners.append(Table([self._placed(step, bindings) for step in run]))
            else:
                runners += super().link(list(run), bindings)
        return runners

    def _template(
        self,
        work: Hashable,
        step: Step,
        bindings: Bindings,
        record: Callable[[Recorder, list[Array]], None],
    ) -> Template | None:
        key = (work, bindings.signature(step))
        if key not in self._templates:
            arrays = [bindings.stand_in(entry) for entry in (*step.inputs, *step.outputs)]
            lib = TiledRecorder(arrays)
            try:
                record(lib, arrays)
                self._templates[key] = lib.finish()
            except Unsupported:
                self._templates[key] = None
        return self._templates[key]

    def _placed(self, step: Step, bindings: Bindings) -> Placed:
        (template, parameters), storage = self._prepared[step], bindings.addresses
        operands = [storage[entry] for entry in (*step.roots, *step.outputs)]
        origin = None if isinstance(step, Merged) else step.nodes[0].origin
        return Placed(template, storage.get(step, 0), operands + parameters, origin)


def _record_scan(
    lib: Recorder, scan: CompiledScan, inputs: Sequence[Array], outputs: Sequence[Array]
) -> None:
    if scan.program.interpreted_ops:
        raise Unsupported

    def run_body() -> None:
        for table in scan.program._forward:
            lib.enter(cast(Table, table))

    lib.keep(scan)
    scan.run(lib, inputs, outputs, functools.partial(record_turns, lib, scan), run_body)
