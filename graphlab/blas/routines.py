"""The addresses of SciPy's BLAS and LAPACK, and how many threads to compute with."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphlab import _forks
from graphlab.errors import DeviceError

MAX_THREADS = 256

_Getter, _Setter = ctypes.PYFUNCTYPE(ctypes.c_int), ctypes.PYFUNCTYPE(None, ctypes.c_int)
"""These calls are too short to release the GIL for."""

_loading, _switching = threading.Lock(), threading.RLock()
_ARGUMENT = re.compile(r"(char|int|__pyx_t_\w+_([sdcz]|complex)) \*")
"""In a signature: a pointer to a letter, a 32-bit integer, or a real or complex number."""


class ThreadSwitch(ctypes.Structure):
    """OpenBLAS's functions that get and set its number of threads, for native code to call.

    While there are `callers` that number is 1, and is `usual` otherwise. The `version` is odd
    during a change.
    """

    _fields_ = (
        ("get", _Getter),
        ("set", _Setter),
        ("version", ctypes.c_int64),
        ("callers", ctypes.c_int64),
        ("usual", ctypes.c_int32),
    )

    def threads(self) -> int:
        """The number that the user has allowed."""
        with _forks.delayed(), _switching:
            while True:
                version = self.version
                threads: int = self.usual if self.callers else self.get()
                if version == self.version and version % 2 == 0:
                    return threads

    def run_alone(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call it with the threads off, while forks are delayed.

        Native code may do the same meanwhile, so each side sets only a number that it found over 1.
        """
        with _switching:
            usual = self.get()
            try:
                if usual > 1:
                    self.set(1)
                return function(*arguments)
            finally:
                if usual > 1:
                    self.set(usual)


@functools.cache
def address(routine: str) -> int:
    """The entry point of a Fortran routine such as `dgemm`. It takes pointers only."""
    tables = (_table(name).__pyx_capi__ for name in ("cython_blas", "cython_lapack"))
    capsule = next(table[routine] for table in tables if routine in table)
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    declared = signature.decode()
    if not all(map(_ARGUMENT.fullmatch, declared.partition("(")[2][:-1].split(", "))):
        raise DeviceError(
            f"graphlab calls BLAS and LAPACK with 32-bit integers, but this SciPy's {routine} is "
            f"'{declared}': install a SciPy that is not built for ILP64, such as its own wheel"
        )
    return int(pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature))


@functools.cache
def function(routine: str, count: int) -> Any:
    """The routine, for Python to call with that many pointers."""
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address(routine))


@functools.cache
def _table(name: str) -> ModuleType:
    """A Cython module of `scipy.linalg`, without that package, which takes far longer to import."""
    full_name = f"scipy.linalg.{name}"
    with _forks.delayed(), _loading:
        scipy = importlib.import_module("scipy")
        folders = [os.path.join(folder, "linalg") for folder in scipy.__path__]
        spec = importlib.machinery.PathFinder.find_spec(full_name, folders)
        if "scipy.linalg" in sys.modules or not (spec and spec.loader):
            return importlib.import_module(full_name)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        # Cython lists the module itself, and then its package would never get it as an attribute.
        sys.modules.pop(full_name, None)
        return module


def threads_for(tasks: int) -> int:
    """How many threads to give work that makes `tasks` tasks of about 10 us each."""
    if tasks < 2 or os.name != "posix":
        return 1
    # Until SciPy is loaded, which is slow, only the environment can have limited its threads.
    is_limited = "scipy" in sys.modules or "OPENBLAS_NUM_THREADS" in os.environ
    switch = thread_switch() if is_limited else None
    return min(tasks, switch.threads() if switch else allowed_cores(), MAX_THREADS)


def allowed_cores() -> int:
    """Those of the affinity mask, or fewer if `OMP_NUM_THREADS` says so."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit) or cores, cores) if limit.isdecimal() else cores


@functools.cache
def thread_switch() -> ThreadSwitch | None:
    """None unless SciPy's BLAS is OpenBLAS, on POSIX threads of its own rather than OpenMP's."""
    # NumPy has an OpenBLAS of its own, so look in what SciPy's module is linked against.
    library = ctypes.CDLL(_table("cython_blas").__file__)
    for prefix in ("scipy_openblas_", "openblas_"):
        threading_model = getattr(library, f"{prefix}get_parallel", None)
        if os.name == "posix" and threading_model and threading_model() == 1:
            get, set_ = (f"{prefix}{verb}_num_threads" for verb in ("get", "set"))
            return ThreadSwitch(_Getter((get, library)), _Setter((set_, library)))
    return None
