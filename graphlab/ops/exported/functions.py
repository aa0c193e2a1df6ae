"""Functions that `mx.np` has under another op's name, or builds from several ops."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError, IndexingError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, BOOL, FLOAT32, FLOATS, INT32, DType, Promoting
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.samples import boolean, nonzero, positive, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.solver import Undecided
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import given_type, scalar, scalar_like
from graphlab.ops.creation.ranges import linspace
from graphlab.ops.index.gather import positions
from graphlab.ops.index.subscript import assign
from graphlab.ops.linalg.diagonals import diag
from graphlab.ops.linalg.eig import eigvals
from graphlab.ops.linalg.least_squares import pinv
from graphlab.ops.linalg.norms import norm
from graphlab.ops.nn.padding import numpy_pad
from graphlab.ops.pointwise import logic, promoting
from graphlab.ops.pointwise.unary import at_least_float32
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.slicing import split_v2
from graphlab.ops.shape.views import along, narrow, replace_axis

Bounds = tuple[int | None, ...]


def _op(name: str, *inputs: Any, **attrs: Any) -> Callable[[Callable[..., Any]], Op]:
    """Declare an op that has no function, with one sample."""
    options = {"dtypes": FLOATS} | attrs.pop("options", {})
    return composite(name, paths=(), samples=[sample(*inputs, **attrs)], **options)


def _at_least(rank: int, data: Value) -> Value:
    shape = (1,) * (min(rank, 2) - data.ndim) + data.shape
    return data.reshape(shape + (1,) * (rank - len(shape)))


def _declare_at_least(rank: int) -> None:
    options = {"dtypes": ALL_TYPES, "ignored": ["num_args"], "doc": f"`np.atleast_{rank}d`."}
    _op(f"_np_atleast_{rank}d", (2,), options=options)(lambda data: _at_least(rank, data))


for _rank in (1, 2, 3):
    _declare_at_least(_rank)


@_op("_npi_dstack", (2,), (2,), options={"dtypes": ALL_TYPES})
def dstack(*data: Value) -> Value:
    """The arrays joined along their third axis."""
    return concat(*(_at_least(3, x) for x in data), dim=2)


@_op("_np_diagflat", (2, 1), k=1)
def diagflat(data: Value, *, k: int = 0) -> Value:
    """The matrix with all the elements on its diagonal `k`."""
    return diag(data.reshape((data.size,)), k=k)


@_op("_npi_logspace", start=0, stop=1, options={"dtypes": given_type, "ignored": ["ctx"]})
def logspace(
    *,
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: DType = FLOAT32,
) -> Value:
    """`base` to the powers that `linspace` gives."""
    powers = linspace(start=start, stop=stop, num=num, endpoint=endpoint, dtype=np.dtype(float))
    return (base**powers).astype(dtype)


@_op(
    "_npi_average",
    (2, 3),
    positive((3,)),
    axis=1,
    options={
        "inputs": lambda *, weighted: ("a", "weights")[: 1 + weighted],
        "outputs": lambda *, returned: ("output", "total")[: 1 + returned],
    },
)
def average(
    a: Value,
    weights: Value | None = None,
    *,
    axis: Axes | None = None,
    returned: bool = False,
    weighted: bool = True,
) -> list[Value]:
    """The weighted mean, and if `returned` the sum of the weights."""
    dtype, a = a.dtype, at_least_float32(a)
    weights = scalar_like(a, value=1) if weights is None else weights.astype(a.dtype)
    if weights.ndim == 1 and axis:
        weights = weights.reshape(weights.shape + (1,) * (a.ndim - 1 - axis[0] % a.ndim))
    add_up = FUNCTIONS["np.sum"]
    total = add_up(weights.broadcast_to(a.shape), axis=axis)
    mean = add_up(a * weights, axis=axis) / total
    return [x.astype(dtype) for x in (mean, total)[: 1 + returned]]


@_op("_npi_nan_to_num", (3,), options={"shape": same_shape, "ignored": ["copy"]})
def nan_to_num(
    data: Value, *, nan: float = 0, posinf: float | None = None, neginf: float | None = None
) -> Value:
    """Numbers in place of NaN and of the infinities, by default the dtype's extremes."""
    largest = float(np.finfo(data.dtype).max)
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    places = data.not_equal(data), data.equal(np.inf), data.equal(-np.inf)
    for found, value in zip(places, (nan, high, low), strict=True):
        data = logic.where(found, scalar_like(data, value=value), data)
    return data


