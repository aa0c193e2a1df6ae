"""The array classes.

An array wraps a core `Value`: a computed `Tensor`, or under `mx.jit` a traced `Entry`. Methods
stay right under autograd and tracing by keeping to these hooks:

- `_call(op, ...)` computes a new array, in memory of its own.
- `_view(op, ...)` is for a result that shares the array's memory.
- `_write(...)` is for every change in place, and `_assign(result)` is its whole-array form.
- `_data` is the buffer, for reading. A traced array has none, and says so.
- `state.default_float()` is the dtype of new floating arrays. `_call` fills it in for an op whose
  `dtype` defaults to float32; code that picks a dtype by itself must ask for it.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from graphlab._names import index
from graphlab._names.deferred import Catalog
from graphlab._names.missing import refuse_if_out_of_scope
from graphlab._stubs import Methods, NumpyMethods
from graphlab.context import (
    Buffer,
    Context,
    activate,
    allocate,
    synchronize,
    to_device,
)
from graphlab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DTypeError,
    GradientError,
    ShapeError,
    one_of,
)
from graphlab.ir.compute import Req, Tensor
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.op import Op
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.value import Value, current_mode
from graphlab.ndarray import indexing, state, tape
from graphlab.ndarray.dispatch import Dispatching, check_cast
from graphlab.ops.control import gradients
from graphlab.ops.pointwise import unary
from graphlab.ops.shape import reshaping

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
"""Those of the Python array API standard that `mx.np` follows."""

ND_FUNCTIONS: Catalog[Callable[..., Any]] = Catalog(index.ND_FUNCTIONS)
"""Functions of `mx.nd` that are no op's, and that few programs need."""

_A = TypeVar("_A", bound="NDArray")

_NO_DATA = (
    "this array is traced by mx.jit or mx.grad, so it has a shape and a dtype but no elements yet. "
    "In place of `if`, use mx.np.where. In place of the functions of NumPy, SciPy and math, use "
    "those of mx.np and mx.npx. Make an array that it indexes or is written to with mx.np.array. "
    "Pass a size or a flag as a Python int or bool, for which the function is traced anew"
)

_NUMPY_VIEWS = {
    f"np.{name}"
    for names in (
        "reshape ravel expand_dims squeeze broadcast_to",
        "transpose swapaxes moveaxis matrix_transpose flip diagonal",
    )
    for name in names.split()
}


