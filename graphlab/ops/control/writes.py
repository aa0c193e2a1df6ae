"""Finds the values that differ from a large array in only a few elements.

A loop's body then gives just those elements and their indices, and the loop writes them in place.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64
from graphlab.ir.graph import Entry, constant
from graphlab.ir.lowering import Move, Writing
from graphlab.ir.op import Op
from graphlab.ir.solver import Checker
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, Value
from graphlab.ops.control.machine import MAX_COPIED
from graphlab.ops.creation.filled import scalar, scalar_like
from graphlab.ops.index.gather import gather, last_writer, positions, scatter_add, write_at
from graphlab.ops.pointwise import binary, logic, unary
from graphlab.ops.reduce.totals import reduce_sum, sum_to
from graphlab.ops.shape import views

_SPARSE = 8
"""Writing at indices costs several times as much for each element as copying."""

_Axes = Sequence[int]


def _written(
    data: Buffer, flag: Buffer, update: Buffer, *indices: Buffer, move: Move, axes: _Axes
) -> Buffer:
    result = data.copy()
    if flag:
        write_at(move, result.transpose(axes), update, indices)
    return result


_write = make_op(
    "_gl_write",
    _written,
    Writing(),
    shape=lambda solver, data, *_: data,
    dtypes=lambda data, *_: data,
    inplace={"data": 0},
    flops=lambda out, data, flag, update, *_, move: update.size * (move == "add"),
    paths=(),
)


class Write(NamedTuple):
    """Sets `array.transpose(axes)[indices]` to `update`, or adds that to it, unless the `flag` is
    false."""

    move: Move
    axes: _Axes
    update: Value
    indices: Sequence[Value]
    flag: Value | None = None
    origin: Origin = Origin("")

    @property
    def flag_or_true(self) -> Value:
        return constant(np.array(True)) if self.flag is None else self.flag

    @property
    def parts(self) -> list[Value]:
        return [self.update, *self.indices, *([] if self.flag is None else [self.flag])]

    def made_to(self, array: Entry) -> Entry:
        """The array after the write, by an op that works in place if it can."""
        operands = array, self.flag_or_true, self.update, *self.indices
        with Tracer(differentiable=True) as tracer:
            tracer.origin = self.origin
            return cast(Entry, _write(*operands, move=self.move, axes=tuple(self.axes)))


def is_large(array: Entry) -> bool:
    """Whether writes to it are worth finding."""
    return array.dtype in (FLOAT32, FLOAT64, INT32, INT64) and array.size > MAX_COPIED


def indexed_write(new: Entry) -> tuple[Entry, Write] | None:
    """What the entry was before a write to a few indices, and that write. It needs a tracer."""
    entry, axes = _untransposed(new, range(new.ndim))
    is_slice = any(x.node.op is views.embed for x in entry.node.inputs)
    if entry.node.op is _write or is_slice or not is_large(new):
        return None
    old, write = _last_write(entry, axes) or (None, None)
    if old is None or write is None or _SPARSE * write.update.size >= new.size:
        return None
    old, axes = _untransposed(old, axes)
    return (old, write._replace(origin=entry.node.origin)) if axes == sorted(axes) else None


def indexed_read(total: Entry) -> Value | None:
    """The row that a masked sum comes down to, as in the gradient of an assignment to it."""
    node = total.node
    if node.op not in (sum_to, reduce_sum) or node.inputs[0].node.op is not logic.mask:
        return None
    written, array = node.inputs[0].node.inputs
    indices = _one_place(written, array.shape)
    row = array.shape[len(indices) :]
    is_row = total.shape == (1,) * (total.ndim - len(row)) + row
    return gather(array, *indices).reshape(total.shape) if indices and is_row else None


def writes_between(old: Entry | None, new: Entry) -> list[Write]:
    """The writes that make `new` of `old`, or of zeros if that is None; none if it takes more.

    It needs a tracer.
    """
    if not is_large(new):
        return []
    writes, axes = list[Write](), list(range(new.ndim))
    entry: Entry | None = new
    while entry is not None and entry is not old:
        entry, axes = _untransposed(entry, axes)
        if entry is not old:
            if not (found := _last_write(entry, axes)):
                return []
            writes.insert(0, found[1]._replace(origin=entry.node.origin))
            entry = found[0]
    is_sparse = _SPARSE * sum(write.update.size for write in writes) < new.size
    return writes if entry is old and is_sparse and (old is None or axes == sorted(axes)) else []


def _untransposed(entry: Entry, axes: _Axes) -> tuple[Entry, list[int]]:
    """The entry before transposes and copies, and the axes of the array that its own are."""
    while (op := entry.node.op) in (views.transpose, unary.copy):
        if op is views.transpose:
            axes = [axes[entry.node.attrs["axes"].index(axis)] for axis in range(entry.ndim)]
        (entry,) = entry.node.inputs
    return entry, list(axes)


def _last_write(entry: Entry, axes: _Axes) -> tuple[Entry | None, Write] | None:
    """What the entry was before a write, and that write."""
    op, inputs = entry.node.op, entry.node.inputs
    if op is _write:
        old, flag, update, *indices = inputs
        own = [axes[axis] for axis in entry.node.attrs["axes"]]
        return old, Write(entry.node.attrs["move"], own, update, indices, flag)
    if op is logic.where and inputs[2].shape == entry.shape:
        written, chosen, old = inputs
        write = _assignment(written, chosen, entry.shape, axes)
        if not write and chosen.shape == entry.shape:  # under vmap it may lack the batch
            write = _to_slice(written, chosen, axes)
        return (old, write) if write else None
    if op is logic.mask and inputs[0].node.op is logic.logical_not:  # an assignment's gradient
        (written,), old = inputs[0].node.inputs, inputs[1]
        if not (places := _one_place(written, old.shape)):
            return None
        zeros = scalar_like(old, value=0).broadcast_to((*_front(places), *old.shape[len(places) :]))
        return old, Write("set", axes, zeros, places)
    is_sum = op in (binary.add.broadcast, binary.subtract.broadcast)
    if is_sum and inputs[0].shape == inputs[1].shape:
        if write := _addition(inputs[1], axes):
            is_added = op is binary.add.broadcast
            return inputs[0], write if is_added else write._replace(update=-write.update)
        write = _addition(inputs[0], axes) if op is binary.add.broadcast else None
        return (inputs[1], write) if write else None
    return (None, write) if (write := _addition(entry, axes)) else None


def _addition(term: Entry, axes: _Axes) -> Write | None:
    dtype = term.dtype
    if term.node.op is unary.cast and (term.node.inputs[0].dtype, dtype) == (FLOAT32, FLOAT64):
        (term,) = term.node.inputs
    term, axes = _untransposed(term, axes)
    if term.node.op is views.embed:
        update = term.node.inputs[0]
        return Write("add", axes, update.astype(dtype), _places(term))
    if term.node.op is not scatter_add:
        return None
    update, *indices = term.node.inputs
    return Write("add", axes, update.astype(dtype), indices)


def _assignment(written: Entry, chosen: Entry, shape: Shape, axes: _Axes) -> Write | None:
    """Recognises the two forms that `gather.scatter` builds: for one index, and for several."""
    marks = _marks(written, shape, logic.greater_equal)
    if indices := _one_place(written, shape):
        update = chosen if chosen.shape == shape[len(indices) :] else None
    elif marks is not None and marks.node.op is last_writer:
        is_gathered = chosen.node.op is gather and chosen.node.inputs[1:] == (marks,)
        indices, update = marks.node.inputs, chosen.node.inputs[0] if is_gathered else None
    else:
        return None
    if update is None:
        return None
    return Write("set", axes, update.reshape((*_front(indices), *shape[len(indices) :])), indices)


def _marks(written: Entry, shape: Shape, comparison: Op) -> Entry | None:
    """The numbers over the first axes of `shape` whose comparison with 0 is `written`."""
    test = (written.node.inputs[0] if written.node.op is views.reshape else written).node
    if test.op is not comparison or _number(test.inputs[1]) != 0:
        return None
    marks = test.inputs[0]
    padded = marks.shape + (1,) * (len(shape) - marks.ndim)
    return marks if marks.shape == shape[: marks.ndim] and written.shape == padded else None


def _one_place(written: Entry, shape: Shape) -> Sequence[Entry]:
    """The indices of the only row where `written` holds; none if that is not plain."""
    marks = _marks(written, shape, logic.greater)
    if marks is None or marks.node.op is not scatter_add:
        return ()
    one, *indices = marks.node.inputs
    return indices if one.size == 1 and _number(one) == 1 and len(indices) == marks.ndim else ()


def _to_slice(written: Entry, chosen: Entry, axes: _Axes) -> Write | None:
    """Recognises the form that `Selection.replaced` builds."""
    if not written.node.op is chosen.node.op is views.embed:
        return None
    (marks,), (update,) = written.node.inputs, chosen.node.inputs
    is_same = written.node.attrs == chosen.node.attrs and marks.shape == update.shape
    return Write("set", axes, update, _places(chosen)) if is_same and _number(marks) == 1 else None


def _places(embedded: Entry) -> list[Value]:
    """For each axis, the indices of the slice that holds the embedded elements."""
    shape, attrs = embedded.node.inputs[0].shape, embedded.node.attrs
    pairs = enumerate(zip(attrs["start"], attrs["step"], strict=True))
    return [positions(shape, axis) * step + start for axis, (start, step) in pairs]


def _number(entry: Entry) -> object:
    """The number that fills the entry, if it is plainly one."""
    while entry.node.op in (views.broadcast, views.reshape, unary.cast):
        (entry,) = entry.node.inputs
    return entry.node.attrs["value"] if entry.node.op in (scalar, scalar_like) else None


def _front(indices: Sequence[Entry]) -> Shape:
    return Checker().broadcast(*[index.shape for index in indices])
