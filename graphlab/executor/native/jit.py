"""From LLVM's text to machine code in this process."""

from __future__ import annotations

import functools
import hashlib
import threading
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from graphlab import _forks
from graphlab.executor.native import disk_cache

_REVISION = 1
"""Raise this when the same source is compiled differently, to retire what is on disk."""

_lock = threading.RLock()
_loaded: dict[str, list[int]] = {}


@functools.cache
def _features() -> dict[str, bool]:
    with _forks.delayed(), _lock:
        return dict(llvm.get_host_cpu_features())


def vector_bytes() -> int:
    """The width of this CPU's vector registers."""
    return 64 if _features().get("avx512f") else 32 if _features().get("avx") else 16


def converts_float16() -> bool:
    """False on an x86 CPU that would need a run-time library to do so."""
    return _features().get("f16c", True)


def _target_machine() -> Any:
    features = ",".join(("+" if on else "-") + name for name, on in _features().items())
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=2, jit=True)


@functools.cache
def _engine() -> tuple[Any, Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # An engine owns its target machine, so compiling takes another.
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine()), _target_machine()


@functools.cache
def _toolchain() -> str:
    """All that machine code depends on besides its source."""
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), sorted(_features().items())
    return repr((host, llvm.llvm_version_info, llvmlite.__version__, _REVISION))


def load(source: str, *functions: str, promote: bool = False) -> list[int]:
    """Compile a module, or find it in the cache, and give the addresses of some of its functions.

    The source is already vectorised, so no optimiser runs before code generation, except that
    `promote` turns stack slots into registers.
    """
    with _forks.delayed(), _lock:
        key = hashlib.sha256(f"{_toolchain()}{functions}{promote}{source}".encode()).hexdigest()
        if key not in _loaded:
            names = {function: f"{function}_{key}" for function in functions}
            if (code := disk_cache.read(key)) is None:
                code = _compile(source, names, promote=promote)
                disk_cache.write(key, code)
            engine, _ = _engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[key] = [int(engine.get_function_address(name)) for name in names.values()]
        return _loaded[key]


def _compile(source: str, names: dict[str, str], *, promote: bool) -> bytes:
    """An object file in which the functions have new `names`."""
    _, machine = _engine()
    with llvm.parse_assembly(source) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        for function, name in names.items():
            module.get_function(function).name = name
        if promote:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        return bytes(machine.emit_object(module))
