"""The rules of `simplify`. Each gives a better form of one op's result, or None."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from graphlab.ir.dims import Shape
from graphlab.ir.graph import Entry, is_constant
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops import fft
from graphlab.ops.creation import filled
from graphlab.ops.linalg import cholesky, expm, solve
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.pointwise import binary, logic, unary
from graphlab.ops.reduce.totals import reduce_max, reduce_min, reduce_sum
from graphlab.ops.shape import overlay, views
from graphlab.ops.shape.joining import concat


class Rewriter(Tracer):
    """What a rule may know besides its operands."""

    def __init__(self, for_fusion: bool) -> None:
        super().__init__(differentiable=False)
        self.for_fusion = for_fusion
        self.is_stored = False
        """Whether the current node is an output, which a view would have to be copied to."""
        self.shared: set[Entry] = set()
        self.factored: dict[Entry, Sequence[Value]] = {}


_Rule = Callable[..., Value | None]
RULES: dict[str, list[tuple[_Rule, frozenset[Op | None]]]] = {}
"""By the name of the op."""


def _rewrites(*ops: Op | str, after: Iterable[Op | None] = ()) -> Callable[[_Rule], _Rule]:
    """An op that is given by its name is not loaded for this.

    With `after`, the rule is tried only if one of those ops gives an operand. None is a leaf.
    """

    def declare(rule: _Rule) -> _Rule:
        for op in ops:
            RULES.setdefault(op if isinstance(op, str) else op.name, []).append(
                (rule, frozenset(after))
            )
        return rule

    return declare


@_rewrites(
    unary.copy, unary.cast, views.reshape, views.broadcast, reduce_sum, reduce_max, reduce_min
)
def _same_type_is_identity(_: Rewriter, op: Op, x: Entry, **attrs: Any) -> Value | None:
    return x if op.infer([x], attrs)[0] == (x.shape, x.dtype) else None


@_rewrites(binary.multiply.with_scalar, binary.divide.with_scalar, binary.power.with_scalar)
def _scale_by_one(_: Rewriter, op: Op, x: Entry, *, scalar: Any) -> Value | None:
    return x if scalar == 1 else None


@_rewrites(views.reshape, views.broadcast, after=[views.reshape, views.broadcast])
def _only_the_last_shape_counts(_: Rewriter, op: Op, x: Entry, *, shape: Any) -> Value | None:
    return op(x.node.inputs[0], shape=shape) if x.node.op is op else None


@_rewrites(views.transpose, after=[views.transpose])
def _compose_transposes(_: Rewriter, op: Op, x: Entry, *, axes: Any) -> Value | None:
    return x.node.inputs[0].transpose([x.node.attrs["axes"][axis] for axis in axes])


@_rewrites(views.transpose, after=[matrix_product])
def _transpose_product(mode: Rewriter, op: Op, x: Entry, *, axes: Any) -> Value | None:
    """(A B)^T = B^T A^T, which BLAS writes in C order, if nothing else needs A B."""
    if axes != views.last_two_swapped(x.ndim) or x in mode.shared:
        return None
    A_T, B_T = [y.node.inputs[0] if views.is_flipped(y) else y.mT for y in x.node.inputs]
    return matrix_product(B_T, A_T, **x.node.attrs)


@_rewrites(matrix_product)
def _thin_product(mode: Rewriter, op: Op, A: Entry, B: Entry, *, alpha: float) -> Value | None:
    """Outer and inner products are loops, which fuse. alpha = 0 must not read the operands."""
    if alpha != 0 and A.shape[-1] == 1:
        return A * B * alpha
    if alpha != 0 and mode.for_fusion and A.shape[-2] == B.shape[-1] == 1:
        # Undo a transpose rather than add one: a view would keep its input from fusing.
        terms, axis = (A.mT * B, -2) if A.node.op is views.transpose else (A * B.mT, -1)
        return reduce_sum(terms, axes=(terms.ndim + axis,)) * alpha
    return None


@_rewrites("_linalg_potrf")
def _factor_by_rows(mode: Rewriter, op: Op, A: Entry, *, lower: bool) -> Value | None:
    """The upper factor takes half the time, since its panels are contiguous rows."""
    if lower and A.dtype.kind == "f" and A.shape[-1] > cholesky.SMALL_ORDER and not mode.is_stored:
        return cholesky.transposed_potrf(A).mT
    return None


@_rewrites("_linalg_potri")
def _invert_as_stored(_: Rewriter, op: Op, A: Entry, *, lower: bool) -> Value | None:
    return op(A.mT, lower=not lower) if views.is_flipped(A) and A.dtype.kind == "f" else None


@_rewrites("_gl_solve")
def _solve_by_substitution(_: Rewriter, op: Op, A: Entry, B: Entry) -> Value | None:
    """A Cholesky factor is triangular and regular."""
    flipped = views.is_flipped(A)
    factor = (A.node.inputs[0] if flipped else A).node
    if factor.op not in (cholesky.potrf, cholesky.transposed_potrf):
        return None
    return solve.solve_triangular(A, B, lower=factor.attrs.get("lower", False) != flipped)


@_rewrites("_gl_solve")
def _share_factors(mode: Rewriter, op: Op, A: Entry, B: Entry) -> Value:
    return solve.solve_in_halves(A, B, mode.factored)


@_rewrites("_npi_expm", after=[concat])
def _exponential_of_blocks(_: Rewriter, op: Op, x: Entry) -> Value | None:
    """Products of matrices like [[A, G], [0, A]] take 3/8 of the work."""
    halves = _halves(x, x.ndim - 2)
    blocks = [block for half in halves for block in _halves(half, x.ndim - 1)]
    is_doubled = len(blocks) == 4 and blocks[0] is blocks[3] and _is_always(blocks[2], False)
    return expm.block_expm(x) if is_doubled else None


def _halves(x: Entry, axis: int) -> Sequence[Entry]:
    """The two parts of equal size that are joined along the axis, if there are such."""
    parts = x.node.inputs
    is_joined = x.node.op is concat and len(parts) == 2 and x.node.attrs["dim"] % x.ndim == axis
    return parts if is_joined and parts[0].shape == parts[1].shape else ()


@_rewrites("_gl_dft", "_gl_real_dft", "_gl_hermitian_dft")
def _small_transform(mode: Rewriter, op: Op, x: Entry, **attrs: Any) -> Value | None:
    return fft.as_products(op, x, **attrs) if mode.for_fusion else None


@_rewrites(views.window)
def _window_of_broadcast(
    _: Rewriter, op: Op, x: Entry, *, start: Any, count: Any, step: Any
) -> Value | None:
    """A window that cuts only the axes along which x is repeated is a smaller broadcast."""
    if x.node.op is not views.broadcast or x.node.inputs[0].ndim != x.ndim:
        return None
    (source,) = x.node.inputs
    sizes = zip(source.shape, start, count, step, strict=True)
    if all(size == 1 or cut == [0, size, 1] for size, *cut in sizes):
        return source.broadcast_to(count)
    return None


def _is_always(flags: Entry, value: bool) -> bool:
    while flags.node.op in (views.broadcast, views.reshape):
        (flags,) = flags.node.inputs
    return is_constant(flags) and bool((flags.node.attrs["data"] == value).all())


def _is_never(flags: Entry) -> bool:
    return _is_always(flags, False)


@_rewrites(logic.logical_and, logic.logical_or)
def _known_flag(_: Rewriter, op: Op, x: Entry, y: Entry) -> Value | None:
    decisive = op is logic.logical_or
    for known, other in ((x, y), (y, x)):
        if (decides := _is_always(known, decisive)) or _is_always(known, not decisive):
            return (known if decides else other).broadcast_to(op.infer([x, y], {})[0].shape)
    return None


@_rewrites(logic.mask, after=[None, views.broadcast, views.reshape])
def _always_kept(_: Rewriter, op: Op, condition: Entry, x: Entry) -> Value | None:
    if _is_always(condition, True):
        return x.broadcast_to(op.infer([condition, x], {})[0].shape)
    return None


@_rewrites(logic.where)
def _never_chosen(_: Rewriter, op: Op, condition: Entry, x: Entry, y: Entry) -> Value | None:
    return (
        y.broadcast_to(op.infer([condition, x, y], {})[0].shape) if _is_never(condition) else None
    )


def _marked_slice(flags: Entry) -> tuple[Shape, Attrs] | None:
    """The shape and the place of a slice, if the flags are true there and nowhere else."""
    if flags.node.op is not views.embed or not _is_always(flags.node.inputs[0], True):
        return None
    return flags.node.inputs[0].shape, _place(flags.node.attrs)


def _place(attrs: Attrs) -> Attrs:
    return {"start": attrs["start"], "step": attrs["step"]}


@_rewrites(logic.where)
def _assignment(_: Rewriter, op: Op, inside: Entry, new: Entry, old: Entry) -> Value | None:
    """`old[slice] = ...` costs what it touches, if nothing needs `old` afterwards."""
    if new.node.op is not views.embed or not inside.shape == new.shape == old.shape:
        return None
    (update,), place = new.node.inputs, _place(new.node.attrs)
    return (
        overlay.overlay(old, update, **place)
        if _marked_slice(inside) == (update.shape, place)
        else None
    )


@_rewrites(logic.mask, after=[logic.logical_not])
def _cleared_slice(_: Rewriter, op: Op, outside: Entry, x: Entry) -> Value | None:
    """The gradient of an assignment, for the old value."""
    if outside.node.op is not logic.logical_not or outside.shape != x.shape:
        return None
    if not (marked := _marked_slice(outside.node.inputs[0])):
        return None
    return overlay.overlay(
        x, filled.scalar(value=0, dtype=x.dtype).broadcast_to(marked[0]), **marked[1]
    )


@_rewrites(views.window)
def _kept_slice(_: Rewriter, op: Op, x: Entry, *, count: Shape, **place: Any) -> Value | None:
    """The same, for the update."""
    if x.node.op is not logic.mask or any(y.shape != x.shape for y in x.node.inputs):
        return None
    inside, whole = x.node.inputs
    return op(whole, count=count, **place) if _marked_slice(inside) == (count, place) else None


@_rewrites(binary.add.broadcast, binary.add.elemwise, after=[views.embed])
def _added_slice(_: Rewriter, op: Op, x: Entry, y: Entry, **__: Any) -> Value | None:
    """The gradients of several slices are added where they belong, with no zeros around them."""
    for total, term in ((x, y), (y, x)):
        if term.node.op is views.embed and total.shape == term.shape:
            return overlay.overlay(total, term.node.inputs[0], **_place(term.node.attrs), add=True)
    return None


@_rewrites("_gl_report")
def _nothing_to_report(_: Rewriter, op: Op, x: Entry, flag: Entry, **__: Any) -> Value | None:
    return x if _is_never(flag) else None


@_rewrites(binary.power.broadcast)
def _constant_exponent(_: Rewriter, op: Op, x: Entry, exponent: Entry) -> Value | None:
    """The scalar form turns small whole powers into products."""
    if is_constant(exponent) and not exponent.shape:
        return x ** cast(float, exponent.node.attrs["data"].item())
    return None


@_rewrites(binary.multiply.broadcast, after=[None])
def _times_one(_: Rewriter, op: Op, x: Entry, y: Entry) -> Value | None:
    for factor, other in ((x, y), (y, x)):
        if is_constant(factor) and not factor.shape and factor.node.attrs["data"] == 1:
            return other
    return None


@_rewrites(binary.divide.broadcast)
def _exact_reciprocal(_: Rewriter, op: Op, x: Entry, divisor: Entry) -> Value | None:
    """Dividing by a power of two is multiplying by another, which is several times quicker."""
    if not is_constant(divisor) or divisor.shape or x.dtype.char not in "fd":
        return None
    fraction, exponent = math.frexp(number := divisor.node.attrs["data"].item())
    return x * (1 / number) if abs(fraction) == 0.5 and abs(exponent) < 100 else None
