"""The primitive that loops over the first axis, and its gradient."""

from collections.abc import Sequence
from typing import Any, cast

from graphlab.context import Buffer
from graphlab.errors import DTypeError, ShapeError
from graphlab.ir.declare import make_op, primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BOOL, FLOAT16, DType, Promoting, accumulator_dtype, is_inexact
from graphlab.ir.graph import Entry, Node
from graphlab.ir.lowering import Control
from graphlab.ir.reverse import backpropagate
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import CAPACITY, Subgraph
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import (
    check_count,
    flops_of,
    inner_tracer,
    like,
    numbered,
    row_of,
    split,
    turn_inputs,
)
from graphlab.ops.control.flows import Load, Loop, run_eagerly
from graphlab.ops.control.machine import Machine
from graphlab.ops.creation.filled import zeros, zeros_like
from graphlab.ops.pointwise import binary, unary

_MAX_NARROW_TURNS = 1024
"""A float32 gradient is summed in float64 past this. Until then gemm can add to it directly."""


def blank_rows(count: Size) -> Value:
    """Data that takes no memory, for a scan that needs only a length."""
    return zeros(shape=(count,), dtype=BOOL)


def example_body(*, with_sum: bool) -> Subgraph:
    x, state, weight = (Node(None, name=name).outputs[0] for name in ("x", "state", "weight"))
    (product,) = Node(binary.multiply.broadcast, [state, weight]).outputs
    (total,) = Node(binary.add.broadcast, [x, product]).outputs
    (updated,) = Node(unary.tanh, [total]).outputs
    return Subgraph([x, state, weight], [total, updated, *[product] * with_sum])


def scan_ranks(ranks: Ranks, *, body: Subgraph, num_data: int) -> Ranks:
    extra = [int(position < num_data) for position in range(len(body.inputs))]
    if len(ranks) < len(extra):
        return ranks

    def shifted(items: Ranks, sign: int) -> Ranks:
        return [None if r is None else r + sign * n for r, n in zip(items, extra, strict=False)]

    return shifted(body.input_ranks(shifted(ranks, -1)), 1)


def state_types(states: Sequence[DType], updated: Sequence[DType]) -> Sequence[DType]:
    for old, new in zip(states, updated, strict=False):
        if old != new:
            raise DTypeError(f"a state starts as {old}, but the body makes it {new}")
    return states


def state_shapes(
    solver: Solver, states: Sequence[Shape], updated: Sequence[Shape]
) -> Sequence[Shape]:
    for position, pair in enumerate(zip(states, updated, strict=True)):
        solver.equal_shapes(*pair, f"state {position} must match what the body makes of it")
    return states


def scan_types(*dtypes: DType, body: Subgraph, **counts: Any) -> Any:
    check_count(dtypes, body)
    states = split(dtypes, counts["num_data"], counts["num_states"])[1]
    results = body.dtypes(dtypes)
    return [*results, *state_types(states, results[counts["num_stacked"] :])]


def scan_shapes(solver: Solver, *shapes: Shape, body: Subgraph, **counts: Any) -> list[Shape]:
    check_count(shapes, body)
    data, states, constants = split(shapes, counts["num_data"], counts["num_states"])
    if not data or not all(data):
        raise ShapeError("the data must have a first axis to loop over")
    steps = data[0][0]
    for shape in data:
        solver.equal(steps, shape[0], "all data must have the same number of steps")
    results = body.shapes(solver, [*(shape[1:] for shape in data), *states, *constants])
    stacked, updated, sums = split(results, counts["num_stacked"], len(states))
    state_shapes(solver, states, updated)
    return [*((steps, *s) for s in stacked), *states, *sums, *((steps, *s) for s in states)]


def _scan_flops(out: Any, *operands: Value, body: Subgraph, num_data: int) -> Any:
    inputs = turn_inputs(operands, num_data)
    return operands[0].shape[0] * flops_of(body, inputs)


