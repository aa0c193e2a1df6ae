"""Ops that a file names and graphlab lacks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

from graphlab._names.missing import PAGE, feature_left_out
from graphlab.errors import MXNetError
from graphlab.ir.declare import make_op
from graphlab.ir.graph import Node
from graphlab.ir.lowering import Interpreted
from graphlab.ir.op import Op


class MissingOp(Op):
    """Stands in for an unknown op, so that its graph can be drawn, cut and saved."""


def missing_op(name: str, outputs: int) -> Op:
    def fail(*_: Any, **__: Any) -> NoReturn:
        raise _error([name])

    names = [f"output{index}" for index in range(outputs)] if outputs > 1 else ["output"]
    return make_op(
        name, fail, Interpreted(), MissingOp, shape=fail, dtypes=fail, outputs=names, paths=()
    )


def require_known_ops(nodes: Iterable[Node]) -> None:
    """Raise an error that names every unknown op among the nodes, and in their subgraphs."""
    names, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node.op, MissingOp):
            names.add(node.op.name)
        if "body" in node.attrs:
            pending += getattr(node.attrs["body"], "nodes", ())
    if names:
        raise _error(sorted(names))


def _error(names: list[str]) -> MXNetError:
    listed = ", ".join(name + " (out of scope)" * bool(feature_left_out(name)) for name in names)
    advice = f"cut the graph before them with get_internals, or declare them; {PAGE}"
    return MXNetError(f"the graph needs ops that graphlab does not have: {listed}; {advice}")
