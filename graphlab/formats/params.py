"""MXNet's binary format for arrays: every version is read, and the newest written."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from graphlab.errors import AllocationError, FormatError
from graphlab.formats import TOO_NEW
from graphlab.formats.attributes import DTYPE_FLAGS, FLAG_OF
from graphlab.ir.dtypes import DType
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import MAX_ELEMENTS, MAX_RANK

Array: TypeAlias = np.ndarray[Any, Any]

_FILE_MAGIC = 0x112
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_BFLOAT16 = 12
_CPU = 1


class _Reader:
    """Checks each request against what is left of the file, before anything is allocated."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.left = file, file.seek(0, os.SEEK_END)
        file.seek(0)

    def require(self, size: int, what: str) -> None:
        if size > self.left:
            cause = f"{what} needs {size} bytes, but {self.left} are left"
            raise FormatError(f"the file is truncated or corrupt: {cause}")

    def take(self, size: int, what: str) -> bytearray:
        self.require(size, what)
        try:
            data = bytearray(size)
        except MemoryError:
            raise AllocationError(f"{what} does not fit in memory") from None
        self.left -= self._file.readinto(data)  # type: ignore[attr-defined]
        return data

    def numbers(self, codes: str, what: str) -> tuple[int, ...]:
        return struct.unpack("<" + codes, self.take(struct.calcsize("<" + codes), what))


def read_params(file: BinaryIO) -> tuple[list[Array | None], list[str]]:
    """The arrays, with None for one that was never initialised; and their names, if any."""
    reader = _Reader(file)
    magic, _, count = reader.numbers("3Q", "the header")
    if magic != _FILE_MAGIC:
        raise FormatError("it is not a file of MXNet arrays: its first bytes are wrong")
    reader.require(4 * count, f"a list of {count} arrays")
    arrays = [_read_array(reader, f"array {index}") for index in range(count)]
    (named,) = reader.numbers("Q", "the count of names")
    if named not in (0, count):
        raise FormatError(f"there are {named} names for {count} arrays")
    try:
        sized = (reader.take(reader.numbers("Q", "a name")[0], "a name") for _ in range(named))
        return arrays, distinct([name.decode() for name in sized])
    except UnicodeDecodeError:
        raise FormatError("a name is not UTF-8") from None


def distinct(names: list[str]) -> list[str]:
    """The names in a file, unless a dict by them would lose an array."""
    if len(set(names)) < len(names):
        raise FormatError("two arrays have the same name")
    return names


def check_shape(what: str, shape: Sequence[int]) -> None:
    """Refuse a shape in a file that no array can have, not even an empty one."""
    too_large = len(shape) > MAX_RANK or math.prod(filter(None, shape)) > MAX_ELEMENTS
    if too_large or min(shape, default=0) < 0:
        raise FormatError(f"{what} has the impossible shape {tuple(shape)}")


def from_bytes(data: bytearray, dtype: DType | None, shape: Sequence[int]) -> Array:
    """Little-endian elements as an array. Those of bfloat16, given as None, become float32."""
    if dtype is None:  # NumPy lacks it; it is the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    values: Array = np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype, copy=False)
    return (values.view(np.uint8) != 0 if dtype.kind == "b" else values).reshape(shape)


def _read_array(reader: _Reader, what: str) -> Array | None:
    (version,) = reader.numbers("I", what)
    if version in (_V2, _V3) and reader.numbers("i", what)[0] > 0:
        raise FormatError(f"{what} is sparse, and sparse arrays are out of graphlab's scope")
    if version > _V3:
        raise FormatError(f"{what} has the unknown version {version:#x}: {TOO_NEW}")
    is_legacy = version not in (_V1, _V2, _V3)
    (rank,) = (version,) if is_legacy else reader.numbers("i", what)
    if rank == (-1 if version == _V3 else 0):
        return None
    if not 0 <= rank <= MAX_RANK:
        raise FormatError(f"{what} has rank {rank}; it may be {MAX_RANK} at most")
    *shape, _device, _device_id, flag = reader.numbers(f"{rank}{'I' if is_legacy else 'q'}3i", what)
    check_shape(what, shape)
    if flag != _BFLOAT16 and flag not in DTYPE_FLAGS:
        raise FormatError(f"{what} has the unknown dtype flag {flag}: {TOO_NEW}")
    dtype = DTYPE_FLAGS.get(flag)
    size = math.prod(shape) * (2 if dtype is None else dtype.itemsize)
    return from_bytes(reader.take(size, f"{what}, of shape {tuple(shape)},"), dtype, shape)


def write_params(file: BinaryIO, arrays: Sequence[Array], names: Sequence[str]) -> None:
    """Write what MXNet 1.9.1 would in the current shape mode, or in one that the arrays need."""
    needs_v3 = is_np_shape() or any(not array.ndim or not array.size for array in arrays)
    file.write(struct.pack("<3Q", _FILE_MAGIC, 0, len(arrays)))
    for array in arrays:
        fields = (_V3 if needs_v3 else _V2, 0, array.ndim, *array.shape, _CPU, 0)
        file.write(struct.pack(f"<Iii{array.ndim}q3i", *fields, FLAG_OF[array.dtype]))
        file.write(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    file.write(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        file.write(struct.pack("<Q", len(name)) + name)
