"""Turns steps into sequences of launches and library calls."""

from __future__ import annotations

import itertools
from typing import cast

from graphlab.context import Context
from graphlab.executor.bindings import Bindings
from graphlab.executor.bodies import CompileBody
from graphlab.executor.cuda import functions
from graphlab.executor.cuda.commands import Template
from graphlab.executor.cuda.device import device
from graphlab.executor.cuda.fused import record_loop
from graphlab.executor.cuda.indexed import record_indexed, suits_a_loop
from graphlab.executor.cuda.loop_kernel import Mode
from graphlab.executor.cuda.machine import CudaMachine
from graphlab.executor.cuda.recorder import Recorder
from graphlab.executor.cuda.relocation import Relocatable
from graphlab.executor.cuda.small import record_merged, suits_threads
from graphlab.executor.interpret import Runner
from graphlab.executor.memory import Arrangement
from graphlab.executor.recording import CompilingBackend, Placed, Request
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged
from graphlab.executor.words import Unsupported
from graphlab.ir.compute import call_kernel
from graphlab.ir.loops import real_parts
from graphlab.ir.lowering import Control, Indexed, LibraryCall


class Cuda(CompilingBackend[Template]):
    """Fused loops and nests through NVRTC, and direct calls of cuBLAS and cuSOLVER."""

    name = "cuda"
    can_print = staticmethod(functions.supports)

    def __init__(self, compile_: CompileBody, turns: int, ctx: Context) -> None:
        super().__init__(compile_, turns)
        self._device = device(ctx.device_id)

    def merge(self, arrangement: Arrangement) -> Arrangement:
        def kept(step: Step) -> list[Step]:
            is_too_large = isinstance(step, Merged) and not suits_threads(step)
            return [part.step for part in cast(Merged, step).parts] if is_too_large else [step]

        merged = super().merge(arrangement)
        return merged._replace(passes=[[x for s in steps for x in kept(s)] for steps in merged[0]])

    def record(self, request: Request, bindings: Bindings) -> Template:
        step, fused, inputs, outputs, added = request
        node, arrays = step.nodes[0], inputs + outputs
        lowering = node.op and node.op.lowering
        with self._device:
            lib = Recorder(self._device, arrays)
            if isinstance(step, Merged):
                sums = set(itertools.compress(step.outputs, added))
                record_merged(lib, step, bindings.places, arrays, sums)
            elif fused:
                modes = [
                    Mode.EACH if not reduce else Mode.ADD_TOTAL if add else Mode.TOTAL
                    for out, reduce, add in zip(outputs, fused.reduced, added, strict=True)
                    for _ in real_parts([out])
                ]
                words = lib.stand_ins.parameters(fused.loop)
                record_loop(lib, fused.loop, fused.shape, real_parts(arrays), modes, words)
            elif isinstance(lowering, LibraryCall):
                lib.accumulate = any(added)
                call_kernel(lowering, lib, inputs, outputs, node.attrs)
            elif isinstance(lowering, Indexed) and suits_a_loop(step, scatters=lowering.scatters):
                record_indexed(lib, inputs, outputs[0], lowering)
            elif isinstance(lowering, Control):
                lib.keep(flow := self._flows[step])
                flow.run(CudaMachine(lib), inputs, outputs)
            else:
                raise Unsupported
        return lib.finish()

    def runner(self, steps: dict[Step, Placed[Template]], bindings: Bindings) -> Runner:
        return Relocatable(self._device, steps, bindings)
