"""The array classes."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from graphlab.context import (
    Buffer,
    Context,
    activate,
    allocate,
    array_module,
    current_context,
    gpu,
    num_gpus,
    to_device,
    to_host,
)
from graphlab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    DTypeError,
    IndexingError,
    ShapeError,
)
from graphlab.frontend.operand import Operand
from graphlab.ir import dims
from graphlab.ir.compute import evaluate
from graphlab.ir.dtypes import DType
from graphlab.ir.op import Op


class NDArray(Operand):
    """A dense array on one device. Make one with `mx.nd.array`, `mx.nd.zeros` and their kin."""

    __slots__ = ("_data", "context")
    _noun = "an NDArray"
    _options = ("out", "name", "ctx")

    def __init__(self, data: Buffer, ctx: Context) -> None:
        self._data, self.context = data, ctx

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._data.shape)

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements, such as `numpy.float32`."""
        return self._data.dtype if self._numpy else self._data.dtype.type

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ctx(self) -> Context:
        return self.context

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host."""
        return np.array(to_host(self._data), order="C")

    def asscalar(self) -> Any:
        """The only element."""
        if self.size != 1:
            raise ShapeError(f"an array of shape {self.shape} is not a scalar")
        return to_host(self._data).flat[0]

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.asscalar().item()

    def copy(self) -> Self:
        return self.copyto(self.context)

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, or into a new one on a device."""
        if isinstance(other, Context):
            other = type(self)(allocate(other, self.shape, self._data.dtype), other)
        if not isinstance(other, NDArray):
            raise ArgumentTypeError(f"copyto takes an NDArray or a Context, not {other!r}")
        if other.shape != self.shape:
            raise ShapeError(f"copyto: shape {self.shape} does not match {other.shape}")
        other[...] = self
        return other

    def as_in_context(self, context: Context) -> Self:
        """This array if it is on that device, else a copy there."""
        moved: Self = self if context == self.context else self.copyto(context)
        return moved

    def as_np_ndarray(self) -> ndarray:
        """The same memory, with NumPy's conventions."""
        return ndarray(self._data, self.context)

    def as_nd_ndarray(self) -> NDArray:
        """The same memory, with MXNet's classic conventions."""
        return NDArray(self._data, self.context)

    def wait_to_read(self) -> None:
        """Wait until the array's device has finished its work."""
        if self.context.device_type == "gpu":
            self._data.device.synchronize()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        view = to_host(self._data).view()
        view.flags.writeable = False
        return np.array(view, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._data)

    def __bool__(self) -> bool:
        return bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __repr__(self) -> str:
        sizes = "x".join(map(str, self.shape))
        return f"\n{self.asnumpy()}\n<NDArray {sizes} @{self.context}>"

    def __getitem__(self, key: Any) -> Self:
        try:
            part = self._data[(*key, ...) if isinstance(key, tuple) else (key, ...)]
        except IndexError as error:
            raise IndexingError(str(error)) from None
        return type(self)(part if part.ndim or self._numpy else part.reshape(1), self.context)

    def __setitem__(self, key: Any, value: Any) -> None:
        source = value._data if isinstance(value, NDArray) else np.asarray(value)
        if source.dtype.kind not in ("biufc" if self._data.dtype.kind == "c" else "biuf"):
            raise DTypeError(f"cannot assign {source.dtype} to an array of {self._data.dtype}")
        whole = isinstance(key, slice) and key == slice(None)
        try:
            with activate(self.context):
                self._data[... if whole else key] = to_device(self.context, source)
        except IndexError as error:
            raise IndexingError(str(error)) from None
        except ValueError as error:
            raise ShapeError(f"assignment to an array: {error}") from None

    def _assigned(self, result: NDArray) -> Self:
        self[...] = result
        return self

    def __iadd__(self, other: Any) -> Self:
        return self._assigned(self + other)

    def __isub__(self, other: Any) -> Self:
        return self._assigned(self - other)

    def __imul__(self, other: Any) -> Self:
        return self._assigned(self * other)

    def __itruediv__(self, other: Any) -> Self:
        return self._assigned(self / other)

    @classmethod
    def _coerce(cls, other: Any) -> Any:
        return other if isinstance(other, NDArray) else NotImplemented

    @classmethod
    def _invoke(
        cls, op: Op, operands: Sequence[Any], attrs: dict[str, Any], options: dict[str, Any]
    ) -> Any:
        attrs, out = dict(op.complete(attrs)), options.get("out")
        for name, operand in zip(op.input_names(attrs, len(operands)), operands, strict=True):
            if operand is None:
                raise ArgumentTypeError(f"the input {name!r} is required")
        if names := dims.names_in(tuple(attrs.values())):
            raise ArgumentError(f"only symbols can have named sizes, such as {min(names)}")
        targets = [] if out is None else list(out) if isinstance(out, list | tuple) else [out]
        if not all(isinstance(target, NDArray) for target in targets):
            raise ArgumentTypeError("out must be an NDArray, or a list of them")
        ctx = common_context([*operands, *targets], options.get("ctx"))
        buffers = [operand._data for operand in operands]
        types = op.infer(buffers, attrs)
        if targets:
            _check_targets(targets, types)
        with activate(ctx):
            results = evaluate(op, ctx, buffers, attrs, types)
        if targets:
            for target, result in zip(targets, results, strict=True):
                target._data[...] = result
            return out
        arrays = [cls(_owned(result, buffers), ctx) for result in results]
        return arrays[0] if len(arrays) == 1 else arrays


class ndarray(NDArray):
    """An array with NumPy's conventions. Make one with `mx.np.array` and its kin."""

    __slots__ = ()
    _numpy = True

    def __repr__(self) -> str:
        return repr(self.asnumpy())


def common_context(arrays: Sequence[NDArray], ctx: Context | None = None) -> Context:
    """The one device of the arrays, which must be `ctx` if that is given."""
    if ctx is not None and not isinstance(ctx, Context):
        raise ArgumentTypeError(f"ctx must be a Context such as mx.cpu(), not {ctx!r}")
    ctx = ctx or (arrays[0].context if arrays else current_context())
    for array in arrays:
        if array.context != ctx and "gpu" in (array.context.device_type, ctx.device_type):
            raise DeviceError(f"{array.context} and {ctx} are mixed: copy with as_in_context")
    return ctx


def waitall() -> None:
    """Wait until every device has finished its work. The CPU never lags behind."""
    if "cupy" in sys.modules:
        for device in range(num_gpus()):
            array_module(gpu(device)).cuda.Device(device).synchronize()


def _check_targets(targets: Sequence[NDArray], types: Sequence[tuple[Any, DType]]) -> None:
    if len(targets) != len(types):
        raise ArgumentTypeError(f"out has {len(targets)} arrays for {len(types)} results")
    for target, (shape, dtype) in zip(targets, types, strict=True):
        if target.shape != shape:
            raise ShapeError(f"the result has shape {shape}, but out has {target.shape}")
        if target.dtype != dtype:
            raise DTypeError(f"the result has dtype {dtype}, but out has {target._data.dtype}")


def _owned(result: Buffer, inputs: Sequence[Buffer]) -> Buffer:
    """The result in writable memory of its own, in C order."""
    plain = result.flags.c_contiguous and getattr(result.flags, "writeable", True)
    shared = any(np.may_share_memory(result, operand) for operand in inputs)
    return result if plain and not shared else result.copy(order="C")
