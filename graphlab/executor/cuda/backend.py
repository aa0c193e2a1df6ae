"""Turns steps into sequences of launches and library calls."""

from __future__ import annotations

import functools
import itertools
from typing import TYPE_CHECKING, cast

import numpy as np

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
from graphlab.executor.interpret import Runner
from graphlab.executor.memory import Arrangement
from graphlab.executor.recording import Placed, Recording, Request
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged
from graphlab.executor.words import Unsupported
from graphlab.ir.compute import Req, call_kernel
from graphlab.ir.loops import real_parts
from graphlab.ir.lowering import Indexed, LibraryCall, Scan

if TYPE_CHECKING:
    from graphlab.executor.program import Program


class Cuda(Recording[Template]):
    """Fused loops and nests through NVRTC, and direct calls of cuBLAS and cuSOLVER."""

    name = "cuda"
    can_print = staticmethod(functions.supports)

    def __init__(self, compile_: type[Program], turns: int, ctx: Context) -> None:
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
            elif isinstance(lowering, Scan):
                lib.keep(scan := self._scan(step, bindings))
                body = functools.partial(lib.enter, cast(list[Sequence], scan.program._forward))
                scan.run(lib, inputs, outputs, lib.repeat, body)
            else:
                raise Unsupported
        return lib.finish()

    def runner(self, steps: dict[Step, Placed[Template]], bindings: Bindings) -> Runner:
        linked = [
            Linked(template, template.frame(workspace, operands), origin)
            for template, workspace, operands, origin in steps.values()
        ]
        return Sequence(self._device, linked, _ruined(list(steps), bindings))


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
