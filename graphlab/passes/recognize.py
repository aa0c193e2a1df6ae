"""Find Gaussian likelihoods, whose gradient is much cheaper than that of a general Cholesky factor.

If a factor L of K serves only for log det K and for forms y^T K^-1 y, the gradient of K is a
multiple of its inverse plus terms of low rank. This is for speed alone: results are the same up
to rounding, and a graph that does not match is left as it is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from graphlab.ir.graph import Entry, Node, rewrite, topological
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op, Rule
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops import arithmetic, unary
from graphlab.ops.linalg.cholesky import potrf, potri
from graphlab.ops.linalg.structure import diagonal
from graphlab.ops.linalg.triangular import trsm
from graphlab.ops.reduce import reduce_sum

_PLAIN_SOLVE = {"transpose": False, "rightside": False, "lower": True, "alpha": 1.0}


def _shortcut(gradients: Rule) -> Op:
    """An op that passes on its first input, and sends the gradient to the others instead."""

    def body(value: Value, *others: Value) -> Value:
        return value

    op = Op(gradients.__name__, body, Expansion(body), paths=())
    op.gradients(gradients)
    return op


@_shortcut
def _half_log_det(
    needed: Sequence[bool], grad: Value, out: Value, value: Value, K: Value, L: Value
) -> list[Value | None]:
    return [None, potri(L) * (grad / 2).reshape((*grad.shape, 1)) if needed[1] else None, None]


@_shortcut
def _quadratic_form(
    needed: Sequence[bool], grad: Value, out: Value, value: Value, K: Value, *solve: Value
) -> list[Value | None]:
    _, L, X = solve
    Z = trsm(L, X, transpose=True)
    weighted = Z * grad
    return [None, -(weighted @ Z.mT) if needed[1] else None, weighted * 2, None, None]


def recognize_gaussians(outputs: Sequence[Entry]) -> list[Entry]:
    """The same values, to differentiate once in place of `outputs`."""
    nodes = topological(outputs)
    factors = [n for n in nodes if n.op is potrf and n.attrs["lower"]]
    if not factors:
        return list(outputs)
    users: dict[Entry, set[Node | None]] = defaultdict(set, {entry: {None} for entry in outputs})
    for node in nodes:
        for entry in node.inputs:
            users[entry].add(node)

    def only_user(node: Node | None) -> Node | None:
        found = users[node.outputs[0]] if node else set()
        return next(iter(found)) if len(found) == 1 else None

    def match(factor: Node, first: Node | None) -> tuple[Node, Op, list[Entry]] | None:
        """The sum that `first` leads to, with the op and the operands that stand in for it."""
        (K,), (L,), total = factor.inputs, factor.outputs, only_user(middle := only_user(first))
        if not (first and middle and total and total.op is reduce_sum) or L.dtype.kind != "f":
            return None
        axes = total.attrs["axes"]
        if first.op is diagonal and not first.attrs["offset"] and middle.op is unary.log:
            return (total, _half_log_det, [K, L]) if axes == (L.ndim - 2,) else None
        is_solve = first.op is trsm and first.attrs == _PLAIN_SOLVE and first.inputs[1] is not L
        if is_solve and _is_square(middle) and L.ndim - 2 in axes:
            return total, _quadratic_form, [K, first.inputs[1], L, first.outputs[0]]
        return None

    shortcuts: dict[Node, tuple[Op, list[Entry]]] = {}
    for factor in factors:
        matches = [match(factor, user) for user in users[factor.outputs[0]]]
        if all(matches):
            shortcuts |= {total: (op, operands) for total, op, operands in filter(None, matches)}
    mapped: dict[Entry, Entry] = {}

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        results: Sequence[Entry] = node.with_inputs(inputs).outputs
        if node in shortcuts:
            op, operands = shortcuts[node]
            # The shortcut takes the place of the factor's gradient.
            tracer.origin = next(e.node for e in operands[::-1] if e.node.op is potrf).origin
            results = [cast(Entry, op(*results, *(mapped[entry] for entry in operands)))]
        mapped.update(zip(node.outputs, results, strict=True))
        return results

    with Tracer(differentiable=True) as tracer:
        rewrite(outputs, replace)
    return [mapped[entry] for entry in outputs]


def _is_square(node: Node) -> bool:
    if node.op is arithmetic.multiply.broadcast:
        return node.inputs[0] is node.inputs[1]
    is_power = node.op is arithmetic.power.with_scalar and node.attrs["scalar"] == 2
    return is_power or node.op is unary.square
