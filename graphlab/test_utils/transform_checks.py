"""That an op works under `mx.vmap` and `mx.jvp`. The graphs are run op by op, which is quickest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from graphlab.context import activate, to_host
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import Entry, constant, typed_variable
from graphlab.ir.reverse import backpropagate
from graphlab.ir.samples import Array
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.passes.batching import Items, batch
from graphlab.passes.jvp import push_forward
from graphlab.test_utils.derivative_checks import products
from graphlab.test_utils.trial import Trial, require

_ITEMS = 2


def check_batching(trial: Trial) -> None:
    """With each input mapped alone, and with all: the outputs and gradients are a loop's."""
    positions = range(len(trial.inputs))
    for mapped in dict.fromkeys([*((i,) for i in positions), tuple(positions)] * bool(positions)):
        inputs = list(trial.inputs)
        for i in mapped:
            inputs[i] = trial.domains[i].draw(trial.rng, inputs[i].dtype)
        names = ", ".join(repr(trial.names[i]) for i in mapped)
        with trial.promise(f"vmap over {names} equals a loop"):
            _compare_batch([trial, replace(trial, inputs=inputs)], mapped)


def _compare_batch(items: Sequence[Trial], mapped: Sequence[int]) -> None:
    trial = items[0]
    data = [
        np.stack([item.inputs[i] for item in items]) if i in mapped else x
        for i, x in enumerate(trial.inputs)
    ]
    variables, stacks = _variables(trial.inputs), _variables(data)
    given = {x: Items(stacks[i], i in mapped) for i, x in enumerate(variables)}
    with Tracer(differentiable=True):
        results = cast(list[Entry], trial.op.all(*variables, **trial.attrs))
        outputs = [cast(Entry, y.stacked(_ITEMS)) for y in batch(results, given, _ITEMS)]
        heads = [constant(np.stack(both)) for both in zip(*(x.heads for x in items), strict=True)]
        seeds = zip(outputs, heads, strict=True)
        grads = backpropagate(seeds, [stacks[i] for i in trial.varied])
    for number, item in enumerate(items):
        item.compare_outputs([y[number, ...] for y in _run(trial, stacks, data, outputs)])
    per_input = zip(*(item.gradients for item in items), strict=True)
    for i, grad, parts in zip(trial.varied, grads, per_input, strict=True):
        expected = np.stack(parts) if i in mapped else np.asarray(sum(parts))
        (actual,) = [0 * expected] if grad is None else _run(trial, stacks, data, [grad])
        trial.compare(f"the gradient of {trial.names[i]!r}", np.asarray(actual), expected)


def check_forward_mode(trial: Trial) -> None:
    """The tangents meet the head gradients as the directions meet the gradients."""
    if not trial.varied or trial.op.derivative.convention:
        return
    variables = _variables(trial.inputs)
    moves = [trial.random_like(trial.inputs[i]) for i in trial.varied]
    with trial.promise("forward mode is the transpose of its gradient"):
        with Tracer(differentiable=True):
            outputs = cast(list[Entry], trial.op.all(*variables, **trial.attrs))
            pairs = zip(trial.varied, moves, strict=True)
            rates = push_forward(outputs, {variables[i]: constant(move) for i, move in pairs})
        live = [i for i, x in enumerate(rates) if x is not None and is_inexact(x.dtype)]
        tangents = _run(trial, variables, trial.inputs, [rates[i] for i in live])
        reverse = products(trial.gradients, moves)
        forward = products(tangents, [trial.heads[i] for i in live]).sum() if live else 0
        allowed = max(trial.epsilon**0.5, trial.op.checks.tolerance) * (1 + abs(reverse).sum())
        require(
            abs(forward - reverse.sum()) <= allowed,
            f"it gives the slope {forward:.8g}, but the gradient gives {reverse.sum():.8g}",
        )


def _variables(arrays: Sequence[Array]) -> list[Entry]:
    return [typed_variable("", TensorType(x.shape, x.dtype)) for x in arrays]


def _run(
    trial: Trial, inputs: Sequence[Entry], data: Sequence[Array], outputs: Sequence[Value | None]
) -> list[Array]:
    with activate(trial.ctx), Eager(trial.ctx):
        results: Any = Subgraph(inputs, cast(Any, outputs))(*map(Tensor, trial.placed(data)))
    return [to_host(result.data) for result in results]
