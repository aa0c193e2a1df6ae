"""From the user's graph to a typed graph of ops that have gradient rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlab.errors import MXNetError, ShapeError
from graphlab.ir import dims
from graphlab.ir.graph import Entry, Node, rewrite, typed_variable
from graphlab.ir.subgraph import names_in_attrs
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, TensorType
from graphlab.ops.random import KEY
from graphlab.passes.infer import ShapeInference, TypeInference

FROZEN = "__inference__"
"""The annotation of a node that keeps its inference form in every mode."""


@dataclass
class Effects:
    """The mode to expand for, and what that takes besides the graph's inputs and outputs."""

    is_train: bool
    keys: list[Entry] = field(default_factory=list)
    """Variables that need a new random key for each run."""
    updates: dict[Entry, Entry] = field(default_factory=dict)
    """The new value of each auxiliary state that changes."""


def expand(
    outputs: Sequence[Entry],
    shapes: ShapeInference,
    dtypes: TypeInference,
    *,
    concrete: bool,
    effects: Effects | None = None,
) -> dict[Entry, Entry]:
    """Map each entry of the user's graph to its value in a new typed graph.

    Every variable's rank and dtype must be known. If `concrete`, so must every size. Without
    `effects`, ops take the form that they have in inference, and draw nothing.
    """
    variables = {}
    for name, (node, *_) in shapes.variables.items():
        shape = shapes.shape(node.outputs[0])
        assert shape is not None
        variables[name] = typed_variable(name, TensorType(shape, dtypes.facts[node.outputs[0]]))
    tracer = Tracer(differentiable=True)

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node.op is None:
            return [variables[node.name]]
        tracer.origin = Origin(node.op.title, node.name)
        attrs = shapes.attrs(node)
        if not inputs and "shape" in attrs:  # which may hold unknowns that inference has filled in
            attrs = {**attrs, "shape": shapes.shape(node.outputs[0])}
        try:
            if concrete and attrs and (names := names_in_attrs(attrs)):
                named = ", ".join(sorted(filter(dims.is_user_name, names)))
                raise ShapeError(f"nothing gives a value to {named or 'all of its sizes'}")
            call = effects and node.op.variant and node.op.variant(effects.is_train, attrs)
            if not (effects and call) or FROZEN in node.annotations:
                return tracer.apply(node.op, inputs, attrs)
            keys = [typed_variable("key", KEY)] if call[0].all_inputs[:1] == ("key",) else []
            results = tracer.apply(call[0], [*keys, *inputs], call[1])
            states = [inputs[node.op.all_inputs.index(role)] for role in node.op.auxiliary]
            effects.keys += keys
            effects.updates.update(zip(states, results[len(node.outputs) :], strict=True))
            return results[: len(node.outputs)]
        except MXNetError as error:
            raise error.within(node) from None

    with tracer:
        return rewrite(outputs, replace)
