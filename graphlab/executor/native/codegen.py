"""From LLVM's text to an object file, on other threads while the caller goes on."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import threading
import weakref
from collections import deque
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from llvmlite.binding import ffi

from graphlab import __version__, _forks
from graphlab.blas.routines import allowed_cores

_MAX_WORKERS = 4

_queue: deque[Compilation] = deque()
_workers: list[threading.Thread] = []
_idle_machines: list[Any] = []

# llvmlite lets one call into LLVM at a time. Code generation needs no such lock, given a context
# and a target machine that no other thread is using.
_emit = ffi.lib.LLVMPY_TargetMachineEmitToMemory
_emit = getattr(_emit, "_cfn", _emit)


@functools.cache
def features() -> dict[str, bool]:
    with _forks.delayed():
        return dict(llvm.get_host_cpu_features())


@functools.cache
def toolchain() -> str:
    """All that machine code depends on besides its source."""
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), sorted(features().items())
    return repr((host, llvm.llvm_version_info, llvmlite.__version__, __version__))


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    switches = ",".join(("+" if on else "-") + name for name, on in features().items())
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), switches, opt=2, jit=True)


_own_machine = functools.cache(target_machine)


class Compilation:
    """A module on its way to an object file, in which the functions have new `names`.

    Only one thread at a time may make these.
    """

    def __init__(self, source: str, names: dict[str, str], *, promote: bool) -> None:
        machine = _own_machine()
        module = self._module = llvm.parse_assembly(source, llvm.create_context())
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        for function, name in names.items():
            module.get_function(function).name = name
        if promote:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        self._lock, self._error, self._buffer = threading.Lock(), ffi.OutputString(), None
        if (cores := allowed_cores()) > 1:
            _queue.append(self)
            _workers[:] = [worker for worker in _workers if worker.is_alive()]
            if len(_workers) < min(cores, _MAX_WORKERS):
                _workers.append(threading.Thread(target=_work, name="graphlab-compile"))
                with contextlib.suppress(RuntimeError):  # out of threads: `finish` does the work
                    _workers[-1].start()

    def finish(self) -> bytes:
        """Wait for the object file."""
        self._generate()
        if not self._buffer:
            raise RuntimeError(str(self._error))
        start, size = ffi.lib.LLVMPY_GetBufferStart, ffi.lib.LLVMPY_GetBufferSize
        return ctypes.string_at(start(self._buffer), size(self._buffer))

    def _generate(self) -> None:
        """A single call, because a worker waits milliseconds to get the GIL back after each."""
        with _forks.delayed(), self._lock:
            if self._buffer is None:
                try:
                    machine = _idle_machines.pop()
                except IndexError:
                    machine = target_machine()
                self._buffer = _emit(machine, self._module, 1, self._error)
                weakref.finalize(self, ffi.lib.LLVMPY_DisposeMemoryBuffer, self._buffer)
                _idle_machines.append(machine)


def _work() -> None:
    with contextlib.suppress(IndexError):
        while True:
            with _forks.delayed():  # this thread may be the one that frees the module
                _queue.popleft()._generate()
