"""What `contrib.foreach` is made of: MXNet's node for a scan, and an eager loop's rows."""

from collections.abc import Sequence
from typing import Any

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, Promoting
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.bodies import numbered, split
from graphlab.ops.control.keys import key_per_step, with_variants
from graphlab.ops.control.scan import example_body, scan, scan_ranks, scan_shapes, scan_types
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.random.draws import drawing
from graphlab.ops.shape.joining import stack
from graphlab.ops.shape.views import narrow

MAX_EAGER_STEPS = 1_000_000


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
    return scan_shapes(solver, *columns, **as_scan(attrs))[: attrs["num_outputs"]]


def _foreach_ranks(ranks: Ranks, **attrs: Any) -> Ranks:
    scan_attrs, lowest = as_scan(attrs), 1 if is_np_shape() else 2
    data, others = split(ranks, scan_attrs["num_data"])
    ranks = [rank and max(rank, lowest) for rank in data] + others
    return scan_ranks(ranks, body=scan_attrs["body"], num_data=len(data))


def as_scan(attrs: Attrs) -> dict[str, Any]:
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
    dtypes=Promoting(lambda *x, **a: scan_types(*x, **as_scan(a))[: a["num_outputs"]]),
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
    attrs = as_scan({"body": body, "remain_locs": remain_locs, **locations, **counts})
    shapes = _with_columns([x.shape for x in operands], len(in_data_locs))
    return scan.all(*map(Value.reshape, operands, shapes), **attrs)[:num_outputs]


def _random_foreach(key: Value, *operands: Value, **attrs: Any) -> Sequence[Value]:
    return foreach.all(key_per_step(key, operands[0].shape[0]), *operands, **attrs)


_RANDOM_FOREACH = drawing(
    foreach,
    _random_foreach,
    unseen=0,
    shape=lambda solver, key, *x, **a: foreach.FInferShape(solver, [(*x[0][:1], *key), *x], a),
)


def _foreach_variant(is_train: bool, attrs: Attrs) -> tuple[Op, Attrs] | None:
    """The loop whose body has the variants of its ops, with a key for each turn as more data."""
    if not (bodies := with_variants([attrs["body"]], is_train)):
        return None
    locations = (len(attrs["body"].inputs), *attrs["in_data_locs"])
    return _RANDOM_FOREACH, {**attrs, "body": bodies[0], "in_data_locs": locations}


foreach.effects.variant = _foreach_variant
