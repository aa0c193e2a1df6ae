"""Random arrays in MXNet's classic conventions: `mx.nd.random` and `mx.random`.

Parameters that are arrays describe one distribution for each element, and `shape` is that of the
sample from each. Every function takes `dtype`, `ctx` and `out`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentTypeError
from graphlab.ndarray import sampling
from graphlab.ndarray.keys import seed
from graphlab.ndarray.ndarray import NDArray
from graphlab.ndarray.state import default_float

__all__ = [
    "exponential", "exponential_like", "gamma", "gamma_like", "generalized_negative_binomial",
    "generalized_negative_binomial_like", "multinomial", "negative_binomial",
    "negative_binomial_like", "normal", "normal_like", "poisson", "poisson_like", "randint",
    "randn", "seed", "shuffle", "uniform", "uniform_like",
]  # fmt: skip


def _sizes(shape: Any) -> tuple[Any, ...]:
    return () if shape is None else tuple(shape) if isinstance(shape, tuple | list) else (shape,)


def _result(values: Any, out: NDArray | None) -> NDArray:
    result: NDArray = values.reshape(values.shape or (1,)).as_nd_ndarray()
    return result if out is None else out._assign(result)


def _sample(
    function: Callable[..., Any],
    parameters: tuple[Any, ...],
    shape: Any,
    dtype: Any,
    ctx: Context | None,
    out: NDArray | None,
) -> NDArray:
    arrays = [x for x in parameters if isinstance(x, NDArray)]
    if out is not None:
        if not isinstance(out, NDArray):
            raise ArgumentTypeError("out must be an NDArray")
        dtype, ctx = out.dtype if dtype is None else dtype, ctx or out.context
        shape = out.shape[arrays[0].ndim if arrays else 0 :] if shape is None else shape
    if dtype is None:
        floating = [x.dtype for x in arrays if np.dtype(x.dtype).kind == "f"]
        dtype = floating[0] if floating else default_float()
    new_axes = (..., *[None] * len(_sizes(shape)))
    given = [x.as_np_ndarray()[new_axes] if isinstance(x, NDArray) else x for x in parameters]
    size = (*(arrays[0].shape if arrays else ()), *_sizes(shape))
    return _result(function(*given, size, dtype, ctx), out)


def uniform(
    low: Any = 0,
    high: Any = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> NDArray:
    """Values spread evenly from `low` up to `high`."""
    return _sample(sampling.uniform, (low, high), shape, dtype, ctx, out)


def normal(
    loc: Any = 0,
    scale: Any = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> NDArray:
    """Gaussian values with the mean `loc` and the standard deviation `scale`."""
    return _sample(sampling.normal, (loc, scale), shape, dtype, ctx, out)


def randn(*shape: int, **options: Any) -> NDArray:
    """`normal`, with the sizes given one by one."""
    return normal(shape=shape or None, **options)


def exponential(
    scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> NDArray:
    """Exponentially distributed values with the mean `scale`."""
    return _sample(sampling.exponential, (scale,), shape, dtype, ctx, out)


def gamma(
    alpha: Any = 1,
    beta: Any = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> NDArray:
    """Gamma distributed values with the shape `alpha` and the scale `beta`."""
    return _sample(sampling.gamma, (alpha, beta), shape, dtype, ctx, out)


def poisson(
    lam: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> NDArray:
    """Counts with the mean and the variance `lam`."""
    return _sample(sampling.poisson, (lam,), shape, dtype, ctx, out)


def negative_binomial(
    k: Any = 1, p: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> NDArray:
    """The number of failures before `k` successes, each of which has the probability `p`."""
    return _sample(sampling.negative_binomial, (k, p), shape, dtype, ctx, out)


def generalized_negative_binomial(
    mu: Any = 1,
    alpha: Any = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> NDArray:
    """Counts with the mean `mu` and the variance `mu + alpha * mu**2`."""

    def mixture(mu: Any, alpha: Any, size: Any, dtype: Any, ctx: Context | None) -> Any:
        divisor = alpha + (alpha == 0)  # without dispersion the rate is mu itself
        rates = sampling.gamma(1 / divisor, alpha * mu, size, "float64", ctx) + (alpha == 0) * mu
        return sampling.poisson(rates, size, dtype, ctx)

    return _sample(mixture, (mu, alpha), shape, dtype, ctx, out)


def randint(
    low: int, high: int, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None
) -> NDArray:
    """Integers from `low` up to but not including `high`, by default as int32."""
    dtype = "int32" if dtype is None and out is None else dtype
    return _sample(sampling.randint, (low, high), shape, dtype, ctx, out)


def multinomial(
    data: NDArray, shape: Any = None, get_prob: bool = False, out: Any = None, dtype: Any = "int32"
) -> Any:
    """Indices drawn from each distribution along the last axis of `data`.

    With `get_prob` their log-probabilities follow, through which gradients reach `data`.
    """
    p, sizes = data.as_np_ndarray(), _sizes(shape)
    index = sampling.categorical(p, math.prod(sizes))
    results = [index.astype(dtype), *([p.take_along_axis(index).log()] if get_prob else [])]
    outs = [None] * len(results) if out is None else out if get_prob else [out]
    arrays = [
        _result(x.reshape(p.shape[:-1] + sizes), o) for x, o in zip(results, outs, strict=True)
    ]
    return arrays if get_prob else arrays[0]


def shuffle(data: NDArray, out: NDArray | None = None) -> NDArray:
    """A copy with the first axis in random order."""
    return _result(sampling.permutation(data), out)


def _like(function: Callable[..., NDArray]) -> Callable[..., NDArray]:
    def like(data: NDArray, *args: Any, **kwargs: Any) -> NDArray:
        return function(*args, shape=data.shape, dtype=data.dtype, ctx=data.context, **kwargs)

    like.__doc__ = f"`{function.__name__}` with the shape, the dtype and the device of `data`."
    return like


uniform_like, normal_like = _like(uniform), _like(normal)
gamma_like, poisson_like = _like(gamma), _like(poisson)
negative_binomial_like = _like(negative_binomial)
generalized_negative_binomial_like = _like(generalized_negative_binomial)


def exponential_like(data: NDArray, lam: float = 1, out: NDArray | None = None) -> NDArray:
    """`exponential` with the rate `lam`, and the shape, the dtype and the device of `data`."""
    return _like(exponential)(data, 1 / lam, out=out)
