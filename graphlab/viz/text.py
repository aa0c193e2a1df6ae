"""The words and colours that every format shares."""

from __future__ import annotations

from graphlab.formats.table import printable
from graphlab.ir.shape_mode import PartialShape
from graphlab.viz.diagram import Kind, Port, Vertex

# Paul Tol's "light" scheme, made for black text and for colour-blind readers.
FILLS = {
    Kind.VARIABLE: "#ffffff",
    Kind.CONSTANT: "#ffffff",
    Kind.MATRIX: "#77aadd",
    Kind.ELEMENTWISE: "#eedd88",
    Kind.REDUCTION: "#44bb99",
    Kind.LAYOUT: "#dddddd",
    Kind.OTHER: "#ffaabb",
    Kind.RESULT: "#ffffff",
}
INK, LINE, FAINT = "#1c2430", "#566170", "#a3acb9"
BACKWARD = "#b84a00"
FONT = "Helvetica,Arial,sans-serif"

_MAX_LINE = 48


def clipped(text: str, limit: int = _MAX_LINE) -> str:
    """One printable line of at most `limit` characters, which keeps both ends of the text."""
    text, half = printable(text), (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def shape_text(shape: PartialShape) -> str:
    """`4x6x8x8` as in MXNet, or a product of formulas. Nothing if no size is known."""
    if shape == ():
        return "scalar"
    if shape is None or all(size is None for size in shape):
        return ""
    sizes = ["?" if size is None else str(size) for size in shape]
    if len(sizes) == 1 or all(map(str.isdigit, sizes)):
        return "x".join(sizes)
    return " \N{MULTIPLICATION SIGN} ".join(f"({s})" if " " in s else s for s in sizes)


def bytes_text(count: float) -> str:
    """A size in the largest binary unit that it reaches."""
    power = min(max(int(count).bit_length() - 1, 0) // 10, 5)
    return f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"


def storage_text(port: Port) -> str:
    """An executor's buffer and req for the value."""
    return " · ".join(filter(None, (port.buffer, port.req)))


def label_lines(vertex: Vertex) -> list[str]:
    """What a box says: its title, then the small print."""
    said = (vertex.title, vertex.group and vertex.group.foldable and vertex.group.title)
    name = "" if vertex.name in said else vertex.name
    has_own_storage = vertex.kind not in (Kind.VARIABLE, Kind.CONSTANT, Kind.RESULT)
    storage = map(storage_text, vertex.ports[:4] if has_own_storage else ())
    error = f"error: {vertex.error}" if vertex.error else ""
    small_print = filter(None, (name, *vertex.remarks, *storage, error))
    return [clipped(line) for line in (vertex.title, *small_print)]
