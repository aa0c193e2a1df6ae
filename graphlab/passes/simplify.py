"""Reduce a typed graph to primitives, rewrite them, fold constants and merge duplicates.

Every rewrite keeps values, up to rounding, and keeps errors. Dead code needs no pass: nothing
reaches it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, cast

from graphlab.context import activate, cpu
from graphlab.errors import LinAlgError, MXNetError
from graphlab.ir import dims
from graphlab.ir.compute import evaluate
from graphlab.ir.graph import Entry, Node, constant, count_uses, is_constant, topological
from graphlab.ir.lowering import Control, Pointwise
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value, attrs_key
from graphlab.ops.linalg.cholesky import SMALL_ORDER, potrf, potri, transposed_potrf
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.solve import solve, solve_triangular
from graphlab.ops.linalg.ties import fractions
from graphlab.ops.pointwise import binary, logic, unary
from graphlab.ops.reduce.totals import reduce_max, reduce_min, reduce_sum
from graphlab.ops.shape import views
from graphlab.passes.definite import try_cholesky
from graphlab.passes.products import fold_products

_SMALL_CONSTANT = 256
"""Folding may grow a constant to this many elements. Larger broadcasts stay views."""


def simplify(outputs: Sequence[Entry], *, for_fusion: bool) -> list[Entry]:
    """An equivalent graph of primitives, in which each distinct expression is computed once."""
    nodes = topological(outputs)
    if (tried := try_cholesky(outputs, nodes)) is not outputs:
        outputs, nodes = tried, topological(tried)
    uses = count_uses(outputs, nodes)
    stored = {entry.node for entry in outputs}
    mapped: dict[Entry, Entry] = {}
    with _Simplifier(for_fusion) as mode:
        for node in nodes:
            mode.origin, results = node.origin, node.outputs
            mode.is_stored = node in stored
            try:
                if node.op:
                    results = mode.apply(node.op, [mapped[e] for e in node.inputs], node.attrs)
            except MXNetError as error:
                raise error._within(node.origin) from None
            for entry in node.outputs:
                mapped[entry] = results[entry.index]
                if uses[entry] > 1:
                    mode.shared.add(mapped[entry])
    simplified = [mapped[entry] for entry in outputs]
    return fold_products(simplified) if mode.has_products else simplified


class _Simplifier(Tracer):
    def __init__(self, for_fusion: bool) -> None:
        super().__init__(differentiable=False)
        self.for_fusion = for_fusion
        self.has_products = False
        self.is_stored = False
        """Whether the current node is an output, which a view would have to be copied to."""
        self.shared: set[Entry] = set()
        self._seen: dict[Hashable, tuple[Entry, ...]] = {}

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> tuple[Entry, ...]:
        if op.body or op.effects.stateful:
            return tuple(super().apply(op, inputs, attrs))
        key = (op, attrs_key(attrs), *inputs)
        if results := self._seen.get(key):
            self.shared.update(results)
        else:
            results = tuple(self._build(op, cast("Sequence[Entry]", inputs), attrs))
            self._seen[key] = results
        return results

    def _build(self, op: Op, inputs: Sequence[Entry], attrs: Attrs) -> Sequence[Entry]:
        types = op.infer(inputs, attrs)
        if isinstance(op.lowering, Pointwise):
            # f(broadcast(x)) = broadcast(f(x))
            sources = [x.node.inputs[0] if x.node.op is views.broadcast else x for x in inputs]
            if sources != list(inputs):
                return [cast(Entry, op(*sources, **attrs).broadcast_to(types[0].shape))]
        for rule in _RULES.get(op, ()):
            result = rule(self, op, *inputs, **attrs)
            if result is not None:
                return [cast(Entry, result)]
        is_fixed = all(map(is_constant, inputs)) and not dims.names_in(tuple(attrs.values()))
        if is_fixed and not isinstance(op.lowering, Control):  # a loop is far quicker compiled
            data = [entry.node.attrs["data"] for entry in inputs]
            limit = max(sum(array.size for array in data), _SMALL_CONSTANT) if data else math.inf
            if all(math.prod(type_.shape) <= limit for type_ in types):
                try:
                    with activate(cpu()):
                        return list(map(constant, evaluate(op, cpu(), data, attrs, types)))
                except LinAlgError:
                    pass  # it fails again when the graph runs, which is where users expect it
        self.has_products |= op is matrix_product
        return Node(op, inputs, attrs, types=types, origin=self.origin).outputs


_Rule = Callable[..., Value | None]
_RULES: dict[Op, list[_Rule]] = {}


def _rewrites(*ops: Op) -> Callable[[_Rule], _Rule]:
    def declare(rule: _Rule) -> _Rule:
        for op in ops:
            _RULES.setdefault(op, []).append(rule)
        return rule

    return declare


@_rewrites(
    unary.copy, unary.cast, views.reshape, views.broadcast, reduce_sum, reduce_max, reduce_min
)
def _same_type_is_identity(_: _Simplifier, op: Op, x: Entry, **attrs: Any) -> Value | None:
    return x if op.infer([x], attrs)[0] == (x.shape, x.dtype) else None


@_rewrites(binary.multiply.with_scalar, binary.divide.with_scalar)
def _scale_by_one(_: _Simplifier, op: Op, x: Entry, *, scalar: Any) -> Value | None:
    return x if scalar == 1 else None


@_rewrites(views.reshape, views.broadcast)
def _only_the_last_shape_counts(_: _Simplifier, op: Op, x: Entry, *, shape: Any) -> Value | None:
    return op(x.node.inputs[0], shape=shape) if x.node.op is op else None


@_rewrites(views.transpose)
def _compose_transposes(_: _Simplifier, op: Op, x: Entry, *, axes: Any) -> Value | None:
    if x.node.op is not op:
        return None
    return x.node.inputs[0].transpose([x.node.attrs["axes"][axis] for axis in axes])


@_rewrites(views.transpose)
def _transpose_product(mode: _Simplifier, op: Op, x: Entry, *, axes: Any) -> Value | None:
    """(A B)^T = B^T A^T, which BLAS writes in C order, if nothing else needs A B."""
    if (
        x.node.op is not matrix_product
        or axes != views.last_two_swapped(x.ndim)
        or x in mode.shared
    ):
        return None
    A, B = x.node.inputs
    return matrix_product(B.mT, A.mT, **x.node.attrs)


@_rewrites(matrix_product)
def _thin_product(mode: _Simplifier, op: Op, A: Entry, B: Entry, *, alpha: float) -> Value | None:
    """Outer and inner products are loops, which fuse. alpha = 0 must not read the operands."""
    if alpha != 0 and A.shape[-1] == 1:
        return A * B * alpha
    if alpha != 0 and mode.for_fusion and A.shape[-2] == B.shape[-1] == 1:
        # Undo a transpose rather than add one: a view would keep its input from fusing.
        terms, axis = (A.mT * B, -2) if A.node.op is views.transpose else (A * B.mT, -1)
        return reduce_sum(terms, axes=(terms.ndim + axis,)) * alpha
    return None


@_rewrites(potrf)
def _factor_by_rows(mode: _Simplifier, op: Op, A: Entry, *, lower: bool) -> Value | None:
    """The upper factor takes half the time, since its panels are contiguous rows."""
    if lower and A.dtype.kind == "f" and A.shape[-1] > SMALL_ORDER and not mode.is_stored:
        return transposed_potrf(A).mT
    return None


@_rewrites(potri)
def _invert_as_stored(_: _Simplifier, op: Op, A: Entry, *, lower: bool) -> Value | None:
    return op(A.mT, lower=not lower) if views.is_flipped(A) and A.dtype.kind == "f" else None


@_rewrites(solve)
def _solve_by_substitution(_: _Simplifier, op: Op, A: Entry, B: Entry) -> Value | None:
    """A Cholesky factor is triangular and regular."""
    flipped = views.is_flipped(A)
    factor = (A.node.inputs[0] if flipped else A).node
    if factor.op not in (potrf, transposed_potrf):
        return None
    return solve_triangular(A, B, lower=factor.attrs.get("lower", False) != flipped)


@_rewrites(views.window)
def _window_of_broadcast(
    _: _Simplifier, op: Op, x: Entry, *, start: Any, count: Any, step: Any
) -> Value | None:
    """A window that cuts only the axes along which x is repeated is a smaller broadcast."""
    if x.node.op is not views.broadcast or x.node.inputs[0].ndim != x.ndim:
        return None
    (source,) = x.node.inputs
    sizes = zip(source.shape, start, count, step, strict=True)
    if all(size == 1 or cut == [0, size, 1] for size, *cut in sizes):
        return source.broadcast_to(count)
    return None


def _is_never(flags: Entry) -> bool:
    return is_constant(flags) and not flags.node.attrs["data"].any()


@_rewrites(logic.where)
def _never_chosen(_: _Simplifier, op: Op, condition: Entry, x: Entry, y: Entry) -> Value | None:
    return (
        y.broadcast_to(op.infer([condition, x, y], {})[0].shape) if _is_never(condition) else None
    )


@_rewrites(fractions.report)
def _nothing_to_report(_: _Simplifier, op: Op, x: Entry, flag: Entry, **__: Any) -> Value | None:
    return x if _is_never(flag) else None


@_rewrites(binary.power.broadcast)
def _constant_exponent(_: _Simplifier, op: Op, x: Entry, exponent: Entry) -> Value | None:
    """The scalar form turns small whole powers into products."""
    if is_constant(exponent) and not exponent.shape:
        return x ** cast(float, exponent.node.attrs["data"].item())
    return None
