"""Devices. CuPy is imported only when a GPU is asked for."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from graphlab.errors import AllocationError, ArgumentError, DeviceError

__all__ = ["Context", "cpu", "current_context", "gpu", "num_gpus"]

Buffer = Any
"""A NumPy or CuPy array."""

_HOW_TO_INSTALL = "pip install 'graphlab[gpu]' for CUDA 12, or 'graphlab[gpu-cuda13]' for CUDA 13"

_T = TypeVar("_T")
_used: set[int] = set()
_entered: ContextVar[tuple[Context, ...]] = ContextVar("contexts", default=())


class Context:
    """A device. Inside `with context:` it is the default for new arrays in this thread."""

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in ("cpu", "gpu"):
            raise ArgumentError(f"the device type must be 'cpu' or 'gpu', not {device_type!r}")
        self.device_type: str = device_type
        self.device_id: int = device_id

    @property
    def device_typeid(self) -> int:
        """MXNet's number for the type."""
        return 1 if self.device_type == "cpu" else 2

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Context) and vars(self) == vars(other))

    def __hash__(self) -> int:
        return hash((self.device_type, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __getnewargs_ex__(self) -> tuple[tuple[str, int], dict[str, Any]]:
        """By this, GluonTS knows that a saved device is safe to make again."""
        return (self.device_type, self.device_id), {}

    def __enter__(self) -> Context:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])


_CPU = Context("cpu")
_default: ContextVar[Context] = ContextVar("default_context", default=_CPU)


def cpu(device_id: int = 0) -> Context:
    """The host. Every `device_id` means the same memory."""
    return Context("cpu", device_id)


cpu_pinned = cpu


def gpu(device_id: int = 0) -> Context:
    """A CUDA device, through CuPy."""
    return Context("gpu", device_id)


def current_context() -> Context:
    """The default device of this thread."""
    entered = _entered.get()
    return entered[-1] if entered else _default.get()


def set_default(ctx: Context) -> None:
    """Choose this thread's device for when it is in no `with context:`."""
    _default.set(ctx)


@functools.cache
def num_gpus() -> int:
    """How many CUDA devices can be used: 0 without CuPy or without a driver."""
    try:
        return int(importlib.import_module("cupy").cuda.runtime.getDeviceCount())
    except (ImportError, RuntimeError):
        return 0


def array_module(ctx: Context) -> Any:
    """`numpy` or `cupy`."""
    if ctx.device_type == "cpu":
        return np
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise DeviceError(f"{ctx} needs CuPy: {_HOW_TO_INSTALL}") from error
    if 0 <= ctx.device_id < num_gpus():
        _used.add(ctx.device_id)
        return cupy
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise DeviceError(
            f"{ctx} needs an NVIDIA GPU and its driver, but CuPy finds none ({error}): "
            "install a driver for this CuPy's version of CUDA, and check it with nvidia-smi"
        ) from None
    raise DeviceError(f"{ctx} does not exist: CuPy finds {count} CUDA devices")


def synchronize() -> None:
    """Wait for the GPUs that are in use. Asking any other would take up memory on it."""
    for device_id in _used.copy():
        array_module(gpu(device_id)).cuda.Device(device_id).synchronize()


def activate(ctx: Context) -> contextlib.AbstractContextManager[Any]:
    """Where kernels run: on the right device and stream, with inf and NaN as plain values."""
    if ctx.device_type == "cpu":
        return np.errstate(all="ignore")
    return _on_default_stream(ctx)


@contextlib.contextmanager
def _on_default_stream(ctx: Context) -> Iterator[None]:
    """If the user has chosen another stream, the work takes its place in that one's order."""
    cuda = array_module(ctx).cuda
    with cuda.Device(ctx.device_id):
        chosen = cuda.get_current_stream()
        if not chosen.ptr:
            yield
            return
        with cuda.Stream.null as default:
            default.wait_event(chosen.record())
            try:
                yield
            finally:
                chosen.wait_event(default.record())


def allocate(
    ctx: Context, shape: tuple[int, ...], dtype: np.dtype[Any], *, zeroed: bool = False
) -> Buffer:
    """A new C-contiguous array."""
    try:
        if ctx.device_type == "cpu":
            return np.zeros(shape, dtype) if zeroed else np.empty(shape, dtype)
        xp = array_module(ctx)
        with activate(ctx):
            return xp.zeros(shape, dtype) if zeroed else xp.empty(shape, dtype)
    except (MemoryError, ValueError, OverflowError):
        raise AllocationError(f"a {dtype} array of shape {shape} does not fit on {ctx}") from None


def allocate_each(ctx: Context, types: Sequence[Any]) -> list[Buffer]:
    """`allocate` for each pair of a shape and a dtype, with the least delay on the CPU."""
    if ctx.device_type == "cpu":
        try:
            return list(itertools.starmap(np.empty, types))
        except (MemoryError, ValueError, OverflowError):
            pass  # `allocate` says which
    return [allocate(ctx, shape, dtype) for shape, dtype in types]


def context_of(buffer: Buffer) -> Context:
    """The device that holds it."""
    return cpu() if isinstance(buffer, np.ndarray) else gpu(buffer.device.id)


def address_of(buffer: Buffer) -> int:
    """Where the first element lies in its device's memory."""
    return int(buffer.ctypes.data if isinstance(buffer, np.ndarray) else buffer.data.ptr)


def assign(target: Buffer, value: Buffer | complex) -> None:
    """`target[...] = value`. CuPy would do that on the current device, not on the target's."""
    if isinstance(target, np.ndarray):
        target[...] = value
    else:
        with activate(gpu(target.device.id)):
            target[...] = value


def copy_of(buffer: Buffer) -> Buffer:
    """A copy in C order, on the buffer's own device."""
    if isinstance(buffer, np.ndarray):
        return buffer.copy()
    with activate(gpu(buffer.device.id)):
        return buffer.copy()


def to_host(buffer: Buffer) -> np.ndarray[Any, Any]:
    """The buffer as a NumPy array; a copy only if it is on a GPU."""
    if isinstance(buffer, np.ndarray):
        return buffer
    with activate(gpu(buffer.device.id)):
        return np.asarray(buffer.get())


def to_device(ctx: Context, buffer: Buffer) -> Buffer:
    """The buffer on `ctx`; a copy only if it is elsewhere."""
    if ctx.device_type == "cpu":
        return to_host(buffer)
    with activate(ctx):
        return array_module(ctx).asarray(buffer)


@contextlib.contextmanager
def setting(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    """A scope in which a switch of this thread has a value. Hot paths write it out, for speed."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
