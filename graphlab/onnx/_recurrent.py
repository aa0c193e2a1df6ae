"""The op `RNN`, as one of ONNX's recurrent ops for each layer and direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab.ir.dtypes import INT32
from graphlab.ir.value import Attrs, Value
from graphlab.onnx._tensor import Inexpressible, emit_all, typed
from graphlab.ops.creation.filled import scalar
from graphlab.ops.nn import recurrent
from graphlab.ops.nn.cells import pieces
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.joining import concat

_FORMS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "lstm": ("LSTM", [0, 3, 1, 2], {}),
    "gru": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", [0], {"activations": ["Tanh"]}),
    "rnn_relu": ("RNN", [0], {"activations": ["Relu"]}),
}
"""ONNX's op, its order of the gates, and its attributes."""


def _sweep(
    attrs: Attrs,
    x: Value,
    weights: Sequence[Value],
    states: Sequence[Value],
    is_valid: Sequence[Value],
    *,
    reverse: bool,
) -> Sequence[Value]:
    if attrs["projection_size"] or attrs["lstm_state_clip_min"] is not None:
        raise Inexpressible
    (kind, order, options), size = _FORMS[attrs["mode"]], attrs["state_size"]
    steps, batch, _ = x.shape

    def reordered(weight: Value) -> Value:
        gates = pieces(weight, [size] * len(order), axis=0)
        return concat(*(gates[index] for index in order), dim=0)

    W, U, *biases = map(reordered, weights)
    W, U, bias, *starts = (
        y.reshape((1, *y.shape)) for y in (W, U, concat(*biases, dim=0), *states)
    )
    lengths = scalar(value=steps, dtype=INT32).broadcast_to((batch,))
    if is_valid:
        lengths = is_valid[0].astype(INT32).sum_to((1, batch, 1)).reshape((batch,)).astype(INT32)
    options = {**options, "hidden_size": size, "direction": "reverse" if reverse else "forward"}
    outputs, *lasts = emit_all(kind, 1 + len(states), x, W, U, bias, lengths, *starts, **options)
    lasts = [typed(last, (1, batch, size), x.dtype).reshape((batch, size)) for last in lasts]
    if is_valid:  # for an empty sequence, runtimes give zeros in place of its states
        has_steps = lengths.reshape((batch, 1)) > 0
        lasts = [where(has_steps, *pair) for pair in zip(lasts, states, strict=True)]
    return [typed(outputs, (steps, 1, batch, size), x.dtype).reshape((steps, batch, size)), *lasts]


def rnn(*operands: Value, **attrs: Any) -> tuple[Value, ...]:
    return tuple(recurrent.layers(operands, attrs, sweep=_sweep))
