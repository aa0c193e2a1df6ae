"""The order in which a loop visits its elements, and the form of the kernel that suits it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from graphlab._tuples import NamedTuple
from graphlab.blas.fortran import Array
from graphlab.executor.native import functions, jit, stages
from graphlab.executor.native.access import Access
from graphlab.executor.native.loop_kernel import Form, lane_count
from graphlab.executor.native.transposition import MAX_COLUMNS, transposer_address
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import Loop

_MIN_PLANNED = 2048
"""Fewer elements are visited in C order, by the kernel that is the quickest to compile."""
_MIN_REPEATED = 64
"""So many are planned too, if a loop's turns visit them often."""

_MIN_TRANSPOSED = 2**16
"""Fewer elements do not pay for compiling the transposer."""

_COLLIDING_STEP = 2048
"""Elements that are so many bytes apart push each other out of the cache."""

_MAX_TRANSPOSED_INPUTS = 8
"""Each takes up to 8 KiB of a thread's stack."""

_MIN_PREFETCHED_BYTES = 2**19
"""A smaller array is likely to be in the cache."""

_MIN_UNROLLED_BODY, _MIN_UNROLLED_WORK = 50, 2**23
"""The cost of an element, and of all. A long body is a chain of instructions that wait for
each other. Several vectors at once fill those waits, but take longer to compile."""

_MIN_STAGED_WORK, _MIN_STAGED_ROW = 2**20, 12
"""Stages fill those waits with less code, if a row has so many vectors."""

_MAX_UNROLLED_FUNCTION = 30
"""Costlier ones have long code, or code for each lane if only for rare arguments."""

_REUSED_TILE = 2048
"""So many neighbouring elements can stay in the nearest cache until the next row."""

_CALL = 100
"""The instructions that it takes to call a kernel, and for that to read its record."""

_THIN = 16
"""A box is thin if the largest has this many times its elements."""

_ANY_STRIDE: Access = "by lane"
_Steps = tuple[int, ...]


class Traversal(NamedTuple):
    """Nested loops, of which the kernel runs the last two. Steps and starts are in bytes."""

    extents: list[int]
    steps: list[_Steps]
    starts: _Steps
    form: Form


def traversals(loop: Loop, arrays: Sequence[Array], runs: int = 1) -> list[Traversal]:
    """Nests that together visit each element of the arrays, which have one shape, once.

    A loop that has many `runs`, as the turns of a scan, is worth a larger kernel.
    """
    return [nest._replace(form=_leanest(loop, nest)) for nest in _nests(loop, arrays, runs)]


def through_boxes(
    loop: Loop, boxes: Iterable[list[Array]], runs: int
) -> list[tuple[list[Array], Traversal]]:
    """The nests for each box of a loop. A thin one is worth no kernel of its own."""
    main, *others = sorted(boxes, key=lambda arrays: arrays[0].size, reverse=True)
    nests = [(main, nest) for nest in traversals(loop, main, runs)]
    for arrays in others:
        if arrays[0].size * _THIN > main[0].size:
            nests += [(arrays, nest) for nest in traversals(loop, arrays, runs)]
        else:
            nests.append((arrays, _through_thin_box(loop, arrays, nests[0][1].form)))
    return nests


def _through_thin_box(loop: Loop, arrays: Sequence[Array], main: Form) -> Traversal:
    """In the main box's form if that fits, or else in one that takes any strides."""
    extents, steps = _axes(loop, arrays, 0)
    accesses = tuple(_accesses(steps[-1], tuple(x.itemsize for x in arrays), 0))
    fits = accesses == main.accesses or (arrays[0].size == 1 and set(main.accesses) <= {0, 1})
    if fits and not main.columns:
        form = main._replace(rank=max(main.rank, min(extents[-2], 2)), ragged=True)
    else:
        form = Form((_ANY_STRIDE,) * len(arrays), vectors=0, ragged=False)
    return Traversal(extents, steps, (0,) * len(arrays), form)


