"""The addresses of SciPy's BLAS and LAPACK. Using one library keeps to one thread pool."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from graphlab import _forks

_COST_OF_STARTING = 16
"""Starting a thread takes about 75 us, against 1 or 2 us to hand a task to one that spins."""

_loading = threading.Lock()


class ThreadPool(NamedTuple):
    """`run` is the address of `f(count, function, arguments, stride)`, or 0 if there is none."""

    run: int
    threads: int


@functools.cache
def address(routine: str) -> int:
    """The entry point of a Fortran routine such as `dgemm`. It takes pointers only."""
    tables = (_table(name).__pyx_capi__ for name in ("cython_blas", "cython_lapack"))
    capsule = next(table[routine] for table in tables if routine in table)
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return int(pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature))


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


def thread_pool() -> ThreadPool:
    """The threads of SciPy's OpenBLAS, on which loops run too; or else how many to start."""
    if openblas := _openblas():
        return ThreadPool(openblas[0], openblas[1]())
    return ThreadPool(0, allowed_cores() if os.name == "posix" else 1)


def threads_for(tasks: int) -> int:
    """How many threads to give work that makes `tasks` tasks of about 10 us each."""
    if tasks < 2:
        return 1
    run, threads = thread_pool()
    return max(1, min(tasks if run else tasks // _COST_OF_STARTING, threads))


def allowed_cores() -> int:
    """Those of the affinity mask, or fewer if `OMP_NUM_THREADS` says so."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit) or cores, cores) if limit.isdecimal() else cores


@functools.cache
def _openblas() -> tuple[int, Callable[[], int]] | None:
    """The entry to OpenBLAS's pool, and the function that gives its size."""
    # NumPy has an OpenBLAS of its own, so look in what SciPy's module is linked against.
    library = ctypes.CDLL(_table("cython_blas").__file__)
    run = ctypes.cast(getattr(library, "gotoblas_pthread", 0), ctypes.c_void_p).value
    for prefix in ("scipy_openblas_", "openblas_"):
        threading_model = getattr(library, f"{prefix}get_parallel", None)
        if run and threading_model and threading_model() == 1:  # its own threads, not OpenMP's
            return run, getattr(library, f"{prefix}get_num_threads")
    return None