class _WithHistory(Loop):
    """The history is more stacks."""

    def __init__(self, load: Load, *operands: Value, body: Subgraph, **attrs: Any) -> None:
        states = split(body.inputs, attrs["num_data"], attrs["num_states"])[1]
        self._first_history = len(body.outputs)
        attrs["num_stacked"] += len(states)
        keeping = Subgraph(body.inputs, [*states, *body.outputs])
        super().__init__(load, *operands, body=keeping, **attrs)

    def run(self, machine: Machine, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        results, history = split(outputs, self._first_history)
        super().run(machine, inputs, history + results)


@primitive(
    "_gl_scan",
    lowering=Control(_WithHistory),
    flops=_scan_flops,
    outputs=lambda *, body, num_states: numbered(len(body.outputs) + num_states, body),
    shape=scan_shapes,
    ranks=scan_ranks,
    dtypes=Promoting(scan_types),
    samples=[
        sample(
            (4, 3),
            (3,),
            (1,),
            body=example_body(with_sum=True),
            num_data=1,
            num_states=1,
            num_stacked=1,
            reverse=True,
        )
    ],
)
def scan(
    *operands: Buffer,
    body: Subgraph,
    num_data: int,
    num_states: int,
    num_stacked: int,
    reverse: bool = False,
) -> tuple[Buffer, ...]:
    """Run `body` for each index of the data's first axis, from the last if `reverse`.

    The operands are data, states and constants. The body takes a row of each datum, the states
    and the constants, and gives rows to stack, new states, and terms to sum. The results are the
    stacks, the last states, the sums, and the stacked states that each step started from.
    """
    counts = {"num_data": num_data, "num_states": num_states, "num_stacked": num_stacked}
    return run_eagerly(scan, operands, body=body, **counts, reverse=reverse)


def _run_bare(*operands: Buffer, **attrs: Any) -> tuple[Buffer, ...]:
    return run_eagerly(bare_scan, operands, **attrs)


bare_scan = make_op(
    scan.name,
    _run_bare,
    Control(Loop),
    flops=_scan_flops,
    outputs=lambda **attrs: numbered(len(attrs["body"].outputs), attrs["body"]),
    shape=lambda solver, *x, **a: scan_shapes(solver, *x, **a)[: len(a["body"].outputs)],
    dtypes=lambda *x, **a: scan_types(*x, **a)[: len(a["body"].outputs)],
)
"""A scan without the history, which is what programs run."""


@scan.gradients
def _scan_gradients(
    needed: tuple[bool, ...], grad: Any, out: Any, *operands: Value, body: Subgraph, **attrs: Any
) -> list[Value | None]:
    # A scan in the other direction, whose body repeats one step and pulls cotangents through it.
    num_data, num_states, num_stacked = attrs["num_data"], attrs["num_states"], attrs["num_stacked"]
    counts = num_stacked, num_states, len(body.outputs) - num_stacked - num_states
    grads, outs = (x if isinstance(x, tuple) else (x,) for x in (grad, out))
    data, states, constants = split(operands, num_data, num_states)
    stack_grads, last_grads, sum_grads, history_grads = split(grads, *counts)

    rows: list[tuple[Entry, Value]] = []
    fixed: list[tuple[Entry, Value]] = []

    def bring(values: Sequence[Any], pairs: list[tuple[Entry, Value]]) -> list[Any]:
        """A variable of the new body for each value that is not None."""
        make = row_of if pairs is rows else like
        variables = [None if value is None else make(value) for value in values]
        pairs += [(v, x) for v, x in zip(variables, values, strict=True) if v is not None]
        return variables

    inputs = bring([*data, *split(outs, *counts)[3]], rows) + bring(constants, fixed)
    stack_heads, sum_heads = bring(stack_grads, rows), bring(sum_grads, fixed)
    extras = bring(history_grads, rows)
    inexact = [num_data + i for i, state in enumerate(states) if is_inexact(state.dtype)]
    wanted = [i for i, need in enumerate(needed) if need or i in inexact]
    # A state that no cotangent reaches carries none, since its zeros could meet an infinite slope.
    reached = {i for i in range(num_states) if last_grads[i] is not None or extras[i] is not None}
    with inner_tracer():
        outputs = cast(list[Entry], body(*inputs))
        while True:
            carries = {i: like(states[i]) for i in sorted(reached)}
            heads = [*stack_heads, *map(carries.get, range(num_states)), *sum_heads]
            seeds = [(y, head) for y, head in zip(outputs, heads, strict=True) if head is not None]
            cotangents = backpropagate(seeds, [inputs[i] for i in wanted])
            found = {i: g for i, g in zip(wanted, cotangents, strict=True) if g is not None}
            reached.update(i - num_data for i in inexact if i in found)
            if len(reached) == len(carries):
                break
        for i, carry in carries.items():
            terms = [g for g in (found.get(num_data + i), extras[i]) if g is not None]
            found[num_data + i] = sum(terms[1:], terms[0]) if terms else zeros_like(carry)
        turns = data[0].shape[0]
        is_long = turns > _MAX_NARROW_TURNS if isinstance(turns, int) else turns == CAPACITY
        for i, term in found.items():
            if i >= num_data + num_states and (is_long or term.dtype == FLOAT16):
                found[i] = term.astype(accumulator_dtype(term.dtype))
    if not found:
        return [None] * len(operands)
    order = sorted(found)
    starts = [zeros_like(states[i]) if last_grads[i] is None else last_grads[i] for i in carries]
    backward = Subgraph(
        [*(v for v, _ in rows), *carries.values(), *(v for v, _ in fixed)],
        [cast(Entry, found[i]) for i in order],
    )
    results = scan.all(
        *(x for _, x in rows),
        *starts,
        *(x for _, x in fixed),
        body=backward,
        num_data=len(rows),
        num_states=len(starts),
        num_stacked=sum(i < num_data for i in order),
        reverse=not attrs["reverse"],
    )
    totals = dict(zip(order, results, strict=False))
    for i, total in totals.items():
        if total.dtype != operands[i].dtype:  # a saved gradient may be bound to another dtype
            totals[i] = unary.cast_like(total, operands[i])
    return [totals.get(i) for i in range(len(operands))]
