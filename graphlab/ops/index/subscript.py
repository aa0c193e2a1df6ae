"""NumPy's `data[key]` and `data[key] = value`, as pure ops.

A key is a tuple that JSON can hold. Each item is an integer, None for a new axis,
`(start, stop, step)` for a slice, `()` for an ellipsis, or `(k,)` for the op's k-th index array.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from graphlab.errors import DTypeError, IndexingError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size, never_negative
from graphlab.ir.dtypes import BOOL, INT64, DType, common_dtype
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import inverse_order
from graphlab.ir.solver import Checker
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.index.gather import as_index, gather, scatter
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.slicing import slice_bounds
from graphlab.ops.shape.views import embed, window

Item: TypeAlias = Size | tuple[Size | None, ...] | None
Key: TypeAlias = tuple[Item, ...]
ELLIPSIS: Item = ()
_WHOLE: Item = (None, None, None)


@dataclass(eq=False, repr=False)
class Selection:
    """A window, seen with the shape `shape`. Then `arrays` index the axes `axes` of that."""

    start: Shape
    count: Shape
    step: tuple[int, ...]
    shape: Shape
    axes: list[int]
    arrays: list[Value]
    place: int
    """Where the axes of the index arrays come in the result."""

    def window(self, data: Value) -> Value:
        if not self.is_whole(data):
            data = window(data, start=self.start, count=self.count, step=self.step)
        return data.reshape(self.shape)

    def is_whole(self, data: Value) -> bool:
        return self.count == data.shape and all(step == 1 for step in self.step)

    @property
    def indexed_first(self) -> list[int]:
        return self.axes + [axis for axis in range(len(self.shape)) if axis not in self.axes]

    def result_order(self, rank: int) -> list[int]:
        """The transposition from what `gather` gives to what NumPy does."""
        front = rank - len(self.shape) + len(self.axes)
        middle = front + self.place
        return [*range(front, middle), *range(front), *range(middle, rank)]

    def as_rows(self, value: Value) -> Value:
        """What is written to `data[key]`, laid out as `gather` would give it."""
        front = Checker().broadcast(*[array.shape for array in self.arrays])
        taken = front + tuple(self.shape[axis] for axis in self.indexed_first[len(self.axes) :])
        order = self.result_order(len(taken))
        value = _stretched(value, tuple(taken[axis] for axis in order))
        return value.transpose(inverse_order(order))

    def embedded(self, data: Value, value: Value) -> Value:
        """Zeros like `data`, with `value` in the window."""
        value = _stretched(value, self.shape).reshape(self.count)
        if self.is_whole(data):
            return value
        return embed(value, shape=data.shape, start=self.start, step=self.step)

    def replaced(self, data: Value, value: Value) -> Value:
        """`data` with `value` in the window."""
        if self.is_whole(data):
            return self.embedded(data, value)
        # Made from the data, it stays in a loop's body, where `control.writes` looks for it.
        inside = self.embedded(data, scalar_like(data, value=1).astype(BOOL))
        return where(inside, self.embedded(data, value), data)


def select(data: Shape, arrays: tuple[Value, ...], key: Key) -> Selection:
    """What a key picks from an array of the shape `data`."""
    spare = len(data) - sum(item is not None and item != ELLIPSIS for item in key)
    if spare < 0:
        raise IndexingError(f"{len(data) - spare} indices are too many for rank {len(data)}")
    if key.count(ELLIPSIS) > 1:
        raise IndexingError("an index can hold only one ellipsis")
    bounds: list[tuple[Size, Size, int]] = []
    shape: list[Size] = []
    indexed: dict[int, Value] = {}
    advanced: dict[int, int] = {}  # next to arrays, integers count too
    for position, item in enumerate(key if ELLIPSIS in key else (*key, ELLIPSIS)):
        axis = len(bounds)
        if item is None:
            shape.append(1)
        elif not isinstance(item, tuple):
            size = data[axis]
            if isinstance(item, int) and isinstance(size, int) and not -size <= item < size:
                raise IndexingError(f"the index {item} is out of range for axis {axis} of {data}")
            advanced[position] = len(shape)
            bounds.append((item + size if never_negative(-item - 1) else item, 1, 1))
        elif len(item) == 3 and isinstance(item[2], int | None):
            bounds.append(slice_bounds(slice(*item), data[axis]))
            shape.append(bounds[-1][1])
        else:
            if item:
                if len(item) > 1 or not isinstance(item[0], int) or not 0 <= item[0] < len(arrays):
                    raise IndexingError(f"{item} is neither a slice nor an index array")
                advanced[position] = len(shape)
                indexed[len(shape)] = as_index(arrays[item[0]], data[axis])
            whole = data[axis : axis + (1 if item else spare)]
            bounds += [(0, size, 1) for size in whole]
            shape += whole
    adjacent = advanced and max(advanced) - min(advanced) < len(advanced)
    start, count, step = zip(*bounds, strict=True) if bounds else ((), (), ())
    place = min(advanced.values()) if adjacent else 0
    return Selection(start, count, step, tuple(shape), [*indexed], [*indexed.values()], place)


def by_line(key: Key, arrays: Sequence[Value]) -> tuple[Key, Key] | None:
    """If the index arrays are 0-d, the key of the line that they pick, and the key within it.

    A loop can write a whole line in place, however little of it has changed.
    """
    if not arrays or any(array.ndim for array in arrays):
        return None
    picks = [item for item in key if isinstance(item, tuple) and len(item) == 1]
    line = (x if x in picks or x == ELLIPSIS else _WHOLE for x in key if x is not None)
    return tuple(line), tuple(item for item in key if item not in picks)


def indexed_type(data: DType, *arrays: DType) -> DType:
    """The dtype of data, if the index arrays have one that can index."""
    if wrong := [dtype for dtype in arrays if dtype.kind in "bc"]:
        raise DTypeError(f"an index array holds whole numbers, not {wrong[0]}")
    return data


@composite(
    "_gl_index",
    dtypes=indexed_type,
    samples=[
        sample((3, 4, 2), key=(-1, None, (None, None, -2))),
        sample((3, 4, 2), integer(-3, 3, (5,), INT64), key=((0,), (), 1)),
    ],
)
def index(data: Value, *arrays: Value, key: Key) -> Value:
    """`data[key]`."""
    selection = select(data.shape, arrays, key)
    part = selection.window(data)
    if not selection.arrays:
        return part
    taken = gather(part.transpose(selection.indexed_first), *selection.arrays)
    return taken.transpose(selection.result_order(taken.ndim))


def _stretched(value: Value, shape: Shape) -> Value:
    extra = max(value.ndim - len(shape), 0)
    if value.shape[:extra] == (1,) * extra:
        value = value.reshape(value.shape[extra:])
    return value.broadcast_to(shape)


@composite(
    "_gl_assign",
    dtypes=lambda data, value, *arrays: indexed_type(common_dtype([data, value]), *arrays),
    samples=[
        sample((3, 4), (2,), key=(-1, (None, None, -2))),
        sample((3, 4, 2), (5, 1), integer(-3, 3, (5,), INT64), key=((0,), (), 1)),
    ],
)
def assign(data: Value, value: Value, *arrays: Value, key: Key) -> Value:
    """What `data` is after `data[key] = value`."""
    selection = select(data.shape, arrays, key)
    if (keys := by_line(key, arrays)) and keys[0] != key:
        line = assign(index(data, *arrays, key=keys[0]), value, key=keys[1])
        return assign(data, line, *arrays, key=keys[0])
    if selection.arrays:
        part = selection.window(data).transpose(selection.indexed_first)
        value = scatter(part, selection.arrays, selection.as_rows(value))
        value = value.transpose(inverse_order(selection.indexed_first))
    return selection.replaced(data, value)


# Errors speak of what the user wrote.
index.title, assign.title = "indexing", "assignment to an array"
