"""Loops and branches on symbols, and the ops that MXNet keeps under `contrib`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from graphlab.frontend import loops as _loops
from graphlab.frontend.namespace import generated
from graphlab.frontend.nesting import inside as _inside
from graphlab.ir.graph import Entry, Node, next_serial, topological
from graphlab.ir.subgraph import Subgraph, cut
from graphlab.ops.control import contrib as _contrib
from graphlab.ops.control import foreach as _foreach
from graphlab.ops.control.bodies import split as _split
from graphlab.ops.pointwise.unary import copy as _copy
from graphlab.symbol.symbol import Symbol, only_output

if TYPE_CHECKING:
    from graphlab._stubs.symbol_contrib import *


def foreach(
    body: Callable[..., Any], data: Any, init_states: Any, name: str | None = None
) -> tuple[Any, Any]:
    call = _loops.ForeachCall(body, data, init_states, Symbol)
    operands, num_data = call.data + call.states, len(call.data)
    inputs, symbols = _stand_ins(operands)
    with _inside("foreach"):
        outputs, updated = call.step(symbols[:num_data], symbols[num_data:])
    heads = [only_output(symbol, "what the body returns") for symbol in outputs + updated]
    graph, closed = cut(inputs, heads, _placeholder)
    ordered = _in_search_order(graph.outputs, inputs)
    position = {entry: index for index, entry in enumerate(ordered.inputs)}
    locations = _split([position[e] for e in graph.inputs], num_data, len(call.states))
    loop = type(operands[0])._call(
        _foreach.foreach,
        *operands,
        *(Symbol([entry]) for entry in closed),
        body=ordered,
        **dict(zip(("in_data_locs", "in_state_locs", "remain_locs"), locations, strict=True)),
        num_out_data=len(outputs),
        num_outputs=len(heads),
        name=name,
    )
    return call.result(list(loop))


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: Any = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    call = _loops.WhileCall(cond, func, loop_vars, max_iterations, Symbol)
    since, (inputs, states) = next_serial(), _stand_ins(call.states)
    with _inside("while_loop"):
        flag, (outputs, updated) = call.test(states), call.step([], states)
    both, closed = _closed(inputs, [flag, *outputs, *updated], since)
    test, step = _in_search_order(both.outputs[:1]), _in_search_order(both.outputs[1:], inputs)
    loop = type(call.states[0])._call(
        _contrib.while_loop,
        *call.states,
        *closed,
        **_parameters(_contrib.LOOP_LOCS, [test, step], both.inputs),
        func_var_locs=tuple(map(step.inputs.index, inputs)),
        max_iterations=call.limit,
        num_out_data=len(outputs),
        num_outputs=len(step.outputs),
        name=name,
    )
    return call.result(list(loop))


def cond(
    pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str | None = None
) -> Any:
    call = _loops.Call("cond", Symbol)
    flag, since = call.flag("pred", pred), next_serial()
    with _inside("cond"):
        then, otherwise = call.arms(then_func, else_func)
    whole, closed = _closed([], [flag, *then, *otherwise], since)
    graphs = list(map(_in_search_order, _split(whole.outputs, 1, len(then))))
    attrs = _parameters(_contrib.COND_LOCS, graphs, whole.inputs)
    results = type(then[0])._call(_contrib.cond, *closed, **attrs, num_outputs=len(then), name=name)
    return call.result(list(results))


def _placeholder(entry: Entry) -> Entry:
    return Node(None, name=f"{entry.node.name}-{entry.index}").outputs[0]


def _stand_ins(operands: Sequence[Symbol]) -> tuple[list[Entry], list[Symbol]]:
    """A body's variable for each operand, and its symbol."""
    inputs = [_placeholder(only_output(symbol, "data or a state")) for symbol in operands]
    return inputs, [type(symbol)([entry]) for symbol, entry in zip(operands, inputs, strict=True)]


def _closed(
    inputs: Sequence[Entry], results: Sequence[Symbol], since: int
) -> tuple[Subgraph, list[Symbol]]:
    """The graph of the ops that were called from `since` on, and what it closes over."""

    def head(symbol: Symbol) -> Entry:
        node = (entry := only_output(symbol, "what a function returns")).node
        # In MXNet, a subgraph's output cannot be one of its inputs.
        return entry if node.op and node.serial > since else head(Symbol._call(_copy, symbol))

    graph, closed = cut(inputs, list(map(head, results)), _placeholder, since=since)
    return graph, [Symbol([entry]) for entry in closed]


def _in_search_order(outputs: Sequence[Entry], required: Sequence[Entry] = ()) -> Subgraph:
    """MXNet finds a subgraph's inputs by a depth-first search, so list them in that order."""
    found = [node.outputs[0] for node in topological(outputs) if node.op is None]
    return Subgraph(list(dict.fromkeys([*found, *required])), outputs)


def _parameters(
    table: dict[str, str], graphs: Sequence[Subgraph], operands: Sequence[Entry]
) -> dict[str, Any]:
    """The subgraphs, and where each finds its inputs."""
    position = {entry: index for index, entry in enumerate(operands)}
    locations = [tuple(position[entry] for entry in graph.inputs) for graph in graphs]
    return dict(zip([*table, *table.values()], [*graphs, *locations], strict=True))


foreach.__doc__, while_loop.__doc__, cond.__doc__ = _loops.FOREACH, _loops.WHILE_LOOP, _loops.COND
__getattr__, __dir__ = generated(
    globals(), Symbol, "contrib.", own=["cond", "foreach", "while_loop"]
)
