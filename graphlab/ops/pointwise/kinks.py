"""The gradient of a length, which has no direction where the length is 0.

The first derivative there is the subgradient 0. A second one that moves off the kink would need the
direction, so it is NaN. `linalg/squares.py` spares the squares of lengths that fate.
"""

from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import composite, elementwise
from graphlab.ir.dtypes import BOOL, INEXACT, DType, common_dtype
from graphlab.ir.samples import Domain, sample
from graphlab.ir.shape_rules import broadcast_shape
from graphlab.ir.value import Value
from graphlab.ops.pointwise.logic import mask


def _flagged_type(*dtypes: DType) -> DType:
    common_dtype(dtypes[-1:], [BOOL])
    return common_dtype(dtypes[:-1], INEXACT)


_NO_KINKS = Domain((2, 1), lambda x: x.real > np.inf, None, BOOL)
_FLAGGED: dict[str, Any] = {"dtypes": _flagged_type, "samples": [sample((2, 3), _NO_KINKS)]}


@elementwise("_gl_undefined_at", aliases=["_gl_warn_at_kinks"], **_FLAGGED)
def undefined_at(data: Buffer, kinks: Buffer) -> Buffer:
    """`data`, but NaN where `kinks` holds and it is not 0."""
    return np.where(kinks & (data != 0), data * np.nan, data)


@composite("_gl_at_kinks", shape=broadcast_shape, **_FLAGGED)
def at_kinks(data: Value, kinks: Value) -> Value:
    """`data`, which is part of a gradient. Its derivative is NaN where `kinks` holds."""
    return data.broadcast_to(mask.infer([kinks, data], {})[0].shape)


@at_kinks.gradient("data")
@undefined_at.gradient("data")
def _undefined_gradient(grad: Value, out: Value, data: Value, kinks: Value) -> Value:
    return undefined_at(grad, kinks).sum_to(data.shape)


@composite(
    "_gl_subgradient",
    shape=broadcast_shape,
    dtypes=_flagged_type,
    samples=[sample((2, 1), (2, 3), (2, 3), _NO_KINKS)],
)
def subgradient(weight: Value, direction: Value, x: Value, kinks: Value) -> Value:
    """`weight * direction`: the cotangent of `x`, from that of its length.

    Where `kinks` holds, the derivative is NaN if both `weight` and `x` move.
    """
    (result,) = subgradient.infer([weight, direction, x, kinks], {})
    return (weight * direction).broadcast_to(result.shape)


@subgradient.gradients
def _subgradient_gradients(
    needed: tuple[bool, ...],
    grad: Value,
    out: Value,
    weight: Value,
    direction: Value,
    x: Value,
    kinks: Value,
) -> list[Value | None]:
    by_weight, by_direction, by_x = grad * direction.conj(), grad * weight.conj(), None
    # With x fixed, this is the transpose that gives a first derivative in forward mode.
    if needed[0] and needed[2]:
        moves = mask(kinks, grad)
        # The NaN goes to the weight, where a branch that `where` has not chosen can still drop it.
        by_weight = by_weight + undefined_at(moves, kinks)
        # This is 0, but its transpose is NaN, which forward mode would not get from the weight.
        by_x = (at_kinks(moves, kinks) - moves).sum_to(x.shape)
    return [by_weight.sum_to(weight.shape), by_direction.sum_to(direction.shape), by_x, None]
