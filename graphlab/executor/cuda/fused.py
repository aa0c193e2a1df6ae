"""The launches for a loop and its reductions. Their geometry follows from the layouts alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.executor.cuda.kernel import THREADS
from graphlab.executor.cuda.loop_kernel import Mode, Signature, Tile, loop_kernel
from graphlab.executor.words import Word
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import Loop, LoopBuilder, Write

if TYPE_CHECKING:
    from graphlab.executor.cuda.recorder import Recorder

_WARP = 32
_HUGE = 2**31
_BLOCKS_TO_FILL = 1024
"""About as many blocks as a large GPU runs at once."""
_SERIAL_TERMS = 16
"""A thread takes this many terms by itself sooner than it shares them or waits for a launch."""


class Target(NamedTuple):
    """A write, and the real array that it goes to."""

    write: Write
    array: Array
    mode: Mode


def record_loop(
    lib: Recorder,
    loop: Loop,
    shape: tuple[int, ...],
    arrays: Sequence[Array],
    modes: Sequence[Mode],
    parameters: Sequence[Word],
) -> None:
    """Record the loop over its real input and output `arrays`, with a mode for each write.

    Each set of reduced axes takes a kernel. The other writes come last: they may ruin an input.
    """
    split = len(arrays) - len(modes)
    targets = list(map(Target, loop.writes, arrays[split:], modes))
    groups: dict[tuple[int, ...], list[Target]] = {}
    for target in targets:
        if target.mode.reduces:
            sizes = np.broadcast_shapes(target.array.shape, (1,) * len(shape))
            axes = tuple(axis for axis, size in enumerate(sizes) if size != shape[axis])
            groups.setdefault(axes, []).append(target)
    last = groups.setdefault(next(reversed(groups), ()), [])
    last += [target for target in targets if not target.mode.reduces]
    for axes, group in groups.items():
        _record_kernel(lib, loop, shape, axes, arrays[:split], group, parameters)


def _record_kernel(
    lib: Recorder,
    loop: Loop,
    shape: tuple[int, ...],
    reduced: tuple[int, ...],
    inputs: Sequence[Array],
    targets: list[Target],
    parameters: Sequence[Word],
) -> None:
    kept_shape = tuple(1 if axis in reduced else size for axis, size in enumerate(shape))
    kept, terms = math.prod(kept_shape), math.prod(shape[axis] for axis in reduced)
    if not kept:
        return
    order = _memory_order(shape, [*(t.array for t in targets if t.mode is Mode.EACH), *inputs])
    tile = _tile(kept, terms, is_innermost=bool(order) and order[-1] in reduced)
    blocks, per_thread = -(-kept * tile.lanes // THREADS), terms // tile.lanes
    rows = (
        max(1, min(per_thread // 4, _BLOCKS_TO_FILL // blocks)) if per_thread > _SERIAL_TERMS else 1
    )

    finals = [target for target in targets if target.mode.reduces] if rows > 1 else []
    partials = []
    for position, (write, _, mode) in enumerate(targets):
        if finals and mode.reduces:
            partials.append(lib.scratch((rows, *kept_shape), loop.instructions[write.value].dtype))
            targets[position] = Target(write, partials[-1][0, ...], Mode.TOTAL)

    arrays = [*inputs, *(target.array for target in targets)]
    strides = [_strides(array, shape) for array in arrays]
    walks = list(dict.fromkeys(strides))
    (kept_extents, kept_steps), (extents, steps) = (
        merge_axes(tuple(shape[i] for i in axes), [tuple(walk[i] for i in axes) for walk in walks])
        for axes in ([i for i in order if i not in reduced], [i for i in order if i in reduced])
    )
    signature = Signature(
        loop._replace(writes=tuple(target.write for target in targets)),
        tuple((target.mode, target.array.dtype) for target in targets),
        len(kept_extents),
        len(extents),
        tuple(map(walks.index, strides)),
        max(kept, terms) >= _HUGE,
    )
    by_walk = [step[walk] for walk in range(len(walks)) for step in kept_steps + steps]
    words = [*tile, kept, terms, *kept_extents, *extents, *by_walk]
    lib.launch(loop_kernel(signature), (blocks, rows), THREADS, [*words, *arrays, *parameters])

    if finals:
        builder = LoopBuilder()
        loads = [builder.load(partial.dtype) for partial in partials]
        second = builder.finish(*zip(loads, (t.write.combine for t in finals), strict=True))
        operands = [*partials, *(target.array for target in finals)]
        record_loop(lib, second, partials[0].shape, operands, [t.mode for t in finals], [])


def _strides(array: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Over `shape`, with 0 on each axis that the array does not move along."""
    own = (0 if size == 1 else step for size, step in zip(array.shape, array.strides, strict=True))
    return (*[0] * (len(shape) - array.ndim), *own)


def _memory_order(shape: tuple[int, ...], arrays: Sequence[Array]) -> list[int]:
    """The axes, outermost first, so that neighbouring threads touch neighbouring elements.

    The first of the largest arrays decides.
    """
    axes = [axis for axis, size in enumerate(shape) if size != 1]
    candidates = [_strides(array, shape) for array in arrays] or [(0,) * len(shape)]
    strides = max(candidates, key=lambda steps: math.prod(shape[i] for i in axes if steps[i]))
    return sorted(axes, key=lambda axis: -(abs(strides[axis]) or math.inf))


def _tile(kept: int, terms: int, *, is_innermost: bool) -> Tile:
    """Lanes are neighbours if the innermost axis is reduced; else a warp has different totals."""
    if terms <= _SERIAL_TERMS:
        return Tile()
    wanted = _power_of_two(terms // 4)
    if is_innermost:
        return Tile(min(wanted, THREADS), 1)
    lanes = min(wanted, THREADS // min(_power_of_two(kept), _WARP))
    return Tile(lanes, THREADS // lanes)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
