"""What the profiler and the NaN switch share with the code that runs ops."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer, Context, array_module, setting, to_host
from graphlab.errors import NonFiniteError
from graphlab.ir.value import Origin


class Event(NamedTuple):
    """One step or eager call, with each node's share of its work. Times are nanoseconds."""

    shares: Mapping[Origin, float]
    start: int
    duration: int
    thread: int


events: list[Event] | None = None
"""Where events go while the profiler runs."""

stops_at_nan = ContextVar(
    "debug_nans", default=os.environ.get("GRAPHLAB_DEBUG_NANS", "") not in ("", "0")
)
_is_nested = ContextVar("inside a watched step", default=False)


def is_on() -> bool:
    """Whether anything watches. What a step runs within itself is only a part of that step."""
    return (events is not None or stops_at_nan.get()) and not _is_nested.get()


@contextlib.contextmanager
def debug_nans(active: bool = True) -> Iterator[None]:
    """A scope in which the first NaN or inf raises `NonFiniteError`, which names its node.

    It covers executors, `mx.jit` and eager calls in this thread, and makes them slower.
    """
    with setting(stops_at_nan, bool(active)):
        yield


def timed(run: Callable[[], None], shares: Mapping[Origin, float], ctx: Context) -> None:
    """Run one step, and tell the profiler."""
    log, token = events, _is_nested.set(True)
    try:
        start = time.perf_counter_ns()
        run()
        if log is not None:
            if ctx.device_type == "gpu":
                array_module(ctx).cuda.Device(ctx.device_id).synchronize()
            log.append(Event(shares, start, time.perf_counter_ns() - start, threading.get_ident()))
    finally:
        _is_nested.reset(token)


def is_finite(array: Buffer) -> bool:
    return array.dtype.kind not in "fc" or bool(np.isfinite(array).all())


def require_finite(array: Buffer, subject: str) -> None:
    """Raise if the array has a NaN or an inf, and say where the first is."""
    if not is_finite(array):
        host = to_host(array)
        bad = ~np.isfinite(host)
        index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        raise NonFiniteError(
            f"{subject} holds {host[index]} at index {index}; "
            f"{bad.sum()} of its {bad.size} elements {'is' if bad.sum() == 1 else 'are'} not finite"
        )
