"""The addresses of SciPy's BLAS and LAPACK. Using one library keeps to one thread pool."""

from __future__ import annotations

import ctypes
import functools
import importlib
from typing import NamedTuple

import threadpoolctl

_MODULES = ("scipy.linalg.cython_blas", "scipy.linalg.cython_lapack")


class ThreadPool(NamedTuple):
    """`run` is the address of `f(count, function, arguments, stride)`, or 0 if there is none."""

    run: int
    threads: int


@functools.cache
def address(routine: str) -> int:
    """The entry point of a Fortran routine such as `dgemm`. It takes pointers only."""
    tables = [importlib.import_module(module).__pyx_capi__ for module in _MODULES]
    capsule = next(table[routine] for table in tables if routine in table)
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return int(pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature))


def thread_pool() -> ThreadPool:
    """OpenBLAS's own threads, on which loops run too. With another BLAS, loops are serial."""
    run, controller = _openblas()
    return ThreadPool(run, controller.num_threads if controller else 1)


@functools.cache
def _openblas() -> tuple[int, threadpoolctl.LibController | None]:
    def pool_of(library: ctypes.CDLL) -> int:
        return ctypes.cast(getattr(library, "gotoblas_pthread", 0), ctypes.c_void_p).value or 0

    # NumPy has an OpenBLAS of its own, so look for the one that SciPy is linked against.
    run = pool_of(ctypes.CDLL(importlib.import_module(_MODULES[0]).__file__))
    for controller in threadpoolctl.ThreadpoolController().lib_controllers:
        own_threads = getattr(controller, "threading_layer", None) == "pthreads"
        if run and own_threads and pool_of(controller.dynlib) == run:
            return run, controller
    return 0, None
