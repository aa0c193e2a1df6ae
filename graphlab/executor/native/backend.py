"""Turns steps into one table of records, which the driver runs in a single call."""

from __future__ import annotations

from typing import cast

from graphlab.blas.fortran import Array
from graphlab.context import cpu
from graphlab.executor.bindings import Bindings
from graphlab.executor.interpret import Runner
from graphlab.executor.native import (
    exponential,
    functions,
    indexed,
    machine,
    ordering,
    running,
    small,
)
from graphlab.executor.native.fused import record_loop
from graphlab.executor.native.table import Table, Template
from graphlab.executor.native.tiled import TiledRecorder
from graphlab.executor.recording import CompilingBackend, Placed, Request
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import MIN_RUNS, Merged
from graphlab.executor.words import Unsupported
from graphlab.ir import watch
from graphlab.ir.compute import call_kernel, evaluate
from graphlab.ir.graph import is_control, types_of
from graphlab.ir.lowering import (
    BlockExponential,
    Contest,
    Control,
    Exponential,
    Indexed,
    LibraryCall,
    Ordering,
    Running,
    Search,
    Sort,
    Writing,
)
from graphlab.ir.op import Op


class Native(CompilingBackend[Template]):
    """Generated kernels through LLVM, and direct calls of BLAS and LAPACK."""

    name = "native"
    is_native = True
    can_print = staticmethod(functions.supports)

    def record(self, request: Request, bindings: Bindings) -> Template:
        try:
            template = self._natively(request, bindings)
        except Unsupported:
            template = self._by_callback(request)
        if self.turns < MIN_RUNS:  # or else the whole loop may become one kernel
            template.request()
        return template

    def _by_callback(self, request: Request) -> Template:
        """One op that needs Python does not send the rest of its loop there.

        The user's code does, since no thread can fork while native code runs.
        """
        step, _, inputs, outputs, added = request
        node, lib = step.nodes[0], TiledRecorder(inputs + outputs)
        op, attrs, types = cast(Op, node.op), node.attrs, types_of(node.outputs)
        is_users = not op.is_builtin or op.effects.stateful or "op_type" in attrs
        if self.turns == 1 or len(step.nodes) > 1 or is_control(node) or is_users:
            raise Unsupported
        count = len(inputs)

        def run(*arrays: Array) -> None:
            results = evaluate(op, cpu(), arrays[:count], attrs, types)
            for out, result, add in zip(arrays[count:], results, added, strict=True):
                out[...] = out + result if add else result

        lib.call_back(run, *inputs, *outputs)
        self.interpreted_ops.add(op.name)
        return lib.finish()

    def _natively(self, request: Request, bindings: Bindings) -> Template:
        step, fused, inputs, outputs, added = request
        node, arrays = step.nodes[0], inputs + outputs
        lowering, lib = node.op and node.op.lowering, TiledRecorder(arrays)
        lib.runs = self.turns
        if isinstance(step, Merged):
            small.record_merged(lib, step, bindings, arrays)
        elif fused:
            record_loop(lib, fused, inputs, outputs, added)
        elif isinstance(lowering, LibraryCall):
            lib.accumulate = any(added)
            call_kernel(lowering, lib, inputs, outputs, node.attrs)
        elif isinstance(lowering, Indexed):
            indexed.record_indexed(lib, arrays, lowering)
        elif isinstance(lowering, Writing):
            (data, flag, update, *indices), (out,) = inputs, outputs
            lib.take_over(data, out)
            write = node.attrs["move"], out.transpose(node.attrs["axes"]), update, indices
            lib.branch(flag, lambda: indexed.record_write(lib, *write), lambda: None)
        elif isinstance(lowering, Contest):
            indexed.record_contest(lib, arrays, node.attrs.get("combine"))
        elif isinstance(lowering, Running):
            running.record_running(lib, *arrays, combine=lowering.combine.__name__)
        elif isinstance(lowering, Sort):
            ordering.record_sort(lib, *arrays)
        elif isinstance(lowering, Ordering):
            ordering.record_argsort(lib, *arrays, descending=node.attrs["descending"])
        elif isinstance(lowering, Search):
            ordering.record_search(lib, *arrays, side=node.attrs["side"])
        elif isinstance(lowering, Exponential):
            exponential.record_expm(lib, *arrays, of_blocks=isinstance(lowering, BlockExponential))
        elif isinstance(lowering, Control):
            lib.keep(flow := self._flows[step])
            flow.run(machine.NativeMachine(lib), inputs, outputs)
        else:
            raise Unsupported
        return lib.finish()

    def runner(self, steps: dict[Step, Placed[Template]], bindings: Bindings) -> Runner:
        table = Table(list(steps.values()))
        if self.turns == 1 or watch.is_on():  # the outer table writes that of a loop's body
            int(table)
        return table
