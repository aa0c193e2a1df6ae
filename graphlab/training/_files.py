"""Reading the files that MXNet's iterators take."""

from __future__ import annotations

import gzip
import io
import math
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphlab.errors import FormatError

_BEST_COMPRESSION = 1032


def read_csv(path: str | os.PathLike[str], shape: Sequence[int], dtype: Any) -> Any:
    """One array of `shape` for each line."""
    try:
        with open(path, encoding="utf-8-sig") as file:  # NumPy itself would also open a URL
            # To NumPy a spreadsheet's #N/A would be a comment too, and its row would vanish.
            lines = [line for line in file if line.strip() and not line.startswith("# ")]
        if not lines:
            raise ValueError("the file is empty")
        rows = np.loadtxt(lines, dtype, comments=None, delimiter=",", quotechar='"', ndmin=2)
        return rows.reshape(len(rows), *shape)
    except ValueError as error:
        raise FormatError(
            f"{path}: each line must be {shape} numbers with commas: {error}"
        ) from None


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
