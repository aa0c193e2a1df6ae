"""Error messages that name the user's node, its operands and where each size came from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, Node, named_inputs, topological
from graphlab.ir.solver import Contradiction

if TYPE_CHECKING:
    from graphlab.passes.infer import ShapeInference

_MAX_OPERANDS = 8


def list_operands(node: Node, describe: Callable[[Entry], str]) -> list[str]:
    """A line for each input of the node."""
    pairs = named_inputs(node)[:_MAX_OPERANDS]
    return [f"  {name} = {entry.node.name!r}, {describe(entry)}" for name, entry in pairs]


def explain_shapes(error: ShapeError, inference: ShapeInference) -> ShapeError:
    """The error as the user should see it."""
    solver = inference.solver
    contradiction = error if isinstance(error, Contradiction) else None
    node = contradiction.site if contradiction else solver.site
    if node is None:
        return error

    def describe(entry: Entry) -> str:
        shape = inference.known_shape(entry)
        stated = entry.node.attrs.get("shape") if entry.node.op is None else None
        named = f"{_text(stated)} = " if dims.names_in(stated) and stated != shape else ""
        return f"shape {named}{_text(shape)}"

    lines = [f"{node}: {error}", *list_operands(node, describe)]
    if node.op is None:
        lines += [f"  {_source(node, inference)}"]
    # The inferred shapes hold the names' values by now, so look for the names at their sources.
    shown = [source.attrs.get("shape") for source in topological(node.inputs)]
    sizes = contradiction.sizes if contradiction else ()
    names = dims.names_in((sizes, *shown, *node.attrs.values()))
    for name in sorted(names & solver.solved_at.keys()):
        value = solver.resolve(dims.named(name))
        if dims.is_user_name(name) and dims.is_known(value):
            lines.append(f"  {name} = {value} {_where_solved(name, inference)}")
    for size in dict.fromkeys(solver.resolve(sizes)):
        lines += [f"  {size} comes from {source}" for source in _trace(size, node, inference)]
    return (ShapeError if contradiction else type(error))("\n".join(lines))


def _text(shape: object) -> str:
    return "unknown" if shape is None else str(shape).replace("None", "?")


def _source(variable: Node, inference: ShapeInference) -> str:
    given, declared = inference.given.get(variable.name), variable.attrs.get("shape")
    ways = [f"declared as {_text(declared)}"] * (declared is not None)
    ways += [f"given as {_text(given)}"] * (given is not None)
    return ", ".join([repr(variable.name), " and ".join(ways) or "whose shape was inferred"])


def _where_solved(name: str, inference: ShapeInference) -> str:
    site = inference.solver.solved_at[name]
    if site is None:
        return "was given"
    if site.op:
        return f"follows from {site}"
    stated = site.attrs.get("shape") or inference.given.get(site.name) or ()
    axis = next((i for i, size in enumerate(stated) if name in dims.names_in(size)), None)
    return f"comes from {'' if axis is None else f'axis {axis} of '}{_source(site, inference)}"


def _trace(size: Size, node: Node, inference: ShapeInference) -> list[str]:
    """Follow a size from the node's operands back to where it first appears."""

    def carriers(consumer: Node) -> list[Entry]:
        return [e for e in consumer.inputs if size in (inference.shape(e) or ())]

    sources = []
    for entry in carriers(node)[:_MAX_OPERANDS]:
        while earlier := carriers(entry.node):
            entry = earlier[0]
        axis = (inference.shape(entry) or ()).index(size)
        owner = entry.node if entry.node.op else _source(entry.node, inference)
        sources.append(f"axis {axis} of {owner}")
    return list(dict.fromkeys(sources))
