"""The table of ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from graphlab._names import index, load_namespaces
from graphlab._names.deferred import Catalog
from graphlab.errors import ArgumentError

if TYPE_CHECKING:
    from graphlab.ir.op import Op

OPS: Catalog[Op] = Catalog(index.OPS)
"""By registered name and by alias."""

FUNCTIONS: Catalog[Op] = Catalog(index.FUNCTIONS)
"""By path below `mx.sym` and `mx.nd`, such as `linalg.potrf` or `np.dot`."""

RESERVED: list[Callable[[str], bool]] = []
"""For each front-end module, whether it has a function of its own at a path."""


def register(op: Op) -> Op:
    """Add an op under its name, its aliases and its function paths.

    A user's module may declare an op again, as a notebook does when a cell is run twice.
    """
    if not op.is_builtin:  # `tools/index.py` finds a clash among the others
        _make_room(op)
    for name in (op.name, *op.aliases):
        OPS[name] = op
    for path in op.paths:
        FUNCTIONS[path] = op
    return op


def _make_room(op: Op) -> None:
    load_namespaces()  # which reserve names
    old = OPS.get(op.name)
    if old and (old.is_builtin or old.definition.__module__ != op.definition.__module__):
        old = None
    taken = [name for name in (op.name, *op.aliases) if OPS.get(name, old) is not old]
    taken += [path for path in op.paths if FUNCTIONS.get(path, old) is not old]
    taken += [path for path in op.paths if any(has(path) for has in RESERVED)]
    if taken:
        raise ArgumentError(f"an op or a function called {taken[0]!r} exists already")
    if old:
        unregister(old.name)


def unregister(name: str) -> None:
    """Remove an op that is not built in. Symbols that hold it keep working."""
    op = get(name)
    if op.is_builtin:
        raise ArgumentError(f"{op.title} is built in, and cannot be removed")
    for name in {op.name, *op.aliases}:
        del OPS[name]
    for path in set(op.paths):
        del FUNCTIONS[path]


def list_ops() -> list[str]:
    """The registered name of every op."""
    return sorted({op.name for op in OPS.values()})


def get(name: str) -> Op:
    """The op with this name, alias or function path (`_np_dot` or `np.dot`)."""
    op: Op | None = OPS.get(name) or FUNCTIONS.get(name)
    if op is None:
        import difflib  # which only this error needs

        close = difflib.get_close_matches(str(name)[:100], [*OPS, *FUNCTIONS], n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ArgumentError(f"there is no op called {name!r}{hint}")
    return op
