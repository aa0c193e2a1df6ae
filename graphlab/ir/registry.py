"""The table of ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from graphlab._names import load_core
from graphlab.errors import ArgumentError

if TYPE_CHECKING:
    from graphlab.ir.op import Op

OPS: dict[str, Op] = {}
"""By registered name and by alias."""

FUNCTIONS: dict[str, Op] = {}
"""By path below `mx.sym` and `mx.nd`, such as `linalg.potrf` or `np.dot`."""

RESERVED: list[Callable[[str], bool]] = []
"""For each front-end module, whether it has a function of its own at a path."""


def register(op: Op) -> Op:
    """Add an op under its name, its aliases and its function paths.

    A user's module may declare an op again, as a notebook does when a cell is run twice.
    """
    if not op.is_builtin:
        load_core()  # the front ends add ops and reserve names
    names, old = (op.name, *op.aliases), OPS.get(op.name)
    if old and (old.is_builtin or old.definition.__module__ != op.definition.__module__):
        old = None
    taken = [name for name in names if OPS.get(name, old) is not old]
    taken += [path for path in op.paths if FUNCTIONS.get(path, old) is not old]
    if not op.is_builtin:
        taken += [path for path in op.paths if any(has(path) for has in RESERVED)]
    if taken:
        raise ArgumentError(f"an op or a function called {taken[0]!r} exists already")
    if old:
        unregister(old.name)
    OPS.update(dict.fromkeys(names, op))
    FUNCTIONS.update(dict.fromkeys(op.paths, op))
    return op


def unregister(name: str) -> None:
    """Remove an op that is not built in. Symbols that hold it keep working."""
    op = get(name)
    if op.is_builtin:
        raise ArgumentError(f"{op.title} is built in, and cannot be removed")
    for table in (OPS, FUNCTIONS):
        for key in [key for key, value in table.items() if value is op]:
            del table[key]


def list_ops() -> list[str]:
    """The registered name of every op."""
    load_core()
    return sorted({op.name for op in OPS.values()})


def get(name: str) -> Op:
    """The op with this name, alias or function path (`_np_dot` or `np.dot`)."""
    load_core()
    op = OPS.get(name) or FUNCTIONS.get(name)
    if op is None:
        import difflib  # which only this error needs

        close = difflib.get_close_matches(str(name)[:100], [*OPS, *FUNCTIONS], n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ArgumentError(f"there is no op called {name!r}{hint}")
    return op
