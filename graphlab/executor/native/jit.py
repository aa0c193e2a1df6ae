"""From LLVM's text to machine code in this process."""

from __future__ import annotations

import functools
import hashlib
import threading
from typing import Any

import llvmlite.binding as llvm

from graphlab import _forks
from graphlab.executor.native import codegen, disk_cache

_lock = threading.Lock()
_modules: dict[str, _Module] = {}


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
                self._module.link()
                self._value = int(_engine().get_function_address(self._name))
        return self._value


def start(source: str, *functions: str, promote: bool = False) -> list[Address]:
    """Begin to compile a module, unless it is in the cache, and name some of its functions.

    The source is already vectorised, so no optimiser runs before code generation, except that
    `promote` turns stack slots into registers.
    """
    with _forks.delayed(), _lock:
        text = f"{codegen.toolchain()}{functions}{promote}{source}"
        key = hashlib.sha256(text.encode()).hexdigest()
        names = {function: f"{function}_{key}" for function in functions}
        if key not in _modules:
            code = disk_cache.read(key) or codegen.Compilation(source, names, promote=promote)
            _modules[key] = _Module(key, code)
        return [Address(_modules[key], name) for name in names.values()]


def load(source: str, *functions: str, promote: bool = False) -> list[int]:
    """Like `start`, but wait for the addresses."""
    return list(map(int, start(source, *functions, promote=promote)))


class _Module:
    def __init__(self, key: str, code: bytes | codegen.Compilation) -> None:
        self._key = key
        self._unlinked: bytes | codegen.Compilation | None = code

    def link(self) -> None:
        if isinstance(self._unlinked, codegen.Compilation):
            self._unlinked = self._unlinked.finish()
            disk_cache.write(self._key, self._unlinked)
        if self._unlinked:
            _engine().add_object_file(llvm.ObjectFileRef.from_data(self._unlinked))
            self._unlinked = None
        _engine().finalize_object()


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), codegen.target_machine())
