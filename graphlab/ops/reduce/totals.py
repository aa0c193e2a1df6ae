"""Reductions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    BOOL,
    INT64,
    NUMBERS,
    REALS,
    DType,
    Promoting,
    SameType,
    TotalType,
    accumulator_dtype,
)
from graphlab.ir.lowering import Reduction
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import Ranks, chosen_axes, collapsed, normalize_axes, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.unary import at_least_float32, cast_like
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.views import state_broadcast


def reduction(name: str, combine: np.ufunc, dtypes: Sequence[DType]) -> Op:
    """Declare the primitive that combines elements by a ufunc."""
    method = {"add": "sum", "multiply": "prod"}.get(combine.__name__, combine.__name__[:3])

    def shape(solver: Solver, data: Shape, *, axes: Axes) -> Shape:
        axes = normalize_axes(axes, len(data))
        if combine.identity is None and any(data[axis] == 0 for axis in axes):
            raise ShapeError(f"an empty axis has no {combine.__name__}")
        return collapsed(data, axes)

    @primitive(
        name,
        lowering=Reduction(combine),
        shape=shape,
        ranks=same_rank,
        dtypes=dtypes,
        doc=f"NumPy's `{method}` over `axes`, which stay with size 1.",
        samples=[sample((3, 2, 19), axes=axes) for axes in [(0,), (2,), (0, 2), (0, 1, 2)]],
    )
    def kernel(data: Buffer, *, axes: Axes) -> Buffer:
        widened = {} if combine.identity is None else {"dtype": accumulator_dtype(data.dtype)}
        return getattr(data, method)(axis=axes, keepdims=True, **widened)

    return kernel


reduce_sum = reduction("_gl_sum", np.add, NUMBERS)
reduce_max = reduction("_gl_max", np.maximum, (*REALS, BOOL))
reduce_min = reduction("_gl_min", np.minimum, (*REALS, BOOL))
reduce_sum.gradient("data")(lambda grad, out, data: grad.broadcast_to(data.shape))


@reduce_max.gradient("data")
@reduce_min.gradient("data")
def _extreme_gradient(grad: Value, out: Value, data: Value, *, axes: Axes) -> Value:
    # Elements that tie share the gradient, so that it sums to that of a common shift.
    chosen, wide = data.equal(out), at_least_float32(grad)
    share = wide / reduce_sum(cast_like(chosen, wide), axes=axes)
    return mask(chosen, share.astype(grad.dtype))


def reduce_mean(data: Value, *, axes: Axes) -> Value:
    """The mean over `axes`, which stay with size 1."""
    count = math.prod(data.shape[axis] for axis in axes)
    is_narrow_integer = data.dtype.kind in "iu" and data.dtype.itemsize < INT64.itemsize
    terms = data.astype(INT64) if is_narrow_integer else at_least_float32(data)
    return (reduce_sum(terms, axes=axes) / count).astype(data.dtype)


def sum_along(x: Value, axis: int) -> Value:
    """The sum along one axis, which goes."""
    axes = (axis % x.ndim,)
    return reduce_sum(x, axes=axes).reshape(without_axes(x.shape, axes))


def without_axes(shape: Shape, axes: Sequence[int]) -> Shape:
    """The sizes of the other axes."""
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


@composite("_gl_sum_to", dtypes=NUMBERS, samples=[sample((2, 3, 4), shape=(3, 1))])
def sum_to(data: Value, *, shape: Shape) -> Value:
    """Undo a broadcast from `shape` by summing. Which sizes are 1 may be known only at bind."""
    padded = (1,) * (data.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != data.shape[axis])
    return (reduce_sum(data, axes=axes) if axes else data).reshape(shape)


@sum_to.shape
def _sum_to_shape(solver: Solver, data: Shape, *, shape: Shape) -> Shape:
    state_broadcast(solver, shape, data)
    return shape


sum_to.gradient("data")(lambda grad, out, data: grad.broadcast_to(data.shape))


def kept_ranks(ranks: Ranks, *, keepdims: bool) -> Ranks:
    """The rank rule of a reduction."""
    return same_rank(ranks) if keepdims else ranks


def legacy_reduction(
    name: str, meaning: str, reduce: Callable[..., Value], dtypes: SameType, **options: Any
) -> Op:
    """Declare a reduction with MXNet's parameters."""

    @composite(
        name,
        ranks=kept_ranks,
        dtypes=dtypes,
        doc=f"The {meaning} over `axis`: by default all axes, and with `exclude` the others.",
        samples=[
            sample((2, 3)),
            sample((2, 3, 4), axis=(0, -1), keepdims=True),
            sample((2, 3, 4), axis=1, exclude=True),
        ],
        **options,
    )
    def body(
        data: Value, *, axis: Axes | None = None, keepdims: bool = False, exclude: bool = False
    ) -> Value:
        given = normalize_axes(axis or (), data.ndim)
        axes = tuple(i for i in range(data.ndim) if not given or (i in given) != exclude)
        result = reduce(data.astype(dtypes(data.dtype)), axes=axes)
        return result if keepdims else result.reshape(at_least_1d(without_axes(data.shape, axes)))

    return body


