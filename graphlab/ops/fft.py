"""Discrete Fourier transforms. The primitives work along the last axis and scale nothing."""

import importlib
import math
from typing import Any, Literal, TypeAlias

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, DTypeError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import (
    COMPLEX,
    FLOAT32,
    FLOAT64,
    DType,
    Promoting,
    RealType,
    common_dtype,
    is_inexact,
    real_dtype,
)
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import chosen_axes, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops import small_dft
from graphlab.ops.creation.filled import (
    FROM_PARAMETERS,
    integer_range,
    scalar,
    scalar_like,
)
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import cast_like, sqrt
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import move_axis, narrow, rearrangement, widen

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _run(name: str, data: Buffer, n: Any) -> Buffer:
    if not (data.size and n):
        return np.zeros_like(data, shape=(*data.shape[:-1], n // 2 + 1 if name == "rfft" else n))
    transform = getattr(importlib.import_module(_library(data, n)), name)
    return transform(data, n=n, norm="forward" if name[0] == "i" else "backward")


def _library(data: Buffer, n: int) -> str:
    """SciPy's is slow to import. NumPy's is as fast in double precision but keeps no plans, which
    hardly counts for several rows, unless their length has a large prime factor."""
    if not isinstance(data, np.ndarray):
        return "cupy.fft"
    is_cheap_plan = math.prod(data.shape[:-1]) >= 4 and pow(2 * 3 * 5, 64, n) == 0
    return "numpy.fft" if is_cheap_plan and data.real.dtype == FLOAT64 else "scipy.fft"


def _flops(out: Value, data: Value) -> Size:
    n = dims.maximum(data.shape[-1], out.shape[-1])
    return 5 * data.size * (n.bit_length() if isinstance(n, int) else 1)


def _complex_type(dtype: DType) -> DType:
    return np.result_type(dtype if is_inexact(dtype) else FLOAT64, np.complex64)


@primitive(
    "_gl_dft",
    flops=_flops,
    shape="(..., n) -> (..., n)",
    dtypes=COMPLEX,
    samples=[sample((2, 5), inverse=False), sample((4,), inverse=True)],
)
def _dft(data: Buffer, *, inverse: bool) -> Buffer:
    """The sum over j of data[j] e**(-2 pi i j k / n), or with `inverse` e**(2 pi i j k / n)."""
    return _run("ifft" if inverse else "fft", data, data.shape[-1])


def _half_shape(solver: Solver, data: Shape) -> Shape:
    if not data:
        raise ShapeError("data cannot be 0-d")
    return (*data[:-1], data[-1] // 2 + 1)


@primitive(
    "_gl_real_dft",
    flops=_flops,
    shape=_half_shape,
    ranks=same_rank,
    dtypes=lambda data: _complex_type(common_dtype([data], (FLOAT32, FLOAT64))),
    samples=[sample((2, 5)), sample((4,))],
)
def _real_dft(data: Buffer) -> Buffer:
    """The first n // 2 + 1 terms of the transform of real data. The others mirror them."""
    return _run("rfft", data, data.shape[-1])


def _whole_shape(solver: Solver, data: Shape, *, n: Size) -> Shape:
    solver.equal_shapes(data, _half_shape(solver, (*data[:-1], n)), "n must fit the terms given")
    return (*data[:-1], n)


@primitive(
    "_gl_hermitian_dft",
    flops=_flops,
    shape=_whole_shape,
    ranks=same_rank,
    dtypes=RealType(COMPLEX),
    samples=[sample((2, 3), n=5), sample((3,), n=4)],
)
def _hermitian_dft(data: Buffer, *, n: Size) -> Buffer:
    """The inverse transform of length n, whose terms are `data` and their mirror images."""
    if not isinstance(data, np.ndarray):  # cuFFT does not promise to ignore these
        data = data.copy()
        data.imag[..., 0] = 0
        data.imag[..., -1] *= n % 2
    return _run("irfft", data, n).real


def _multiplicity(n: Size, like: Value) -> Value:
    """How often each of the first n // 2 + 1 terms occurs among all n."""
    k = integer_range(start=0, stop=n // 2 + 1)
    once, twice = (scalar_like(like, value=value) for value in (1, 2))
    return where(k.equal(0) | (k * 2).equal(n), once, twice)


_dft.gradient("data")(lambda grad, out, data, *, inverse: _dft(grad, inverse=not inverse))


@_hermitian_dft.gradient("data")
def _hermitian_dft_gradient(grad: Value, out: Value, data: Value, *, n: Size) -> Value:
    terms = _real_dft(grad)
    return terms * _multiplicity(n, terms)


@_real_dft.gradient("data")
def _real_dft_gradient(grad: Value, out: Value, data: Value) -> Value:
    return _hermitian_dft(grad / _multiplicity(data.shape[-1], grad), n=data.shape[-1])


def as_products(op: Op, data: Value, *, inverse: bool = False, n: Any = None) -> Value | None:
    """A small call of one of the three transforms, in ops that compile."""
    if not small_dft.suits(data, data.shape[-1] if n is None else n):
        return None
    if op is _hermitian_dft:
        terms = widen(data * _multiplicity(n, data), data.ndim - 1, 0, n)
        return small_dft.by_products(terms, inverse=True).real
    terms = small_dft.by_products(data.astype(_complex_type(data.dtype)), inverse=inverse)
    return terms if op is _dft else narrow(terms, data.ndim - 1, 0, data.shape[-1] // 2 + 1)


@composite("_gl_over_root", ranks=same_rank, samples=[sample((2, 3), n=3)])
def _over_root(x: Value, *, n: Size) -> Value:
    """x / sqrt(n). It is an op so that a saved gradient fixes neither n nor the dtype."""
    return x / cast_like(sqrt(scalar(value=n, dtype=FLOAT64)), x)


_over_root.gradient("x")(lambda grad, out, x, *, n: _over_root(grad, n=n))


def _resized(x: Value, size: Size) -> Value:
    """The last axis cut, or filled up with zeros."""
    last = x.ndim - 1
    return widen(narrow(x, last, 0, dims.minimum(size, x.shape[last])), last, 0, size)


def _along(x: Value, name: str, n: Size | None, axis: int, norm: Norm) -> Value:
    """NumPy's function of this name along one axis."""
    x = move_axis(x, normalize_axis(axis, x.ndim), -1)
    if n is None:
        n = 2 * (x.shape[-1] - 1) if name in ("irfft", "hfft") else x.shape[-1]
    if isinstance(n, int) and n < 1:
        raise ArgumentError(f"a transform needs at least one point, not {n}")
    dtype = _complex_type(x.dtype)
    if name in ("rfft", "ihfft"):
        y = _real_dft(_resized(x.astype(real_dtype(dtype)), n))
        y = y.conj() if name == "ihfft" else y
    elif name in ("irfft", "hfft"):
        terms = _resized(x.astype(dtype), n // 2 + 1)
        y = _hermitian_dft(terms.conj() if name == "hfft" else terms, n=n)
    else:
        y = _dft(_resized(x.astype(dtype), n), inverse=name == "ifft")
    if norm == "ortho":
        y = _over_root(y, n=n)
    elif (norm == "forward") != name.startswith("i"):
        y = y / n
    return move_axis(y, -1, axis)


def _over(x: Value, name: str, s: Shape | None, axes: Axes | None, norm: Norm) -> Value:
    """The same over several axes. Only the last of them is real."""
    axes = tuple(range(-(x.ndim if s is None else len(s)), 0)) if axes is None else axes
    if not axes or (s is not None and len(s) != len(axes)):
        raise ArgumentError(f"it needs axes, and one size for each, not s={s} and axes={axes}")
    *others, last = zip(s or (None,) * len(axes), axes, strict=True)
    steps = [(name.replace("r", ""), *step) for step in others] + [(name, *last)]
    for function, n, axis in steps if name == "irfft" else reversed(steps):
        x = _along(x, function, x.shape[axis] if n == -1 else n, axis, norm)
    return x


def _options(name: str, suffix: str, *samples: Any) -> dict[str, Any]:
    def result_type(a: DType, **_: Any) -> DType:
        if name in ("rfft", "ihfft") and a.kind == "c":
            raise DTypeError(f"it takes real numbers, not {a}")
        return real_dtype(_complex_type(a)) if name in ("irfft", "hfft") else _complex_type(a)

    return {
        "name": f"_gl_{name}{suffix}",
        "paths": [f"np.fft.{name}{suffix}"],
        "doc": f"NumPy's `fft.{name}{suffix}`.",
        "ranks": same_rank,
        "dtypes": Promoting(result_type),
        "samples": samples,
    }


def _declare_1d(name: str) -> None:
    @composite(**_options(name, "", sample((3, 2), n=4, axis=0, norm="ortho")))
    def body(a: Value, *, n: Size | None = None, axis: int = -1, norm: Norm = None) -> Value:
        return _along(a, name, n, axis, norm)


def _declare_nd(name: str, suffix: str, default: Axes | None) -> None:
    @composite(**_options(name, suffix, sample((2, 3))))
    def body(
        a: Value, *, s: Shape | None = None, axes: Axes | None = default, norm: Norm = None
    ) -> Value:
        return _over(a, name, s, axes, norm)


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _declare_1d(_name)
    if "h" not in _name:
        _declare_nd(_name, "2", (-2, -1))
        _declare_nd(_name, "n", None)


def _declare_shift(name: str, rounding: int) -> None:
    @rearrangement(
        f"_gl_{name}",
        paths=[f"np.fft.{name}"],
        doc=f"NumPy's `fft.{name}`.",
        samples=[sample((3, 4))],
    )
    def body(x: Value, *, axes: Axes | None = None) -> Value:
        for axis in chosen_axes(axes, x.ndim):
            cut = (x.shape[axis] + rounding) // 2
            x = concat(narrow(x, axis, cut, x.shape[axis] - cut), narrow(x, axis, 0, cut), dim=axis)
        return x


_declare_shift("fftshift", 1)
_declare_shift("ifftshift", 0)


@composite(
    "_gl_frequencies", samples=[sample(n=5, real=False), sample(n=4, real=True)], **FROM_PARAMETERS
)
def frequencies(*, n: Size, real: bool, dtype: DType = FLOAT32) -> Value:
    """The frequency of each term of a transform of n points, in cycles for each step."""
    if isinstance(n, int) and n < 1:
        raise ArgumentError(f"a transform needs at least one point, not {n}")
    k = integer_range(start=0, stop=n // 2 + 1 if real else n)
    k = k if real else where(k * 2 < n, k, k - n)
    return (k.astype(FLOAT64) / n).astype(dtype)


frequencies.title = "np.fft.fftfreq"
