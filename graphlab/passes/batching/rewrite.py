"""The walk that applies a batching rule to each node that an item reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from graphlab._tuples import NamedTuple
from graphlab.errors import MXNetError
from graphlab.ir.dims import Shape, Size
from graphlab.ir.graph import Entry, Node, is_constant, topological
from graphlab.ir.op import Op
from graphlab.ir.value import Attrs, Value, as_values, current_mode


class Items(NamedTuple):
    """A value for each item: along the first axis if they `vary`, else the one that all share."""

    value: Value
    vary: bool

    def stacked(self, size: Size) -> Value:
        """With the batch's axis in any case."""
        return self.value if self.vary else self.value.broadcast_to((size, *self.value.shape))

    def padded(self, rank: int) -> Value:
        """In a shape that broadcasts with the batches of items of this rank."""
        if not self.vary:
            return self.value
        size, *shape = self.value.shape
        return self.value.reshape((size, *(1,) * (rank - len(shape)), *shape))


@dataclass(frozen=True)
class Call:
    """A node of the graph for one item, and its inputs in a batch of `size`. Some of them vary."""

    op: Op
    node: Node
    inputs: Sequence[Items]
    size: Size

    @property
    def attrs(self) -> Attrs:
        return self.node.attrs

    @property
    def shape(self) -> Shape:
        """That of the first output for the whole batch."""
        return (self.size, *self.node.outputs[0].shape)

    def stacked(self) -> list[Value]:
        return [x.stacked(self.size) for x in self.inputs]

    def again(self, inputs: Iterable[Value], **changes: object) -> Sequence[Value]:
        """The same op on other inputs, with some parameters changed."""
        return self.op.all(*inputs, **{**self.attrs, **changes})


Rule = Callable[[Call], "Value | Sequence[Value | Items] | None"]
"""Gives the outputs, which vary unless it says otherwise; or None, to leave it to the next rule."""

_R = TypeVar("_R", bound=Rule)

RULES: dict[Op, Rule] = {}
GENERAL_RULES: dict[int, Rule] = {}
"""For any op. They are tried in the order of their keys, and the last takes all that is left."""


def batches(*ops: Op) -> Callable[[_R], _R]:
    """Declare the rule of some ops."""

    def declare(rule: _R) -> _R:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return declare


def batch(
    outputs: Sequence[Entry], given: Mapping[Entry, Items], size: Size, *, is_closed: bool = False
) -> list[Items]:
    """The outputs for a batch, in the current mode.

    What does not depend on `given` stays as it is, unless the graph `is_closed`: then all of its
    ops are called again.
    """
    mode = current_mode.get()
    assert mode
    found, caller = dict(given), mode.origin

    def items(entry: Entry) -> Items:
        if entry in found:
            return found[entry]
        return Items(mode.constant(entry) if is_closed and is_constant(entry) else entry, False)

    for node in topological(outputs, beyond={entry.node for entry in given}):
        if node.op and (is_closed or not found.keys().isdisjoint(node.inputs)):
            mode.origin = node.origin if node.origin.title else caller
            call = Call(node.op, node, list(map(items, node.inputs)), size)
            try:
                found.update(zip(node.outputs, _outputs(call), strict=True))
            except MXNetError as error:
                raise error._within(mode.origin if mode.origin.title else node.op.title) from None
    mode.origin = caller
    return list(map(items, outputs))


def _outputs(call: Call) -> list[Items]:
    if not any(x.vary for x in call.inputs):
        return [Items(y, False) for y in call.again(x.value for x in call.inputs)]
    rules = [RULES.get(call.op), *(GENERAL_RULES[key] for key in sorted(GENERAL_RULES))]
    results = next(found for rule in rules if rule and (found := rule(call)) is not None)
    return [y if isinstance(y, Items) else Items(y, True) for y in as_values(results)]  # type: ignore[arg-type]
