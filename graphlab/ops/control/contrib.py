"""MXNet's nodes for `contrib.cond` and `contrib.while_loop`.

Their subgraphs each take some of the operands, and the `locs` say which.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphlab.errors import ArgumentError, DTypeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import DType, Promoting
from graphlab.ir.graph import Node
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control import cond as branches
from graphlab.ops.control.bodies import check_count, like, numbered, split, traced
from graphlab.ops.control.keys import first_key, shifted, with_variants
from graphlab.ops.control.scan import example_body, state_shapes, state_types
from graphlab.ops.control.while_loop import bounded_loop
from graphlab.ops.random.draws import drawing

_T = TypeVar("_T")

COND_LOCS = {"body": "cond_input_locs", "body1": "then_input_locs", "body2": "else_input_locs"}
LOOP_LOCS = {"body": "cond_input_locs", "body1": "func_input_locs"}
"""For each subgraph, the parameter that lists its operands."""


def _picked(items: Sequence[_T], locations: Sequence[int]) -> list[_T]:
    if not all(0 <= location < len(items) for location in locations):
        raise ArgumentError(f"the locations {tuple(locations)} do not fit {len(items)} values")
    return [items[location] for location in locations]


def calls(
    table: dict[str, str], operands: Sequence[_T], attrs: Attrs
) -> list[tuple[Subgraph, list[_T]]]:
    """Each subgraph with its operands, after a check that the parameters fit together."""
    found = [(attrs[body], _picked(operands, attrs[locs])) for body, locs in table.items()]
    for (body, given), count in zip(found, (1, *[attrs["num_outputs"]] * 2), strict=False):
        check_count(given, body)
        if len(body.outputs) != count:
            raise ArgumentError(f"a subgraph has {len(body.outputs)} outputs, not {count}")
    return found


def _ranks(table: dict[str, str]) -> Callable[..., Ranks]:
    def rule(ranks: Ranks, **attrs: Any) -> Ranks:
        found = list(ranks[: len(ranks) - attrs["num_outputs"]])
        for body, positions in calls(table, range(len(found)), attrs):
            known = body.input_ranks([found[position] for position in positions])
            for position, rank in zip(positions, known, strict=True):
                found[position] = rank
        return found

    return rule


def _result_shapes(
    table: dict[str, str], solver: Solver, shapes: Sequence[Shape], attrs: Attrs
) -> list[list[Shape]]:
    (pred,), *results = (body.shapes(solver, given) for body, given in calls(table, shapes, attrs))
    solver.equal_shapes(pred, (1,) * len(pred), "the condition must be one number")
    return results


def _result_types(
    table: dict[str, str], dtypes: Sequence[DType], attrs: Attrs
) -> list[list[DType]]:
    (pred,), *results = (body.dtypes(given) for body, given in calls(table, dtypes, attrs))
    if pred.kind == "c":
        raise DTypeError(f"the condition must be real, not {pred}")
    return results


def _example_test() -> Subgraph:
    flag = Node(None, name="flag").outputs
    return Subgraph(flag, flag)


@composite(
    "_cond",
    outputs=lambda *, body1, num_outputs: numbered(num_outputs, body1),
    shape=lambda solver, *x, **a: branches.same_shapes(
        solver, *_result_shapes(COND_LOCS, solver, x, a)
    ),
    ranks=_ranks(COND_LOCS),
    dtypes=Promoting(lambda *x, **a: branches.same_types(*_result_types(COND_LOCS, x, a))),
    samples=[
        sample(
            *[(1,), (3,), (3,), (3,)],
            body=_example_test(),
            body1=example_body(with_sum=False),
            body2=example_body(with_sum=False),
            cond_input_locs=0,
            then_input_locs=(1, 2, 3),
            else_input_locs=(3, 2, 1),
            num_outputs=2,
        )
    ],
)
def cond(
    *operands: Value,
    body: Subgraph,
    body1: Subgraph,
    body2: Subgraph,
    cond_input_locs: Axes,
    then_input_locs: Axes,
    else_input_locs: Axes,
    num_outputs: int,
) -> Sequence[Value]:
    """The node that `contrib.cond` builds: the outputs of `body1` if that of `body` is not zero,
    or else those of `body2`."""
    (pred,), inputs = body(*_picked(operands, cond_input_locs)), list(map(like, operands))
    then = traced(lambda *x: body1(*_picked(x, then_input_locs)), inputs)
    otherwise = traced(lambda *x: body2(*_picked(x, else_input_locs)), inputs)
    return branches.cond.all(branches.truth(pred), *operands, body=then, body1=otherwise)


def state_positions(attrs: Attrs) -> list[int]:
    """The operands that are a loop's states."""
    positions = _picked(attrs["func_input_locs"], attrs["func_var_locs"])
    if not len(positions) == len(set(positions)) == attrs["num_outputs"] - attrs["num_out_data"]:
        raise ArgumentError("the body must have an output for each stack and for each state")
    if attrs["max_iterations"] < 0:
        raise ArgumentError(f"max_iterations cannot be {attrs['max_iterations']}")
    return positions


