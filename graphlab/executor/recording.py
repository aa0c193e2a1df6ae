"""What the compiling back ends share: a step is recorded once, and placed in memory later."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from graphlab.blas.fortran import Array
from graphlab.executor import bodies
from graphlab.executor.bindings import FIXED, Bindings, Location
from graphlab.executor.interpret import Interpreter, Runner
from graphlab.executor.loop_bodies import is_reduced, trace_loop
from graphlab.executor.memory import Arrangement
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged, merge_small_steps
from graphlab.executor.words import Unsupported, scalar_bits
from graphlab.ir.compute import Req
from graphlab.ir.graph import Node, is_control, is_loop, is_patchwork, types_of
from graphlab.ir.loops import Instruction, Loop
from graphlab.ir.value import Origin
from graphlab.passes.fuse import loop_space


class _Template(Protocol):
    @property
    def workspace_bytes(self) -> int: ...


T = TypeVar("T", bound=_Template)


class Fused(NamedTuple):
    """A loop over `shape`, and for each of the step's outputs whether it is a reduction."""

    loop: Loop
    shape: tuple[int, ...]
    reduced: tuple[bool, ...]
    starts: tuple[tuple[tuple[int, ...], ...] | None, ...]
    """For each of the step's operands, where its pieces lie if it has any; None for a lookup."""


class Request(NamedTuple):
    """A step to record, with stand-ins for its operands. `added` outputs have the req kAddTo."""

    step: Step
    fused: Fused | None
    inputs: list[Array]
    outputs: list[Array]
    added: list[bool]


class Placed(NamedTuple, Generic[T]):
    """A step's template with the values of its bases. With no origin, it names a culprit itself."""

    template: T
    bases: list[Location]
    """The workspace, the operands, and then the bits of the scalar parameters."""
    origin: Origin | None


class CompilingBackend(Interpreter, Generic[T], abc.ABC):
    """Steps with equal work and layouts share a template. Those without one are interpreted."""

    fuses = True

    def __init__(self, compile_: bodies.CompileBody, turns: int) -> None:
        super().__init__(compile_, turns)
        self._printable: dict[Hashable, bool] = {}
        self._templates: dict[Hashable, T | None] = {}
        self._kinds: dict[Hashable, tuple[T, list[Location]] | None] = {}
        self._prepared: dict[Step, tuple[T, list[Location]]] = {}

    @abc.abstractmethod
    def can_print(self, instructions: tuple[Instruction, ...]) -> bool: ...

    @abc.abstractmethod
    def record(self, request: Request, bindings: Bindings) -> T:
        """The template, unless this raises `Unsupported`."""

    @abc.abstractmethod
    def runner(self, steps: dict[Step, Placed[T]], bindings: Bindings) -> Runner:
        """One call that runs these neighbouring steps."""

    def is_loop(self, node: Node) -> bool:
        if not is_loop(node):
            return False
        key = (node.key, *[entry.dtype for entry in node.inputs])
        if key not in self._printable:
            try:
                loop, _ = trace_loop([node], node.inputs, node.outputs, [False])
                self._printable[key] = self.can_print(loop.instructions)
            except (TypeError, AttributeError):  # the formula does more than call ufuncs
                self._printable[key] = False
        return self._printable[key]

    def merge(self, arrangement: Arrangement) -> Arrangement:
        return merge_small_steps(arrangement, self.is_loop, self.turns, has_lanes=self.is_native)

    def prepare(self, step: Step, bindings: Bindings) -> int:
        key = _work(step), bindings.signature(step)
        if (found := self._kinds.get(key)) is None and key not in self._kinds:
            found = self._kinds[key] = self._recorded(step, bindings, *key)
        if found is None:
            return super().prepare(step, bindings)
        self._prepared[step] = found
        return found[0].workspace_bytes

    def _recorded(
        self, step: Step, bindings: Bindings, work: Hashable, signature: Hashable
    ) -> tuple[T, list[Location]] | None:
        """The template and the bits of its parameters. Loops differing only in those share it."""
        if not self._is_recordable(step, bindings):
            return None
        added = [bindings.req(entry) is Req.kAddTo for entry in step.outputs]
        fused, parameters = None, []
        if work is not step and self.is_loop(step.nodes[0]):
            loop, scalars = trace_loop(step.nodes, step.operands, step.outputs, added)
            shape = cast("tuple[int, ...]", loop_space(step.nodes[0]))
            work = fused = Fused(loop, shape, tuple(map(is_reduced, step.outputs)), _starts(step))
            parameters = [(FIXED, scalar_bits(scalar)) for scalar in scalars]
        if (key := (work, signature)) not in self._templates:
            inputs, outputs = (list(map(bindings.stand_in, e)) for e in (step.inputs, step.outputs))
            try:
                request = Request(step, fused, inputs, outputs, added)
                self._templates[key] = self.record(request, bindings)
            except Unsupported:
                self._templates[key] = None
        template = self._templates[key]
        return None if template is None else (template, parameters)

    def _is_recordable(self, step: Step, bindings: Bindings) -> bool:
        """A loop is recorded if all of its steps are, though some may call back into Python."""
        self.interpreted_ops.update(self._interpreted_within(step, bindings))
        backends = [body.program._backend for body in self._bodies(step)]
        return not any(backend.runs_from_python for backend in backends)

    def link(self, steps: Sequence[Step], bindings: Bindings) -> list[Runner]:
        runners: list[Runner] = []
        for is_recorded, run in itertools.groupby(steps, key=self._prepared.__contains__):
            if is_recorded:
                runners.append(self.runner({s: self._placed(s, bindings) for s in run}, bindings))
            else:
                runners += super().link(list(run), bindings)
        return runners

    def _placed(self, step: Step, bindings: Bindings) -> Placed[T]:
        template, parameters = self._prepared[step]
        origin = None if isinstance(step, Merged) else step.nodes[0].origin
        return Placed(template, bindings.bases(step) + parameters, origin)


def _work(step: Step) -> Hashable:
    """Equal for steps that do the same to their operands. A large graph repeats a few."""
    node = step.nodes[0]
    if isinstance(step, Merged):
        return step
    if not is_loop(node):
        return step if is_control(node) else node.key
    operands = step.operands
    numbers = {entry: number for number, entry in enumerate(operands)}
    work: list[Hashable] = [_starts(step), *types_of(operands)] if step.is_patched else []
    for number, node in enumerate(step.nodes, len(operands)):
        work.append(node.key)
        work += map(numbers.get, node.inputs)
        numbers[node.outputs[0]] = number
    return *work, None, *map(numbers.get, step.outputs)


def _starts(step: Step) -> tuple[Any, ...]:
    return tuple(
        [x.node.attrs.get("starts") if is_patchwork(x.node) else () for x in step.operands]
    )
