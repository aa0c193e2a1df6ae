"""MXNet's JSON form of a graph."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from graphlab.errors import ArgumentError, FormatError, MXNetError
from graphlab.formats import SURROGATE, TOO_NEW, old_json
from graphlab.formats.attributes import (
    as_annotations,
    is_annotation,
    node_strings,
    variable_from_strings,
    with_underscores,
)
from graphlab.ir.dims import MAX_SOURCE
from graphlab.ir.graph import Entry, Node, bulk_allocation, topological
from graphlab.ir.missing import MissingOp, missing_op
from graphlab.ir.registry import OPS
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.subgraph import Subgraph

MXNET_VERSION = 10901
FORMAT = 1
"""The newest `graphlab_format` that is read. A file without one, as all are so far, is of 1."""
MAX_VALUES = 1_000_000
MAX_NESTING = 16
MAX_UNKNOWN_OUTPUTS = 64
_OTHER_NAMES = {
    "_npi_absolute": "_npi_abs",
    "_npi_bitwise_not": "_npi_invert",
    "_npi_broadcast_to": "_np_broadcast_to",
    "_npi_fix": "_npi_trunc",
    "_npi_flip": "reverse",
    "_npi_mod": "_npi_remainder",
    "_npi_pinv": "_gl_pinv",
    "_npi_polyval": "_gl_polyval",
    "_np_copy": "_copy",
    "_copyto": "_copy",
    "_np_diag": "diag",
    "_npx_relu": "relu",
    "_npx_sigmoid": "sigmoid",
}
"""MXNet's names for ops that are registered under others. Only files use them."""
_SAVED_AS = {
    _OTHER_NAMES[name]: name
    for name in ("_npi_bitwise_not", "_npi_broadcast_to", "_npi_mod", "_npi_polyval")
}
"""For these, MXNet knows only its own name."""
_T = TypeVar("_T")
_JSON_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}


