"""Runs a program one step at a time, for the profiler and the NaN switch."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence

from graphlab.blas import Immediate
from graphlab.context import Buffer, Context
from graphlab.errors import NonFiniteError
from graphlab.executor.bindings import Bindings
from graphlab.executor.frame import Frame
from graphlab.executor.interpret import Interpreter
from graphlab.executor.schedule import Step, evaluate_step
from graphlab.ir import watch
from graphlab.ir.compute import Req
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, is_constant, is_control
from graphlab.ir.value import Origin
from graphlab.ops.control.machine import Machine


class Stepwise:
    """The same kernels on the same buffers as the program's own passes."""

    def __init__(self, steps: Sequence[Step], backend: Interpreter, bindings: Bindings) -> None:
        self._backend, self._bindings = backend, bindings
        self._runners = {step: backend.link([step], bindings)[0] for step in steps}
        self._shares = {step: _shares(step) for step in steps}
        # Inside an op, a rule may divide by zero and then discard the result. So only the values
        # that leave a user's node count.
        root = bindings.places.root
        self._checked = {*bindings.slots, *bindings.fixed} | {
            root(entry)
            for step in steps
            for node in step.nodes
            for entry in node.inputs
            if root(entry).node.origin != node.origin
        }

    def run(self, steps: Sequence[Step], frame: Frame) -> None:
        checks, seen = watch.stops_at_nan.get(), set[Entry]()
        for step in steps:
            if checks:
                self._check_operands(step, frame, seen)
                self._check_inside(step, frame)
            if is_control(step.nodes[0]) and watch.events is not None and not checks:
                machine = _TimedMachine(self._shares[step], self._bindings.ctx)
                self._backend.in_python(step, self._bindings, machine)(frame)
                continue
            run = functools.partial(self._runners[step], frame)
            watch.timed(run, self._shares[step], self._bindings.ctx)
            if checks:
                self._check_results(step, frame)

    def _check_operands(self, step: Step, frame: Frame, seen: set[Entry]) -> None:
        """What was wrong beforehand is not the step's fault."""
        array = functools.partial(self._bindings.array, frame)
        for root in step.roots:
            if root.node.op is None and not is_constant(root) and root not in seen:
                seen.add(root)
                watch.require_finite(array(root), f"the input {root.node.name!r}")
        for entry in step.outputs:
            if self._bindings.req(entry) is Req.kAddTo:
                watch.require_finite(array(entry), f"the array that {entry.node.origin} adds to")

    def _check_inside(self, step: Step, frame: Frame) -> None:
        """A fused step stores few of its values, so compute them all with array functions."""
        if len(step.nodes) == 1:
            return
        bindings = self._bindings
        inputs = [bindings.array(frame, entry) for entry in step.inputs]
        for entry, value in evaluate_step(bindings.ctx, step, bindings.places, inputs):
            self._check(entry, value)

    def _check_results(self, step: Step, frame: Frame) -> None:
        try:
            for entry in step.outputs:
                self._check(entry, self._bindings.array(frame, entry))
        except NonFiniteError as error:
            if not is_control(step.nodes[0]):
                raise
            raise self._first_in_loop(step, frame) or error from None

    def _first_in_loop(self, step: Step, frame: Frame) -> NonFiniteError | None:
        """Repeat a loop from Python, where its body is watched like any other program."""
        (run,) = Interpreter.link(self._backend, [step], self._bindings)
        try:
            run(frame)
        except NonFiniteError as error:
            return error
        return None

    def _check(self, entry: Entry, array: Buffer) -> None:
        if entry in self._checked:
            watch.require_finite(array, f"{entry.node.origin}: its result")


class _TimedMachine(Machine):
    """The steps of a body report to the profiler themselves. The copies are the loop's own work."""

    def __init__(self, shares: dict[Origin, float], ctx: Context) -> None:
        super().__init__(Immediate())
        self._shares, self._ctx = shares, ctx

    def copy(self, sources: Sequence[Buffer], targets: Sequence[Buffer]) -> None:
        if sources:
            watch.timed(functools.partial(super().copy, sources, targets), self._shares, self._ctx)


def _shares(step: Step) -> dict[Origin, float]:
    """Each user's node's part of the step's work. To copy an element counts like a flop."""
    if len(step.nodes) == 1:
        return {step.nodes[0].origin: 1.0}
    work = Counter[Origin]()
    for node in step.nodes:
        work[node.origin] += max(count_flops(node), node.outputs[0].size, 1)
    return {origin: float(count / work.total()) for origin, count in work.items()}
