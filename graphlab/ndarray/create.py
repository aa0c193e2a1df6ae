"""Arrays from data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from graphlab.context import Context, cpu, to_device
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError
from graphlab.frontend.namespace import positional, with_signature
from graphlab.frontend.operand import Operand
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.op import Op
from graphlab.ndarray.conversion import refuse_masked
from graphlab.ndarray.dispatch import common_context, is_traced_number
from graphlab.ndarray.dlpack import shared_buffer
from graphlab.ndarray.indexing import holds_arrays
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ndarray.state import default_float
from graphlab.ops.creation import filled, ranges
from graphlab.ops.pointwise import unary
from graphlab.ops.shape import joining

_A = TypeVar("_A", bound=NDArray)


def _copy_of(kind: type[_A], source: Any, ctx: Context | None, dtype: Any) -> _A:
    """With `dtype` None, arrays keep theirs and other data has NumPy's."""
    if holds_arrays(source):  # through ops, so that gradients flow
        result: _A = kind._call(unary.copy, _stacked(source))
        result = result if dtype is None else result.astype(dtype, copy=False)
        return result if ctx is None else result.as_in_context(common_context([], ctx))
    data = _host_data(source)
    dtype = as_dtype(data.dtype if dtype is None else dtype)
    if data.dtype.kind == "c" and dtype.kind != "c":
        raise DTypeError(f"array: {dtype} would drop the imaginary part")
    ctx = common_context([], ctx)
    # NumPy wraps the elements of an array, but checks that Python's numbers fit an integer type.
    checked = dtype.kind in "iu" and isinstance(source, list | tuple | range | int | float)
    try:
        with np.errstate(all="ignore"):
            data = np.array(source if checked else data, dtype, order="C")
    except (OverflowError, ValueError) as error:
        raise ArgumentError(f"array of {dtype}: {error}") from None
    return kind(to_device(ctx, data), ctx)


def _host_data(source: Any) -> np.ndarray[Any, Any]:
    refuse_masked("array", source)
    try:
        data = np.asarray(source.get() if hasattr(source, "__cuda_array_interface__") else source)
    except ValueError as error:
        raise ArgumentError(f"array: {error}") from None
    if data.dtype.kind not in "biufc":
        raise DTypeError(f"array: the elements must be numbers, not of the dtype {data.dtype}")
    return data


def _stacked(nested: Any) -> Any:
    if not isinstance(nested, list | tuple):
        return nested
    if holds_arrays(nested):
        parts = [_stacked(part) for part in nested]
        # Numbers adapt to the arrays anywhere in the nest.
        like = next(part for part in parts if isinstance(part, Operand))
        parts = [_adapted(part, like) if isinstance(part, list | tuple) else part for part in parts]
        return ndarray._call(joining.numpy_stack, parts)
    return nested


def _adapted(numbers: Sequence[Any], like: Any) -> ndarray:
    data = _host_data(numbers)
    return _copy_of(
        ndarray, data, like.context, np.result_type(like.dtype, data.dtype.type().item())
    )


def _holds_only_numbers(nested: Any) -> bool:
    """Python's, or those that stand for them in a traced function."""
    if isinstance(nested, list | tuple):
        return all(map(_holds_only_numbers, nested))
    return isinstance(nested, int | float | complex) or is_traced_number(nested)


