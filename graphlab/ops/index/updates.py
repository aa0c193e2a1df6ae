"""`data.at[key]`: updates in which every repeat of an index counts, and sums by segment."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from graphlab.errors import DTypeError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import INT64, DType
from graphlab.ir.params import Scalar
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import inverse_order
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range, scalar, scalar_like
from graphlab.ops.index.gather import as_index, gather, scatter, scatter_add, scatter_extreme
from graphlab.ops.index.subscript import Key, assign, by_line, index, indexed_type, select
from graphlab.ops.pointwise import promoting
from graphlab.ops.pointwise.clipping import clamp
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.views import narrow, widen

Combine = Literal["set", "add", "multiply", "minimum", "maximum"]
Outside = Literal["raise", "clip", "drop"]
"""What becomes of an index that is out of range."""
_MOST_ROUNDS = 32
"""Enough doublings for any number of repeats of one index, where that is not yet known."""


def _counted_from_front(indices: Sequence[Value], shape: Shape) -> list[Value]:
    return [where(i < 0, i + size, i) for i, size in zip(indices, shape, strict=False)]


def _clipped(indices: Sequence[Value], shape: Shape) -> tuple[list[Value], Value]:
    """The nearest indices that are in range, and where all were so already."""
    given = _counted_from_front(indices, shape)
    nearest = [clamp(i, 0, size - 1) for i, size in zip(given, shape, strict=False)]
    return nearest, functools.reduce(operator.and_, map(Value.equal, given, nearest))


def _merged(shape: Shape, indices: Sequence[Value], rows: Value, combine: str) -> Value:
    """For each element, all that `rows` hold for it combined; else the neutral element."""
    if combine == "add":
        terms = rows.astype(INT64) if rows.dtype.kind == "b" else rows
        return scatter_add(terms, *indices, shape=shape).astype(rows.dtype)
    if combine != "multiply":
        return scatter_extreme(rows, *indices, shape=shape, combine=combine)
    front, rest = Checker().broadcast(*[i.shape for i in indices]), shape[len(indices) :]
    count, one = math.prod(front), scalar_like(rows, value=1)
    indices = [i.broadcast_to(front).reshape((count,)) for i in indices]
    rows = rows.reshape((count, *rest))
    if count not in (0, 1):
        places, *others = _counted_from_front(indices, shape)
        for place, size in zip(others, shape[1:], strict=False):
            places = places * size + place
        order = FUNCTIONS["np.argsort"](places)
        places, rows, *indices = (gather(x, order) for x in (places, rows, *indices))
        rows = _products_in_runs(rows, places)
    return scatter(one.broadcast_to(shape), indices, rows)  # the last of a run has it all


def _products_in_runs(rows: Value, places: Value) -> Value:
    """Each row times those before it that have its place. The reach doubles each round."""
    count, one = rows.shape[0], scalar_like(rows, value=1)
    numbers, flags = integer_range(start=0, stop=count), (count,) + (1,) * (rows.ndim - 1)
    for power in range((count - 1).bit_length() if isinstance(count, int) else _MOST_ROUNDS):
        back = clamp(numbers - 2**power, 0, count)
        same = (numbers >= 2**power) & gather(places, back).equal(places)
        rows = rows * where(same.reshape(flags), gather(rows, back), one)
    return rows


def _scattered(
    part: Value, indices: Sequence[Value], rows: Value, combine: str, mode: Outside
) -> Value:
    size = part.shape[0]
    if mode != "raise":
        indices, inside = _clipped(indices, part.shape)
    if mode == "drop":  # into one more row, which is then cut off
        first = where(inside, indices[0], scalar(value=size, dtype=INT64))
        longer = _scattered(
            widen(part, 0, 0, size + 1), [first, *indices[1:]], rows, combine, "raise"
        )
        return narrow(longer, 0, 0, size)
    if combine == "set":
        return scatter(part, indices, rows)
    merged: Value = getattr(promoting, combine)(part, _merged(part.shape, indices, rows, combine))
    return merged


def _updated_type(data: DType, value: DType, *arrays: DType, **_: Any) -> DType:
    if value.kind == "c" and data.kind != "c":
        raise DTypeError(f"an array of {data} cannot take values of {value}")
    return indexed_type(data, *arrays)


_ROWS = integer(-3, 3, (5,), INT64)


@composite(
    "_gl_update",
    shape=lambda solver, data, *others: data,
    dtypes=_updated_type,
    samples=[
        sample((3, 4), (2,), key=(-1, (None, None, -2)), combine="multiply"),
        sample((3, 4, 2), (5, 1), _ROWS, key=((0,), (), 1), combine="add"),
        sample((3, 2), (5, 2), _ROWS, key=((0,),), combine="minimum"),
        sample((2, 2), (5, 2), _ROWS, key=((0,),), combine="multiply", mode="drop"),
    ],
)
def update(
    data: Value, value: Value, *arrays: Value, key: Key, combine: Combine, mode: Outside = "raise"
) -> Value:
    """`data`, with `value` combined into `data[key]`. The result keeps the dtype of `data`."""
    keys = by_line(key, arrays) if mode == "raise" else None
    if keys and (combine not in ("set", "add") or keys[0] != key):
        select(data.shape, arrays, key)  # whose errors speak of the user's axes
        line = update(index(data, *arrays, key=keys[0]), value, key=keys[1], combine=combine)
        return assign(data, line, *arrays, key=keys[0])
    dtype = data.dtype
    if combine != "set" and not np.can_cast(value.dtype, dtype, "same_kind"):
        data = data.astype(np.result_type(dtype, value.dtype))
    value, selection = value.astype(data.dtype), select(data.shape, arrays, key)
    if selection.arrays:
        part = selection.window(data).transpose(selection.indexed_first)
        part = _scattered(part, selection.arrays, selection.as_rows(value), combine, mode)
        value = part.transpose(inverse_order(selection.indexed_first))
    elif combine == "add":
        return promoting.add(data, selection.embedded(data, value)).astype(dtype)
    elif combine != "set":
        value = getattr(promoting, combine)(selection.window(data), value)
    return selection.replaced(data, value).astype(dtype)


@composite(
    "_gl_index_within",
    dtypes=lambda data, *arrays, **_: indexed_type(data, *arrays),
    samples=[sample((2, 3), _ROWS, key=((0,),), mode=m, fill_value=2) for m in ("clip", "drop")],
)
def index_within(
    data: Value, *arrays: Value, key: Key, mode: Outside, fill_value: Scalar | None = None
) -> Value:
    """`data[key]`, where an index that is out of range is clipped, or gives `fill_value`."""
    selection = select(data.shape, arrays, key)
    part = selection.window(data).transpose(selection.indexed_first)
    if not selection.arrays:
        return part
    indices, inside = _clipped(selection.arrays, part.shape)
    taken = gather(part, *indices)
    if mode == "drop":
        if fill_value is None and data.dtype.kind not in "fc":
            raise DTypeError(f"{data.dtype} has no NaN, so it needs a fill_value")
        fill = scalar(value=math.nan if fill_value is None else fill_value, dtype=data.dtype)
        taken = where(inside.reshape(inside.shape + (1,) * (part.ndim - len(indices))), taken, fill)
    return taken.transpose(selection.result_order(taken.ndim))


def _segments_shape(solver: Solver, data: Shape, ids: Shape, *, num_segments: Size) -> Shape:
    if len(ids) > len(data):
        raise ShapeError("segment_ids cannot have more axes than data")
    solver.equal_shapes(ids, data[: len(ids)], "segment_ids must match the leading axes of data")
    return (num_segments, *data[len(ids) :])


@composite(
    "_gl_segments",
    shape=_segments_shape,
    dtypes=lambda data, ids, **_: indexed_type(data, ids),
    samples=[sample((5, 2), integer(-1, 4, (5,), INT64), num_segments=3)],
)
def segments(
    data: Value,
    segment_ids: Value,
    *,
    num_segments: Size,
    combine: Literal["add", "multiply", "minimum", "maximum"] = "add",
) -> Value:
    """The rows of `data` combined by their ids. Those whose id names no segment are left out."""
    ids = as_index(segment_ids, num_segments)
    ids = where((ids >= 0) & (ids < num_segments), ids, scalar_like(ids, value=num_segments))
    merged = _merged((num_segments + 1, *data.shape[ids.ndim :]), [ids], data, combine)
    return narrow(merged, 0, 0, num_segments)


update.title, index_within.title, segments.title = "x.at[...]", "x.at[...].get", "npx.segment_*"
