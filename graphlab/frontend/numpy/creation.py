"""Filled arrays, grids and evenly spaced values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, one_of
from graphlab.frontend.numpy.common import Kind, as_array, exported, exported_as, on_device
from graphlab.frontend.numpy.shapes import broadcast_arrays, copy
from graphlab.frontend.operand import SCALARS
from graphlab.ops import fft
from graphlab.ops.creation import ranges
from graphlab.ops.exported import functions as exported_ops
from graphlab.ops.pointwise import unary
from graphlab.ops.shape import repeating, reshaping


@exported
def full(kind: Kind, shape: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    """An array filled with a number, or with an array that broadcasts."""
    options["ctx"] = options.pop("device", options.get("ctx"))
    if not isinstance(fill_value, SCALARS):
        if dtype is None and getattr(type(fill_value), "_is_number", False):
            dtype = full(kind, (), fill_value._python_zero()).dtype
        filled = kind._call(reshaping.numpy_broadcast_to, fill_value, shape, **options)
        return filled if dtype is None else filled.astype(dtype)
    if dtype is None and isinstance(fill_value, bool | complex | np.generic):
        dtype = np.result_type(fill_value)
    options |= {} if dtype is None else {"dtype": dtype}
    return kind._call(ranges.full, shape, fill_value, **options)


@exported
def full_like(kind: Kind, a: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    """A number, or an array that broadcasts, in the shape of `a` and by default in its dtype."""
    device = options.pop("device", None) or options.pop("ctx", None)
    if isinstance(fill_value, SCALARS):
        filled = kind._call(ranges.full_like, a, fill_value, dtype, **options)
    else:
        like = full_like(kind, a, 0, dtype)
        stretched = kind._call(repeating.broadcast_like, fill_value, like)
        filled = kind._call(unary.cast_like, stretched, like, **options)
    return on_device(device, filled)


def _filled_like(name: str, value: int) -> None:
    @exported_as(f"np.{name}_like", f"{value} in the shape of `a`, and by default in its dtype.")
    def function(kind: Kind, a: Any, dtype: Any = None, **options: Any) -> Any:
        return full_like(kind, a, value, dtype, **options)


_filled_like("zeros", 0)
_filled_like("empty", 0)
_filled_like("ones", 1)


@exported
def meshgrid(kind: Kind, *arrays: Any, indexing: str = "xy") -> list[Any]:
    """Grids of coordinates. With "xy" the first two axes are exchanged; with "ij" they are not."""
    one_of("np.meshgrid: indexing", indexing, "xy", "ij")
    axes = list(range(len(arrays)))
    axes[:2] = axes[:2][:: -1 if indexing == "xy" else 1]
    lines = [
        kind._call(reshaping.numpy_reshape, x, [-1 if i == axis else 1 for i in sorted(axes)])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return [copy(kind, grid) for grid in broadcast_arrays(kind, *lines)]


@exported
def linspace(
    kind: Kind,
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    **options: Any,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, which may be arrays, along `axis`."""
    if not isinstance(retstep, int):
        raise ArgumentTypeError("np.linspace: the fifth argument is retstep, so pass dtype by name")
    if device := options.pop("device", None):
        options["ctx"] = device
    if isinstance(start, SCALARS) and isinstance(stop, SCALARS):
        options |= {} if dtype is None else {"dtype": dtype}
        values = kind._call(ranges.linspace, start, stop, num, endpoint, **options)
    else:
        values = kind._call(
            ranges.linspace_between, start, stop, num, endpoint, dtype, axis, **options
        )
    if not retstep:
        return values
    return values, (stop - start) / (num - endpoint) if num > endpoint else math.nan


def _frequencies(name: str, *, real: bool) -> None:
    @exported_as(
        f"np.fft.{name}", f"NumPy's `fft.{name}`: the frequencies of n samples that are `d` apart."
    )
    def function(kind: Kind, n: int, d: Any = 1.0, *, dtype: Any = None, device: Any = None) -> Any:
        options = {} if dtype is None else {"dtype": dtype}
        return on_device(device, kind._call(fft.frequencies, n, real, **options)) / d


_frequencies("fftfreq", real=False)
_frequencies("rfftfreq", real=True)


@exported
def logspace(
    kind: Kind,
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    **options: Any,
) -> Any:
    """`base` to the powers that `linspace` gives."""
    return base ** linspace(kind, start, stop, num, endpoint, **options)


def _indexing(name: str) -> None:
    @exported_as(f"np.{name}", f"NumPy's `{name}`.")
    def function(kind: Kind, *args: Any, **kwargs: Any) -> Any:
        return tuple(as_array(kind, x) for x in getattr(np, name)(*args, **kwargs))


for _name in ("diag_indices", "tril_indices", "triu_indices"):
    _indexing(_name)


@exported
def indices(kind: Kind, dimensions: Any, dtype: Any = int) -> Any:
    """For each axis of a grid, the index of every point along it."""
    return kind._call(exported_ops.indices, dimensions=dimensions, dtype=dtype)


@exported
def geomspace(kind: Kind, start: float, stop: float, num: int = 50, **options: Any) -> Any:
    """Values in a constant ratio, between two numbers of one sign."""
    if not start * stop > 0:
        raise ArgumentError(f"np.geomspace takes ends of one sign, not {start} and {stop}")
    return start * logspace(kind, 0, 1, num, base=stop / start, **options)


@exported
def tri(kind: Kind, N: int, M: int | None = None, k: int = 0, dtype: Any = None) -> Any:
    """An N x M matrix with ones up to the k-th diagonal, and zeros above."""
    return full(kind, (N, N if M is None else M), 1, dtype).tril(k)


@exported
def vander(kind: Kind, x: Any, N: int | None = None, increasing: bool = False) -> Any:
    """The powers of a vector below N, as columns: the highest first, unless `increasing`."""
    x = as_array(kind, x)
    powers = np.arange(x.size if N is None else N).astype(x.dtype)
    return x[:, None] ** (powers if increasing else powers[::-1])
