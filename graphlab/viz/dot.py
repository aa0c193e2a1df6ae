"""A diagram in Graphviz's language."""

from __future__ import annotations

import functools
import html
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import graphviz

from graphlab.formats.table import printable
from graphlab.ir.graph import UniqueNames
from graphlab.viz.diagram import Diagram, Group, Kind, Operand, Vertex
from graphlab.viz.fold import WEIGHTS, drawable_forms, points_up
from graphlab.viz.layout import Digraph, LayoutError, render
from graphlab.viz.text import (
    BACKWARD,
    FAINT,
    FILLS,
    FONT,
    INK,
    LINE,
    clipped,
    label_lines,
    shape_text,
)

_GRAPH = {"fontname": FONT, "fontsize": "10", "fontcolor": LINE, "pad": "0.2", "compound": "true"}
_SPACING = {"nodesep": "0.25", "ranksep": "0.22"}
_NODE = {"fontname": FONT, "fontsize": "11", "fontcolor": INK, "color": LINE, "penwidth": "0.8"}
_BOX = {"shape": "box", "style": "rounded,filled", "margin": "0.11,0.05", "height": "0.3"}
_EDGE = {"fontname": FONT, "fontsize": "9", "fontcolor": LINE, "color": LINE, "arrowsize": "0.6"}
_OUTLINES = {
    Kind.VARIABLE: {"shape": "ellipse", "style": "filled", "margin": "0.04,0.03"},
    Kind.RESULT: {"penwidth": "2"},
}
_STACK = {"shape": "box3d", "style": "filled", "margin": "0.13,0.09"}
_ACROSS = {"minlen": "0", "weight": "2"}
_HURRIED = {"nslimit": "2", "nslimit1": "2", "mclimit": "0.2", "splines": "line"}
_MAX_UNHURRIED = 600


class Arrow(NamedTuple):
    """An operand of `target`, or without one the tie between an op and its gradient."""

    source: Vertex
    target: Vertex
    operand: Operand | None


def arrows(diagram: Diagram) -> Iterator[Arrow]:
    """The arrows of the operands, in order, and a tie for each gradient that lacks an arrow."""
    vertices = {vertex.id: vertex for vertex in diagram.vertices}
    for vertex in diagram.vertices:
        yield from (Arrow(vertices[operand.source], vertex, operand) for operand in vertex.operands)
    tied = {v.tie for v in diagram.vertices if any(x.source == v.tie for x in v.operands)}
    for vertex in reversed(diagram.vertices):
        if vertex.tie in vertices and vertex.tie not in tied:
            tied.add(vertex.tie)
            yield Arrow(vertices[vertex.tie], vertex, None)


def arrow_text(arrow: Arrow, *, dtypes: bool = False) -> str:
    """The shape, after the output's name if the source has several."""
    if arrow.operand is None:
        return ""
    port = arrow.operand.port
    name = f"{port.name}:" if len(arrow.source.ports) > 1 else ""
    words = (name, shape_text(port.shape), port.dtype if dtypes else "")
    return clipped(" ".join(filter(None, words)).removesuffix(":"))


def nested(diagram: Diagram) -> dict[Group | None, list[Vertex | Group]]:
    """What lies directly inside each group, and under None what lies in no group."""
    inside: dict[Group | None, list[Vertex | Group]] = defaultdict(list)
    for vertex in diagram.vertices:
        item: Vertex | Group = vertex
        group = vertex.group
        while group is not None and group not in inside:
            inside[group].append(item)
            item, group = group, group.parent
        inside[group].append(item)
    return inside


def to_digraph(
    diagram: Diagram,
    title: str,
    *,
    dtypes: bool = False,
    legend: bool = True,
    node_attrs: Mapping[str, str] | None = None,
) -> Digraph:
    """The diagram as DOT. In SVG, the ids `v0`, `e0`, ... count vertices and `arrows`."""
    unique = UniqueNames()
    names = {
        vertex.id: graphviz.quoting.quote(unique(_identifier(vertex.id)))
        for vertex in diagram.vertices
    }
    positions = {vertex.id: position for position, vertex in enumerate(diagram.vertices)}
    inside, links = nested(diagram), list(arrows(diagram))
    clusters = {group: f"cluster_{index}" for index, group in enumerate(inside) if group}
    graph = Digraph(_identifier(title), node_attr=_NODE | _BOX, edge_attr=_EDGE)
    graph.graph_attr.update(_GRAPH | _SPACING)
    graph.graph_attr.update(_HURRIED if len(links) > _MAX_UNHURRIED else {})
    graph.graph_attr.update({"newrank": "true"} if clusters else {})
    kinds = {vertex.kind for vertex in diagram.vertices}
    if legend and (label := caption(kinds, diagram.notes)):
        graph.graph_attr["label"] = label

    def fill(parent: graphviz.Digraph, group: Group | None) -> None:
        for item in inside[group]:
            if isinstance(item, Group):
                with parent.subgraph(name=clusters[item], graph_attr=_frame(item)) as child:
                    fill(child, item)
            else:
                attrs = {"id": f"v{positions[item.id]}", **_box(item), **(node_attrs or {})}
                parent.body.append(f"\t{names[item.id]} {_attributes(attrs)}\n")

    fill(graph, None)
    for index, arrow in enumerate(links):
        ends = names[arrow.source.id], names[arrow.target.id]
        attrs = {"id": f"e{index}", **_stroke(arrow)}
        if (text := arrow_text(arrow, dtypes=dtypes)) and "style" not in attrs:
            attrs["label"] = f"< {escape(text)} >"
        if arrow.operand is None and arrow.target.group and arrow.target.group.foldable:
            attrs["lhead"] = clusters[arrow.target.group]
        tail, head = ends[::-1] if attrs.get("dir") == "back" else ends
        graph.body.append(f"\t{tail} -> {head} {_attributes(attrs)}\n")
    return graph


