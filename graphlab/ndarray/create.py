"""Arrays from data."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from graphlab.context import Context, allocate
from graphlab.errors import ArgumentError
from graphlab.ir.dtypes import FLOAT32, as_dtype
from graphlab.ndarray.ndarray import NDArray, common_context, ndarray
from graphlab.ops import creation

_A = TypeVar("_A", bound=NDArray)


def _copy_of(kind: type[_A], source: Any, ctx: Context | None, dtype: Any) -> _A:
    try:
        data = np.asarray(source)
    except ValueError as error:
        raise ArgumentError(f"array: {error}") from None
    if dtype is None:
        typed = isinstance(source, np.ndarray | np.generic if kind._numpy else ())
        keep = typed or isinstance(source, NDArray) or data.dtype.kind == "c"
        dtype = data.dtype if keep else FLOAT32
    ctx = common_context([], ctx)
    result = kind(allocate(ctx, data.shape, as_dtype(dtype)), ctx)
    result[...] = data
    return result


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of an array or of nested lists. As in MXNet, real data from outside is float32."""
    return _copy_of(NDArray, source_array, ctx, dtype)


def numpy_array(object: Any, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A copy of an array, which keeps its dtype, or of nested lists, which give float32."""
    return _copy_of(ndarray, object, ctx, dtype)


def empty(shape: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """An array whose elements are not to be relied on."""
    return full(shape, 0, ctx, dtype)


def full(
    shape: Any, val: Any, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """An array in which every element is `val`."""
    result: NDArray = NDArray._call(creation.full, shape, val, dtype, ctx=ctx, out=out)
    return result
