"""The nodes that a composite or a gradient rule makes of operands of certain types.

A large graph repeats a few kinds of call, and copying a node takes a fraction of calling an op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.ir.dims import Dim
from graphlab.ir.graph import Entry, Node, post_order, types_of
from graphlab.ir.value import Attrs, Mode, Value

Build = Callable[..., Sequence[Any]]
"""Calls ops on its arguments, and gives values or None."""


class _Particular(Exception):
    """The nodes depend on more than the types of the operands."""


class _Hidden:
    """The node of a stand-in, of which a rule may learn nothing."""

    def __getattr__(self, name: str) -> Any:
        raise _Particular


class Pattern(NamedTuple):
    """Values are numbered: None, the operands, and then the outputs of each node."""

    nodes: list[tuple[Node, list[int]]]
    results: list[int]

    def copied(
        self, operands: Sequence[Value], copy: Callable[[Node, tuple[Entry, ...]], Sequence[Entry]]
    ) -> list[Any]:
        """The results for these operands. `copy` gives those of one node on other inputs."""
        values: list[Any] = [None, *operands]
        value = values.__getitem__
        for node, inputs in self.nodes:
            values += copy(node, tuple(map(value, inputs)))
        return [*map(value, self.results)]


def find_pattern(build: Build, operands: Sequence[Value], tracer: Mode) -> Pattern | None:
    """What `build` does in the current mode, `tracer`, unless copies might differ from that."""
    stand_ins = [Entry(cast(Node, _Hidden()), 0, type_) for type_ in types_of(operands)]
    origin = tracer.origin
    try:
        results = build(*stand_ins)
    except _Particular:
        return None
    finally:
        tracer.origin = origin
    numbers: dict[Entry | None, int] = {x: i for i, x in enumerate([None, *stand_ins])}

    def makers(entries: Sequence[Entry]) -> list[Node]:
        return [entry.node for entry in entries if entry not in numbers]

    nodes = []
    for node in post_order(makers(results), lambda node: makers(node.inputs)):
        if not (node.op and node.op.is_builtin and node.origin == origin and is_plain(node.attrs)):
            return None
        nodes.append((node, [numbers[entry] for entry in node.inputs]))
        numbers |= {entry: len(numbers) + entry.index for entry in node.outputs}
    return Pattern(nodes, [numbers[result] for result in results])


def is_plain(attrs: Attrs) -> bool:
    """Whether equal parameters are interchangeable. Equal subgraphs may name different nodes."""
    return all(isinstance(value, float | complex) or _is_exact(value) for value in attrs.values())


def _is_exact(value: object) -> bool:
    """A float is not, since inside a tuple a key does not tell 0.0 from -0.0."""
    if isinstance(value, tuple):
        return all(map(_is_exact, value))
    return value is None or isinstance(value, int | str | np.dtype | Dim)
