"""Eager calls, and what autograd remembers of them.

A tensor's history is None, a `Variable`, or the pair of a `Record` and a number in its recipe.
References run only from results to their inputs, so a tape is freed with its last array.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer, Context, copy_of
from graphlab.errors import AllocationError, GradientError
from graphlab.executor.batches import for_batches
from graphlab.ir import watch
from graphlab.ir.compute import Eager, Req, Tensor, tick
from graphlab.ir.op import Op
from graphlab.ir.recipe import KERNEL_CHOICES, QUIET, Recipe, recipe_for
from graphlab.ir.value import Attrs, Origin, TensorType, Value, current_mode
from graphlab.ndarray.small_calls import for_small_arrays
from graphlab.ndarray.state import is_recording

CHANGED = (
    "a value that it needs was changed in place after it was recorded: "
    "change a copy, or call backward first"
)

KERNEL_CHOICES.extend([for_small_arrays, for_batches])

REPLAYS: dict[Op | None, Callable[..., Sequence[Value]]] = {}
"""For an op that only stands for work done elsewhere, what gives its first outputs anew."""

_history_of, _time_of = operator.attrgetter("history"), operator.attrgetter("time")

_Guards = dict[int, tuple[list[int], int]]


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
    """One call. Its `guards` hold the versions of the results' memory that users can reach.

    They go by place, or by `~number` for a result of which users hold a copy.
    """

    __slots__ = ("guards", "inputs", "recipe", "time", "values")

    def __init__(
        self, recipe: Recipe, inputs: Sequence[Tensor], values: list[Buffer], guards: _Guards
    ) -> None:
        self.recipe, self.inputs, self.values = recipe, inputs, values
        self.guards, self.time = guards, tick()

    def tensor(self, number: int) -> Tensor:
        """One of the call's values, as it was."""
        recipe, count = self.recipe, len(self.inputs)
        place = recipe.places[number]
        if (root := recipe.roots[place]) < count:
            version, seen = self.inputs[root].version, self.time
        else:
            version, seen = self.guards.get(root) or ([0], 0)
        history = self.inputs[number].history if number < count else (self, number)
        copy_version, copy_seen = self.guards.get(~number) or ([0], 0)
        if version[0] > seen or copy_version[0] > copy_seen:
            return Changed(recipe.types[number], history)
        return (
            self.inputs[number] if number < count else Tensor(self.values[place], version, history)
        )


def written(tensor: Tensor) -> Tensor:
    """The tensor after a change in place. One whose recording has been freed starts afresh."""
    tensor.version[0] = tick()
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
    guards: _Guards = {}
    if record and any(map(_history_of, inputs)):
        call = Record(recipe, inputs, values, guards)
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
        raise _too_large(error) from None
    return results


def runner(recipe: Recipe) -> Callable[[list[Tensor]], Tensor] | None:
    """A quicker `run` for while nothing watches, if the op has one result in new memory."""
    (number, place, root), *others = recipe.results
    count, kernel = recipe.input_count, recipe.only_kernel()
    if others or root < count or recipe.blank[root] is not None or recipe.ctx.device_type != "cpu":
        return None
    rest = recipe.blank[count:]

    def run_one(inputs: list[Tensor]) -> Tensor:
        values, is_followed = [], None
        for x in inputs:
            values.append(x.data)
            is_followed = is_followed or x.history
        try:
            if kernel:
                values.append(QUIET.copy().run(kernel, *values))
            else:
                values += rest
                recipe.run(values)
            data, version, guarded = values[place], [0], root
            if not data.flags.carray:
                data, guarded = data.copy(), ~number
        except MemoryError as error:
            raise _too_large(error) from None
        if is_followed and is_recording():
            call = Record(recipe, inputs, values, {guarded: (version, 0)})
            return Tensor(data, version, (call, number))
        return Tensor(data, version)

    return run_one


def _too_large(error: MemoryError) -> AllocationError:
    return AllocationError(f"the result does not fit in memory ({error})")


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
    found: set[Record] = set()
    histories = [x.history for x in heads]
    for history in histories:  # which grows
        if type(history) is tuple and (record := history[0]) not in found:
            if not record.values:
                raise GradientError(
                    f"an earlier backward has freed what {record.recipe.op.title} recorded: give "
                    "that one retain_graph=True, or detach() its results before using them again"
                )
            found.add(record)
            for x in record.inputs:
                histories.append(x.history)
    return sorted(found, key=_time_of)
