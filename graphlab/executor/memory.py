"""The planner: an offset in one arena for every intermediate value and workspace."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas.library import aligned
from graphlab.executor.places import Places, Store
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, Node, is_patchwork, is_pointwise

_MAX_BLOCKS_TO_SEARCH = 4000
"""Placing blocks out of time order takes quadratic time. This many get one round of it."""

_MAX_ROUNDS = 8
_TOLERANCE = 1.01
"""An arena within this factor of the lower bound is not worth more search."""


class Arrangement(NamedTuple):
    """The steps of both passes. `pinned` are the forward values that backward reads."""

    passes: list[list[Step]]
    places: Places
    stores: list[Store]
    pinned: set[Entry]


@dataclass(eq=False, repr=False, slots=True)
class Block:
    """A stretch of the arena, in use from step `first` to step `last`, inclusive.

    It holds `values` one after the other, each overwriting the one before; or a workspace.
    """

    size: int
    first: int
    last: int
    values: list[Entry] = field(default_factory=list)
    offset: int = 0
    is_lent: bool = False
    """Whether it is the buffer of its last value, a result, and so takes no room in the arena."""


@dataclass(frozen=True)
class MemoryPlan:
    """The memory of an executor, without its arguments, outputs and gradient buffers."""

    arena_bytes: int
    """What is allocated for all intermediates and workspaces, also those of loop bodies."""
    unshared_bytes: int
    """What a buffer for each intermediate and each workspace would take."""
    lower_bound_bytes: int
    """The peak of the bytes that are live in this schedule, counting shared storage once."""
    _blocks: dict[Entry | Step, Block] = field(repr=False, compare=False)
    _body_bytes: int = field(repr=False)
    """The part of `arena_bytes` that loop bodies allocate for themselves."""

    def __str__(self) -> str:
        return (
            f"arena {self.arena_bytes:,} bytes (lower bound {self.lower_bound_bytes:,}; "
            f"without sharing {self.unshared_bytes:,})"
        )


def plan_memory(
    arrangement: Arrangement, bodies: Mapping[Node, Sequence[MemoryPlan]], enough: float = 0
) -> MemoryPlan:
    """Place what the steps compute, except what is stored, and add the plans of loop `bodies`.

    What is pinned stays intact to the end, so that backward can run twice. The search for a
    smaller arena stops at `enough` bytes.
    """
    passes, _, stores, _ = arrangement
    steps, outside = [step for part in passes for step in part], {store.entry for store in stores}
    blocks = find_blocks(arrangement)
    distinct = [block for block in dict.fromkeys(blocks.values()) if block.size]
    nodes = [node for step in steps for node in step.nodes]
    results = [entry for node in nodes for entry in node.outputs if entry not in outside]
    unshared = sum(aligned(e.nbytes) for e in results) + sum(s.workspace_bytes for s in steps)
    inner = [plan for node in nodes if node in bodies for plan in bodies[node]]
    bound = max(live_bytes(distinct, len(steps)))
    body_bytes = sum(plan.arena_bytes for plan in inner)
    return MemoryPlan(
        _assign_offsets(distinct, bound, enough - body_bytes) + body_bytes,
        unshared + sum(plan.unshared_bytes for plan in inner),
        bound + sum(plan.lower_bound_bytes for plan in inner),
        blocks,
        body_bytes,
    )


def find_blocks(arrangement: Arrangement) -> dict[Entry | Step, Block]:
    """The block of each value and of each workspace, still without its offset."""
    passes, places, stores, pinned = arrangement
    steps, reqs = [step for part in passes for step in part], {s.entry: s.req for s in stores}
    last_read = {root: time for time, step in enumerate(steps) for root in step.roots}
    blocks: dict[Entry | Step, Block] = {}
    for time, step in enumerate(steps):
        donors: list[Entry] = []
        for entry in step.outputs:
            is_result = entry in reqs
            if is_result and (is_pointwise(entry.node) or reqs[entry] is Req.kAddTo):
                continue
            for root in step.roots:
                block = blocks.get(root)
                is_dying = block and block.last == time and root not in donors
                if block and is_dying and _may_overwrite(step, root, entry, places):
                    donors.append(root)
                    break
            else:
                if is_result:
                    continue
                block = Block(aligned(entry.nbytes), time, time, [])
            if is_result:  # its step would begin with a copy
                block.size, block.is_lent = 0, True
            block.last = len(steps) if is_result or entry in pinned else last_read.get(entry, time)
            block.values.append(entry)
            blocks[entry] = block
        if step.workspace_bytes:
            blocks[step] = Block(step.workspace_bytes, time, time)
    return blocks


def _may_overwrite(step: Step, root: Entry, output: Entry, places: Places) -> bool:
    """In place needs the same layout, and no other view of the storage in this step."""
    op = output.node.op
    assert op
    if (
        not (step.may_overwrite_inputs and op.FInplaceOption)
        or root.nbytes != output.nbytes
        or root.dtype.itemsize != output.dtype.itemsize
    ):
        return False
    if step.is_patched and any(
        root in x.node.inputs for x in step.operands if is_patchwork(x.node)
    ):
        return False
    for position, entry in enumerate(step.inputs):
        if step.roots[position] is root and not (
            (entry is root or places[entry].layout.is_dense)
            and (entry.shape == output.shape or entry.size == output.size)
            and (is_pointwise(output.node) or (position, output.index) in op.FInplaceOption)
        ):
            return False
    return True


def live_bytes(blocks: Iterable[Block], steps: int) -> list[int]:
    """The bytes in use at each step."""
    change = [0] * (steps + 2)
    for block in blocks:
        change[block.first] += block.size
        change[block.last + 1] -= block.size
    return list(itertools.accumulate(change))


_ORDERS: list[Callable[[Block], tuple[int, ...]]] = [
    lambda block: (-block.size, block.first),
    lambda block: (block.first - block.last, -block.size),
    lambda block: (-block.last, -block.size),
    lambda block: (-block.size * (block.last - block.first + 1),),
]


def _assign_offsets(blocks: list[Block], bound: int, enough: float = 0) -> int:
    """Try placements until one is about as low as the bound, keep the best, and give its size."""
    best, lowest = {}, math.inf
    for offsets in _placements(blocks, bound * _TOLERANCE):
        height = max((offset + block.size for block, offset in offsets.items()), default=0)
        if height < lowest:
            best, lowest = offsets, height
        if lowest <= max(bound * _TOLERANCE, enough):
            break
    for block, offset in best.items():
        block.offset = offset
    return int(lowest)


def _placements(blocks: list[Block], ceiling: float) -> Iterator[dict[Block, int]]:
    """Greedy placements in several orders. Blocks that pass the ceiling go first the next time."""
    yield _place_in_time_order(blocks)
    orders = [sorted(blocks, key=key) for key in _ORDERS]
    for order in orders * min(_MAX_ROUNDS, _MAX_BLOCKS_TO_SEARCH // len(blocks)):
        yield (offsets := _place_lowest(order))
        order.sort(key=lambda block: offsets[block] + block.size <= ceiling)


def _place_in_time_order(blocks: Sequence[Block]) -> dict[Block, int]:
    """What an allocator would do: take the smallest gap that fits, and merge freed neighbours."""
    offsets: dict[Block, int] = {}
    gaps: list[tuple[int, int]] = []  # (size, start), sorted
    end_of: dict[int, int] = {}
    start_of: dict[int, int] = {}
    top = 0

    def take(start: int) -> int:
        end = end_of.pop(start)
        del start_of[end], gaps[bisect.bisect_left(gaps, (end - start, start))]
        return end

    def release(start: int, end: int) -> None:
        nonlocal top
        if start in start_of:
            take(start := start_of[start])
        end = take(end) if end in end_of else end
        if end == top:
            top = start
        elif start < end:
            end_of[start], start_of[end] = end, start
            bisect.insort(gaps, (end - start, start))

    by_end = sorted(blocks, key=lambda block: block.last, reverse=True)
    for block in blocks:
        while by_end[-1].last < block.first:
            done = by_end.pop()
            release(offsets[done], offsets[done] + done.size)
        fit = bisect.bisect_left(gaps, (block.size, 0))
        if fit == len(gaps):
            offsets[block], top = top, top + block.size
        else:
            offsets[block] = start = gaps[fit][1]
            release(start + block.size, take(start))
    return offsets


def _place_lowest(blocks: Sequence[Block]) -> dict[Block, int]:
    """Put each block, in the order given, in the lowest gap that is free for its whole life."""
    first, last, size = np.array([(b.first, b.last, b.size) for b in blocks], np.int64).T
    offset = np.zeros_like(size)
    for i in range(1, len(blocks)):
        (live,) = np.nonzero((first[:i] <= last[i]) & (last[:i] >= first[i]))
        live = live[np.argsort(offset[live])]
        floors = np.maximum.accumulate(np.append(0, offset[live] + size[live]))
        fits = np.append(offset[live] - floors[:-1] >= size[i], True)
        offset[i] = floors[fits.argmax()]
    return dict(zip(blocks, offset.tolist(), strict=True))
