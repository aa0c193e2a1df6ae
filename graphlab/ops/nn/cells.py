"""The steps of recurrent layers, and one layer's loop over them with its gradient."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, Literal, cast

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.graph import Entry
from graphlab.ir.registry import OPS
from graphlab.ir.reverse import backpropagate
from graphlab.ir.samples import sample
from graphlab.ir.solver import Solver
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import like, row_of
from graphlab.ops.control.scan import scan
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.linalg.dot import contract
from graphlab.ops.pointwise.unary import tanh
from graphlab.ops.shape.views import narrow

Mode = Literal["rnn_relu", "rnn_tanh", "lstm", "gru"]
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


def pieces(x: Value, sizes: Sequence[Size], *, axis: int) -> list[Value]:
    starts = itertools.accumulate(sizes[:-1], initial=0)
    return [narrow(x, axis, start, size) for start, size in zip(starts, sizes, strict=True)]


def cell(
    mode: str,
    fed: Value,
    recalled: Value,
    states: Sequence[Value],
    limit: Callable[[Value], Value] = lambda memory: memory,
) -> list[Value]:
    """The new states, from the affine maps of the input and of the last output."""
    sigmoid, sizes = OPS["sigmoid"], [fed.shape[1] // GATES[mode]] * GATES[mode]
    if mode == "gru":
        (reset, update, new), past = pieces(fed, sizes, axis=1), pieces(recalled, sizes, axis=1)
        candidate = tanh(new + sigmoid(reset + past[0]) * past[2])
        return [candidate + sigmoid(update + past[1]) * (states[0] - candidate)]
    if mode != "lstm":
        return [OPS[mode.removeprefix("rnn_")](fed + recalled)]
    admit, keep, new, emit = pieces(fed + recalled, sizes, axis=1)
    memory = limit(sigmoid(keep) * states[1] + sigmoid(admit) * tanh(new))
    return [sigmoid(emit) * tanh(memory), memory]


def loop(
    step: Callable[[list[Any], list[Any], list[Any]], Sequence[Value]],
    data: Sequence[Value],
    states: Sequence[Value],
    constants: Sequence[Value],
    *,
    reverse: bool,
) -> Sequence[Value]:
    """The scan of `step(rows, states, constants)`, which gives rows to stack and new states."""
    rows, old, fixed = list(map(row_of, data)), list(map(like, states)), list(map(like, constants))
    with Tracer(differentiable=True):
        body = Subgraph([*rows, *old, *fixed], cast(list[Entry], step(rows, old, fixed)))
    counts = {"num_data": len(data), "num_states": len(states)}
    counts["num_stacked"] = len(body.outputs) - len(states)
    return scan.all(*data, *states, *constants, body=body, reverse=reverse, **counts)


def _shape(solver: Solver, fed: Shape, U: Shape, bias: Shape, *states: Shape, mode: str) -> Any:
    if len(fed) != 3 or len(U) != 2:
        raise ShapeError("fed must have three axes, and U two")
    (steps, batch, rows), size = fed, U[1]
    wanted = [(GATES[mode] * size,), (rows,), (rows,), *[(batch, size)] * len(states)]
    for pair in zip(wanted, [(rows,), U[:1], bias, *states], strict=True):
        solver.equal_shapes(*pair, "the gates and the states must match")
    return [(steps, batch, size), *states, fed, *[(steps, batch, size)] * len(states)]


@composite(
    "_gl_rnn_layer",
    inputs=lambda *, mode: ("fed", "U", "bias", "state", "memory")[: 4 + (mode == "lstm")],
    outputs=lambda *, mode: [f"output{i}" for i in range(6 if mode == "lstm" else 4)],
    shape=_shape,
    dtypes=FLOATS,
    samples=[
        sample((2, 2, 4), (4, 1), (4,), (2, 1), (2, 1), mode="lstm"),
        sample((2, 1, 6), (6, 2), (6,), (1, 2), mode="gru", reverse=True),
    ],
)
def recurrence(
    fed: Value,
    U: Value,
    bias: Value,
    state: Value,
    memory: Value | None = None,
    *,
    mode: Mode,
    reverse: bool = False,
) -> list[Value]:
    """One layer of `RNN` over the affine maps `fed` of its inputs.

    It gives the outputs and the last states; then, for each step, h U^T + bias and the states
    that the step started from. With those its gradient needs half the products of a scan's.
    """

    def step(rows: list[Any], old: list[Any], fixed: list[Any]) -> list[Value]:
        recalled = contract(old[0], fixed[0], [1], [1]) + fixed[1]
        new = cell(mode, rows[0], recalled, old)
        return [new[0], recalled, *new]

    states = [state] if memory is None else [state, memory]
    outputs, recalled, *rest = loop(step, [fed], states, [U, bias], reverse=reverse)
    return [outputs, *rest[: len(states)], recalled, *rest[len(states) :]]


@recurrence.gradients
def _gradients(
    needed: Any, grad: Any, out: Any, *operands: Value, mode: Mode, reverse: bool
) -> list[Value | None]:
    fed, U, _, *states = operands
    count = len(states)
    recalled, *history = out[1 + count :]
    # The cotangents of the outputs, of `recalled` and of the history, where there are any.
    heads = {i: g for i, g in enumerate([grad[0], *grad[1 + count :]]) if g is not None}

    def step(rows: list[Any], carried: list[Any], fixed: list[Any]) -> list[Value]:
        sources, given = rows[: 2 + count], dict(zip(heads, rows[2 + count :], strict=True))
        new: list[Any] = cell(mode, sources[0], sources[1], sources[2:])
        seeds = [*zip(new, carried, strict=True)]
        seeds += [([new[0], *sources[1:]][i], head) for i, head in given.items()]
        d_fed, d_recalled, *d_old = cast(list[Any], backpropagate(seeds, sources))
        through = contract(d_recalled, fixed[0], [1], [0])
        d_old[0] = through if d_old[0] is None else through + d_old[0]
        return [*dict.fromkeys([d_fed, d_recalled]), *d_old]

    starts = [zeros_like(x) if g is None else g for x, g in zip(states, grad[1:], strict=False)]
    data = [fed, recalled, *history, *heads.values()]
    results = loop(step, data, starts, [U], reverse=not reverse)
    stacks, d_states = results[: -2 * count], results[-2 * count : -count]
    dU = contract(stacks[-1], history[0], [0, 1], [0, 1])
    return [stacks[0], dU, stacks[-1].sum_to(U.shape[:1]), *d_states]
