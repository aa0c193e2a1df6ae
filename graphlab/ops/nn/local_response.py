"""Local response normalization."""

import math

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.nn.pooling import pooling
from graphlab.ops.pointwise.unary import at_least_float32


def _shape(solver: Solver, data: Shape, *, nsize: int) -> Shape:
    if nsize < 1 or nsize % 2 == 0:
        raise ArgumentError(f"nsize must be odd and positive, not {nsize}")
    if len(data) < 2:
        raise ShapeError("data needs a batch axis and channels")
    return data


@composite(
    "LRN",
    shape=_shape,
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample((2, 4, 2, 1), nsize=3, alpha=0.5)],
)
def local_response(
    data: Value, *, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0, nsize: int
) -> Value:
    """x / (knorm + alpha / nsize * s) ** beta, where s sums x**2 over `nsize` nearby channels."""
    if data.size == 0:
        return data
    x = at_least_float32(data)
    squares = (x * x).reshape((x.shape[0], 1, x.shape[1], math.prod(x.shape[2:])))
    sums = pooling(squares, kernel=(nsize, 1), pad=(nsize // 2, 0), pool_type="sum")
    return (x * (knorm + sums.reshape(x.shape) * (alpha / nsize)) ** -beta).astype(data.dtype)
