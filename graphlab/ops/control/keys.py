"""Random keys for the turns of a loop, the items of a batch, and the draws in a symbol's body."""

import itertools
from collections.abc import Sequence

from graphlab.errors import ArgumentError
from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, Node
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control import modes
from graphlab.ops.creation.filled import integer_range
from graphlab.ops.pointwise import binary

_SPREAD = 0x5851F42D4C95
"""Odd, so that no two keys get the same product."""


def first_key(key: Value) -> Value:
    """The key from which the turns count up: far from those of its neighbours in an outer loop."""
    return key * _SPREAD


def key_per_step(key: Value, steps: Size) -> Value:
    """A different random key for each step."""
    return first_key(key) + integer_range(start=0, stop=steps).reshape((steps, 1))


def shifted(key: Entry, offset: int) -> Entry:
    return Node(binary.add.with_scalar, [key], {"scalar": offset}).outputs[0]


def with_variants(bodies: Sequence[Subgraph], is_train: bool) -> list[Subgraph] | None:
    """The bodies with their ops' variants, and a key as a last input; None if no op has one."""
    key, drawn = Node(None, name="key").outputs[0], itertools.count(1)

    def replace(node: Node, op: Op, given: Attrs, inputs: list[Entry]) -> Sequence[Entry]:
        if op is modes.key_of and (source := inputs[0].node.op) and source.signature.takes_key:
            raise ArgumentError("a loop's body cannot hold the gradient of what it draws")
        if op.effects.variant and (call := op.effects.variant(is_train, given)):
            if op.signature.auxiliary:
                raise ArgumentError(
                    "inside a loop or a branch it cannot update its auxiliary states"
                )
            (op, given), offset = call, next(drawn) << 32
            if op.signature.takes_key:
                inputs = [shifted(key, offset), *inputs]
        return Node(op, inputs, given, name=node.name, origin=node.origin).outputs

    keyed = [Subgraph([*body.inputs, key], body.rebuilt(replace).outputs) for body in bodies]
    return None if next(drawn) == 1 else keyed
