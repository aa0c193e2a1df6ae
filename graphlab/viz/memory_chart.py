"""The memory plan as a chart of arena offset against time.

Graphviz draws it from boxes at fixed places, so it comes in the same formats as the graphs.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from graphlab.executor.memory import Block
from graphlab.executor.schedule import Step
from graphlab.ir.graph import Entry, Node
from graphlab.symbol.executor import Executor
from graphlab.viz.diagram import Kind
from graphlab.viz.dot import escape
from graphlab.viz.layout import Digraph
from graphlab.viz.storage import Storage
from graphlab.viz.text import (
    BACKWARD,
    FAINT,
    FILLS,
    FONT,
    INK,
    LINE,
    bytes_text,
    clipped,
    shape_text,
)
from graphlab.viz.views import op_title

ENGINE = "nop2"
_WIDTH, _HEIGHT = 740, 300
_CHARACTER = 5.3
"""The width of a character of a block's label. All lengths are in points."""
_FILLS = {
    "forward": FILLS[Kind.MATRIX],
    "kept for backward": FILLS[Kind.ELEMENTWISE],
    "backward": "#ee8866",
    "workspace": FILLS[Kind.LAYOUT],
}


class Tenancy(NamedTuple):
    """The steps from `first` to `last` during which a block holds one value, or a workspace."""

    name: str
    block: Block
    first: int
    last: int
    use: str
    node: Node
    value: Entry | None

    @property
    def label(self) -> str:
        origin = self.node.origin
        return f"∇ {origin.name}" if origin.backward else origin.name


def tenancies(executor: Executor) -> list[Tenancy]:
    """Everything in the arena that takes room."""
    program, names = executor._compiled.program, Storage(executor).blocks
    steps, split = program.forward_steps + program.backward_steps, len(program.forward_steps)
    born = {entry: time for time, step in enumerate(steps) for entry in step.outputs}
    found = []
    for owner, block in program.bindings.blocks.items():
        if isinstance(owner, Step):
            when = (block.first, block.last)
            found.append(Tenancy(names[block], block, *when, "workspace", owner.nodes[0], None))
        elif block.size and owner is block.values[0]:
            starts = [*(born[entry] for entry in block.values), min(block.last + 1, len(steps))]
            for entry, (first, end) in zip(block.values, itertools.pairwise(starts), strict=True):
                use = "backward" if first >= split else "forward"
                use = "kept for backward" if first < split < end else use
                found.append(Tenancy(names[block], block, first, end - 1, use, entry.node, entry))
    return found


