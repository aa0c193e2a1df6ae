"""A step as the same small piece of work for each item of a batch."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.executor.loop_bodies import trace_loop
from graphlab.executor.places import Places
from graphlab.executor.schedule import Step
from graphlab.executor.small import library
from graphlab.ir import graph
from graphlab.ir.compute import call_kernel
from graphlab.ir.dtypes import DType
from graphlab.ir.graph import Entry, Node
from graphlab.ir.layout import Layout, merge_axes
from graphlab.ir.lowering import Exponential, LibraryCall
from graphlab.ir.value import attrs_key
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.overlay import overlay
from graphlab.ops.shape.views import embed
from graphlab.passes.fuse import loop_space

_MAX_ITEM = 32 * 32
"""Elements. Several such arrays for each of 16 items still fit the second-level cache."""

_MAX_LONE_ITEM = 8 * 8
"""Without a batch to fill the lanes, the code is scalar."""

_MAX_CRAMPED, _LANES = 128, 8
"""The elements of an item that only loops work on, and of a usual vector."""

_MIN_VECTOR = 16
"""So many elements of a costly function are worth the call of a vector kernel."""


class Window(NamedTuple):
    """The `size` elements of a value's storage that item i uses start at `start + i * step`."""

    root: Entry
    start: int
    step: int
    size: int


@dataclass(frozen=True)
class Work:
    """What `run(lib, arrays)` asks of a library. Equal ones give equal nests."""

    key: Hashable
    layouts: tuple[Layout, ...]
    """Of one item of each input and output, in its window."""
    dtypes: tuple[DType, ...]
    run: Callable[[library.NestLibrary, list[Any]], None] = field(compare=False)

    def run_on(self, lib: library.NestLibrary, storage: Sequence[Buffer]) -> None:
        """Make the requests, given an array that starts at each operand's window."""
        operands = zip(self.layouts, self.dtypes, storage, strict=True)
        self.run(lib, [layout.view(array, dtype) for layout, dtype, array in operands])


class Part(NamedTuple):
    """A step of a batch, with a window for each of its inputs and outputs."""

    step: Step
    batch: int
    work: Work
    windows: list[Window]
    needs_lanes: bool = False
    """Whether it gains from a nest even without neighbours."""


def own_batch(step: Step) -> int:
    """The number of matrices in a library call that treats them one by one; else 0."""
    lowering = step.nodes[0].op and step.nodes[0].op.lowering
    return math.prod(_batch_shape(step)) if getattr(lowering, "batched", False) else 0


def cramped_batch(step: Step) -> int:
    """The first size of a loop whose other axes do not merge and would leave lanes idle; else 0."""
    if not graph.is_loop(step.nodes[0]) or len(space := loop_space(step.nodes[0])) < 3:
        return 0
    batch, *item = cast("tuple[int, ...]", space)
    sizes, size = [x for x in item if x != 1], math.prod(item)
    if len(sizes) < 2 or size > _MAX_CRAMPED or sizes[-1] >= 2 * _LANES or sizes[-1] == _LANES:
        return 0
    parts = (math.prod(x.shape[-len(item) :]) for x in step.inputs)
    return batch if any(1 < part < size for part in parts) else 0


