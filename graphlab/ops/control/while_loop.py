"""The primitive that loops while a flag is up, and its gradients.

Once the loop has run, it equals a scan that is long enough and whose spare turns do nothing. So
its gradient is that of such a scan, in a graph whose length `CAPACITY` is set only as it runs.
"""

import functools
from collections.abc import Sequence
from typing import Any, cast

from graphlab.blas import Immediate
from graphlab.context import Buffer
from graphlab.errors import ArgumentError, DTypeError
from graphlab.ir import dims
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BOOL, INT64, DType, Promoting, common_dtype
from graphlab.ir.graph import Entry, Node
from graphlab.ir.lowering import Control
from graphlab.ir.op import Op
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import CAPACITY, Subgraph
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.bodies import (
    Body,
    Routine,
    check_count,
    flops_of,
    like,
    numbered,
    pulled_back,
    row_of,
    split,
    traced,
)
from graphlab.ops.control.cond import cond
from graphlab.ops.control.flows import Flow, Load, Loop, run_eagerly
from graphlab.ops.control.machine import Machine
from graphlab.ops.control.scan import blank_rows, example_body, scan, state_shapes, state_types
from graphlab.ops.creation.filled import scalar, zeros_like
from graphlab.ops.pointwise import binary, logic

_PRESUMED_TURNS = 64
"""The body is compiled as for a scan of this length."""

_MIN_CAPACITY = 8


def _check_body(operands: Sequence[Any], body: Subgraph, num_states: int) -> None:
    check_count(operands, body)
    if not 0 < num_states == len(body.outputs) <= len(operands):
        raise ArgumentError("the body must have an output for the flag and for each other state")


def _while_types(*dtypes: DType, body: Subgraph, num_states: int, **_: int) -> list[DType]:
    _check_body(dtypes, body, num_states)
    if dtypes[0] != BOOL:
        raise DTypeError(f"the flag must be bool, not {dtypes[0]}")
    return [*state_types(dtypes[:num_states], body.dtypes(dtypes)), INT64]


def _while_shapes(solver: Solver, *shapes: Shape, body: Subgraph, num_states: int) -> list[Shape]:
    _check_body(shapes, body, num_states)
    solver.equal_shapes(shapes[0], (), "the flag must be 0-d")
    return [*state_shapes(solver, shapes[:num_states], body.shapes(solver, shapes)), ()]


def _prepare(load: Load, *operands: Value, body: Subgraph, num_states: int, **_: int) -> Flow:
    def counted(*values: Value) -> list[Value]:
        return [*body(*values), scalar(value=1, dtype=INT64)]

    counts = {"num_data": 0, "num_states": num_states, "num_stacked": 0}
    return Loop(load, *operands, body=counted, **counts, reverse=False, turns=_PRESUMED_TURNS)


def _example_body() -> Subgraph:
    """Counts down, and meanwhile updates a state."""
    step, (flag, left) = example_body(with_sum=False), (Node(None, name=n) for n in ("go", "left"))
    x, state, weight = step.inputs
    fewer = Node(binary.add.with_scalar, left.outputs, {"scalar": -1}).outputs
    zero = Node(scalar, [], {"value": 0, "dtype": INT64}).outputs
    more = Node(logic.greater, [*fewer, *zero]).outputs
    inputs = [*flag.outputs, *left.outputs, state, x, weight]
    return Subgraph(inputs, [*more, *fewer, step.outputs[1]])


@primitive(
    "_gl_while",
    lowering=Control(_prepare),
    flops=lambda out, *x, body, costed_turns: costed_turns * flops_of(body, list(map(like, x))),
    outputs=lambda *, body, num_states: numbered(num_states + 1, body),
    shape=_while_shapes,
    dtypes=Promoting(_while_types),
    samples=[
        sample(
            integer(1, 2, (), BOOL),
            integer(2, 5, (), INT64),
            *[(3,), (3,), (1,)],
            body=_example_body(),
            num_states=3,
        )
    ],
)
def while_loop(
    *operands: Buffer, body: Subgraph, num_states: int, costed_turns: int = 1
) -> tuple[Buffer, ...]:
    """Replace the states with `body(*states, *constants)` for as long as the first state is true.

    The results are the last states and the number of turns. A cost counts `costed_turns`.
    """
    attrs = {"body": body, "num_states": num_states, "costed_turns": costed_turns}
    return run_eagerly(while_loop, operands, **attrs)


def _as_scan(
    body: Subgraph, operands: Sequence[Value], num_states: int, length: Size
) -> list[Value]:
    """The states after a scan whose turns do nothing once the flag is down, and then the stacks.

    After the states the body may give rows to stack, which are zeros in those turns.
    """
    rows, active = blank_rows(length), traced(body, list(map(like, operands)))
    unused = active.outputs[num_states:]
    idle = traced(lambda *x: [*x[:num_states], *map(zeros_like, unused)], active.inputs)
    num_stacked = len(body.outputs) - num_states

    def turn(_: Value, *values: Value) -> list[Value]:
        states, outputs = split(cond.all(values[0], *values, body=active, body1=idle), num_states)
        return outputs + states

    step = traced(turn, [row_of(rows), *map(like, operands)])
    counts = {"num_data": 1, "num_states": num_states, "num_stacked": num_stacked}
    stacks, states, _ = split(
        scan.all(rows, *operands, body=step, **counts), num_stacked, num_states
    )
    return states + stacks


