"""What `contrib.foreach` is made of: MXNet's node for a scan, and an eager loop's rows."""

import itertools
from collections.abc import Sequence
from typing import Any

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, Promoting
from graphlab.ir.graph import Entry, Node
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.modes import key_of
from graphlab.ops.control.scan import (
    check_count,
    example_body,
    numbered,
    scan,
    scan_ranks,
    scan_shapes,
    scan_types,
    split,
)
from graphlab.ops.creation.filled import integer_range, zeros_like
from graphlab.ops.pointwise import binary
from graphlab.ops.shape.joining import stack
from graphlab.ops.shape.views import narrow

MAX_EAGER_STEPS = 1_000_000


def key_per_step(key: Value, steps: Size) -> Value:
    """A different random key for each step. The factor keeps those of nested loops apart."""
    return (key + integer_range(start=0, stop=steps).reshape((steps, 1))) * 0x2545F491_4F6CDD1D


def _row_names(*, count: int) -> list[str]:
    if not 0 < count <= MAX_EAGER_STEPS:
        raise ArgumentError(f"it takes from 1 to {MAX_EAGER_STEPS} rows, not {count}")
    return [f"output{i}" for i in range(count)]


@composite(
    "_gl_unstack",
    outputs=_row_names,
    shape=lambda solver, data, *, count: _rows_shape(solver, data, count),
    dtypes=ALL_TYPES,
    samples=[sample((3, 2), count=3)],
)
def unstack(data: Value, *, count: int) -> list[Value]:
    """The `count` rows. Its gradient is one stack, where that of slices would be one for each."""
    return [narrow(data, 0, row, 1).reshape(data.shape[1:]) for row in range(count)]


def _rows_shape(solver: Solver, data: Shape, count: int) -> list[Shape]:
    solver.equal_shapes(data[:1], (count,), "the first axis must match count")
    return [data[1:]] * count


@unstack.gradient("data")
def _unstack_gradient(grad: Any, out: Any, data: Value) -> Value:
    pairs = zip(grad, out, strict=True) if isinstance(grad, tuple) else [(grad, out)]
    return stack(*(zeros_like(row) if g is None else g for g, row in pairs))


def _with_columns(shapes: Sequence[Shape], num_data: int) -> list[Shape]:
    """As in MXNet, the rows of a vector have shape (1,) outside `np_shape(True)`."""
    vectors = [i < num_data and len(s) == 1 and not is_np_shape() for i, s in enumerate(shapes)]
    return [(*shape, 1) if vector else shape for shape, vector in zip(shapes, vectors, strict=True)]


def _foreach_shapes(solver: Solver, *shapes: Shape, **attrs: Any) -> list[Shape]:
    columns = _with_columns(shapes, len(attrs["in_data_locs"]))
    return scan_shapes(solver, *columns, **_as_scan(attrs))[: attrs["num_outputs"]]


def _foreach_ranks(ranks: Ranks, **attrs: Any) -> Ranks:
    scan_attrs, lowest = _as_scan(attrs), 1 if is_np_shape() else 2
    data, others = split(ranks, scan_attrs["num_data"])
    ranks = [rank and max(rank, lowest) for rank in data] + others
    return scan_ranks(ranks, body=scan_attrs["body"], num_data=len(data))


def _as_scan(attrs: dict[str, Any]) -> dict[str, Any]:
    """The parameters of the scan that MXNet's parameters describe."""
    body, data, states = attrs["body"], attrs["in_data_locs"], attrs["in_state_locs"]
    order = (*data, *states, *attrs["remain_locs"])
    if sorted(order) != list(range(len(body.inputs))):
        raise ArgumentError(f"the locations {order} must list each of the body's inputs once")
    if not len(body.outputs) == attrs["num_outputs"] == attrs["num_out_data"] + len(states):
        raise ArgumentError("the body must have an output for each stack and for each state")
    return {
        "body": Subgraph([body.inputs[position] for position in order], body.outputs),
        "num_data": len(data),
        "num_states": len(states),
        "num_stacked": attrs["num_out_data"],
        "reverse": False,
    }


