"""The reference back end: one FCompute call for each node, on NumPy or CuPy."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from graphlab.errors import MXNetError
from graphlab.executor.bindings import Bindings
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.graph import Node
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.value import attrs_key

Runner = Callable[[], None]


class Interpreter:
    """Runs anything, and fuses nothing. Other back ends leave it the steps that they cannot run."""

    name = "interpreter"
    fuses = False

    def __init__(self) -> None:
        self.interpreted: list[Step] = []
        self._workspaces: dict[Hashable, int] = {}

    def is_loop(self, node: Node) -> bool:
        """Whether the node can be part of a fused loop."""
        return False

    def prepare(self, step: Step, bindings: Bindings) -> int:
        """Get ready to run the step, and give the bytes of workspace that it needs."""
        (node,) = step.nodes
        assert node.op
        self.interpreted.append(step)
        if not isinstance(node.op.lowering, LibraryCall):
            return 0
        key = (node.op, attrs_key(node.attrs), bindings.signature(step))
        if key not in self._workspaces:
            inputs, outputs = (list(map(bindings.stand_in, e)) for e in (step.inputs, step.outputs))
            self._workspaces[key] = node.op.FResourceRequest(inputs, outputs, node.attrs)
        return self._workspaces[key]

    def link(self, steps: Sequence[Step], bindings: Bindings) -> list[Runner]:
        """The calls that run the steps on their planned buffers."""
        return [_runner(step, bindings) for step in steps]


def _runner(step: Step, bindings: Bindings) -> Runner:
    (node,) = step.nodes
    assert node.op
    compute = node.op.FCompute[bindings.ctx.device_type]
    inputs, outputs = (list(map(bindings.array, e)) for e in (step.inputs, step.outputs))
    reqs = [
        Req.kWriteInplace if bindings.overwrites_input(entry) else bindings.req(entry)
        for entry in step.outputs
    ]
    attrs, origin, workspace = node.attrs, node.origin, bindings.workspace(step)

    def run() -> None:
        try:
            compute(inputs, outputs, reqs, attrs, workspace)
        except MXNetError as error:
            raise error.within(origin)  # noqa: B904 - the same error, with its traceback

    return run
