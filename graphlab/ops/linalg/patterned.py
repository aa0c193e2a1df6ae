"""Matrices with a pattern, and the cross product."""

from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axis
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.index.gather import positions, take_axis
from graphlab.ops.pointwise.unary import at_least_float32
from graphlab.ops.shape.joining import PROMOTING, concat, promoted
from graphlab.ops.shape.views import flip, move_axis, narrow, replace_axis, widen


@composite("_gl_block_diag", samples=[sample((2, 3), (), (2,), (2, 1, 2))], **PROMOTING)
def block_diag(*arrs: Value) -> Value:
    """The matrices along a diagonal, with zeros elsewhere. A vector is a row; batches broadcast."""
    blocks = [x.reshape((1,) * (2 - x.ndim) + x.shape) for x in promoted(arrs)]
    batch = Checker().broadcast(*(x.shape[:-2] for x in blocks))
    widths, strips = [x.shape[-1] for x in blocks], []
    for i, x in enumerate(blocks):
        x = x.broadcast_to(batch + x.shape[-2:])
        strips.append(widen(x, x.ndim - 1, sum(widths[:i]), sum(widths)))
    return concat(*strips, dim=len(batch))


@composite("_gl_toeplitz_matrix", samples=[sample((3,), (2, 4))], **PROMOTING)
def toeplitz(c: Value, r: Value) -> Value:
    """The matrices with constant diagonals, the first column c and (after c[0]) the first row r."""
    c, r = (x.reshape(x.shape or (1,)) for x in promoted((c, r)))
    batch, m, n = Checker().broadcast(c.shape[:-1], r.shape[:-1]), c.shape[-1], r.shape[-1]
    c, r, last = c.broadcast_to((*batch, m)), r.broadcast_to((*batch, n)), len(batch)
    if 0 in (m, n):
        return c.reshape((*batch, m, 1)).broadcast_to((*batch, m, n))
    line = concat(flip(c), narrow(r, last, 1, n - 1), dim=last)
    return take_axis(line, positions((m, n), 1) - positions((m, n), 0) + (m - 1), last)


block_diag.title, toeplitz.title = "linalg.block_diag", "linalg.toeplitz"


def _cross_shape(
    solver: Solver, a: Shape, b: Shape, *, axisa: int, axisb: int, axisc: int, axis: int | None
) -> Shape:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    i, j = normalize_axis(axisa, len(a)), normalize_axis(axisb, len(b))
    batch = solver.broadcast(replace_axis(a, i), replace_axis(b, j))
    if a[i] == b[j] == 2:
        return batch
    for size in (a[i], b[j]):
        if size != 2:
            solver.equal(size, 3, "the vectors must have 2 or 3 components")
    k = normalize_axis(axisc, len(batch) + 1)
    return (*batch[:k], 3, *batch[k:])


@composite(
    "_gl_cross",
    paths=["np.cross", "np.linalg.cross"],
    shape=_cross_shape,
    samples=[sample((2, 3), (3,)), sample((3, 4), (3, 1), axis=0)],
    **PROMOTING,
)
def cross(
    a: Value,
    b: Value,
    *,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Value:
    """NumPy's cross product. Two vectors in the plane give its one component that is not 0."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = promoted((move_axis(a, axisa, -1), move_axis(b, axisb, -1)))
    dtype, a, b = a.dtype, at_least_float32(a), at_least_float32(b)
    (a0, a1, a2), (b0, b1, b2) = (
        [narrow(widen(x, x.ndim - 1, 0, 3), x.ndim - 1, k, 1) for k in range(3)] for x in (a, b)
    )
    upward = a0 * b1 - a1 * b0
    if a.shape[-1] == b.shape[-1] == 2:
        return upward.reshape(upward.shape[:-1]).astype(dtype)
    product = concat(a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, upward, dim=-1)
    return move_axis(product, -1, axisc).astype(dtype)
