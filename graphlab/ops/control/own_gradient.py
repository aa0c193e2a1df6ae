"""A traced function with a rule of the user's for its derivative."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphlab.ir.declare import transient
from graphlab.ir.lowering import Expansion
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType, Value
from graphlab.ops.control.call import call
from graphlab.ops.creation.filled import zeros_like


@dataclass(eq=False)
class Rules:
    """The graphs, which are filled in last, since the rule may call the function.

    The operands are `count` arguments, and then what the function and the rule close over. The
    rule takes those, and then the arguments' tangents if it `is_forward`, else the results' head
    gradients. It gives the other of the two.
    """

    count: int
    is_forward: bool
    types: Sequence[TensorType] = ()
    body: Subgraph | None = None
    traced_rule: Subgraph | Exception | None = None
    """A rule that cannot be traced matters only to those who differentiate."""

    def rule(self) -> Subgraph:
        if isinstance(self.traced_rule, Exception):
            raise self.traced_rule
        assert self.traced_rule
        return self.traced_rule


def _body(*operands: Value, rules: Rules) -> Sequence[Value]:
    assert rules.body
    return rules.body(*operands)


own_gradient = transient("a function", _body, Expansion(_body), lambda *, rules: rules.types)


@own_gradient.gradients
def _gradients(
    needed: Sequence[bool], grad: Any, out: Any, *operands: Value, rules: Rules
) -> list[Value | None]:
    grads, outs = (x if isinstance(x, tuple) else (x,) for x in (grad, out))
    count, found = rules.count, list[Value | None]([None] * len(operands))
    if any(needed[count:]):  # the rule says nothing of what the function closes over
        wanted = [False] * count + list(needed[count:])
        found = call.FGradient(grads, outs, operands, {"body": rules.body}, wanted)
    if not any(needed[:count]):
        return found
    if rules.is_forward:
        inputs = [*operands, *map(zeros_like, operands[:count])]
        wanted = [False] * len(operands) + list(needed[:count])
        pulled = call.FGradient(grads, outs, inputs, {"body": rules.rule()}, wanted)
        return pulled[len(operands) :] + found[count:]
    heads = [zeros_like(y) if g is None else g for g, y in zip(grads, outs, strict=True)]
    pairs = zip(rules.rule()(*operands, *heads), needed, strict=False)
    return [dx if need else None for dx, need in pairs] + found[count:]