def _classic_copy(kind: type[_A], source: Any, ctx: Context | None, dtype: Any, kept: str) -> _A:
    """As in MXNet, data that is not of a `kept` kind becomes the default float."""
    if dtype is None and _holds_only_numbers(source) and holds_arrays(source):
        source = _copy_of(kind, source, ctx, None)
        dtype = None if np.dtype(source.dtype).kind == "c" else default_float()
    elif dtype is None and not holds_arrays(source):
        source = _host_data(source)
        dtype = None if source.dtype.kind in kept else default_float()
    return _copy_of(kind, source, ctx, dtype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of an array or of nested lists. As in MXNet, real data from outside is float32."""
    return _classic_copy(NDArray, source_array, ctx, dtype, "c")


def numpy_array(object: Any, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A copy of an array, which keeps its dtype, or of nested lists: real ones give float32."""
    kept = "biufc" if hasattr(object, "dtype") else "bc"
    return _classic_copy(ndarray, object, ctx, dtype, kept)


def asarray(
    obj: Any, dtype: Any = None, *, device: Context | None = None, copy: bool | None = None
) -> ndarray:
    """`obj` itself if it is such an array, else a copy. Lists get the dtype that NumPy gives."""
    if isinstance(obj, NDArray) and not copy:
        same_type = dtype is None or as_dtype(dtype) == obj.dtype
        if same_type and device in (None, obj.context):
            return obj if type(obj) is ndarray else obj.as_np_ndarray()
    if copy is False:
        raise ArgumentError("asarray: this takes a copy; to share memory, use from_dlpack")
    return _copy_of(ndarray, obj, device, dtype)


def _classic(op: Op, *names: str) -> Callable[..., NDArray]:
    """A function of `mx.nd` that takes `ctx` by position, among the op's parameters."""

    def create(given: dict[str, Any]) -> Any:
        if given.pop("stype", None) not in (None, "default"):
            raise ArgumentError(f"{op.title}: arrays are dense, so stype must be 'default'")
        return NDArray._call(op, **{name: x for name, x in given.items() if x is not None})

    parameters, unlisted = [positional(name, None) for name in names], ("out", "name", "stype")
    return with_signature(op.title, parameters, op.__doc__ or "", create, unlisted=unlisted)


zeros = empty = _classic(filled.zeros, "shape", "ctx", "dtype", "stype")
ones = _classic(filled.ones, "shape", "ctx", "dtype")
eye = _classic(filled.eye, "N", "M", "k", "ctx", "dtype")
arange = _classic(
    ranges.classic_arange, "start", "stop", "step", "repeat", "infer_range", "ctx", "dtype"
)
linspace = _classic(ranges.linspace, "start", "stop", "num", "endpoint", "ctx", "dtype")


def full(
    shape: Any, val: Any, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """An array in which every element is `val`."""
    dtype = (default_float() if out is None else out.dtype) if dtype is None else dtype
    result: NDArray = NDArray._call(filled.full, shape, val, dtype, ctx=ctx, out=out)
    return result


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """The arrays joined along an axis."""
    result: NDArray = NDArray._call(joining.concat, list(arrays), dim=axis)
    return result


def _sharing(buffer: Any, ctx: Context) -> NDArray:
    if as_dtype(buffer.dtype) != buffer.dtype or not getattr(buffer.flags, "aligned", True):
        raise ArgumentError("memory that is shared must be aligned and in native byte order")
    return NDArray(buffer.view(), ctx)


def from_numpy(ndarray: Any, zero_copy: bool = True) -> NDArray:
    """An array that shares the memory of a NumPy array, or else copies it. The dtype is kept."""
    if not isinstance(ndarray, np.ndarray):
        raise ArgumentTypeError(f"from_numpy takes a NumPy array, not {type(ndarray).__name__}")
    refuse_masked("from_numpy", ndarray)
    if not zero_copy:
        return _copy_of(NDArray, ndarray, cpu(), None)
    if not ndarray.flags.c_contiguous:
        raise ArgumentError("from_numpy shares only memory in C order: pass zero_copy=False")
    return _sharing(np.asarray(ndarray), cpu())


def from_dlpack(x: Any) -> NDArray:
    """An array that shares the memory of another library's array, or of a DLPack capsule."""
    if isinstance(x, NDArray):
        return x.detach().as_nd_ndarray()
    return _sharing(*shared_buffer(x))


def numpy_from_dlpack(
    x: Any, *, device: Context | None = None, copy: bool | None = None
) -> ndarray:
    """An array that shares another library's memory, unless `copy` or `device` asks for a copy."""
    return asarray(from_dlpack(x), device=device, copy=copy)
