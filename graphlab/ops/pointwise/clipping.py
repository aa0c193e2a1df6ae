"""Functions that are flat or straight outside an interval."""

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dtypes import FLOATS, REALS
from graphlab.ir.params import Scalar
from graphlab.ir.samples import inside_unit, nonzero, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.pointwise.binary import maximum, minimum
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import absolute, relu, square


def clamp(x: Value, low: Scalar, high: Scalar) -> Value:
    """x, but no less than `low` and no more than `high`."""
    return minimum.with_scalar(maximum.with_scalar(x, scalar=low), scalar=high)


_PIECEWISE = {"ranks": same_rank, "inplace": {"data": 0}}


@composite(
    "clip", dtypes=REALS, samples=[sample(nonzero((3, 7)), a_min=-0.2, a_max=9)], **_PIECEWISE
)
def clip(data: Value, *, a_min: Scalar, a_max: Scalar) -> Value:
    """The elements limited to an interval. On its ends the gradient still passes."""
    return clamp(data, a_min, a_max)


@composite("hard_sigmoid", dtypes=FLOATS, samples=[sample(inside_unit((3, 7)))], **_PIECEWISE)
def hard_sigmoid(data: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    """`alpha * data + beta`, limited to [0, 1]."""
    line = relu(data * alpha + beta)
    return where(line >= 1, scalar_like(line, value=1), line)


@composite(
    "smooth_l1|npx.smooth_l1",
    dtypes=FLOATS,
    samples=[sample(nonzero((3, 7)), scalar=2)],
    **_PIECEWISE,
)
def smooth_l1(data: Value, *, scalar: float = 1.0) -> Value:
    """(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 1 / (2 s**2) beyond. s is `scalar`."""
    if scalar * scalar == 0:
        raise ArgumentError("scalar cannot be 0")
    knee = 1 / (scalar * scalar)
    return where(absolute(data) < knee, square(data) / (2 * knee), absolute(data) - knee / 2)
