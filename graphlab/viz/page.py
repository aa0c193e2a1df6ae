"""One HTML file with every view of a graph. The pictures are laid out here, not in the browser."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
import string
from collections.abc import Callable
from importlib import resources
from typing import Any

from graphlab.errors import MXNetError
from graphlab.formats.table import printable
from graphlab.viz.diagram import Diagram, Kind, Port, Vertex
from graphlab.viz.dot import arrows, draw
from graphlab.viz.layout import render
from graphlab.viz.loops import with_loops_open
from graphlab.viz.memory_chart import ENGINE, memory_chart, tenancies
from graphlab.viz.subject import Subject
from graphlab.viz.text import FILLS, bytes_text, clipped, shape_text, storage_text
from graphlab.viz.views import DIAGRAMS

_TABS = {
    "written": "As written",
    "gradient": "With gradient",
    "optimised": "Optimised",
    "memory": "Memory",
}


def to_page(subject: Subject, first: str, tidy: Callable[[Diagram], Diagram]) -> str:
    """The page, open at the view `first`. Any other view that cannot be made says why."""
    views = {}
    for name in sorted(_TABS, key=lambda name: name != first):
        try:
            if name == "memory":
                view = _memory(subject)
            else:
                view = _graph(with_loops_open(DIAGRAMS[name](subject), subject), tidy)
        except MXNetError as error:
            if name == first:
                raise
            view = {"svg": "", "cards": [], "arrows": [], "legend": [], "notes": [str(error)]}
        views[name] = {"name": name, "tab": _TABS[name], **view}
    template, style, script = (
        resources.files(__package__).joinpath(f"page.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )
    data = json.dumps(
        {"first": first, "views": [views[name] for name in _TABS]}, separators=(",", ":")
    )
    return string.Template(template).substitute(
        title=html.escape(clipped(subject.name)),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", r"\u003c"),  # so that no name can end the element
    )


def _graph(diagram: Diagram, tidy: Callable[[Diagram], Diagram]) -> dict[str, Any]:
    """A card for each vertex says which box shows it; a row of a card may lead to another."""
    drawn, svg = draw(tidy(diagram), "graph", "svg", legend=False)
    boxes = {v.id: i for i, box in enumerate(drawn.vertices) for v in box.members or [box]}
    cards = {vertex.id: position for position, vertex in enumerate(diagram.vertices)}
    labels = {
        v.id: " ".join(dict.fromkeys(filter(None, (v.name, v.title)))) for v in diagram.vertices
    }
    users: dict[str, list[Any]] = {vertex.id: [] for vertex in diagram.vertices}
    for vertex in diagram.vertices:
        for operand in vertex.operands:
            users[operand.source].append([labels[vertex.id], operand.role, cards[vertex.id]])

    def card(vertex: Vertex) -> dict[str, Any]:
        inputs = [
            [f"{x.role}: {labels[x.source]}", _type_text(x.port), cards[x.source]]
            for x in vertex.operands
        ]
        outputs = [
            [port.name, "\n".join(filter(None, (_type_text(port), storage_text(port))))]
            for port in vertex.ports
        ]
        about = {
            "op": vertex.op if vertex.op != "null" else None,
            "gradient of" if vertex.tie else "comes from": vertex.origin != vertex.name
            and vertex.origin,
            "step": None if vertex.step is None else str(vertex.step),
            "group": vertex.group and vertex.group.title,
            "note": vertex.op == "null" and ", ".join(vertex.remarks),
            "error": vertex.error,
        }
        sections: dict[str, list[Any]] = {
            "": [[key, value] for key, value in about.items() if value],
            "Attributes": [[key, printable(value)] for key, value in vertex.attrs.items()],
            "Inputs": inputs,
            "Outputs": outputs,
            "Read by": users[vertex.id],
        }
        subtitle = vertex.name if vertex.name != vertex.title else str(vertex.kind)
        return _card(vertex.title, subtitle, vertex.origin, boxes.get(vertex.id), sections)

    kinds = {vertex.kind for vertex in drawn.vertices} - {Kind.VARIABLE, Kind.RESULT}
    return {
        "svg": _inline(svg),
        "cards": list(map(card, diagram.vertices)),
        "arrows": [[boxes[arrow.source.id], boxes[arrow.target.id]] for arrow in arrows(drawn)],
        "legend": [[kind, FILLS[kind]] for kind in Kind if kind in kinds],
        "notes": drawn.notes,
    }


def _memory(subject: Subject) -> dict[str, Any]:
    cards = []
    for box, tenancy in enumerate(tenancies(subject.executor)):
        block, value, op = tenancy.block, tenancy.value, tenancy.node.op
        rows = [
            [
                "holds",
                "a workspace" if value is None else f"{shape_text(value.shape)} {value.dtype}",
            ],
            ["written by", op.name if op else ""],
            ["size", f"{bytes_text(block.size)} ({block.size:,} bytes)"],
            ["offset", f"{block.offset:,}"],
            ["steps", f"{tenancy.first} to {tenancy.last}"],
            ["use", tenancy.use],
        ]
        cards.append(_card(tenancy.name, tenancy.label, tenancy.node.origin.name, box, {"": rows}))
    svg = render(memory_chart(subject.executor).source, "svg", ENGINE)
    return {"svg": _inline(svg), "cards": cards, "arrows": [], "legend": [], "notes": []}


def _card(
    title: str, subtitle: str, origin: str, box: int | None, sections: dict[str, list[Any]]
) -> dict[str, Any]:
    return {
        "title": printable(title),
        "subtitle": printable(subtitle),
        "origin": origin,
        "box": box,
        "sections": [[heading, rows] for heading, rows in sections.items() if rows],
    }


def _type_text(port: Port) -> str:
    return " ".join(filter(None, (shape_text(port.shape), port.dtype))) or "unknown"


def _inline(svg: bytes) -> str:
    """Graphviz's SVG, without the prologue, the comments and the tooltips."""
    text = svg.decode()
    return re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", text[text.index("<svg") :], flags=re.S)
