"""`x[key]` and `x[key] = value`. NumPy does the work unless autograd or a trace must follow it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphlab.context import to_device
from graphlab.errors import ArgumentError, DTypeError, IndexingError, MXNetError, ShapeError
from graphlab.frontend import subscript as keys
from graphlab.frontend.operand import Operand
from graphlab.ir.dtypes import BOOL, INT64
from graphlab.ir.layout import Layout
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ndarray.conversion import Convertible, refuse_masked
from graphlab.ops.index import subscript
from graphlab.ops.pointwise import promoting, unary
from graphlab.ops.shape import joining, reshaping

if TYPE_CHECKING:
    from graphlab.ndarray.ndarray import NDArray

_ARRAYS = (Operand, np.ndarray, list, tuple, range, bool, np.bool_)


def read(array: NDArray, key: Any) -> Any:
    """`array[key]`."""
    items = key if isinstance(key, tuple) else (key,)
    if any(isinstance(item, _ARRAYS) for item in items):
        if len(items) == 1 and (flag := _flag(items[0])) is not None:
            return array[None][: int(flag)].copy()
        encoded, arrays = keys.encode(without_masks(array, items), Operand)
        return _with_classic_rank(array._call(subscript.index, array, *arrays, key=encoded))
    if array._is_followed:
        part = array._view(subscript.index, key=keys.encode(items, Operand)[0])
    else:
        try:
            part = array._alias(array._data[_with_ellipsis(items)])
        except (IndexError, OverflowError, TypeError, ValueError) as error:
            raise _indexing_error(error) from None
    if not array._numpy:
        if not _is_contiguous(array, items, part):
            return part.copy()
        part = _with_classic_rank(part)
    part._cut = array._value, key
    return part


def write(array: NDArray, key: Any, value: Any) -> None:
    """`array[key] = value`."""
    items = key if isinstance(key, tuple) else (key,)
    if key is ... or (isinstance(key, slice) and key == slice(None)):
        items = ()  # so that it also fills a 0-d array
        if _is_plain_twin(array, value):
            array._assign(value)
            return
    source = _source(array, value)
    _excuse_augmented_assignment(array, key, source)
    if advanced := any(isinstance(item, _ARRAYS) for item in items):
        if len(items) == 1 and (flag := _flag(items[0])) is not None:
            if flag:
                write(array, ..., source)
            return
        if len(items) == 1 and _is_traced_mask(items[0]):
            array._assign(_masked(array, items[0], source))
            return
        items = without_masks(array, items)

    def updated() -> Any:
        encoded, arrays = keys.encode(items, Operand)
        cast = array._call(unary.cast, source, dtype=array.dtype)
        return array._call(subscript.assign, array, cast, *arrays, key=encoded)

    def change(buffer: Any) -> None:
        plain = tuple(item._data if isinstance(item, Operand) else item for item in items)
        try:
            buffer[_with_ellipsis(plain)] = to_device(array.context, source._data)
        except ValueError as error:
            raise ShapeError(f"assignment to an array: {error}") from None
        except (IndexError, OverflowError, TypeError) as error:
            raise _indexing_error(error) from None

    # CuPy checks no index, and NumPy takes no float for one.
    arrays = [item for item in items if isinstance(item, Operand)]
    signed = all(np.dtype(x.dtype).kind == "i" for x in arrays)
    if advanced and not (signed and array.context.device_type == "cpu"):
        array._assign(updated())
    else:
        array._write(change, updated, [source, *arrays])


def _is_plain_twin(array: NDArray, value: Any) -> bool:
    """Whether a copy is all there is to do, as when a batch is fed or a weight is stepped."""
    return (
        type(value) is type(array)
        and not (array._is_followed or value._is_followed)
        and (value.shape, value._value.dtype) == (array.shape, array._value.dtype)
    )


def _with_ellipsis(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """With one, NumPy gives a view even of a single element."""
    return items if any(item is ... for item in items) else (*items, ...)


def _indexing_error(error: Exception) -> MXNetError:
    if isinstance(error, MXNetError):
        return error
    return (ArgumentError if isinstance(error, ValueError) else IndexingError)(str(error))


def _with_classic_rank(part: NDArray) -> NDArray:
    if part.shape or part._numpy or is_np_shape():
        return part
    if part._is_followed:
        return part._view(reshaping.numpy_reshape, (1,))
    return part._alias(part._data.reshape(1))


def _is_contiguous(array: NDArray, items: tuple[Any, ...], part: NDArray) -> bool:
    if not part._is_traced:
        return bool(part._data.flags.c_contiguous)
    dense = as_strided(np.empty(1, BOOL), array.shape, Layout.dense(array.shape).strides)
    return bool(dense[_with_ellipsis(items)].flags.c_contiguous)  # no element is read


def _source(array: NDArray, value: Any) -> NDArray:
    dtype = np.dtype(array.dtype)
    if isinstance(value, Operand):
        source: NDArray = array._operand(subscript.assign, value, ())
        given = np.dtype(source.dtype)
    elif isinstance(value, list | tuple) and holds_arrays(value):
        return _source(array, array._call(joining.numpy_stack, [_source(array, x) for x in value]))
    else:
        refuse_masked("assignment to an array", value)
        try:
            given = np.asarray(value).dtype
            if given.kind in "biuf" or given.kind == dtype.kind:
                with np.errstate(all="ignore"):
                    return _wrapped(array, np.asarray(value, dtype))
        except (ValueError, OverflowError) as error:
            raise ArgumentError(f"assignment to an array of {dtype}: {error}") from None
    if given.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        raise DTypeError(f"cannot assign {given} to an array of {dtype}")
    return source


def holds_arrays(nested: Any) -> bool:
    """Whether there is an array of ours in nested lists and tuples."""
    if isinstance(nested, list | tuple):
        return any(not isinstance(x, int | float) and holds_arrays(x) for x in nested)
    return isinstance(nested, Operand)


def _wrapped(like: NDArray, data: np.ndarray[Any, Any]) -> NDArray:
    return type(like)(to_device(like.context, data), like.context)


def _excuse_augmented_assignment(array: NDArray, key: Any, source: NDArray) -> None:
    """In `x[key] += y` a view changes x behind its back, but only where x is now overwritten."""
    whole, used_key = getattr(source, "_cut", (None, None))
    only_write = array._rewrites == [source._rewrites_seen] == [array._rewrites_seen + 1]
    if whole is array._value and used_key is key and only_write:
        array._rewrites_seen += 1


def _flag(item: Any) -> bool | None:
    """The value of a 0-d mask."""
    is_bool = isinstance(item, bool) or getattr(item, "dtype", None) == BOOL
    known = is_bool and not _is_traced_mask(item) and not getattr(item, "shape", ())
    return bool(item) if known else None


def _is_traced_mask(item: Any) -> bool:
    return isinstance(item, Convertible) and item.dtype == BOOL and item._is_traced


def _masked(array: NDArray, mask: NDArray, source: NDArray) -> NDArray:
    rest = array.ndim - mask.ndim
    _check_mask(mask.shape, array.shape[: mask.ndim])
    if any(size != 1 for size in source.shape[: max(source.ndim - rest, 0)]):
        raise ShapeError("a traced mask takes one value for all that it selects: use mx.np.where")
    chosen = array._call(reshaping.numpy_reshape, mask, mask.shape + (1,) * rest)
    cast = array._call(unary.cast, source, dtype=array.dtype)
    result: NDArray = array._call(promoting.where, chosen, cast, array)
    return result


def _check_mask(mask: tuple[int, ...], axes: tuple[int, ...]) -> None:
    if mask != axes:
        raise IndexingError(f"a mask of shape {mask} does not fit axes of the sizes {axes}")


def without_masks(array: NDArray, items: tuple[Any, ...]) -> tuple[Any, ...]:
    """The items with every sequence as an array of ours, and every mask as its true positions."""
    items = tuple(_index_array(item) if isinstance(item, _ARRAYS) else item for item in items)
    masks = [isinstance(item, np.ndarray) and item.dtype == BOOL for item in items]
    widths = [
        item.ndim if is_mask else int(item is not None and item is not ...)
        for item, is_mask in zip(items, masks, strict=True)
    ]
    result: list[Any] = []
    axis = 0
    for item, is_mask, width in zip(items, masks, widths, strict=True):
        if is_mask and not width:
            raise IndexingError("True and False can be an index only on their own")
        if is_mask:
            _check_mask(item.shape, array.shape[axis : axis + width])
        result += item.nonzero() if is_mask else [item]
        axis += array.ndim - sum(widths) if item is ... else width
    return tuple(_wrapped(array, x) if isinstance(x, np.ndarray) else x for x in result)


def _index_array(item: Any) -> Any:
    if _is_traced_mask(item):
        raise IndexingError(
            "the shape of what a traced mask selects is not known: use mx.np.where(mask, x, 0)"
        )
    if isinstance(item, Operand):
        if not isinstance(item, Convertible):
            raise IndexingError("a Symbol cannot index an array")
        return item.asnumpy() if item.dtype == BOOL else item
    try:
        index = np.array(item)
    except ValueError as error:
        raise IndexingError(f"an index array must be rectangular: {error}") from None
    if index.dtype.kind not in "biu" and index.size:
        raise IndexingError(f"an index array holds integers or booleans, not {index.dtype}")
    return index if index.dtype in (BOOL, np.uint64) else index.astype(INT64)
