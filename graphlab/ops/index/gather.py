"""Reading and writing at positions that are data. No kernel ever goes out of range."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import DTypeError, IndexingError, ShapeError
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import (
    BOOL,
    FLOAT64,
    FLOATS,
    INT64,
    REALS,
    DType,
    accumulator_dtype,
    common_dtype,
    index_dtype,
    largest_exact,
)
from graphlab.ir.loops import identity
from graphlab.ir.lowering import Contest, Indexed, Move
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range, scalar, scalar_like
from graphlab.ops.pointwise.binary import remainder
from graphlab.ops.pointwise.clipping import clamp
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.shape.views import move_axis, replace_axis

Extreme = Literal["minimum", "maximum"]

_INDICES = integer(-3, 3, (2, 1), INT64), integer(0, 2, (4,), INT64)


def out_of_range(index: int, size: int, *, labels: bool = False) -> IndexingError:
    """The error for an index that names no element, or a label that names no class."""
    if labels:
        return IndexingError(f"the label {index} is none of the {size} classes, which count from 0")
    return IndexingError(f"the index {index} is out of range for an axis of size {size}")


def check_indices(
    indices: Sequence[Buffer], shape: Any, *, labels: bool = False
) -> tuple[Buffer, ...]:
    """The indices, if all are in range. CuPy would wrap around."""
    for index, size in zip(indices, shape, strict=False):
        for end in (int(index.min()), int(index.max())) if index.size else ():
            if not (0 if labels else -size) <= end < size:
                raise out_of_range(end, size, labels=labels)
    return tuple(indices)


def _flat(indices: Sequence[Buffer], shape: Any) -> Buffer:
    """One index into the leading axes, taken as one axis."""
    flat: Any = 0
    for index, size in zip(check_indices(indices, shape), shape, strict=False):
        flat = flat * size + np.where(index < 0, index + size, index)
    return flat


def _data_type(data: DType, *indices: DType) -> DType:
    common_dtype([INT64, *indices], [INT64])
    return data


def _gathered_shape(solver: Solver, data: Shape, *indices: Shape) -> Shape:
    if not 0 < len(indices) <= len(data):
        raise ShapeError(f"an array of rank {len(data)} cannot take {len(indices)} index arrays")
    return (*solver.broadcast(*indices), *data[len(indices) :])


@primitive(
    "_gl_gather",
    lowering=Indexed(scatters=False),
    flops="0",
    shape=_gathered_shape,
    dtypes=_data_type,
    samples=[sample((3, 2, 2), *_INDICES)],
)
def gather(data: Buffer, *indices: Buffer) -> Buffer:
    """NumPy's `data[indices]`: one int64 array for each leading axis."""
    return data[check_indices(indices, data.shape)]


@primitive(
    "_gl_gather_classes",
    lowering=Indexed(scatters=False, labels=True),
    flops="0",
    shape=_gathered_shape,
    dtypes=[INT64],
    constant=True,
    samples=[sample(integer(0, 9, (3,), INT64), integer(0, 3, (2, 4), INT64))],
)
def _gather_classes(data: Buffer, labels: Buffer) -> Buffer:
    """`data[labels]`, where a negative label is out of range."""
    return data[check_indices([labels], data.shape, labels=True)]


def checked_labels(labels: Value, classes: Size) -> Value:
    """The int64 `labels` themselves, after a check that each names one of so many classes."""
    return _gather_classes(integer_range(start=0, stop=classes), labels)


@primitive(
    "_gl_scatter_add",
    lowering=Indexed(scatters=True),
    flops=lambda out, data, *_: data.size,
    dtypes=_data_type,
    samples=[sample((2, 4, 2), *_INDICES, shape=(3, 2, 2))],
)
def scatter_add(data: Buffer, *indices: Buffer, shape: Shape) -> Buffer:
    """The adjoint of `gather`: zeros of `shape`, with `data` added at `indices`."""
    result = np.zeros_like(data, shape=shape, order="C")  # type: ignore[call-overload]
    rows, wide = _flat(indices, shape).ravel(), accumulator_dtype(data.dtype)
    width = math.prod(result.shape[len(indices) :])
    terms = data.astype(wide, copy=False).ravel()
    if not isinstance(data, np.ndarray):
        _at_by_sorting(np.add, result.ravel(), _elements(rows, width), terms)
    elif wide == data.dtype or result.size <= data.size:
        result = result.astype(wide, copy=False)
        np.add.at(result.ravel(), _elements(rows, width), terms)
    else:  # only the rows that are named need wide totals
        named, rows = np.unique(rows, return_inverse=True)
        totals = np.zeros((len(named), width), wide)
        np.add.at(totals.ravel(), _elements(rows, width), terms)
        result.reshape(-1, width)[named] = totals
    return result.astype(data.dtype, copy=False)


