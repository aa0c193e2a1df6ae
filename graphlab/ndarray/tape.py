"""What autograd remembers of eager calls, and the reverse pass over it.

References run only from results to their inputs, so a tape is freed with its last array.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from graphlab.context import Buffer, Context
from graphlab.errors import GradientError
from graphlab.ir.compute import Eager, Req, Tensor
from graphlab.ir.graph import Entry, Node, post_order, typed_variable, types_of
from graphlab.ir.op import Op
from graphlab.ir.recipe import Recipe, recipe_for
from graphlab.ir.reverse import backpropagate
from graphlab.ir.value import Attrs, Origin, Value


class Variable:
    """The history of an array with `attach_grad`."""

    __slots__ = ("grad", "req")

    def __init__(self, grad: Any, req: Req) -> None:
        self.grad, self.req = grad, req


class Record:
    """One call. `guards` gives, for slots that users can reach, the version that was seen."""

    __slots__ = ("guards", "inputs", "recipe", "slots")

    def __init__(self, recipe: Recipe, inputs: Sequence[Tensor], slots: list[Buffer]) -> None:
        self.recipe, self.inputs, self.slots = recipe, inputs, slots
        self.guards = {slot: (x.version, x.version[0]) for slot, x in enumerate(inputs)}

    def tensor(self, entry: Entry) -> Tensor:
        """One of the call's values, as it was."""
        slot = self.recipe.slots[entry]
        version, seen = self.guards.get(self.recipe.roots[slot]) or ([0], 0)
        if self.slots[slot] is None or version[0] != seen:
            return _Changed(entry, Result(self, entry))
        return Tensor(self.slots[slot], version, Result(self, entry))

    def release(self) -> None:
        self.inputs, self.slots = (), []


class Result(NamedTuple):
    """The history of a value that a recorded call computed."""

    record: Record
    entry: Entry


class _Changed(Tensor):
    """A saved value that has been overwritten. Rules that need only its type are still right."""

    __slots__ = ()

    def __init__(self, like: Value, history: Any) -> None:
        self.shape, self.dtype, self.version, self.history = like.shape, like.dtype, [0], history

    @property
    def data(self) -> Buffer:
        raise GradientError(
            "a value that it needs was changed in place after it was recorded: "
            "change a copy, or call backward first"
        )


def run(recipe: Recipe, inputs: Sequence[Tensor], *, record: bool, share: bool) -> list[Tensor]:
    """Compute an op. Unless it may `share`, each result is in C order, in memory of its own."""
    slots = [x.data if slot in recipe.read else None for slot, x in enumerate(inputs)]
    recipe.run(slots)
    tracked = record and any(x.history is not None for x in inputs)
    call = Record(recipe, inputs, slots) if tracked else None
    results, versions = [], {}
    for entry in recipe.outputs:
        slot = recipe.slots[entry]
        data, root, version = slots[slot], recipe.roots[slot], [0]
        if root < len(inputs):
            if share and np.may_share_memory(data, slots[root]):
                version = inputs[root].version
            else:
                data = data.copy(order="C")
        elif root in versions or not (share or _is_plain(data)):
            data = data.copy(order="C")
        else:
            versions[root] = version, 0
        results.append(Tensor(data, version, call and Result(call, entry)))
    if call:
        call.guards.update(versions)
    return results


def _is_plain(data: Buffer) -> bool:
    return bool(data.flags.c_contiguous and getattr(data.flags, "writeable", True))


class Recording(Eager):
    """Computes the ops that gradient rules call, and records them for a higher derivative."""

    def __init__(self, ctx: Context, *, record: bool) -> None:
        self.ctx, self.record = ctx, record

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        recipe = recipe_for(op, inputs, attrs, self.ctx)
        return run(recipe, cast(Sequence[Tensor], inputs), record=self.record, share=True)


def records_behind(heads: Sequence[Tensor]) -> list[Record]:
    """The calls that led to `heads`, in an order in which they could have run."""

    def makers(tensors: Sequence[Tensor]) -> list[Record]:
        return [x.history.record for x in tensors if isinstance(x.history, Result)]

    records = post_order(makers(heads), lambda record: makers(record.inputs))
    for record in records:
        if not record.slots:
            raise GradientError(
                f"an earlier backward has freed what {record.recipe.op.title} recorded: "
                "give that one retain_graph=True, or detach() its results before using them again"
            )
    return records


def variables_behind(heads: Sequence[Tensor], records: Sequence[Record]) -> list[Tensor]:
    """The variables that `heads` come from."""
    tensors = (*heads, *(x for record in records for x in record.inputs))
    return list({x.history: x for x in tensors if isinstance(x.history, Variable)}.values())


class _Graph:
    """A tape as a typed graph."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._entries: dict[Any, Entry] = {}
        self._values: dict[Entry, tuple[Record, Entry] | Tensor] = {}
        self._nodes: list[Node] = []
        for record in records:
            self._add(record)

    def entry(self, tensor: Tensor) -> Entry:
        key = tensor.history or tensor
        if key not in self._entries:
            entry = self._entries[key] = typed_variable("", *types_of([tensor]))
            self._nodes.append(entry.node)
            self._values[entry] = tensor
        return self._entries[key]

    def value_of(self, entry: Entry) -> Value:
        value = self._values[entry]
        return value if isinstance(value, Tensor) else value[0].tensor(value[1])

    def _add(self, record: Record) -> None:
        recipe = record.recipe
        mapped = dict(zip(recipe.inputs, map(self.entry, record.inputs), strict=True))
        for slot, (x, entry) in enumerate(zip(record.inputs, mapped.values(), strict=True)):
            if x.version[0] != record.guards[slot][1]:
                self._values[entry] = _Changed(x, x.history)
        origin = Origin(recipe.op.title)
        for node in recipe.nodes:
            if node.outputs[0] not in mapped:
                inputs = [mapped[entry] for entry in node.inputs]
                twin = Node(
                    node.op, inputs, node.attrs, types=types_of(node.outputs), origin=origin
                )
                self._nodes.append(twin)
                for entry, new in zip(node.outputs, twin.outputs, strict=True):
                    mapped[entry], self._values[new] = new, (record, entry)
        self._entries.update((Result(record, entry), new) for entry, new in mapped.items())

    def dismantle(self) -> None:
        """Break the cycle between each node and its outputs."""
        for node in self._nodes:
            node.outputs = ()


def gradients(
    records: Sequence[Record],
    seeds: Sequence[tuple[Tensor, Tensor]],
    wanted: Sequence[Tensor],
    ctx: Context,
    *,
    create_graph: bool,
) -> list[Tensor | None]:
    """The cotangents of `wanted`, given pairs of a head and its own; None where one is zero."""
    graph = _Graph(records)
    try:
        with Recording(ctx, record=create_graph):
            pairs = [(graph.entry(head), seed) for head, seed in seeds]
            found = backpropagate(pairs, [graph.entry(x) for x in wanted], graph.value_of)
    finally:
        graph.dismantle()
    return cast(list[Tensor | None], found)
