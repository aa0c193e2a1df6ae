"""Another library's memory as a buffer, through DLPack."""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphlab.context import Buffer, Context, activate, array_module, cpu, gpu
from graphlab.errors import ArgumentError, ArgumentTypeError

_HOST_TYPES = (1, 3, 11)
"""DLPack's device types for host memory: plain, and pinned by CUDA or by ROCm."""
_CUDA_TYPES = (2, 13)
"""Those for a CUDA device's own memory, and for managed memory."""

_PLAIN, _VERSIONED = b"dltensor", b"dltensor_versioned"
_TENSOR_OFFSETS = {_PLAIN: 0, _VERSIONED: 32}
"""By a capsule's name, where its DLTensor begins: after a version, two pointers and the flags."""


class _TensorHead(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2))


class _Capsule:
    """A bare capsule as a producer, which is all that NumPy takes."""

    def __init__(self, capsule: Any) -> None:
        name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
        self.name = name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
        if self.name not in _TENSOR_OFFSETS:
            raise ArgumentError("from_dlpack: the capsule is not DLPack's, or was consumed already")
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, ...]:
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, self.name)
        return tuple(_TensorHead.from_address(start + _TENSOR_OFFSETS[self.name]).device)


def shared_buffer(x: Any) -> tuple[Buffer, Context]:
    """The memory of an array or of a capsule, and its device."""
    x = _Capsule(x) if type(x).__name__ == "PyCapsule" else x
    if not hasattr(x, "__dlpack__"):
        raise ArgumentTypeError(f"from_dlpack: {type(x).__name__} does not support DLPack")
    device_type, device_id = x.__dlpack_device__()
    if device_type not in _HOST_TYPES + _CUDA_TYPES:
        raise ArgumentError(f"from_dlpack: device type {device_type} is neither the CPU nor CUDA")
    ctx = cpu() if device_type in _HOST_TYPES else gpu(device_id)
    try:
        with activate(ctx):
            buffer = array_module(ctx).from_dlpack(x)
    except (BufferError, ValueError, RuntimeError) as error:
        raise ArgumentError(f"from_dlpack: {error}") from None
    if isinstance(x, _Capsule) and x.name == _PLAIN and ctx == cpu():
        # NumPy takes a capsule without a version to be read-only.
        writable = buffer.__array_interface__ | {"data": (buffer.ctypes.data, False)}
        buffer = np.asarray(SimpleNamespace(__array_interface__=writable, of=buffer))
    return buffer, ctx
