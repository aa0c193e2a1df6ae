"""Files of arrays. The suffix chooses between .npz, .safetensors and MXNet's own format."""

from __future__ import annotations

import importlib
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphlab.errors import ArgumentError, FormatError, MXNetError
from graphlab.formats.atomic import replacing
from graphlab.formats.params import Array, read_params, write_params
from graphlab.ir.dtypes import as_dtype


def save_arrays(
    path: str | os.PathLike[str], arrays: Sequence[Array], names: Sequence[str]
) -> None:
    """Write the arrays atomically: as a list, unless there are names."""
    writers = {".npz": _write_npz, ".safetensors": _write_safetensors}
    try:
        with replacing(path) as file:
            writers.get(Path(path).suffix.lower(), write_params)(file, arrays, names)
    except MXNetError as error:
        raise error._within(os.fspath(path)) from None


def load_arrays(path: str | os.PathLike[str]) -> tuple[Sequence[Array | None], list[str]]:
    """The arrays in a file, and their names if they have any."""
    readers = {".npz": _read_npz, ".safetensors": _read_safetensors}
    try:
        with open(path, "rb") as file:
            arrays, names = readers.get(Path(path).suffix.lower(), read_params)(file)
        if len(set(names)) < len(names):
            raise FormatError("two arrays have the same name")
        return [a if a is None else a.astype(as_dtype(a.dtype), copy=False) for a in arrays], names
    except MXNetError as error:
        raise error._within(os.fspath(path)) from None


def _positional(count: int) -> list[str]:
    return [f"arr_{index}" for index in range(count)]


def _write_npz(file: BinaryIO, arrays: Sequence[Array], names: Sequence[str]) -> None:
    # `numpy.savez` takes the names as keywords, among which "file" would clash.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in zip(names or _positional(len(arrays)), arrays, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _read_npz(file: BinaryIO) -> tuple[Sequence[Array | None], list[str]]:
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            names, arrays = list(archive), [np.asarray(array) for array in archive.values()]
    except Exception as error:  # zipfile, its codecs and NumPy's parser share no narrower class
        raise FormatError(f"it is not an archive of NumPy arrays: {error}") from None
    return arrays, [] if names == _positional(len(names)) else names


def _safetensors() -> Any:
    try:
        return importlib.import_module("safetensors.numpy")
    except ImportError:
        raise MXNetError("this format needs graphlab's extra 'safetensors'") from None


def _write_safetensors(file: BinaryIO, arrays: Sequence[Array], names: Sequence[str]) -> None:
    if len(names) < len(arrays):
        raise ArgumentError("safetensors needs a name for each array: save a dict")
    dense = {name: np.asarray(array, order="C") for name, array in zip(names, arrays, strict=True)}
    library = _safetensors()
    try:
        data = library.save(dense)
    except Exception as error:  # the library's errors share no narrower class
        raise ArgumentError(f"safetensors cannot hold these arrays: {error}") from None
    file.write(data)


def _read_safetensors(file: BinaryIO) -> tuple[Sequence[Array | None], list[str]]:
    library, data = _safetensors(), file.read()
    try:
        arrays = dict(sorted(library.load(data).items()))
    except Exception as error:  # the library's errors share no narrower class
        raise FormatError(f"it cannot be read as safetensors: {error}") from None
    return [np.require(array, requirements="W") for array in arrays.values()], list(arrays)
