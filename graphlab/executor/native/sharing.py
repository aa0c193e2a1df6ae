"""A recorder that cuts products and triangular solves into a task for each thread."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

from graphlab.blas import routines
from graphlab.blas.direct import Direct, shares
from graphlab.blas.fortran import Array
from graphlab.context import Buffer
from graphlab.executor.native import jit
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.tile_kernel import Tile, best_tile
from graphlab.ir.dtypes import real_dtype

_UNIT = 8
"""Cuts fall between whole vectors."""


class SharingRecorder(Recorder, Direct):
    """Any BLAS but OpenBLAS gets whole calls, since its own threads cannot be turned off."""

    _in_task = False

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        product = functools.partial(super().gemm, alpha=alpha, beta=beta)
        if (count := self._tasks_for_blas(C, A.shape[-1])) == 1:
            product(A, B, C)
            return
        (A, *_), (B, *_) = self.matrix(A, C.shape[:-2]), self.matrix(B, C.shape[:-2])
        self.share_product(product, best_tile(real_dtype(C.dtype), *C.shape[-2:]), count, A, B, C)

    def share_product(
        self, product: Callable[..., None], tile: Tile, count: int, A: Array, B: Array, C: Array
    ) -> None:
        """`product(A, B, C)` in at most `count` parts. All three have the same batch."""
        *batch, m, n = C.shape
        longest = max(batch, default=0)
        if batch and (longest % count == 0 or longest > 4 * count):
            before = [slice(None)] * batch.index(longest)
            parts = [[X[(*before, part)] for X in (A, B, C)] for part in shares(longest, count)]
        else:
            grid = _grid(tile, m, n, count)
            parts = [[A[..., i, :], B[..., j], C[..., i, j]] for i, j in grid]
        self.side_by_side([functools.partial(product, *part) for part in parts])

    def _gram(self, A: Array, C: Array, *, alpha: float, beta: float) -> None:
        whole, n = functools.partial(super()._gram, alpha=alpha, beta=beta), C.shape[-1]
        if (count := self._tasks_for_blas(C, A.shape[-1] // 2)) == 1:
            whole(A, C)
            return
        A, *_ = self.matrix(A, C.shape[:-2])

        def band(start: int, stop: int) -> None:
            rows, beside = A[..., start:stop, :], C[..., start:stop, :start]
            self._product(rows, A[..., :start, :].mT, beside, alpha=alpha, beta=beta)
            whole(rows, C[..., start:stop, start:stop])

        # Bands of equal area get narrower as they get longer.
        cuts = {int(n * math.sqrt(part / count)) // _UNIT * _UNIT for part in range(count)}
        bands = itertools.pairwise([*sorted(cuts), n])
        self.side_by_side([functools.partial(band, *ends) for ends in bands])

    def _triangular(
        self, name: str, A: Array, B: Array, lower: bool, rightside: bool, alpha: float
    ) -> None:
        whole = super()._triangular
        if (count := self._tasks_for_blas(B, A.shape[-1])) == 1:
            whole(name, A, B, lower, rightside, alpha)
            return
        A, *_ = self.matrix(A, B.shape[:-2])
        cuts = shares(B.shape[-2 if rightside else -1], count, _UNIT)
        parts = [B[..., cut, :] if rightside else B[..., cut] for cut in cuts]
        self.side_by_side(
            [functools.partial(whole, name, A, part, lower, rightside, alpha) for part in parts]
        )

    def side_by_side(self, tasks: Sequence[Callable[[], None]]) -> None:
        was_in_task, self._in_task = self._in_task, True
        records = [self._apart(task) for task in tasks]
        self._in_task = was_in_task
        self._run_together(records)

    def tasks_for(self, cycles: int) -> int:
        return 1 if self._in_task else super().tasks_for(cycles)

    def _tasks_for_blas(self, C: Array, terms: int) -> int:
        """For so many terms in each element. A thin product waits for memory."""
        lanes = max(jit.vector_bytes() // C.itemsize, 1)
        size = math.prod(C.shape[:-2]) * math.prod(max(side, _UNIT) for side in C.shape[-2:])
        count = self.tasks_for(size * terms // (2 * lanes)) if C.size else 1
        return count if count > 1 and routines.thread_switch() else 1

    def _parallel(self, tasks: Sequence[int]) -> int:
        if self._in_task:
            return self._apart(lambda: self._records.extend(tasks))
        return super()._parallel(tasks)

    def _apart(self, requests: Callable[[], None]) -> int:
        """The one record that makes the requests, which cannot fail."""
        outer, self._records = self._records, []
        requests()
        record = self._records[0] if len(self._records) == 1 else self._sequence()
        self._records = outer
        return record


def _grid(tile: Tile, m: int, n: int, count: int) -> list[tuple[slice, slice]]:
    """The rows and columns of the result for each of at most `count` threads."""

    def cells(down: int) -> list[tuple[slice, slice]]:
        across = shares(n, count // down, tile.width)
        return list(itertools.product(shares(m, down, tile.rows), across))

    def cycles(grid: list[tuple[slice, slice]]) -> int:
        sizes = [(i.stop - i.start, j.stop - j.start) for i, j in grid]
        return int(max(tile.cycles(*size) + sum(size) // 2 for size in sizes))

    return min((cells(down) for down in range(count, 0, -1) if count % down == 0), key=cycles)
