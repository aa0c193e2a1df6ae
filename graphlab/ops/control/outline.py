"""How the subgraphs of a loop or a branch are wired to its node, for those who only look."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphlab.errors import ArgumentError
from graphlab.ir.graph import Entry, Node
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Attrs
from graphlab.ops.control import contrib
from graphlab.ops.control.bodies import check_count, split
from graphlab.ops.control.cond import cond
from graphlab.ops.control.foreach import as_scan, foreach
from graphlab.ops.control.scan import bare_scan, scan
from graphlab.ops.control.while_loop import sized, while_loop


class Outline(NamedTuple):
    """A subgraph, with the position of the operand for each input and a role for each output."""

    body: Subgraph
    operands: Sequence[int]
    roles: Sequence[str]
    when: str
    """When it runs; empty for a scan, which runs for each row."""
    num_data: int = 0
    states: Mapping[Entry, Entry] = {}
    """For the inputs that change from turn to turn, their next values."""


def outlines(node: Node) -> list[Outline]:
    """None for any other node, nor for one whose parameters do not fit its operands."""
    if node.op not in _RULES:
        return []
    assert node.op
    try:
        found: list[Outline] = _RULES[node.op](
            node.op.complete(node.attrs), range(len(node.inputs))
        )
        for outline in found:
            check_count(outline.operands, outline.body)
    except ArgumentError:
        return []
    return found


def _roles(body: Subgraph, names: Sequence[str], *counts: int) -> list[str]:
    parts = split(body.outputs, *counts) if counts else [list(body.outputs)]
    return [
        f"{name} {i}" for name, part in zip(names, parts, strict=True) for i in range(len(part))
    ]


def _scan(attrs: Attrs, operands: range) -> list[Outline]:
    body, num_data, num_states = attrs["body"], attrs["num_data"], attrs["num_states"]
    counts = attrs["num_stacked"], num_states
    pairs = zip(
        split(body.inputs, num_data, num_states)[1], split(body.outputs, *counts)[1], strict=True
    )
    roles = _roles(body, ("stack", "state", "sum"), *counts)
    return [Outline(body, operands, roles, "", num_data, dict(pairs))] if num_data else []


def _while(attrs: Attrs, operands: range) -> list[Outline]:
    body = attrs["body"]
    states = dict(zip(body.inputs, body.outputs, strict=False))
    return [Outline(body, operands, _roles(body, ["state"]), "while state 0", 0, states)]


def _plain(body: Subgraph, operands: Sequence[int], when: str) -> Outline:
    return Outline(body, operands, _roles(body, [when]), when)


def _contrib_cond(attrs: Attrs, operands: range) -> list[Outline]:
    calls = contrib.calls(contrib.COND_LOCS, operands, attrs)
    return [_plain(*call, when) for call, when in zip(calls, ("if", "then", "else"), strict=True)]


def _contrib_while(attrs: Attrs, operands: range) -> list[Outline]:
    test, (body, positions) = contrib.calls(contrib.LOOP_LOCS, operands, attrs)
    starts = [body.inputs[positions.index(i)] for i in contrib.state_positions(attrs)]
    states = dict(zip(starts, split(body.outputs, attrs["num_out_data"])[1], strict=True))
    roles = _roles(body, ("stack", "state"), attrs["num_out_data"])
    when = f"{attrs['max_iterations']} steps at most"
    return [_plain(*test, "while"), Outline(body, positions, roles, when, 0, states)]


_RULES: dict[Any, Any] = {
    scan: _scan,
    bare_scan: _scan,
    foreach: lambda attrs, operands: _scan(as_scan(attrs), operands),
    while_loop: _while,
    cond: lambda a, x: [_plain(a["body"], x[1:], "then"), _plain(a["body1"], x[1:], "else")],
    sized: lambda a, x: [_plain(a["body"], x[1:], "result")],
    contrib.cond: _contrib_cond,
    contrib.while_loop: _contrib_while,
}
