"""A closed graph as an op's parameter, such as the body of a loop."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from graphlab import _forks
from graphlab.errors import MXNetError, ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import DType
from graphlab.ir.graph import Entry, Node, topological, types_of
from graphlab.ir.op import Op
from graphlab.ir.replay import origin_of, replay
from graphlab.ir.solver import Solver
from graphlab.ir.value import Attrs, Value, attrs_key

_T = TypeVar("_T")

CAPACITY = dims.named("_capacity")
"""A size that belongs to the subgraph that has it, and is set each time that runs."""


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A function from the variables `inputs` to `outputs`.

    Only its nodes' ops and parameters count, not the types that they may have been built with.
    """

    inputs: Sequence[Entry]
    outputs: Sequence[Entry]

    @staticmethod
    def from_parameter(value: object) -> Subgraph:
        if not isinstance(value, Subgraph):
            raise TypeError
        return value

    def __eq__(self, other: object) -> bool:
        """By structure, so that a loop which is traced twice runs once."""
        return self is other or (
            isinstance(other, Subgraph) and self._structure == other._structure
        )

    def __hash__(self) -> int:
        return self._hash

    @_forks.cached_property
    def _hash(self) -> int:
        return hash(self._structure)

    def __repr__(self) -> str:
        return f"<subgraph of {len(self.nodes)} nodes>"

    @_forks.cached_property
    def nodes(self) -> list[Node]:
        """In topological order, starting with the inputs."""
        variables = [entry.node for entry in self.inputs]
        return variables + topological(self.outputs, beyond=set(variables))

    @_forks.cached_property
    def names(self) -> frozenset[str]:
        """The named sizes in its ops' parameters."""
        return frozenset().union(*(names_in_attrs(n.attrs) for n in self.nodes if n.op))

    @_forks.cached_property
    def _structure(self) -> Hashable:
        numbers: dict[Entry, int] = {}
        parts: list[Hashable] = []
        for node in self.nodes:
            attrs = {name: _comparable(value) for name, value in node.attrs.items()}
            # Each node with a state has its own, and an untyped one is a user's, with a name.
            is_typed = hasattr(node.outputs[0], "dtype")
            is_unique = not is_typed or (node.op and node.op.effects.stateful)
            own = node if is_unique else () if node.op else types_of(node.outputs)[0]
            parts.append((node.op, attrs_key(attrs), own, *map(numbers.get, node.inputs)))
            numbers.update(zip(node.outputs, itertools.count(len(numbers))))
        return len(self.inputs), *parts, *map(numbers.get, self.outputs)

    def __call__(self, *values: Value) -> list[Value]:
        """Call its ops in the current mode."""
        found = replay(self.nodes, dict(zip(self.inputs, values, strict=True)))
        return [found[entry] for entry in self.outputs]

    def shapes(self, solver: Solver, shapes: Sequence[Shape]) -> list[Shape]:
        """State its ops' equations, and give the shapes of the outputs."""

        def infer(_: Node, op: Op, attrs: Attrs, operands: list[Shape]) -> Sequence[Shape]:
            return op.FInferShape(solver, solver.resolve(tuple(operands)), attrs)

        return self._propagate(shapes, infer, lambda entry: entry.shape)

    def dtypes(self, dtypes: Sequence[DType]) -> list[DType]:
        """The dtypes of the outputs."""
        return self._propagate(
            dtypes, lambda _, op, attrs, x: op.FInferType(x, attrs), lambda entry: entry.dtype
        )

    def input_ranks(self, given: Sequence[int | None]) -> list[int | None]:
        """The ranks of the inputs, of which some follow from how they are used, as weights do."""
        ranks: dict[Entry, int | None] = dict(zip(self.inputs, given, strict=True))
        for node in self.nodes:
            if node.op is None:
                continue
            attrs, solver = node.op.complete(node.attrs), Solver()
            for rule in filter(None, (node.op.shapes.ranks, node.op.shapes.default_ranks)):
                extra = (
                    {"_shapes": [None] * len(node.inputs)}
                    if rule is node.op.shapes.default_ranks
                    else {}
                )
                found = rule(
                    [ranks.get(e) for e in (*node.inputs, *node.outputs)], **attrs, **extra
                )
                pairs = zip(node.inputs, found, strict=False)
                ranks |= {entry: rank for entry, rank in pairs if ranks.get(entry) is None}
            known = [rank for entry in node.inputs if (rank := ranks.get(entry)) is not None]
            if len(known) == len(node.inputs):
                shapes = [tuple(solver.unknown() for _ in range(rank)) for rank in known]
                with contextlib.suppress(ShapeError):  # the true shapes will give the error
                    results = node.op.FInferShape(solver, shapes, attrs)
                    ranks.update(zip(node.outputs, map(len, results), strict=True))
        return [ranks[entry] for entry in self.inputs]

    def rebuilt(self, step: Callable[[Node, Op, Attrs, list[Entry]], Sequence[Entry]]) -> Subgraph:
        """The function that has `step(node, op, attrs, inputs)` in place of each node."""
        return Subgraph(self.inputs, self._propagate(self.inputs, step, lambda entry: entry))

    def resolved(self, resolve: Callable[[Attrs], Attrs]) -> Subgraph:
        """The same function, with `resolve` applied to each op's parameters."""

        def rebuild(node: Node, op: Op, attrs: Attrs, inputs: list[Entry]) -> Sequence[Entry]:
            return Node(op, inputs, resolve(attrs), name=node.name, origin=node.origin).outputs

        return self.rebuilt(rebuild) if self.names else self

    def _propagate(
        self,
        inputs: Sequence[_T],
        step: Callable[[Node, Op, Attrs, list[_T]], Sequence[_T]],
        constant: Callable[[Entry], _T],
    ) -> list[_T]:
        facts = dict(zip(self.inputs, inputs, strict=True))
        for node in self.nodes[len(self.inputs) :]:
            if node.op is None:
                facts[node.outputs[0]] = constant(node.outputs[0])
                continue
            try:
                operands = [facts[entry] for entry in node.inputs]
                results = step(node, node.op, node.op.complete(node.attrs), operands)
            except MXNetError as error:
                raise error._within(origin_of(node) or node.op.title)  # noqa: B904 - the same error
            facts.update(zip(node.outputs, results, strict=True))
        return [facts[entry] for entry in self.outputs]


