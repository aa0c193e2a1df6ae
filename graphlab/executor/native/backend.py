"""Turns steps into one table of records, which the driver runs in a single call."""

from __future__ import annotations

from graphlab.executor.bindings import Bindings
from graphlab.executor.interpret import Runner
from graphlab.executor.native import functions
from graphlab.executor.native.fused import record_loop
from graphlab.executor.native.indexed import record_contest, record_indexed, record_write
from graphlab.executor.native.machine import NativeMachine
from graphlab.executor.native.ordering import record_argsort, record_search, record_sort
from graphlab.executor.native.running import record_running
from graphlab.executor.native.small import record_merged
from graphlab.executor.native.table import Table, Template
from graphlab.executor.native.tiled import TiledRecorder
from graphlab.executor.recording import CompilingBackend, Placed, Request
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import MIN_RUNS, Merged
from graphlab.executor.words import Unsupported
from graphlab.ir import watch
from graphlab.ir.compute import call_kernel
from graphlab.ir.lowering import (
    Contest,
    Control,
    Indexed,
    LibraryCall,
    Ordering,
    Running,
    Search,
    Sort,
    Writing,
)


class Native(CompilingBackend[Template]):
    """Generated kernels through LLVM, and direct calls of BLAS and LAPACK."""

    name = "native"
    is_native = True
    can_print = staticmethod(functions.supports)

    def record(self, request: Request, bindings: Bindings) -> Template:
        step, fused, inputs, outputs, added = request
        node, arrays = step.nodes[0], inputs + outputs
        lowering, lib = node.op and node.op.lowering, TiledRecorder(arrays)
        lib.runs = self.turns
        if isinstance(step, Merged):
            record_merged(lib, step, bindings, arrays)
        elif fused:
            record_loop(lib, fused, inputs, outputs, added)
        elif isinstance(lowering, LibraryCall):
            lib.accumulate = any(added)
            call_kernel(lowering, lib, inputs, outputs, node.attrs)
        elif isinstance(lowering, Indexed):
            record_indexed(lib, arrays, lowering)
        elif isinstance(lowering, Writing):
            (data, flag, update, *indices), (out,) = inputs, outputs
            lib.take_over(data, out)
            write = node.attrs["move"], out.transpose(node.attrs["axes"]), update, indices
            lib.branch(flag, lambda: record_write(lib, *write), lambda: None)
        elif isinstance(lowering, Contest):
            record_contest(lib, arrays, node.attrs.get("combine"))
        elif isinstance(lowering, Running):
            record_running(lib, *arrays, combine=lowering.combine.__name__)
        elif isinstance(lowering, Sort):
            record_sort(lib, *arrays)
        elif isinstance(lowering, Ordering):
            record_argsort(lib, *arrays, descending=node.attrs["descending"])
        elif isinstance(lowering, Search):
            record_search(lib, *arrays, side=node.attrs["side"])
        elif isinstance(lowering, Control):
            lib.keep(flow := self._flows[step])
            flow.run(NativeMachine(lib), inputs, outputs)
        else:
            raise Unsupported
        template = lib.finish()
        if self.turns < MIN_RUNS:  # or else the whole loop may become one kernel
            template.request()
        return template

    def runner(self, steps: dict[Step, Placed[Template]], bindings: Bindings) -> Runner:
        table = Table(list(steps.values()))
        if self.turns == 1 or watch.is_on():  # the outer table writes that of a loop's body
            int(table)
        return table