def _leanest(loop: Loop, nest: Traversal) -> Form:
    """The nest's form, without the loops and branches that its sizes do not need."""
    (rows, columns), form = nest.extents[-2:], nest.form
    is_single = rows == columns == 1 and set(form.accesses) == {1}
    lanes = form.columns or lane_count(loop, jit.vector_bytes()) * form.vectors or 1
    return form._replace(rank=0 if is_single else min(rows, 2), ragged=columns % lanes != 0)


def _axes(loop: Loop, arrays: Sequence[Array], lanes: int) -> tuple[list[int], list[_Steps]]:
    """The extents and steps of at least two loops. Without `lanes` they are in C order."""
    itemsizes = tuple(array.itemsize for array in arrays)
    extents, steps = merge_axes(arrays[0].shape, [array.strides for array in arrays])
    if loop.offsets and (not steps or any(steps[-1][k] for k in loop.offsets)):
        # The kernel takes one offset for each of its rows.
        extents.append(1)
        steps.append(tuple(size * (k not in loop.offsets) for k, size in enumerate(itemsizes)))
    elif lanes and len(extents) > 1 and not loop.offsets:
        extents, steps = _reordered(loop, extents, steps, itemsizes, lanes)
    missing = max(2 - len(extents), 0)
    return [1] * missing + extents, [itemsizes] * missing + steps


def _nests(loop: Loop, arrays: Sequence[Array], runs: int) -> list[Traversal]:
    size, itemsizes = arrays[0].size, tuple(array.itemsize for array in arrays)
    is_planned = size >= _MIN_PLANNED or (size >= _MIN_REPEATED and size * runs >= 4 * _MIN_PLANNED)
    lanes = lane_count(loop, jit.vector_bytes()) if is_planned else 0
    extents, steps = _axes(loop, arrays, lanes)
    accesses, origin = _accesses(steps[-1], itemsizes, lanes), (0,) * len(arrays)
    has_masks = jit.has_masks()
    if "gathered" in accesses and not any(map(functions.is_costly, loop.instructions)):
        singly = Form(tuple(access and _ANY_STRIDE for access in accesses), vectors=0)
        return [Traversal(extents, steps, origin, singly)]
    if not lanes:
        return [Traversal(extents, steps, origin, Form(tuple(accesses), has_masks))]

    *outer, rows, columns = extents
    *outer_steps, down, across = steps
    if _is_one_vector(loop, columns, accesses, lanes):
        writes = enumerate(loop.writes, len(arrays) - len(loop.writes))
        held = tuple(k for k, write in writes if write.combine and not down[k])
        form = Form(tuple(accesses), columns=columns, held=held)
        return [Traversal(extents, steps, origin, form)]
    tile = _tile(accesses, down, across) if rows > 1 else None
    prefetched: tuple[bool, ...] = ()
    if size * max(itemsizes) >= _MIN_PREFETCHED_BYTES:
        prefetched = tuple(a == 1 and step != 0 for a, step in zip(accesses, down, strict=True))
    collides = any(step and step % _COLLIDING_STEP == 0 for step in across)
    if size * (16 if collides else 1) >= _MIN_TRANSPOSED and 2 * rows > lanes:
        inputs = range(len(arrays) - len(loop.writes))
        suitable = [i for i in inputs if accesses[i] == "by lane" and down[i] == itemsizes[i]]
        for i in suitable[:_MAX_TRANSPOSED_INPUTS]:
            accesses[i], tile = "transposed", MAX_COLUMNS
            down = (*down[:i], transposer_address(itemsizes[i], lanes), *down[i + 1 :])
    work = functions.cost(loop.instructions) * size * runs
    staged = work >= _MIN_STAGED_WORK and columns >= _MIN_STAGED_ROW * lanes and stages.pay(loop)
    vectors = _unrolling(loop, accesses, work, columns, lanes, staged=staged)
    form = Form(tuple(accesses), has_masks and vectors > 1, vectors, prefetched, staged=staged)
    if not tile or columns <= tile:
        return [Traversal(extents, [*outer_steps, down, across], origin, form)]
    count, rest = divmod(columns, tile)
    onward, end = (tuple(step * n for step in across) for n in (tile, count * tile))
    nests = [
        Traversal([*outer, count, rows, tile], [*outer_steps, onward, down, across], origin, form),
        Traversal([*outer, rows, rest], [*outer_steps, down, across], end, form),
    ]
    return nests[: 2 if rest else 1]


