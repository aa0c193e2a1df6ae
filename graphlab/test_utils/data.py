"""Test data. As in MXNet, `numpy.random.seed` makes it repeatable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentError
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.samples import Array, Sizes
from graphlab.ir.shape_rules import normalize_axes
from graphlab.ndarray.create import array
from graphlab.ndarray.ndarray import NDArray
from graphlab.test_utils.settings import default_dtype

_T = TypeVar("_T")


def random_arrays(*shapes: Sequence[int]) -> Any:
    """A standard normal float32 NumPy array for each shape; a list unless there is one."""
    arrays = [np.asarray(np.random.standard_normal(shape), default_dtype()) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def rand_ndarray(
    shape: Sequence[int],
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Any = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> NDArray:
    """A standard normal array. The parameters of MXNet's sparse arrays have no effect."""
    if stype != "default":
        raise ArgumentError(f"rand_ndarray: arrays are dense, so stype cannot be {stype!r}")
    dtype = as_dtype(default_dtype() if dtype is None else dtype)
    return array(normal(shape, dtype), ctx, dtype)


def normal(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Standard normal values, with an imaginary part if the dtype has one."""
    values = np.asarray(np.random.standard_normal(shape))
    if dtype.kind == "c":
        values = values + 1j * np.random.standard_normal(shape)
    return np.asarray(abs(values) if dtype.kind == "u" else values).astype(dtype)


def _rand_shape(limits: Sequence[int], allow_zero_size: bool) -> Sizes:
    return tuple(int(np.random.randint(0 if allow_zero_size else 1, n + 1)) for n in limits)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> Sizes:
    """Two sizes, each up to and including its limit."""
    return _rand_shape((dim0, dim1), allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> Sizes:
    """Three sizes, each up to and including its limit."""
    return _rand_shape((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> Sizes:
    """`num_dim` sizes, each up to and including `dim`."""
    return _rand_shape([dim] * num_dim, allow_zero_size)


def random_sample(population: Sequence[_T], k: int) -> list[_T]:
    """`k` items from distinct places of `population`."""
    if not 0 <= k <= len(population):
        raise ArgumentError(f"random_sample: cannot draw {k} of {len(population)} items")
    return [population[i] for i in np.random.permutation(len(population))[:k]]


def np_reduce(
    dat: Array,
    axis: int | Sequence[int] | None,
    keepdims: bool,
    numpy_reduce_func: Callable[..., Any],
) -> Any:
    """Reduce over several axes (None: all) with a function that takes only one."""
    listed = range(dat.ndim) if axis is None else np.atleast_1d(axis).tolist()
    axes, result = normalize_axes(listed, dat.ndim), dat
    for each in sorted(axes, reverse=True):
        result = numpy_reduce_func(result, axis=each)
    return np.expand_dims(result, axes) if keepdims else result
