"""Fold scales and sums into matrix products, in a simplified graph.

A product is absorbed only by its one reader, so none is computed twice. Values stay the same up
to rounding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab._tuples import NamedTuple
from graphlab.ir.graph import Entry, Node, count_uses, is_loop, topological
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, Value
from graphlab.ops.linalg import products
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.binary import add, divide, multiply, subtract
from graphlab.ops.shape import views

_SIGNS = {add.broadcast: 1, add.elemwise: 1, subtract.broadcast: -1, subtract.elemwise: -1}
_SCALINGS = {unary.negative, multiply.with_scalar, divide.with_scalar}

_WIDEST_SCALE = 256
"""Only a scale this near 1 moves past a product, so that overflow comes little sooner."""

_WIDEST_FACTOR = 2.0**32
"""Scales pile up in alpha and beta only so far. Together they could leave float32's range."""

_MIN_SHARED = 4
"""A sum of two factors saves a product with at least this many flops for each of its elements."""

_MIN_GRAM = 64
"""From this order and depth on, the half of the flops that syrk saves pays for mirroring."""


class _Gemm(NamedTuple):
    """alpha A B + beta C."""

    origin: Origin
    A: Value
    B: Value
    alpha: float
    C: Value | None = None
    beta: float = 1.0

    @property
    def can_scale(self) -> bool:
        """A factor of 0 cannot, since it means "do not read"."""
        return _is_near_one(self.alpha, _WIDEST_FACTOR) and _is_near_one(self.beta, _WIDEST_FACTOR)

    def times(self, factor: float) -> _Gemm:
        return self._replace(alpha=self.alpha * factor, beta=self.beta * factor)


def fold_products(outputs: Sequence[Entry]) -> list[Entry]:
    """An equivalent graph, with fewer products and fewer loops around them."""
    nodes = topological(outputs)
    joining = {matrix_product, products.add_product, *_SIGNS, *_SCALINGS}
    if not any(_may_fold(node) for node in nodes if node.op in joining):
        return list(outputs)
    uses = count_uses(outputs, nodes)
    in_loops = {entry for node in nodes if is_loop(node) for entry in node.inputs}
    mapped: dict[Entry, Entry] = {}
    with _Folder() as folder:
        for node in nodes:
            twin, out = node.with_inputs([mapped[entry] for entry in node.inputs]), node.outputs[0]
            folder.origin = node.origin
            folded = folder.fold(twin, read_by_loop=out in in_loops) if node.op in joining else None
            results = twin.outputs if folded is None else [cast(Entry, folded)]
            for entry in node.outputs:
                mapped[entry] = results[entry.index]
            if uses[out] == 1:
                folder.read_once.add(results[0])
    return [mapped[entry] for entry in outputs]


def _may_fold(node: Node) -> bool:
    """Whether the node joins a product with a scale or a sum, or has one factor twice."""
    if node.op is matrix_product:
        A, B = map(_untransposed, node.inputs)
        return A is B or bool(_scale(A.node) or _scale(B.node))
    is_sum = node.op in _SIGNS and node.inputs[0].shape == node.inputs[1].shape
    if is_sum or _scale(node):
        return any(x.node.op is matrix_product for x in node.inputs)
    return node.op is products.add_product


def _untransposed(x: Entry) -> Entry:
    return x.node.inputs[0] if x.node.op is views.transpose else x


