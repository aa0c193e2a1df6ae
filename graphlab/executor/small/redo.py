"""The way out for the rare item that a nest cannot be trusted with."""

from __future__ import annotations

from collections.abc import Container, Sequence

from graphlab.context import Buffer, Context, activate
from graphlab.executor.places import Places
from graphlab.executor.schedule import evaluate_step
from graphlab.executor.small.merge import Merged
from graphlab.ir.graph import Entry


def redo_items(
    ctx: Context,
    step: Merged,
    places: Places,
    redo: Buffer,
    arrays: Sequence[Buffer],
    added: Container[Entry],
) -> None:
    """Compute the step op by op, and keep the results for the items that are flagged in `redo`.

    `arrays` are the inputs and then the outputs. So a failure raises what it would have raised
    without the nest, and the other items' results do not depend on their neighbours.
    """
    values = dict(evaluate_step(ctx, step, places, arrays[: len(step.inputs)]))
    with activate(ctx):
        for entry, out in zip(step.outputs, arrays[len(step.inputs) :], strict=True):
            items, results = (x.reshape(step.batch, -1) for x in (out, values[entry]))
            items[redo] = items[redo] + results[redo] if entry in added else results[redo]
