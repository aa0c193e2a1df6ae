"""Tables for a terminal."""

import unicodedata
from collections.abc import Sequence


def printable(text: str) -> str:
    """The text with escapes for control characters, which a name from a file may hold.

    Lone surrogates get them too. XML forbids both.
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def columns(text: str) -> int:
    """The width in a terminal, where an accent takes no column and an ideograph two."""
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in letters)


def format_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Rows in columns, each aligned as its character in `alignments` says: "<" or ">"."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(columns, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        return format(cell, f"{side}{width + len(cell) - columns(cell)}")

    return "\n".join("  ".join(map(padded, row, alignments, widths)).rstrip() for row in cells)
