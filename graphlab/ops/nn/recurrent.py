"""Stacked recurrent layers as one op, whose weights lie in one vector."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOATS, REALS, DType, Promoting, common_dtype
from graphlab.ir.op import Op
from graphlab.ir.samples import integer, sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import Attrs, Value
from graphlab.ops.index.gather import as_index, positions
from graphlab.ops.linalg.dot import contract
from graphlab.ops.nn.cells import GATES, Mode, cell, loop, pieces, recurrence
from graphlab.ops.nn.layers import DROPPING
from graphlab.ops.pointwise.binary import maximum, minimum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.random.draws import drawing
from graphlab.ops.shape.joining import concat, stack
from graphlab.ops.shape.views import narrow, rearrangement

_MAX_LAYERS = 1000


def _sweep(
    attrs: Attrs,
    x: Value,
    weights: Sequence[Value],
    states: Sequence[Value],
    is_valid: Sequence[Value],
    *,
    reverse: bool,
) -> Sequence[Value]:
    """The outputs and the last states of one layer in one direction."""
    W, U, *projection, fed_bias, bias = weights
    # The input's products do not depend on the state, so one product serves all the steps.
    fed, mode = contract(x, W, [2], [1]) + fed_bias, attrs["mode"]
    bounds = attrs["lstm_state_clip_min"], attrs["lstm_state_clip_max"]
    if not (projection or is_valid) and None in bounds:
        return recurrence.all(fed, U, bias, *states, mode=mode, reverse=reverse)[: 1 + len(states)]

    def limit(memory: Value) -> Value:
        if None in bounds:
            return memory
        memory = mask(memory.equal(memory), memory) if attrs["lstm_state_clip_nan"] else memory
        return minimum.with_scalar(maximum.with_scalar(memory, scalar=bounds[0]), scalar=bounds[1])

    def step(rows: list[Any], old: list[Any], fixed: list[Any]) -> list[Value]:
        new = cell(mode, rows[0], contract(old[0], fixed[0], [1], [1]) + fixed[1], old, limit)
        new[0] = contract(new[0], fixed[2], [1], [1]) if projection else new[0]
        if not is_valid:
            return [new[0], *new]
        return [mask(rows[1], new[0]), *(where(rows[1], *x) for x in zip(new, old, strict=True))]

    results = loop(step, [fed, *is_valid], states, [U, bias, *projection], reverse=reverse)
    return results[: 1 + len(states)]


def _layout(features: Size, attrs: Attrs) -> tuple[list[list[Shape]], list[list[Shape]]]:
    """The shapes of the matrices, and of the biases, for each layer and each direction."""
    size, projected, sides = attrs["state_size"], attrs["projection_size"], _sides(attrs)
    rows, width = GATES[attrs["mode"]] * size, projected or size
    inputs = [features] * sides + [sides * width] * (sides * (attrs["num_layers"] - 1))
    projection: list[Shape] = [(width, size)] if projected else []
    matrices: list[list[Shape]] = [[(rows, n), (rows, width), *projection] for n in inputs]
    return matrices, [[(rows,), (rows,)] for _ in inputs]


def _sides(attrs: Attrs) -> int:
    return 2 if attrs["bidirectional"] else 1


def _unpacked(parameters: Value, features: Size, attrs: Attrs) -> list[list[Value]]:
    matrices, biases = _layout(features, attrs)
    shapes = list(itertools.chain(*matrices, *biases))
    parts = map(Value.reshape, pieces(parameters, list(map(math.prod, shapes)), axis=0), shapes)
    found = [[next(parts) for _ in group] for group in matrices]
    return [[*group, next(parts), next(parts)] for group in found]


def layers(
    operands: Sequence[Value],
    attrs: Attrs,
    drop: Callable[..., Value] = lambda x, layer: x,
    sweep: Callable[..., Sequence[Value]] = _sweep,
) -> list[Value]:
    """The results of `RNN`, with `drop` between the layers."""
    x, parameters, *starts = operands
    is_valid = []
    if attrs["use_sequence_length"]:
        inside = positions(x.shape[:2], 0) < as_index(starts.pop(), x.shape[0])
        is_valid.append(inside.reshape((*x.shape[:2], 1)))
    weights, sides, lasts = _unpacked(parameters, x.shape[2], attrs), _sides(attrs), []
    for layer in range(attrs["num_layers"]):
        x, outputs = drop(x, layer) if layer else x, []
        for side in range(sides):
            index = layer * sides + side
            states = [narrow(start, 0, index, 1).reshape(start.shape[1:]) for start in starts]
            output, *last = sweep(attrs, x, weights[index], states, is_valid, reverse=side == 1)
            outputs.append(output)
            lasts.append(last)
        x = concat(*outputs, dim=2) if sides == 2 else outputs[0]
    return [x, *(stack(*last) for last in zip(*lasts, strict=True) if attrs["state_outputs"])]


def _inputs(*, mode: str, use_sequence_length: bool) -> list[str]:
    extras = ["state_cell"] * (mode == "lstm") + ["sequence_length"] * use_sequence_length
    return ["data", "parameters", "state", *extras]


def _outputs(*, mode: str, state_outputs: bool) -> list[str]:
    return ["output", "state", "state_cell"][: 1 + state_outputs * (1 + (mode == "lstm"))]


def _type(*dtypes: DType, use_sequence_length: bool, **_: Any) -> DType:
    if use_sequence_length:
        common_dtype(dtypes[-1:], REALS)
    return common_dtype(dtypes[: len(dtypes) - use_sequence_length], FLOATS)


def _shape(solver: Solver, data: Shape, parameters: Shape, *others: Shape, **attrs: Any) -> Any:
    if not (0 < attrs["num_layers"] <= _MAX_LAYERS and attrs["state_size"] > 0):
        raise ArgumentError(f"it takes from 1 to {_MAX_LAYERS} layers, and a positive state_size")
    if attrs["projection_size"] is not None and (
        attrs["mode"] != "lstm" or attrs["projection_size"] < 1
    ):
        raise ArgumentError("projection_size must be positive, and is only for the mode 'lstm'")
    if len(data) != 3:
        raise ShapeError("data must have the axes (steps, batch, features)")
    steps, batch, features = data
    matrices, biases = _layout(features, attrs)
    count = sum(map(math.prod, itertools.chain(*matrices, *biases)))
    solver.equal_shapes((count,), parameters, "the weights that data needs must match parameters")
    width = attrs["projection_size"] or attrs["state_size"]
    states = [(len(matrices), batch, size) for size in (width, attrs["state_size"])]
    states = states[: 1 + (attrs["mode"] == "lstm")]
    for wanted, shape in zip(states, others, strict=False):
        solver.equal_shapes(wanted, shape, "(layers * directions, batch, size) must match a state")
    if attrs["use_sequence_length"]:
        solver.equal_shapes((batch,), others[-1], "(batch,) must match sequence_length")
    return [(steps, batch, _sides(attrs) * width), *states * attrs["state_outputs"]]


def _ranks(ranks: Any, *, mode: str, use_sequence_length: bool) -> list[int]:
    return [3, 1, 3, *[3] * (mode == "lstm"), *[1] * use_sequence_length]


_sample = functools.partial(sample, (3, 2, 1), state_size=1, num_layers=1, state_outputs=True)


@composite(
    "RNN|npx.rnn",
    inputs=_inputs,
    outputs=_outputs,
    shape=_shape,
    ranks=_ranks,
    dtypes=Promoting(_type),
    samples=[
        _sample((8,), (2, 2, 1), mode="rnn_tanh", bidirectional=True),
        _sample((4,), (1, 2, 1), integer(1, 4, (2,)), mode="rnn_tanh", use_sequence_length=True),
    ],
)
def rnn(
    data: Value,
    parameters: Value,
    state: Value,
    state_cell: Value | None = None,
    sequence_length: Value | None = None,
    *,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: Mode,
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
) -> list[Value]:
    """Recurrent layers over `data`, of shape (steps, batch, features).

    `parameters` holds the input's, the state's and any projection's matrix for each layer and
    direction, and then their two biases in the same order. An LSTM's gates are input, forget,
    candidate and output; a GRU's are reset, update and candidate. In training, dropout of rate
    `p` comes between the layers. Past its `sequence_length`, a sequence keeps its state and
    gives zeros.
    """
    attrs = dict(locals())
    operands = [x for x in (data, parameters, state, state_cell, sequence_length) if x is not None]
    return layers(operands, attrs)


def _with_dropout(key: Value, *operands: Value, **attrs: Any) -> list[Value]:
    def drop(x: Value, layer: int) -> Value:
        return DROPPING(key + (layer << 48), x, p=attrs["p"], mode="training", axes=())

    return layers(operands, attrs, drop)


_IN_TRAINING = drawing(rnn, _with_dropout)


def _variant(is_train: bool, attrs: Attrs) -> tuple[Op, Attrs] | None:
    return (_IN_TRAINING, attrs) if is_train and attrs["p"] and attrs["num_layers"] > 1 else None


rnn.effects.variant = _variant


@rearrangement("_rnn_param_concat", samples=[sample((2,), (3,), dim=0)])
def join_parameters(*data: Value, dim: int = 1) -> Value:
    """`concat` for the weights of an `RNN`, where the operands of unknown size are equally long."""
    return concat(*data, dim=dim)


@join_parameters.shape
def _joined_shape(solver: Solver, *shapes: Shape, dim: int) -> Sequence[Shape]:
    unknown = [shape for shape in shapes if not all(map(dims.is_known, shape))]
    for shape in unknown[1:]:
        solver.equal_shapes(unknown[0], shape, "both directions must have weights of one size")
    return concat.FInferShape(solver, solver.resolve(shapes), {"dim": dim})
