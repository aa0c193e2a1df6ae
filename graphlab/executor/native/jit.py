"""From LLVM's text to machine code in this process."""

from __future__ import annotations

import abc
import functools
import hashlib
import itertools
import platform
import threading
from typing import Any

import llvmlite.binding as llvm

from graphlab import _forks
from graphlab.errors import DeviceError
from graphlab.executor.native import codegen, disk_cache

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


def define(source: str, *functions: str, promote: bool = False) -> list[Address]:
    """Name some functions of a module, which is compiled on request unless it is in the cache.

    The source is already vectorised, so no optimiser runs before code generation, except that
    `promote` turns stack slots into registers.
    """
    text = f"{codegen.toolchain(), functions, promote}{source}"
    key = hashlib.sha256(text.encode()).hexdigest()
    module = _modules.setdefault(key, _Module(key, source, functions, promote=promote))
    return [_Function(module, function) for function in functions]


def load(source: str, *functions: str, promote: bool = False) -> list[int]:
    """Like `define`, but wait for the addresses."""
    return list(map(int, define(source, *functions, promote=promote)))


class _Function(Address):
    def __init__(self, module: _Module, name: str) -> None:
        self._module, self._name, self._value = module, name, 0

    def request(self) -> None:
        self._module.request()

    def __index__(self) -> int:
        self._value = self._value or self._module.link()[self._name]
        return self._value


class _Module:
    def __init__(self, key: str, source: str, functions: tuple[str, ...], *, promote: bool) -> None:
        self._key, self._source, self._functions, self._promote = key, source, functions, promote
        self._code: bytes | codegen.Compilation = b""
        self._library: Any = None

    def request(self) -> None:
        if self._source:
            with _forks.delayed(), _lock:
                if self._source:
                    cached = disk_cache.read(self._key)
                    self._code = cached or codegen.Compilation(self._source, promote=self._promote)
                    self._source = ""

    def link(self) -> Any:
        """The addresses by name. The code stays in memory for as long as they are kept."""
        self.request()
        with _forks.delayed(), _lock:
            if isinstance(self._code, codegen.Compilation):
                self._code = self._code.finish()
                disk_cache.write(self._key, self._code)
            if self._library is None:
                self._library, self._code = _link(self._code, self._functions), b""
            return self._library


def _link(code: bytes, functions: tuple[str, ...]) -> Any:
    """ORC refuses an object file that needs a missing symbol. MCJIT would let it call address 0."""
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for function in functions:
        library.export_symbol(function)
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
