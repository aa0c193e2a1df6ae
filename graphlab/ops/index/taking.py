"""The users' ops that read or write at indices: `take`, `pick`, `one_hot` and their kin."""

from typing import Any, Literal

from graphlab.errors import DTypeError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOAT32, INT64, DType, Promoting
from graphlab.ir.params import Scalar
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import normalize_axis
from graphlab.ir.solver import Solver, Undecided
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range, scalar, scalar_like
from graphlab.ops.index.gather import as_index, gather, scatter, take_along, take_axis, with_indices
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.views import along, narrow, replace_axis

Mode = Literal["raise", "wrap", "clip"]


def _indexed_type(data: DType, indices: DType, **_: Any) -> DType:
    if indices.kind == "c":
        raise DTypeError(f"indices must be real, not {indices}")
    return data


@composite(
    "take",
    dtypes=_indexed_type,
    samples=[
        sample((4, 3), integer(-6, 6, (2, 2))),
        sample((2, 3), integer(-6, 6, (4,)), axis=-1, mode="wrap"),
    ],
)
def take(a: Value, indices: Value, *, axis: int = 0, mode: Mode = "clip") -> Value:
    """The slices of `a` at `indices` along an axis. `mode` treats those that are out of range."""
    axis = normalize_axis(axis, a.ndim)
    return take_axis(a, as_index(indices, a.shape[axis], mode), axis)


@composite("_npi_take", dtypes=_indexed_type, samples=[sample((2, 3), integer(-6, 6, (4,), INT64))])
def numpy_take(a: Value, indices: Value, *, axis: int | None = None, mode: Mode = "raise") -> Value:
    """NumPy's `take`."""
    a, axis = along(a, axis)
    return take(a, indices, axis=axis, mode=mode)


@composite(
    "_npi_take_along_axis",
    dtypes=_indexed_type,
    samples=[sample((2, 3), integer(-3, 3, (2, 4), INT64))],
)
def take_along_axis(arr: Value, indices: Value, *, axis: int | None = -1) -> Value:
    """NumPy's `take_along_axis`."""
    arr, axis = along(arr, axis)
    return take_along(arr, as_index(indices, arr.shape[axis]), axis)


@composite(
    "pick|choose_element_0index|npx.pick",
    dtypes=_indexed_type,
    samples=[
        sample((2, 3), integer(-1, 5, (2,))),
        sample((2, 3), integer(-4, 4, (1, 3)), axis=0, keepdims=True, mode="wrap"),
    ],
)
def pick(
    data: Value, index: Value, *, axis: int = -1, keepdims: bool = False, mode: Mode = "clip"
) -> Value:
    """One element of each line along `axis`. `index` has the shape of the other axes."""
    axis = normalize_axis(axis, data.ndim)
    index = as_index(index, data.shape[axis], mode).reshape(replace_axis(data.shape, axis, 1))
    picked = take_along(data, index, axis)
    return picked if keepdims else picked.reshape(at_least_1d(replace_axis(data.shape, axis)))


@pick.shape
def _pick_shape(solver: Solver, data: Shape, index: Shape, *, axis: int, keepdims: bool) -> Shape:
    axis = normalize_axis(axis, len(data))
    kept, dropped = replace_axis(data, axis, 1), replace_axis(data, axis)
    expected = kept if len(index) == len(kept) else dropped
    solver.equal_shapes(index, expected, "the shape of index must match the other axes of data")
    return kept if keepdims else at_least_1d(dropped)


@composite(
    "one_hot|npx.one_hot",
    dtypes=lambda indices, *, dtype: _indexed_type(dtype, indices),
    constant=True,
    samples=[sample(integer(-1, 5, (2, 3)), depth=4, on_value=2, off_value=-1)],
)
def one_hot(
    indices: Value,
    *,
    depth: Size,
    on_value: Scalar = 1.0,
    off_value: Scalar = 0.0,
    dtype: DType = FLOAT32,
) -> Value:
    """A new last axis, with `on_value` at each index. One that is out of range sets nothing."""
    index = as_index(indices, depth).reshape((*indices.shape, 1))
    on, off = scalar(value=on_value, dtype=dtype), scalar(value=off_value, dtype=dtype)
    return where(index.equal(integer_range(start=0, stop=depth)), on, off)


def _index_rows(indices: Value, shape: Shape) -> list[Value]:
    if not indices.ndim:
        raise ShapeError("indices cannot be 0-d")
    if not isinstance(count := indices.shape[0], int):
        raise Undecided("the first size of indices decides the rank, so it must be a number")
    if count > len(shape):
        raise ShapeError(f"{count} rows of indices are too many for the rank {len(shape)}")
    rows = (narrow(indices, 0, i, 1).reshape(indices.shape[1:]) for i in range(count))
    return list(map(as_index, rows, shape))


@composite(
    "gather_nd|npx.gather_nd",
    dtypes=Promoting(_indexed_type, with_indices),
    samples=[sample((3, 3, 2), integer(0, 3, (2, 4)))],
)
def gather_nd(data: Value, indices: Value) -> Value:
    """`data[indices[0], indices[1], ...]`."""
    result = gather(data, *_index_rows(indices, data.shape))
    return result.reshape(at_least_1d(result.shape))


@composite("batch_take", dtypes=_indexed_type, samples=[sample((3, 2), integer(-1, 3, (3,)))])
def batch_take(a: Value, indices: Value) -> Value:
    """`a[i, indices[i]]` for each row i. An index that is out of range is clipped."""
    return pick(a, indices)


@composite(
    "scatter_nd",
    dtypes=_indexed_type,
    samples=[sample((4, 2), integer(0, 3, (2, 4)), shape=(3, 3, 2))],
)
def scatter_nd(data: Value, indices: Value, *, shape: Shape) -> Value:
    """Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`. The last repeat wins."""
    rows = _index_rows(indices, shape)
    update = data.reshape(indices.shape[1:] + shape[len(rows) :])
    return scatter(scalar_like(data, value=0).broadcast_to(shape), rows, update)


@scatter_nd.shape
def _scatter_nd_shape(solver: Solver, data: Shape, indices: Shape, *, shape: Shape) -> Shape:
    selected = gather_nd.FInferShape(solver, [shape, indices], {})[0]
    solver.equal_shapes(data, selected, "the shape of data must match what the indices select")
    return shape


@composite(
    "_gl_roll",
    shape=lambda solver, a, shift: a,
    dtypes=_indexed_type,
    samples=[sample((2, 3), integer(-4, 4, (2,), INT64), axis=(0, -1))],
)
def roll_by(a: Value, shift: Value, *, axis: tuple[int, ...] | None = None) -> Value:
    """NumPy's `roll`, by shifts that are data."""
    x, axes = (a.reshape((a.size,)), (0,)) if axis is None else (a, axis)
    for k, line in enumerate(axes):
        line = normalize_axis(line, x.ndim)
        steps = narrow(shift.astype(INT64).broadcast_to((len(axes),)), 0, k, 1)
        sources = integer_range(start=0, stop=x.shape[line]) - steps
        x = take_axis(x, as_index(sources, x.shape[line], "wrap"), line)
    return x.reshape(a.shape)


roll_by.title = "np.roll"