def _comparable(value: Any) -> Any:
    return value.tobytes() if isinstance(value, np.ndarray) else value


def names_in_attrs(attrs: Attrs) -> frozenset[str]:
    """The named sizes in parameters, and in the subgraphs among them."""
    names = dims.names_in(tuple(attrs.values()))
    for value in attrs.values():
        if isinstance(value, Subgraph):
            names |= value.names - dims.names_in(CAPACITY)
    return names


def cut(
    inputs: Sequence[Entry],
    outputs: Sequence[Entry],
    placeholder: Callable[[Entry], Entry],
    *,
    as_if_varying: Iterable[Entry] = (),
    since: float = math.inf,
) -> tuple[Subgraph, list[Entry]]:
    """The part of a graph that depends on `inputs`, and the entries that it closes over.

    Those become further inputs, so what does not vary is computed once, outside. An entry that is
    its own placeholder stays as it is. Ops whose serial is from `since` on stay inside in any case.
    """
    inside = {entry: entry for entry in inputs}
    varying = {*inputs, *as_if_varying}
    closed: dict[Entry, Entry] = {}

    def reach(entry: Entry) -> Entry:
        if entry not in inside:
            inside[entry] = placeholder(entry)
            if inside[entry] is not entry:
                closed[entry] = inside[entry]
        return inside[entry]

    for node in topological(outputs):
        if (node.op and node.serial >= since) or not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
            twin = node.with_inputs(list(map(reach, node.inputs)))
            inside.update(zip(node.outputs, twin.outputs, strict=True))
    results = list(map(reach, outputs))
    return Subgraph([*inputs, *closed.values()], results), list(closed)
