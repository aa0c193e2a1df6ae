"""Graphviz, from pygraphviz's wheel, in a process of its own.

A layout can take hours or crash, and cannot be interrupted inside this process.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import graphviz

from graphlab.errors import MXNetError
from graphlab.formats.atomic import write_atomically

_SECONDS = 30
_WORKER = """
import faulthandler, sys, pygraphviz
faulthandler.dump_traceback_later(2 * float(sys.argv[3]), exit=True)  # should the parent be killed
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
if sys.argv[1] == "png":  # sharp, unless that would take too many pixels
    for key, value in (("dpi", 144), ("size", "60,60")):
        graph.graph_attr[key] = graph.graph_attr.get(key) or value
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog=sys.argv[2]))
"""


class LayoutError(MXNetError):
    """Graphviz failed, or was stopped because it took too long."""


def render(source: str, format: str, engine: str = "dot") -> bytes:
    """Lay out and draw DOT text."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _WORKER, format, engine, str(_SECONDS)],
            input=source.encode(),
            capture_output=True,
            timeout=_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise LayoutError(
            f"Graphviz found no layout in {_SECONDS} seconds. Draw a part of the graph, or use "
            "mx.viz.export, which draws a large graph in groups and writes .dot without a layout"
        ) from None
    if done.returncode or not done.stdout:
        lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
        raise LayoutError(f"Graphviz could not draw the graph as {format}: {lines[-1]}")
    return done.stdout


class Digraph(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that renders, and shows in a notebook, with no Graphviz program."""

    def save(
        self,
        filename: str | os.PathLike[str] | None = None,
        directory: str | os.PathLike[str] | None = None,
        *,
        skip_existing: bool = False,
    ) -> str:
        """Save the source atomically, and give its path."""
        self.filename: Any = filename or self.filename
        self.directory: Any = self.directory if directory is None else directory
        path = Path(self.filepath)
        if not (skip_existing and path.exists()):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.source.encode(self.encoding))
        return str(self.filepath)

    def pipe(
        self,
        format: str | None = None,
        renderer: str | None = None,
        formatter: str | None = None,
        neato_no_op: bool | int | None = None,
        quiet: bool = False,
        *,
        engine: str | None = None,
        encoding: str | None = None,
    ) -> bytes | str:
        """The picture."""
        parts: Sequence[str | None] = (format or self.format, renderer, formatter)
        engine = f"nop{int(neato_no_op)}" if neato_no_op else engine or self.engine
        data = render(self.source, ":".join(filter(None, parts)), engine)
        return data.decode(encoding) if encoding else data

    def render(
        self,
        filename: str | os.PathLike[str] | None = None,
        directory: str | os.PathLike[str] | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *args: Any,
        outfile: str | os.PathLike[str] | None = None,
        quiet_view: bool = False,
        **options: Any,
    ) -> str:
        """Save the source and the picture beside it, and give the picture's path."""
        if outfile is not None:
            format = format or Path(outfile).suffix[1:].lower()
            filename = filename or Path(outfile).with_suffix(".gv")
        data = self.pipe(format, *args, **options)
        assert isinstance(data, bytes)
        source = self.save(filename, directory=directory)
        path = Path(directory or "", outfile) if outfile else f"{source}.{format or self.format}"
        write_atomically(path, data)
        if cleanup:
            os.remove(source)
        if view:
            graphviz.view(path, quiet=quiet_view)
        return os.fspath(path)
