"""Tables for a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """The text with escapes for control characters, which a name from a file may hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Rows in columns, each aligned as its character in `alignments` says: "<" or ">"."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignments, widths, strict=False)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)