def bounded_loop(
    body: Subgraph, operands: Sequence[Value], num_states: int, limit: int
) -> Sequence[Value]:
    """Like `_as_scan`, but if there is nothing to stack it ends with the last turn that runs."""
    if len(body.outputs) > num_states:
        return _as_scan(body, operands, num_states, limit)

    def turn(flag: Value, left: Value, *values: Value) -> list[Value]:
        flag, *states = body(flag, *values)
        return [flag & (left > 1), left - 1, *states]

    left = scalar(value=limit, dtype=INT64)
    values = [operands[0] & (left > 0), left, *operands[1:]]
    step = traced(turn, list(map(like, values)))
    flag, _, *states, _ = while_loop.all(
        *values, body=step, num_states=num_states + 1, costed_turns=limit
    )
    return [flag, *states]


@while_loop.gradients
def _while_gradients(
    needed: tuple[bool, ...], grad: Any, out: Any, *operands: Value, **attrs: Any
) -> list[Value | None]:
    body, num_states = attrs["body"], attrs["num_states"]
    padded = traced(lambda *x: _as_scan(body, x, num_states, CAPACITY), list(map(like, operands)))
    return _through(padded, out[-1], operands, grad[:-1], needed, attrs["costed_turns"])


def with_capacity(body: Subgraph, capacity: int) -> Subgraph:
    """Only the graph's own nodes have that size. Within their subgraphs it is another loop's."""
    values = dict.fromkeys(dims.names_in(CAPACITY), capacity)

    def rebuild(node: Node, op: Op, attrs: Attrs, inputs: list[Entry]) -> Sequence[Entry]:
        attrs = {name: dims.substitute(value, values) for name, value in attrs.items()}
        return Node(op, inputs, attrs, name=node.name, origin=node.origin).outputs

    return body.rebuilt(rebuild)


class _Sized(Flow):
    """Loads the body for each capacity when that is first needed. Capacities are powers of two."""

    def __init__(self, load: Load, _: Value, *operands: Value, body: Subgraph, **__: int) -> None:
        inputs, numpy_shapes = list(map(like, operands)), is_np_shape()

        @functools.cache
        def body_for(capacity: int) -> Body:
            with np_shape(numpy_shapes):
                graph = traced(with_capacity(body, capacity), inputs)
                return cast(Body, load.body(Routine(graph)))

        self._body_for = body_for

    def run(self, machine: Machine, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        machine.call(self._run, *inputs, *outputs)

    def _run(self, turns: Buffer, *arrays: Buffer) -> None:
        body = self._body_for(1 << (max(int(turns), _MIN_CAPACITY) - 1).bit_length())
        machine, (inputs, outputs) = Machine(Immediate()), split(arrays, len(body.inputs))
        machine.enter(body, machine.bring(inputs, body.inputs), outputs)


def _sized_types(turns: DType, *dtypes: DType, body: Subgraph, **_: int) -> list[DType]:
    check_count(dtypes, body)
    common_dtype([turns], [INT64])
    return body.dtypes(dtypes)


def _sized_shapes(solver: Solver, turns: Shape, *shapes: Shape, body: Subgraph) -> list[Shape]:
    check_count(shapes, body)
    solver.equal_shapes(turns, (), "the number of turns must be 0-d")
    return with_capacity(body, _MIN_CAPACITY).shapes(solver, shapes)


def _sized_flops(out: Any, _: Value, *operands: Value, body: Subgraph, costed_turns: int) -> Any:
    return flops_of(with_capacity(body, costed_turns), list(map(like, operands)))


@primitive(
    "_gl_sized",
    lowering=Control(_Sized),
    flops=_sized_flops,
    outputs=lambda *, body: numbered(len(body.outputs), body),
    shape=_sized_shapes,
    dtypes=Promoting(_sized_types),
    samples=[sample(integer(0, 5, (), INT64), (3,), (3,), (1,), body=example_body(with_sum=False))],
)
def sized(
    turns: Buffer, *operands: Buffer, body: Subgraph, costed_turns: int = 1
) -> tuple[Buffer, ...]:
    """`body(*operands)`, in which the size `_capacity` is some number from `turns` upwards.

    The results must be the same for any such number. A cost takes it to be `costed_turns`.
    """
    return run_eagerly(sized, [turns, *operands], body=body, costed_turns=costed_turns)


@sized.gradients
def _sized_gradients(
    needed: tuple[bool, ...], grad: Any, out: Any, turns: Value, *operands: Value, **attrs: Any
) -> list[Value | None]:
    found = _through(attrs["body"], turns, operands, grad, needed[1:], attrs["costed_turns"])
    return [None, *found]


def _through(
    body: Subgraph,
    turns: Value,
    operands: Sequence[Value],
    grad: Any,
    needed: Sequence[bool],
    costed_turns: int,
) -> list[Value | None]:
    """The cotangents of the operands of a body that depends on the capacity."""
    (backward,), inputs, reached = pulled_back([body], operands, grad, needed)
    results = sized.all(turns, *inputs, body=backward, costed_turns=costed_turns) if reached else ()
    found = dict(zip(reached, results, strict=True))
    return [found.get(position) for position in range(len(operands))]
