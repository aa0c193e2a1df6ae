"""Random arrays in MXNet's classic conventions: `mx.nd.random` and `mx.random`.

Parameters that are arrays describe one distribution for each element, and `shape` is that of the
sample from each. Every function takes `dtype`, `ctx` and `out`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentTypeError
from graphlab.frontend.distributions import DISTRIBUTIONS, sampler
from graphlab.frontend.namespace import generated
from graphlab.ndarray.keys import seed as seed
from graphlab.ndarray.ndarray import ND_FUNCTIONS, NDArray
from graphlab.ndarray.numpy import random as sampling
from graphlab.ndarray.state import default_float

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_random import *


def _sizes(shape: Any) -> tuple[Any, ...]:
    return () if shape is None else tuple(shape) if isinstance(shape, tuple | list) else (shape,)


def _result(values: Any, out: NDArray | None) -> NDArray:
    result: NDArray = values.reshape(values.shape or (1,)).as_nd_ndarray()
    return result if out is None else out._assign(result)


def _mixture(mu: Any, alpha: Any, size: Any, dtype: Any, ctx: Context | None) -> Any:
    """The generalized negative binomial distribution."""
    divisor = alpha + (alpha == 0)  # without dispersion the rate is mu itself
    rates = sampling.gamma(1 / divisor, alpha * mu, size, "float64", ctx) + (alpha == 0) * mu
    return sampling.poisson(rates, size, dtype, ctx)


def _sample(
    kind: str,
    parameters: list[Any],
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    is_mixture = kind == "generalized_negative_binomial"
    function: Any = _mixture if is_mixture else getattr(sampling, kind)
    arrays = [x for x in parameters if isinstance(x, NDArray)]
    if out is not None:
        if not isinstance(out, NDArray):
            raise ArgumentTypeError("out must be an NDArray")
        dtype, ctx = out.dtype if dtype is None else dtype, ctx or out.context
        shape = out.shape[arrays[0].ndim if arrays else 0 :] if shape is None else shape
    if dtype is None and kind == "randint":
        dtype = "int32"
    elif dtype is None:
        floating = [x.dtype for x in arrays if np.dtype(x.dtype).kind == "f"]
        dtype = floating[0] if floating else default_float()
    new_axes = (..., *[None] * len(_sizes(shape)))
    given = [x.as_np_ndarray()[new_axes] if isinstance(x, NDArray) else x for x in parameters]
    size = (*(arrays[0].shape if arrays else ()), *_sizes(shape))
    return _result(function(*given, size, dtype, ctx), out)


_SAMPLERS = {kind: sampler(kind, _sample) for kind in DISTRIBUTIONS}
globals().update(_SAMPLERS)


def randn(*shape: int, **options: Any) -> NDArray:
    """`normal`, with the sizes given one by one."""
    result: NDArray = _SAMPLERS["normal"](shape=shape or None, **options)
    return result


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


def _like(kind: str) -> Callable[..., NDArray]:
    function: Callable[..., NDArray] = _SAMPLERS[kind]

    def like(data: NDArray, *args: Any, **kwargs: Any) -> NDArray:
        return function(*args, shape=data.shape, dtype=data.dtype, ctx=data.context, **kwargs)

    like.__doc__ = f"`{kind}` with the shape, the dtype and the device of `data`."
    return like


uniform_like, normal_like = _like("uniform"), _like("normal")
gamma_like, poisson_like = _like("gamma"), _like("poisson")
negative_binomial_like = _like("negative_binomial")
generalized_negative_binomial_like = _like("generalized_negative_binomial")


def exponential_like(data: NDArray, lam: float = 1, out: NDArray | None = None) -> NDArray:
    """`exponential` with the rate `lam`, and the shape, the dtype and the device of `data`."""
    return _like("exponential")(data, 1 / lam, out=out)


for _kind in ("gamma", "normal", "poisson", "randint", "uniform"):
    ND_FUNCTIONS[f"random_{_kind}"] = _SAMPLERS[_kind]
for _function in (_SAMPLERS["normal"], _SAMPLERS["uniform"], shuffle):
    ND_FUNCTIONS[_function.__name__] = _function

_LIKE = [f"{kind}_like" for kind in DISTRIBUTIONS if kind != "randint"]
_OWN = [*DISTRIBUTIONS, *_LIKE, "randn", "seed"]
__getattr__, __dir__ = generated(globals(), NDArray, "random.", own=_OWN)
