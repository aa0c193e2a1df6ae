"""From LLVM's text to machine code in this process."""

from __future__ import annotations

import functools
import itertools
import threading
from typing import Any

import llvmlite.binding as llvm

_lock = threading.Lock()
_modules = itertools.count()


@functools.cache
def _features() -> dict[str, bool]:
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


def load(source: str, *functions: str) -> list[int]:
    """Compile a module, and give the addresses of some of its functions.

    The source is already vectorised and in SSA form, so no optimiser runs before code generation.
    """
    with _lock:
        engine, machine = _engine()
        module = llvm.parse_assembly(source)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        names = [f"graphlab_{function}_{next(_modules)}" for function in functions]
        for function, name in zip(functions, names, strict=True):
            module.get_function(function).name = name
        engine.add_object_file(llvm.ObjectFileRef.from_data(machine.emit_object(module)))
        engine.finalize_object()
        return [int(engine.get_function_address(name)) for name in names]
