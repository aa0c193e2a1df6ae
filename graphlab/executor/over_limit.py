"""The error for a `memory_limit` that no plan keeps."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from graphlab.errors import AllocationError, MXNetError


class OverLimit(AllocationError):
    """No plan fits in the limit, and one fits in `least`."""

    def __init__(self, limit: int, least: int) -> None:
        self.limit, self.least = limit, least
        super().__init__(
            f"memory_limit={limit} is too small: even with recomputation, "
            f"this graph needs at least {least} bytes"
        )

    def __reduce__(self) -> tuple[type[OverLimit], tuple[int, int]]:
        return OverLimit, (self.limit, self.least)


@contextlib.contextmanager
def allowing_for(compile_later: Callable[[], object]) -> Iterator[None]:
    """Increase the figure in an `OverLimit` so that it also holds for a program built on demand."""
    try:
        yield
    except OverLimit as first:
        try:
            compile_later()
        except OverLimit as second:
            raise OverLimit(first.limit, max(first.least, second.least)) from None
        except MXNetError:
            pass  # no limit would let that one run
        raise
