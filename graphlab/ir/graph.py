"""Immutable graphs. One node type serves the user's graph and the typed graph derived from it."""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from graphlab import _forks
from graphlab.ir.lowering import Control, Patchwork, Pointwise, Reduction, View
from graphlab.ir.value import Attrs, Origin, TensorType, Value, attrs_key

if TYPE_CHECKING:
    from graphlab.ir.op import Op

_EMPTY: Mapping[str, Any] = MappingProxyType({})
_LOOPS = (Pointwise, Reduction)
_NO_ORIGIN = Origin("")
_pauses: set[object] = set()
_last_order: dict[tuple[Entry, ...], list[Node]] = {}
"""Kept only during `bulk_allocation`, so that it keeps no graph alive."""
_T = TypeVar("_T")

next_serial = itertools.count().__next__
"""Numbers the nodes in the order in which they are made."""


class Entry(Value):
    """One output of a node. In the user's graph it has no shape or dtype: bindings differ."""

    __slots__ = ("index", "node")

    def __init__(self, node: Node, index: int, type_: TensorType | None) -> None:
        self.node, self.index = node, index
        if type_ is not None:
            self.shape, self.dtype = type_

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape, in a graph that has been bound."""
        return self.shape  # type: ignore[return-value]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Node:
    """An op applied to entries, or a leaf: a variable or a constant.

    In the user's graph, `attrs` holds only the parameters that were given, and a variable's
    `attrs` its declared "shape" and "dtype". In a typed graph `attrs` is complete, and a
    constant's holds its "data". `annotations` is text that no computation reads. Op nodes with
    equal `key`s have the same op and parameters.
    """

    __slots__ = (
        "annotations",
        "attrs",
        "inputs",
        "key",
        "name",
        "op",
        "origin",
        "outputs",
        "serial",
        "types",
    )

    def __init__(
        self,
        op: Op | None,
        inputs: Iterable[Entry] = (),
        attrs: Attrs = _EMPTY,
        *,
        types: Sequence[TensorType] | None = None,
        name: str = "",
        annotations: Mapping[str, str] = _EMPTY,
        origin: Origin = _NO_ORIGIN,
    ) -> None:
        self.op, self.inputs, self.attrs = op, tuple(inputs), attrs
        self.key: Hashable = (op, attrs_key(attrs)) if op else None
        self.name, self.annotations, self.origin = name, annotations, origin
        self.serial = next_serial()
        self.types: Sequence[Any] = types or (None,) * len(output_names(self))
        self.outputs = _entries(self)

    def __str__(self) -> str:
        return f"{self.op.title if self.op else 'variable'} {self.name!r}"

    def with_inputs(self, inputs: Sequence[Entry]) -> Node:
        """This node, on other inputs of the same types if they differ."""
        return self if tuple(inputs) == self.inputs else self.clone(inputs)

    def clone(self, inputs: Sequence[Entry], origin: Origin | None = None) -> Node:
        """A new node like this one. Most are made here, so it derives nothing again."""
        node = object.__new__(Node)
        node.op, node.attrs, node.key = self.op, self.attrs, self.key
        node.inputs, node.origin, node.serial = tuple(inputs), origin or self.origin, next_serial()
        node.name, node.annotations, node.types = self.name, self.annotations, self.types
        node.outputs = _entries(node)
        return node


def _entries(node: Node) -> tuple[Entry, ...]:
    if len(node.types) == 1:
        return (Entry(node, 0, node.types[0]),)
    return tuple(map(Entry, itertools.repeat(node), itertools.count(), node.types))


def typed_variable(name: str, type_: TensorType) -> Entry:
    """An input of a typed graph."""
    return Node(None, types=(type_,), name=name).outputs[0]


def constant(data: np.ndarray[Any, Any]) -> Entry:
    """A leaf of a typed graph that holds its value."""
    attrs = {"data": np.asarray(data, order="C")}
    return Node(None, attrs=attrs, types=[TensorType(data.shape, data.dtype)]).outputs[0]


def is_constant(entry: Entry) -> bool:
    """Whether the entry is a leaf that holds its value."""
    return entry.node.op is None and "data" in entry.node.attrs


def is_pointwise(node: Node) -> bool:
    """Whether the node is an elementwise op."""
    return node.op is not None and isinstance(node.op.lowering, Pointwise)


def is_view(node: Node) -> bool:
    """Whether the node takes no step."""
    return node.op is not None and isinstance(node.op.lowering, View)


def is_patchwork(node: Node) -> bool:
    """Whether the node's result is never stored, but read from its inputs."""
    return node.op is not None and isinstance(node.op.lowering, Patchwork)


