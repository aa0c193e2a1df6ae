"""Arrays made from nothing but their parameters, or the type of another array."""

import math
from typing import Any, Literal, cast

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import DTypeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Dim, Shape, Size, is_integral
from graphlab.ir.dtypes import (
    ALL_TYPES,
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    REALS,
    DType,
    Promoting,
    largest_exact,
)
from graphlab.ir.op import Op
from graphlab.ir.params import Scalar
from graphlab.ir.samples import sample
from graphlab.ir.shape_mode import read_unknowns
from graphlab.ir.shape_rules import normalize_axis, same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.views import toeplitz


def number(value: Scalar, dtype: DType) -> np.generic:
    """The value as an element of `dtype`. As in MXNet, integers truncate and wrap."""
    if dtype.kind in "iu":
        return cast(np.generic, np.uint64(int(cast(float, value)) % 2**64).astype(dtype))
    return cast(np.generic, dtype.type(value))


def check_number(value: Scalar, dtype: DType) -> DType:
    """Raise unless `number` can convert the value, and give the dtype back."""
    if (isinstance(value, complex) and dtype.kind != "c") or (
        isinstance(value, float) and dtype.kind in "iu" and not math.isfinite(value)
    ):
        raise DTypeError(f"the number {value} cannot be an element of the dtype {dtype}")
    return dtype


def given_type(*, dtype: DType) -> DType:
    """The type rule of an op that is told its dtype."""
    return dtype


FROM_PARAMETERS: dict[str, Any] = {"dtypes": given_type, "ignored": ["ctx"], "constant": True}


@primitive(
    "_gl_scalar",
    shape=lambda solver: (),
    dtypes=lambda *, value, dtype: check_number(value, dtype),
    samples=[sample(value=2.5, dtype="float64")],
)
def scalar(*, value: Scalar, dtype: DType) -> Buffer:
    """A 0-d array."""
    return number(value, dtype)


def _weak_type(like: DType, *, value: Scalar, widen: bool) -> DType:
    if isinstance(value, Dim):
        value = 0 if is_integral(value) else 0.0
    dtype = np.result_type(like, value)
    if dtype.kind not in "iu" or number(value, dtype).item() == value:
        return dtype
    if not widen:
        raise DTypeError(f"the integer {value} is out of range for {dtype}")
    return FLOAT64


@composite(
    "_gl_scalar_like",
    shape=lambda solver, like: (),
    dtypes=Promoting(_weak_type),
    constant=True,
    samples=[sample((2, 3), value=0.1)],
)
def scalar_like(like: Value, *, value: Scalar, widen: bool = False) -> Value:
    """A 0-d array of the dtype that a Python number takes next to `like` in NumPy.

    An integer that does not fit is an error, or with `widen` a float64.
    """
    return scalar(value=value, dtype=_weak_type(like.dtype, value=value, widen=widen))


scalar_like.title = "a Python number"


def one_for_zero(x: Value) -> Value:
    """x with 1 in place of each 0, for a quotient or a root whose limit there is taken apart."""
    return where(x.equal(0), scalar_like(x, value=1), x)


@primitive(
    "_gl_range",
    shape=lambda solver, *, start, stop: (stop - start,),
    dtypes=lambda: INT64,
    samples=[sample(start=-2, stop=3)],
)
def integer_range(*, start: Size, stop: Size) -> Buffer:
    """The integers from `start` up to `stop`."""
    return np.arange(start, stop, dtype=INT64)  # type: ignore[arg-type]


@composite(
    "_gl_band",
    dtypes=lambda: BOOL,
    constant=True,
    samples=[sample(rows=3, columns=4, low=0, high=1), sample(rows=2, columns=2, high=0)],
)
def band(*, rows: Size, columns: Size, low: Size | None = None, high: Size | None = None) -> Value:
    """The matrix that is true at (i, j) where low <= j - i <= high.

    It is a view of one vector, so it takes no memory to speak of.
    """
    offsets = integer_range(start=-rows, stop=columns)
    inside = (offsets >= (-rows if low is None else low)) & (
        offsets <= (columns if high is None else high)
    )
    return toeplitz(inside, rows=rows)


def on_diagonal(order: Size) -> Value:
    """The square matrix that is true on its diagonal."""
    return band(rows=order, columns=order, low=0, high=0)


