"""Diagrams with less in them: for clarity, and so that layout ends in seconds."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from graphlab.viz.diagram import Diagram, Group, Kind, Operand, Vertex
from graphlab.viz.text import clipped

WEIGHTS = (
    *("_weight", "_bias", "_beta", "_gamma"),
    *("_moving_mean", "_moving_var", "_running_mean", "_running_var"),
)
_MAX_BOXES = 2500
_MAX_ARROWS = 5000
_MAX_FRAMED_BOXES = 450
"""Frames slow Graphviz down far more than boxes do."""
_MAX_ROWS_CROSSED = 2000
"""Graphviz puts a hidden node wherever an arrow crosses a row, and its time grows with those."""
_MAX_NAMED_OPERANDS = 3
_COARSE_SIZES = (200, 30)


def without_weights(diagram: Diagram) -> Diagram:
    """Leave out the variables that are named like a layer's parameters, and their gradients."""
    read = {operand.source for vertex in diagram.vertices for operand in vertex.operands}
    hidden = {
        vertex.id
        for vertex in diagram.vertices
        if vertex.origin.endswith(WEIGHTS)
        and (vertex.id in read if vertex.kind is Kind.VARIABLE else vertex.kind is Kind.RESULT)
    }
    vertices = [
        replace(vertex, operands=[x for x in vertex.operands if x.source not in hidden])
        for vertex in diagram.vertices
        if vertex.id not in hidden
    ]
    return diagram._replace(vertices=vertices)


def with_constants_inline(diagram: Diagram) -> Diagram:
    """Write each constant in the boxes that read it."""
    constants = {vertex.id for vertex in diagram.vertices if vertex.kind is Kind.CONSTANT}
    inlined = _name_operands(diagram, lambda _, operand: operand.source in constants)
    return diagram._replace(vertices=[v for v in inlined.vertices if v.id not in constants])


def collapsed(diagram: Diagram) -> Diagram:
    """One box for each gradient rule and each loop, fused or written."""
    return _merge(diagram, lambda vertex: _fold(vertex) or vertex.id)