def write_at(move: Move, array: Buffer, update: Buffer, indices: Sequence[Buffer]) -> None:
    """Set `array[indices]` to `update`, or add that to it, in the host's memory."""
    places = check_indices(indices, array.shape)
    if move == "set":
        array[places] = update
    elif accumulator_dtype(array.dtype) == array.dtype or all(x.size == 1 for x in places):
        np.add.at(array, places, update)
    else:
        array += scatter_add.definition(update, *places, shape=array.shape)


def _elements(rows: Buffer, width: int) -> Buffer:
    """The flat indices of the rows' elements, at which NumPy adds several times faster."""
    if width == 1:
        return rows
    return (rows[:, None] * width + (np.ones_like(rows, shape=width).cumsum() - 1)).ravel()


def _at_by_sorting(combine: np.ufunc, neutral: Buffer, places: Buffer, terms: Buffer) -> None:
    """CuPy's `ufunc.at` takes few dtypes, and its order changes from run to run."""
    if not places.size:
        return
    order, reach = places.argsort(), 1
    places, totals = places[order], terms[order]
    while (same := places[reach:] == places[:-reach]).any():
        later = totals[reach:]
        later[...] = np.where(same, combine(later, totals[:-reach]), later)
        reach *= 2
    is_last = np.ones_like(places, bool)
    is_last[:-1] = places[1:] != places[:-1]
    neutral[places[is_last]] = totals[is_last]


@scatter_add.shape
def _scatter_shape(solver: Solver, data: Shape, *indices: Shape, shape: Shape) -> Shape:
    expected = _gathered_shape(solver, shape, *indices)
    solver.equal_shapes(data, expected, "the shape of data must match what the indices select")
    return shape


gather.gradient("data")(
    lambda grad, out, data, *indices: scatter_add(grad, *indices, shape=data.shape)
)
scatter_add.gradient("data")(lambda grad, out, data, *indices: gather(grad, *indices))


@primitive(
    "_gl_scatter_extreme",
    lowering=Contest(),
    flops=lambda out, data, *_: data.size,
    shape=_scatter_shape,
    dtypes=lambda data, *indices: common_dtype([_data_type(data, *indices)], (*REALS, BOOL)),
    samples=[sample((4, 2), integer(-1, 1, (4,), INT64), shape=(1, 2), combine="maximum")],
)
def scatter_extreme(data: Buffer, *indices: Buffer, shape: Shape, combine: Extreme) -> Buffer:
    """Like `scatter_add`, with the least or the greatest term. Where there is none, it loses."""
    neutral, ufunc = identity(combine, data.dtype), getattr(np, combine)
    result = np.full_like(data, neutral, shape=shape, order="C")  # type: ignore[call-overload]
    places = _elements(_flat(indices, shape).ravel(), math.prod(result.shape[len(indices) :]))
    at = ufunc.at if isinstance(data, np.ndarray) else functools.partial(_at_by_sorting, ufunc)
    at(result.ravel(), places, data.ravel())
    return result


@scatter_extreme.gradient("data")
def _extreme_gradient(grad: Value, out: Value, data: Value, *indices: Value, shape: Shape) -> Value:
    # Terms that tie share it.
    wins = gather(out, *indices).equal(data) | data.not_equal(data)
    ties = scatter_add(mask(wins, scalar_like(grad, value=1)), *indices, shape=shape)
    return mask(wins, gather(grad, *indices) / gather(clamp(ties, 1, math.inf), *indices))


def _writer_shape(solver: Solver, *indices: Shape, shape: Shape) -> Shape:
    _gathered_shape(solver, shape, *indices)
    if len(indices) != len(shape):
        raise ShapeError(f"the shape {shape} takes one index array for each axis")
    return shape


