"""A graph's arguments, and values given for them by position or by name."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.formats.attributes import read_shape
from graphlab.ir import dims
from graphlab.ir.graph import Entry, Node, named_inputs, output_names, rewritten, topological
from graphlab.ir.shape_mode import PartialShape
from graphlab.ir.subgraph import names_in_attrs


def list_variables(outputs: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """The names of the arguments, and of the auxiliary states."""
    nodes = topological(outputs)
    auxiliary = {
        entry.node.name
        for node in nodes
        if node.op and (states := node.op.signature.auxiliary_inputs(node.attrs))
        for name, entry in named_inputs(node)
        if name in states and entry.node.op is None
    }
    names = dict.fromkeys(node.name for node in nodes if node.op is None)
    return [n for n in names if n not in auxiliary], [n for n in names if n in auxiliary]


def check_known(label: str, given: Iterable[str], names: Sequence[str]) -> None:
    """Raise unless each name that was given is one of the graph's."""
    if unknown := set(given).difference(names):
        listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        raise ArgumentError(f"{label}: there is no argument {min(unknown)!r}, only {listed}")


def by_name(label: str, names: Sequence[str], values: Any) -> dict[str, Any]:
    """Values from a list in the order of `names`, or from a dict, which may hold others too."""
    if isinstance(values, Mapping):
        return {name: values[name] for name in names if values.get(name) is not None}
    if not isinstance(values, list | tuple):
        raise ArgumentTypeError(f"{label} must be a list or a dict, not {type(values).__name__}")
    if len(values) != len(names):
        raise ArgumentError(f"{label} has {len(values)} items for the {len(names)} of {names}")
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def read_shapes(given: Mapping[str, Any]) -> dict[str, PartialShape]:
    """Shapes by name, from any spelling that a user may give."""
    return {name: read_shape(f"the shape of {name!r}", shape) for name, shape in given.items()}


def read_size(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise ArgumentError(f"the size {name} must be a whole number, not {value!r}")
    return int(value)


def shapes_and_sizes(
    label: str, nodes: Sequence[Node], given: Mapping[str, Any]
) -> tuple[dict[str, PartialShape], dict[str, int]]:
    """Sort keywords into the shapes of variables and the values of named sizes."""
    variables = dict.fromkeys(node.name for node in nodes if node.op is None)
    shapes = read_shapes({name: shape for name, shape in given.items() if name in variables})
    if len(shapes) < len(given):
        stated = (names_in_attrs(node.attrs) for node in nodes)
        named = dims.names_in(tuple(shapes.values())).union(*stated)
        check_known(label, given, [*variables, *sorted(named)])
    return shapes, {name: read_size(name, n) for name, n in given.items() if name not in shapes}


def substitute(outputs: Sequence[Entry], replacements: Mapping[str, Entry]) -> list[Entry]:
    """The graph with other entries in place of the named variables."""

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node.op is None and node.name in replacements:
            return [replacements[node.name]]
        return node.with_inputs(inputs).outputs

    return rewritten(outputs, replace)


def output_name(entry: Entry) -> str:
    """A variable's name, or `NODE_OUTPUT`."""
    node = entry.node
    return f"{node.name}_{output_names(node)[entry.index]}" if node.op else node.name
