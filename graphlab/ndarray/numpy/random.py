"""Random arrays in NumPy's conventions.

Parameters are numbers or arrays, which broadcast to `size`. Gradients reach those that shift or
scale the distribution. `dtype` defaults to float32, and under `mx.jit` to the widest argument's.
There they are drawn afresh at each call.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentError, MXNetError, ShapeError
from graphlab.frontend.operand import SCALARS
from graphlab.ir.dtypes import FLOAT64, FLOATS, INT64, INTEGERS, as_dtype, common_dtype
from graphlab.ir.registry import FUNCTIONS
from graphlab.ndarray.create import asarray
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.keys import next_key, seed
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ndarray.state import default_float
from graphlab.ops.creation import ranges
from graphlab.ops.index import sorting
from graphlab.ops.random import draws

__all__ = [
    "beta", "choice", "exponential", "gamma", "lognormal", "multivariate_normal",
    "negative_binomial", "normal", "permutation", "poisson", "rand", "randint", "randn", "random",
    "random_sample", "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

_P = ParamSpec("_P")


def _named(function: Callable[_P, Any]) -> Callable[_P, Any]:
    """Make errors name the function that the user called."""

    @functools.wraps(function)
    def named(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        try:
            return function(*args, **kwargs)
        except MXNetError as error:
            error.args = (str(error).removeprefix(f"{draws.draw.title}: "),)
            raise error._within(f"random.{function.__name__}")  # noqa: B904

    return named


def draw(
    distribution: str,
    parameters: tuple[Any, ...],
    size: Any,
    dtype: Any,
    ctx: Context | None,
    *,
    loc: Any = 0,
    scale: Any = 1,
) -> Any:
    """`loc + scale * x`, where x has one of the distributions of `ops.random`."""
    given = (*parameters, loc, scale)
    ctx = common_context([x for x in given if isinstance(x, NDArray)], ctx)
    dtype = default_float() if dtype is None else as_dtype(dtype)
    if distribution not in ("integers", "poisson", "negative_binomial"):
        common_dtype([dtype], FLOATS)
    try:
        own = np.broadcast_shapes(*map(np.shape, given))
        shape = own if size is None else np.broadcast_shapes(size)
        if np.broadcast_shapes(own, shape) != shape:
            raise ValueError(f"parameters of shape {own} do not fit the size {size}")
    except (ValueError, TypeError) as error:
        raise ShapeError(str(error)) from None
    attrs: dict[str, Any] = {"distribution": distribution, "shape": shape, "dtype": dtype}
    if distribution == "integers" and all(map(_is_bound, parameters)):
        # As in NumPy, an empty draw may have an empty range.
        attrs["bounds"], parameters = (0, 1) if 0 in shape else tuple(map(int, parameters)), ()
    operands = [asarray(x, device=ctx) for x in parameters]
    key = ndarray(next_key(ctx), ctx)
    x = ndarray._call(draws.draw, key, *operands, **attrs)
    if not (isinstance(scale, int) and scale == 1):
        x = x * (scale if isinstance(scale, SCALARS) else asarray(scale, device=ctx))
    if not (isinstance(loc, int) and loc == 0):
        x = x + (loc if isinstance(loc, SCALARS) else asarray(loc, device=ctx))
    return x.astype(dtype, copy=False)


def _is_bound(x: Any) -> bool:
    """Whether it is an integer that an op's parameter can hold."""
    return isinstance(x, numbers.Integral) and abs(int(x)) < 2**62


def _non_negative(scale: Any) -> Any:
    if isinstance(scale, numbers.Real) and scale < 0:
        raise ArgumentError(f"the scale cannot be negative, and is {scale}")
    return scale


