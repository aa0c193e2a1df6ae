"""Traces a function and the user's rule for its derivative into one node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from graphlab._tuples import NamedTuple
from graphlab.errors import GradientError
from graphlab.ir.graph import (
    Entry,
    is_constant,
    next_serial,
    topological,
    types_of,
)
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Origin, Value
from graphlab.ndarray import state
from graphlab.ops.control.bodies import like
from graphlab.ops.control.own_gradient import Rules, own_gradient

_MAX_DEPTH = 32


class Definition(NamedTuple):
    """`function(arguments)`, and its derivative `rule(arguments, others)`, as `Rules` describes."""

    function: Callable[..., Sequence[Entry]]
    rule: Callable[..., Sequence[Entry]]
    is_forward: bool
    owner: Any = None


class _Tracing(NamedTuple):
    """A call whose rule is being traced, and may call the function again."""

    key: Hashable
    definition: Definition
    rules: Rules
    closed: list[Entry]
    recursions: list[None]


_open: ContextVar[tuple[_Tracing, ...]] = ContextVar("rules being traced", default=())


def call_with_rule(
    title: str, key: Hashable, arguments: Sequence[Entry], definition: Definition
) -> tuple[Sequence[Value], Any]:
    """The function's results, and the `owner` of the definition that was traced for them.

    Calls with equal keys and types are of the same function, so those in its rule share that.
    """
    trace, key = state.require_trace(), (key, tuple(types_of(arguments)))
    origin = trace.origin_here(title)
    tracing = next((x for x in _open.get() if x.key == key), None)
    if tracing:
        tracing.recursions.append(None)
    elif len(_open.get()) == _MAX_DEPTH:
        raise GradientError(f"{title}: its rule calls it with ever new shapes or static arguments")
    else:
        tracing = _Tracing(key, definition, Rules(len(arguments), definition.is_forward), [], [])
        folds, trace.folds_constants = trace.folds_constants, True
        try:
            _fill(tracing, list(map(like, arguments)), origin)
        finally:
            trace.folds_constants = folds
    operands, attrs = [*arguments, *tracing.closed], {"rules": tracing.rules}
    return trace.call(own_gradient, operands, attrs, origin), tracing.definition.owner


def _fill(tracing: _Tracing, inputs: list[Entry], origin: Origin) -> None:
    rules, closed, start = tracing.rules, tracing.closed, next_serial()
    outputs = tracing.definition.function(inputs)
    rules.types, others = (
        types_of(outputs),
        list(map(like, inputs if rules.is_forward else outputs)),
    )
    closed += _outer_values(outputs, {*inputs, *others}, start)
    token = _open.set((*_open.get(), tracing))
    try:
        # A call in the rule needs all that is closed over as operands, so it may take two tries.
        for _ in range(2):
            results = tracing.definition.rule(inputs, others)
            more = _outer_values(results, {*inputs, *others, *closed}, start)
            closed += more
            if not (more and tracing.recursions):
                rules.traced_rule = _closed([*inputs, *closed, *others], results)
                break
        else:
            raise GradientError(f"{origin}: a rule that calls its function cannot draw at random")
    except Exception as error:
        rules.traced_rule = error
    finally:
        _open.reset(token)
    rules.body = _closed([*inputs, *closed], outputs)


def _outer_values(outputs: Sequence[Entry], known: set[Entry], start: int) -> list[Entry]:
    """What the outputs read of the nodes from before `start`, and of new hidden arguments."""

    def is_outer(entry: Entry) -> bool:
        is_leaf = entry.node.op is None
        return not is_constant(entry) and (is_leaf or entry.node.serial < start)

    inner = topological(outputs, beyond=_Before(start))
    read = [*outputs, *(entry for node in inner for entry in node.inputs)]
    return [entry for entry in dict.fromkeys(read) if is_outer(entry) and entry not in known]


@dataclass
class _Before:
    serial: int

    def __contains__(self, node: Any) -> bool:
        return bool(node.serial < self.serial)


def _closed(inputs: Sequence[Entry], outputs: Sequence[Entry]) -> Subgraph:
    """The function from new variables, in place of `inputs`."""
    twins = {entry: like(entry) for entry in inputs}
    variables = list(twins.values())
    for node in topological(outputs, beyond={entry.node for entry in inputs}):
        twin = node.with_inputs([twins[entry] for entry in node.inputs])
        twins.update(zip(node.outputs, twin.outputs, strict=True))
    return Subgraph(variables, [twins[entry] for entry in outputs])
