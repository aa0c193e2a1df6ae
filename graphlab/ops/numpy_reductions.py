"""The reductions and running totals of `mx.np`, and MXNet's classic `norm`."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dtypes import (
    BOOL,
    FLOAT64,
    FLOATS,
    INT64,
    DType,
    Promoting,
    common_dtype,
    total_dtype,
)
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, nonzero, sample
from graphlab.ir.shape_rules import chosen_axes, normalize_axis, same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.elementwise.unary import absolute, sqrt, square
from graphlab.ops.index.gather import along
from graphlab.ops.linalg.norms import length
from graphlab.ops.reduce import running
from graphlab.ops.reduce.totals import (
    kept_ranks,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_sum,
    without_axes,
)
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.slicing import sliced
from graphlab.ops.shape.views import swap_axes


def _over(combine: Callable[..., Value], a: Value, axis: Axes | None, keepdims: bool) -> Value:
    axes = chosen_axes(axis, a.ndim)
    result = combine(a, axes=axes)
    return result if keepdims else result.reshape(without_axes(a.shape, axes))


def _options(name: str, result_type: Callable[..., DType], domain: Any = tuple) -> dict[str, Any]:
    return {
        "ranks": kept_ranks,
        "dtypes": Promoting(result_type),
        "doc": f"NumPy's `{name.split('_', 2)[2]}`.",
        "samples": [sample(domain((2, 3))), sample(domain((2, 3, 4)), axis=(0, -1), keepdims=True)],
    }


def _type_rule(function: Callable[..., Any]) -> Callable[..., DType]:
    """The dtype that was asked for, or else NumPy's."""
    known: dict[DType, DType] = {}

    def result_type(a: DType, *, dtype: DType | None = None, **_: Any) -> DType:
        if a not in known:
            known[a] = function(np.ones(1, a)).dtype
        return known[a] if dtype is None else dtype

    return result_type


def _total(name: str, combine: Callable[..., Value]) -> None:
    result_type = _type_rule(getattr(np, name.rpartition("_")[2]))

    @composite(name, **_options(name, result_type))
    def body(
        a: Value, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
    ) -> Value:
        return _over(combine, a.astype(result_type(a.dtype, dtype=dtype)), axis, keepdims)


def _plain(name: str, combine: Callable[..., Value], *aliases: str, **options: Any) -> None:
    short = name.split("_", 2)[2]
    function = getattr(np, short)
    implied = _options(name, _type_rule(lambda x: function(x, axis=0)), **options)

    @composite(name, paths=[f"np.{path}" for path in (short, *aliases)], **implied)
    def body(a: Value, *, axis: Axes | None = None, keepdims: bool = False) -> Value:
        return _over(combine, a, axis, keepdims)


def _count(a: Value, *, axes: Axes) -> Value:
    return reduce_sum(a.astype(BOOL).astype(INT64), axes=axes)


def _zeros_and_ones(shape: tuple[int, ...]) -> Any:
    return integer(0, 2, shape)


_total("_np_sum", reduce_sum)
_total("_np_prod", running.reduce_prod)
_total("_npi_mean", reduce_mean)
_plain("_np_max", reduce_max, "amax")
_plain("_np_min", reduce_min, "amin")
_plain("_npi_count_nonzero", _count, domain=_zeros_and_ones)
_plain("_np_any", lambda a, axes: _count(a, axes=axes) > 0, domain=_zeros_and_ones)
_plain(
    "_np_all", lambda a, axes: _count(~a.astype(BOOL), axes=axes).equal(0), domain=_zeros_and_ones
)


