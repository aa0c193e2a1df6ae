"""Find Cholesky factors that serve as any square root would, as in a Gaussian likelihood.

If no result changes when the factor L of K is replaced by L Q for an orthogonal Q, the gradient
of K is dL L^-1 / 2, where dL is not cut to a triangle. For log det K that is a multiple of K^-1,
and for a solve a product of low rank: a third of the work of the general rule. The expression is
the true gradient wherever K is positive definite, so its own derivatives are right too.
"""

from __future__ import annotations

import enum
import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from graphlab._tuples import NamedTuple
from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, Node
from graphlab.ir.reverse import DECOMPOSITIONS, Rule, declared_rule
from graphlab.ir.value import Value, current_mode
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg.cholesky import potrf, potri
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.norms import p_norm
from graphlab.ops.linalg.solve import solve
from graphlab.ops.linalg.structure import diagonal
from graphlab.ops.linalg.triangular import trsm
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.binary import add, divide, multiply, power, subtract
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape import views

_SCALINGS = (unary.copy, unary.negative, multiply.with_scalar, divide.with_scalar)
_SUMS = (add.broadcast, add.elemwise, subtract.broadcast, subtract.elemwise)
_PRODUCTS = (multiply.broadcast, multiply.elemwise)
_QUOTIENTS = (divide.broadcast, divide.elemwise)


def cheapest_rule(
    nodes: Sequence[Node], seeds: Sequence[tuple[Entry, Value]], wanted: Sequence[Entry]
) -> Rule:
    """The rule for `backpropagate`, with the cheaper gradients of the factors that allow them."""
    factors = [n for n in nodes if n.op is potrf and n.outputs[0].dtype.kind == "f"]
    # `backpropagate` merges repeated decompositions, and the rules would then miss some nodes.
    if not factors or sum(node.op in DECOMPOSITIONS for node in nodes) > 1:
        return declared_rule
    users: dict[Entry, list[int]] = defaultdict(list)
    for position, node in enumerate(nodes):
        for entry in dict.fromkeys(node.inputs):
            users[entry].append(position)
    exposed = {*wanted, *(entry for entry, _ in seeds)}
    owners: dict[Node, _Root] = {}
    for root in map(_Root, factors):
        if root.follow(nodes, users) and exposed.isdisjoint(root.marks):
            owners |= dict.fromkeys(root.ruled, root)

    def rule(node: Node, grads: Any, outputs: Any, inputs: Any, needed: Any) -> Any:
        assert node.op
        results = owners[node].gradients(node, grads[0], needed) if node in owners else None
        return results or node.op.FGradient(grads, outputs, inputs, node.attrs, needed)

    return rule


class _Kind(enum.Enum):
    """How a value changes with Q, along one of its axes."""

    FACTOR = enum.auto()
    """It is L, whose columns lie along the axis."""
    DIAGONAL = enum.auto()
    """It is a power of the diagonal of L."""
    WHITE = enum.auto()
    """It turns with Q, as L^-1 y does."""
    TERMS = enum.auto()
    """Its sum does not change."""
    FIXED = enum.auto()
    """It does not change."""


class _Mark(NamedTuple):
    kind: _Kind
    axis: int = 0
    """Counted from the end."""


_FIXED = _Mark(_Kind.FIXED)