def draw(
    diagram: Diagram, title: str, format: str, *, dtypes: bool = False, legend: bool = True
) -> tuple[Diagram, bytes]:
    """A picture of the most detailed form of the diagram that Graphviz manages, and that form."""
    failure = LayoutError("the graph is too large to draw; export it as .dot or to networkx")
    for form in drawable_forms(diagram):
        try:
            return form, render(
                to_digraph(form, title, dtypes=dtypes, legend=legend).source, format
            )
        except LayoutError as error:
            failure = error
    raise failure


def escape(text: str) -> str:
    """Text for an HTML-like label, where Graphviz also expands backslashes and refuses no text."""
    return html.escape(printable(text)).replace("\\", "\\\\") or " "


def caption(kinds: Iterable[Kind], notes: Sequence[str] = ()) -> str:
    """A label with the meaning of the colours, and the notes below."""
    cells = "".join(
        f'<td bgcolor="{FILLS[kind]}" width="12"></td><td>{kind}  </td>'
        for kind in Kind
        if kind in kinds and FILLS[kind] != FILLS[Kind.VARIABLE]
    )
    rows = [f'<table border="0" cellpadding="0"><tr>{cells}</tr></table>'] if cells else []
    rows += [escape(line) for note in notes for line in textwrap.wrap(note, 80, max_lines=4)]
    body = "".join(f"<tr><td>{row}</td></tr>" for row in (" ", *rows))
    return f'<<table border="0" cellpadding="0">{body}</table>>' if rows else ""


def _identifier(name: str) -> str:
    """The name, without what DOT reads as a port or an escape, or what would end a comment."""
    return re.sub(r"[^\w.#]", "_", name[:200]) or "_"


def _attributes(attrs: Mapping[str, str]) -> str:
    """As `graphviz` writes them. Most repeat, and quoting is most of a large graph's time."""
    return f"[{' '.join(map(_attribute, attrs.items()))}]"


@functools.lru_cache(256)
def _attribute(item: tuple[str, str]) -> str:
    return "=".join(map(graphviz.quoting.quote, item))


def _box(vertex: Vertex) -> dict[str, str]:
    title, *rest = map(escape, label_lines(vertex))
    small = "".join(f'<tr><td><font point-size="9">{line}</font></td></tr>' for line in rest)
    table = '<table border="0" cellspacing="0" cellpadding="0">'
    return {
        "label": f"<{table}<tr><td><b>{title}</b></td></tr>{small}</table>>",
        "fillcolor": FILLS[vertex.kind],
        **({"color": BACKWARD} if vertex.backward else {}),
        **(_STACK if vertex.members else _OUTLINES.get(vertex.kind, {})),
        **({"color": BACKWARD, "penwidth": "3", "style": "dashed,filled"} if vertex.error else {}),
    }


def _frame(group: Group) -> dict[str, str]:
    ink = BACKWARD if group.backward else LINE
    tint = "#fdf4ec" if group.backward else "#f3f6fa"
    title = escape(clipped(group.title))
    shared = {"labeljust": "l", "labelloc": "t", "fontcolor": ink}
    if group.foldable:
        look = {"style": "rounded,dashed,filled", "color": ink, "penwidth": "0.7", "margin": "7"}
        fill = "#ffffff" if group.parent else tint
        return {"label": f"<{title}>", "fontsize": "10", "fillcolor": fill, **look, **shared}
    look = {"style": "rounded,filled", "color": tint, "fillcolor": tint, "margin": "12"}
    return {"label": f"<<b>{title}</b>>", "fontsize": "14", **look, **shared}


def _stroke(arrow: Arrow) -> dict[str, str]:
    if arrow.operand is None:
        return {"style": "dotted", "color": BACKWARD, "dir": "none", **_ACROSS}
    if points_up(arrow.source, arrow.target):
        return {"color": BACKWARD, "fontcolor": BACKWARD, "dir": "back", "weight": "2"}
    if arrow.target.backward:  # a value that the forward pass keeps for the gradient
        return {"style": "dashed", "color": FAINT, **_ACROSS}
    first, *others = arrow.target.operands[:2]
    if arrow.operand is first and others and others[0].source.endswith(WEIGHTS):
        return {"weight": "8"}  # or each layer's weights would pull it aside, into a staircase
    return {}
