"""The reference back end: one FCompute call for each node, on NumPy or CuPy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import cast

from graphlab.blas import Immediate
from graphlab.context import activate
from graphlab.errors import MXNetError
from graphlab.executor import bodies
from graphlab.executor.bindings import Bindings
from graphlab.executor.frame import Frame
from graphlab.executor.memory import Arrangement, MemoryPlan
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.graph import Node
from graphlab.ir.lowering import Control, LibraryCall
from graphlab.ops.control import flows
from graphlab.ops.control import machine as machines

Runner = Callable[[Frame], None]


class Interpreter:
    """Runs anything, and fuses nothing. Other back ends leave it the steps that they cannot run."""

    name = "interpreter"
    fuses = False
    is_native = False
    """Whether it has vector loops that can read patchworks, and makes indexed writes in place."""

    def __init__(self, compile_: bodies.CompileBody, turns: int) -> None:
        """Each run of an executor runs the program `turns` times."""
        self.turns = turns
        self.interpreted_ops: set[str] = set()
        self.runs_from_python = False
        """Whether any step was left to this class."""
        self._compile = compile_
        self._flows: dict[Step, flows.Flow] = {}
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
        self.runs_from_python = True
        self.interpreted_ops.add(node.op.name)
        self.interpreted_ops.update(self._interpreted_within(step, bindings))
        if not isinstance(node.op.lowering, LibraryCall):
            return 0
        key = node.key, bindings.signature(step)
        if key not in self._workspaces:
            inputs, outputs = (list(map(bindings.stand_in, e)) for e in (step.inputs, step.outputs))
            self._workspaces[key] = node.op.FResourceRequest(inputs, outputs, node.attrs)
        return self._workspaces[key]

    def link(self, steps: Sequence[Step], bindings: Bindings) -> list[Runner]:
        """The calls that run the steps on a frame."""
        return [self.in_python(step, bindings, machines.Machine(Immediate())) for step in steps]

    def in_python(self, step: Step, bindings: Bindings, machine: machines.Machine) -> Runner:
        """The call for one step, with the machine that is to run it if it is a loop or a branch."""
        flow = self._flows.get(step)
        return _runner(step, bindings, functools.partial(flow.run, machine) if flow else None)

    def body_plans(self) -> dict[Node, list[MemoryPlan]]:
        """The plans of the prepared bodies, each of which has an arena of its own."""
        return {
            step.nodes[0]: [body.program.plan for body in self._bodies(step)]
            for step in self._flows
        }

    def _interpreted_within(self, step: Step, bindings: Bindings) -> list[str]:
        """Compile the step's bodies, if it has any, and give their interpreted ops."""
        node = step.nodes[0]
        if not (node.op and isinstance(node.op.lowering, Control)):
            return []
        if step not in self._flows:
            ctx = bindings.ctx
            body = functools.partial(
                bodies.CompiledBody, ctx=ctx, compile_=self._compile, runs=self.turns
            )
            load = flows.Load(body, in_place=ctx.device_type != "gpu")
            self._flows[step] = node.op.lowering.prepare(load, *node.inputs, **node.attrs)
        return [op for body in self._bodies(step) for op in body.program.interpreted_ops]

    def _bodies(self, step: Step) -> Sequence[bodies.CompiledBody]:
        return cast(
            "Sequence[bodies.CompiledBody]", self._flows[step].bodies if step in self._flows else ()
        )


def _runner(step: Step, bindings: Bindings, run_flow: Callable[..., None] | None) -> Runner:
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
            if run_flow:
                with activate(ctx):  # what a flow asks for, `Immediate` can do on any device
                    run_flow(inputs, outputs)
            else:
                compute(inputs, outputs, reqs, node.attrs, bindings.workspace(frame, step))
        except MXNetError as error:
            raise error._within(node.origin)  # noqa: B904 - the same error, with its traceback

    return run
