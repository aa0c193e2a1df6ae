"""Reduce a typed graph to primitives, rewrite them, fold constants and merge duplicates.

Every rewrite keeps values, up to rounding, and keeps errors. Dead code needs no pass: nothing
reaches it.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import cast

from graphlab._names.deferred import is_loaded
from graphlab.context import activate, cpu
from graphlab.errors import LinAlgError, MXNetError
from graphlab.ir import dims
from graphlab.ir.compute import evaluate
from graphlab.ir.dims import Shape
from graphlab.ir.graph import (
    Entry,
    Node,
    constant,
    count_uses,
    is_constant,
    is_pointwise,
    topological,
)
from graphlab.ir.lowering import Control, Pointwise, Reduction
from graphlab.ir.op import Op
from graphlab.ir.patterns import Build, Pattern, find_pattern
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, TensorType, Value
from graphlab.ops.linalg import determinant
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.shape import views
from graphlab.passes import definite, hoist, products
from graphlab.passes.rewrites import RULES, Rewriter
from graphlab.passes.short_axes import has_short_axis, split_short_axes

_SMALL_CONSTANT = 256
"""Folding may grow a constant to this many elements. Larger broadcasts stay views."""


def simplify(outputs: Sequence[Entry], *, for_fusion: bool) -> list[Entry]:
    """An equivalent graph of primitives, in which each distinct expression is computed once."""
    nodes = topological(outputs)
    if is_loaded(determinant) and (tried := definite.try_cholesky(outputs, nodes)) is not outputs:
        outputs, nodes = tried, topological(tried)
    shared = {entry for entry, uses in count_uses(outputs, nodes).items() if uses > 1}
    stored = {entry.node for entry in outputs}
    mapped: dict[Entry, Entry] = {}
    with _Simplifier(for_fusion) as mode:
        for node in nodes:
            if node.op is None:
                (entry,) = node.outputs
                results: Sequence[Entry] = (mode.leaf(entry) if node.attrs else entry,)
            else:
                mode.origin, mode.is_stored = node.origin, node in stored
                try:
                    results = mode.copy(node, tuple([mapped[entry] for entry in node.inputs]))
                except MXNetError as error:
                    raise error._within(node.origin) from None
            for entry in node.outputs:
                mapped[entry] = results[entry.index]
                if entry in shared:
                    mode.shared.add(mapped[entry])
    simplified = [mapped[entry] for entry in outputs]
    shapes = [shape for op, shape in mode.kinds if isinstance(op.lowering, Pointwise)]
    may_split = for_fusion and any(map(has_short_axis, shapes))
    if may_split and (split := split_short_axes(simplified)) is not simplified:
        return simplify(split, for_fusion=for_fusion)
    has_products = any(op is matrix_product for op, _ in mode.kinds)
    return products.fold_products(simplified) if has_products else simplified


class _Simplifier(Rewriter):
    def __init__(self, for_fusion: bool) -> None:
        super().__init__(for_fusion)
        self.kinds: set[tuple[Op, Shape]] = set()
        """Those of the nodes so far, by which later passes are skipped."""
        self._seen: dict[Hashable, Sequence[Entry]] = {}

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        results = Tracer.apply(self, op, inputs, attrs)
        return results if op.body else self.copy(results[0].node, results[0].node.inputs)

    def copy(self, node: Node, inputs: tuple[Entry, ...]) -> Sequence[Entry]:
        op = node.op
        assert op
        if op.body:
            return self.expanded(op, inputs, node.attrs, node.key)
        if op.effects.stateful:
            return super().copy(node, inputs)
        if results := self._seen.get(key := (node.key, inputs)):
            self.shared.update(results)
            return results
        if not (results := self._rewritten(op, inputs, node.attrs, node.types)):
            if inputs != node.inputs or node.origin is not self.origin:
                node = node.clone(inputs, self.origin)
            results = node.outputs
            self.kinds.add((op, results[0].shape))
        self._seen[key] = results
        return results

    def _pattern(self, build: Build, operands: Sequence[Value]) -> Pattern | None:
        """Its nodes stay as they are written, and their copies are simplified."""
        with Tracer(differentiable=False) as tracer:
            tracer.origin = self.origin
            return find_pattern(build, operands, tracer)

    def leaf(self, entry: Entry) -> Entry:
        """The first small constant with these elements, so that what is made of them merges."""
        if not is_constant(entry) or (data := entry.node.attrs["data"]).size > _SMALL_CONSTANT:
            return entry
        return self._seen.setdefault((data.dtype, data.shape, data.tobytes()), (entry,))[0]

    def _rewritten(
        self, op: Op, inputs: Sequence[Entry], attrs: Attrs, types: Sequence[TensorType]
    ) -> Sequence[Entry] | None:
        """The results of a better form of the call, if there is one."""
        makers = [entry.node.op for entry in inputs]
        if views.broadcast in makers and isinstance(op.lowering, Pointwise):
            # f(broadcast(x)) = broadcast(f(x))
            sources = [x.node.inputs[0] if x.node.op is views.broadcast else x for x in inputs]
            return [cast(Entry, op(*sources, **attrs).broadcast_to(types[0].shape))]
        is_reshaped = views.reshape in makers and self.for_fusion
        if is_reshaped and (moved := _before_reshape(op, inputs, attrs, types[0].shape)):
            return moved
        is_loop = isinstance(op.lowering, Control) and op in hoist.LOOPS
        if is_loop and (hoisted := hoist.hoist(op, inputs, attrs)):
            return cast("Sequence[Entry]", hoisted)
        for rule, after in RULES.get(op.name, ()):
            may_apply = not (after and after.isdisjoint(makers))
            if may_apply and (result := rule(self, op, *inputs, **attrs)) is not None:
                return [cast(Entry, result)]
        is_fixed = not any(makers) and all(map(is_constant, inputs))
        is_fixed = is_fixed and not dims.names_in(tuple(attrs.values()))
        if is_fixed and not isinstance(op.lowering, Control):  # a loop is far quicker compiled
            data = [entry.node.attrs["data"] for entry in inputs]
            limit = max(sum(array.size for array in data), _SMALL_CONSTANT) if data else math.inf
            if all(math.prod(type_.shape) <= limit for type_ in types):
                try:
                    with activate(cpu()):
                        arrays = evaluate(op, cpu(), data, attrs, types)
                    return [self.leaf(constant(array)) for array in arrays]
                except LinAlgError:
                    pass  # it fails again when the graph runs, which is where users expect it
        return None


def _before_reshape(op: Op, inputs: Sequence[Entry], attrs: Attrs, shape: Shape) -> list[Entry]:
    """f(reshape(g(x))) = reshape(f(g(x))), so that f and g fuse, if only axes of size 1 differ."""
    if not isinstance(op.lowering, Pointwise | Reduction):
        return []
    space = shape if isinstance(op.lowering, Pointwise) else inputs[0].shape
    whole = [x.node for x in inputs if x.ndim and x.size == math.prod(space)]
    reshaped = [node.inputs[0] for node in whole if node.op is views.reshape]
    sources = {x.shape for x in reshaped if is_pointwise(x.node)}
    if len(sources) != 1 or any(map(is_pointwise, whole)) or not space:
        return []
    (source,) = sources
    long_axes = [axis - len(space) for axis, size in enumerate(space) if size != 1]
    if [space[axis] for axis in long_axes] != [size for size in source if size != 1]:
        return []

    def moved(old: Shape) -> Shape:
        sizes = (old[axis] if -axis <= len(old) else 1 for axis in long_axes)
        return tuple(1 if size == 1 else next(sizes) for size in source) if old else ()

    if isinstance(op.lowering, Reduction):
        attrs = {"axes": tuple(axis for axis, size in enumerate(moved(shape)) if size == 1)}
    return [cast(Entry, op(*[x.reshape(moved(x.shape)) for x in inputs], **attrs).reshape(shape))]
