"""BLAS and LAPACK calls made at once from Python, or not at all."""

from __future__ import annotations

import ctypes
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab import _forks
from graphlab.blas import routines
from graphlab.blas.blocked import TILE, Blocked
from graphlab.blas.fortran import Argument, Array, Info
from graphlab.blas.library import failure
from graphlab.context import Buffer


def is_serial(m: int, n: int, k: int) -> bool:
    """OpenBLAS starts no threads for so small a product, so NumPy's cannot fight with SciPy's."""
    return max(m, 2) * max(n, 2) * k <= 64**3


class Immediate(Blocked):
    """Computes on the CPU. Scratch space comes from `workspace`, if there is one."""

    _largest_whole = 768

    def __init__(self, workspace: Array | None = None, *, accumulate: bool = False) -> None:
        super().__init__(accumulate=accumulate)
        self._bytes = workspace

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        *_, m, n = C.shape
        if beta == 0 and alpha == 1 and is_serial(m, n, A.shape[-1]):
            self._do(np.matmul, A, B, C)  # loops over the batch in C
        else:
            super().gemm(A, B, C, alpha=alpha, beta=beta)

    def map(self, formula: Callable[..., Any], out: Buffer, *inputs: Buffer) -> None:
        self._do(super().map, formula, out, *inputs)

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        self._do(super().repair, function, out, *others)

    def copy(self, source: Buffer, out: Buffer) -> None:
        self._do(out.__setitem__, ..., source)

    def take_over(self, source: Buffer, out: Buffer) -> None:
        if not np.may_share_memory(source, out):
            self.copy(source, out)

    def _workspace(self, start: int, size: int) -> Array:
        if self._bytes is None:
            return super()._workspace(start, size)
        return self._bytes[start : start + size]

    def _do(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Whatever touches an element goes through here."""
        action(*arguments)

    def _call(self, routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> None:
        function, status = routines.function(routine, len(arguments)), _Status(arguments)
        pointers: list[Any] = list(arguments)
        arrays = []
        for position, argument in enumerate(arguments):
            if type(argument) is bytes:
                continue
            if isinstance(argument, Info):
                pointers[position], status.template = ctypes.addressof(status), argument.template
            elif isinstance(argument, np.ndarray):
                arrays.append((position, argument.ctypes.data, argument.strides))
        for index in itertools.product(*map(range, batch)):
            for position, start, strides in arrays:
                pointers[position] = (
                    start + sum(map(operator.mul, index, strides)) if batch else start
                )
            self._do(status.check, function, index, *pointers)


class _Status(ctypes.c_int):
    """LAPACK's `info`. It keeps alive the arguments, of which a call has only the addresses."""

    def __init__(self, arguments: list[Argument]) -> None:
        self.arguments, self.template = arguments, ""

    def check(self, function: Callable[..., None], index: tuple[int, ...], *pointers: Any) -> None:
        """Call the routine for one matrix, and raise if it fails."""
        with _forks.delayed():
            function(*pointers)
        if self.value:
            raise failure(self.template, index, self.value)


class DryRun(Blocked):
    """Touches no element, and so only counts scratch space."""

    def _splits(self, A: Array) -> bool:
        # Larger matrices take no scratch space, and there is no bound on their number of blocks.
        return A.shape[-1] <= TILE and super()._splits(A)

    def map(self, formula: Callable[..., Any], out: Buffer, *inputs: Buffer) -> None:
        pass

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        pass

    def _call(self, routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> None:
        pass
