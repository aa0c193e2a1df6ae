"""Programs that differentiate svd or eigh, and so may need the limit pass."""

from __future__ import annotations

import functools

from graphlab.context import activate
from graphlab.errors import LinAlgError, NonFiniteError
from graphlab.executor.frame import Frame
from graphlab.executor.program import Job, Program
from graphlab.executor.rematerialize import allowing_for
from graphlab.ir.compute import Req
from graphlab.ir.graph import bulk_allocation
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.passes import limits


class Guarded(Program):
    """Divides plainly, and flags a small gap in its first result, whose buffer is its own.

    When the flag rises, a second program with the limits in it takes over, on the same frame.
    That one is built on first use, and stays in charge for as long as the flag stays up.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._numpy_shapes = job, is_np_shape()
        self._flag, self._at_limits = job.forward[0].buffer, False
        with allowing_for(lambda: self._with_limits):
            super().__init__(job)
        self._sums = [s.entry for s in self.stores[: len(job.forward)] if s.req is Req.kAddTo]

    @functools.cached_property
    def _with_limits(self) -> Program:
        job = self._job
        stores, split = [*job.forward, *job.backward], len(job.forward)
        with np_shape(self._numpy_shapes), bulk_allocation():
            entries = limits.resolve([store.entry for store in stores])
            stores = [s._replace(entry=entry) for s, entry in zip(stores, entries, strict=True)]
            return Program(job._replace(forward=stores[:split], backward=stores[split:]))

    def forward(self, frame: Frame) -> None:
        with self._lock:
            self._at_limits = (self._at_limits and bool(self._flag)) or not self._try_plainly(frame)
            if self._at_limits:
                self._with_limits.forward(frame)

    def backward(self, frame: Frame) -> None:
        if self._at_limits:
            self._with_limits.backward(frame)
        else:
            super().backward(frame)

    def read_by_backward(self) -> list[int]:
        if self._at_limits:
            return self._with_limits.read_by_backward()
        return super().read_by_backward()

    def _try_plainly(self, frame: Frame) -> bool:
        """Run forward. If that will not do, take back what it has added, and say so."""
        with activate(self.ctx):
            sums = [self.bindings.storage(frame, entry) for entry in self._sums]
            before = [buffer.copy() for buffer in sums]
            try:
                super().forward(frame)
                if not self._flag:
                    return True
            except (LinAlgError, NonFiniteError):
                pass  # perhaps on the result of 0/0; if not, it will come again
            for buffer, saved in zip(sums, before, strict=True):
                buffer[...] = saved
        return False
