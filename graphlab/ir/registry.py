"""The table of ops."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING

from graphlab.errors import ArgumentError

if TYPE_CHECKING:
    from graphlab.ir.op import Op

OPS: dict[str, Op] = {}
"""By registered name and by alias."""

FUNCTIONS: dict[str, Op] = {}
"""By path below `mx.sym` and `mx.nd`, such as `linalg.potrf` or `np.dot`."""


def register(op: Op) -> Op:
    """Add an op under its name, its aliases and its function paths."""
    names = (op.name, *op.aliases)
    if taken := [n for n in names if n in OPS] + [p for p in op.paths if p in FUNCTIONS]:
        raise ArgumentError(f"an op called {taken[0]!r} exists already")
    OPS.update(dict.fromkeys(names, op))
    FUNCTIONS.update(dict.fromkeys(op.paths, op))
    return op


def list_ops() -> list[str]:
    """The registered name of every op."""
    return sorted({op.name for op in OPS.values()})


def get(name: str) -> Op:
    """The op with this name, alias or function path (`_np_dot` or `np.dot`)."""
    op = OPS.get(name) or FUNCTIONS.get(name)
    if op is None:
        close = difflib.get_close_matches(str(name)[:100], [*OPS, *FUNCTIONS], n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ArgumentError(f"there is no op called {name!r}{hint}")
    return op
