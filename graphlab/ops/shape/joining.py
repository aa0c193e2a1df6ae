"""Ops that put arrays side by side."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir.declare import composite, library_call
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, DType, Promoting
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.shape.reshaping import expand_dims, one_more_axis
from graphlab.ops.shape.views import along, narrow, replace_axis


@library_call(
    "Concat",
    flops="0",
    paths=["concat", "Concat"],
    aliases=["concat"],
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), (2, 1), (2, 2)), sample((2, 3), (4, 3), dim=-2)],
)
def concat(lib: Library, out: Buffer, *data: Buffer, dim: int = 1) -> None:
    """The arrays joined along the axis `dim`. Their other sizes must agree."""
    start, joined = 0, out.swapaxes(0, dim)
    for part in data:
        lib.copy(part.swapaxes(0, dim), joined[start : start + part.shape[dim]])
        start += part.shape[dim]


@concat.shape
def _concat_shape(solver: Solver, *data: Shape, dim: int) -> Shape:
    first = data[0]
    axis = normalize_axis(dim, len(first))
    for other in data[1:]:
        if len(other) != len(first):
            raise ShapeError(f"the operands must have one rank, not {len(first)} and {len(other)}")
        reason = f"the operands must match on every axis but {axis}"
        solver.equal_shapes(replace_axis(first, axis), replace_axis(other, axis), reason)
    return replace_axis(first, axis, sum(shape[axis] for shape in data))


@concat.gradients
def _concat_gradients(
    needed: tuple[bool, ...], grad: Value, out: Value, *data: Value, dim: int
) -> list[Value | None]:
    sizes = [part.shape[dim] for part in data]
    starts = itertools.accumulate(sizes[:-1], initial=0)
    return [
        narrow(grad, dim % grad.ndim, start, size) if need else None
        for need, start, size in zip(needed, starts, sizes, strict=True)
    ]


@composite(
    "stack", ranks=one_more_axis, dtypes=ALL_TYPES, samples=[sample((2, 3), (2, 3), axis=-1)]
)
def stack(*data: Value, axis: int = 0) -> Value:
    """Arrays of one shape, joined along a new axis."""
    return concat(*(expand_dims(part, axis=axis) for part in data), dim=axis)


def _joined_type(*dtypes: DType, **_: Any) -> DType:
    return np.result_type(*dtypes)


def promoted(arrays: tuple[Value, ...]) -> list[Value]:
    dtype = _joined_type(*{array.dtype for array in arrays})
    return [array.astype(dtype) for array in arrays]


PROMOTING: dict[str, Any] = {"dtypes": Promoting(_joined_type)}


@composite(
    "_npi_concatenate|np.concat",
    ranks=lambda ranks, *, axis: ranks if axis is None else same_rank(ranks),
    samples=[sample((2, 3), (1, 3)), sample((2, 3), (2,), axis=None)],
    **PROMOTING,
)
def concatenate(*data: Value, axis: int | None = 0) -> Value:
    """A sequence of arrays joined along an axis; with None, all their elements."""
    return concat(*[along(x, axis)[0] for x in promoted(data)], dim=axis or 0)


@composite("_npi_stack", ranks=one_more_axis, samples=[sample((2, 3), (2, 3), axis=1)], **PROMOTING)
def numpy_stack(*data: Value, axis: int = 0) -> Value:
    """A sequence of arrays of one shape, joined along a new axis."""
    return stack(*promoted(data), axis=axis)


def _stacking(name: str, padded: Callable[[Value], Shape], axis: int) -> None:
    @composite(f"_npi_{name}", doc=f"NumPy's `{name}`.", samples=[sample((3,), (3,))], **PROMOTING)
    def body(*data: Value) -> Value:
        parts = [x.reshape(padded(x)) for x in data]
        return concatenate(*parts, axis=min(axis, parts[0].ndim - 1))


_stacking("vstack", lambda x: (1,) * (2 - x.ndim) + x.shape, 0)
_stacking("hstack", lambda x: x.shape or (1,), 1)
_stacking("column_stack", lambda x: x.shape + (1,) * (2 - x.ndim), 1)
