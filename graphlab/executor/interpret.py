"""The reference back end: one FCompute call for each node, on NumPy or CuPy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence

from graphlab.blas import Immediate
from graphlab.context import activate
from graphlab.errors import MXNetError
from graphlab.executor.bindings import Bindings
from graphlab.executor.frame import Frame
from graphlab.executor.memory import Arrangement, MemoryPlan
from graphlab.executor.scan import CompileBody, CompiledScan, repeat_in_python
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.graph import Node
from graphlab.ir.lowering import LibraryCall, Scan
from graphlab.ir.value import attrs_key

Runner = Callable[[Frame], None]


class Interpreter:
    """Runs anything, and fuses nothing. Other back ends leave it the steps that they cannot run."""

    name = "interpreter"
    fuses = False

    def __init__(self, compile_: CompileBody, turns: int) -> None:
        """Each run of an executor runs the program `turns` times."""
        self.turns = turns
        self.interpreted_ops: set[str] = set()
        self._compile = compile_
        self._scans: dict[Step, CompiledScan] = {}
        self._workspaces: dict[Hashable, int] = {}

    def is_loop(self, node: Node) -> bool:
        """Whether the node can be part of a fused loop."""
        return False

    def merge(self, arrangement: Arrangement) -> Arrangement:
        """The steps, some of them joined into larger ones that this back end can run."""
        return arrangement

    def prepare(self, step: Step, bindings: Bindings) -> int:
        """Get ready to run the step, and give the bytes of workspace that it needs."""
        (node,) = step.nodes
        assert node.op
        self.interpreted_ops.add(node.op.name)
        if isinstance(node.op.lowering, Scan):
            self.interpreted_ops.update(self._scan(step, bindings).program.interpreted_ops)
        if not isinstance(node.op.lowering, LibraryCall):
            return 0
        key = (node.op, attrs_key(node.attrs), bindings.signature(step))
        if key not in self._workspaces:
            inputs, outputs = (list(map(bindings.stand_in, e)) for e in (step.inputs, step.outputs))
            self._workspaces[key] = node.op.FResourceRequest(inputs, outputs, node.attrs)
        return self._workspaces[key]

    def link(self, steps: Sequence[Step], bindings: Bindings) -> list[Runner]:
        """The calls that run the steps on a frame."""
        return [_runner(step, bindings, self._scans.get(step)) for step in steps]

    def body_plans(self) -> dict[Node, MemoryPlan]:
        """The plan of each prepared loop's body, which has an arena of its own."""
        return {step.nodes[0]: scan.program.plan for step, scan in self._scans.items()}

    def _scan(self, step: Step, bindings: Bindings) -> CompiledScan:
        if step not in self._scans:
            self._scans[step] = CompiledScan(step.nodes[0], bindings.ctx, self._compile, self.turns)
        return self._scans[step]


def _runner(step: Step, bindings: Bindings, scan: CompiledScan | None) -> Runner:
    (node,) = step.nodes
    assert node.op
    ctx = bindings.ctx
    compute = node.op.FCompute[ctx.device_type]
    reqs = [
        Req.kWriteInplace if bindings.overwrites_input(entry) else bindings.req(entry)
        for entry in step.outputs
    ]

    def run(frame: Frame) -> None:
        inputs = [bindings.array(frame, entry) for entry in step.inputs]
        outputs = [bindings.array(frame, entry) for entry in step.outputs]
        try:
            if scan:
                body = functools.partial(scan.program.forward, scan.frame)
                with activate(ctx):  # what a scan asks for, `Immediate` can do on any device
                    scan.run(Immediate(), inputs, outputs, repeat_in_python, body)
            else:
                compute(inputs, outputs, reqs, node.attrs, bindings.workspace(frame, step))
        except MXNetError as error:
            raise error._within(node.origin)  # noqa: B904 - the same error, with its traceback

    return run
