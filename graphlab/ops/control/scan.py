"""The primitive that loops over the first axis, and its gradient."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from graphlab.context import Buffer, allocate, cpu, gpu
from graphlab.errors import ArgumentError, DTypeError, LinAlgError, ShapeError
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT16, DType, Promoting, accumulator_dtype, is_inexact
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, Node, topological, typed_variable
from graphlab.ir.lowering import Scan
from graphlab.ir.reverse import backpropagate
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.linalg.ties.fractions import limits
from graphlab.ops.linalg.ties.gaps import small_gap_flag
from graphlab.ops.pointwise import binary, unary

_T = TypeVar("_T")
_MAX_NARROW_TURNS = 1024
"""A float32 gradient is summed in float64 past this. Until then gemm can add to it directly."""


def split(items: Sequence[_T], *counts: int) -> list[list[_T]]:
    """Consecutive parts of the given lengths, and then the rest."""
    if min(counts) < 0 or sum(counts) > len(items):
        raise ArgumentError(f"the counts {counts} do not fit a loop's {len(items)} values")
    parts, start = [], 0
    for count in (*counts, len(items)):
        parts.append(list(items[start : start + count]))
        start += count
    return parts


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


def scan_types(*dtypes: DType, body: Subgraph, **counts: Any) -> Any:
    check_count(dtypes, body)
    states = split(dtypes, counts["num_data"], counts["num_states"])[1]
    results = body.dtypes(dtypes)
    for old, new in zip(states, results[counts["num_stacked"] :], strict=False):
        if old != new:
            raise DTypeError(f"a state starts as {old}, but the body makes it {new}")
    return results + states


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
    for position, pair in enumerate(zip(states, updated, strict=True)):
        solver.equal_shapes(*pair, f"state {position} must match what the body makes of it")
    return [*((steps, *s) for s in stacked), *states, *sums, *((steps, *s) for s in states)]


def check_count(operands: Sequence[Any], body: Subgraph) -> None:
    if len(operands) != len(body.inputs):
        raise ArgumentError(f"the body takes {len(body.inputs)} values, not {len(operands)}")


def numbered(count: int, body: Subgraph) -> list[str]:
    if not 0 < count <= len(body.inputs) + len(body.outputs):
        raise ArgumentError(f"a loop with this body cannot have {count} outputs")
    return [f"output{i}" for i in range(count)] if count > 1 else ["output"]


def _scan_flops(out: Any, *operands: Value, body: Subgraph, num_data: int) -> Any:
    inputs = [*map(row_of, operands[:num_data]), *map(like, operands[num_data:])]
    with Tracer(differentiable=False):
        results = cast(list[Entry], body(*inputs))
    return operands[0].shape[0] * sum(map(count_flops, topological(results)))


@primitive(
    "_gl_scan",
    lowering=Scan(),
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
    ctx = cpu() if isinstance(operands[0], np.ndarray) else gpu(operands[0].device.id)
    counts = {"num_data": num_data, "num_states": num_states, "num_stacked": num_stacked}
    types = scan.infer(operands, {"body": body, **counts, "reverse": reverse})
    results = [allocate(ctx, cast(Any, shape), dtype, zeroed=True) for shape, dtype in types]
    data, states, constants = split(operands, num_data, num_states)
    stacks, lasts, sums, history = split(
        results, num_stacked, num_states, len(results) - num_stacked - 2 * num_states
    )
    body, is_guarded = _with_tie_flag(body, operands, num_data)
    with Eager(ctx):
        for step in range(len(data[0]))[:: -1 if reverse else 1]:
            inputs = (*(x[step, ...] for x in data), *states, *constants)
            outputs = [cast(Tensor, y).data for y in body(*map(Tensor, inputs))]
            if is_guarded and outputs.pop():
                refuse_tie()
            rows, updated, terms = split(outputs, num_stacked, num_states)
            for stacked, row in zip(stacks + history, rows + states, strict=True):
                stacked[step] = row
            for total, term in zip(sums, terms, strict=True):
                total += term
            states = updated
    for last, state in zip(lasts, states, strict=True):
        last[...] = state
    return tuple(results)


def _with_tie_flag(body: Subgraph, operands: Sequence[Any], num_data: int) -> tuple[Subgraph, bool]:
    """The body, with one more output if it can meet a tie, and whether it can."""
    if not any(node.op is limits for node in body.nodes):
        return body, False
    inputs = [*map(row_of, operands[:num_data]), *map(like, operands[num_data:])]
    with Tracer(differentiable=True):
        outputs = cast(list[Entry], body(*inputs))
    return Subgraph(inputs, [*outputs, cast(Entry, small_gap_flag(outputs, tight=True))]), True


def refuse_tie(*_: Buffer) -> None:
    """The limit depends on all that follows the decomposition, including later turns."""
    raise LinAlgError(
        "inside a loop, the gradient of svd or eigh is out of reach at repeated or zero "
        "values: use np.linalg.polar or np.linalg.sym_funm"
    )


def row_of(value: Value) -> Entry:
    """A new variable with the type of one step of `value`."""
    return typed_variable("row", TensorType(value.shape[1:], value.dtype))


def like(value: Value) -> Entry:
    """A new variable with the type of `value`."""
    return typed_variable("value", TensorType(value.shape, value.dtype))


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
    carried = [i for i, state in enumerate(states) if is_inexact(state.dtype)]
    starts = [zeros_like(states[i]) if last_grads[i] is None else last_grads[i] for i in carried]

    rows: list[tuple[Entry, Value]] = []
    fixed: list[tuple[Entry, Value]] = []

    def bring(values: Sequence[Any], pairs: list[tuple[Entry, Value]]) -> list[Any]:
        """A variable of the new body for each value that is not None."""
        make = row_of if pairs is rows else like
        variables = [None if value is None else make(value) for value in values]
        pairs += [(v, x) for v, x in zip(variables, values, strict=True) if v is not None]
        return variables

    inputs = bring([*data, *split(outs, *counts)[3]], rows) + bring(constants, fixed)
    carries = {i: like(states[i]) for i in carried}
    heads = [
        *bring(stack_grads, rows),
        *map(carries.get, range(num_states)),
        *bring(sum_grads, fixed),
    ]
    extras = bring(history_grads, rows)
    wanted = [i for i, need in enumerate(needed) if need or i - num_data in carries]
    with Tracer(differentiable=True):
        seeds = zip(cast(list[Entry], body(*inputs)), heads, strict=True)
        cotangents = backpropagate(
            [(y, head) for y, head in seeds if head is not None], [inputs[i] for i in wanted]
        )
        found = {i: g for i, g in zip(wanted, cotangents, strict=True) if g is not None}
        for i in carried:
            terms = [g for g in (found.get(num_data + i), extras[i]) if g is not None]
            found[num_data + i] = sum(terms[1:], terms[0]) if terms else zeros_like(carries[i])
        is_long = isinstance(turns := data[0].shape[0], int) and turns > _MAX_NARROW_TURNS
        for i, term in found.items():
            if i >= num_data + num_states and (is_long or term.dtype == FLOAT16):
                found[i] = term.astype(accumulator_dtype(term.dtype))
    if not found:
        return [None] * len(operands)
    order = sorted(found)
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
    totals = {i: x.astype(operands[i].dtype) for i, x in zip(order, results, strict=False)}
    return [totals.get(i) for i in range(len(operands))]
