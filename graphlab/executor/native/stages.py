"""A long loop body as several short ones, which take turns on a strip of a row.

A core overlaps the turns of a short loop. In a long chain it has little to do while each
instruction waits for the last.
"""

from __future__ import annotations

from collections.abc import Iterable

from graphlab._tuples import NamedTuple
from graphlab.executor.native import functions
from graphlab.ir.loops import Loop

_LEAST_COST = 12
"""Less arithmetic than this stays with the costly function that it leads to, or that it follows."""

STRIP_VECTORS, _MAX_KEPT = 32, 24
"""The values that pass between stages must stay in the nearest cache."""


class Stage(NamedTuple):
    """The instructions that it runs, and those of earlier stages whose results it reads."""

    runs: list[int]
    reads: list[int]


def pay(loop: Loop) -> bool:
    """Whether several stages would have costly functions."""
    kept = {n for stage in stages(loop, (), split=True) for n in stage.reads}
    return len(_costly_groups(loop)) > 1 and len(kept) <= _MAX_KEPT


def stages(loop: Loop, steady: Iterable[int], *, split: bool) -> list[Stage]:
    """Just one, unless they are `split`. The last makes the writes. `steady` values are at hand."""
    at_hand, done, found = set(steady), set(steady), []

    def stage_for(goals: Iterable[int]) -> Stage:
        needed = set(goals)
        for index in reversed(range(len(loop.instructions))):
            if index in needed and index not in done:
                needed.update(_operands(loop, index))
        return Stage(sorted(needed - done), sorted((needed & done) - at_hand))

    def is_long(stage: Stage) -> bool:
        work = (loop.instructions[n] for n in stage.runs if _operands(loop, n))
        return functions.cost(tuple(work)) >= _LEAST_COST

    def add(stage: Stage) -> None:
        found.append(stage)
        done.update(stage.runs)

    for group in _costly_groups(loop) if split else ():
        if is_long(before := stage_for(x for n in group for x in _operands(loop, n))):
            add(before)
        if not done.issuperset(group):
            add(stage_for(group))
    written = [write.value for write in loop.writes]
    reduces = any(write.combine for write in loop.writes)
    if found and not reduces and not is_long(stage_for(written)):
        done.difference_update(found.pop().runs)
    return [*found, stage_for(written)]


def _costly_groups(loop: Loop) -> list[list[int]]:
    """Functions of the same values go together, since they may share code, as sin and cos do."""
    groups: dict[frozenset[int], list[int]] = {}
    sources: list[frozenset[int]] = []
    for index, instruction in enumerate(loop.instructions):
        found = frozenset[int]().union(*(sources[n] for n in _operands(loop, index)))
        if is_costly := functions.is_costly(instruction):
            groups.setdefault(found, []).append(index)
        sources.append(frozenset([index]) if is_costly or instruction.function == "load" else found)
    return list(groups.values())


def _operands(loop: Loop, index: int) -> tuple[int, ...]:
    function, _, operands = loop.instructions[index]
    return () if function in ("load", "parameter") else operands