class _Folder(Tracer):
    def __init__(self) -> None:
        super().__init__(differentiable=False)
        self.read_once: set[Value] = set()

    def fold(self, node: Node, *, read_by_loop: bool) -> Value | None:
        """A better form of the node, if there is one."""
        if node.op is matrix_product:
            return self._without_scales(node.inputs[0], node.inputs[1], node.attrs["alpha"])
        if node.op is products.add_product:
            return self._through_row_scale(_as_gemm(node))
        if (factor := _scale(node)) and (gemm := self._gemm(node.inputs[0])):
            return self._build(gemm.times(factor))
        if node.op not in _SIGNS or node.inputs[0].shape != node.inputs[1].shape:
            return None
        (x, y), sign = node.inputs, _SIGNS[node.op]
        for term, factor, C, beta in ((y, sign, x, 1), (x, 1, y, sign)):
            if (gemm := self._gemm(term)) and gemm.C is None:
                gemm = gemm.times(factor)
                if beta == 1 and (merged := self._merged(gemm, C)) is not None:
                    return merged
                # An addition is free inside a loop that runs anyway.
                pays = self._gemm(C) or not (read_by_loop or is_loop(C.node))
                if pays and gemm.A.shape[:-2] == gemm.B.shape[:-2]:
                    return self._build(gemm._replace(C=C, beta=float(beta)))
        return None

    def _build(self, gemm: _Gemm) -> Value:
        self.origin = gemm.origin  # the flops stay with the user's product
        if gemm.C is None:
            return matrix_product(gemm.A, gemm.B, alpha=gemm.alpha)
        return products.add_product(gemm.A, gemm.B, gemm.C, alpha=gemm.alpha, beta=gemm.beta)

    def _gemm(self, x: Entry) -> _Gemm | None:
        """The product that x is, if it may be absorbed."""
        if x.node.op not in (matrix_product, products.add_product) or x not in self.read_once:
            return None
        gemm = _as_gemm(x.node)
        return gemm if gemm.can_scale else None

    def _without_scales(self, A: Entry, B: Entry, alpha: float) -> Value | None:
        (left, a), (right, b) = self._unscaled(A), self._unscaled(B)
        if (left is not A or right is not B) and _is_near_one(alpha, _WIDEST_FACTOR):
            return matrix_product(left, right, alpha=alpha * a * b)
        is_gram = any(views.is_flipped(x) and x.node.inputs[0] is y for x, y in ((A, B), (B, A)))
        return products.syrk(A, alpha=alpha) if is_gram and min(A.shape[-2:]) >= _MIN_GRAM else None

    def _unscaled(self, x: Entry) -> tuple[Value, float]:
        stored = x.node.inputs[0] if views.is_flipped(x) else x
        if not (factor := _scale(stored.node)) or not self.read_once >= {x, stored}:
            return x, 1
        source = stored.node.inputs[0]
        return source if stored is x else source.mT, factor

    def _merged(self, gemm: _Gemm, total: Entry) -> Value | None:
        """A B + C B = (A + C) B, as in the gradient of A A^T. `total` may have one more term."""
        if total in self.read_once and total.node.op in (add.broadcast, add.elemwise):
            for term, rest in (total.node.inputs, total.node.inputs[::-1]):
                if term.shape == total.shape and (joint := self._joined(gemm, term)) is not None:
                    return joint + rest
        return self._joined(gemm, total)

    def _joined(self, gemm: _Gemm, term: Entry) -> Value | None:
        other = self._gemm(term)
        if not other or abs(other.alpha) != abs(gemm.alpha):
            return None
        for shared, free, axis in (("B", "A", -1), ("A", "B", -2)):
            x, y, width = getattr(other, free), getattr(gemm, free), term.shape[axis]
            # The sum needs memory, so it must not be much larger than the result.
            pays = width >= _MIN_SHARED and x.size <= 4 * term.size and x.shape == y.shape
            if pays and getattr(other, shared) is getattr(gemm, shared):
                both = x + y if other.alpha == gemm.alpha else x - y
                return self._build(
                    other._replace(A=both) if free == "A" else other._replace(B=both)
                )
        return None

    def _through_row_scale(self, outer: _Gemm) -> Value | None:
        """A B + (P B + C) / d = (A + P / d) B + C / d for a column d, as in the gradient of svd."""
        quotient = cast(Entry, outer.C)
        if quotient.node.op is not divide.broadcast or quotient not in self.read_once:
            return None
        numerator, d = quotient.node.inputs
        inner = self._gemm(numerator)
        if not inner or inner.C is None or inner.B is not outer.B or d.shape[-1:] != (1,):
            return None
        if not outer.can_scale or outer.A.size > numerator.size:
            return None
        if not _is_near_one(ratio := inner.alpha * outer.beta / outer.alpha, _WIDEST_SCALE):
            return None
        A = outer.A + inner.A * ratio / d
        return self._build(outer._replace(A=A, C=inner.C / d, beta=inner.beta * outer.beta))


def _as_gemm(node: Node) -> _Gemm:
    A, B, *C = node.inputs
    return _Gemm(
        node.origin, A, B, node.attrs["alpha"], C[0] if C else None, node.attrs.get("beta", 1.0)
    )


def _is_near_one(factor: float, widest: float) -> bool:
    return 1 / widest <= abs(factor) <= widest


def _scale(node: Node) -> float | None:
    """The moderate real number by which the node multiplies its input, if it does."""
    if node.op not in _SCALINGS:
        return None
    if node.op is unary.negative:
        return -1.0
    scalar = node.attrs["scalar"]
    if not isinstance(scalar, int | float) or not _is_near_one(scalar, _WIDEST_SCALE):
        return None
    return float(scalar) if node.op is multiply.with_scalar else 1 / scalar
