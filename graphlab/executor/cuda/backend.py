"""Turns steps into sequences of launches and library calls."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from collections.abc import Sequence as Steps
from typing import TYPE_CHECKING, cast

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.context import Context
from graphlab.executor.bindings import Bindings
from graphlab.executor.cuda import functions
from graphlab.executor.cuda.commands import Template
from graphlab.executor.cuda.device import device
from graphlab.executor.cuda.fused import record_loop
from graphlab.executor.cuda.indexed import record_indexed, suits_a_loop
from graphlab.executor.cuda.loop_kernel import Mode
from graphlab.executor.cuda.recorder import Recorder
from graphlab.executor.cuda.sequence import Linked, Sequence
from graphlab.executor.cuda.small import record_merged, suits_threads
from graphlab.executor.interpret import Interpreter, Runner
from graphlab.executor.loop_bodies import is_reduced, trace_loop
from graphlab.executor.memory import Arrangement
from graphlab.executor.scan import CompiledScan
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged, merge_small_steps
from graphlab.ir.compute import Req, call_kernel
from graphlab.ir.graph import Node
from graphlab.ir.loops import real_parts
from graphlab.ir.lowering import Indexed, LibraryCall, Pointwise, Reduction, Scan
from graphlab.ir.value import attrs_key
from graphlab.passes.fuse import loop_space

if TYPE_CHECKING:
    from graphlab.executor.program import Program

_Record = Callable[[Recorder, list[Array], list[Array]], None]
"""Makes a step's requests, given stand-ins for its inputs and its outputs."""


class Cuda(Interpreter):
    """Fused loops and nests through NVRTC, and direct calls of cuBLAS and cuSOLVER."""

    name = "cuda"
    fuses = True

    def __init__(self, compile_: type[Program], turns: int, ctx: Context) -> None:
        super().__init__(compile_, turns)
        self._device = device(ctx.device_id)
        self._printable: dict[Hashable, bool] = {}
        self._templates: dict[Hashable, Template] = {}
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
        def kept(step: Step) -> list[Step]:
            is_too_large = isinstance(step, Merged) and not suits_threads(step)
            return [part.step for part in cast(Merged, step).parts] if is_too_large else [step]

        merged = merge_small_steps(arrangement, self.is_loop, self.turns)
        return merged._replace(passes=[[x for s in steps for x in kept(s)] for steps in merged[0]])

    def prepare(self, step: Step, bindings: Bindings) -> int:
        node, parameters = step.nodes[0], list[np.generic]()
        assert node.op
        added = [bindings.req(entry) is Req.kAddTo for entry in step.outputs]
        work: Hashable = step
        if isinstance(step, Merged):

            def record(lib: Recorder, inputs: list[Array], outputs: list[Array]) -> None:
                sums = set(itertools.compress(step.outputs, added))
                record_merged(lib, step, bindings.places, inputs + outputs, sums)

        elif self.is_loop(node):
            loop, parameters = trace_loop(step.nodes, step.inputs, step.outputs, added)
            shape = cast("tuple[int, ...]", loop_space(node))
            modes = [
                Mode.EACH if not is_reduced(entry) else Mode.ADD_TOTAL if add else Mode.TOTAL
                for entry, add in zip(step.outputs, added, strict=True)
                for _ in range(1 + (entry.dtype.kind == "c"))
            ]
            work = (loop, shape, *modes)

            def record(lib: Recorder, inputs: list[Array], outputs: list[Array]) -> None:
                words = lib.step_parameters(len(parameters))
                record_loop(lib, loop, shape, real_parts(inputs + outputs), modes, words)

        elif isinstance(call := node.op.lowering, LibraryCall):
            work = (node.op, attrs_key(node.attrs))

            def record(lib: Recorder, inputs: list[Array], outputs: list[Array]) -> None:
                lib.accumulate = any(added)
                call_kernel(call, lib, inputs, outputs, node.attrs)

        elif isinstance(call, Indexed) and suits_a_loop(step, scatters=call.scatters):
            work = call

            def record(lib: Recorder, inputs: list[Array], outputs: list[Array]) -> None:
                record_indexed(lib, inputs, outputs[0], scatters=call.scatters)

        elif isinstance(call, Scan) and not self._scan(step, bindings).program.interpreted_ops:

            def record(lib: Recorder, inputs: list[Array], outputs: list[Array]) -> None:
                _record_scan(lib, self._scan(step, bindings), inputs, outputs)

        else:
            return super().prepare(step, bindings)
        template = self._template(work, step, bindings, record)
        self._prepared[step] = template, list(map(functions.scalar_bits, parameters))
        return template.workspace_bytes

    def link(self, steps: Steps[Step], bindings: Bindings) -> list[Runner]:
        runners: list[Runner] = []
        for is_ours, run in itertools.groupby(steps, key=self._prepared.__contains__):
            part = list(run)
            runners += [self._sequence(part, bindings)] if is_ours else super().link(part, bindings)
        return runners

    def _template(
        self, work: Hashable, step: Step, bindings: Bindings, record: _Record
    ) -> Template:
        key = (work, bindings.signature(step))
        if key not in self._templates:
            inputs, outputs = (list(map(bindings.stand_in, e)) for e in (step.inputs, step.outputs))
            with self._device:
                lib = Recorder(self._device, inputs + outputs)
                record(lib, inputs, outputs)
            self._templates[key] = lib.finish()
        return self._templates[key]

    def _sequence(self, steps: list[Step], bindings: Bindings) -> Sequence:
        storage, linked = bindings.addresses, []
        for step in steps:
            template, parameters = self._prepared[step]
            operands = [storage[entry] for entry in (*step.roots, *step.outputs)]
            frame = template.frame(storage.get(step, 0), operands + parameters)
            origin = None if isinstance(step, Merged) else step.nodes[0].origin
            linked.append(Linked(template, frame, origin))
        return Sequence(self._device, linked, _ruined(steps, bindings))


def _record_scan(
    lib: Recorder, scan: CompiledScan, inputs: list[Array], outputs: list[Array]
) -> None:
    def run_body() -> None:
        for sequence in scan.program._forward:
            lib.enter(cast(Sequence, sequence))

    lib.keep(scan)
    scan.run(lib, inputs, outputs, lib.repeat, run_body)


def _ruined(steps: list[Step], bindings: Bindings) -> list[tuple[int, int]]:
    """The address and size of each value that the steps need, and have overwritten by their end."""
    storage, made = bindings.addresses, {entry for step in steps for entry in step.outputs}
    written = [(storage[entry], entry.nbytes) for entry in made]
    written += [(storage[step], step.workspace_bytes) for step in steps if step.workspace_bytes]
    starts, sizes = np.array(written, np.int64).reshape(-1, 2).T

    def overlaps(start: int, end: int) -> bool:
        return bool(((starts < end) & (start < starts + sizes)).any())

    read = {root for step in steps for root in step.roots if root in bindings.blocks} - made
    lost = [e for e in read if overlaps(storage[e], storage[e] + e.nbytes)]
    lost += [entry for entry in made if bindings.req(entry) is Req.kAddTo]
    return [(storage[entry], entry.nbytes) for entry in lost if entry.nbytes]
