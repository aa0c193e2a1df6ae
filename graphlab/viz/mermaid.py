"""A diagram as a Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from graphlab.viz.diagram import Diagram, Group, Kind
from graphlab.viz.dot import arrow_text, arrows, nested
from graphlab.viz.text import BACKWARD, FAINT, FILLS, INK, LINE, clipped, label_lines

_BRACKETS = {Kind.VARIABLE: ("([", "])"), Kind.RESULT: ("[[", "]]")}


def to_mermaid(diagram: Diagram, *, dtypes: bool = False) -> str:
    """The text of a .mmd file."""
    ids = {vertex.id: f"v{position}" for position, vertex in enumerate(diagram.vertices)}
    inside = nested(diagram)
    frames = {group: f"g{position}" for position, group in enumerate(inside)}

    def declare(group: Group | None, indent: str) -> Iterator[str]:
        for item in inside[group]:
            if isinstance(item, Group):
                yield f'{indent}subgraph {frames[item]}["{_escape(clipped(item.title))}"]'
                yield from declare(item, indent + "  ")
                yield f"{indent}end"
                yield f"{indent}style {frames[item]} fill:none,stroke:{FAINT}"
            else:
                left, right = _BRACKETS.get(item.kind, ("(", ")"))
                label = "<br>".join(map(_escape, label_lines(item)))
                yield f'{indent}{ids[item.id]}{left}"{label}"{right}:::{item.kind.name.lower()}'

    lines = ["flowchart TD", *declare(None, "  ")]
    for arrow in arrows(diagram):
        kept = arrow.target.backward and not arrow.source.backward
        line = "-.-" if arrow.operand is None else "-.->" if kept else "-->"
        label = f'|"{_escape(text)}"|' if (text := arrow_text(arrow, dtypes=dtypes)) else ""
        lines.append(f"  {ids[arrow.source.id]} {line}{label} {ids[arrow.target.id]}")
    for kind in dict.fromkeys(vertex.kind for vertex in diagram.vertices):
        lines.append(f"  classDef {kind.name.lower()} fill:{FILLS[kind]},stroke:{LINE},color:{INK}")
    lines += [f"  style {ids[v.id]} stroke:{BACKWARD}" for v in diagram.vertices if v.backward]
    return "\n".join([*lines, ""])


def _escape(text: str) -> str:
    """Mermaid reads HTML, Markdown and mathematics in labels, so punctuation becomes codes."""
    # It finds `$$formula$$` and `fa:fa-icon` even in codes, but not across a zero-width space.
    text = re.sub(r"\$(?=\$)|:(?=fa-)", "\\g<0>\N{ZERO WIDTH SPACE}", text)
    return re.sub(r"[^\w ,=]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"#{ord(m[0])};", text) or " "
