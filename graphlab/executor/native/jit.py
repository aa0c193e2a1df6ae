"""From LLVM's text to machine code in this process."""

from __future__ import annotations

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


def converts_float16() -> bool:
    """False on an x86 CPU that would need a run-time library to do so."""
    return codegen.features().get("f16c", True)


class Address:
    """That of a function which may still be compiling. `int` waits for it."""

    def __init__(self, module: _Module, name: str) -> None:
        self._module, self._name, self._value = module, name, 0

    def __index__(self) -> int:
        if not self._value:
            with _forks.delayed(), _lock:
                self._value = self._module.link()[self._name]
        return self._value


def start(source: str, *functions: str, promote: bool = False) -> list[Address]:
    """Begin to compile a module, unless it is in the cache, and name some of its functions.

    The source is already vectorised, so no optimiser runs before code generation, except that
    `promote` turns stack slots into registers.
    """
    with _forks.delayed(), _lock:
        text = f"{codegen.toolchain(), functions, promote}{source}"
        key = hashlib.sha256(text.encode()).hexdigest()
        if key not in _modules:
            code = disk_cache.read(key) or codegen.Compilation(source, promote=promote)
            _modules[key] = _Module(key, code, functions)
        return [Address(_modules[key], function) for function in functions]


def load(source: str, *functions: str, promote: bool = False) -> list[int]:
    """Like `start`, but wait for the addresses."""
    return list(map(int, start(source, *functions, promote=promote)))


class _Module:
    def __init__(
        self, key: str, code: bytes | codegen.Compilation, functions: tuple[str, ...]
    ) -> None:
        self._key, self._code, self._functions = key, code, functions
        self._library: Any = None

    def link(self) -> Any:
        """The addresses by name. The code stays in memory for as long as they are kept."""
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
