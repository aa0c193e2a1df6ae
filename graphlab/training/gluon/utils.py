"""Helpers for training loops."""

from __future__ import annotations

import hashlib
import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from graphlab import ndarray as nd
from graphlab._names.missing import PAGE
from graphlab.context import Context, array_module
from graphlab.errors import ArgumentError, OutOfScopeError, ShapeError
from graphlab.frontend.util import is_np_array
from graphlab.ir.shape_mode import read_unknowns
from graphlab.ndarray import autograd
from graphlab.ndarray.ndarray import NDArray
from graphlab.training.gluon._operands import converted, op

__all__ = [
    "HookHandle", "check_sha1", "clip_global_norm", "download", "shape_is_known", "split_and_load",
    "split_data",
]  # fmt: skip


class HookHandle:
    """Keeps a hook on its block until `detach()`, or the end of a `with`."""

    def __init__(self, hooks: dict[object, Callable[..., Any]], hook: Callable[..., Any]) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def detach(self) -> None:
        self._hooks.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[Any]:
    """Consecutive parts of a batch. Without `even_split`, the first ones may be longer by one."""
    size = data.shape[batch_axis]
    if not 0 < num_slice <= size or (even_split and size % num_slice):
        advice = "; even_split=False allows unequal ones" * (0 < num_slice <= size)
        raise ShapeError(f"axis {batch_axis} of {data.shape} has no {num_slice} parts{advice}")
    each, spare = divmod(size, num_slice)
    edges = itertools.pairwise(i * each + min(i, spare) for i in range(num_slice + 1))
    return [op("slice_axis", data, axis=batch_axis, begin=begin, end=end) for begin, end in edges]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[Any]:
    """`split_data`, with each part on its device."""
    if not isinstance(data, NDArray):
        data = converted(nd.array(data, ctx=ctx_list[0]), numpy=is_np_array())
    count = len(ctx_list)
    parts = [data] if count == 1 else split_data(data, count, batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(arrays: Sequence[Any], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale the arrays in place so that their joint 2-norm is `max_norm` at most.

    Gives the norm from before: a float, or without `check_isfinite` an array.
    """
    if not arrays:
        raise ArgumentError("clip_global_norm needs at least one array")
    norm = math.hypot(*map(_norm, arrays))
    if not math.isfinite(norm):
        if check_isfinite:
            warnings.warn(f"the norm is {norm}, so the arrays stay as they are", stacklevel=2)
    elif norm > max_norm:
        with autograd.pause():
            for array in arrays:
                array *= max_norm / (norm + 1e-8)
    if check_isfinite:
        return np.float32(norm)
    return converted(nd.array([norm], ctx=arrays[0].context), numpy=arrays[0]._numpy)


def _norm(array: NDArray) -> float:
    library, flat = array_module(array.context), array._data.ravel()
    with np.errstate(over="ignore"):
        norm = float(library.linalg.norm(flat))
    return float(library.linalg.norm(flat.astype(float))) if math.isinf(norm) else norm


def check_sha1(filename: str, sha1_hash: str) -> bool:
    """Whether the file has this digest, in hexadecimal."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash


def download(url: str, *args: Any, **kwargs: Any) -> NoReturn:
    """Raises, because graphlab downloads nothing. Packages import the name."""
    raise OutOfScopeError(f"graphlab downloads nothing, so fetch {url} in another way; {PAGE}")


def shape_is_known(shape: Any) -> bool:
    """Whether no size is unknown, in the current convention."""
    sizes = read_unknowns(shape)
    return sizes is not None and None not in sizes
