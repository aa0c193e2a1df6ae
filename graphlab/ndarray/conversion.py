"""How an array becomes something else: a number, text, a NumPy array, a pickle or a DLPack."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphlab.context import Buffer, Context, activate, to_device, to_host
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from graphlab.frontend.operand import Operand
from graphlab.ir.compute import Tensor


class Convertible(Operand):
    """The methods of arrays that read the elements. A traced array has none, and says so."""

    __slots__ = ()
    _value: Any
    context: Context

    @property
    def _data(self) -> Buffer:
        raise NotImplementedError

    @property
    def _is_traced(self) -> bool:
        return not isinstance(self._value, Tensor)

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host."""
        return np.array(to_host(self._data), order="C")

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """`asnumpy`, under the name by which Matplotlib tells an array from a list of rows."""
        return self.asnumpy()

    def asscalar(self) -> Any:
        """The only element."""
        if math.prod(shape := self._value.shape) != 1:
            raise ShapeError(f"an array of shape {shape} is not a scalar")
        return to_host(self._data).flat[0]

    def item(self, *index: Any) -> Any:
        """The only element, or the one at an index, as a Python number."""
        return to_host(self._data).item(*index) if index else self.asscalar().item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return to_host(self._data).tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False and self.context.device_type == "gpu":
            raise ArgumentError(f"an array on {self.context} cannot reach NumPy without a copy")
        view = to_host(self._data).view()
        view.flags.writeable = False
        return np.array(view, dtype, copy=copy)

    def __bool__(self) -> bool:
        if math.prod(shape := self._value.shape) > 1:
            raise ShapeError(f"an array of shape {shape} has no truth value: use any or all")
        return 0 not in shape and bool(self.asscalar())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        shape, dtype = self._value.shape, self._value.dtype
        if dtype.kind not in "iu" or shape not in [(), () if self._numpy else (1,)]:
            raise ArgumentTypeError(f"an array of {dtype} and shape {shape} is not an integer")
        return int(self)

    def __repr__(self) -> str:
        shape, dtype = self._value.shape, self._value.dtype
        if self._is_traced:
            return f"<traced array of {dtype}, shape {shape}>"
        if not self._numpy:
            return f"\n{self.asnumpy()}\n<NDArray {'x'.join(map(str, shape))} @{self.context}>"
        details = "" if dtype in (np.float32, np.bool_) else f", dtype={dtype}"
        details += f", shape={shape}" if 0 in shape and len(shape) > 1 else ""
        details += f", ctx={self.context}" if self.context.device_type == "gpu" else ""
        return f"array({np.array2string(self.asnumpy(), separator=', ', prefix='array(')}{details})"

    def __str__(self) -> str:
        return str(self.asnumpy()) if self._numpy and not self._is_traced else repr(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.asnumpy(), self.context)

    def __dlpack__(self, **options: Any) -> Any:
        with activate(self.context):  # CuPy has the consumer's stream wait for the current one
            return self._data.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._data.__dlpack_device__()

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule that shares the array's memory."""
        return self.__dlpack__()

    to_dlpack_for_write = to_dlpack_for_read


def refuse_masked(action: str, source: Any) -> None:
    """Elements that a NumPy array has masked must not pass for data."""
    # Testing `mask` first spares other arrays the import of `numpy.ma`.
    if isinstance(source, np.ndarray) and hasattr(source, "mask") and np.ma.is_masked(source):
        raise DTypeError(f"{action}: a masked array would lose its mask: pass its `filled` form")


def _restore(kind: Any, data: np.ndarray[Any, Any], ctx: Context) -> Any:
    return kind(to_device(ctx, np.require(data, requirements="W")), ctx)
