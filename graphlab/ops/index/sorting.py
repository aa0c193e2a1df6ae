"""Sorting and searching. Sorts are stable, and NaN counts as the largest value."""

from typing import Any, Literal

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    BOOL,
    FLOAT32,
    INT64,
    REALS,
    DType,
    IndexType,
    Promoting,
    common_dtype,
    index_dtype,
)
from graphlab.ir.lowering import Ordering, Search, Sort
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar
from graphlab.ops.index.gather import index_as, positions, scatter_add, take_along
from graphlab.ops.pointwise.logic import where
from graphlab.ops.reduce.totals import reduce_max, reduce_min
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.views import along, flip, replace_axis, swap_axes

_ORDERED = (*REALS, BOOL)


def _index_type(*dtypes: DType, **_: Any) -> DType:
    for dtype in dtypes:
        common_dtype([dtype], _ORDERED)
    return INT64


def _order_shape(solver: Solver, data: Shape, *, count: int = 0) -> Shape:
    if not data:
        raise ShapeError("a scalar has no axis to sort")
    if count < 0:
        raise ArgumentError(f"the count cannot be negative, and is {count}")
    solver.at_most(count, data[-1], "k must not exceed the length of the axis")
    return (*data[:-1], count or data[-1])


@primitive(
    "_gl_argsort",
    lowering=Ordering(),
    shape=_order_shape,
    ranks=same_rank,
    dtypes=_index_type,
    constant=True,
    samples=[sample((2, 5)), sample((2, 30), count=3, descending=True)],
)
def _argsort(data: Buffer, *, count: int = 0, descending: bool = False) -> Buffer:
    """The indices that sort the last axis: the first `count` of them, or with 0 all."""
    if not data.size:
        return np.zeros_like(data[..., : count or None], INT64)
    order = np.argsort(data[..., ::-1] if descending else data, axis=-1, kind="stable")
    order = data.shape[-1] - 1 - order[..., ::-1] if descending else order
    return order[..., :count] if count else order


def _order(x: Value, axis: int, *, descending: bool, count: int = 0) -> Value:
    return swap_axes(_argsort(swap_axes(x, axis, -1), count=count, descending=descending), axis, -1)


@primitive(
    "_gl_sort",
    lowering=Sort(),
    shape="(..., n) -> (..., n)",
    dtypes=_ORDERED,
    samples=[sample((2, 5))],
)
def _sort(data: Buffer) -> Buffer:
    """The last axis in ascending order."""
    return np.sort(data, axis=-1) if data.size else data


@_sort.gradient("data")
def _sort_gradient(grad: Value, out: Value, data: Value) -> Value:
    rows = [positions(data.shape, axis) for axis in range(data.ndim - 1)]
    return scatter_add(grad, *rows, _argsort(data), shape=data.shape)


_SORTS = [sample((2, 5)), sample((3, 2), axis=None)]


@composite("_npi_argsort", dtypes=_index_type, ignored=["kind", "stable"], samples=_SORTS)
def numpy_argsort(a: Value, *, axis: int | None = -1, descending: bool = False) -> Value:
    """The indices that sort `a` along an axis; with None, all its elements."""
    return _order(*along(a, axis), descending=descending)


@composite("_npi_sort", dtypes=_ORDERED, ignored=["kind", "stable"], samples=_SORTS)
def numpy_sort(a: Value, *, axis: int | None = -1, descending: bool = False) -> Value:
    """`a` sorted along an axis; with None, all its elements."""
    a, axis = along(a, axis)
    lines = swap_axes(a, axis, -1)
    return swap_axes(flip(_sort(flip(lines))) if descending else _sort(lines), axis, -1)


@composite("argsort", dtypes=lambda data, *, dtype: dtype, constant=True, samples=_SORTS)
def argsort(
    data: Value, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = FLOAT32
) -> Value:
    """The indices that sort `data` along an axis; with None, all its elements."""
    x, axis = along(data, axis)
    return index_as(numpy_argsort(x, axis=axis, descending=not is_ascend), x.shape[axis], dtype)


@composite("sort", dtypes=_ORDERED, samples=_SORTS)
def sort(data: Value, *, axis: int | None = -1, is_ascend: bool = True) -> Value:
    """`data` sorted along an axis; with None, all its elements."""
    return numpy_sort(data, axis=axis, descending=not is_ascend)


