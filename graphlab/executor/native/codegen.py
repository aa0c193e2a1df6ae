"""From LLVM's text to an object file, on another thread while the caller goes on."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from graphlab import __version__, _forks
from graphlab.blas.routines import allowed_cores

_SWITCH_SECONDS = 1e-4

_queue: deque[Compilation] = deque()
_worker = threading.Thread()  # one is enough, since llvmlite lets one call into LLVM at a time


@functools.cache
def features() -> dict[str, bool]:
    with _forks.delayed():
        return dict(llvm.get_host_cpu_features())


@functools.cache
def toolchain() -> str:
    """All that machine code depends on besides its source."""
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), sorted(features().items())
    return repr((host, llvm.llvm_version_info, llvmlite.__version__, __version__))


@functools.cache
def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    switches = ",".join(("+" if on else "-") + name for name, on in features().items())
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), switches, opt=2, jit=True)


@functools.cache
def _target_lines() -> str:
    machine = target_machine()
    return f'target triple = "{machine.triple}" target datalayout = "{machine.target_data}" '


def is_busy() -> bool:
    """Whether another thread is compiling."""
    return _worker.is_alive()


class Compilation:
    """A module on its way to an object file. Only one thread at a time may make these."""

    def __init__(self, source: str, *, promote: bool) -> None:
        global _worker
        self._source, self._promote = source, promote
        self._lock, self._code = threading.Lock(), b""
        if allowed_cores() > 1:
            _queue.append(self)
            if not is_busy():
                _worker = threading.Thread(target=_work, name="graphlab-compile")
                with contextlib.suppress(RuntimeError):  # out of threads: `finish` does the work
                    _worker.start()

    def finish(self) -> bytes:
        """The object file, which this thread makes unless another has begun to."""
        with _forks.delayed(), self._lock:
            self._code = self._code or _generate(self._source, promote=self._promote)
            return self._code


def _generate(source: str, *, promote: bool) -> bytes:
    machine, text = target_machine(), _target_lines() + source
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        if promote:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        return bytes(machine.emit_object(module))


@contextlib.contextmanager
def _prompt_switches() -> Iterator[None]:
    """After each call into LLVM the worker needs the GIL, which Python hands over only in 5 ms."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _work() -> None:
    while _queue:
        # Whoever needs the code tries again, and gets the error.
        with _forks.delayed(), _prompt_switches(), contextlib.suppress(RuntimeError):
            _queue.popleft().finish()
