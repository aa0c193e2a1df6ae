"""How deep loops and branches may lie in each other. Every pass recurses into their bodies."""

from contextlib import AbstractContextManager
from contextvars import ContextVar

from graphlab.context import setting
from graphlab.errors import ArgumentError

MAX_DEPTH = 32

_depth = ContextVar("bodies being traced", default=0)


def inside(title: object) -> AbstractContextManager[None]:
    """A scope for tracing the body of a loop, or the arms of a branch."""
    if _depth.get() == MAX_DEPTH:
        raise ArgumentError(
            f"{title}: loops and branches may be nested {MAX_DEPTH} deep at most. Both arms of a "
            "branch are traced, so a recursion cannot end in one: write it as a loop"
        )
    return setting(_depth, _depth.get() + 1)
