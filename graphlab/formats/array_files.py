"""Files of arrays. The suffix chooses between .npz, .safetensors and MXNet's own format."""

from __future__ import annotations

import importlib
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphlab.errors import ArgumentError, FormatError, MXNetError, within
from graphlab.formats import SURROGATE
from graphlab.formats.atomic import replacing
from graphlab.formats.params import (
    Array,
    check_shape,
    distinct,
    from_bytes,
    read_params,
    write_params,
)
from graphlab.ir.dtypes import DType, as_dtype

_NAMED = b"named"
"""The comment of an archive that holds a dict, whose keys might pass for a list's."""
_LONGEST_MEMBER = 2**16 - 1
_SAFETENSORS_DTYPES: dict[str, DType | None] = {
    "BOOL": np.dtype(bool),
    "BF16": None,
    **{
        f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}")
        for kind, sizes in {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (2, 4, 8), "c": (8,)}.items()
        for size in sizes
    },
}


def save_arrays(
    path: str | os.PathLike[str], arrays: Sequence[Array], names: Sequence[str]
) -> None:
    """Write the arrays atomically: as a list, unless there are names."""
    writers = {".npz": _write_npz, ".safetensors": _write_safetensors}
    with within(os.fspath(path)):
        if broken := [name for name in names if SURROGATE.search(name)]:
            raise ArgumentError(f"the name {broken[0]!r:.40} is not valid Unicode")
        with replacing(path) as file:
            writers.get(Path(path).suffix.lower(), write_params)(file, arrays, names)


def load_arrays(path: str | os.PathLike[str]) -> tuple[Sequence[Array | None], list[str]]:
    """The arrays in a file, and their names if they have any."""
    readers = {".npz": _read_npz, ".safetensors": _read_safetensors}
    with within(os.fspath(path)):
        with open(path, "rb") as file:
            arrays, names = readers.get(Path(path).suffix.lower(), read_params)(file)
        return [a if a is None else a.astype(as_dtype(a.dtype), copy=False) for a in arrays], names


def _positional(count: int) -> list[str]:
    return [f"arr_{index}" for index in range(count)]


def _write_npz(file: BinaryIO, arrays: Sequence[Array], names: Sequence[str]) -> None:
    # `numpy.savez` takes the names as keywords, among which "file" would clash.
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = _NAMED if names else b""
        for name, array in zip(names or _positional(len(arrays)), arrays, strict=True):
            entry = zipfile.ZipInfo(f"{name}.npy")  # which cuts a name short at a NUL
            if entry.filename != f"{name}.npy" or len(entry.filename.encode()) > _LONGEST_MEMBER:
                raise ArgumentError(f"an archive cannot hold the name {name!r:.40}")
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, array)


def _read_npz(file: BinaryIO) -> tuple[Sequence[Array | None], list[str]]:
    # `numpy.load` takes the key "a.npy" for the member that holds "a".
    try:
        with zipfile.ZipFile(file) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            members = map(archive.open, archive.infolist())
            arrays = [np.lib.format.read_array(member, allow_pickle=False) for member in members]
    except Exception as error:  # zipfile, its codecs and NumPy's parser share no narrower class
        raise FormatError(f"it is not an archive of NumPy arrays: {error}") from None
    is_list = archive.comment != _NAMED and names == _positional(len(names))
    return arrays, [] if is_list else distinct(names)


def _safetensors(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MXNetError("this format needs graphlab's extra 'safetensors'") from None


def _write_safetensors(file: BinaryIO, arrays: Sequence[Array], names: Sequence[str]) -> None:
    if len(names) < len(arrays):
        raise ArgumentError("safetensors needs a name for each array: save a dict")
    if "__metadata__" in names:
        raise ArgumentError("safetensors reserves the name '__metadata__'")
    dense = {name: np.asarray(array, order="C") for name, array in zip(names, arrays, strict=True)}
    library = _safetensors("safetensors.numpy")
    try:
        data = library.save(dense)
    except Exception as error:  # the library's errors share no narrower class
        raise ArgumentError(f"safetensors cannot hold these arrays: {error}") from None
    file.write(data)


def _read_safetensors(file: BinaryIO) -> tuple[Sequence[Array | None], list[str]]:
    library, data = _safetensors("safetensors"), file.read()
    try:
        tensors = dict(sorted(library.deserialize(data)))
    except Exception as error:  # the library's errors share no narrower class
        raise FormatError(f"it cannot be read as safetensors: {error}") from None
    return [_from_tensor(name, **fields) for name, fields in tensors.items()], list(tensors)


def _from_tensor(name: str, *, dtype: str, shape: list[int], data: bytearray) -> Array:
    if dtype not in _SAFETENSORS_DTYPES:
        raise FormatError(f"{name!r:.40} has the dtype {dtype}, which graphlab lacks")
    check_shape(f"{name!r:.40}", shape)
    return from_bytes(data, _SAFETENSORS_DTYPES[dtype], shape)
