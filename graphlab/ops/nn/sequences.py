"""Ops on batches of sequences that have been padded to one length."""

from typing import Any, Literal

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import REALS, DType, common_dtype
from graphlab.ir.params import Scalar
from graphlab.ir.samples import Sample, integer, sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import check_number, scalar_like
from graphlab.ops.index.gather import as_index, gather, positions
from graphlab.ops.pointwise.binary import maximum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import cast_like
from graphlab.ops.shape.views import flip, narrow, replace_axis, swap_axes


def _shape(solver: Solver, data: Shape, *lengths: Shape, axis: int) -> Shape:
    if len(data) < 2:
        raise ShapeError("data needs an axis of steps and a batch axis")
    for shape in lengths:
        reason = "(the batch size,) must match the shape of sequence_length"
        solver.equal_shapes((data[1 - axis],), shape, reason)
    return data


def _last_shape(solver: Solver, data: Shape, *lengths: Shape, axis: int) -> Shape:
    _shape(solver, data, *lengths, axis=axis)
    solver.at_most(1, data[axis], "1 must not exceed the number of steps")
    return replace_axis(data, axis)


def _type(data: DType, *lengths: DType, **attrs: Any) -> DType:
    for dtype in lengths:
        common_dtype([dtype], REALS)
    return check_number(attrs.get("value", 0), data)


def _options(*, drops_axis: bool = False) -> dict[str, Any]:
    def ranks(ranks: Ranks, *, use_sequence_length: bool) -> Ranks:
        data, out = ranks[0], ranks[-1]
        data = out + drops_axis if data is None and out is not None else data
        return [data, *[1] * use_sequence_length, data and data - drops_axis]

    samples: list[Sample] = [
        sample((3, 2)),
        sample((3, 3, 2), integer(1, 4, (3,)), use_sequence_length=True, axis=1),
    ]
    names = "data", "sequence_length"
    return {
        "inputs": lambda *, use_sequence_length: names[: 1 + use_sequence_length],
        "shape": _last_shape if drops_axis else _shape,
        "ranks": ranks,
        "dtypes": _type,
        "samples": samples,
    }


def _per_element(x: Value, rank: int) -> Value:
    return x.reshape(x.shape + (1,) * (rank - x.ndim))


@composite("SequenceMask|npx.sequence_mask", **_options())
def sequence_mask(
    data: Value,
    sequence_length: Value | None = None,
    *,
    use_sequence_length: bool = False,
    value: Scalar = 0.0,
    axis: Literal[0, 1] = 0,
) -> Value:
    """`data` with `value` at the steps that lie beyond the length of their sequence.

    Of the first two axes, `axis` holds the steps and the other the batch.
    """
    if sequence_length is None:
        return data
    steps = swap_axes(data, 0, axis)
    inside = positions(steps.shape[:2], 0) < as_index(sequence_length, steps.shape[0])
    filler = cast_like(scalar_like(data, value=value, widen=True), data)
    return where(_per_element(swap_axes(inside, 0, axis), data.ndim), data, filler)


@composite("SequenceLast", **_options(drops_axis=True))
def sequence_last(
    data: Value,
    sequence_length: Value | None = None,
    *,
    use_sequence_length: bool = False,
    axis: Literal[0, 1] = 0,
) -> Value:
    """The last step of each sequence, or zeros for an empty one. Axes are as in `SequenceMask`."""
    steps = swap_axes(data, 0, axis)
    count, *rest = steps.shape
    if sequence_length is None:
        return narrow(steps, 0, count - 1, 1).reshape(tuple(rest))
    lengths = as_index(sequence_length, count)
    last = gather(steps, maximum.with_scalar(lengths, scalar=1) - 1, positions(lengths.shape, 0))
    return mask(_per_element(lengths > 0, last.ndim), last)


@composite("SequenceReverse", **_options())
def sequence_reverse(
    data: Value,
    sequence_length: Value | None = None,
    *,
    use_sequence_length: bool = False,
    axis: Literal[0, 1] = 0,
) -> Value:
    """Each sequence backwards, with its padding left in place. Axes are as in `SequenceMask`."""
    if sequence_length is None:
        return flip(data, axis)
    steps = swap_axes(data, 0, axis)
    step, lengths = positions(steps.shape[:2], 0), as_index(sequence_length, steps.shape[0])
    source = where(step < lengths, lengths - 1 - step, step)
    return swap_axes(gather(steps, source, positions(lengths.shape, 0)), 0, axis)
