"""Pooling in 1, 2 and 3 dimensions."""

import math
from collections.abc import Callable
from typing import Any, Literal

from graphlab.blas.direct import LONGEST_STRIDE
from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.params import Axes
from graphlab.ir.samples import positive, sample
from graphlab.ir.shape_rules import Ranks, inverse_order, same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import one_for_zero, scalar_like
from graphlab.ops.index.gather import positions
from graphlab.ops.nn.correlation import correlate
from graphlab.ops.nn.maxima import first_max, padded_windows, window_max
from graphlab.ops.nn.windows import AxisOrder, Windows, channels_first, per_axis, permuted
from graphlab.ops.pointwise.clipping import clamp
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.pointwise.unary import absolute, at_least_float32, cast_like, sign
from graphlab.ops.reduce.totals import reduce_mean, reduce_sum


def _reduced(x: Value, axes: Axes, pool_type: str, p: int | None) -> Value:
    if pool_type == "max":
        return first_max(x, axes=axes)
    return _summed(x, pool_type, p, lambda terms: reduce_sum(terms, axes=axes))


def _summed(x: Value, pool_type: str, p: int | None, add_up: Callable[[Value], Value]) -> Value:
    if pool_type != "lp" or p == 1:
        return add_up(x)
    assert p
    total = add_up(x**p)
    # The root has no slope at 0, where the sign makes both the result and its gradient 0.
    root = sign(total) * one_for_zero(absolute(total)) ** (1 / p)
    # For an even p it is a length. This term is 0, and gives it the kink that lengths have.
    return root if p % 2 else root + mask(total.equal(0), add_up(absolute(x)))


def _window_sums(x: Value, grid: Windows, pad: Axes) -> Value:
    """A correlation of each plane with ones."""
    planes = x.reshape((x.shape[0] * x.shape[1], 1, *x.shape[2:]))
    ones = scalar_like(x, value=1).broadcast_to((1, 1, *grid.kernel))
    steps = {"stride": grid.stride, "dilate": grid.dilate, "pad": pad, "groups": 1}
    return correlate(planes, ones, size=grid.count, **steps).reshape((*x.shape[:2], *grid.count))


