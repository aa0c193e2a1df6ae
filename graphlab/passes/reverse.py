"""Reverse mode on known sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from graphlab._names.deferred import is_loaded
from graphlab.ir.graph import Entry, topological
from graphlab.ir.reverse import backpropagate, declared_rule
from graphlab.ir.value import Value
from graphlab.ops.linalg import cholesky
from graphlab.passes import reach, recognize


def cotangents(
    seeds: Iterable[tuple[Entry, Value]], wanted: Sequence[Entry], *, selecting: bool = False
) -> list[Value | None]:
    """`backpropagate`, with the cheaper rules for the factors that allow them.

    If the seeds are `selecting`, as for a row of a Jacobian, what only their zeros meet may be NaN.
    """
    seeds = list(seeds)
    nodes = topological(entry for entry, _ in seeds) if is_loaded(cholesky) else []
    has_factors = any(node.op is cholesky.potrf for node in nodes)
    rule = recognize.cheapest_rule(nodes, seeds, wanted) if has_factors else declared_rule
    return backpropagate(seeds, wanted, rule=reach.WithinReach(rule, seeds) if selecting else rule)