def _in_place(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(self: NDArray, other: Any) -> NDArray:
        # The gradient may need the old elements, which are about to go.
        saved = state.is_recording() and function not in (operator.add, operator.sub)
        old = self.copy() if saved else self
        result = function(old, old if other is self else other)
        if result._value.dtype != self._value.dtype:
            check_cast(result._value.dtype, self._value.dtype)
        return self._assign(result)

    return apply


class NDArray(Methods, Dispatching):
    """A dense array on one device. Make one with `mx.nd.array`, `mx.nd.zeros` and their kin."""

    __slots__ = ("_cut", "_is_fresh", "_rewrites", "_rewrites_seen", "_value", "context")
    _cut: tuple[Value, Any]
    """Only on the result of basic indexing: the whole, and the key."""
    _is_fresh: bool
    """Only on a gradient: whether backward has written it since a Trainer last used it."""
    _noun = "an NDArray"
    stype = "default"
    _options = ("out", "name", "ctx")

    def __init__(self, data: Buffer | Value, ctx: Context) -> None:
        self._value: Any = data if isinstance(data, Value) else Tensor(data)
        self.context = ctx
        # Among arrays that share memory, the count of recorded or traced writes to it.
        self._rewrites: list[int] | None = None
        self._rewrites_seen = 0

    @property
    def _data(self) -> Buffer:
        if not isinstance(self._value, Tensor):
            raise ArgumentTypeError(_NO_DATA)
        if trace := state.current_trace.get():
            trace.note_read(self._value)
        return self._value.data

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self._value.shape
        return shape

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements, such as `numpy.float32`."""
        return self._value.dtype if self._numpy else self._value.dtype.type

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ctx(self) -> Context:
        return self.context

    device = ctx

    @property
    def writable(self) -> bool:
        data = self._data
        if isinstance(data, np.ndarray):
            return bool(data.flags.writeable)
        # CuPy has no such flag, but a broadcast view shows in its strides.
        return not data.size or all(
            step or size < 2 for size, step in zip(data.shape, data.strides, strict=True)
        )

    @property
    def itemsize(self) -> int:
        return int(self._value.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        """The elements as another dtype. Without `copy`, this array if it has that dtype."""
        return self if not copy and as_dtype(dtype) == self.dtype else super().astype(dtype)

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """The same memory under another shape, if strides can express it; else a copy."""
        if self._numpy:
            return super().reshape(*shape, **kwargs)
        return self._view(reshaping.reshape, *([shape] if len(shape) > 1 else shape), **kwargs)

    def copy(self) -> Self:
        result: Self = self._call(unary.copy, self)
        return result

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, or into a new one on a device."""
        if isinstance(other, Context):
            other = type(self)(allocate(other, self.shape, self._value.dtype), other)
        if not isinstance(other, NDArray):
            raise ArgumentTypeError(f"copyto takes an NDArray or a Context, not {other!r}")
        if other.shape != self.shape:
            raise ShapeError(f"copyto: shape {self.shape} does not match {other.shape}")
        return other._assign(self)

    def tostype(self, stype: str) -> Self:
        """A copy, if `stype` is "default": there is only dense storage."""
        if stype != "default":
            refuse_if_out_of_scope("sparse")
        return self.copy()

    def as_in_context(self, context: Context) -> Self:
        """This array if it is on that device, else a copy there."""
        moved: Self = self if context == self.context else self.copyto(context)
        return moved

    as_in_ctx = to_device = as_in_context

    def as_np_ndarray(self) -> ndarray:
        """The same memory, with NumPy's conventions."""
        return self._sharing(ndarray(self._value, self.context))

    def as_nd_ndarray(self) -> NDArray:
        """The same memory, with MXNet's classic conventions."""
        return self._sharing(NDArray(self._value, self.context))

    def wait_to_read(self) -> None:
        """Wait until the array's device has finished its work."""
        if self.context.device_type == "gpu":
            self._data.device.synchronize()

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(np.asarray(self == value)))

    def __getitem__(self, key: Any) -> Self:
        part: Self = indexing.read(self, key)
        return part

    def _encode_key(self, items: tuple[Any, ...]) -> tuple[Any, list[Any]]:
        return super()._encode_key(indexing.without_masks(self, items))

    def __setitem__(self, key: Any, value: Any) -> None:
        indexing.write(self, key, value)

    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __imod__, __ifloordiv__ = _in_place(operator.mod), _in_place(operator.floordiv)
    __ipow__, __imatmul__ = _in_place(operator.pow), _in_place(operator.matmul)
    __iand__, __ior__ = _in_place(operator.and_), _in_place(operator.or_)
    __ilshift__, __irshift__ = _in_place(operator.lshift), _in_place(operator.rshift)
    __ixor__ = _in_place(operator.xor)

    # Autograd

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Make this array a variable with a `grad` of zeros, and forget where it came from.

        `backward` overwrites `grad` ("write"), adds to it ("add") or leaves it ("null").
        """
        if stype not in (None, "default"):
            raise ArgumentError(f"attach_grad: arrays are dense, so stype cannot be {stype!r}")
        zeros = allocate(self.context, self.shape, self._data.dtype, zeroed=True)
        self._mark(type(self)(zeros, self.context), grad_req)

    def _mark(self, grad: NDArray, grad_req: str) -> None:
        one_of("grad_req", grad_req, "write", "add", "null")
        variable = tape.Variable(grad, Req(grad_req))
        self._value = Tensor(self._data, self._value.version, variable)
        self._rewrites_seen = self._rewrites[0] if self._rewrites else 0

    @property
    def grad(self) -> Self | Any:  # Any for None, so that type checkers allow `x.grad.sum()`
        """The gradient that `backward` writes, or None without `attach_grad`."""
        history = getattr(self._value, "history", None)
        return history.grad if isinstance(history, tape.Variable) else None

    def detach(self) -> Self:
        """The same memory, as a constant through which no gradient flows."""
        if isinstance(self._value, Tensor):
            return self._alias(self._data)
        return self._view(gradients.block_grad)

    def backward(
        self, out_grad: Any = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Compute the `grad` of each variable that this array was recorded from."""
        from graphlab.ndarray.autograd.reverse import backward  # which is built on this class

        backward(self, out_grad if out_grad is None else [out_grad], retain_graph, train_mode)

    # The hooks

    @property
    def _is_followed(self) -> bool:
        """Whether a trace or the tape must see what is done with this array: then use ops."""
        value = self._value
        if not isinstance(value, Tensor):
            return True
        return value.history is not None and bool(state.is_recording() or state.current_trace.get())

    def _view(self, op: Op, /, *args: Any, **kwargs: Any) -> Self:
        """Like `_call(op, self, ...)`, but the result shares this array's memory.

        That holds if the op comes down to those of `ops.views` and strides can express it.
        """
        result: Self = self._dispatch(op, (self, *args), kwargs, share=True)
        copied = isinstance(result._value, Tensor) and result._value.version is not getattr(
            self._value, "version", None
        )
        return result if copied else self._sharing(result)

    def _alias(self, view: Buffer) -> Self:
        """A NumPy view of `_data` as an array: a quicker `_view`, unless `_is_followed`."""
        alias = self._sharing(type(self)(Tensor(view, self._value.version), self.context))
        alias._rewrites_seen = alias._rewrites[0] if alias._rewrites else 0
        return alias

    def _sharing(self, other: _A) -> _A:
        other._rewrites = self._rewrites = self._rewrites or [0]
        other._rewrites_seen = self._rewrites_seen
        return other

    def _write(
        self,
        change: Callable[[Buffer], None],
        updated: Callable[[], NDArray],
        sources: Sequence[Any] = (),
    ) -> None:
        """Change this array in place, with what comes from `sources` (values and indices).

        Usually `change(buffer)` does it. If autograd or a trace must follow the write, `updated()`
        is called instead, and gives the whole new contents by calling ops.
        """
        if self._is_followed or any(isinstance(x, NDArray) and x._is_followed for x in sources):
            self._assign(updated())
            return
        self._check_writable()
        with activate(self.context):
            change(self._data)
        self._value = tape.written(self._value)

    def _assign(self, result: NDArray) -> Self:
        """Overwrite the whole array with one of the same shape, which is cast to this dtype."""
        if result.shape != self.shape:
            raise ShapeError(f"a result of shape {result.shape} cannot replace {self.shape}")
        old, dtype = self._value, self._value.dtype
        if result._value.dtype != dtype:
            if result._value.dtype.kind == "c" and dtype.kind != "c":
                raise DTypeError(f"cannot assign {result._value.dtype} to an array of {dtype}")
            result = result._call(unary.cast, result, dtype=dtype)
        followed = self._is_followed or result._is_followed
        if isinstance(old, Tensor) and isinstance(result._value, Tensor):
            if followed and isinstance(old.history, tape.Variable):
                raise GradientError(
                    "an array with attach_grad cannot change in place while autograd records: "
                    "do it after the `record` block, or inside `autograd.pause()`"
                )
            if followed and result.context.device_type != self.context.device_type:
                raise GradientError("gradients do not flow between devices: detach the array")
            self._check_writable()
            new = result.copy()._value if followed else result._value
            with activate(self.context):
                old.data[...] = to_device(self.context, new.data)
            self._value = tape.written(old)
            if followed:
                self._value = tape.moved(new, old)
        else:
            state.require_trace().rebind(self, result._followable())
        if followed and self._rewrites:
            self._rewrites[0] += 1
            self._rewrites_seen = self._rewrites[0]
        return self

    def _check_writable(self) -> None:
        if not self.writable:
            raise ArgumentError("this array is a read-only view: copy it first")

    def _followable(self) -> Any:
        """The value, for use in a recorded or traced op."""
        if self._rewrites and self._rewrites[0] != self._rewrites_seen:
            raise GradientError(
                "an array was changed through another that shares its memory, which autograd and "
                "mx.jit cannot follow: assign to the array itself, as in `x[i] = x[i] + y`"
            )
        return self._value


