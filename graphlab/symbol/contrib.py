"""Loops on symbols, and the ops that MXNet keeps under `contrib`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from graphlab.frontend import loops as _loops
from graphlab.frontend.namespace import generated
from graphlab.ir.graph import Entry, Node, topological
from graphlab.ir.subgraph import Subgraph, cut
from graphlab.ops.control import foreach as _control
from graphlab.ops.control import scan as _scan
from graphlab.symbol.symbol import Symbol, only_output

if TYPE_CHECKING:
    from graphlab._stubs.symbol_contrib import *


def foreach(
    body: Callable[..., Any], data: Any, init_states: Any, name: str | None = None
) -> tuple[Any, Any]:
    call = _loops.LoopCall(Symbol, body, data, init_states)
    operands, num_data = call.data + call.states, len(call.data)

    def placeholder(entry: Entry) -> Entry:
        return Node(None, name=f"{entry.node.name}-{entry.index}").outputs[0]

    inputs = [placeholder(only_output(symbol, "data or a state")) for symbol in operands]
    symbols = [type(symbol)([entry]) for symbol, entry in zip(operands, inputs, strict=True)]
    outputs, updated = call.step(symbols[:num_data], symbols[num_data:])
    heads = [only_output(symbol, "what the body returns") for symbol in outputs + updated]
    graph, closed = cut(inputs, heads, placeholder)
    # MXNet finds the body's inputs by a depth-first search, so list them in that order.
    found = [node.outputs[0] for node in topological(graph.outputs) if node.op is None]
    position = {entry: index for index, entry in enumerate(dict.fromkeys([*found, *inputs]))}
    locations = _scan.split([position[e] for e in graph.inputs], num_data, len(call.states))
    loop = type(operands[0])._call(
        _control.foreach,
        *operands,
        *(Symbol([entry]) for entry in closed),
        body=Subgraph(list(position), graph.outputs),
        **dict(zip(("in_data_locs", "in_state_locs", "remain_locs"), locations, strict=True)),
        num_out_data=len(outputs),
        num_outputs=len(heads),
        name=name,
    )
    return call.result(list(loop))


foreach.__doc__ = _loops.DOC
__getattr__, __dir__ = generated(globals(), Symbol, "contrib.", own=["foreach"])
