"""From LLVM's text to machine code in this process."""

from __future__ import annotations

import abc
import functools
import hashlib
import itertools
import platform
import threading
from typing import Any

from graphlab import _forks
from graphlab.errors import DeviceError
from graphlab.executor.native import codegen, disk_cache
from graphlab.executor.native.llvm import binding as llvm

_lock = threading.Lock()
_modules: dict[str, _Module] = {}
_library_names = map(str, itertools.count())


def vector_bytes() -> int:
    """The width of this CPU's vector registers."""
    features = codegen.features()
    return 64 if features.get("avx512f") else 32 if features.get("avx") else 16


def has_masks() -> bool:
    """Whether masked loads and stores cost next to nothing, as they do with AVX-512."""
    return vector_bytes() == 64


def converts_float16() -> bool:
    """False on an x86 CPU that would need a run-time library to do so."""
    return codegen.features().get("f16c", True)


class Address(abc.ABC):
    """That of something which is made only when it is needed. `int` waits for it."""

    @abc.abstractmethod
    def request(self) -> None:
        """Say that it will be needed, so that another thread can compile meanwhile."""

    @abc.abstractmethod
    def __index__(self) -> int: ...


def define(text: str, *functions: str) -> list[Address]:
    """Name some functions of a module, which is compiled on request unless it is in the cache."""
    key = hashlib.sha256(f"{codegen.toolchain(), functions}{text}".encode()).hexdigest()
    symbols = {function: f"{function}_{key[:16]}" for function in functions}
    module = _modules.setdefault(key, _Module(key, codegen.Source(text, symbols)))
    return [_Function(module, symbol) for symbol in symbols.values()]


def load(text: str, *functions: str) -> list[int]:
    """Like `define`, but wait for the addresses."""
    return list(map(int, define(text, *functions)))


class _Function(Address):
    def __init__(self, module: _Module, name: str) -> None:
        self._module, self._name, self._value = module, name, 0

    def request(self) -> None:
        self._module.request()

    def __index__(self) -> int:
        self._value = self._value or self._module.link()[self._name]
        return self._value


class _Module:
    def __init__(self, key: str, source: codegen.Source) -> None:
        self._key = key
        self._state: codegen.Source | codegen.Compilation | bytes = source

    def request(self) -> None:
        if isinstance(self._state, codegen.Source):
            with _forks.delayed(), _lock:
                if isinstance(self._state, codegen.Source):
                    self._state = disk_cache.read(self._key) or codegen.Compilation(self._state)

    def link(self) -> Any:
        """The addresses by symbol."""
        self.request()
        with _forks.delayed(), _lock:
            if isinstance(self._state, codegen.Compilation):
                try:
                    _link(code := self._state.finish())
                except DeviceError:  # for which another module in the file may be to blame
                    _link(code := codegen.generate([self._state.source]))
                disk_cache.write(self._key, code)
                self._state = code
            return _link(self._state)


@functools.cache  # which also keeps the code in memory
def _link(code: bytes) -> Any:
    """ORC refuses an object file that needs a missing symbol. MCJIT would let it call address 0."""
    symbols, _, object_file = code.partition(b"\n")
    library = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
    for symbol in symbols.decode().split():
        library.export_symbol(symbol)
    try:
        return library.link(_linker(), next(_library_names))
    except RuntimeError as error:
        raise DeviceError(
            "a compiled kernel calls a C function that this platform lacks, which LLVM has named "
            "on standard error: set GRAPHLAB_BACKEND=interpreter to run without compiling"
        ) from error


@functools.cache
def _linker() -> Any:
    # Arm's code must lie near its constants, which only JITLink sees to.
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    return llvm.create_lljit_compiler(codegen.target_machine(), use_jit_link=is_arm)
