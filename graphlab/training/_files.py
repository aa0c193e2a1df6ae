"""Reading the files that MXNet's iterators take."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphlab.errors import FormatError


def read_csv(path: str | os.PathLike[str], shape: Sequence[int], dtype: Any) -> Any:
    """One array of `shape` for each line."""
    try:
        with open(path, encoding="utf-8") as file:  # NumPy itself would also open a URL
            rows = np.loadtxt(file, dtype, delimiter=",", ndmin=2)
        return rows.reshape(len(rows), *shape)
    except ValueError as error:
        raise FormatError(f"{path}: each line must hold an array of {shape}: {error}") from None


def read_idx(path: str | os.PathLike[str], rank: int) -> Any:
    """An array of bytes in MNIST's format, which may be compressed."""
    data = Path(path).read_bytes()
    try:
        data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
        magic, *shape = struct.unpack_from(f">{1 + rank}I", data)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise FormatError(f"{path}: {error}") from None
    if magic != 0x800 + rank or len(data) != 4 * (1 + rank) + math.prod(shape):
        raise FormatError(f"{path}: this is no whole IDX file of bytes with {rank} axes")
    return np.frombuffer(data, np.uint8, offset=4 * (1 + rank)).reshape(shape)
