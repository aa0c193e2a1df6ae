"""What `contrib`'s loops and branches do alike for symbols and arrays: taking arguments apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.frontend.operand import Operand
from graphlab.frontend.trees import CONTAINERS, Structure, flatten, unflatten

FOREACH = """Loop `body(row, states) -> (outputs, new_states)` over the first axis of `data`.

Gives the stacked outputs and the last states. `data`, the states and the outputs are each one
value or nested lists and dicts of them, and the last two may be empty. A state keeps its shape
and dtype. The body may use values from outside, and gradients of any order flow to all three kinds.
"""

WHILE_LOOP = """Run `func(*loop_vars) -> (outputs, new_loop_vars)` while `cond(*loop_vars)`.

Gives the stacked outputs and the last variables. There are `max_iterations` turns at most, and each
stack has so many rows, with zeros for the turns that did not run.
"""

COND = """`then_func()` if the number `pred` is not zero, or else `else_func()`.

In a graph both must give the same shapes and dtypes, and only one runs.
"""


class Call:
    """One call of the function `name`, on flat lists of values."""

    def __init__(
        self, name: str, kind: type[Operand], convert: Callable[[Any], Any] = lambda leaf: leaf
    ) -> None:
        self._name, self._kind, self._convert = name, kind, convert
        self._outputs: Structure = None

    def flag(self, label: str, value: Any) -> Any:
        """The one value that decides."""
        if len(leaves := self._leaves(label, value)[1]) != 1:
            raise ArgumentTypeError(f"{self._name}: {label} must be one value, not {len(leaves)}")
        return leaves[0]

    def outputs(self, label: str, tree: Any) -> list[Any]:
        """The leaves, in the order of those of the outputs before them."""
        self._outputs, leaves = self._leaves(label, self._in_order_of(self._outputs, tree))
        return leaves

    def arms(
        self, then: Callable[[], Any], otherwise: Callable[[], Any]
    ) -> tuple[list[Any], list[Any]]:
        """The outputs of both."""
        first, structure = self.outputs("then_func's outputs", then()), self._outputs
        second, self._outputs = self.outputs("else_func's outputs", otherwise()), structure
        if len(first) != len(second) or not first:
            raise ArgumentError(
                f"{self._name}: then_func has {len(first)} outputs, and else_func {len(second)}"
            )
        return first, second

    def result(self, values: Sequence[Any]) -> Any:
        """The values, nested as the outputs were."""
        return unflatten(self._outputs, iter(values))

    def _leaves(self, label: str, tree: Any) -> tuple[Structure, list[Any]]:
        leaves: list[Any] = []
        structure = flatten([] if tree is None else tree, leaves)
        operands = [self._kind._coerce(self._convert(leaf)) for leaf in leaves]
        if any(operand is NotImplemented for operand in operands):
            noun = self._kind._noun
            raise ArgumentTypeError(f"{self._name}: {label} must be {noun} or lists of them")
        return structure, operands

    def _in_order_of(self, structure: Structure, tree: Any) -> Any:
        """The tree with its keys in the order of the structure's: values pair up by position."""
        if structure is None or not isinstance(tree, CONTAINERS):
            return tree
        _, keys, children = structure
        if keys is not None:
            if not isinstance(tree, dict) or tree.keys() != set(keys):
                raise ArgumentError(
                    f"{self._name}: the body must return a dict with the keys {list(keys)}"
                )
            return {k: self._in_order_of(c, tree[k]) for k, c in zip(keys, children, strict=True)}
        if isinstance(tree, dict) or len(tree) != len(children):
            return tree
        return getattr(type(tree), "_make", type(tree))(map(self._in_order_of, children, tree))


class LoopCall(Call):
    """A loop, whose `body(rows, states)` gives the outputs and the new states."""

    def begin(self, body: Callable[[Any, Any], Any], data: Any, states: Any, label: str) -> None:
        self._body, (self._data, self.data) = body, self._leaves("data", data)
        self._states, self.states = self._leaves(label, states)

    def step(self, rows: Sequence[Any], states: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Call the body, and give its outputs and its new states."""
        result = self._body(unflatten(self._data, iter(rows)), self._nested(states))
        if not isinstance(result, list | tuple) or len(result) != 2:
            raise ArgumentTypeError(f"{self._name}: the body must return (outputs, new_states)")
        outputs, updated = self.outputs("the body's outputs", result[0]), self._updated(result[1])
        if len(updated) != len(states):
            raise ArgumentError(
                f"{self._name}: the body turns {len(states)} states into {len(updated)}"
            )
        if not outputs and not updated:
            raise ArgumentError(f"{self._name}: the body returns neither outputs nor states")
        return outputs, updated

    def result(self, values: Sequence[Any]) -> tuple[Any, Any]:
        """The stacks and then the states, nested."""
        leaves = iter(values)
        return unflatten(self._outputs, leaves), unflatten(self._states, leaves)

    def _nested(self, states: Sequence[Any]) -> Any:
        return unflatten(self._states, iter(states))

    def _updated(self, tree: Any) -> list[Any]:
        return self._leaves("the body's states", self._in_order_of(self._states, tree))[1]


class ForeachCall(LoopCall):
    """The states stay nested as the body returns them."""

    def __init__(self, body: Callable[..., Any], data: Any, states: Any, *options: Any) -> None:
        super().__init__("foreach", *options)
        self.begin(body, data, states, "init_states")
        if not self.data:
            raise ArgumentError("foreach: there is no data to loop over")

    def _updated(self, tree: Any) -> list[Any]:
        ordered = self._in_order_of(self._states, tree)
        self._states, updated = self._leaves("the body's states", ordered)
        return updated


class WhileCall(LoopCall):
    """The states stay nested as they were given."""

    def __init__(
        self,
        test: Callable[..., Any],
        func: Callable[..., Any],
        states: Any,
        limit: Any,
        *options: Any,
    ) -> None:
        super().__init__("while_loop", *options)
        self.begin(lambda _, x: func(*_spread(x)), None, states, "loop_vars")
        self._test, self._outputs = test, (list, None, ())
        if not self.states:
            raise ArgumentError("while_loop: loop_vars must hold at least one value")
        try:
            self.limit = int(limit)
        except (TypeError, ValueError, OverflowError):
            self.limit = -1
        if self.limit < 0:
            raise ArgumentError(f"while_loop: max_iterations must be a count, not {limit!r}")

    def test(self, states: Sequence[Any]) -> Any:
        return self.flag("the result of cond", self._test(*_spread(self._nested(states))))


def _spread(states: Any) -> Sequence[Any]:
    return states if isinstance(states, list | tuple) else [states]
