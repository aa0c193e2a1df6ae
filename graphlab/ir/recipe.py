"""Typed graphs as flat lists of kernel calls, so that eager mode traces each op only once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from graphlab.context import Buffer, Context, activate, to_device
from graphlab.ir.compute import evaluate
from graphlab.ir.graph import (
    Entry,
    Node,
    is_constant,
    rewrite,
    topological,
    typed_variable,
    types_of,
)
from graphlab.ir.lowering import View
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, TensorType, Value, attrs_key

if TYPE_CHECKING:
    from graphlab.ir.op import Op

_MAX_CACHED = 2048


class Recipe:
    """One op on inputs of given types: the nodes that gradients see, and the kernels to call.

    Running it fills a list of slots, of which the first are the inputs.
    """

    def __init__(self, op: Op, types: Sequence[TensorType], attrs: Attrs, ctx: Context) -> None:
        self.op, self.attrs, self.ctx = op, attrs, ctx
        self.inputs = [typed_variable("", type_) for type_ in types]
        op.infer(self.inputs, attrs)  # the op's own rules give the clearest errors
        with Tracer(differentiable=True) as tracer:
            self.outputs = tracer.apply(op, self.inputs, attrs)
        self.nodes = topological(self.outputs)
        with Tracer(differentiable=False):
            flat = rewrite(self.outputs, to_primitives)

        slots = {entry: slot for slot, entry in enumerate(self.inputs)}
        self.roots = list(slots.values())
        """For each slot, the slot whose memory it may be a view of; else itself."""
        self._steps: list[tuple[Callable[..., list[Buffer]], list[int]]] = []
        for node in topological(flat.values()):
            if node.outputs[0] not in slots:
                operands = [slots[entry] for entry in node.inputs]
                self._steps.append((_kernel(node, ctx), operands))
                is_view = node.op is not None and isinstance(node.op.lowering, View)
                for entry in node.outputs:
                    self.roots.append(self.roots[operands[0]] if is_view else len(slots))
                    slots[entry] = len(slots)
        self.slots = {entry: slots[value] for entry, value in flat.items()}
        """Where each output of `nodes` is found."""
        self.read = {slot for _, operands in self._steps for slot in operands}
        self.read.update(self.slots[entry] for entry in self.outputs)

    def run(self, slots: list[Buffer]) -> None:
        """Append every other value to the inputs."""
        with activate(self.ctx):
            for kernel, operands in self._steps:
                slots += kernel([slots[slot] for slot in operands])


def recipe_for(op: Op, inputs: Sequence[Value], attrs: Attrs, ctx: Context) -> Recipe:
    """The cached recipe for a call. `attrs` is complete."""
    key = (op, *[(x.shape, x.dtype) for x in inputs], attrs_key(attrs), is_np_shape(), ctx)
    recipe = _recipes.get(key)
    if recipe is None:
        if len(_recipes) >= _MAX_CACHED:
            _recipes.clear()
        recipe = _recipes[key] = Recipe(op, types_of(inputs), attrs, ctx)
    return recipe


_recipes: dict[Any, Recipe] = {}


def to_primitives(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
    """For `rewrite` under a tracer: the node with its body, if it has one, in its place."""
    if node.op and node.op.body:
        return cast(Sequence[Entry], node.op.all(*inputs, **node.attrs))
    return node.with_inputs(inputs).outputs


def _kernel(node: Node, ctx: Context) -> Callable[[list[Buffer]], list[Buffer]]:
    if node.op is None:
        assert is_constant(node.outputs[0])
        data = node.attrs["data"]
        return lambda _: [to_device(ctx, data.copy())]
    return functools.partial(evaluate, node.op, ctx, attrs=node.attrs, types=types_of(node.outputs))
