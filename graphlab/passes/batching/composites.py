"""A composite with a gradient of its own is batched as a whole, so that it keeps that rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from graphlab._tuples import NamedTuple
from graphlab.ir.declare import transient
from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, typed_variable, types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value, as_values
from graphlab.ops.control.gradients import block_grad
from graphlab.passes.batching.rewrite import GENERAL_RULES, Call, Items, batch


class Item(NamedTuple):
    """The call for one item, and which of its inputs vary in a batch of `size`."""

    op: Op
    attrs: tuple[tuple[str, Any], ...]
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    vary: tuple[bool, ...]
    size: Size

    def given(self, inputs: Sequence[Value]) -> dict[Entry, Items]:
        """A variable for each input, with what it stands for."""
        return dict(zip(variables(self.inputs), map(Items, inputs, self.vary), strict=True))


def variables(types: Sequence[TensorType]) -> list[Entry]:
    return [typed_variable("item", type_) for type_ in types]


def _batched_body(inputs: Sequence[Value], item: Item, *, differentiable: bool) -> list[Items]:
    given = item.given(inputs)
    assert item.op.body
    with Tracer(differentiable=differentiable):
        outputs = cast(list[Entry], as_values(item.op.body(*given, **dict(item.attrs))))
    return batch(outputs, given, item.size, is_closed=True)


def _body(*inputs: Value, item: Item) -> list[Value]:
    return [y.stacked(item.size) for y in _batched_body(inputs, item, differentiable=False)]


def _types(*, item: Item) -> list[TensorType]:
    return [TensorType((item.size, *shape), dtype) for shape, dtype in item.outputs]


mapped = transient("vmap", _body, Expansion(_body), _types)


@mapped.gradients
def _gradients(
    needed: Sequence[bool], grad: Any, out: Any, *inputs: Value, item: Item
) -> list[Value | None]:
    grads, outs = (x if isinstance(x, tuple) else (x,) for x in (grad, out))
    given = item.given(inputs)
    operands, heads, results = list(given), variables(item.outputs), variables(item.outputs)
    pairs = zip(heads + results, grads + outs, strict=True)
    given |= {entry: Items(value, True) for entry, value in pairs if value is not None}
    with Tracer(differentiable=True):
        seeds = [head if head in given else None for head in heads]
        found = item.op.FGradient(seeds, results, operands, dict(item.attrs), needed)
    live = [cast(Entry, dx) for dx in found if dx is not None]
    batched = iter(batch(live, given, item.size, is_closed=True))
    return [
        None if dx is None else next(batched).stacked(item.size).sum_to(x.shape)
        for dx, x in zip(found, inputs, strict=True)
    ]


def _composite(call: Call) -> Sequence[Value | Items] | None:
    if not call.op.body:
        return None
    inputs, vary = zip(*call.inputs, strict=True)
    types = (tuple(types_of(entries)) for entries in (call.node.inputs, call.node.outputs))
    item = Item(call.op, tuple(call.attrs.items()), next(types), next(types), vary, call.size)
    if not call.op.derivative.is_zero:
        return mapped.all(*inputs, item=item)
    # Often only the type of the input counts, and then all items share the result.
    results = _batched_body(inputs, item, differentiable=False)
    return [Items(block_grad(y), varies) for y, varies in results]


GENERAL_RULES[1] = _composite