legacy_reduction("sum", "sum", reduce_sum, TotalType(NUMBERS), aliases=["sum_axis"])
legacy_reduction("mean", "mean", reduce_mean, SameType(NUMBERS))
legacy_reduction("max", "largest element", reduce_max, SameType(REALS), aliases=["max_axis"])
legacy_reduction("min", "smallest element", reduce_min, SameType(REALS), aliases=["min_axis"])


def over_axes(combine: Callable[..., Value], a: Value, axis: Axes | None, keepdims: bool) -> Value:
    axes = chosen_axes(axis, a.ndim)
    result = combine(a, axes=axes)
    return result if keepdims else result.reshape(without_axes(a.shape, axes))


def numpy_options(
    name: str, result_type: Callable[..., DType], domain: Any = tuple
) -> dict[str, Any]:
    return {
        "ranks": kept_ranks,
        "dtypes": Promoting(result_type),
        "doc": f"NumPy's `{name.split('_', 2)[2]}`.",
        "samples": [sample(domain((2, 3))), sample(domain((2, 3, 4)), axis=(0, -1), keepdims=True)],
    }


def numpy_type_rule(function: Callable[..., Any]) -> Callable[..., DType]:
    """The dtype that was asked for, or else NumPy's."""
    known: dict[DType, DType] = {}

    def result_type(a: DType, *, dtype: DType | None = None, **_: Any) -> DType:
        if a not in known:
            known[a] = function(np.ones(1, a)).dtype
        return known[a] if dtype is None else dtype

    return result_type


def numpy_total(name: str, combine: Callable[..., Value]) -> None:
    result_type = numpy_type_rule(getattr(np, name.rpartition("_")[2]))

    @composite(name, **numpy_options(name, result_type))
    def body(
        a: Value, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
    ) -> Value:
        return over_axes(combine, a.astype(result_type(a.dtype, dtype=dtype)), axis, keepdims)


def _numpy_reduction(
    name: str, combine: Callable[..., Value], *aliases: str, **options: Any
) -> None:
    short = name.split("_", 2)[2]
    function = getattr(np, short)
    implied = numpy_options(name, numpy_type_rule(lambda x: function(x, axis=0)), **options)

    @composite(name, paths=[f"np.{path}" for path in (short, *aliases)], **implied)
    def body(a: Value, *, axis: Axes | None = None, keepdims: bool = False) -> Value:
        return over_axes(combine, a, axis, keepdims)


def _count(a: Value, *, axes: Axes) -> Value:
    return reduce_sum(a.astype(BOOL).astype(INT64), axes=axes)


def _zeros_and_ones(shape: tuple[int, ...]) -> Any:
    return integer(0, 2, shape)


numpy_total("_np_sum", reduce_sum)
numpy_total("_npi_mean", reduce_mean)
_numpy_reduction("_np_max", reduce_max, "amax")
_numpy_reduction("_np_min", reduce_min, "amin")
_numpy_reduction("_npi_count_nonzero", _count, domain=_zeros_and_ones)
_numpy_reduction("_np_any", lambda a, axes: _count(a, axes=axes) > 0, domain=_zeros_and_ones)
_numpy_reduction(
    "_np_all", lambda a, axes: _count(~a.astype(BOOL), axes=axes).equal(0), domain=_zeros_and_ones
)
