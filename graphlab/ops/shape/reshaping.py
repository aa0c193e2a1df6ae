"""Ops that give the same elements another shape."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.registry import register
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks, normalize_axes, normalize_axis, same_rank
from graphlab.ir.signature import Rule
from graphlab.ir.solver import Checker, Solver, Undecided
from graphlab.ir.value import Value
from graphlab.ops.shape.views import SAME_COUNT


def at_least_1d(shape: Shape) -> Shape:
    """MXNet's classic ops give shape (1,) in place of (), even under `np_shape(True)`."""
    return shape or (1,)


def fill_in_size(solver: Solver, shape: Shape, total: Size) -> Shape:
    """The shape of `total` elements that has the given sizes, of which one may be -1."""
    if shape.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in shape):
        raise ArgumentError(f"the shape {shape} may hold one -1 and no other negative size")
    known = math.prod(size for size in shape if size != -1)
    if -1 not in shape:
        solver.equal(total, known, SAME_COUNT)
        return shape
    if known == 0:
        raise ShapeError(f"the -1 in {shape} is ambiguous next to a size of 0")
    missing = solver.quotient(total, known, SAME_COUNT)
    return tuple(missing if size == -1 else size for size in shape)


def _reshaping(name: str, **options: Any) -> Callable[[Rule], Op]:
    """Declare an op that only gives its input another shape, by the rule for that shape."""

    def declare(rule: Rule) -> Op:
        def body(x: Value, **attrs: Any) -> Value:
            return x.reshape(rule(Checker(), x.shape, **attrs))

        options.update(inputs=rule.__code__.co_varnames[1:2], shape=rule, dtypes=ALL_TYPES)
        return register(make_op(name, rule, Expansion(body), **options))

    return declare


_CLASSIC_CODES = {0: "copy", -2: "rest", -3: "merge", -4: "split"}
_NPX_CODES = {-2: "copy", -3: "skip", -4: "rest", -5: "merge", -6: "split"}


def _decoded(
    solver: Solver, data: Shape, shape: Shape, codes: Mapping[Any, str], *, reverse: bool
) -> Shape:
    order = -1 if reverse else 1
    source, pending = list(data[::order]), list(shape[::order])
    sizes: list[Size] = []
    while pending:
        action = codes.get(code := pending.pop(0), "")
        used = {"rest": len(source), "merge": 2}.get(action, 1)
        taken, source = source[:used], source[used:]
        if action and (len(taken) < used or (action == "split" and len(pending) < 2)):
            raise ShapeError(f"the code {code} in {shape} lacks the sizes that it works on")
        if action == "skip":
            solver.equal(taken[0], 1, f"a size that {code} skips must match 1")
        elif action == "split":
            sizes += fill_in_size(solver, (pending.pop(0), pending.pop(0)), taken[0])
        elif action == "merge":
            sizes.append(math.prod(taken))
        else:
            sizes += taken if action else [code]
    return fill_in_size(solver, tuple(sizes[::order]), math.prod(data))


@_reshaping(
    "Reshape",
    paths=["reshape", "Reshape"],
    aliases=["reshape"],
    samples=[
        *(sample((2, 3, 4), shape=s) for s in [(-1,), (0, -1), (-3, -2), (0, 0, -4, -1, 2)]),
        sample((2, 3, 4), shape=(-1, 0), reverse=True),
        sample((2, 3, 4), target_shape=(9, 0, 2), keep_highest=True),
    ],
)
def reshape(
    solver: Solver,
    data: Shape,
    *,
    shape: Shape | None = None,
    reverse: bool = False,
    target_shape: Shape = (),
    keep_highest: bool = False,
) -> Shape:
    """The same elements in C order, under another shape.

    In `shape`, 0 copies a size of `data`, -1 stands for what is left, -2 copies all remaining
    sizes, -3 merges two, and -4 splits one into the two that follow. `reverse` reads both shapes
    from the right. Old files have `target_shape` instead, in which 0 stands for what is left,
    and whose first size is that of `data` with `keep_highest`.
    """
    if shape is None or (not shape and target_shape):
        if not target_shape:
            raise ArgumentError("the parameter 'shape' is required")
        shape = tuple(0 if keep_highest and not i else s or -1 for i, s in enumerate(target_shape))
    return _decoded(solver, data, shape, _CLASSIC_CODES, reverse=reverse)


@_reshaping(
    "_npx_reshape",
    samples=[
        sample((4, 1, 3, 2), newshape=(-6, 2, -1, -3, -4)),
        sample((2, 3, 4), newshape=(-2, -5), reverse=True),
    ],
)
def npx_reshape(
    solver: Solver, a: Shape, *, newshape: Shape, reverse: bool = False, order: Literal["C"] = "C"
) -> Shape:
    """`Reshape` with other codes, which leave 0 to mean 0.

    -2 copies a size, -3 skips a size of 1, -4 copies all remaining sizes, -5 merges two, and -6
    splits one into the two that follow.
    """
    return _decoded(solver, a, newshape, _NPX_CODES, reverse=reverse)


