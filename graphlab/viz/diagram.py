"""What a drawing shows, apart from any file format."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphlab.ir.graph import Node
from graphlab.ir.lowering import LibraryCall, Pointwise, Reduction, View
from graphlab.ir.op import Op
from graphlab.ir.shape_mode import PartialShape


class Kind(enum.StrEnum):
    """What a vertex is, the weightiest first. The values are the words of the legend."""

    MATRIX = "linear algebra"
    REDUCTION = "reduction"
    ELEMENTWISE = "elementwise"
    OTHER = "other op"
    LAYOUT = "view or layout"
    VARIABLE = "variable"
    CONSTANT = "constant"
    RESULT = "result"


class Port(NamedTuple):
    """A value that a vertex gives. Only an executor's values have a `req` and a `buffer`."""

    name: str
    shape: PartialShape
    dtype: str | None
    req: str | None = None
    buffer: str | None = None


class Operand(NamedTuple):
    """The input `role` is the value `port` of the vertex whose id is `source`.

    `output` is the port's position, or None for a value from inside a composite op.
    """

    role: str
    source: str
    output: int | None
    port: Port


@dataclass(frozen=True, slots=True)
class Vertex:
    """An op, a leaf or a result; or, in a large drawing, its `members` as one box.

    `origin` names the user's node that it is, is part of or, if `backward`, is the gradient of.
    `tie` is the id of that node's vertex, where a gradient is drawn beside it.
    """

    id: str
    kind: Kind
    title: str
    name: str = ""
    op: str = "null"
    attrs: Mapping[str, str] = field(default_factory=dict)
    operands: Sequence[Operand] = ()
    ports: Sequence[Port] = ()
    remarks: Sequence[str] = ()
    origin: str = ""
    backward: bool = False
    tie: str | None = None
    group: Group | None = None
    step: int | None = None
    error: str | None = None
    members: Sequence[Vertex] = ()
    node: Node | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Group:
    """A frame around vertices, and around other groups. Only one that is `foldable` can close."""

    title: str
    parent: Group | None = None
    backward: bool = False
    foldable: bool = True


class Diagram(NamedTuple):
    """Vertices, each after the sources of its operands, and sentences for the reader."""

    vertices: Sequence[Vertex]
    notes: Sequence[str] = ()


_KIND_OF_LOWERING = {
    LibraryCall: Kind.MATRIX,
    Pointwise: Kind.ELEMENTWISE,
    Reduction: Kind.REDUCTION,
    View: Kind.LAYOUT,
}
_SOURCES_OF_KIND = {
    Kind.MATRIX: {"linalg", "dense", "convolution", "correlation"},
    Kind.ELEMENTWISE: {"activation", "pointwise", "LeakyReLU"},
    Kind.REDUCTION: {"reduce", "pooling"},
    Kind.LAYOUT: {"gradients", "padding", "shape"},
}


def kind_of(op: Op) -> Kind:
    """A primitive's kind follows from how it runs, a composite's from where it is declared."""
    path = [*op.definition.__module__.split("."), op.name]
    declared = (kind for kind, modules in _SOURCES_OF_KIND.items() if modules.intersection(path))
    kind = next(declared, Kind.OTHER)
    # A concatenation is a library call, but only to copy.
    return kind if kind is Kind.LAYOUT else _KIND_OF_LOWERING.get(type(op.lowering), kind)