def is_loop(node: Node) -> bool:
    """Whether the node is an elementwise op or a reduction."""
    return node.op is not None and isinstance(node.op.lowering, _LOOPS)


def is_control(node: Node) -> bool:
    """Whether the node is a loop or a branch around subgraphs."""
    return node.op is not None and isinstance(node.op.lowering, Control)


def types_of(values: Iterable[Value]) -> list[TensorType]:
    """The type of each value."""
    return [TensorType(value.shape, value.dtype) for value in values]


def named_inputs(node: Node) -> list[tuple[str, Entry]]:
    """Each operand, after its role."""
    if node.op is None:
        return []
    roles = node.op.signature.input_names(node.op.complete(node.attrs), len(node.inputs))
    return list(zip(roles, node.inputs, strict=False))


def output_names(node: Node) -> Sequence[str]:
    """A name for each of the node's outputs."""
    return node.op.signature.output_names(node.op.complete(node.attrs)) if node.op else ["output"]


def post_order(roots: Iterable[_T], children: Callable[[_T], Iterable[_T]]) -> list[_T]:
    """Everything reachable from `roots`, children first. Iterative, because graphs are deep."""
    order: list[_T] = []
    seen: set[_T] = set()
    stack: list[tuple[Any, Iterator[_T]]] = [(None, iter(roots))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                stack.append((child, iter(children(child))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def topological(outputs: Iterable[Entry], *, beyond: Container[Node] = ()) -> list[Node]:
    """The nodes that `outputs` depend on, in MXNet's order, stopping short of those `beyond`."""
    if beyond or not _pauses:
        return _sorted(outputs, beyond)
    # Most passes leave the graph as it is, and the next one then asks again.
    if (order := _last_order.get(outputs := tuple(outputs))) is None:
        _last_order.clear()
        order = _last_order[outputs] = _sorted(outputs, beyond)
    return order.copy()


def _sorted(outputs: Iterable[Entry], beyond: Container[Node]) -> list[Node]:
    # Every pass starts here, so this is `post_order` without its call per node.
    order: list[Node] = []
    seen: set[Node] = set()
    path: list[Node] = []
    pending = [iter(outputs)]
    while pending:
        for entry in pending[-1]:
            node = entry.node
            if node not in seen and node not in beyond:
                seen.add(node)
                if node.inputs:
                    path.append(node)
                    pending.append(iter(node.inputs))
                    break
                order.append(node)
        else:
            pending.pop()
            if path:
                order.append(path.pop())
    return order


def rewrite(
    outputs: Sequence[Entry], replace: Callable[[Node, list[_T]], Sequence[_T]]
) -> dict[Entry, _T]:
    """Map each entry to what `replace` makes of its node, given the node's mapped inputs."""
    mapped: dict[Entry, _T] = {}
    for node in topological(outputs):
        results = replace(node, [mapped[entry] for entry in node.inputs])
        for entry in node.outputs:
            mapped[entry] = results[entry.index]
    return mapped


def rewritten(
    outputs: Sequence[Entry], replace: Callable[[Node, list[_T]], Sequence[_T]]
) -> list[_T]:
    """What `rewrite` makes of the outputs alone."""
    mapped = rewrite(outputs, replace)
    return [mapped[entry] for entry in outputs]


def ops_of(nodes: Iterable[Node]) -> set[Op]:
    """The distinct ops, by which a pass quickly sees that it has nothing to do."""
    return set(filter(None, map(operator.attrgetter("op"), nodes)))


def count_uses(outputs: Iterable[Entry], nodes: Iterable[Node]) -> Counter[Entry]:
    """How often each entry is an output or an input of a node."""
    return Counter([*outputs, *[entry for node in nodes for entry in node.inputs]])


@contextlib.contextmanager
def bulk_allocation() -> Iterator[None]:
    """Pause the cycle collector, which would rescan a large graph many times as it grows."""
    if not gc.isenabled():
        yield
        return
    pause = object()
    try:
        _pauses.add(pause)
        gc.disable()
        yield
    finally:
        gc.enable()
        _pauses.discard(pause)
        _last_order.clear()


def _resume_collector() -> None:
    if _pauses:  # the thread that would have done it may not exist in the child
        _pauses.clear()
        gc.enable()


_forks.in_child(_resume_collector)


class UniqueNames:
    """Hands out each name once, apart from those `taken`. A repeat is numbered from `first` on."""

    def __init__(self, taken: Iterable[str] = (), separator: str = "#", first: int = 2) -> None:
        self._taken, self._separator = set(taken), separator
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(first))

    def __call__(self, name: str) -> str:
        unique = name
        while unique in self._taken:
            unique = f"{name}{self._separator}{next(self._numbers[name])}"
        self._taken.add(unique)
        return unique