@primitive(
    "_gl_last_writer",
    lowering=Contest(),
    shape=_writer_shape,
    dtypes=[INT64],
    constant=True,
    samples=[sample(*_INDICES, shape=(3, 2))],
)
def last_writer(*indices: Buffer, shape: Shape) -> Buffer:
    """For each element of `shape`, the last flat position at which `indices` name it, or -1."""
    result = np.full_like(indices[0], -1, shape=shape, order="C")  # type: ignore[call-overload]
    flat = _flat(indices, shape).ravel()  # CuPy's `at` takes no tuple through NumPy
    np.maximum.at(result.ravel(), flat, np.ones_like(flat).cumsum() - 1)
    return result


def scatter(data: Value, indices: Sequence[Value], update: Value) -> Value:
    """`data` after `data[indices] = update`. Of repeated indices the last wins, gradient too."""
    leading, rest = data.shape[: len(indices)], data.shape[len(indices) :]
    count = math.prod(update.shape[: update.ndim - len(rest)])
    if count == 0:
        return data
    if count == 1:  # nothing repeats, so no search for the last writer is needed
        # Made from an index, it stays in a loop's body, where `control.writes` looks for it.
        one = scalar_like(indices[0], value=1).broadcast_to(update.shape[: update.ndim - len(rest)])
        named = scatter_add(one, *indices, shape=leading) > 0
        return where(named.reshape(leading + (1,) * len(rest)), update.reshape(rest), data)
    writer = last_writer(*indices, shape=leading)
    written = (writer >= 0).reshape(leading + (1,) * len(rest))
    return where(written, gather(update.reshape((count, *rest)), writer), data)


def positions(shape: Shape, axis: int) -> Value:
    """0, 1, 2, ... along one axis, in an array that broadcasts to `shape`."""
    size = shape[axis]
    return integer_range(start=0, stop=size).reshape(replace_axis((1,) * len(shape), axis, size))


@primitive(
    "_gl_unrounded",
    shape=lambda solver, index: index,
    ranks=same_rank,
    dtypes=FLOATS,
    constant=True,
    samples=[sample(integer(-3, 3, (4,)), size=5000)],
)
def _unrounded(index: Buffer, *, size: int) -> Buffer:
    """`index`, unless it points to where its dtype no longer tells the `size` places apart."""
    reach, limit = abs(index.astype(FLOAT64)), largest_exact(index.dtype)
    if (doubtful := (reach >= limit) & (reach <= size)).any():
        raise IndexingError(
            f"the index {int(reach[doubtful].max())} may have been rounded, because {index.dtype} "
            f"skips whole numbers past {limit}: use an integer dtype"
        )
    return index


def as_index(index: Value, size: Size, mode: str = "raise") -> Value:
    """Indices of any real dtype as int64. With "raise", `gather` does the checking."""
    if index.dtype.kind == "f":
        if isinstance(size, int) and size - 1 > largest_exact(index.dtype):
            index = _unrounded(index, size=size)
        # Casting what is out of range gives anything, so it is first made merely huge.
        wide = index.astype(FLOAT64)
        huge = scalar(value=2.0**62, dtype=FLOAT64)
        index = where(wide.equal(wide), clamp(wide, -(2.0**62), 2.0**62), huge)
    elif index.dtype == np.uint64:
        index = clamp(index, 0, 2**62)
    index = index.astype(INT64)
    if mode == "wrap":
        return remainder.with_scalar(index, scalar=size)
    return clamp(index, 0, size - 1) if mode == "clip" else index


def index_as(index: Value, size: Size, dtype: DType) -> Value:
    """Indices into an axis of this `size` as `dtype`, which must be able to hold them all."""
    if isinstance(size, int) and size - 1 > largest_exact(dtype):
        raise DTypeError(
            f"{dtype} cannot hold every index of an axis of size {size}: "
            "ask for a wider dtype, or use the function in mx.np"
        )
    return index.astype(dtype)


def with_indices(data: DType | None, **_: Any) -> list[DType | None]:
    """The default types of data and of the indices that go with it."""
    return [data, None if data is None else index_dtype(data)]


def take_along(data: Value, index: Value, axis: int) -> Value:
    """`numpy.take_along_axis`."""
    if index.ndim != data.ndim:
        raise ShapeError(f"the indices must have the rank {data.ndim}, not {index.ndim}")
    return gather(
        data, *[index if i == axis else positions(data.shape, i) for i in range(data.ndim)]
    )


def take_axis(data: Value, index: Value, axis: int) -> Value:
    """`numpy.take`."""
    taken, rank = gather(move_axis(data, axis, 0), index), index.ndim
    return taken.transpose(
        [*range(rank, rank + axis), *range(rank), *range(rank + axis, taken.ndim)]
    )
