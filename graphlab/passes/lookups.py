"""Let loops read the rows that a gather picks from the table itself, so that none is copied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.graph import Entry, Node, constant, is_view, rewritten, topological
from graphlab.ir.lowering import Lookup
from graphlab.ir.trace import Tracer
from graphlab.ops.index import gather
from graphlab.passes.fuse import loop_space

_MIN_ROWS, _MIN_ROW_BYTES = 256, 64
"""The loop then runs along the rows, which shorter ones do not suit."""


def _rows_at(table: Buffer, offsets: Buffer) -> Buffer:
    return table[offsets // table[0].nbytes]


_lookup = make_op(
    "_gl_lookup",
    _rows_at,
    Lookup(),
    shape=lambda solver, table, offsets: (*offsets, table[1]),
    dtypes=lambda table, offsets: table,
    flops="0",
    paths=(),
)


def is_lookup(node: Node) -> bool:
    """Whether the node takes many rows of a stored matrix, and more than that has."""
    if node.op is not gather.gather or len(node.inputs) != 2 or node.inputs[0].ndim != 2:
        return False
    table, index = node.inputs
    rows, width = table.shape
    if not isinstance(rows, int) or not isinstance(width, int) or table.dtype.kind == "c":
        return False
    is_worth = index.size >= max(rows, _MIN_ROWS) and width * table.dtype.itemsize >= _MIN_ROW_BYTES
    return bool(rows and is_worth and not is_view(table.node))


def read_from_tables(outputs: Sequence[Entry], is_loop: Callable[[Node], bool]) -> list[Entry]:
    """An equivalent graph. It changes the gathers that only loops over their whole shape read."""
    needed = set(outputs)
    for node in topological(outputs):
        space = loop_space(node) if is_loop(node) else None
        needed.update(x for x in node.inputs if x.shape != space)

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node.outputs[0] in needed or not is_lookup(node):
            return node.with_inputs(inputs).outputs
        tracer.origin, (table, index) = node.origin, inputs
        # Picking the offsets checks the indices, as picking the rows would have.
        offsets = constant(np.arange(rows := table.sizes[0]) * (table.nbytes // rows))
        return [cast(Entry, _lookup(table, gather.gather(offsets, index)))]

    with Tracer(differentiable=False) as tracer:
        return rewritten(outputs, replace)
