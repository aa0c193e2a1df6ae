"""Ops that take parts of an array."""

import itertools
from collections.abc import Sequence
from typing import Any

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Dim, Shape, Size
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.samples import sample
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.shape_rules import Ranks, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.shape.reshaping import at_least_1d, squeeze
from graphlab.ops.shape.views import narrow, rearrangement, replace_axis, window

MAX_PARTS = 100_000


def _from_end(index: Size) -> bool:
    return dims.never_negative(-index - 1)


def slice_bounds(part: slice, size: Size) -> tuple[Size, Size, int]:
    """The start, count and step that Python's slice has on an axis."""
    step = 1 if part.step is None else part.step
    if step == 0:
        raise ArgumentError("a slice's step cannot be 0")
    if not dims.names_in((part.start, part.stop, size)):
        taken = range(size)[part]  # type: ignore[arg-type]
        return taken.start, len(taken), step
    # Each end is clamped only on its own side: beyond the other one the slice is empty anyway.
    first, last = (0, size) if step > 0 else (-1, size - 1)
    low, high = (part.start, part.stop)[:: 1 if step > 0 else -1]
    low = first if low is None else dims.maximum(size + low, first) if _from_end(low) else low
    high = last if high is None else size + high if _from_end(high) else dims.minimum(high, last)
    length = high - low
    if is_np_shape() or not isinstance(length, Dim):  # otherwise there are no empty arrays
        length = dims.maximum(length, 0)
    return low if step > 0 else high, (length + abs(step) - 1) // abs(step), step


def sliced(x: Value, parts: Sequence[slice]) -> Value:
    """`x[parts]` as in NumPy. The ends of a slice may be Dims."""
    if len(parts) > x.ndim:
        raise ShapeError(f"{len(parts)} slices are too many for an array of rank {x.ndim}")
    pairs = itertools.zip_longest(parts, x.shape, fillvalue=slice(None))
    bounds = [slice_bounds(part, size) for part, size in pairs]  # type: ignore[arg-type]
    start, count, step = (tuple(bound[i] for bound in bounds) for i in range(3))
    return window(x, start=start, count=count, step=step)


@rearrangement(
    "slice|crop|npx.slice",
    samples=[
        sample((4, 5), begin=(1,), end=(None,)),
        sample((4, 5), begin=(-2, None), end=(9, 0), step=(None, -2)),
    ],
)
def slice_(
    data: Value,
    *,
    begin: tuple[Size | None, ...],
    end: tuple[Size | None, ...],
    step: tuple[int | None, ...] = (),
) -> Value:
    """`data[begin[0]:end[0]:step[0], ...]`, with Python's rules for None and negative indices."""
    if len(begin) != len(end) or len(step) not in (0, len(begin)):
        raise ArgumentError(f"begin, end and step must be equally long: {begin}, {end}, {step}")
    return sliced(data, [slice(*part) for part in itertools.zip_longest(begin, end, step)])


def _ends(size: Size, begin: Size | None, end: Size | None) -> list[Any]:
    given = (begin or 0, size if end is None else end)
    return [index + size if _from_end(index) else index for index in given]


@rearrangement(
    "slice_axis",
    samples=[sample((4, 5), axis=1, begin=1, end=-1), sample((4,), axis=-1, begin=-3, end=None)],
)
def slice_axis(data: Value, *, axis: int, begin: Size | None, end: Size | None = None) -> Value:
    """The elements from `begin` up to `end` along one axis. Both must lie within it."""
    axis = normalize_axis(axis, data.ndim)
    start, stop = _ends(data.shape[axis], begin, end)
    return narrow(data, axis, start, stop - start)


@slice_axis.shape
def _slice_axis_shape(
    solver: Solver, data: Shape, *, axis: int, begin: Size | None, end: Size | None
) -> Shape:
    axis = normalize_axis(axis, len(data))
    start, stop = _ends(data[axis], begin, end)
    solver.at_most(0, start, "0 must not exceed begin, counted from the front")
    solver.at_most(start, stop, "begin must not exceed end")
    solver.at_most(stop, data[axis], f"end must not exceed the size of axis {axis}")
    return replace_axis(data, axis, stop - start)


def part_names(*, num_outputs: int) -> list[str]:
    if not 0 < num_outputs <= MAX_PARTS:
        raise ArgumentError(f"num_outputs must be from 1 to {MAX_PARTS}, not {num_outputs}")
    return [f"output{i}" for i in range(num_outputs)] if num_outputs > 1 else ["output"]


def _split_ranks(ranks: Ranks, *, squeeze_axis: bool) -> Ranks:
    return ranks if squeeze_axis else same_rank(ranks)


@composite(
    "SliceChannel",
    paths=["split", "SliceChannel"],
    aliases=["split"],
    outputs=part_names,
    ranks=_split_ranks,
    dtypes=ALL_TYPES,
    samples=[sample((2, 6), num_outputs=3), sample((2, 3), num_outputs=2, axis=0, squeeze_axis=1)],
)
def split(
    data: Value, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False
) -> list[Value]:
    """Equal parts along an axis. With `squeeze_axis` they have size 1 there, and lose the axis."""
    axis = normalize_axis(axis, data.ndim)
    count = data.shape[axis] // num_outputs
    parts = [narrow(data, axis, i * count, count) for i in range(num_outputs)]
    if squeeze_axis:
        return [part.reshape(at_least_1d(replace_axis(data.shape, axis))) for part in parts]
    return parts


@split.shape
def _split_shape(
    solver: Solver, data: Shape, *, num_outputs: int, axis: int, squeeze_axis: bool
) -> list[Shape]:
    axis = normalize_axis(axis, len(data))
    if squeeze_axis:
        solver.equal(data[axis], num_outputs, f"the size of axis {axis} must match num_outputs")
        return [at_least_1d(replace_axis(data, axis))] * num_outputs
    count = solver.quotient(data[axis], num_outputs, f"the parts must add up to axis {axis}")
    return [replace_axis(data, axis, count)] * num_outputs


def _v2_names(*, indices: tuple[Size, ...], sections: int) -> list[str]:
    return part_names(num_outputs=sections or len(indices))


@composite(
    "_split_v2",
    outputs=_v2_names,
    ranks=_split_ranks,
    dtypes=ALL_TYPES,
    samples=[sample((2, 5), indices=(0, 1, 3)), sample((2, 3), axis=0, squeeze_axis=1, sections=2)],
)
def split_v2(
    data: Value,
    *,
    indices: tuple[Size, ...] = (),
    axis: int = 1,
    squeeze_axis: bool = False,
    sections: int = 0,
) -> Sequence[Value]:
    """So many equal `sections` of an axis, or else the parts that begin at `indices`."""
    if sections:
        return split.all(data, num_outputs=sections, axis=axis, squeeze_axis=squeeze_axis)
    ends = itertools.pairwise([*indices, None])
    parts = [slice_axis(data, axis=axis, begin=begin, end=end) for begin, end in ends]
    return [squeeze(part, axis=(axis,)) if squeeze_axis else part for part in parts]


@rearrangement(
    "_gl_split_at",
    outputs=lambda *, indices: part_names(num_outputs=len(indices) + 1),
    samples=[sample((2, 5), indices=(1, -2), axis=1)],
)
def split_at(ary: Value, *, indices: tuple[Size, ...], axis: int = 0) -> list[Value]:
    """The slices of an axis between the given indices."""
    before = [slice(None)] * normalize_axis(axis, ary.ndim)
    ends = itertools.pairwise([None, *indices, None])
    return [sliced(ary, [*before, slice(*pair)]) for pair in ends]