@_op("_npi_norm", nonzero((2, 3)), axis=1, ord=1)
def flagged_norm(
    x: Value, *, ord: float = 2, axis: Axes | None = None, keepdims: bool = False, flag: int = -1
) -> Value:
    """`np.linalg.norm`. `flag` is -2 for that of all elements, 1 for Frobenius's, 2 for nuclear."""
    order = {-2: None, 1: None, 2: "nuc"}.get(flag, ord)
    return norm(x, ord=order, axis=axis, keepdims=keepdims)


@_op("_npi_pinv_scalar_rcond", (2, 3), options={"ignored": ["hermitian"]})
def pinv_with_number(a: Value, *, rcond: float = 1e-15) -> Value:
    """`np.linalg.pinv`."""
    return pinv(a, scalar_like(a, value=rcond))


@_op("_npi_pad", (2, 3), pad_width=((1, 0), (0, 2)), constant_value=2)
def pad(
    data: Value,
    *,
    pad_width: tuple[Axes, ...],
    mode: Literal["constant", "edge", "reflect", "symmetric"] = "constant",
    constant_value: float = 0,
    reflect_type: Literal["even"] = "even",
) -> Value:
    """`np.pad`, with a pair of widths for each axis."""
    if any(len(pair) != 2 for pair in pad_width):
        raise ArgumentError(f"pad_width must hold pairs, not {pad_width}")
    filler = [scalar_like(data, value=constant_value)] if mode == "constant" else []
    return numpy_pad(data, *filler, pad_width=sum(pad_width, ()), mode=mode)


_CHOOSING = {"dtypes": Promoting(lambda condition, data, **_: np.result_type(data, 0.0))}


@_op("_npi_where_lscalar", boolean((3,)), (3,), scalar=2, options=_CHOOSING)
def where_number_or(condition: Value, data: Value, *, scalar: float) -> Value:
    """`np.where(condition, scalar, data)`."""
    return promoting.where(condition, scalar_like(data, value=scalar), data)


@_op("_npi_where_rscalar", boolean((3,)), (3,), scalar=2, options=_CHOOSING)
def where_or_number(condition: Value, data: Value, *, scalar: float) -> Value:
    """`np.where(condition, data, scalar)`."""
    return promoting.where(condition, data, scalar_like(data, value=scalar))


@_op("_npi_where_scalar2", boolean((3,)), x=1, y=2, options={"dtypes": lambda condition: FLOAT32})
def where_numbers(condition: Value, *, x: float, y: float) -> Value:
    """`np.where(condition, x, y)`."""
    return promoting.where(condition, *(scalar(value=z, dtype=FLOAT32) for z in (x, y)))