@_named
def uniform(
    low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> Any:
    """Values spread evenly from `low` up to `high`."""
    low, high = (x if isinstance(x, SCALARS) else asarray(x, device=ctx) for x in (low, high))
    return draw("random", (), size, dtype, ctx, loc=low, scale=high - low)


@_named
def normal(
    loc: Any = 0, scale: Any = 1, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> Any:
    """Gaussian values with the mean `loc` and the standard deviation `scale`."""
    return draw("standard_normal", (), size, dtype, ctx, loc=loc, scale=_non_negative(scale))


@_named
def exponential(
    scale: Any = 1, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> Any:
    """Exponentially distributed values with the mean `scale`."""
    return draw("standard_exponential", (), size, dtype, ctx, scale=_non_negative(scale))


@_named
def gamma(
    shape: Any, scale: Any = 1, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> Any:
    """Gamma distributed values with the mean `shape * scale`."""
    return draw("standard_gamma", (shape,), size, dtype, ctx, scale=_non_negative(scale))


@_named
def beta(a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Context | None = None) -> Any:
    """Beta distributed values with the mean `a / (a + b)`."""
    return draw("beta", (a, b), size, dtype, ctx)


@_named
def poisson(lam: Any = 1, size: Any = None, dtype: Any = INT64, ctx: Context | None = None) -> Any:
    """Counts with the mean and the variance `lam`."""
    return draw("poisson", (lam,), size, dtype, ctx)


@_named
def negative_binomial(
    n: Any, p: Any, size: Any = None, dtype: Any = INT64, ctx: Context | None = None
) -> Any:
    """The number of failures before `n` successes, each of which has the probability `p`."""
    return draw("negative_binomial", (n, p), size, dtype, ctx)


@_named
def randint(
    low: Any, high: Any = None, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> Any:
    """Integers from `low` up to but not including `high`. Given alone, `low` is the end."""
    dtype = common_dtype([as_dtype(INT64 if dtype is None else dtype)], INTEGERS)
    return draw("integers", (0, low) if high is None else (low, high), size, dtype, ctx)


@_named
def lognormal(mean: Any = 0, sigma: Any = 1, size: Any = None, **options: Any) -> Any:
    """The exponential of `normal`."""
    return normal(mean, sigma, size, **options).exp()


@_named
def multivariate_normal(mean: Any, cov: Any, size: Any = None) -> Any:
    """Gaussian vectors, through the Cholesky factor of `cov`, which must be positive definite."""
    mean, L = asarray(mean), ndarray._call(FUNCTIONS["np.linalg.cholesky"], asarray(cov))
    batch = np.broadcast_shapes(mean.shape[:-1], L.shape[:-2])
    shape = (*np.broadcast_shapes(() if size is None else size), *batch, L.shape[-1], 1)
    return mean + (L @ normal(size=shape, dtype=L.dtype, ctx=L.context))[..., 0]


def random_sample(size: Any = None, **options: Any) -> Any:
    """Values spread evenly from 0 up to 1."""
    return uniform(0, 1, size, **options)


random = random_sample


def standard_normal(size: Any = None, **options: Any) -> Any:
    """Standard Gaussian values."""
    return normal(0, 1, size, **options)


def rand(*size: int, **options: Any) -> Any:
    """`random_sample`, with the sizes given one by one."""
    return uniform(0, 1, size, **options)


def randn(*size: int, **options: Any) -> Any:
    """`standard_normal`, with the sizes given one by one."""
    return normal(0, 1, size, **options)


def _population(a: Any, ctx: Context | None = None) -> Any:
    if isinstance(a, numbers.Integral):
        return ndarray._call(ranges.arange, a, dtype=INT64, ctx=ctx)
    return asarray(a, device=ctx)


@_named
def permutation(x: Any) -> Any:
    """A copy with the first axis in random order. An integer stands for its range."""
    x = _population(x)
    return x[uniform(size=len(x), dtype=FLOAT64, ctx=x.context).argsort()]


def shuffle(x: NDArray) -> None:
    """Put the first axis in random order, in place."""
    x[...] = permutation(x)


def _check_probabilities(p: Any) -> None:
    """Traced probabilities cannot be checked. They are normalised."""
    if not p.ndim or not p.shape[-1]:
        raise ShapeError(f"probabilities of shape {p.shape} leave nothing to choose from")
    if not p._is_traced and not ((p >= 0).all() and (abs(p.sum(axis=-1) - 1) < 1e-2).all()):
        raise ArgumentError("probabilities cannot be negative, and must sum to 1")


def categorical(p: Any, count: int) -> Any:
    """For each distribution along the last axis of `p`, `count` indices that are drawn from it."""
    _check_probabilities(p)
    bounds = p.detach().cumsum(axis=-1, dtype=FLOAT64)
    points = uniform(0, bounds[..., -1:], (*p.shape[:-1], count), FLOAT64)
    if p.ndim == 1:
        return ndarray._call(sorting.searchsorted, bounds[:-1], points, side="right")
    return (points[..., None] >= bounds[..., None, :-1]).sum(axis=-1)


@_named
def choice(
    a: Any, size: Any = None, replace: bool = True, p: Any = None, ctx: Context | None = None
) -> Any:
    """Items of `a`, with the probabilities `p` or evenly. An integer stands for its range."""
    a, shape = _population(a, ctx), np.broadcast_shapes(() if size is None else size)
    count, ctx = int(np.prod(shape)), a.context
    if p is not None and (p := asarray(p, FLOAT64, device=ctx)).shape != (len(a),):
        raise ShapeError(f"p must have one probability for each of {len(a)} items")
    if replace:
        index = randint(len(a), size=count, ctx=ctx) if p is None else categorical(p, count)
        return a[index.reshape(shape)]
    # The items that arrive first, each after an exponential wait whose rate is its probability.
    waits, available = exponential(size=len(a), dtype=FLOAT64, ctx=ctx), len(a)
    if p is not None:
        _check_probabilities(p)
        waits, available = waits / p.detach(), available if p._is_traced else int((p > 0).sum())
    if count > available:
        raise ArgumentError(f"without replacement, {available} items cannot give {count}")
    return a[waits.argsort()[:count].reshape(shape)]