class _Limits:
    """What one file may hold. Saving obeys them too, so that whatever is saved can be read."""

    def __init__(self) -> None:
        self.values = self.depth = 0

    def add(self, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise FormatError(f"a saved graph may have {MAX_VALUES:,} outputs of nodes at most")

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth == MAX_NESTING:
            raise FormatError(f"subgraphs may be nested {MAX_NESTING} deep at most")
        self.depth += 1
        yield
        self.depth -= 1


def to_json(outputs: Sequence[Entry]) -> str:
    """The graph's text, with one node on each line."""
    nodes = topological(outputs)
    declared = [node.attrs["shape"] for node in nodes if not node.op and "shape" in node.attrs]
    numpy_shapes = is_np_shape() or any(not shape or 0 in shape for shape in declared)
    with np_shape(numpy_shapes):
        graph = _fields(nodes, outputs, _Limits())
    flags = {"is_np_shape": ["int", 1]} if numpy_shapes else {}
    graph["attrs"] = {**flags, "mxnet_version": ["int", MXNET_VERSION]}
    # MXNet's reader does not know the escape \u.
    lines = ",\n    ".join(json.dumps(node, ensure_ascii=False) for node in graph.pop("nodes"))
    if broken := SURROGATE.search(lines):
        raise FormatError(f"a name or an attribute is not valid Unicode: it holds {broken[0]!r}")
    tail = "".join(f',\n  "{key}": {json.dumps(value)}' for key, value in graph.items())
    return f'{{\n  "nodes": [\n    {lines}\n  ]{tail}\n}}'


def _fields(nodes: Sequence[Node], outputs: Sequence[Entry], limits: _Limits) -> dict[str, Any]:
    limits.add(sum(len(node.outputs) for node in nodes))
    number = {node: index for index, node in enumerate(nodes)}

    def references(entries: Sequence[Entry], updated: Sequence[int] = ()) -> list[list[int]]:
        return [[number[e.node], e.index, int(i in updated)] for i, e in enumerate(entries)]

    def inner(body: Subgraph) -> dict[str, Any]:
        with limits.nested():
            return _fields(body.nodes, body.outputs, limits)

    def describe(node: Node) -> dict[str, Any]:
        bodies = [value for value in node.attrs.values() if isinstance(value, Subgraph)]
        updated = (
            [node.op.signature.inputs.index(role) for role in node.op.signature.auxiliary]
            if node.op
            else []
        )
        strings = node_strings(node)
        if node.op and node.op.name == "repeat" and len(node.attrs["repeats"]) == 1:
            strings["repeats"] = str(node.attrs["repeats"][0])  # MXNet reads no tuple here
        if any(len(strings.get(key, "")) > MAX_SOURCE for key in node.attrs):
            raise FormatError(f"{node}: a parameter may have {MAX_SOURCE:,} characters at most")
        fields = {
            "op": _SAVED_AS.get(node.op.name, node.op.name) if node.op else "null",
            "name": node.name or node.origin.name,
            "attrs": dict(sorted(strings.items())),
            "inputs": references(node.inputs, updated),
            "subgraphs": list(map(inner, bodies)),
        }
        return {key: value for key, value in fields.items() if value or key in ("name", "inputs")}

    return {
        "nodes": list(map(describe, nodes)),
        "arg_nodes": [number[node] for node in nodes if node.op is None],
        "node_row_ptr": list(itertools.accumulate((len(n.outputs) for n in nodes), initial=0)),
        "heads": references(outputs),
    }


def from_json(text: str | bytes) -> list[Entry]:
    """The outputs of the graph. Anything malformed raises `FormatError`."""
    try:
        graph = _expect(json.loads(text), dict, "the graph")
    except (ValueError, RecursionError) as error:
        raise FormatError(f"not a graph in JSON: {error}") from None
    flags = _expect(graph.get("attrs", {}), dict, "the graph's attrs")
    if (stated := flags.get("graphlab_format", ["int", FORMAT])) != ["int", FORMAT]:
        raise FormatError(f"its graphlab_format is {stated!r:.40}, not {FORMAT}: {TOO_NEW}")
    with np_shape(flags.get("is_np_shape") == ["int", 1]), bulk_allocation():
        return list(_read_graph(graph, _version(flags), _Limits()).outputs)


def _version(flags: dict[str, Any]) -> int:
    match flags.get("mxnet_version"):
        case [_, int(version)]:
            return version
    return old_json.OLDEST_VERSION


def _read_graph(graph: Any, version: int, limits: _Limits) -> Subgraph:
    nodes: list[Node] = []
    listed = _expect(_expect(graph, dict, "a subgraph").get("nodes"), list, "nodes")
    limits.add(len(listed))
    for index, fields in enumerate(listed):
        name = _expect(_expect(fields, dict, f"node {index}").get("name"), str, "a node's name")
        try:
            nodes.append(_read_node(name, fields, nodes, version, limits))
            limits.add(len(nodes[-1].outputs) - 1)
        except MXNetError as error:
            raise FormatError(f"node {name!r}: {error}") from None
    heads = _read_entries(graph.get("heads"), nodes, "heads")
    if not heads:
        raise FormatError("the graph has no heads")
    return Subgraph([node.outputs[0] for node in nodes if node.op is None], heads)


def _read_node(
    name: str, fields: dict[str, Any], earlier: list[Node], version: int, limits: _Limits
) -> Node:
    strings: dict[str, str] = {}
    for section in ("param", "attr", "attrs"):  # as the versions called them
        for key, value in _expect(fields.get(section, {}), dict, section).items():
            strings[key] = _expect(value, str, f"the attribute {key!r}")
    inputs = _read_entries(fields.get("inputs"), earlier, "inputs")
    if (op_name := _expect(fields.get("op"), str, "op")) == "null":
        if inputs:
            raise FormatError("a variable cannot have inputs")
        return variable_from_strings(name, strings)
    listed = _expect(fields.get("subgraphs", []), list, "subgraphs")
    bodies = {}
    for index, body in enumerate(listed):
        with limits.nested():
            bodies[f"body{index or ''}"] = _read_graph(body, version, limits)
    if (op := OPS.get(_OTHER_NAMES.get(op_name, op_name))) is None:
        return Node(missing_op(op_name, 1), inputs, bodies, name=name, annotations=strings)

    given = with_underscores(strings)
    old_json.upgrade_parameters(op, given, version)
    old_json.move_input_annotations(given, list(op.signature.inputs), inputs)
    # Before 0.9, "attr" held only annotations. An op without parameters takes any key as one.
    free = (
        fields.get("attr", {})
        if "param" in fields
        else ()
        if op.params or op.signature.variadic
        else given
    )
    labels = [key for key in given if (is_annotation(key) or key in free) and key not in op.params]
    annotations = {key: given.pop(key) for key in labels}
    attrs = op.signature.read_attrs(given | bodies)
    roles = list(op.signature.input_names(op.complete(attrs), max(len(inputs), 1)))
    if version < 900:
        old_json.add_auxiliary_states(op, name, roles, inputs)
    if len(inputs) != len(roles):
        raise ArgumentError(f"{op.name} takes {len(roles)} inputs, not {len(inputs)}")
    return Node(op, inputs, attrs, name=name, annotations=as_annotations(annotations))


def _read_entries(references: Any, earlier: list[Node], label: str) -> list[Entry]:
    entries = []
    for reference in _expect(references, list, label):
        match reference:
            case [int(node), int(output), *_] if 0 <= node < len(earlier) and output >= 0:
                entries.append(_output(earlier[node], output, label))
            case _:
                raise FormatError(f"{label}: {reference!r:.40} is not an output of an earlier node")
    return entries


def _output(node: Node, index: int, label: str) -> Entry:
    if isinstance(node.op, MissingOp) and len(node.outputs) <= index < MAX_UNKNOWN_OUTPUTS:
        # Only its users say how many outputs an unknown op has.
        node.op = missing_op(node.op.name, index + 1)
        node.outputs += tuple(Entry(node, i, None) for i in range(len(node.outputs), index + 1))
        node.types = (None,) * len(node.outputs)
    if index >= len(node.outputs):
        raise FormatError(f"{label}: the earlier node {node.name!r} has no output {index}")
    return node.outputs[index]


def _expect(value: Any, kind: type[_T], label: str) -> _T:
    if not isinstance(value, kind):
        raise FormatError(f"{label} must be {_JSON_NAMES[kind]}, not {type(value).__name__}")
    if isinstance(value, str) and not value.isascii() and SURROGATE.search(value):
        raise FormatError(f"{label} is not valid Unicode: {value!r:.40}")
    return value
