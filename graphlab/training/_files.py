"""Reading the files that MXNet's iterators take."""

from __future__ import annotations

import gzip
import io
import itertools
import math
import os
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphlab.errors import FormatError

_BEST_COMPRESSION = 1032

_SEPARATOR = re.compile(r"\t*[,;]\t*|\t")
_NAME = re.compile(r"[^\W\d]")
_VALUE = re.compile(r"[-+]?([\d.]+(e[-+]?\d+)?|inf|infinity|nan)|#.*|n/?a|null|none", re.IGNORECASE)
"""A number, or what programs write for a missing one."""


def read_csv(path: str | os.PathLike[str], shape: Sequence[int], dtype: Any) -> Any:
    """One array of `shape` for each line. The row's length is known, so any separator will do."""
    number, size = 0, math.prod(shape)

    def rows(file: Iterator[str]) -> Iterator[str]:
        nonlocal number
        for line in file:
            number += 1
            row = _SEPARATOR.sub(",", line.strip()).rstrip(", ")
            # To NumPy a spreadsheet's #N/A would be a comment too, and its row would vanish.
            if row and not row.startswith("# "):
                yield row

    # NumPy itself would also open a URL. Only a header has a use for letters beyond ASCII.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = rows(file)
        first = next(lines, "")
        if not (first := next(lines, "") if _is_header(first) else first):
            raise FormatError(f"{path}: the file is empty, or has only a header")
        row_type, lines = np.dtype([("cells", dtype, (size,))]), itertools.chain([first], lines)
        try:
            table = np.loadtxt(lines, row_type, None, ",", quotechar='"', ndmin=1)
        except ValueError as error:
            cause = str(error).partition(" at row ")[0]  # NumPy counts only the rows that it got
            raise FormatError(
                f"{path}: each line must be {size} numbers, but in line {number}: {cause}"
            ) from None
    return table["cells"].reshape(len(table), *shape)


def _is_header(row: str) -> bool:
    cells = [cell.strip('" ') for cell in row.split(",")]
    return any(map(_NAME.match, cells)) and not any(map(_VALUE.fullmatch, cells))


def read_idx(path: str | os.PathLike[str], rank: int) -> Any:
    """An array of bytes in MNIST's format, which may be compressed."""
    raw = Path(path).read_bytes()
    try:
        with gzip.open(path) if raw[:2] == b"\x1f\x8b" else io.BytesIO(raw) as file:
            magic, *shape = struct.unpack(f">{1 + rank}I", file.read(4 * (1 + rank)))
            # Unpack no more than the header states, and than deflate can have packed.
            data = file.read(min(math.prod(shape) + 1, _BEST_COMPRESSION * len(raw)))
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise FormatError(f"{path}: {error}") from None
    if magic != 0x800 + rank or len(data) != math.prod(shape) or 0 in shape:
        raise FormatError(f"{path}: this is no whole IDX file of bytes with {rank} axes")
    return np.frombuffer(data, np.uint8).reshape(shape)