@_op("_slice_assign", (3, 2), (1, 2), begin=(1,), end=(2,), options={"dtypes": ALL_TYPES})
def slice_assign(lhs: Value, rhs: Value, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Value:
    """`lhs`, with `rhs` in place of a slice."""
    if len(begin) != len(end) or len(step) not in (0, len(end)):
        raise ArgumentError("begin, end and any step must be equally long")
    return assign(lhs, rhs, key=tuple(zip(begin, end, step or [None] * len(end), strict=True)))


@_op("_slice_assign_scalar", (3, 2), begin=(1,), end=(2,), options={"dtypes": ALL_TYPES})
def slice_fill(
    data: Value, *, scalar: float = 0, begin: Bounds, end: Bounds, step: Bounds = ()
) -> Value:
    """`data`, with a number in a slice."""
    filler = scalar_like(data, value=scalar).astype(data.dtype)
    return slice_assign(data, filler, begin=begin, end=end, step=step)


def _declare_split(name: str, default_axis: int) -> None:
    options = {
        "dtypes": ALL_TYPES,
        "ignored": ["axis", "squeeze_axis"],
        "outputs": lambda **attrs: split_v2.signature.output_names(split_v2.complete(attrs)),
        "doc": f"`np.{name}`, where `indices` start with 0.",
    }

    @_op(f"_npi_{name}", (1, 2, 2), sections=2, options=options)
    def body(data: Value, *, indices: Axes = (), sections: int = 0) -> Any:
        axis = 0 if data.ndim == default_axis == 1 else default_axis
        return split_v2.all(data, indices=indices, sections=sections, axis=axis)


_declare_split("hsplit", 1)
_declare_split("dsplit", 2)


@_op("_npi_eigvals", (1, 1))
def real_eigenvalues(a: Value) -> Value:
    """The real parts of `np.linalg.eigvals`, since MXNet has no complex numbers."""
    return eigvals(a).real


@_op("_npi_eig", (1, 1), options={"outputs": ("values", "vectors")})
def real_eigenpairs(a: Value) -> list[Value]:
    """The real parts of `np.linalg.eig`."""
    return [x.real for x in FUNCTIONS["np.linalg.eig"].all(a)]


@_op("_npi_indices", dimensions=(2, 3), options={"dtypes": given_type, "ignored": ["ctx"]})
def indices(*, dimensions: Shape, dtype: DType = INT32) -> Value:
    """For each axis of a grid, the index of every point along it."""
    grids = [
        positions(dimensions, i).broadcast_to((1, *dimensions)) for i in range(len(dimensions))
    ]
    return concat(*grids, dim=0).astype(dtype)


def _declare_is(name: str, value: float) -> None:
    options = {"dtypes": lambda dtype: BOOL, "constant": True, "doc": f"Whether it is {value}."}
    _op(name, (3,), options=options)(lambda data: data.equal(value))


_declare_is("_npi_isposinf", math.inf)
_declare_is("_npi_isneginf", -math.inf)


@_op("_npi_delete", (3, 2), int_ind=1, axis=0, options={"dtypes": ALL_TYPES})
def delete(
    arr: Value,
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    int_ind: int | None = None,
    axis: int | None = None,
) -> Value:
    """`np.delete` of the index `int_ind`, or else of a slice."""
    x, axis = along(arr, axis)
    if not isinstance(size := x.shape[axis], int):
        raise Undecided
    if step == 0 or not (int_ind is None or -size <= int_ind < size):
        raise IndexingError(f"the index or the step does not suit an axis of {size}")
    gone = sorted(range(size)[start:stop:step]) if int_ind is None else [int_ind % size]
    gaps = itertools.pairwise([-1, *gone, size])
    return concat(*(narrow(x, axis, a + 1, b - a - 1) for a, b in gaps), dim=axis)


@_op("_npi_percentile", (4,), q_scalar=40)
def percentile(
    a: Value,
    *,
    q_scalar: float,
    axis: int | None = None,
    interpolation: Literal["linear"] = "linear",
    keepdims: bool = False,
) -> Value:
    """`np.percentile` for one number."""
    x, place = along(a, axis)
    if not isinstance(size := x.shape[place], int):
        raise Undecided
    if not (size and 0 <= q_scalar <= 100):
        raise ArgumentError("it needs some elements, and a percentage from 0 to 100")
    ordered, position = FUNCTIONS["np.sort"](x, axis=place), (size - 1) * q_scalar / 100
    low, high = (narrow(ordered, place, f(position), 1) for f in (math.floor, math.ceil))
    found = low + (high - low) * (position % 1) if position % 1 else low
    kept = (1,) * a.ndim if axis is None else found.shape
    return found.reshape(kept if keepdims else replace_axis(found.shape, place))