class ndarray(NumpyMethods, NDArray):  # type: ignore[misc]
    """An array with NumPy's conventions. Make one with `mx.np.array` and its kin."""

    __slots__ = ()
    _numpy = True

    @classmethod
    def _function(cls, op: Op) -> Callable[..., Any]:
        def view(*args: Any, **kwargs: Any) -> Any:
            plain = kwargs.keys().isdisjoint(cls._options) and not current_mode.get()
            if plain and args and type(args[0]) is cls:
                return args[0]._view(op, *args[1:], **kwargs)
            return cls._call(op, *args, **kwargs)

        return super()._function(op) if _NUMPY_VIEWS.isdisjoint(op.paths) else view

    @property
    def real(self) -> Any:
        """The real part: a view, unless autograd or a trace follows a complex array."""
        if self.dtype.kind != "c":
            return self[...]
        return super().real if self._is_followed else self._alias(self._data.real)

    @property
    def imag(self) -> Any:
        """The imaginary part: of a complex array a view, unless autograd or a trace follows it."""
        shares = self.dtype.kind == "c" and not self._is_followed
        return self._alias(self._data.imag) if shares else super().imag

    def fill(self, value: Any) -> None:
        """Set every element."""
        self[...] = value

    def sort(self, axis: int = -1) -> None:  # type: ignore[override]
        """Sort in place. `mx.np.sort` gives a sorted copy."""
        self._assign(self._call(FUNCTIONS["np.sort"], self, axis))

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        if api_version not in (None, *API_VERSIONS):
            raise ArgumentError(
                f"the array API version must be one of {API_VERSIONS}, not {api_version!r}"
            )
        return sys.modules["graphlab.ndarray.numpy"]


def waitall() -> None:
    """Wait until every device has finished its work. The CPU never lags behind."""
    synchronize()