def _loop_shapes(solver: Solver, *shapes: Shape, **attrs: Any) -> list[Shape]:
    rows, updated = split(
        _result_shapes(LOOP_LOCS, solver, shapes, attrs)[0], attrs["num_out_data"]
    )
    states = state_shapes(solver, _picked(shapes, state_positions(attrs)), updated)
    return [*((attrs["max_iterations"], *row) for row in rows), *states]


def _loop_types(*dtypes: DType, **attrs: Any) -> list[DType]:
    rows, updated = split(_result_types(LOOP_LOCS, dtypes, attrs)[0], attrs["num_out_data"])
    return [*rows, *state_types(_picked(dtypes, state_positions(attrs)), updated)]


@composite(
    "_while_loop",
    outputs=lambda *, body1, num_outputs: numbered(num_outputs, body1),
    shape=_loop_shapes,
    ranks=_ranks(LOOP_LOCS),
    dtypes=Promoting(_loop_types),
    samples=[
        sample(
            integer(1, 3, (1,)),
            *[(3,), (3,), (3,)],
            body=_example_test(),
            body1=example_body(with_sum=False),
            cond_input_locs=0,
            func_input_locs=(1, 2, 3),
            func_var_locs=1,
            max_iterations=3,
            num_out_data=1,
            num_outputs=2,
        )
    ],
)
def while_loop(
    *operands: Value,
    body: Subgraph,
    body1: Subgraph,
    cond_input_locs: Axes,
    func_input_locs: Axes,
    func_var_locs: Axes,
    max_iterations: int,
    num_out_data: int,
    num_outputs: int,
) -> Sequence[Value]:
    """The node that `contrib.while_loop` builds: `body1`, for as long as `body` is not zero.

    The first `num_out_data` outputs are stacked, with zeros for the turns that do not run. The
    rest are the states, which are the inputs `func_var_locs` of `body1`.
    """
    states = _picked(func_input_locs, func_var_locs)
    order = [*states, *(position for position in range(len(operands)) if position not in states)]

    def test(values: Sequence[Value]) -> Value:
        return branches.truth(*body(*(values[order.index(i)] for i in cond_input_locs)))

    def turn(_: Value, *values: Value) -> list[Value]:
        results = body1(*(values[order.index(i)] for i in func_input_locs))
        rows, updated = split(results, num_out_data)
        return [test([*updated, *values[len(states) :]]), *updated, *rows]

    values = _picked(operands, order)
    values.insert(0, test(values))
    step = traced(turn, list(map(like, values)))
    _, lasts, stacks = split(
        bounded_loop(step, values, 1 + len(states), max_iterations), 1, len(states)
    )
    return stacks + lasts


def _declare_variant(op: Op, table: dict[str, str], carry_key: Callable[[Attrs], Attrs]) -> None:
    """With draws in its subgraphs, the node gets a key as its first operand."""

    def definition(key: Value, *operands: Value, **attrs: Any) -> Sequence[Value]:
        return op.all(first_key(key), *operands, **carry_key(attrs))[: attrs["num_outputs"]]

    keyed = drawing(op, definition, unseen=0)

    def variant(is_train: bool, attrs: Attrs) -> tuple[Op, Attrs] | None:
        if not (bodies := with_variants([attrs[name] for name in table], is_train)):
            return None
        locations = {name: (*(i + 1 for i in attrs[name]), 0) for name in table.values()}
        return keyed, {**attrs, **dict(zip(table, bodies, strict=True)), **locations}

    op.effects.variant = variant


def _key_as_state(attrs: Attrs) -> Attrs:
    step = attrs["body1"]
    return {
        **attrs,
        "body1": Subgraph(step.inputs, [*step.outputs, shifted(step.inputs[-1], 1)]),
        "func_var_locs": (*attrs["func_var_locs"], len(step.inputs) - 1),
        "num_outputs": attrs["num_outputs"] + 1,
    }


_declare_variant(cond, COND_LOCS, dict)
_declare_variant(while_loop, LOOP_LOCS, _key_as_state)
