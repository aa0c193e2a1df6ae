"""Random numbers, as a pure function of a key."""

from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np

from graphlab.context import Buffer, to_host
from graphlab.errors import ArgumentError, GradientError, ShapeError
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS, INT64, INTEGERS, DType, common_dtype
from graphlab.ir.lowering import Expansion, Interpreted
from graphlab.ir.op import Op
from graphlab.ir.samples import integer, sample
from graphlab.ir.signature import Rule
from graphlab.ir.solver import Solver
from graphlab.ir.value import TensorType, Value
from graphlab.ops.random.counters import MAX_SPAN, counted
from graphlab.ops.shape.views import state_broadcast

Distribution = Literal[
    "random", "standard_normal", "standard_exponential", "standard_gamma", "poisson", "beta",
    "negative_binomial", "integers",
]  # fmt: skip
"""The methods of NumPy's `Generator`."""

_FORMULAS = ("random", "standard_normal", "standard_exponential")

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


def _drawn_type(
    key: DType, *parameters: DType, distribution: str, dtype: DType, bounds: tuple[int, ...]
) -> DType:
    common_dtype([key], [INT64])
    if distribution in _FORMULAS:
        common_dtype([dtype], FLOATS)
    if bounds:
        if distribution != "integers" or len(bounds) != 2:
            raise ArgumentError("only integers have bounds, and they have two")
        (low, high), limits = bounds, np.iinfo(common_dtype([dtype], INTEGERS))
        if not limits.min <= low < high <= limits.max + 1:
            raise ArgumentError(
                f"the distribution's parameters are invalid: from {low} up to {high} "
                f"is no range of {dtype}"
            )
    return dtype


@composite(
    "_gl_draw",
    shape=_drawn_shape,
    dtypes=_drawn_type,
    samples=[sample(_KEY, distribution="standard_normal", shape=(2, 3), dtype="float64")],
)
def draw(
    key: Value,
    *parameters: Value,
    distribution: Distribution,
    shape: Shape,
    dtype: DType,
    bounds: tuple[int, ...] = (),
) -> Value:
    """A sample of a distribution. A batch of keys has one for each index of the first axes.

    Integers lie between `bounds`, or else between two parameters.
    """
    attrs: dict[str, Any] = {"distribution": distribution, "dtype": dtype, "bounds": bounds}
    if distribution in _FORMULAS or (bounds and bounds[1] - bounds[0] <= MAX_SPAN):
        return counted(key, shape, **attrs)
    return _by_rejection(key, *parameters, shape=shape, **attrs)


@draw.gradients
def _draw_gradient(needed: Sequence[bool], *_: Any) -> list[None]:
    if any(needed[1:]):
        raise GradientError("a draw has no gradient for a parameter that shapes its distribution")
    return [None] * len(needed)


def drawing(op: Op, body: Rule, *, unseen: int = 1, **options: Any) -> Op:
    """A variant of `op` whose first input is a key. The rules of `op` skip the `unseen` inputs."""
    rules: dict[str, Any] = {
        "outputs": lambda **attrs: op.signature.output_names(attrs),
        "shape": lambda solver, *shapes, **attrs: op.FInferShape(solver, shapes[unseen:], attrs),
        "dtypes": lambda *dtypes, **attrs: op.FInferType(dtypes[unseen:], attrs),
    }
    return make_op(op.title.lstrip("_"), body, Expansion(body), **rules | options)


def _reject(
    key: Buffer,
    *parameters: Buffer,
    distribution: Distribution,
    shape: Shape,
    dtype: DType,
    bounds: tuple[int, ...],
) -> Buffer:
    """A sample whose elements take any number of tries. Every device gets the host's."""
    keys, values = to_host(key).astype(np.uint64), np.empty(cast(Any, shape), dtype)
    options = {"dtype": dtype} if distribution == "integers" else {}
    given = [to_host(x) for x in parameters]
    if keys.ndim > 1:
        given = [np.broadcast_to(x, values.shape) for x in given]
    for at in np.ndindex(keys.shape[:-1]):
        method = getattr(np.random.default_rng(keys[at]), distribution)
        try:
            values[at] = method(*bounds, *(x[at] for x in given), size=shape[len(at) :], **options)
        except (ValueError, TypeError) as error:
            raise ArgumentError(f"the distribution's parameters are invalid: {error}") from None
    return values


_by_rejection = make_op(
    "_gl_draw_by_rejection",
    _reject,
    Interpreted(),
    shape=_drawn_shape,
    dtypes=lambda *_, dtype: dtype,
    constant=True,
    paths=(),
)