class _Root:
    """One factor, and the values that depend on the choice of Q, for each matrix of its batch.

    What flows back to L in place of its cotangent is that of K.
    """

    def __init__(self, factor: Node) -> None:
        (self._factor,), self._lower = factor.outputs, factor.attrs["lower"]
        *batch, _, self._order = self._factor.shape
        self._batch = () if math.prod(batch) == 1 else tuple(batch)
        self._columns: Size = 0
        self._squares: dict[Entry, Value | None] = {}
        """The solutions that are only squared, with the cotangent of each square once known."""
        self.marks = {self._factor: _Mark(_Kind.FACTOR, -1 if self._lower else -2)}
        self.ruled = [factor]

    def follow(self, nodes: Sequence[Node], users: Mapping[Entry, list[int]]) -> bool:
        """Whether every use of the factor ends in a fixed value, with few enough solves to pay."""
        pending = sorted(users[self._factor])
        seen = set(pending)
        while pending:
            node = nodes[heapq.heappop(pending)]
            marks, out = [self.marks.get(entry, _FIXED) for entry in node.inputs], node.outputs[0]
            mark = _FIXED if node.op is scalar_like else self._result(node, marks)
            if mark is None or (mark.kind is _Kind.WHITE and not self._keeps_batch(out, mark.axis)):
                return False
            if marks[0].kind in (_Kind.FACTOR, _Kind.DIAGONAL):
                self.ruled.append(node)
            elif _is_square(node) and node.inputs[0].node.op in (trsm, solve):
                readers = [nodes[position] for position in users[node.inputs[0]]]
                if all(reader is node or reader.op is scalar_like for reader in readers):
                    self._squares[node.inputs[0]] = None
                    self.ruled.append(node)
            if mark is not _FIXED:
                self.marks[out] = mark
                for position in set(users[out]) - seen:
                    seen.add(position)
                    heapq.heappush(pending, position)
        return bool(self._order > 0 and self._columns <= 2 * self._order)

    def _keeps_batch(self, x: Entry, axis: int) -> bool:
        count = len(self._batch)
        return x.shape[:count] == self._batch and x.ndim + axis >= count

    def _result(self, node: Node, marks: list[_Mark]) -> _Mark | None:
        """The mark of the node's output, or None if there is no telling."""
        op, x, (kind, axis) = node.op, node.inputs[0], marks[0]
        if kind is _Kind.FACTOR:
            return self._use_of_factor(node, marks)
        if _is_square(node) and kind is not _Kind.TERMS:
            return _Mark(_Kind.TERMS, axis) if kind is _Kind.WHITE else marks[0]
        if kind is _Kind.DIAGONAL:
            return _Mark(_Kind.TERMS, axis) if op is unary.log else None
        if op in _SCALINGS:
            return marks[0]
        if op in (views.reshape, views.transpose):
            return self._moved(node, marks[0])
        if op is reduce_sum or (op is p_norm and kind is _Kind.WHITE and node.attrs["p"] == 2):
            if x.ndim + axis in node.attrs["axes"]:
                return _FIXED if op is p_norm or kind is _Kind.TERMS else None
            return marks[0] if op is reduce_sum else None
        if op in (add.with_scalar, subtract.with_scalar):
            return marks[0] if kind is _Kind.TERMS else None
        return self._combined(node, *marks) if len(marks) == 2 else None

    def _use_of_factor(self, node: Node, marks: list[_Mark]) -> _Mark | None:
        op, A, out, axis = node.op, node.inputs[0], node.outputs[0], marks[0].axis
        if op is unary.copy:
            return marks[0]
        if views.is_flipped(out):
            return _Mark(_Kind.FACTOR, -3 - axis)
        if op is diagonal:
            return None if node.attrs["offset"] else _Mark(_Kind.DIAGONAL, -1)
        if node.attrs.get("lower", axis == -1) != (axis == -1):
            return None  # it reads the empty triangle
        if op is potri:
            return _FIXED
        if op not in (trsm, solve) or out.shape[:-2] != A.shape[:-2]:
            return None
        transposed, along = self._form(node)
        self._columns += out.shape[-3 - along]
        white = _Mark(_Kind.WHITE, along)
        given, result = (white, _FIXED) if transposed else (_FIXED, white)
        return result if marks[1] == given else None

    def _form(self, node: Node) -> tuple[bool, int]:
        """Whether a solve is with L^T rather than L, and the axis along which its vectors lie."""
        right = node.attrs.get("rightside", False)
        flipped = self.marks[node.inputs[0]].axis == -2
        return flipped ^ right ^ node.attrs.get("transpose", False), -1 if right else -2

    def _moved(self, view: Node, mark: _Mark) -> _Mark | None:
        (x,), (out,), count = view.inputs, view.outputs, len(self._batch)
        if view.op is views.transpose:
            axes = view.attrs["axes"]
            in_place = axes[:count] == tuple(range(count))
            return mark._replace(axis=axes.index(x.ndim + mark.axis) - x.ndim) if in_place else None
        before = math.prod(x.shape[: mark.axis])
        for axis in range(-1, -out.ndim - 1, -1):
            if out.shape[axis] == self._order and math.prod(out.shape[:axis]) == before:
                return mark._replace(axis=axis)
        return None

    def _combined(self, node: Node, a: _Mark, b: _Mark) -> _Mark | None:
        op, out = node.op, node.outputs[0]
        mark, other = (b, node.inputs[0]) if a is _FIXED else (a, node.inputs[1])
        alone, is_white = _FIXED in (a, b), mark.kind is _Kind.WHITE
        ranks = {x.ndim for x in node.inputs if x in self.marks}
        if mark.kind not in (_Kind.WHITE, _Kind.TERMS) or (self._batch and ranks != {out.ndim}):
            return None
        if op is matrix_product and is_white and out.ndim - 2 >= len(self._batch):
            if (a, b) == (_Mark(_Kind.WHITE, -1), _Mark(_Kind.WHITE, -2)):
                return _FIXED
            return mark if alone and mark.axis == (-1 if a is _FIXED else -2) else None
        if out.ndim < -mark.axis or out.shape[mark.axis] != self._order:
            return None
        if op in _SUMS:
            return mark if a == b or (alone and not is_white) else None
        if op in _PRODUCTS and a == b and is_white:
            return _Mark(_Kind.TERMS, mark.axis)
        scales = (op in _PRODUCTS and alone) or (op in _QUOTIENTS and b is _FIXED)
        return mark if scales and (other.ndim < -mark.axis or other.shape[mark.axis] == 1) else None

    def gradients(self, node: Node, grad: Value, needed: Sequence[bool]) -> list[Value | None]:
        """The rule for one of the `ruled` nodes; nothing if its own will do."""
        op, x, (out,) = node.op, node.inputs[0], node.outputs
        if op is potrf or op is unary.log:
            return [grad]
        if x in self._squares:
            self._squares[x] = grad
            return []
        if _is_square(node):
            return [grad * 2, *[None] * (len(node.inputs) - 1)]
        if op is diagonal:
            self._credit_the_factor()
            weight = views.narrow(grad, grad.ndim - 1, 0, 1) / 2
            return [potri(self._factor, lower=self._lower) * weight.reshape((*weight.shape, 1))]
        if op is potri:
            self._credit_the_factor()
            return [matrix_product(out, (grad + grad.mT) @ out, alpha=-0.5)]
        return self._solve_gradients(node, grad, needed) if op in (trsm, solve) else []

    def _solve_gradients(
        self, node: Node, grad: Value, needed: Sequence[bool]
    ) -> list[Value | None]:
        def solved(B: Value, *, transpose: bool) -> Value:
            return trsm(self._factor, B, lower=self._lower, transpose=transpose == self._lower)

        (A, B), (out,), (transposed, along) = node.inputs, node.outputs, self._form(node)
        X, dX = (out, grad) if along == -2 else (out.mT, grad.mT)
        W = solved(dX, transpose=not transposed)
        # dL is -X W^T or -W X^T.
        Z = solved(W if transposed else X, transpose=True)
        if (weights := self._squares.get(out)) is not None:  # dX is a multiple of X: save a solve
            weights = weights if along == -2 else weights.mT
            W = Z * (views.narrow(weights, X.ndim - 2, 0, 1) * 2)
        left, right = (X if transposed else W) * -0.5, Z
        if self.marks[A].axis == -2:  # only the sum of all terms is symmetric, so turn them alike
            left, right = right, left
        dB = (W if along == -2 else W.mT) * node.attrs.get("alpha", 1)
        self._credit_the_factor()
        return [left @ right.mT if needed[0] else None, dB.sum_to(B.shape) if needed[1] else None]

    def _credit_the_factor(self) -> None:
        """Drawings and profiles show what follows as the gradient of the factor."""
        mode = current_mode.get()
        assert mode
        mode.origin = self._factor.node.origin._replace(backward=True)


def _is_square(node: Node) -> bool:
    if node.op in _PRODUCTS:
        return node.inputs[0] is node.inputs[1]
    if node.op is power.broadcast:
        exponent = node.inputs[1].node
        return exponent.op is scalar_like and bool(exponent.attrs["value"] == 2)
    return node.op is unary.square or (node.op is power.with_scalar and node.attrs["scalar"] == 2)
