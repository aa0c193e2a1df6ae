"""From LLVM's text to an object file, on other threads while the caller goes on.

Small modules that wait for a thread share an object file, which saves a quarter of their time.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import llvmlite

from graphlab import __version__, _forks
from graphlab._tuples import NamedTuple
from graphlab.blas.routines import allowed_cores
from graphlab.executor.native.llvm import binding as llvm

_SWITCH_SECONDS = 1e-4
_MIN_SHARED_SOURCE, _MAX_SHARED_SOURCE = 1 << 12, 1 << 15
"""In characters. The cache keeps a copy of the object file for each module."""

_MAX_WORKERS = 3

_queue: list[Compilation] = []
_lock = threading.Lock()
_workers: list[threading.Thread] = []
_spare_machines: list[Any] = []
_intervals: list[float] = []
"""The switch interval that each worker found. The last to leave restores the first."""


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
    """A new one, which only one thread at a time may use."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    switches = ",".join(("+" if on else "-") + name for name, on in features().items())
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), switches, opt=2, jit=True)


class Source(NamedTuple):
    """A module's text, and for each function that it exports a symbol that no other has."""

    text: str
    symbols: Mapping[str, str]


class Compilation:
    """A module on its way to an object file. Only one thread at a time may make these."""

    def __init__(self, source: Source) -> None:
        self.source, self.lock, self.code = source, threading.Lock(), b""
        with _lock:
            _queue.append(self)
        _workers[:] = [worker for worker in _workers if worker.is_alive()]
        if len(_workers) < min(allowed_cores() - 1, _MAX_WORKERS):
            _workers.append(threading.Thread(target=_work, name="graphlab-compile"))
            with contextlib.suppress(RuntimeError):  # out of threads: `finish` does the work
                _workers[-1].start()

    def finish(self) -> bytes:
        """What `generate` gives. Rather than wait for it, this thread compiles what is queued."""
        while _queue and not self.code:
            _compile_some()
        with _forks.delayed(), self.lock:
            self.code = self.code or generate([self.source])
            return self.code


def generate(sources: Sequence[Source]) -> bytes:
    """A line with all of their symbols, and then one object file.

    The text is already vectorised, so the only optimisation turns stack slots into registers.
    """
    with (
        llvm.create_context() as context,
        _parse(sources[0], context) as module,
        _own_machine() as machine,
    ):
        for source in sources[1:]:
            with _parse(source, context) as other:
                module.link_in(other)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        symbols = " ".join(symbol for source in sources for symbol in source.symbols.values())
        return f"{symbols}\n".encode() + _emit_object(machine, module)


@contextlib.contextmanager
def _own_machine() -> Iterator[Any]:
    try:
        machine = _spare_machines.pop()
    except IndexError:
        machine = target_machine()
    yield machine
    _spare_machines.append(machine)


@functools.cache
def _target_lines() -> str:
    with _own_machine() as machine:
        return f'target triple = "{machine.triple}" target datalayout = "{machine.target_data}" '


def _parse(source: Source, context: Any) -> Any:
    text = _target_lines() + source.text
    for function, symbol in source.symbols.items():
        text = text.replace(f"@{function}(", f"@{symbol}(")
    return llvm.parse_assembly(text, context)


def _emit_object(machine: Any, module: Any) -> bytes:
    """`machine.emit_object`, without the one lock that llvmlite takes for every call.

    LLVM lets threads work at once if each has a machine and a context of its own.
    """
    ffi = llvm.ffi
    with ffi.OutputString() as error:
        buffer = ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, 1, error)
        if not buffer:
            raise RuntimeError(str(error))
    code = ctypes.string_at(
        ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer)
    )
    ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


@contextlib.contextmanager
def _prompt_switches() -> Iterator[None]:
    """After each call into LLVM a worker needs the GIL, which Python hands over only in 5 ms."""
    with _lock:
        _intervals.append(sys.getswitchinterval())
        sys.setswitchinterval(min(_intervals[-1], _SWITCH_SECONDS))
    try:
        yield
    finally:
        with _lock:
            sys.setswitchinterval(_intervals.pop())


def _work() -> None:
    while _queue:
        with _forks.delayed(), _prompt_switches():
            _compile_some()


def _compile_some() -> None:
    """Take one thread's share of the queue. Whoever needs code that fails tries again."""
    with _forks.delayed(), contextlib.ExitStack() as locks, contextlib.suppress(RuntimeError):
        batch = []
        for compilation in _take_share():
            locks.enter_context(compilation.lock)
            if not compilation.code:
                batch.append(compilation)
        if batch:
            code = generate([compilation.source for compilation in batch])
            for compilation in batch:
                compilation.code = code


def _length(compilation: Compilation) -> int:
    return len(compilation.source.text)


def _take_share() -> list[Compilation]:
    """The longest go first, so that the threads end together."""
    with _lock:
        _queue.sort(key=_length)
        room = sum(map(_length, _queue)) // (len(_workers) + 1)
        room = min(max(room, _MIN_SHARED_SOURCE), _MAX_SHARED_SOURCE)
        share: list[Compilation] = []
        while _queue and ((room := room - _length(_queue[-1])) >= 0 or not share):
            share.append(_queue.pop())
        return share
