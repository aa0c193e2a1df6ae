"""The dense layer."""

import math

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.dot import contract
from graphlab.ops.shape import reshaping


def _ranks(ranks: Ranks, *, no_bias: bool, flatten: bool) -> Ranks:
    data = ranks[0] if flatten or ranks[0] is not None else ranks[-1]
    return ranks if data is None else [data, 2, *[1] * (not no_bias), 2 if flatten else data]


@composite(
    "FullyConnected|npx.fully_connected",
    inputs=lambda *, no_bias: ("data", "weight", "bias")[: 3 - no_bias],
    ranks=_ranks,
    dtypes=FLOATS,
    samples=[
        sample((2, 3, 2), (4, 6), (4,), num_hidden=4),
        sample((2, 3, 2), (4, 2), num_hidden=4, no_bias=True, flatten=False),
    ],
)
def fully_connected(
    data: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    num_hidden: Size,
    no_bias: bool = False,
    flatten: bool = True,
) -> Value:
    """data weight^T + bias, where `weight` has `num_hidden` rows.

    With `flatten`, all axes of `data` but the first form the features; otherwise the last does.
    """
    x = reshaping.flatten(data) if flatten else data
    product = contract(x, weight, [x.ndim - 1], [1])
    return product if bias is None else product + bias


# The product's own rule would give the weight's gradient transposed, which eager mode must copy.
@fully_connected.gradient("weight")
def _weight_gradient(grad: Value, out: Value, data: Value, *_: Value, flatten: bool) -> Value:
    rows = range(grad.ndim - 1)
    return contract(grad, reshaping.flatten(data) if flatten else data, rows, rows)


@fully_connected.gradient("data")
def _data_gradient(grad: Value, out: Value, data: Value, weight: Value, *_: Value) -> Value:
    return contract(grad, weight, [grad.ndim - 1], [0]).reshape(data.shape)


@fully_connected.gradient("bias")
def _bias_gradient(grad: Value, out: Value, data: Value, weight: Value, bias: Value) -> Value:
    return grad.sum_to(bias.shape)


@fully_connected.shape
def _shape(
    solver: Solver, data: Shape, weight: Shape, *bias: Shape, num_hidden: Size, flatten: bool
) -> Shape:
    if not data:
        raise ShapeError("data cannot be a scalar")
    rows, features = (data[:1], math.prod(data[1:])) if flatten else (data[:-1], data[-1])
    reason = "(num_hidden, the features of data) must match the shape of weight"
    solver.equal_shapes((num_hidden, features), weight, reason)
    for shape in bias:
        solver.equal_shapes((num_hidden,), shape, "(num_hidden,) must match the shape of bias")
    return (*rows, num_hidden)
