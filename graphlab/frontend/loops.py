"""What `contrib.foreach` does alike for symbols and for arrays: taking its arguments apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.frontend.operand import Operand
from graphlab.frontend.trees import Structure, flatten, unflatten

DOC = """Loop `body(row, states) -> (outputs, new_states)` over the first axis of `data`.

Gives the stacked outputs and the last states. `data`, the states and the outputs are each one
value or nested lists of them, and the last two may be empty. A state keeps its shape and dtype.
The body may use values from outside, and gradients of any order flow to all three kinds.
"""


class LoopCall:
    """One call of `foreach`, on flat lists of values."""

    def __init__(self, kind: type[Operand], body: Callable[..., Any], data: Any, states: Any):
        self._kind, self._body = kind, body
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
        self._outputs, outputs = self._leaves("the body's outputs", result[0])
        self._states, updated = self._leaves("the body's states", result[1])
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
        operands = [self._kind._coerce(leaf) for leaf in leaves]
        if any(operand is NotImplemented for operand in operands):
            raise ArgumentTypeError(f"foreach: {label} must be {self._kind._noun} or lists of them")
        return structure, operands
