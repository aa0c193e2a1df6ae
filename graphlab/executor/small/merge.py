"""Merge neighbouring steps on small matrices, so that their values never leave the cache."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from graphlab.executor.memory import Arrangement
from graphlab.executor.places import Places
from graphlab.executor.schedule import Step
from graphlab.executor.small import library
from graphlab.executor.small.items import (
    Part,
    Window,
    Work,
    cramped_batch,
    is_joint,
    own_batch,
    split_step,
)
from graphlab.ir.graph import Entry, Node
from graphlab.ir.nests import Array, Nest, Role

MIN_RUNS = 32
"""Items times turns of a loop. Fewer do not repay compiling for the size of their matrices."""

_MIN_CRAMPED_RUNS = 512
"""The same for a loop, which has a cheaper kernel to fall back on."""

_MIN_BATCH = 4
"""Fewer matrices than this are one item."""

_MAX_PARTS = 48
_MAX_WAITING = 64
"""Other steps that may be put off to let a group grow. Their operands stay in memory meanwhile."""

_MAX_DISTINCT_PARTS = 400
"""A few seconds of compiling. Past this each library call gets a nest of its own, or else none."""

_Wiring = tuple[tuple[Work, tuple[int, ...]], ...]


@dataclass(eq=False, repr=False, slots=True)
class Merged(Step):
    """A step that runs one nest for each of `batch` items."""

    batch: int = 1
    parts: list[Part] = field(default_factory=list)
    may_overwrite_inputs: ClassVar[bool] = False  # an item may have to be redone

    def compile(self, added: Container[Entry]) -> tuple[Nest, list[Window]]:
        """The nest, and the window of each of its operands. `added` have the req kAddTo."""
        made = {entry for part in self.parts for entry in part.step.outputs}

        def role(window: Window) -> Role:
            if window.root not in made:
                return Role.INPUT if window.step else Role.SHARED
            kept = window.root in self.outputs
            return Role.UPDATE if window.root in added else Role.OUTPUT if kept else Role.LOCAL

        windows = list(dict.fromkeys(window for part in self.parts for window in part.windows))
        windows.sort(key=lambda window: role(window) is Role.LOCAL)
        arrays = tuple(Array(role(w), w.root.dtype, w.size) for w in windows)
        wiring = tuple((p.work, tuple(map(windows.index, p.windows))) for p in self.parts)
        return _trace(arrays, wiring), [w for w in windows if role(w) is not Role.LOCAL]


def merge_small_steps(
    arrangement: Arrangement, is_loop: Callable[[Node], bool], turns: int, *, has_lanes: bool
) -> Arrangement:
    """A program that is run `turns` times in a row, with some of its steps `Merged`.

    On a machine that `has_lanes`, loops over short axes are worth a nest too.
    """
    passes, places, stores, _ = arrangement
    parts = [_find_parts(steps, places, is_loop, turns, has_lanes) for steps in passes]
    if not any(parts):
        return arrangement
    readers = Counter(root for steps in passes for step in steps for root in set(step.roots))
    for most in (_MAX_PARTS, 1):
        grouped = [list(_group(*pair, most)) for pair in zip(passes, parts, strict=True)]
        groups = [group for items in grouped for group in items if isinstance(group, list)]
        distinct = {tuple(part.work for part in group) for group in groups}
        if sum(map(len, distinct)) <= _MAX_DISTINCT_PARTS:
            stored = {store.entry for store in stores}
            passes = [
                [x if isinstance(x, Step) else _merged(x, readers, stored) for x in items]
                for items in grouped
            ]
            return arrangement._replace(passes=passes)
    return arrangement


def _find_parts(
    steps: list[Step], places: Places, is_loop: Callable[[Node], bool], turns: int, has_lanes: bool
) -> dict[Step, Part]:
    """What needs lanes, the loops and joints that it reaches, and in a scan all that is tiny."""
    parts: dict[Step, Part] = {}

    def offer(step: Step, batch: int, *, needs_lanes: bool = False) -> None:
        part = split_step(step, batch, places, is_loop=is_loop(step.nodes[0]))
        if part and _is_suited(part.work):
            parts[step] = part._replace(needs_lanes=needs_lanes or own_batch(step) > 0)

    has_batches = any(len(entry.shape) > 2 for step in steps for entry in step.inputs)
    for step in steps if has_batches else ():
        if (batch := own_batch(step)) >= _MIN_BATCH and batch * turns >= MIN_RUNS:
            offer(step, batch)
        batch = cramped_batch(step) if has_lanes else 0
        if batch >= MIN_RUNS and batch * turns >= _MIN_CRAMPED_RUNS and is_loop(step.nodes[0]):
            offer(step, batch, needs_lanes=True)
    for order in (steps, steps[::-1]) if parts else ():
        batches: dict[Entry, int] = {}
        for step in order:
            operands = [*step.roots, *step.outputs]
            batch = next((batches[x] for x in operands if x in batches), 0)
            if batch and step not in parts and (is_loop(step.nodes[0]) or is_joint(step)):
                offer(step, batch)
            if step in parts:
                batches |= {w.root: parts[step].batch for w in parts[step].windows if w.step}
    for step in steps if turns >= MIN_RUNS else ():
        if step not in parts:
            offer(step, 1)
    return parts


def _group(steps: list[Step], parts: dict[Step, Part], most: int) -> Iterable[Step | list[Part]]:
    """Keep the order, except that other steps go round the group that is being gathered."""
    group: list[Part] = []
    waiting: list[Step] = []
    made: dict[Entry, Window] = {}
    later: set[Entry] = set()

    def fits(part: Part) -> bool:
        reads_items = all(made.get(window.root, window) == window for window in part.windows)
        is_ready = later.isdisjoint(part.step.roots)
        return part.batch == group[0].batch and len(group) < most and reads_items and is_ready

    def close() -> list[Step | list[Part]]:
        # Most loops gain nothing from lanes, but in a scan they save their calls.
        pays = any(p.needs_lanes or (p.batch == 1 and len(group) > 1) for p in group)
        items: list[Step | list[Part]] = [list(group)] if pays else [part.step for part in group]
        items += waiting
        for gathered in (group, waiting, made, later):
            gathered.clear()
        return items

    for step in steps:
        part = parts.get(step)
        if group and (len(waiting) == _MAX_WAITING or (part and not fits(part))):
            yield from close()
        if part:
            group.append(part)
            made.update(zip(step.outputs, part.windows[len(step.inputs) :], strict=True))
        elif any(root in made or root in later for root in step.roots) or (
            group and _is_stateful(step)
        ):
            waiting.append(step)
            later.update(step.outputs)
        else:
            yield step
    yield from close()


def _is_stateful(step: Step) -> bool:
    return any(node.op and node.op.effects.stateful for node in step.nodes)


def _merged(parts: list[Part], readers: Counter[Entry], stored: Container[Entry]) -> Merged:
    steps = [part.step for part in parts]
    made = dict.fromkeys(entry for step in steps for entry in step.outputs)
    inside = Counter(root for step in steps for root in set(step.roots))
    roots = list(dict.fromkeys(root for step in steps for root in step.roots if root not in made))
    outputs = [entry for entry in made if entry in stored or readers[entry] > inside[entry]]
    nodes = [node for step in steps for node in step.nodes]
    return Merged(nodes, roots, roots, outputs, batch=parts[0].batch, parts=parts)


@functools.lru_cache(maxsize=1024)
def _is_suited(work: Work) -> bool:
    pairs = zip(work.dtypes, work.layouts, strict=True)
    arrays = tuple(Array(Role.LOCAL, dtype, layout.span.stop) for dtype, layout in pairs)
    try:
        _trace.__wrapped__(arrays, ((work, tuple(range(len(arrays)))),))
    except library.Unsuited:
        return False
    return True


@functools.lru_cache(maxsize=128)
def _trace(arrays: tuple[Array, ...], wiring: _Wiring) -> Nest:
    lib = library.NestLibrary()
    declared = list(map(lib.stand_in, arrays))
    storage = [
        lib.scratch(x.shape, x.dtype) if array.role is Role.UPDATE else x
        for array, x in zip(arrays, declared, strict=True)
    ]
    for work, numbers in wiring:
        work.run_on(lib, [storage[number] for number in numbers])
    for term, total in zip(storage, declared, strict=True):
        if term is not total:
            lib.add_unless_redone(term, total)
    return lib.nest.nest()
