"""Reduce a typed graph to primitives, rewrite them, fold constants and merge duplicates.

Every rewrite keeps values, up to rounding, and keeps errors. Dead code needs no pass: nothing
reaches it.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import cast

from graphlab.context import activate, cpu
from graphlab.errors import LinAlgError, MXNetError
from graphlab.ir import dims
from graphlab.ir.compute import evaluate
from graphlab.ir.graph import Entry, Node, constant, count_uses, is_constant, topological
from graphlab.ir.lowering import Control, Pointwise
from graphlab.ir.op import Op
from graphlab.ir.value import Attrs, Value, attrs_key
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.shape import views
from graphlab.passes.definite import try_cholesky
from graphlab.passes.products import fold_products
from graphlab.passes.rewrites import RULES, Rewriter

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


class _Simplifier(Rewriter):
    def __init__(self, for_fusion: bool) -> None:
        super().__init__(for_fusion)
        self.has_products = False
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
        for rule in RULES.get(op, ()):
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
