"""From LLVM's text to an object file, on another thread while the caller goes on.

Small modules that wait for that thread share an object file, which saves a quarter of their time.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from graphlab import __version__, _forks
from graphlab.blas.routines import allowed_cores

_SWITCH_SECONDS = 1e-4
_MAX_SHARED_SOURCE = 1 << 15
"""In characters. The cache keeps a copy of the object file for each module."""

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


class Source(NamedTuple):
    """A module's text, and for each function that it exports a symbol that no other has."""

    text: str
    symbols: Mapping[str, str]


class Compilation:
    """A module on its way to an object file. Only one thread at a time may make these."""

    def __init__(self, source: Source) -> None:
        global _worker
        self.source, self.lock, self.code = source, threading.Lock(), b""
        if allowed_cores() > 1:
            _queue.append(self)
            if not is_busy():
                _worker = threading.Thread(target=_work, name="graphlab-compile")
                with contextlib.suppress(RuntimeError):  # out of threads: `finish` does the work
                    _worker.start()

    def finish(self) -> bytes:
        """What `generate` gives, which this thread calls unless another has begun to."""
        with _forks.delayed(), self.lock:
            self.code = self.code or generate([self.source])
            return self.code


def generate(sources: Sequence[Source]) -> bytes:
    """A line with all of their symbols, and then one object file.

    The text is already vectorised, so the only optimisation turns stack slots into registers.
    """
    machine = target_machine()
    with llvm.create_context() as context, _parse(sources[0], context) as module:
        for source in sources[1:]:
            with _parse(source, context) as other:
                module.link_in(other)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        symbols = " ".join(symbol for source in sources for symbol in source.symbols.values())
        return f"{symbols}\n".encode() + bytes(machine.emit_object(module))


def _parse(source: Source, context: Any) -> Any:
    text = _target_lines() + source.text
    for function, symbol in source.symbols.items():
        text = text.replace(f"@{function}(", f"@{symbol}(")
    return llvm.parse_assembly(text, context)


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
        batch, room = [_queue.popleft()], _MAX_SHARED_SOURCE
        while _queue and (room := room - len(batch[-1].source.text)) >= len(_queue[0].source.text):
            batch.append(_queue.popleft())
        # Whoever needs the code tries again, and gets the error.
        with _forks.delayed(), _prompt_switches(), contextlib.suppress(RuntimeError):
            _finish_together(batch)


def _finish_together(batch: list[Compilation]) -> None:
    with contextlib.ExitStack() as locks:
        for compilation in batch:
            locks.enter_context(compilation.lock)
        if batch := [compilation for compilation in batch if not compilation.code]:
            code = generate([compilation.source for compilation in batch])
            for compilation in batch:
                compilation.code = code
