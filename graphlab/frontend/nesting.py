"""How deep loops and branches may lie in each other. Every pass recurses into their bodies."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from graphlab.errors import ArgumentError

MAX_DEPTH = 32

_depth = ContextVar("bodies being traced", default=0)


@contextlib.contextmanager
def inside(title: object) -> Iterator[None]:
    """A scope for tracing the body of a loop, or the arms of a branch."""
    if _depth.get() == MAX_DEPTH:
        raise ArgumentError(
            f"{title}: loops and branches may be nested {MAX_DEPTH} deep at most. Both arms of a "
            "branch are traced, so a recursion cannot end in one: write it as a loop"
        )
    token = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(token)
