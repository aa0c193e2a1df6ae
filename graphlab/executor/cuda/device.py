"""Every call that the back end makes into CUDA: through CuPy, and nvmath for the libraries.

All work goes to the device's default stream, as CuPy's own does under `activate`.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.context import Buffer, activate, allocate, array_module, gpu
from graphlab.errors import DeviceError
from graphlab.executor.native import disk_cache
from graphlab.ir.dtypes import BYTE, DType
from graphlab.ir.layout import Layout

DEFAULT_STREAM = 0

# Without contraction, a value that two kernels compute is the same in both.
_OPTIONS = ("--std=c++17", "--fmad=false")
_BLAS_WORKSPACE = 32 << 20  # what NVIDIA recommends for Hopper


def compile_source(source: str, architecture: str) -> bytes:
    """Machine code for an architecture such as "90". This needs no device.

    CuPy's own route to NVRTC would flush subnormal numbers to zero.
    """
    nvrtc = importlib.import_module("cupy").cuda.nvrtc
    options = (*_OPTIONS, f"--gpu-architecture=sm_{architecture}")
    key = hashlib.sha256(repr((nvrtc.getVersion(), options, source)).encode()).hexdigest()
    if code := disk_cache.read(key):
        return code
    program = nvrtc.createProgram(source, "graphlab.cu", (), ())
    try:
        nvrtc.compileProgram(program, options)
        binary: bytes = nvrtc.getCUBIN(program)
    except nvrtc.NVRTCError:
        raise DeviceError(f"NVRTC rejects a kernel: {nvrtc.getProgramLog(program)}") from None
    finally:
        nvrtc.destroyProgram(program)
    disk_cache.write(key, binary)
    return binary


class Device:
    """One GPU. Use it inside `with device:`, which makes it current and keeps other threads out."""

    def __init__(self, device_id: int) -> None:
        self.ctx = gpu(device_id)
        self._cupy = array_module(self.ctx)
        self._runtime, self._driver = self._cupy.cuda.runtime, self._cupy.cuda.driver
        self._lock = threading.RLock()
        self._scopes: list[contextlib.ExitStack] = []
        self._kernels: dict[str, int] = {}
        self._handles: dict[str, int] = {}
        self._flag = allocate(self.ctx, (), BYTE, zeroed=True)
        self._seen = np.zeros((), BYTE)
        self.flag_address: int = self._flag.data.ptr
        """The byte that a kernel sets if it finds something that the host must look at."""

    def __enter__(self) -> None:
        with contextlib.ExitStack() as scope:
            scope.enter_context(activate(self.ctx))
            self._runtime.setDevice(self.ctx.device_id)  # which gives a new thread its context
            scope.enter_context(self._lock)
            self._scopes.append(scope.pop_all())

    def __exit__(self, kind: Any, error: BaseException | None, _: Any) -> None:
        self._scopes.pop().close()
        if error and _is_from_cuda(error):
            raise DeviceError(f"{self.ctx} failed: {error}") from error

    def kernel(self, source: str) -> int:
        """The function called `kernel` in the source, which is compiled and loaded once."""
        if source not in self._kernels:
            architecture = self._cupy.cuda.Device(self.ctx.device_id).compute_capability
            module = self._driver.moduleLoadData(compile_source(source, architecture))
            self._kernels[source] = self._driver.moduleGetFunction(module, "kernel")
        return self._kernels[source]

    def launch(
        self, kernel: int, grid: tuple[int, int], threads: int, stream: int, arguments: int
    ) -> None:
        """`arguments` is the host address of a pointer to the kernel's one argument."""
        columns, rows = grid
        self._driver.launchKernel(kernel, columns, rows, 1, threads, 1, 1, 0, stream, arguments, 0)

    def routine(self, library: str, name: str) -> Callable[..., Any]:
        """A function of "cublas" or "cusolverDn", with its handle filled in."""
        if library not in self._handles:
            self._handles[library] = _bindings(library).create()
            self._direct_blas(DEFAULT_STREAM)
        return functools.partial(getattr(_bindings(library), name), self._handles[library])

    def jacobi_settings(self, method: str) -> int:
        """cuSOLVER's defaults for "gesvdj" or "syevj": full accuracy, and sorted results."""
        if method not in self._handles:
            self._handles[method] = getattr(_bindings("cusolverDn"), f"create_{method}_info")()
        return self._handles[method]

    def capture(self, work: Callable[[int], None]) -> Callable[[], None] | None:
        """What `work(stream)` launches, as one CUDA graph; None if CUDA will not have it."""
        runtime, stream = self._runtime, self._capture_stream
        self._direct_blas(stream)
        try:
            runtime.streamBeginCapture(stream, runtime.streamCaptureModeRelaxed)
            try:
                work(stream)
            finally:
                graph = runtime.streamEndCapture(stream)
            try:
                instance = runtime.graphInstantiate(graph)
            finally:
                runtime.graphDestroy(graph)
        except Exception as error:
            if _is_from_cuda(error):
                return None
            raise
        finally:
            self._direct_blas(DEFAULT_STREAM)
        launch = functools.partial(runtime.graphLaunch, instance, DEFAULT_STREAM)
        weakref.finalize(launch, runtime.graphExecDestroy, instance).atexit = False
        return launch

    def take_flag(self) -> bool:
        """Wait for the device, say whether the flag is up, and lower it."""
        runtime = self._runtime
        runtime.memcpy(self._seen.ctypes.data, self.flag_address, 1, runtime.memcpyDeviceToHost)
        if self._seen:
            runtime.memsetAsync(self.flag_address, 0, 1, DEFAULT_STREAM)
        return bool(self._seen)

    def copy(self, source: int, target: int, size: int) -> None:
        """Copy bytes within the device."""
        runtime = self._runtime
        runtime.memcpyAsync(target, source, size, runtime.memcpyDeviceToDevice, DEFAULT_STREAM)

    def array(self, address: int, layout: Layout, dtype: DType) -> Buffer:
        """The array whose first element is at `address`. The layout counts bytes."""
        cuda, span = self._cupy.cuda, layout.span
        size = len(span) and len(span) - 1 + dtype.itemsize
        memory = cuda.UnownedMemory(address + span.start, size, None, self.ctx.device_id)
        pointer = cuda.MemoryPointer(memory, -span.start)
        return self._cupy.ndarray(layout.shape, dtype, pointer, layout.strides)

    @functools.cached_property
    def _capture_stream(self) -> int:
        return int(self._runtime.streamCreateWithFlags(self._runtime.streamNonBlocking))

    @functools.cached_property
    def _blas_workspace(self) -> Buffer:
        return allocate(self.ctx, (_BLAS_WORKSPACE,), BYTE)

    def _direct_blas(self, stream: int) -> None:
        # Without a workspace of ours, which a change of stream takes away, a graph would allocate.
        if handle := self._handles.get("cublas"):
            cublas = _bindings("cublas")
            cublas.set_stream(handle, stream)
            cublas.set_workspace(handle, self._blas_workspace.data.ptr, _BLAS_WORKSPACE)


@functools.cache
def device(device_id: int) -> Device:
    """The one `Device` with this number."""
    return Device(device_id)


def _bindings(library: str) -> Any:
    try:
        return importlib.import_module(f"nvmath.bindings.{library}")
    except ImportError as error:
        raise DeviceError("a GPU needs nvmath: install graphlab with its extra 'gpu'") from error


def _is_from_cuda(error: BaseException) -> bool:
    return type(error).__module__.startswith(("cupy_backends.", "nvmath.", "cuda."))
