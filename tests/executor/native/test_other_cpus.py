"""Every kind of generated kernel, with the vectors of AVX-512, AVX2 and NEON."""

import json
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

# In a process of its own, because kernels are remembered without the width that they were made for.
PROGRAM = """
import json, sys
from graphlab.executor.native import jit
from tests import tangles

sources, start = [], jit.define
jit.vector_bytes = lambda: int(sys.argv[1])
jit.define = lambda text, *names, **flags: sources.append(text) or start(text, *names, **flags)
tangles.compare(*tangles.one_of_each())
print(json.dumps(sources))
"""


@pytest.mark.parametrize(
    ("triple", "cpu", "width"),
    [
        ("x86_64-linux-gnu", "skylake-avx512", 64),
        ("x86_64-linux-gnu", "haswell", 32),
        ("aarch64-linux-gnu", "generic", 16),
    ],
)
def test_kernels_are_right_and_compile(triple, cpu, width, monkeypatch, pytestconfig):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu)
    except RuntimeError:
        pytest.skip(f"this llvmlite has no target {triple}")
    monkeypatch.chdir(pytestconfig.rootpath)
    sources = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, str(width)]))
    kinds = ["@nest(", "@move(", "@multiply(", "@indexed(", "@running(", "@loop("]
    assert [kind for kind in kinds if not any(kind in source for source in sources)] == []
    for source in sources:
        assert machine.emit_object(llvm.parse_assembly(source))
