"""CUDA sources, compiled as C++. What is built stays in GRAPHLAB_SIMULATION_DIR, if that is set."""

import ctypes
import functools
import hashlib
import importlib.util
import os
import re
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).parent / "include"
CUPY_INCLUDE = Path(importlib.util.find_spec("cupy").origin).parent / "_core" / "include"
FLAGS = ["-std=c++17", "-fPIC", "-w", "-pipe", "-ffp-contract=off", "-fcf-protection=none"]
FLAGS += ["-fpermissive", f"-I{INCLUDE}", f"-I{CUPY_INCLUDE}"]
FLAGS += [f"-I{CUPY_INCLUDE}/cupy/_cccl/{part}" for part in ("thrust", "libcudacxx")]
ELEMENT = re.compile(r"\*\(([a-z ]+)\*\)\(")
DYNAMIC = re.compile(r"extern __shared__ ([^\[]+)\[\]")
BARRIER = re.compile(r"__syncthreads|__syncwarp|__shfl")


class Function:
    """A kernel. It is compiled when it first runs, and graphlab's are then compiled together."""

    waiting = []  # noqa: RUF012

    def __init__(self, source, name, *, is_generated):
        self.source, self.name, self.is_generated = source, name, is_generated
        self.has_barriers = bool(BARRIER.search(source))
        self._address = None
        if is_generated:
            self.words = int(re.search(r"kernel\(const Words<(\d+)>", source)[1])
            Function.waiting.append(self)

    @property
    def address(self):
        if self._address is None and self.is_generated:
            batch, Function.waiting = Function.waiting, []
            texts = [function._in_namespace(f"run{n}") for n, function in enumerate(batch)]
            library = _build('#include "generated.h"\n' + "\n".join(texts))
            for n, function in enumerate(batch):
                function._address = library[f"run{n}"]
        elif self._address is None:
            text = DYNAMIC.sub(r"static \1[8192]", self.source) + _entry("run", self.name)
            self._address = _build(text, "-include", _precompiled()).run
        return self._address

    def _in_namespace(self, name):
        text = ELEMENT.sub(r"*(\1*)at<\1>(", self.source.replace('extern "C" ', ""))
        checks = "template <class T> void* at(long long x) { return checked(x, sizeof(T)); }"
        return f"namespace in_{name} {{\n{checks}\n{text}\n}}" + _entry(name, f"in_{name}::kernel")


def _entry(name, kernel):
    return f'\nextern "C" void {name}(void** arguments) {{ call_with({kernel}, arguments); }}\n'


@functools.cache
def grid_runner():
    run = _build((INCLUDE / "threads.cpp").read_text(), "-O1", is_global=True).run_grid
    pointers, flags, bounds = [ctypes.c_void_p] * 3, [ctypes.c_bool] * 2, [ctypes.c_int64] * 2
    run.argtypes, run.restype = [*pointers, *flags, *bounds], ctypes.c_int64
    return run


@functools.cache
def _folder():
    headers = "".join(path.read_text() for path in sorted(INCLUDE.iterdir()))
    _folder.temporary = tempfile.TemporaryDirectory()
    root = os.environ.get("GRAPHLAB_SIMULATION_DIR") or _folder.temporary.name
    folder = Path(root, _digest(headers, CUPY_INCLUDE.stat().st_mtime))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _precompiled():
    header = _folder() / "for_cupy.h"
    if not (compiled := header.with_suffix(".h.gch")).exists():
        _compile(["-x", "c++-header", INCLUDE / header.name], "", compiled)
    return header


def _build(text, *options, is_global=False):
    path = _folder() / f"{_digest(text)}.so"
    if not path.exists():
        # Kernels find the C and C++ libraries through the runner, and link quicker without them.
        libraries = [] if is_global else ["-nostdlib", "-lgcc"]
        _compile([*options, "-shared", "-x", "c++", "-", *libraries], text, path)
    return ctypes.PyDLL(path, ctypes.RTLD_GLOBAL if is_global else ctypes.RTLD_LOCAL)


def _compile(options, text, target):
    partial = f"{target}.{os.getpid()}"
    command = ["g++", *FLAGS, *options, "-o", partial]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert not done.returncode, done.stderr[:3000]
    os.replace(partial, target)


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
