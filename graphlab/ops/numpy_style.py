"""The ops of `mx.np`: NumPy's names, dtype promotion and 0-d results, over the same primitives."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.errors import DTypeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, FLOAT32, DType, Promoting
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axes, same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops import arithmetic, creation, reduce, unary
from graphlab.ops.layout import fill_in_size


def _twin(name: str, ufunc: np.ufunc, op: Op) -> Op:
    """Declare `np.NAME`, which casts as `ufunc` does and then calls `op`."""

    def resolve(*dtypes: DType) -> tuple[DType, ...]:
        try:
            return ufunc.resolve_dtypes((*dtypes, None))
        except TypeError:
            raise DTypeError(f"it is not defined for {' and '.join(map(str, dtypes))}") from None

    def body(x1: Value, x2: Value | None = None) -> Value:
        operands = [x1] if x2 is None else [x1, x2]
        taken = resolve(*[x.dtype for x in operands])
        return op(*map(Value.astype, operands, taken))

    return composite(
        f"_npi_{name}",
        inputs=("x1", "x2") if ufunc.nin == 2 else ("x",),
        shape=lambda solver, *shapes: solver.broadcast(*shapes, equal_by_default=True),
        ranks=op.rank_rule,
        default_ranks=same_rank,
        dtypes=Promoting(lambda *dtypes: resolve(*dtypes)[-1]),
        paths=dict.fromkeys([f"np.{name}", f"np.{ufunc.__name__}"]),
        samples=op.samples[:1],
        doc=f"NumPy's `{ufunc.__name__}`.",
    )(body)


add, subtract, multiply, true_divide, power, maximum, minimum = (
    _twin(name, getattr(np, name), family.broadcast)
    for name, family in {
        "add": arithmetic.add,
        "subtract": arithmetic.subtract,
        "multiply": arithmetic.multiply,
        "true_divide": arithmetic.divide,
        "power": arithmetic.power,
        "maximum": arithmetic.maximum,
        "minimum": arithmetic.minimum,
    }.items()
)
for _op in (
    *(unary.negative, unary.absolute, unary.sign, unary.square, unary.sqrt),
    *(unary.exp, unary.expm1, unary.log, unary.log1p, unary.sin, unary.cos, unary.tanh),
):
    _twin(_op.name, getattr(np, _op.name), _op)


def _reduction(name: str, combine: Callable[..., Value]) -> Op:
    function = getattr(np, name.rpartition("_")[2])

    def result_type(a: DType, *, dtype: DType | None, **_: Any) -> DType:
        return np.dtype(function(np.ones(1, a)).dtype) if dtype is None else dtype

    @composite(
        name,
        ranks=reduce.kept_ranks,
        dtypes=Promoting(result_type),
        doc=f"NumPy's `{function.__name__}`.",
        samples=[sample((2, 3)), sample((2, 3, 4), axis=(0, -1), keepdims=True)],
    )
    def body(
        a: Value, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
    ) -> Value:
        axes = normalize_axes(range(a.ndim) if axis is None else axis, a.ndim)
        result = combine(a.astype(result_type(a.dtype, dtype=dtype)), axes=axes)
        return result if keepdims else result.reshape(reduce.without_axes(a.shape, axes))

    return body


_reduction("_np_sum", reduce.reduce_sum)
_reduction("_npi_mean", reduce.reduce_mean)
_reduction("_np_max", reduce.reduce_max)
_reduction("_np_min", reduce.reduce_min)


def _reshape_shape(solver: Solver, a: Shape, *, newshape: Shape) -> Shape:
    return fill_in_size(solver, newshape, math.prod(a))


@composite(
    "_np_reshape",
    shape=_reshape_shape,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), newshape=(-1, 2)), sample((1, 1), newshape=())],
)
def reshape(a: Value, *, newshape: Shape) -> Value:
    """The same elements in C order, under a shape in which one size may be -1."""
    return a.reshape(_reshape_shape(Checker(), a.shape, newshape=newshape))


_CREATION = {"dtypes": creation.given_type, "ignored": ["ctx"], "constant": True}


@composite("_npi_zeros", samples=[sample(shape=(2, 0)), sample(shape=())], **_CREATION)
def zeros(*, shape: Shape, dtype: DType = FLOAT32) -> Value:
    """An array of zeros."""
    return creation.scalar(value=0, dtype=dtype).broadcast_to(shape)


@composite("_npi_ones", samples=[sample(shape=(2, 3), dtype="int32")], **_CREATION)
def ones(*, shape: Shape, dtype: DType = FLOAT32) -> Value:
    """An array of ones."""
    return creation.scalar(value=1, dtype=dtype).broadcast_to(shape)


@composite("_npi_eye", samples=[sample(N=3), sample(N=2, M=3, k=1)], **_CREATION)
def eye(*, N: Size, M: Size | None = None, k: Size = 0, dtype: DType = FLOAT32) -> Value:
    """An N x M matrix with ones on the k-th diagonal."""
    return creation.band(rows=N, columns=N if M is None else M, low=k, high=k).astype(dtype)