@composite(
    "_foreach",
    outputs=lambda *, body, num_outputs: numbered(num_outputs, body),
    shape=_foreach_shapes,
    ranks=_foreach_ranks,
    dtypes=Promoting(lambda *x, **a: scan_types(*x, **_as_scan(a))[: a["num_outputs"]]),
    samples=[
        sample(
            *[(4, 3), (3,), (3,)],
            body=example_body(with_sum=False),
            in_data_locs=0,
            in_state_locs=1,
            remain_locs=2,
            num_out_data=1,
            num_outputs=2,
        )
    ],
)
def foreach(
    *operands: Value,
    body: Subgraph,
    in_data_locs: Axes,
    in_state_locs: Axes,
    remain_locs: Axes,
    num_out_data: int,
    num_outputs: int,
) -> Sequence[Value]:
    """The node that `contrib.foreach` builds, as MXNet's files hold it.

    The operands are data, states and closed-over values; the `locs` say which of the body's
    inputs each is. The first `num_out_data` outputs are stacked, and the rest are the states.
    """
    locations = {"in_data_locs": in_data_locs, "in_state_locs": in_state_locs}
    counts = {"num_out_data": num_out_data, "num_outputs": num_outputs}
    attrs = _as_scan({"body": body, "remain_locs": remain_locs, **locations, **counts})
    shapes = _with_columns([x.shape for x in operands], len(in_data_locs))
    return scan.all(*map(Value.reshape, operands, shapes), **attrs)[:num_outputs]


def scan_parameters(node: Node) -> Attrs | None:
    """A loop's parameters as a scan's, whose body's inputs are in the order of the operands.

    None for any other node, and for a loop whose parameters do not fit its operands.
    """
    if node.op is not scan and node.op is not foreach:
        return None
    attrs = node.op.complete(node.attrs)
    try:
        attrs = attrs if node.op is scan else _as_scan(dict(attrs))
        check_count(node.inputs, attrs["body"])
        split(node.inputs, attrs["num_data"], attrs["num_states"])
        split(attrs["body"].outputs, attrs["num_stacked"], attrs["num_states"])
    except ArgumentError:
        return None
    return attrs if attrs["num_data"] else None


def _random_foreach(key: Value, *operands: Value, **attrs: Any) -> Sequence[Value]:
    return foreach.all(key_per_step(key, operands[0].shape[0]), *operands, **attrs)


_RANDOM_FOREACH = make_op(
    "foreach",
    _random_foreach,
    Expansion(_random_foreach),
    outputs=lambda **attrs: foreach.signature.output_names(attrs),
    shape=lambda solver, key, *x, **a: foreach.FInferShape(solver, [(*x[0][:1], *key), *x], a),
    dtypes=lambda *dtypes, **attrs: foreach.FInferType(dtypes, attrs),
)


def _foreach_variant(is_train: bool, attrs: Attrs) -> tuple[Op, Attrs] | None:
    """The loop whose body has the variants of its ops, with a key for each turn as more data."""
    key, body, drawn = Node(None, name="key").outputs[0], attrs["body"], itertools.count(1)

    def replace(node: Node, op: Op, given: Attrs, inputs: list[Entry]) -> Sequence[Entry]:
        if op is key_of and (source := inputs[0].node.op) and source.signature.takes_key:
            raise ArgumentError("a loop's body cannot hold the gradient of what it draws")
        if op.effects.variant and (call := op.effects.variant(is_train, given)):
            if op.signature.auxiliary:
                raise ArgumentError("inside a loop it cannot update its auxiliary states")
            (op, given), offset = call, {"scalar": next(drawn) << 32}
            if op.signature.takes_key:
                inputs = [*Node(binary.add.with_scalar, [key], offset).outputs, *inputs]
        return Node(op, inputs, given, name=node.name, origin=node.origin).outputs

    outputs = body.rebuilt(replace).outputs
    if next(drawn) == 1:
        return None
    locations = (len(body.inputs), *attrs["in_data_locs"])
    keyed = Subgraph([*body.inputs, key], outputs)
    return _RANDOM_FOREACH, {**attrs, "body": keyed, "in_data_locs": locations}


foreach.effects.variant = _foreach_variant
