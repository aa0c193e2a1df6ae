"""The ops of `mx.np` that make arrays, and evenly spaced values in both conventions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Dim, Size, maximum
from graphlab.ir.dtypes import FLOAT32, FLOAT64, DType, Promoting, accumulator_dtype
from graphlab.ir.params import Scalar
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import (
    FROM_PARAMETERS,
    band,
    check_counting,
    filling,
    given_type,
    integer_range,
    scalar,
)
from graphlab.ops.pointwise import scientific
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import absolute, cast_like, cos, exp, floor, sqrt
from graphlab.ops.shape import repeating
from graphlab.ops.shape.views import move_axis

_CREATION: dict[str, Any] = {"dtypes": given_type, "ignored": ["ctx", "order"], "constant": True}


_EMPTY = [sample(shape=(2, 0)), sample(shape=())]
zeros = filling("_npi_zeros", 0, paths=["np.zeros", "np.empty"], samples=_EMPTY, **_CREATION)
ones = filling("_npi_ones", 1, samples=[sample(shape=(2, 3), dtype="int32")], **_CREATION)
full = filling("_npi_full", None, paths=[], samples=[sample(shape=(2, 3), value=0.1)], **_CREATION)


@composite(
    "_npi_full_like",
    ignored=["ctx"],
    paths=[],
    ranks=same_rank,
    dtypes=Promoting(lambda a, *, dtype, **_: a if dtype is None else dtype),
    constant=True,
    samples=[sample((2, 3), fill_value=2)],
)
def full_like(a: Value, *, fill_value: Scalar, dtype: DType | None = None) -> Value:
    """`fill_value` in the shape of `a`, and by default in its dtype."""
    return full(shape=a.shape, value=fill_value, dtype=a.dtype if dtype is None else dtype)


@composite("_npi_eye", samples=[sample(N=3), sample(N=2, M=3, k=1)], **_CREATION)
def eye(*, N: Size, M: Size | None = None, k: Size = 0, dtype: DType = FLOAT32) -> Value:
    """An N x M matrix with ones on the k-th diagonal."""
    return band(rows=N, columns=N if M is None else M, low=k, high=k).astype(dtype)


@composite("_npi_identity", samples=[sample(n=3)], **_CREATION)
def identity(*, n: Size, dtype: DType = FLOAT32) -> Value:
    """The n x n identity matrix."""
    return eye(N=n, dtype=dtype)


def _count(start: Any, stop: Any, step: Any) -> Any:
    if step == 0 or any(isinstance(x, complex) for x in (start, stop, step)):
        raise ArgumentError("start, stop and step must be real, and step cannot be 0")
    if all(isinstance(x, int | Dim) for x in (start, stop, step)):
        count = -((start - stop) // step)
        return count if isinstance(count, Dim) else max(count, 0)
    steps = (stop - start) / step
    if isinstance(steps, Dim) or not math.isfinite(steps):
        raise ArgumentError(f"there is no whole number of steps of {step} from {start} to {stop}")
    return max(math.ceil(steps), 0)


@composite(
    "_npi_arange", samples=[sample(start=4), sample(start=1, stop=-1, step=-0.3)], **_CREATION
)
def arange(
    *, start: Scalar, stop: Scalar | None = None, step: Scalar = 1, dtype: DType = FLOAT32
) -> Value:
    """The values from `start` up to `stop`, `step` apart. Given alone, `start` is the stop."""
    start, stop = (0, start) if stop is None else (start, stop)
    steps = integer_range(start=0, stop=_count(start, stop, step))
    if dtype.kind in "iu":  # floats are rounded, as any other values of theirs are
        check_counting(start, step, steps.size, dtype)
    if isinstance(start, float) or isinstance(step, float):
        steps = steps.astype(FLOAT64)
    return (steps * step + start).astype(dtype)


@composite(
    "_arange",
    paths=["arange"],
    samples=[sample(start=1, stop=4, repeat=2, dtype="int32")],
    **_CREATION | {"ignored": ["ctx", "infer_range"]},
)
def classic_arange(
    *,
    start: Scalar,
    stop: Scalar | None = None,
    step: Scalar = 1,
    repeat: int = 1,
    dtype: DType = FLOAT32,
) -> Value:
    """The values from `start` up to `stop`, `step` apart, each `repeat` times."""
    return repeating.repeat(
        arange(start=start, stop=stop, step=step, dtype=dtype), repeats=(repeat,)
    )


@composite(
    "_npi_linspace",
    aliases=["_linspace"],
    paths=["np.linspace", "linspace"],
    samples=[sample(start=0, stop=1, num=4), sample(start=2, stop=-1, num=3, endpoint=False)],
    **_CREATION,
)
def linspace(
    *, start: Scalar, stop: Scalar, num: int = 50, endpoint: bool = True, dtype: DType = FLOAT32
) -> Value:
    """`num` evenly spaced values from `start` to `stop`."""
    wide = accumulator_dtype(dtype) if dtype.kind == "c" else FLOAT64
    steps, intervals = integer_range(start=0, stop=num), max(num - endpoint, 1)
    values = steps.astype(wide) * ((stop - start) / intervals) + start
    values = where(steps.equal(intervals), scalar(value=stop, dtype=wide), values)
    return (floor(values) if dtype.kind in "iu" else values).astype(dtype)


def _spanned_type(start: DType, stop: DType, *, dtype: DType | None = None, **_: Any) -> DType:
    return np.result_type(start, stop, 0.0) if dtype is None else dtype


@composite(
    "_gl_linspace_between",
    dtypes=Promoting(_spanned_type),
    samples=[sample((2,), (), num=4), sample((), (3,), num=2, endpoint=False, axis=-1)],
)
def linspace_between(
    start: Value,
    stop: Value,
    *,
    num: int = 50,
    endpoint: bool = True,
    dtype: DType | None = None,
    axis: int = 0,
) -> Value:
    """`linspace` between arrays, which broadcast. The values lie along a new `axis`."""
    own = _spanned_type(start.dtype, stop.dtype)
    first, last = (x.astype(own).reshape((*x.shape, 1)) for x in (start, stop))
    share = cast_like(linspace(start=0, stop=1, num=num, endpoint=endpoint, dtype=FLOAT64), first)
    values = move_axis(where(share.equal(1), last, first + (last - first) * share), -1, axis)
    if dtype is None:
        return values
    return (floor(values) if dtype.kind in "iu" else values).astype(dtype)


linspace_between.title = "np.linspace"


def _span(M: Size) -> Value:
    """M points from -1 to 1. A single one is 0."""
    steps = integer_range(start=0, stop=maximum(M, 0)) * 2 - (M - 1)
    intervals: Size = maximum(M - 1, 1)
    return steps.astype(FLOAT64) / intervals


def _window(name: str, profile: Callable[[Value], Value]) -> None:
    @composite(
        f"_npi_{name}", doc=f"NumPy's `{name}` window.", samples=[sample(M=5)], **FROM_PARAMETERS
    )
    def body(*, M: Size, dtype: DType = FLOAT32) -> Value:
        return profile(_span(M)).astype(dtype)


_window("hanning", lambda x: 0.5 + 0.5 * cos(x * math.pi))
_window("hamming", lambda x: 0.54 + 0.46 * cos(x * math.pi))
_window("blackman", lambda x: 0.42 + 0.5 * cos(x * math.pi) + 0.08 * cos(x * math.tau))
_window("bartlett", lambda x: 1 - absolute(x))


@composite("_npi_kaiser", samples=[sample(M=5, beta=3.0)], **FROM_PARAMETERS)
def kaiser(*, M: Size, beta: float, dtype: DType = FLOAT32) -> Value:
    """NumPy's `kaiser` window."""
    peak = scalar(value=abs(beta), dtype=FLOAT64)
    x = sqrt(1 - _span(M) ** 2) * peak
    return (scientific.i0e(x) / scientific.i0e(peak) * exp(x - peak)).astype(dtype)
