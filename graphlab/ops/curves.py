"""Functions that vectors describe: broken lines, polynomials and convolutions."""

from typing import Any, Literal

import numpy as np

from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import INT64, DType, Promoting, real_dtype
from graphlab.ir.samples import Domain, between, sample
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import one_for_zero, scalar_like
from graphlab.ops.index.gather import gather, positions
from graphlab.ops.index.sorting import searchsorted
from graphlab.ops.linalg.dot import np_dot
from graphlab.ops.nn.convolution import convolution
from graphlab.ops.pointwise.clipping import clamp
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.scientific import float_type
from graphlab.ops.pointwise.unary import at_least_float32
from graphlab.ops.reduce.running import cumprod, prepend
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape.joining import PROMOTING, concat, promoted
from graphlab.ops.shape.views import flip, move_axis, narrow, widen

_FEW = 32
"""Up to this length, going through a vector element by element fuses, and beats a search."""

_SEGMENTS = 8
"""The kernels of convolution take four channels at once, and give each thread some."""


def _interp_shape(solver: Solver, x: Shape, xp: Shape, fp: Shape) -> Shape:
    if len(xp) != 1 or xp[0] == 0:
        raise ShapeError("xp must be a vector that is not empty")
    solver.equal_shapes(xp, fp, "fp must have the shape of xp")
    return x


def _interp_type(x: DType, xp: DType, fp: DType) -> DType:
    precision = float_type(x, xp, real_dtype(fp))
    return np.result_type(precision, fp) if fp.kind == "c" else precision


@composite(
    "_gl_interp",
    shape=_interp_shape,
    dtypes=Promoting(_interp_type),
    samples=[
        sample(between(1.2, 1.8, (2, 3)), Domain((4,), lambda x: np.tanh(x) / 8 + range(4)), (4,))
    ],
)
def interp(x: Value, xp: Value, fp: Value) -> Value:
    """The broken line through the points (xp, fp), at x. Beyond the ends it is constant."""
    dtype, (n,) = _interp_type(x.dtype, xp.dtype, fp.dtype), xp.shape
    x, xp, fp = x.astype(real_dtype(dtype)), xp.astype(real_dtype(dtype)), fp.astype(dtype)
    if isinstance(n, int) and n <= _FEW:
        passed = sum_along((x.reshape((*x.shape, 1)) >= xp).astype(INT64), -1)
    else:
        passed = searchsorted(xp, x, side="right")
    low, high = (
        clamp(passed - 1, 0, dims.maximum(n - 2, 0)),
        clamp(passed, dims.minimum(n - 1, 1), n - 1),
    )
    x0, x1, f0, f1 = (gather(points, i) for points in (xp, fp) for i in (low, high))
    before, beyond = x < x0, (x > x1) | (x.equal(x1) & x0.equal(x1))
    share = (mask(~(before | beyond), x - x0) / one_for_zero(x1 - x0)).astype(dtype)
    return where(before, f0, where(beyond, f1, f0 + share * (f1 - f0)))


def _polyval_shape(solver: Solver, p: Shape, x: Shape) -> Shape:
    if not p:
        raise ShapeError("p must hold the coefficients along its first axis, and cannot be 0-d")
    return solver.broadcast(p[1:], x)


@composite(
    "_gl_polyval",
    paths=["np.polyval"],
    shape=_polyval_shape,
    ignored=["unroll"],
    samples=[sample((4,), (2, 3))],
    **PROMOTING,
)
def polyval(p: Value, x: Value) -> Value:
    """The polynomial with the coefficients p, from the highest power down."""
    p, x = promoted((p, x))
    return _polynomial(at_least_float32(p), at_least_float32(x)).astype(p.dtype)


def _polynomial(p: Value, x: Value) -> Value:
    """By Horner's rule, unless the terms are too many to write out, or their number is a name."""
    count = p.shape[0]
    if not isinstance(count, int) or count > 4 * _FEW:
        factors = x.reshape((*x.shape, 1)).broadcast_to((*x.shape, count))
        powers = narrow(prepend(cumprod(factors), 1), x.ndim, 0, count)
        return sum_along(flip(powers) * move_axis(p, 0, -1), -1)
    terms = [narrow(p, 0, k, 1).reshape(p.shape[1:]) for k in range(count)]
    total = terms[0] if terms else scalar_like(x, value=0)
    for term in terms[1:]:
        total = total * x + term
    return total.broadcast_to(Checker().broadcast(p.shape[1:], x.shape))


Extent = Literal["full", "same", "valid"]


def _convolved_shape(solver: Solver, a: Shape, v: Shape, *, mode: Extent) -> Shape:
    if len(a) > 1 or len(v) > 1 or 0 in a + v:
        raise ShapeError("a and v must be vectors that are not empty")
    (n,), (m,) = a or (1,), v or (1,)
    short, long = dims.minimum(n, m), dims.maximum(n, m)
    return ({"full": n + m - 1, "same": long, "valid": long - short + 1}[mode],)


_CONVOLUTION: dict[str, Any] = {
    "shape": _convolved_shape,
    "samples": [sample((5,), (2,), mode="same"), sample((2,), (4,), mode="full")],
    **PROMOTING,
}


@composite("_gl_convolve", paths=["np.convolve"], **_CONVOLUTION)
def convolve(a: Value, v: Value, *, mode: Extent = "full") -> Value:
    """NumPy's convolution of two vectors, by direct sums."""
    (count,) = _convolved_shape(Checker(), a.shape, v.shape, mode=mode)
    a, v = (x.reshape((x.size,)) for x in promoted((a, v)))
    if dims.never_negative(v.size - a.size - 1):
        a, v = v, a
    n, m = a.size, v.size
    first = (n + m - 1 - count) // 2
    padded, taps = widen(a, 0, m - 1, n + 2 * (m - 1)), flip(v)
    if isinstance(m, int) and m <= _FEW:
        terms = [narrow(padded, 0, first + k, count) * narrow(taps, 0, k, 1) for k in range(m)]
        return sum(terms[1:], terms[0])
    if a.dtype.kind == "f" and isinstance(m, int):
        return _in_segments(narrow(padded, 0, first, count + m - 1), taps, count)
    return np_dot(gather(padded, positions((count, m), 0) + positions((count, m), 1) + first), taps)


def _in_segments(line: Value, taps: Value, count: Size) -> Value:
    """The `count` sums of a sliding window. A long line is cut into channels that overlap."""
    m, parts = taps.size, _SEGMENTS if dims.never_negative(count - _SEGMENTS * taps.size) else 1
    length = (count + parts - 1) // parts
    line = widen(line, 0, 0, parts * length + m - 1)
    segments = concat(*(narrow(line, 0, k * length, length + m - 1) for k in range(parts)), dim=0)
    images, filters = segments.reshape((1, parts, length + m - 1)), taps.broadcast_to((parts, 1, m))
    sums = convolution(
        images, filters, kernel=(m,), num_filter=parts, num_group=parts, no_bias=True
    )
    return narrow(sums.reshape((parts * length,)), 0, 0, count)


@composite("_gl_correlate_vectors", paths=["np.correlate"], **_CONVOLUTION)
def correlate(a: Value, v: Value, *, mode: Extent = "valid") -> Value:
    """NumPy's cross-correlation of two vectors, which conjugates v."""
    a, v = a.reshape((a.size,)), v.conj().reshape((v.size,))
    if dims.never_negative(v.size - a.size - 1):  # "same" then leans the other way
        return flip(convolve(v, flip(a), mode=mode))
    return convolve(a, flip(v), mode=mode)


interp.title = "np.interp"