def _spread(name: str, *, root: bool) -> None:
    result_type = _type_rule(np.var)

    @composite(name, **_options(name, result_type))
    def body(
        a: Value,
        *,
        axis: Axes | None = None,
        dtype: DType | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        correction: float = 0,
    ) -> Value:
        if ddof and correction:
            raise ArgumentError("ddof and correction are two names for one parameter")

        def spread(x: Value, *, axes: Axes) -> Value:
            deviation = x - reduce_mean(x, axes=axes)
            freedom = math.prod(x.shape[i] for i in axes) - (ddof or correction)
            divisor = freedom if isinstance(freedom, dims.Dim) else max(freedom, 0)
            if root:
                total = length(deviation, axes=axes)
                return total / sqrt(scalar_like(total, value=divisor))
            squares = square(absolute(deviation) if x.dtype.kind == "c" else deviation)
            return reduce_sum(squares, axes=axes) / divisor

        result = result_type(a.dtype, dtype=dtype)
        wide = a.astype(np.result_type(a.dtype, result, np.float32))
        return _over(spread, wide, axis, keepdims).astype(result)


_spread("_npi_var", root=False)
_spread("_npi_std", root=True)


def _running(name: str, standard_name: str, scan: Op, initial: int) -> Op:
    short = name.rpartition("_")[2]
    result_type = _type_rule(getattr(np, short))

    @composite(
        name,
        paths=[f"np.{short}", f"np.{standard_name}"],
        dtypes=Promoting(result_type),
        doc=f"NumPy's `{short}`. With `include_initial` each line starts with {initial}.",
        samples=[sample((2, 3)), sample((3, 2), axis=0, include_initial=True)],
    )
    def body(
        a: Value,
        *,
        axis: int | None = None,
        dtype: DType | None = None,
        include_initial: bool = False,
    ) -> Value:
        a, axis = along(a.astype(result_type(a.dtype, dtype=dtype)), axis)
        totals = scan(swap_axes(a, axis, -1))
        return swap_axes(running.prepend(totals, initial) if include_initial else totals, axis, -1)

    return body


cumsum = _running("_npi_cumsum", "cumulative_sum", running.cumsum, 0)
_running("_npi_cumprod", "cumulative_prod", running.cumprod, 1)


@composite(
    "_np_cumsum",
    aliases=["cumsum"],
    paths=["cumsum"],
    dtypes=Promoting(lambda a, *, dtype, **_: total_dtype(a) if dtype is None else dtype),
    samples=[sample((2, 3), axis=0)],
)
def classic_cumsum(a: Value, *, axis: int | None = None, dtype: DType | None = None) -> Value:
    """The running sum along an axis; by default of all elements. It has the dtype of `sum`."""
    return cumsum(a, axis=axis, dtype=total_dtype(a.dtype) if dtype is None else dtype)


@composite(
    "_npi_diff",
    ranks=same_rank,
    dtypes=Promoting(lambda a, **_: a),
    samples=[sample((2, 4)), sample((4, 2), n=2, axis=0)],
)
def diff(a: Value, *, n: int = 1, axis: int = -1) -> Value:
    """The differences of order n between neighbours along an axis."""
    if n < 0:
        raise ArgumentError(f"n cannot be negative, and is {n}")
    before = [slice(None)] * normalize_axis(axis, a.ndim)
    for _ in range(min(n, size) if isinstance(size := a.shape[axis], int) else n):
        later, earlier = (sliced(a, [*before, part]) for part in (slice(1, None), slice(-1)))
        a = later.not_equal(earlier) if a.dtype == BOOL else later - earlier
    return a


def _norm_type(data: DType, *, out_dtype: DType | None, **_: Any) -> DType:
    return common_dtype([data], FLOATS) if out_dtype is None else out_dtype


@composite(
    "norm",
    ranks=kept_ranks,
    dtypes=Promoting(_norm_type),
    samples=[sample((2, 3)), sample(nonzero((2, 3)), ord=1, axis=0, keepdims=True)],
)
def norm(
    data: Value,
    *,
    ord: Literal[1, 2] = 2,
    axis: Axes | None = None,
    out_dtype: DType | None = None,
    keepdims: bool = False,
) -> Value:
    """The sum of magnitudes (`ord=1`) or the root of the sum of squares, over `axis`."""
    wide = data.astype(FLOAT64)  # the squares could overflow
    combine, terms = (reduce_sum, absolute(wide)) if ord == 1 else (length, wide)
    total = _over(combine, terms, axis or None, keepdims)
    result = total.reshape(at_least_1d(total.shape))
    return result.astype(_norm_type(data.dtype, out_dtype=out_dtype))