@composite("Flatten|flatten|npx.batch_flatten", dtypes=ALL_TYPES, samples=[sample((2, 3, 4))])
def flatten(data: Value) -> Value:
    """A matrix with one row for each index of the first axis."""
    return data.reshape((math.prod(data.shape[:1]), math.prod(data.shape[1:])))


def one_more_axis(ranks: Ranks, **_: Any) -> Ranks:
    """The rank rule of an op whose output has one axis more than each input."""
    *inputs, output = ranks
    rank = same_rank([*inputs, None if output is None else output - 1])[0]
    return ranks if rank is None else [rank] * len(inputs) + [rank + 1]


@composite(
    "expand_dims",
    ranks=one_more_axis,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), axis=1), sample((2,), axis=-1)],
)
def expand_dims(data: Value, *, axis: int) -> Value:
    """A new axis of size 1."""
    axis = normalize_axis(axis, data.ndim + 1)
    return data.reshape((*data.shape[:axis], 1, *data.shape[axis:]))


@_reshaping("_np_squeeze", samples=[sample((2, 1, 1), axis=(1, -1))])
def numpy_squeeze(solver: Solver, a: Shape, *, axis: Axes | None = None) -> Shape:
    """Without the given axes, which have size 1; by default without all such axes."""
    if axis is None and dims.names_in(a):
        raise Undecided("which sizes are 1 is not known: give axis")
    ones = [i for i, size in enumerate(a) if size == 1]
    axes = normalize_axes(ones if axis is None else axis, len(a))
    for i in axes:
        solver.equal(a[i], 1, f"the size of axis {i} must match 1")
    return tuple(size for i, size in enumerate(a) if i not in axes)


@_reshaping("squeeze", samples=[sample((2, 1, 3, 1), axis=(1, -1))])
def squeeze(solver: Solver, data: Shape, *, axis: Axes | None = None) -> Shape:
    """Without the given axes, which have size 1; by default without all such axes."""
    return at_least_1d(numpy_squeeze.definition(solver, data, axis=axis))


@composite("broadcast_to", dtypes=ALL_TYPES, samples=[sample((2, 1), shape=(0, 3))])
def broadcast_to(data: Value, *, shape: Shape) -> Value:
    """`data` repeated along its axes of size 1. A 0 in `shape` keeps the size of `data`."""
    padded = (1,) * (len(shape) - data.ndim) + data.shape
    kept = zip(shape, padded, strict=False)
    return data.broadcast_to(tuple(own if size == 0 else size for size, own in kept))


def _numpy_reshape_shape(solver: Solver, a: Shape, *, newshape: Shape) -> Shape:
    return fill_in_size(solver, newshape, math.prod(a))


@composite(
    "_np_reshape",
    shape=_numpy_reshape_shape,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), newshape=(-1, 2), order="F"), sample((1, 1), newshape=())],
)
def numpy_reshape(a: Value, *, newshape: Shape, order: Literal["C", "F"] = "C") -> Value:
    """The same elements under a shape in which one size may be -1."""
    shape = _numpy_reshape_shape(Checker(), a.shape, newshape=newshape)
    if order == "C":
        return a.reshape(shape)
    return a.transpose(range(a.ndim)[::-1]).reshape(shape[::-1]).transpose(range(len(shape))[::-1])


@composite("_npi_ravel", dtypes=ALL_TYPES, samples=[sample((2, 3))])
def ravel(a: Value, *, order: Literal["C", "F"] = "C") -> Value:
    """All elements in one vector."""
    return numpy_reshape(a, newshape=(a.size,), order=order)


@composite("_npi_expand_dims", dtypes=ALL_TYPES, samples=[sample((2, 3), axis=(0, -1))])
def numpy_expand_dims(a: Value, *, axis: Axes = (0,)) -> Value:
    """New axes of size 1, at the given places in the result."""
    rank, sizes = a.ndim + len(axis), iter(a.shape)
    new = normalize_axes(axis, rank)
    return a.reshape(tuple(1 if place in new else next(sizes) for place in range(rank)))


@composite("_np_broadcast_to", dtypes=ALL_TYPES, samples=[sample((3, 1), shape=(2, 3, 2))])
def numpy_broadcast_to(array: Value, *, shape: Shape) -> Value:
    """`array` repeated along new leading axes and along its axes of size 1."""
    return array.broadcast_to(shape)