def memory_chart(executor: Executor) -> Digraph:
    """The chart, for the engine `ENGINE`. In SVG, the ids `v0`, `v1`, ... count `tenancies`."""
    program, plan = executor._compiled.program, executor.memory_plan
    split = len(program.forward_steps)
    steps, top = max(split + len(program.backward_steps), 1), max(plan.arena_bytes, 1)
    across, up = _WIDTH / steps, _HEIGHT / top
    chart = _Canvas()
    unit = 1024 ** ((top.bit_length() - 1) // 10)
    for tick in _ticks(top / unit, 6):
        chart.line(-4, tick * unit * up, _WIDTH, tick * unit * up, color="#e3e7ed")
        chart.text(-8, tick * unit * up, bytes_text(tick * unit) if tick else "0", "right")
    for tick in filter(float.is_integer, _ticks(steps - 1, 12)):
        chart.text((tick + 0.5) * across, -11, f"{tick:.0f}")
    chart.text(_WIDTH / 2, -27, "step")
    chart.text(-12, _HEIGHT + 14, "offset", "right")

    found = tenancies(executor)
    for index, tenancy in enumerate(found):
        block = tenancy.block
        width, height = (tenancy.last + 1 - tenancy.first) * across, block.size * up
        place = (tenancy.first * across, block.offset * up, width, height)
        label = _fitting_label(tenancy, width, height)
        chart.box(*place, _FILLS[tenancy.use], label, id=f"v{index}")

    chart.line(0, 0, _WIDTH, 0, color=LINE)
    chart.text(4, _HEIGHT + 14, "forward", "left")
    if program.backward_steps:
        chart.line(split * across, -4, split * across, _HEIGHT + 22, color=BACKWARD)
        chart.text(max(split * across + 4, 50), _HEIGHT + 14, "backward", "left", BACKWARD)
    if plan.lower_bound_bytes < plan.arena_bytes:
        bound = plan.lower_bound_bytes * up
        chart.line(0, bound, _WIDTH + 4, bound, color=FAINT, style="dashed")
        chart.text(_WIDTH + 6, bound, "lower bound", "left")
    headline = (
        f"Arena {bytes_text(plan.arena_bytes)} · lower bound {bytes_text(plan.lower_bound_bytes)}"
        f" · without sharing or fusion {bytes_text(plan.unshared_bytes)}"
    )
    chart.text(0, _HEIGHT + 42, headline, "left", INK, size=13)
    left = 0.0
    for use in (use for use in _FILLS if any(tenancy.use == use for tenancy in found)):
        chart.box(left, -51, 10, 10, _FILLS[use])
        chart.text(left + 14, -46, use, "left")
        left += 30 + len(use) * _CHARACTER
    return chart.graph


def _fitting_label(tenancy: Tenancy, width: float, height: float) -> list[str]:
    shape = "workspace" if tenancy.value is None else shape_text(tenancy.value.shape)
    op = op_title(tenancy.node).rpartition(".")[2].removeprefix("broadcast_")
    lines = [clipped(tenancy.label), op, shape, tenancy.name]
    room = int((width - 4) / _CHARACTER)
    if room < min(len(lines[0]), 9):
        lines = [tenancy.name]
    else:
        lines[0] = clipped(lines[0], room)
    return [line for line in lines if len(line) <= room][: int(height / 11)]


def _ticks(limit: float, most: int) -> Iterator[float]:
    """Round numbers from 0 to `limit`."""
    gaps = (digit * 10.0**power for power in itertools.count(-1) for digit in (1, 2, 5))
    gap = next(gap for gap in gaps if gap * most >= limit and (gap >= 1 or limit > 1))
    return (round(index * gap, 1) for index in range(int(limit / gap) + 1))


class _Canvas:
    """Boxes, lines and text at given places, with y upwards."""

    def __init__(self) -> None:
        node = {"shape": "box", "fixedsize": "shape", "margin": "0", "fontname": FONT}
        self.graph = Digraph("memory", graph_attr={"pad": "0.2"}, node_attr=node)
        self._names = map("n{}".format, itertools.count())

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        lines: list[str] | None = None,
        **attrs: str,
    ) -> None:
        label = f"<{'<br/>'.join(map(escape, lines))}>" if lines else ""
        outline = "white" if min(width, height) > 3 else fill
        look = {"style": "filled", "fillcolor": fill, "color": outline, "penwidth": "0.6"}
        size = {"width": f"{width / 72:.4f}", "height": f"{height / 72:.4f}"}
        text = {"label": label, "fontsize": "9", "fontcolor": INK}
        self._place(x + width / 2, y + height / 2, **look, **size, **text, **attrs)

    def text(
        self, x: float, y: float, text: str, side: str = "", ink: str = LINE, size: int = 10
    ) -> None:
        """Text that is centred on the place, or has its left or right side there."""
        width = len(text) * size * 0.62
        shift, ending = {"left": (0.5, r"\l"), "right": (-0.5, r"\r"), "": (0, "")}[side]
        look = {"shape": "plaintext", "fontcolor": ink, "fontsize": str(size), "fixedsize": "true"}
        extent = {"width": f"{width / 72:.4f}", "height": "0.25"}
        self._place(x + shift * width, y, label=text + ending, **look, **extent)

    def line(self, x0: float, y0: float, x1: float, y1: float, **attrs: str) -> None:
        """A line that is horizontal or vertical: a box with no thickness."""
        size = {"width": f"{(x1 - x0) / 72:.4f}", "height": f"{(y1 - y0) / 72:.4f}"}
        fill = {"style": "filled", "fillcolor": attrs["color"], "penwidth": "0"}
        look = {"penwidth": "0.4"} if "style" in attrs else fill
        self._place((x0 + x1) / 2, (y0 + y1) / 2, label="", **size, **look, **attrs)

    def _place(self, x: float, y: float, **attrs: str) -> None:
        self.graph.node(next(self._names), pos=f"{x:.2f},{y:.2f}", **attrs)