def _geometry(
    solver: Solver, space: Shape, kernel: Axes, stride: Axes, pad: Axes, convention: str
) -> tuple[Windows, Axes]:
    """The windows over the padded data, and the padding."""
    rank = len(per_axis("kernel", kernel, len(kernel), 1))
    stride, pad = per_axis("stride", stride, rank, 1), per_axis("pad", pad, rank, 0)
    if convention == "same" and any(pad):
        raise ArgumentError(f"the convention 'same' takes no pad, but it is {pad}")
    count = []
    for size, k, step, margin in zip(space, kernel, stride, pad, strict=True):
        reach, padded = 1 if convention == "same" else k, size + 2 * margin
        solver.at_most(reach, padded, "the kernel must not exceed the padded data")
        count.append((padded - reach + (step - 1) * (convention == "full")) // step + 1)
    return Windows(kernel, tuple(count), stride, (1,) * rank), pad


def may_miss_the_data(kernel: Axes, stride: Axes, pad: Axes, convention: str) -> bool:
    """Whether, at some size, a window holds only padding. An empty stride or pad is the default."""
    return any(
        margin + (step - 1) * (convention == "full") >= k
        for k, step, margin in zip(
            kernel, stride or [1] * len(kernel), pad or [0] * len(kernel), strict=False
        )
    )


def _population(grid: Windows, like: Value, first: Shape, stop: Shape) -> Value:
    """How many elements of each window lie in the box from `first` up to `stop`; at least 1."""
    total = scalar_like(like, value=1)
    for axis, (k, step, low, high) in enumerate(
        zip(grid.kernel, grid.stride, first, stop, strict=True)
    ):
        start = positions(grid.count, axis) * step
        inside = clamp(start + k, low, high) - clamp(start, low, high)
        total = total * cast_like(clamp(inside, 1, k), like)
    return total


def _ranks(ranks: Ranks, *, kernel: Axes, global_pool: bool) -> Ranks:
    return same_rank(ranks) if global_pool or not kernel else [len(kernel) + 2] * 2


@composite(
    "Pooling|Pooling_v1|npx.pooling",
    ranks=_ranks,
    dtypes=FLOATS,
    ignored=["cudnn_off"],
    samples=[
        sample((2, 2, 4, 3), kernel=(3, 2), stride=(2, 1), pad=(1, 0)),
        sample((2, 1, 6), kernel=3, stride=2, pad=1, pool_type="avg", pooling_convention="full"),
        sample(positive((1, 5, 2)), kernel=2, pool_type="lp", p_value=3, layout="NWC"),
        sample((2, 2, 3, 2), global_pool=True),
    ],
)
def pooling(
    data: Value,
    *,
    kernel: Axes = (),
    pool_type: Literal["max", "avg", "sum", "lp"] = "max",
    global_pool: bool = False,
    pooling_convention: Literal["valid", "full", "same"] = "valid",
    stride: Axes = (),
    pad: Axes = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: AxisOrder = None,
) -> Value:
    """The maximum, mean, sum or `p_value`-th root of the sum of powers of each window.

    `data` is (batch, channels, *space), unless `layout` says otherwise. `global_pool` takes all of
    space as one window. A size n becomes (n + 2 pad - kernel) / stride + 1, rounded down under the
    convention "valid" and up under "full"; "same" gives n / stride, rounded up. A mean counts the
    padding unless `count_include_pad` is false, but never what hangs over it. Of maxima that tie,
    the first gets the gradient. A window that misses the data has the maximum -inf and the mean 0.
    """
    order = channels_first("data", data.ndim, layout)
    x, axes = at_least_float32(data.transpose(order)), tuple(range(2, data.ndim))
    if global_pool:
        is_mean = pool_type == "avg"
        y = reduce_mean(x, axes=axes) if is_mean else _reduced(x, axes, pool_type, p_value)
        return y.transpose(inverse_order(order)).astype(data.dtype)
    grid, pad = _geometry(Checker(), x.shape[2:], kernel, stride, pad, pooling_convention)
    ends = tuple(margin + size for margin, size in zip(pad, x.shape[2:], strict=True))
    steps: dict[str, Any] = {
        "size": grid.count,
        "kernel": kernel,
        "stride": grid.stride,
        "pad": pad,
    }
    if max(grid.stride) > LONGEST_STRIDE:
        parts = padded_windows(x, -math.inf if pool_type == "max" else 0.0, **steps)
        y = _reduced(parts, axes, pool_type, p_value).reshape((*x.shape[:2], *grid.count))
    elif pool_type == "max":
        y = window_max.all(x, **steps)[0]
    else:
        y = _summed(x, pool_type, p_value, lambda terms: _window_sums(terms, grid, pad))
    if pool_type == "avg":
        if count_include_pad is False:
            y = y / _population(grid, y, pad, ends)
        elif pooling_convention == "valid":
            y = y / math.prod(kernel)
        else:
            outer = tuple(end + margin for end, margin in zip(ends, pad, strict=True))
            y = y / _population(grid, y, (0,) * len(pad), outer)
    return y.transpose(inverse_order(order)).astype(data.dtype)


@pooling.shape
def _shape(solver: Solver, data: Shape, *, global_pool: bool, kernel: Axes, **attrs: Any) -> Shape:
    if attrs["pool_type"] == "lp" and (attrs["p_value"] or 0) < 1:
        raise ArgumentError(f"lp pooling needs a p_value of at least 1, not {attrs['p_value']}")
    order = channels_first("data", len(data), attrs["layout"], None if global_pool else kernel)
    batch, channels, *space = permuted(data, order)
    if global_pool:
        count = (1,) * len(space)
    else:
        steps = attrs["stride"], attrs["pad"], attrs["pooling_convention"]
        count = _geometry(solver, tuple(space), kernel, *steps)[0].count
    return permuted((batch, channels, *count), inverse_order(order))
