"""Random numbers, as a pure function of a key."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError, GradientError, ShapeError
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT64, FLOATS, INT64, INTEGERS, DType, common_dtype
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.samples import integer, sample
from graphlab.ir.signature import Rule
from graphlab.ir.solver import Solver
from graphlab.ir.value import TensorType, Value
from graphlab.ops.random import laws
from graphlab.ops.random.counters import MAX_SPAN, counted
from graphlab.ops.shape.views import state_broadcast

Distribution = Literal[
    "random", "standard_normal", "standard_exponential", "standard_gamma", "poisson", "beta",
    "negative_binomial", "integers",
]  # fmt: skip
"""Named as the methods of NumPy's `Generator` are."""

_FORMULAS = ("random", "standard_normal", "standard_exponential")

_PARAMETERS = {"standard_gamma": 1, "poisson": 1, "beta": 2, "negative_binomial": 2, "integers": 2}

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
    if len(parameters) != (count := 0 if bounds else _PARAMETERS.get(distribution, 0)):
        raise ArgumentError(f"{distribution} takes {count} parameters, not {len(parameters)}")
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
    seeds = counted(key, shape, distribution="bits", dtype=INT64, bounds=())
    if distribution == "integers":
        return laws.integers(seeds, dtype, *(bounds or parameters))
    law = getattr(laws, distribution)
    result: Value = law(seeds, dtype, *(x.astype(FLOAT64) for x in parameters))
    return result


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