def _is_one_vector(loop: Loop, columns: int, accesses: Sequence[Access], lanes: int) -> bool:
    """Whether a row is short enough for code of its own, which needs no loop and no masks."""
    most = lanes * (2 if any(map(functions.is_costly, loop.instructions)) else 4)
    return 1 < columns <= most and set(accesses) <= {0, 1, -1}


def _accesses(across: _Steps, itemsizes: _Steps, lanes: int) -> list[Access]:
    def access(step: int, itemsize: int) -> Access:
        count, rest = divmod(step, itemsize)
        if not rest and (count in (0, 1) or abs(count) <= min(4, lanes // 2)):
            return count
        return "by lane" if lanes else "gathered"

    return list(map(access, across, itemsizes))


def _reordered(
    loop: Loop, extents: list[int], steps: list[_Steps], itemsizes: _Steps, lanes: int
) -> tuple[list[int], list[_Steps]]:
    """The axes in the order of memory, except that the best one for vectors comes last."""
    axes = sorted(zip(extents, steps, strict=True), key=lambda axis: -sum(map(abs, axis[1])))
    shape, strides = zip(*axes, strict=True)
    axes = list(zip(*merge_axes(shape, list(zip(*strides, strict=True))), strict=True))
    body, first_write = functions.cost(loop.instructions), len(itemsizes) - len(loop.writes)

    def instructions_per_element(axis: tuple[int, _Steps]) -> float:
        accesses = _accesses(axis[1], itemsizes, lanes)
        moves = [2 * abs(a) if isinstance(a, int) else 3 * lanes for a in accesses]
        per_vector = body + sum(moves) + sum(moves[first_write:])
        per_row = 10 + 3 * len(accesses) + 20 * accesses[first_write:].count(0)
        if _is_one_vector(loop, axis[0], accesses, lanes):
            rows = next((other[0] for other in reversed(axes) if other is not axis), 1)
            per_row = 2 + len(accesses) + 10 * accesses[first_write:].count(0) + _CALL // rows
        return (math.ceil(axis[0] / lanes) * per_vector + per_row) / axis[0]

    columns = min(reversed(axes), key=instructions_per_element)
    axes.remove(columns)
    # Rows should use up the cache lines of which a strided array takes one element.
    accesses = _accesses(columns[1], itemsizes, lanes)
    if strided := [i for i, access in enumerate(accesses) if access not in (-1, 0, 1)]:
        axes.sort(key=lambda axis: -sum(abs(axis[1][i]) for i in strided))
    axes.append(columns)
    return [extent for extent, _ in axes], [step for _, step in axes]


def _unrolling(
    loop: Loop, accesses: Sequence[Access], work: int, columns: int, lanes: int, *, staged: bool
) -> int:
    cost = functions.cost(loop.instructions)
    if cost < _MIN_UNROLLED_BODY or work < _MIN_UNROLLED_WORK or {*accesses} - {0, 1}:
        return 1
    if any(functions.cost((i,)) > _MAX_UNROLLED_FUNCTION for i in loop.instructions):
        return 1
    # With few registers, four vectors gain less on two, so they need more work to repay.
    takes_four = jit.vector_bytes() == 64 or (work >= 8 * _MIN_UNROLLED_WORK and not staged)
    choices = (4, 2) if takes_four else (2,)
    return next((n for n in choices if 8 * (-columns % (n * lanes)) <= columns), 1)


def _tile(accesses: Sequence[Access], down: _Steps, across: _Steps) -> int | None:
    """How many columns to take through all rows, if a row comes back to the last one's lines."""
    tiles = [
        _REUSED_TILE // abs(access) if isinstance(access, int) else MAX_COLUMNS
        for access, row_step, column_step in zip(accesses, down, across, strict=True)
        if abs(row_step) < abs(column_step)
    ]
    return 1 << (min(tiles).bit_length() - 1) if tiles else None
