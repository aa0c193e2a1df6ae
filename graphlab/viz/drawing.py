"""The functions that users call. Only those that draw import the modules that need `graphviz`."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from graphlab.errors import ArgumentError, one_of
from graphlab.formats.atomic import write_atomically
from graphlab.ir.graph import bulk_allocation
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol
from graphlab.viz.diagram import Diagram, Kind
from graphlab.viz.fold import collapsed, with_constants_inline, without_weights
from graphlab.viz.loops import with_loops_open
from graphlab.viz.subject import Subject
from graphlab.viz.views import DIAGRAMS

if TYPE_CHECKING:
    import networkx

    from graphlab.viz.layout import Digraph

ByName: TypeAlias = Mapping[str, Any] | None

_PICTURES = (".svg", ".png", ".pdf")
_SUFFIXES = (".dot", *_PICTURES, ".mmd", ".html")


def plot_network(
    symbol: Symbol | Executor,
    title: str = "plot",
    save_format: str = "pdf",
    shape: ByName = None,
    dtype: ByName = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Digraph:
    """The graph as a `graphviz.Digraph`, which renders without a Graphviz program.

    Edges show whatever shapes follow from `shape` and from the variables' declarations, and
    dtypes if `dtype` is given. `node_attrs` are Graphviz attributes for every node.
    `hide_weights` leaves out variables with names such as `*_weight` and `*_bias`.
    """
    from graphlab.viz.dot import to_digraph

    attrs = {key: str(value) for key, value in (node_attrs or {}).items()}
    with bulk_allocation():
        diagram = _tidy(_opened(Subject(symbol, shape, dtype), None), hide_weights=hide_weights)
        graph = to_digraph(diagram, str(title), dtypes=dtype is not None, node_attrs=attrs)
    try:
        graph.format = save_format
    except (ValueError, AttributeError):
        raise ArgumentError(f"plot_network: Graphviz has no format {save_format!r}") from None
    return graph


def export(
    graph: Symbol | Executor,
    path: str | os.PathLike[str],
    shape: ByName = None,
    *,
    dtype: ByName = None,
    view: str | None = None,
    wrt: Sequence[str] | None = None,
    hide_weights: bool = False,
    collapse: bool = False,
) -> None:
    """Save a drawing, atomically, as .dot, .svg, .png, .pdf, .mmd (Mermaid) or .html.

    `view` is "written" (the default for a Symbol), "gradient", "optimised" (the default for an
    Executor) or "memory". A page holds all of those that can be made, and opens at `view`.
    `shape` gives variables their shapes and named sizes their values. `wrt` names the variables
    that get gradients; by default all do that can. `collapse` draws each gradient rule and each
    loop as one box.
    """
    from graphlab.viz.dot import draw, to_digraph
    from graphlab.viz.layout import render
    from graphlab.viz.memory_chart import ENGINE, memory_chart
    from graphlab.viz.mermaid import to_mermaid
    from graphlab.viz.page import to_page

    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise ArgumentError(
            f"export: {os.fspath(path)!r} must end in one of {', '.join(_SUFFIXES)}"
        )
    if view == "memory" and suffix not in (*_PICTURES, ".html"):
        raise ArgumentError(f"export: the memory chart is a picture or a page, not a {suffix} file")
    tidy = functools.partial(_tidy, hide_weights=hide_weights, collapse=collapse)
    with bulk_allocation():
        subject, dtypes = Subject(graph, shape, dtype, wrt), dtype is not None
        view = _choose_view(subject, view, [*DIAGRAMS, "memory"])
        if suffix == ".html":
            data = to_page(subject, view, tidy).encode()
        elif view == "memory":
            data = render(memory_chart(subject.executor).source, suffix[1:], ENGINE)
        else:
            diagram = tidy(_opened(subject, view))
            if suffix == ".mmd":
                data = to_mermaid(diagram, dtypes=dtypes).encode()
            elif suffix == ".dot":
                data = to_digraph(diagram, subject.name, dtypes=dtypes).source.encode()
            else:
                _, data = draw(diagram, subject.name, suffix[1:], dtypes=dtypes)
    write_atomically(path, data)


def to_networkx(
    graph: Symbol | Executor,
    shape: ByName = None,
    *,
    dtype: ByName = None,
    view: str | None = None,
    wrt: Sequence[str] | None = None,
) -> networkx.MultiDiGraph:
    """A node for each op, variable and constant, and an edge to it from each of its operands.

    A node's key is its name, with `#2`, `#3`, ... where names repeat. An edge's key is the
    operand's position. The arguments are those of `export`.
    """
    import networkx

    result: networkx.MultiDiGraph = networkx.MultiDiGraph()
    with bulk_allocation():
        for vertex in _diagram(Subject(graph, shape, dtype, wrt), view).vertices:
            if vertex.kind is Kind.RESULT:
                for operand in vertex.operands:
                    result.nodes[operand.source]["results"].append(vertex.title)
                continue
            result.add_node(
                vertex.id,
                op=vertex.op,
                attrs=dict(vertex.attrs),
                outputs=[port._asdict() for port in vertex.ports],
                origin=vertex.origin,
                backward=vertex.backward,
                step=vertex.step,
                results=[],
            )
            for position, (role, source, output, port) in enumerate(vertex.operands):
                facts = {"role": role, "output": output, "shape": port.shape, "dtype": port.dtype}
                result.add_edge(source, vertex.id, position, position=position, **facts)
    return result


def notebook_svg(symbol: Symbol) -> str:
    """What a notebook shows for a Symbol."""
    from graphlab.viz.dot import draw

    with bulk_allocation():
        subject = Subject(symbol)
        _, svg = draw(_tidy(_opened(subject, None), hide_weights=True), subject.name, "svg")
    return svg.decode()


def _choose_view(subject: Subject, view: str | None, choices: Sequence[str]) -> str:
    if view is None:
        return "optimised" if isinstance(subject.graph, Executor) else "written"
    return one_of("view", view, *choices)


def _diagram(subject: Subject, view: str | None) -> Diagram:
    return DIAGRAMS[_choose_view(subject, view, list(DIAGRAMS))](subject)


def _opened(subject: Subject, view: str | None) -> Diagram:
    return with_loops_open(_diagram(subject, view), subject)


def _tidy(diagram: Diagram, *, hide_weights: bool, collapse: bool = False) -> Diagram:
    diagram = with_constants_inline(without_weights(diagram) if hide_weights else diagram)
    return collapsed(diagram) if collapse else diagram