def _top_types(data: DType, *, ret_typ: str, dtype: DType) -> list[DType]:
    return {"indices": [dtype], "both": [data, dtype]}.get(ret_typ, [data])


@composite(
    "topk|npx.topk",
    outputs=lambda *, ret_typ: ["output0", "output1"] if ret_typ == "both" else ["output"],
    dtypes=_top_types,
    samples=[sample((2, 5), k=2, ret_typ="both"), sample((3, 2), axis=None, ret_typ="mask")],
)
def topk(
    data: Value,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["value", "indices", "mask", "both"] = "indices",
    is_ascend: bool = False,
    dtype: DType = FLOAT32,
) -> list[Value]:
    """The k largest elements along an axis, or with `is_ascend` the smallest. k < 1 means all.

    The result is their values, their indices, both, or a mask that is 1 where they lie.
    """
    x, axis = along(data, axis)
    size = x.shape[axis]
    if isinstance(size, int) and k > size:
        raise ShapeError(f"k is {k}, but the axis has only {size} elements")
    if ret_typ == "mask":
        rank = _order(_order(x, axis, descending=not is_ascend), axis, descending=False)
        return [(rank < (k if k > 0 else size)).astype(data.dtype).reshape(data.shape)]
    top = _order(x, axis, descending=not is_ascend, count=max(k, 0))
    values = [] if ret_typ == "indices" else [take_along(x, top, axis)]
    return values if ret_typ == "value" else [*values, index_as(top, size, dtype)]


def _declare_search(name: str, meaning: str, extreme: Op) -> Op:
    options: dict[str, Any] = {
        "constant": True,
        "samples": [sample((2, 5)), sample((3, 2), axis=0, keepdims=True)],
        "doc": f"The index of the first {meaning} element along an axis; by default of all.",
    }

    @composite(f"_npi_{name}", dtypes=_index_type, **options)
    def search(a: Value, *, axis: int | None = None, keepdims: bool = False) -> Value:
        x, line = along(a, axis)
        found = x.equal(extreme(x, axes=(line,))) | x.not_equal(x)
        beyond = scalar(value=x.shape[line], dtype=INT64)
        first = reduce_min(where(found, positions(x.shape, line), beyond), axes=(line,))
        if keepdims:
            return first.reshape((1,) * a.ndim) if axis is None else first
        return first.reshape(replace_axis(x.shape, line))

    @composite(name, dtypes=IndexType(REALS), **options)
    def classic(data: Value, *, axis: int | None = None, keepdims: bool = False) -> Value:
        first = search(data, axis=axis, keepdims=keepdims)
        size = data.size if axis is None else data.shape[axis]
        return index_as(first.reshape(at_least_1d(first.shape)), size, index_dtype(data.dtype))

    @classic.shape
    def classic_shape(solver: Solver, data: Shape, **attrs: Any) -> Shape:
        # The body would be traced in float32, which refuses axes that other dtypes can index.
        return at_least_1d(search.FInferShape(solver, [data], attrs)[0])

    return classic


argmax = _declare_search("argmax", "largest", reduce_max)
_declare_search("argmin", "smallest", reduce_min)


@composite("argmax_channel", dtypes=IndexType(REALS), constant=True, samples=[sample((2, 3))])
def argmax_channel(data: Value) -> Value:
    """`argmax` along axis 1."""
    return argmax(data, axis=1)


def _searched_shape(solver: Solver, a: Shape, v: Shape) -> Shape:
    if len(a) != 1:
        raise ShapeError(f"the sorted array must be a vector, not of rank {len(a)}")
    return v


@primitive(
    "_npi_searchsorted",
    lowering=Search(),
    shape=_searched_shape,
    dtypes=Promoting(_index_type),
    constant=True,
    samples=[sample(Domain((6,), np.sort, None), (2, 3), side="right")],
)
def searchsorted(a: Buffer, v: Buffer, *, side: Literal["left", "right"] = "left") -> Buffer:
    """Where each element of `v` would be inserted to keep the vector `a` sorted."""
    return np.searchsorted(a, v, side)