@composite(
    "_eye",
    paths=["eye"],
    samples=[sample(N=3), sample(N=2, M=4, k=1, dtype="float64"), sample(N=3, k=-1, dtype="int32")],
    **FROM_PARAMETERS,
)
def eye(*, N: Size, M: Size = 0, k: Size = 0, dtype: DType = FLOAT32) -> Value:
    """An N x M matrix with ones on the k-th diagonal. M = 0 means N."""
    return band(rows=N, columns=M or N, low=k, high=k).astype(dtype)


def filled_shape(solver: Solver, *, shape: Shape) -> Shape:
    """A size written as unknown is inferred from where the array is used."""
    if isinstance(solver, Checker):
        return shape
    return tuple(solver.unknown() if size is None else size for size in read_unknowns(shape) or ())


_FILLED = {"shape": filled_shape, **FROM_PARAMETERS}


def filling(name: str, value: int | None, **options: Any) -> Op:
    """Declare an op that fills an array with 0 or 1, or for None with a parameter."""

    def given(*, shape: Shape, value: Scalar, dtype: DType = FLOAT32) -> Value:
        """An array in which every element is `value`."""
        return scalar(value=value, dtype=dtype).broadcast_to(shape)

    def fixed(*, shape: Shape, dtype: DType = FLOAT32) -> Value:
        return scalar(value=value, dtype=dtype).broadcast_to(shape)

    fixed.__doc__ = f"An array of {'ones' if value else 'zeros'}."
    return composite(name, **options)(given if value is None else fixed)


full = filling("_full", None, samples=[sample(shape=(2, 3), value=-3, dtype="int64")], **_FILLED)
zeros = filling("_zeros", 0, paths=["zeros"], samples=[sample(shape=(2, 3))], **_FILLED)
ones = filling("_ones", 1, paths=["ones"], samples=[sample(shape=(4,), dtype="float64")], **_FILLED)

_LIKE = {"dtypes": ALL_TYPES, "ranks": same_rank, "constant": True, "samples": [sample((2, 3))]}


@composite("zeros_like", **_LIKE)
def zeros_like(data: Value) -> Value:
    """Zeros with the shape and dtype of `data`."""
    return scalar(value=0, dtype=data.dtype).broadcast_to(data.shape)


@composite("ones_like", **_LIKE)
def ones_like(data: Value) -> Value:
    """Ones with the shape and dtype of `data`."""
    return scalar(value=1, dtype=data.dtype).broadcast_to(data.shape)


def check_counting(start: Scalar, step: Scalar, count: Size, dtype: DType) -> None:
    """Raise if `count` whole numbers from `start`, `step` apart, would wrap or be rounded."""
    if not (isinstance(start, int | float) and isinstance(step, int | float)):
        return
    if not isinstance(count, int) or not count or start % 1 or step % 1:
        return
    high = largest_exact(dtype)
    low = {"u": 0, "i": -high - 1}.get(dtype.kind, -high)
    for end in int(start), int(start) + int(step) * (count - 1):
        if not low <= end <= high:
            raise DTypeError(f"{dtype} cannot count to {end}: use a wider dtype")


def _counted_shape(solver: Solver, data: Shape, *, axis: int | None) -> Shape:
    return data if axis is None else (data[normalize_axis(axis, len(data))],)


@composite(
    "_contrib_arange_like|_npx_arange_like",
    shape=_counted_shape,
    dtypes=REALS,
    ignored=["ctx"],
    constant=True,
    samples=[sample((2, 3), start=1, step=2), sample((2, 4), axis=-1)],
)
def arange_like(
    data: Value,
    *,
    start: float = 0,
    step: float = 1,
    repeat: Literal[1] = 1,
    axis: int | None = None,
) -> Value:
    """start, start + step and so on, in the shape of `data` or as long as one of its axes."""
    shape = _counted_shape(Checker(), data.shape, axis=axis)
    check_counting(start, step, math.prod(shape), data.dtype)
    counts = integer_range(start=0, stop=math.prod(shape)).astype(FLOAT64)
    return (counts * step + start).astype(data.dtype).reshape(shape)


_MEASURE = {"dtypes": lambda data: INT64, "constant": True, "samples": [sample((2, 3))]}


@composite("size_array", **_MEASURE)
def size_array(data: Value) -> Value:
    """The number of elements, in a vector."""
    return scalar(value=data.size, dtype=INT64).reshape((1,))


@composite("shape_array|npx.shape_array", **_MEASURE)
def shape_array(data: Value) -> Value:
    """The shape, as a vector."""
    axes = integer_range(start=0, stop=data.ndim)
    return sum((axes.equal(i).astype(INT64) * n for i, n in enumerate(data.shape)), start=axes * 0)
