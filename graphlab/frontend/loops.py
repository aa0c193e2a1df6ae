"""What `contrib.foreach` does alike for symbols and for arrays: taking its arguments apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.frontend.operand import Operand
from graphlab.frontend.trees import CONTAINERS, Structure, flatten, unflatten

DOC = """Loop `body(row, states) -> (outputs, new_states)` over the first axis of `data`.

Gives the stacked outputs and the last states. `data`, the states and the outputs are each one
value or nested lists and dicts of them, and the last two may be empty. A state keeps its shape
and dtype. The body may use values from outside, and gradients of any order flow to all three kinds.
"""


class LoopCall:
    """One call of `foreach`, on flat lists of values."""

    def __init__(
        self,
        kind: type[Operand],
        body: Callable[..., Any],
        data: Any,
        states: Any,
        convert: Callable[[Any], Any] = lambda leaf: leaf,
    ) -> None:
        self._kind, self._body, self._convert = kind, body, convert
        self._data, self.data = self._leaves("data", data)
        self._states, self.states = self._leaves("init_states", states)
        if not self.data:
            raise ArgumentError("foreach: there is no data to loop over")
        self._outputs: Structure = None

    def step(self, rows: Sequence[Any], states: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Call the body, and give its outputs and its new states."""
        result = self._body(
            unflatten(self._data, iter(rows)), unflatten(self._states, iter(states))
        )
        if not isinstance(result, list | tuple) or len(result) != 2:
            raise ArgumentTypeError("foreach: the body must return (outputs, new_states)")
        ordered = _in_order_of(self._outputs, result[0])
        self._outputs, outputs = self._leaves("the body's outputs", ordered)
        ordered = _in_order_of(self._states, result[1])
        self._states, updated = self._leaves("the body's states", ordered)
        if len(updated) != len(states):
            raise ArgumentError(f"foreach: the body turns {len(states)} states into {len(updated)}")
        if not outputs and not updated:
            raise ArgumentError("foreach: the body returns neither outputs nor states")
        return outputs, updated

    def result(self, values: Sequence[Any]) -> tuple[Any, Any]:
        """The stacks and then the states, nested as the body returned them."""
        leaves = iter(values)
        return unflatten(self._outputs, leaves), unflatten(self._states, leaves)

    def _leaves(self, label: str, tree: Any) -> tuple[Structure, list[Any]]:
        leaves: list[Any] = []
        structure = flatten([] if tree is None else tree, leaves)
        operands = [self._kind._coerce(self._convert(leaf)) for leaf in leaves]
        if any(operand is NotImplemented for operand in operands):
            raise ArgumentTypeError(f"foreach: {label} must be {self._kind._noun} or lists of them")
        return structure, operands


def _in_order_of(structure: Structure, tree: Any) -> Any:
    """The tree with its keys in the order of the structure's, since values pair up by position."""
    if structure is None or not isinstance(tree, CONTAINERS):
        return tree
    _, keys, children = structure
    if keys is not None:
        if not isinstance(tree, dict) or tree.keys() != set(keys):
            raise ArgumentError(f"foreach: the body must return a dict with the keys {list(keys)}")
        return {key: _in_order_of(c, tree[key]) for key, c in zip(keys, children, strict=True)}
    if isinstance(tree, dict) or len(tree) != len(children):
        return tree
    return getattr(type(tree), "_make", type(tree))(map(_in_order_of, children, tree))
