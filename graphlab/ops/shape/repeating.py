"""Ops that repeat elements, and those that take their shape from a second array."""

import itertools
from typing import Any

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, Promoting
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axes
from graphlab.ir.value import Value
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import along, narrow, rearrangement, replace_axis, window


def _repeated(x: Value, axis: int, times: Size, *, whole: bool) -> Value:
    """Each element along an axis several times in a row, or else the whole axis."""
    size, order = x.shape[axis], 1 if whole else -1
    split = x.reshape(replace_axis(x.shape, axis, *(1, size)[::order]))
    stretched = split.broadcast_to(replace_axis(x.shape, axis, *(times, size)[::order]))
    return stretched.reshape(replace_axis(x.shape, axis, times * size))


@composite(
    "repeat|np.repeat",
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), repeats=2), sample((2, 3), repeats=(2, 0, 1), axis=-1)],
)
def repeat(data: Value, *, repeats: Shape, axis: int | None = None) -> Value:
    """Each element along an axis `repeats` times: one count for all, or one for each."""
    x, axis = along(data, axis)
    if len(repeats) == 1:
        return _repeated(x, axis, repeats[0], whole=False)
    x = x.reshape(replace_axis(x.shape, axis, len(repeats)))  # which states that they match
    parts = [_repeated(narrow(x, axis, i, 1), axis, n, whole=True) for i, n in enumerate(repeats)]
    return concat(*parts, dim=axis) if parts else x


@composite("tile|np.tile", dtypes=ALL_TYPES, samples=[sample((2, 3), reps=(2, 1, 2))])
def tile(data: Value, *, reps: Shape) -> Value:
    """The whole array repeated along each axis. The shape or `reps` is padded with leading 1s."""
    data = data.reshape((1,) * (len(reps) - data.ndim) + data.shape)
    for axis, times in enumerate(reps, start=data.ndim - len(reps)):
        data = _repeated(data, axis, times, whole=True)
    return data


def _resized(shape: Shape, axes: Axes, sizes: Shape) -> Shape:
    if len(axes) != len(sizes):
        raise ArgumentError(f"there are {len(sizes)} sizes for the axes {axes}")
    changed = dict(zip(normalize_axes(axes, len(shape)), sizes, strict=True))
    return tuple(itertools.starmap(changed.get, enumerate(shape)))


@rearrangement(
    "broadcast_axis",
    aliases=["broadcast_axes"],
    samples=[sample((1, 2, 1), axis=(0, 2), size=(2, 3))],
)
def broadcast_axis(data: Value, *, axis: Axes = (), size: Shape = ()) -> Value:
    """Axes of size 1 stretched to the given sizes."""
    return data.broadcast_to(_resized(data.shape, axis, size))


_LIKE: dict[str, Any] = {"dtypes": Promoting(lambda data, like, **_: data)}


@composite("broadcast_like", samples=[sample((1, 3), (2, 3))], **_LIKE)
def broadcast_like(
    lhs: Value, rhs: Value, *, lhs_axes: Axes | None = None, rhs_axes: Axes | None = None
) -> Value:
    """`lhs` broadcast to the shape of `rhs`, or only its `lhs_axes` to the sizes of `rhs_axes`."""
    if lhs_axes is None and rhs_axes is None:
        return lhs.broadcast_to(rhs.shape)
    sizes = tuple(rhs.shape[axis] for axis in normalize_axes(rhs_axes or (), rhs.ndim))
    return lhs.broadcast_to(_resized(lhs.shape, lhs_axes or (), sizes))


@composite(
    "reshape_like|npx.reshape_like",
    samples=[sample((2, 3), (6,)), sample((6, 2), (4, 2, 3), lhs_end=1, rhs_begin=-2)],
    **_LIKE,
)
def reshape_like(
    lhs: Value,
    rhs: Value,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Value:
    """`lhs` with a range of its sizes, by default all, replaced by a range of those of `rhs`."""
    shape = list(lhs.shape)
    shape[lhs_begin:lhs_end] = rhs.shape[rhs_begin:rhs_end]
    return lhs.reshape(tuple(shape))


@composite("slice_like", samples=[sample((3, 4), (2, 3), axes=-1)], **_LIKE)
def slice_like(data: Value, shape_like: Value, *, axes: Axes = ()) -> Value:
    """The front of `data` along `axes`, by default all, with the sizes of `shape_like`."""
    axes = normalize_axes(axes or range(data.ndim), data.ndim)
    sizes = tuple(shape_like.shape[axis] for axis in normalize_axes(axes, shape_like.ndim))
    count = _resized(data.shape, axes, sizes)
    return window(data, start=(0,) * data.ndim, count=count, step=(1,) * data.ndim)