def split_step(step: Step, batch: int, places: Places, *, is_loop: bool) -> Part | None:
    """The step as `batch` small items, if its operands lie evenly along their first axes."""
    node, entries = step.nodes[0], [*step.inputs, *step.outputs]
    call = node.op and node.op.lowering
    if step.is_patched:
        return None
    if is_loop:
        space = cast("tuple[int, ...]", loop_space(node))
        if (axes := _batch_axes(space, batch)) is None:
            return None
        leading, ranks = space[:axes], [len(space) - axes] * len(entries)
    elif not isinstance(call, LibraryCall | Exponential):
        return None
    elif batch > 1 and is_joint(step):
        if (axes := _shared_axes(node, batch)) is None:
            return None
        leading, ranks = node.outputs[0].sizes[:axes], [x.ndim - axes for x in entries]
    elif batch == 1:
        leading, ranks = (), [entry.ndim for entry in entries]
    else:
        leading = _batch_shape(step)
        ranks = [2] * len(step.inputs) + [entry.ndim - len(leading) for entry in step.outputs]
    limit = _MAX_ITEM if batch > 1 else _MAX_LONE_ITEM
    items = [_item(places, e, leading, rank, limit) for e, rank in zip(entries, ranks, strict=True)]
    if None in items or (is_loop and not 0 < math.prod(space) <= limit * batch):
        return None
    windows, layouts = zip(*items, strict=True)
    if any(w.size * batch != w.root.size for w in windows[len(step.inputs) :]):
        return None  # a reduction over the batch

    key: Hashable
    if is_loop:
        added = [False] * len(step.outputs)
        loop, parameters = trace_loop(step.nodes, step.inputs, step.outputs, added)
        if batch == 1 and loop.is_costly and math.prod(space) >= _MIN_VECTOR:
            return None
        key = (loop, space[axes:], *(number.tobytes() for number in parameters))

        def run(lib: library.NestLibrary, arrays: list[Any]) -> None:
            lib.loop(loop, parameters, space[axes:], arrays)
    else:
        count, attrs = len(step.inputs), node.attrs
        kept = (None,) * len(leading) * is_joint(step)  # its parameters count all axes
        key = (node.op, attrs_key(attrs), kept)

        def run(lib: library.NestLibrary, arrays: list[Any]) -> None:
            if isinstance(call, LibraryCall):
                arrays = [x[(*kept, ...)] for x in arrays]
                call_kernel(call, lib, arrays[:count], arrays[count:], attrs)
            else:
                lib.expm(*arrays)

    work = Work(key, layouts, tuple(entry.dtype for entry in entries), run)
    return Part(step, batch, work, list(windows))


def is_joint(step: Step) -> bool:
    """Whether the step only puts arrays together."""
    return step.nodes[0].op in (concat, embed, overlay)


def _shared_axes(joint: Node, batch: int) -> int | None:
    """How many axes hold the batch, if every operand has them whole and in order."""
    shape = joint.outputs[0].sizes
    if (axes := _batch_axes(shape, batch)) is None:
        return None
    is_whole = all(x.shape[:axes] == shape[:axes] for x in joint.inputs)
    return axes if is_whole and set(joint.attrs.get("step", ())[:axes]) <= {1} else None


def _batch_axes(shape: tuple[int, ...], batch: int) -> int | None:
    return next((n for n in range(len(shape) + 1) if math.prod(shape[:n]) == batch), None)


def _batch_shape(step: Step) -> tuple[int, ...]:
    return step.outputs[0].sizes[: max([len(entry.shape) for entry in step.inputs]) - 2]


def _item(
    places: Places, entry: Entry, leading: tuple[int, ...], rank: int, limit: int
) -> tuple[Window, Layout] | None:
    """Split off the entry's last `rank` axes. The others broadcast to `leading`."""
    root, (shape, strides, offset) = places[entry]
    cut = max(len(shape) - rank, 0)
    moving = [stride * (size > 1) for size, stride in zip(shape[:cut], strides, strict=False)]
    _, steps = merge_axes(leading, [(0,) * (len(leading) - cut) + tuple(moving)])
    item = Layout(shape[cut:], strides[cut:], offset)
    total = math.prod(root.sizes)
    span, whole = item.span, total // math.prod(leading)
    if len(steps) > 1 or not 0 < math.prod(item.shape) <= limit:
        return None
    step = steps[0][0] if steps else total
    # A window over a whole item is the one that its producer writes.
    if step == whole and span.stop <= whole <= limit:
        span = range(whole)
    if step and len(span) > limit:
        return None
    return Window(root, span.start, step, len(span)), item._replace(offset=offset - span.start)
