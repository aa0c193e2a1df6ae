"""A batch of scans is a scan over batches. An op with no rule gets a scan over the items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, typed_variable, types_of
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.ops.control.bodies import split
from graphlab.ops.control.scan import scan
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.shape.views import swap_axes
from graphlab.passes.batching.composites import variables
from graphlab.passes.batching.rewrite import GENERAL_RULES, Call, Items, batch, batches


def batch_subgraph(
    body: Subgraph, types: Sequence[TensorType], vary: Sequence[bool], size: Size
) -> tuple[list[Entry], list[Items]]:
    """New inputs, with a batch axis where they `vary`, and the body's outputs for those.

    `types` are those of its inputs for one item.
    """
    items = variables(types)
    inputs = [
        typed_variable("items", TensorType((size,) * varies + shape, dtype))
        for (shape, dtype), varies in zip(types, vary, strict=True)
    ]
    with Tracer(differentiable=True):
        given = dict(zip(items, map(Items, inputs, vary), strict=True))
        return inputs, batch(cast(list[Entry], body(*items)), given, size)


@batches(scan)
def _scan(call: Call) -> list[Items]:
    num_data, num_states = call.attrs["num_data"], call.attrs["num_states"]
    num_stacked, size = call.attrs["num_stacked"], call.size
    types = types_of(call.node.inputs)
    types[:num_data] = [TensorType(shape[1:], dtype) for shape, dtype in types[:num_data]]
    vary, states = [x.vary for x in call.inputs], slice(num_data, num_data + num_states)
    while True:  # a state that starts out shared varies once a turn has made it differ
        inputs, outputs = batch_subgraph(call.attrs["body"], types, vary, size)
        stacks, updated, sums = split(outputs, num_stacked, num_states)
        settled = [old or new.vary for old, new in zip(vary[states], updated, strict=True)]
        if settled == vary[states]:
            break
        vary[states] = settled
    with Tracer(differentiable=True):
        carried = [y.stacked(size) if x else y.value for x, y in zip(settled, updated, strict=True)]
    results = [*(y.value for y in stacks), *carried, *(y.value for y in sums)]
    operands = [x.stacked(size) if v else x.value for x, v in zip(call.inputs, vary, strict=True)]
    operands[:num_data] = map(_turned, operands[:num_data], vary)
    found = call.again(operands, body=Subgraph(inputs, cast(list[Entry], results)))
    flags = [*(y.vary for y in stacks), *settled, *(y.vary for y in sums), *settled]
    has_turns = [True] * num_stacked + [False] * (num_states + len(sums)) + [True] * num_states
    return [
        Items(_turned(y, varies and turns), varies)
        for y, varies, turns in zip(found, flags, has_turns, strict=True)
    ]


def _turned(x: Value, has_both: bool) -> Value:
    """The axes of the turns and of the batch exchanged."""
    return swap_axes(x, 0, 1) if has_both else x


def _one_by_one(call: Call) -> Sequence[Value]:
    items = variables(types_of(call.node.inputs))
    with Tracer(differentiable=True):
        # All turns share a `CustomOp`'s state. Without its handle, the gradient makes that anew.
        operands = [
            zeros_like(item) if _is_handle(entry) else item
            for item, entry in zip(items, call.node.inputs, strict=True)
        ]
        outputs = cast(list[Entry], call.again(operands))
    order = sorted(range(len(items)), key=lambda position: not call.inputs[position].vary)
    return scan.all(
        *(call.inputs[position].value for position in order),
        body=Subgraph([items[position] for position in order], outputs),
        num_data=sum(x.vary for x in call.inputs),
        num_states=0,
        num_stacked=len(outputs),
    )


def _is_handle(entry: Entry) -> bool:
    op = entry.node.op
    return op is not None and op.effects.stateful and entry is entry.node.outputs[-1]


GENERAL_RULES[2] = _one_by_one
