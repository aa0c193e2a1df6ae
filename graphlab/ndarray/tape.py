"""Eager calls, and what autograd remembers of them.

A tensor's history is None, a `Variable`, or the pair of a `Record` and a number in its recipe.
References run only from results to their inputs, so a tape is freed with its last array.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer, Context, copy_of
from graphlab.errors import AllocationError, GradientError
from graphlab.executor.batches import for_batches
from graphlab.ir import watch
from graphlab.ir.compute import Eager, Req, Tensor
from graphlab.ir.op import Op
from graphlab.ir.recipe import KERNEL_CHOICES, Recipe, recipe_for
from graphlab.ir.value import Attrs, Origin, TensorType, Value, current_mode
from graphlab.ndarray.small_calls import for_small_arrays

CHANGED = (
    "a value that it needs was changed in place after it was recorded: "
    "change a copy, or call backward first"
)

KERNEL_CHOICES.extend([for_small_arrays, for_batches])

REPLAYS: dict[Op | None, Callable[..., Sequence[Value]]] = {}
"""For an op that only stands for work done elsewhere, what gives its first outputs anew."""

_clock = itertools.count()


class Variable:
    """The history of an array with `attach_grad`."""

    __slots__ = ("grad", "req")

    def __init__(self, grad: Any, req: Req) -> None:
        self.grad, self.req = grad, req


class Literal(Tensor):
    """A Python number as an operand."""

    __slots__ = ()


class Changed(Tensor):
    """A saved value that has been overwritten. Rules that need only its type are still right."""

    __slots__ = ()

    def __init__(self, type_: TensorType, history: Any) -> None:
        (self.shape, self.dtype), self.version, self.history = type_, [0], history

    @property
    def data(self) -> Buffer:
        raise GradientError(CHANGED)


class Record:
    """One call, with the version that it saw of all memory that users can reach.

    Those `guards` go by place, or by `~number` for a result of which users hold a copy.
    """

    __slots__ = ("guards", "inputs", "recipe", "time", "values")

    def __init__(self, recipe: Recipe, inputs: Sequence[Tensor], values: list[Buffer]) -> None:
        self.recipe, self.inputs, self.values, self.time = recipe, inputs, values, next(_clock)
        self.guards: dict[int, tuple[list[int], int]] = {}
        for place, x in enumerate(inputs):
            self.guards[place] = x.version, x.version[0]

    def tensor(self, number: int) -> Tensor:
        """One of the call's values, as it was."""
        recipe, is_input = self.recipe, number < len(self.inputs)
        place = recipe.places[number]
        version, seen = self.guards.get(recipe.roots[place]) or ([0], 0)
        history = self.inputs[number].history if is_input else (self, number)
        copy_version, copy_seen = self.guards.get(~number) or ([0], 0)
        if version[0] != seen or copy_version[0] != copy_seen:
            return Changed(recipe.types[number], history)
        return self.inputs[number] if is_input else Tensor(self.values[place], version, history)

    def release(self) -> None:
        self.inputs, self.values = (), []


def written(tensor: Tensor) -> Tensor:
    """The tensor after a change in place. One whose recording has been freed starts afresh."""
    tensor.version[0] += 1
    if type(tensor.history) is tuple and not tensor.history[0].values:
        return Tensor(tensor.data, tensor.version)
    return tensor


def moved(result: Tensor, target: Tensor) -> Tensor:
    """A new result, which has just been copied into the memory of `target`."""
    if result.history:
        record, number = result.history
        record.guards[~number] = target.version, target.version[0]
    return Tensor(target.data, target.version, result.history)


def run(recipe: Recipe, inputs: Sequence[Tensor], record: bool, share: bool) -> list[Tensor]:
    """Compute an op. Unless it may `share`, each result is in C order, in memory of its own."""
    values, count, call, results = recipe.blank.copy(), len(inputs), None, []
    for place in recipe.read:
        values[place] = inputs[place].data
    for x in inputs if record else ():
        if x.history is not None:
            call = Record(recipe, inputs, values)
            break
    guards = call.guards if call else {}
    try:
        if watch.is_on():
            _run_watched(recipe, values)
        else:
            recipe.run(values)
        for number, place, root in recipe.results:
            data, version = values[place], [0]
            if root < count and share and np.may_share_memory(data, values[root]):
                version = inputs[root].version
            elif (
                root >= count
                and recipe.blank[root] is None
                and root not in guards
                and (share or _is_plain(data))
            ):
                guards[root] = version, 0
            else:
                data, guards[~number] = copy_of(data), (version, 0)
            results.append(Tensor(data, version, call and (call, number)))
    except MemoryError as error:
        raise AllocationError(f"the result does not fit in memory ({error})") from None
    return results


def _run_watched(recipe: Recipe, values: list[Buffer]) -> None:
    """A call from a gradient rule counts for the rule's op, and may make a NaN that is dropped."""
    mode = current_mode.get()
    checks = watch.stops_at_nan.get() and not mode
    for place in recipe.read if checks else ():
        watch.require_finite(values[place], f"its input {place}")
    origin = mode.origin if mode and mode.origin.title else Origin(recipe.op.title)
    watch.timed(lambda: recipe.run(values), {origin: 1.0}, recipe.ctx)
    for _, place, _ in recipe.results if checks else ():
        watch.require_finite(values[place], "its result")


def _is_plain(data: Buffer) -> Any:
    flags = data.flags
    return flags.c_contiguous and getattr(flags, "writeable", True)


class Recording(Eager):
    """Computes the ops that gradient rules call, and may record them for a higher derivative."""

    def __init__(self, ctx: Context, *, record: bool) -> None:
        self.ctx, self.differentiable = ctx, record

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        recipe = recipe_for(op, inputs, attrs, self.ctx)
        tensors: list[Any] = [x if isinstance(x, Tensor) else self.constant(x) for x in inputs]
        return run(recipe, tensors, self.differentiable, share=True)


def records_behind(heads: Sequence[Tensor]) -> list[Record]:
    """The calls that led to `heads`, in the order in which they ran."""
    found: dict[int, Record] = {}
    pending = list(heads)
    while pending:
        history = pending.pop().history
        if type(history) is tuple and (record := history[0]).time not in found:
            if not record.values:
                raise GradientError(
                    f"an earlier backward has freed what {record.recipe.op.title} recorded: give "
                    "that one retain_graph=True, or detach() its results before using them again"
                )
            found[record.time] = record
            pending += record.inputs
    return [found[time] for time in sorted(found)]
