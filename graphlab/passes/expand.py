"""From the user's graph to a typed graph of ops that have gradient rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlab.errors import MXNetError, ShapeError
from graphlab.ir import dims
from graphlab.ir.graph import Entry, Node, rewrite, typed_variable
from graphlab.ir.subgraph import names_in_attrs
from graphlab.ir.value import Origin, TensorType
from graphlab.ops.random import draws
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.passes.pool_first import PoolingFirst


@dataclass(eq=False, repr=False)
class Effects:
    """The mode to expand for, and what that takes besides the graph's inputs and outputs."""

    is_train: bool
    keys: dict[Entry, Node] = field(default_factory=dict)
    """Variables that need a new random key for each run, and the user's node that draws with it."""
    updates: dict[Entry, Entry] = field(default_factory=dict)
    """The new value of each auxiliary state that changes."""


def expand(
    outputs: Sequence[Entry],
    shapes: ShapeInference,
    dtypes: TypeInference,
    *,
    concrete: bool,
    effects: Effects,
) -> dict[Entry, Entry]:
    """Map each entry of the user's graph to its value in a new typed graph.

    Every variable's rank and dtype must be known. If `concrete`, so must every size.
    """
    variables = {}
    for name in shapes.variables:
        shape = shapes.shape(entry := shapes.variable(name))
        assert shape is not None
        variables[name] = typed_variable(name, TensorType(shape, dtypes.facts[entry]))
    tracer = PoolingFirst(differentiable=True)
    keys: dict[Node, list[Entry]] = {}

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node.op is None:
            return [variables[node.name]]
        tracer.origin = Origin(node.op.title, node.name)
        attrs = shapes.final_attrs(node)
        try:
            if concrete and attrs and (names := names_in_attrs(attrs)):
                named = ", ".join(sorted(filter(dims.is_user_name, names)))
                raise ShapeError(f"nothing gives a value to {named or 'all of its sizes'}")
            if node.op.name == "_gl_key_of":
                return keys.get(node.inputs[0].node) or tracer.apply(node.op, inputs, attrs)
            if not (
                call := node.op.effects.variant and node.op.effects.variant(effects.is_train, attrs)
            ):
                return tracer.apply(node.op, inputs, attrs)
            keys[node] = [typed_variable("key", draws.KEY)] if call[0].signature.takes_key else []
            results = tracer.apply(call[0], [*keys[node], *inputs], call[1])
            states = [
                inputs[node.op.signature.inputs.index(role)] for role in node.op.signature.auxiliary
            ]
            effects.keys |= dict.fromkeys(keys[node], node)
            effects.updates.update(zip(states, results[len(node.outputs) :], strict=True))
            return results[: len(node.outputs)]
        except MXNetError as error:
            raise error._within(node) from None

    with tracer:
        return rewrite(outputs, replace)
