"""Saving and loading arrays."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

from graphlab.context import current_context, to_device, to_host
from graphlab.errors import ArgumentTypeError
from graphlab.formats import array_files, params
from graphlab.ndarray.ndarray import NDArray, ndarray


def save(fname: str | os.PathLike[str], data: Any) -> None:
    """Save an array, a list of them or a dict by name, atomically.

    The suffixes .npz and .safetensors choose those formats; any other gives MXNet's.
    """
    names = list(data) if isinstance(data, Mapping) else []
    arrays = list(data.values()) if isinstance(data, Mapping) else data
    arrays = arrays if isinstance(arrays, list | tuple) else [arrays]
    if not all(isinstance(x, NDArray) for x in arrays) or not all(
        isinstance(n, str) for n in names
    ):
        raise ArgumentTypeError("save takes an NDArray, a list of them, or a dict of them by name")
    array_files.save_arrays(fname, [to_host(array._data) for array in arrays], names)


def load(fname: str | os.PathLike[str]) -> Any:
    """The list or the dict of arrays that `save`, or MXNet's, wrote; on the current device."""
    return _wrapped(NDArray, *array_files.load_arrays(fname))


def numpy_load(file: str | os.PathLike[str]) -> Any:
    """Like `mx.nd.load`, giving `mx.np` arrays."""
    return _wrapped(ndarray, *array_files.load_arrays(file))


def load_frombuffer(buf: bytes) -> Any:
    """Like `load`, from the contents of a file in MXNet's format."""
    return _wrapped(NDArray, *params.read_params(io.BytesIO(buf)))


def _wrapped(kind: type[NDArray], arrays: Sequence[params.Array | None], names: list[str]) -> Any:
    ctx = current_context()
    loaded = [None if data is None else kind(to_device(ctx, data), ctx) for data in arrays]
    return dict(zip(names, loaded, strict=True)) if names else loaded
