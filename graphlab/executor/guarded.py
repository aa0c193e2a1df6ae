"""Programs that differentiate svd or eigh, and so may need the limit pass."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from graphlab.context import Buffer, Context, activate, allocate
from graphlab.errors import LinAlgError, NonFiniteError
from graphlab.executor.checkpoints import allowing_for
from graphlab.executor.places import Store
from graphlab.executor.program import Budget, Program
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import BOOL
from graphlab.ir.graph import Entry, bulk_allocation
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ops.linalg.gaps import small_gap_flag
from graphlab.passes import limits


def make_program(
    ctx: Context,
    arguments: Mapping[Entry, Buffer],
    forward: Sequence[Store],
    backward: Sequence[Store] = (),
    budget: Budget | None = None,
) -> Program:
    """A `Program`, guarded if its graph has fractions."""
    flag = small_gap_flag([store.entry for store in (*forward, *backward)])
    if flag is None:
        return Program(ctx, arguments, forward, backward, budget)
    flagged = [Store(flag, allocate(ctx, (), BOOL)), *forward]
    return Guarded(ctx, arguments, flagged, backward, budget)


class Guarded(Program):
    """Divides plainly, and flags a small gap in its first result.

    When the flag rises, a second program with the limits in it takes over, on the same buffers.
    That one is built on first use, and stays in charge for as long as the flag stays up.
    """

    def __init__(
        self,
        ctx: Context,
        arguments: Mapping[Entry, Buffer],
        forward: Sequence[Store],
        backward: Sequence[Store],
        budget: Budget | None,
    ) -> None:
        self._ctx, self._arguments, self._stores = ctx, arguments, (forward, backward)
        self._numpy_shapes = is_np_shape()
        self._flag = forward[0].buffer
        self._sums = [store.buffer for store in forward if store.req is Req.kAddTo]
        self._at_limits, self._budget = False, budget
        with allowing_for(lambda: self._with_limits):
            super().__init__(ctx, arguments, forward, backward, budget)

    @functools.cached_property
    def _with_limits(self) -> Program:
        forward, backward = self._stores
        stores = [*forward, *backward]
        with np_shape(self._numpy_shapes), bulk_allocation():
            entries = limits.resolve([store.entry for store in stores])
            stores = [s._replace(entry=entry) for s, entry in zip(stores, entries, strict=True)]
            split = len(forward)
            return Program(self._ctx, self._arguments, stores[:split], stores[split:], self._budget)

    def forward(self) -> None:
        self._at_limits = (self._at_limits and bool(self._flag)) or not self._try_plainly()
        if self._at_limits:
            self._with_limits.forward()

    def backward(self) -> None:
        if self._at_limits:
            self._with_limits.backward()
        else:
            super().backward()

    def _try_plainly(self) -> bool:
        """Run forward. If that will not do, take back what it has added, and say so."""
        with activate(self._ctx):
            before = [buffer.copy() for buffer in self._sums]
            try:
                super().forward()
                if not self._flag:
                    return True
            except (
                LinAlgError,
                NonFiniteError,
            ):  # perhaps on the result of 0/0; if not, it will come again
                pass
            for buffer, saved in zip(self._sums, before, strict=True):
                buffer[...] = saved
        return False
