"""How loops and branches run, in eager mode and on every back end: as requests to a `Machine`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from graphlab.blas import Immediate
from graphlab.context import Buffer, activate, allocate, context_of
from graphlab.ir.compute import Tensor
from graphlab.ir.graph import Entry
from graphlab.ir.lowering import Control
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import Body, Routine, like, split, traced, turn_inputs
from graphlab.ops.control.in_place import out_of_branches
from graphlab.ops.control.machine import Machine
from graphlab.ops.control.writes import Write, writes_between

_T = TypeVar("_T")
_Placed = Callable[[Sequence[Buffer]], list[Buffer]]


class Load(NamedTuple):
    """How a flow gets its routines ready to run."""

    body: Callable[[Routine], Any]
    in_place: bool = False
    """Whether the machine can `scatter`."""


class Flow:
    """One node, ready to run. It is made from a `Load`, the operands' types and the parameters."""

    bodies: Sequence[Body] = ()

    def run(self, machine: Machine, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        raise NotImplementedError


class _Twins:
    """The buffers of a loop's old states and of its new ones. In odd turns, those of a large state
    change places, which saves copying it back."""

    def __init__(self, machine: Machine, old: Sequence[Buffer], new: Sequence[Buffer]) -> None:
        self._old, self._new, self._is_odd = old, new, np.zeros((), bool)
        large = [pair for pair in zip(old, new, strict=True) if machine.is_lent(*pair)]
        self._others = {id(x): y for pair in large for x, y in (pair, pair[::-1])}
        if large:
            machine.lib.fill(self._is_odd, 0)

    def use(self, machine: Machine, action: Callable[[_Placed], None]) -> None:
        """Call the action with a function that puts buffers in their current places."""
        if self._others:
            machine.branch(self._is_odd, lambda: action(self._swapped), lambda: action(list))
        else:
            action(list)

    def pass_on(self, machine: Machine) -> None:
        """Make the new states the old ones."""
        machine.copy(self._swapped(self._new), self._old)  # which skips a copy onto itself
        if self._others:
            machine.lib.map(np.logical_not, self._is_odd, self._is_odd)

    def _swapped(self, buffers: Sequence[Buffer]) -> list[Buffer]:
        return [self._others.get(id(x), x) for x in buffers]


class Loop(Flow):
    """A scan that keeps no history."""

    def __init__(
        self,
        load: Load,
        *operands: Value,
        body: Callable[..., Sequence[Value]],
        num_data: int,
        num_states: int,
        num_stacked: int,
        reverse: bool,
        turns: int | None = None,
    ) -> None:
        self._counts, self._order = (num_data, num_states, num_stacked), -1 if reverse else 1
        graph = traced(body, turn_inputs(operands, num_data))
        results = out_of_branches(graph.outputs, graph.nodes) if load.in_place else graph.outputs
        stacked, updated, terms = split(results, num_stacked, num_states)
        # The results that outlast a turn are the states and then the sums, which start as zeros.
        pairs = itertools.zip_longest(split(graph.inputs, num_data, num_states)[1], updated + terms)
        with Tracer(differentiable=True):
            self._writes = [writes_between(x, y) if load.in_place else [] for x, y in pairs]
        pieces = [x for writes in self._writes for w in writes for x in w.parts]
        updated, terms = (self._whole(updated), self._whole(terms, num_states))
        graph = Subgraph(graph.inputs, [*stacked, *updated, *cast(list[Entry], pieces), *terms])
        self.bodies = [
            load.body(Routine(graph, len(terms), turns or operands[0].shape[0], num_data))
        ]

    def _whole(self, items: Sequence[_T], first: int = 0) -> list[_T]:
        """Of items for the lasting results from `first` on, those not changed in place."""
        return [x for x, writes in zip(items, self._writes[first:], strict=False) if not writes]

    def run(self, machine: Machine, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        (body,), (num_data, num_states, num_stacked) = self.bodies, self._counts
        data, starts, closed = split(inputs, num_data, num_states)
        rows, states, constants = split(body.inputs, num_data, num_states)
        replaced, num_sums = self._whole(states), body.routine.num_sums
        own = body.outputs[num_stacked:]
        updated, pieces, own_sums = split(own, len(replaced), len(own) - len(replaced) - num_sums)
        stacks, lasts, totals = split(outputs, num_stacked, num_states)
        data, stacks = ([x[:: self._order] for x in arrays] for arrays in (data, stacks))
        spare = iter(own_sums)
        pairs = zip(totals, self._writes[num_states:], strict=True)
        sums = [total if writes else next(spare) for total, writes in pairs]

        twins = _Twins(machine, replaced, updated)

        def turn(machine: Machine, index: int) -> None:
            def enter(placed: _Placed) -> None:
                results = [*(y[index, ...] for y in stacks), *placed(own)]
                machine.enter(body, [*given, *placed(states), *constants], results)

            given = machine.bring([x[index, ...] for x in data], rows)
            twins.use(machine, enter)
            twins.pass_on(machine)
            rest = iter(pieces)
            for array, writes in zip(states + sums, self._writes, strict=True):
                for write in writes:
                    _make(machine, write, array, *itertools.islice(rest, len(write.parts)))

        constants = machine.bring(closed, constants)
        machine.copy(starts, states)
        for total in sums:
            machine.lib.fill(total, 0)
        lasting = states + constants + sums
        if data:
            machine.repeat(len(data[0]), turn, body, data + stacks, lasting)
        else:
            machine.repeat_while(states[0], turn, body, lasting)
        twins.use(machine, lambda placed: machine.copy(placed(states) + sums, lasts + totals))


def _make(machine: Machine, write: Write, array: Buffer, update: Buffer, *rest: Buffer) -> None:
    """The write, with buffers for its parts."""
    indices, target = rest[: len(write.indices)], array.transpose(write.axes)
    scatter = functools.partial(machine.scatter, write.move, target, update, indices, write.origin)
    if write.flag is None:
        scatter()
    else:
        machine.branch(rest[-1], scatter, lambda: None)


class Branch(Flow):
    """The first body if the first operand is true, or else the second."""

    def __init__(self, load: Load, *operands: Value, body: Subgraph, body1: Subgraph) -> None:
        inputs = list(map(like, operands[1:]))
        self.bodies = [load.body(Routine(traced(arm, inputs))) for arm in (body, body1)]

    def run(self, machine: Machine, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        def take(arm: Body) -> None:
            machine.enter(arm, machine.bring(inputs[1:], arm.inputs), outputs)

        machine.branch(inputs[0], *(functools.partial(take, arm) for arm in self.bodies))


def run_eagerly(op: Op, operands: Sequence[Buffer], **attrs: Any) -> tuple[Buffer, ...]:
    """The kernel of an op whose lowering is `Control`."""
    ctx = context_of(operands[0])
    results = [allocate(ctx, cast(Any, shape), dtype) for shape, dtype in op.infer(operands, attrs)]
    load = Load(functools.partial(Body, ctx=ctx))
    flow = cast(Control, op.lowering).prepare(load, *map(Tensor, operands), **attrs)
    with activate(ctx):
        flow.run(Machine(Immediate()), operands, results)
    return tuple(results)