def drawable_forms(diagram: Diagram) -> Iterator[Diagram]:
    """The forms of the diagram that are small enough to lay out, the most detailed first."""
    frames = {vertex.group for vertex in diagram.vertices if vertex.group}
    if _is_small(diagram) and (not frames or len(diagram.vertices) <= _MAX_FRAMED_BOXES):
        yield _without_long_arrows(diagram)
    if frames and _is_small(closed := _unframed(collapsed(diagram))):
        yield _without_long_arrows(_noted(closed, "Each group of ops is drawn as one box."))
    for boxes in _COARSE_SIZES:
        length = math.ceil(len(diagram.vertices) / boxes)
        runs = {v.id: (v.backward, i // length) for i, v in enumerate(diagram.vertices)}
        coarse = _merge(diagram, lambda vertex: runs[vertex.id])  # noqa: B023 - called at once
        if length > 1 and _is_small(coarse):
            note = (
                f"Each box stands for up to {length} of the {len(diagram.vertices):,} nodes. To "
                "see them all, draw a part of the graph, or export it as .dot or to networkx."
            )
            yield _without_long_arrows(_noted(_unframed(coarse), note), budget=boxes)


def points_up(source: Vertex, target: Vertex) -> bool:
    """Gradients flow up the page, so that each lies beside the op that it came from."""
    return source.backward and target.backward


def _fold(vertex: Vertex) -> Group | None:
    """The outermost frame around the vertex that can close."""
    fold, group = None, vertex.group
    while group and group.foldable:
        fold, group = group, group.parent
    return fold


def _is_small(diagram: Diagram) -> bool:
    arrows = sum(len(vertex.operands) for vertex in diagram.vertices)
    return len(diagram.vertices) <= _MAX_BOXES and arrows <= _MAX_ARROWS


def _unframed(diagram: Diagram) -> Diagram:
    return diagram._replace(vertices=[replace(vertex, group=None) for vertex in diagram.vertices])


def _noted(diagram: Diagram, note: str) -> Diagram:
    return diagram._replace(notes=[*diagram.notes, note])


def _merge(diagram: Diagram, key: Callable[[Vertex], Hashable]) -> Diagram:
    """One box for the vertices of each key, at the place and with the id of the last."""
    classes: dict[Hashable, list[Vertex]] = defaultdict(list)
    for vertex in diagram.vertices:
        classes[key(vertex)].append(vertex)
    box_of = {vertex.id: members[-1].id for members in classes.values() for vertex in members}

    def box(members: list[Vertex]) -> Vertex:
        first, last = members[0], members[-1]
        operands = [x._replace(source=box_of[x.source]) for v in members for x in v.operands]
        fold = _fold(last)
        group = fold.parent if fold else last.group
        if len(members) == 1:
            return replace(last, operands=operands, tie=box_of.get(last.tie or ""), group=group)
        whole = fold and all(_fold(vertex) is fold for vertex in members)
        span = " … ".join(dict.fromkeys(clipped(v.origin, 20) for v in (first, last)))
        common = Counter(vertex.title for vertex in members if vertex.op != "null").most_common(3)
        return Vertex(
            last.id,
            min((vertex.kind for vertex in members), key=list(Kind).index),
            fold.title if fold and whole else span,
            operands=list({x.source: x for x in operands if x.source != last.id}.values()),
            remarks=[
                f"{sum(len(v.members) or 1 for v in members)} nodes",
                ", ".join(title for title, _ in common),
            ],
            backward=last.backward,
            tie=box_of.get(last.tie or "") if whole else None,
            group=group,
            members=[inner for vertex in members for inner in vertex.members or [vertex]],
        )

    boxes = {members[-1].id: box(members) for members in classes.values()}
    return diagram._replace(vertices=[boxes[v.id] for v in diagram.vertices if v.id in boxes])


def _without_long_arrows(diagram: Diagram, budget: int = _MAX_ROWS_CROSSED) -> Diagram:
    """Write the names of far operands in the boxes, until the arrows cross few rows in all."""
    rows = _rows(diagram)

    def crossed(vertex: Vertex, source: str) -> int:
        return max(abs(rows[vertex.id] - rows[source]) - 1, 0)

    spans = sorted(crossed(v, x.source) for v in diagram.vertices for x in v.operands)
    total, limit = sum(spans), math.inf
    while total > budget:
        total -= (limit := spans.pop())
    ties = sum(crossed(vertex, vertex.tie) for vertex in diagram.vertices if vertex.tie)
    if ties > budget:
        diagram = diagram._replace(vertices=[replace(v, tie=None) for v in diagram.vertices])
    if limit == math.inf:
        return diagram
    shorter = _name_operands(diagram, lambda vertex, x: crossed(vertex, x.source) >= limit)
    return _noted(shorter, "An operand that lies far away is named in the box, and has no arrow.")


def _rows(diagram: Diagram) -> dict[str, int]:
    """An estimate of the rows: the longest path from the top, with leaves next to their users."""
    vertices = {vertex.id: vertex for vertex in diagram.vertices}
    below: dict[str, list[str]] = defaultdict(list)
    for vertex in diagram.vertices:
        for operand in vertex.operands:
            ends = (operand.source, vertex.id)
            upper, lower = ends[::-1] if points_up(vertices[operand.source], vertex) else ends
            below[upper].append(lower)
    order = [v.id for v in diagram.vertices if not v.backward]
    order += [v.id for v in reversed(diagram.vertices) if v.backward]
    rows = dict.fromkeys(order, 0)
    for upper in order:
        for lower in below[upper]:
            rows[lower] = max(rows[lower], rows[upper] + 1)
    for upper in reversed(order):
        rows[upper] = min((rows[lower] - 1 for lower in below[upper]), default=rows[upper])
    return rows


def _name_operands(diagram: Diagram, chosen: Callable[[Vertex, Operand], bool]) -> Diagram:
    names = {vertex.id: vertex.name or vertex.title for vertex in diagram.vertices}

    def rewritten(vertex: Vertex) -> Vertex:
        named = [f"{x.role} = {names[x.source]}" for x in vertex.operands if chosen(vertex, x)]
        if not named:
            return vertex
        if len(named) > _MAX_NAMED_OPERANDS:
            named[_MAX_NAMED_OPERANDS:] = [f"and {len(named) - _MAX_NAMED_OPERANDS} more"]
        kept = [operand for operand in vertex.operands if not chosen(vertex, operand)]
        return replace(vertex, operands=kept, remarks=[*vertex.remarks, *named])

    return diagram._replace(vertices=list(map(rewritten, diagram.vertices)))
