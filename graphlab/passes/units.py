"""A linear map's matrix, from its images of the unit vectors, in batches of bounded memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import cast

from graphlab.ir.dtypes import INT64
from graphlab.ir.graph import Entry, is_view, typed_variable
from graphlab.ir.subgraph import cut
from graphlab.ir.value import TensorType, Value
from graphlab.ops.control.bodies import like
from graphlab.ops.control.scan import scan
from graphlab.ops.creation.filled import integer_range
from graphlab.ops.shape.views import narrow
from graphlab.passes.batching import Items, batch

CHUNK_BYTES = 64 << 20
"""The most that the values for one batch of unit vectors may take, if none shared its memory."""


def images_of_units(
    space: Sequence[Value], linear: Callable[[Sequence[Value]], Sequence[Value]]
) -> list[list[Value]]:
    """For each value of `space`, what `linear` makes of its unit vectors, stacked in its shape."""
    *starts, total = itertools.accumulate([cast(int, x.size) for x in space], initial=0)
    parts = list(zip(space, starts, strict=True))
    index = typed_variable("index", TensorType((), INT64))
    units = [
        integer_range(start=at, stop=at + x.size).equal(index).astype(x.dtype).reshape(x.shape)
        for x, at in parts
    ]
    stacks = _for_each_index(index, total, cast(list[Entry], linear(units)))
    return [
        [narrow(J, 0, at, x.size).reshape(x.shape + J.shape[1:]) for J in stacks] for x, at in parts
    ]


def _for_each_index(index: Entry, total: int, outputs: Sequence[Entry]) -> list[Value]:
    """The outputs, stacked, for at least `total` values of `index`. Any more select nothing."""
    nodes = cut([index], outputs, like)[0].nodes
    stored = [node for node in nodes if node.op and not is_view(node)]
    row_bytes = sum(entry.nbytes for node in stored for entry in node.outputs)
    turns = min(-(-total * row_bytes // CHUNK_BYTES), total)

    def rows(indices: Value, size: int) -> list[Value]:
        return [y.stacked(size) for y in batch(outputs, {index: Items(indices, True)}, size)]

    if turns <= 1:
        return rows(integer_range(start=0, stop=total), total)
    size = -(-total // turns)
    chunk = typed_variable("indices", TensorType((size,), INT64))
    body, closed = cut([chunk], cast(list[Entry], rows(chunk, size)), like)
    chunks = integer_range(start=0, stop=turns * size).reshape((turns, size))
    found = scan.all(chunks, *closed, body=body, num_data=1, num_states=0, num_stacked=len(outputs))
    return [y.reshape((turns * size, *y.shape[2:])) for y in found]
