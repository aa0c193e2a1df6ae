"""The reverse pass over a tape that has a small gap in it: build a graph, resolve it, replay it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, cast

from graphlab.errors import GradientError, MXNetError
from graphlab.ir.declare import make_op
from graphlab.ir.graph import Entry, Node, is_constant, topological, typed_variable, types_of
from graphlab.ir.lowering import Interpreted
from graphlab.ir.op import Op
from graphlab.ir.reverse import backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import zeros_like
from graphlab.passes.limits import resolve

_deferred = make_op("a gradient that is written in terms of arrays", lambda *_: None, Interpreted())


def backpropagate_with_limits(
    seeds: Iterable[tuple[Entry, Value]],
    wanted: Sequence[Entry],
    value_of: Callable[[Entry], Value],
) -> list[Value | None]:
    """Like `backpropagate`, with the limit pass, for a mode that builds no graph."""
    seeds = list(seeds)
    heads = [head for head, _ in seeds]
    values = {typed_variable("head", *types_of([seed])): seed for _, seed in seeds}
    with Tracer(differentiable=True):
        found = backpropagate(zip(heads, values, strict=True), wanted, rule=_traced_or_deferred)
    recorded = set(topological(heads))
    results = resolve([x for x in found if isinstance(x, Entry)], beyond=recorded)

    def fetch(entry: Entry) -> Value:
        if entry in values:
            return values[entry]
        return entry if is_constant(entry) else value_of(entry)

    for node in topological(results, beyond=recorded):
        if node.op:
            operands = map(fetch, node.inputs)
            try:
                if node.op is _deferred:
                    outputs = node.attrs["run"](*operands)
                else:
                    outputs = node.op.all(*operands, **node.attrs)
            except MXNetError as error:
                raise error._within(node.origin) from None
            values.update(zip(node.outputs, outputs, strict=True))
    computed = map(fetch, results)
    return [None if x is None else next(computed) for x in found]


def _traced_or_deferred(
    node: Node, grads: Any, outputs: Any, inputs: Any, needed: Sequence[bool]
) -> Sequence[Value | None]:
    """A rule that works only on computed values becomes one node, which has no gradient."""
    op = cast(Op, node.op)
    with contextlib.suppress(GradientError):
        return op.FGradient(grads, outputs, inputs, node.attrs, needed)
    operands = [x for x in (*grads, *outputs, *inputs) if x is not None]

    def run(*computed: Value) -> list[Value]:
        value: Any = dict(zip(operands, computed, strict=True)).get
        dys, ys, xs = (list(map(value, group)) for group in (grads, outputs, inputs))
        pairs = zip(op.FGradient(dys, ys, xs, node.attrs, needed), xs, strict=True)
        return [zeros_like(x) if dx is None else dx for dx, x in compress(pairs, needed)]

    types, origin = types_of(compress(inputs, needed)), node.origin._replace(backward=True)
    results = iter(Node(_deferred, operands, {"run": run}, types=types, origin=origin).outputs)
    return [next(results) if need else None for need in needed]
