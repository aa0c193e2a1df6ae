"""A graph as a table of its layers, with what it costs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, GradientError, ShapeError
from graphlab.formats.table import columns, printable
from graphlab.ir.dims import Dim
from graphlab.ir.graph import Node
from graphlab.passes.infer import ShapeInference
from graphlab.symbol.binding import read_bytes
from graphlab.symbol.cost import Cost, cost_of, find_parameters, infer_shapes, unknown_variables
from graphlab.symbol.symbol import Symbol
from graphlab.viz.text import bytes_text

_HEADER = ("Layer (type)", "Output Shape", "Param #", "Flops", "Previous Layer")
_MAX_FITTED = 48


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.34, 0.54, 0.64, 1.0),
    *,
    memory: int | str | None = None,
) -> None:
    """Print each layer's shape, parameters and flops, and then the totals of `Symbol.cost`.

    `shape` gives the shapes of the inputs, whose sizes may be names. `positions` says where the
    columns end, as fractions of `line_length` or in characters; the last holds both the flops and
    the previous layers. A column widens if it must. With `memory`, such as "8GiB", the summary
    adds the largest size that fits.
    """
    if not isinstance(symbol, Symbol):
        raise ArgumentTypeError(f"print_summary takes a Symbol, not {type(symbol).__name__}")
    if not isinstance(shape, Mapping | None):
        raise ArgumentTypeError(f"print_summary: shape must be a dict, not {shape!r}")
    if len(positions) != 4:
        raise ArgumentError(f"print_summary: positions must be 4 numbers, not {positions!r}")
    limit = None if memory is None else read_bytes(memory)
    outputs = symbol._outputs
    shapes = infer_shapes("print_summary", outputs, shape or {})
    unknown = ", ".join(map(repr, unknown_variables(shapes)[:20]))
    if unknown and (shape or limit is not None):
        raise ShapeError(f"print_summary needs the shape of {unknown}")
    inference = None if unknown else cost_of(outputs, shapes, is_train=False)

    ends = [int(p * line_length if positions[-1] <= 1 else p) for p in positions]
    rows = list(_rows(shapes, find_parameters(outputs, shapes), symbol, inference))
    starts = _widened([0, *ends[:3], (ends[2] + ends[3]) // 2], rows)
    rule = "=" * line_length
    lines = [_line(_HEADER, starts), rule, *(_line(row, starts) for row in rows), rule]
    if inference is None:
        lines.append("Total params: unknown without the shapes of the inputs")
    else:
        lines += [f"Total params: {_count(inference.parameters)}"]
        lines += _totals("Inference", inference, limit)
        try:
            lines += _totals("Training step", cost_of(outputs, shapes, is_train=True), limit)
        except (GradientError, ArgumentError) as error:  # some graphs can only predict
            lines.append(f"Training step: not counted ({error})")
    print("\n".join(map(printable, lines)))


def _rows(
    shapes: ShapeInference, parameters: list[str], symbol: Symbol, cost: Cost | None
) -> Iterator[list[str]]:
    """A row for each op and each input. A parameter counts in the first layer that uses it."""
    uncounted, listed = set(parameters), set[str]()
    hidden = {*parameters, *symbol.list_auxiliary_states()} - set(symbol.list_outputs())
    flops = dict(cost.node_flops) if cost else {}
    for node in shapes.nodes:
        if node.op is None and (node.name in hidden or node.name in listed):
            continue
        if node.op is None:
            listed.add(node.name)
        sources = dict.fromkeys(entry.node for entry in node.inputs or node.outputs)
        owned = {n.name: n for n in sources if n.op is None and n.name in uncounted}
        uncounted -= owned.keys()
        previous = (n.name for n in sources if n is not node and (n.op or n.name not in hidden))
        yield [
            f"{node.name}({node.op.title if node.op else 'input'})",
            _shapes([shapes.known_shape(entry) for entry in node.outputs]),
            _count(sum(_size(shapes, n) for n in owned.values())) if cost else "",
            _count(flops.pop(node.name, 0)) if cost and node.op else "",
            ", ".join(dict.fromkeys(previous)),
        ]


def _size(shapes: ShapeInference, variable: Node) -> Any:
    return math.prod(shapes.shape(variable.outputs[0]) or ())


def _shapes(shapes: Sequence[Any]) -> str:
    texts = list(map(_shape, shapes))
    is_repeated = len(texts) > 1 and len(set(texts)) == 1
    return texts[0] and f"{len(texts)} of {texts[0]}" if is_repeated else ", ".join(texts)


def _shape(shape: Any) -> str:
    return (
        "" if shape is None else str(tuple("?" if s is None else s for s in shape)).replace("'", "")
    )


def _widened(starts: Sequence[int], rows: Sequence[Sequence[str]]) -> list[int]:
    """The starts of the columns, moved along so that all but the longest cells fit."""
    moved = [0]
    for column, start in enumerate(starts[1:]):
        widths = (columns(printable(row[column])) for row in rows)
        widest = max((width for width in widths if width <= _MAX_FITTED), default=0)
        moved.append(moved[-1] + max(start - starts[column], widest + 2))
    return moved


def _line(cells: Sequence[str], starts: Sequence[int]) -> str:
    """A cell that is too long pushes the next one along: a formula must not be cut."""
    line = ""
    for cell, start in zip(cells, starts, strict=True):
        line += " " * max(start - columns(line), 2 * bool(line)) + printable(cell)
    return line.rstrip()


def _totals(title: str, cost: Cost, limit: int | None) -> list[str]:
    lines = [
        f"{title}:",
        f"  flops        {_count(cost.flops)}",
        f"  peak bytes   {_bytes(cost.peak_bytes)}",
        f"  total bytes  {_bytes(cost.total_bytes)}",
    ]
    if limit is None:
        return lines
    if not isinstance(cost.total_bytes, Dim):
        verdict = "fits" if cost.total_bytes <= limit else "does not fit"
        return [*lines, f"  {verdict} in {bytes_text(limit)}"]
    name, *others = sorted(cost.total_bytes.names)
    if others:
        names = ", ".join([name, *others])
        raise ArgumentError(f"the memory depends on {names}: give values to all but one")
    return [
        *lines,
        f"  largest {name} that fits in {bytes_text(limit)}: {cost.largest(name, limit):,}",
    ]


def _count(value: Any) -> str:
    return str(value) if isinstance(value, Dim) else f"{value:,}"


def _bytes(value: Any) -> str:
    is_large = isinstance(value, int) and value >= 1024
    return _count(value) + (f" ({bytes_text(value)})" if is_large else "")
