"""Random numbers, as a pure function of a key."""

from typing import Any, Literal, cast

import numpy as np

from graphlab.context import Buffer, to_host
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64, INT64, DType, common_dtype
from graphlab.ir.samples import integer, sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import TensorType
from graphlab.ops.shape.views import state_broadcast

Distribution = Literal[
    "random", "standard_normal", "standard_exponential", "standard_gamma", "poisson", "beta",
    "negative_binomial", "integers",
]  # fmt: skip
"""The methods of NumPy's `Generator`."""

KEY = TensorType((2,), INT64)
"""A key is 128 random bits."""

_KEY = integer(0, 1000, (2,), INT64)


def _drawn_shape(solver: Solver, key: Shape, *parameters: Shape, shape: Shape) -> Shape:
    if not 0 < len(key) <= len(shape) + 1:
        raise ShapeError(f"the key must be a vector or a batch of them, not of rank {len(key)}")
    solver.equal_shapes(key[:-1], shape[: len(key) - 1], "each item must have a key")
    for parameter in parameters:
        state_broadcast(solver, parameter, shape)
    return shape


def _drawn_type(key: DType, *parameters: DType, dtype: DType) -> DType:
    common_dtype([key], [INT64])
    return dtype


@primitive(
    "_gl_draw",
    shape=_drawn_shape,
    dtypes=_drawn_type,
    samples=[sample(_KEY, distribution="standard_normal", shape=(2, 3), dtype="float64")],
)
def draw(
    key: Buffer, *parameters: Buffer, distribution: Distribution, shape: Shape, dtype: DType
) -> Buffer:
    """A sample of a distribution. It is drawn on the host, so every device gets the same.

    A batch of keys has one for each index of the first axes.
    """
    keys, values = to_host(key), np.empty(cast(Any, shape), dtype)
    if keys.ndim == 1:
        return _sample(keys, list(map(to_host, parameters)), distribution, shape, dtype)
    given = [np.broadcast_to(to_host(x), values.shape) for x in parameters]
    for at in np.ndindex(keys.shape[:-1]):
        values[at] = _sample(
            keys[at], [x[at] for x in given], distribution, shape[len(at) :], dtype
        )
    return values


def _sample(
    key: Buffer, parameters: list[Buffer], distribution: Distribution, shape: Shape, dtype: DType
) -> Buffer:
    generator = np.random.default_rng(key.astype(np.uint64))
    options: dict[str, Any] = {"size": shape}
    if distribution in ("random", "standard_normal", "standard_exponential"):
        options["dtype"] = FLOAT64 if dtype == FLOAT64 else FLOAT32
    elif distribution == "integers":
        options["dtype"] = dtype
    try:
        values = getattr(generator, distribution)(*parameters, **options)
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"the distribution's parameters are invalid: {error}") from None
    if distribution == "random" and values.dtype != dtype:  # rounding must not reach 1
        values = np.minimum(values.astype(dtype), np.nextafter(1, 0, dtype=dtype))
    return values
