"""Tables of the driver's records, and how a failure is read back from them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from graphlab import _forks
from graphlab._tuples import NamedTuple
from graphlab.blas.fortran import Array
from graphlab.blas.library import failure
from graphlab.errors import MXNetError
from graphlab.executor.bindings import FIXED
from graphlab.executor.frame import Frame
from graphlab.executor.native.callback import Callback
from graphlab.executor.native.driver import POSITION, STATUS, driver, run_table
from graphlab.executor.native.jit import Address
from graphlab.executor.recording import Placed

_CLOCK = (
    ctypes.cast(ctypes.CDLL("msvcrt" if os.name == "nt" else None).time, ctypes.c_void_p).value or 0
)


class Check(Protocol):
    """Belongs to a record that can fail."""

    def error(self, words: Array) -> MXNetError:
        """Why it did, given the words of its template."""


class BatchCheck(NamedTuple):
    """For a routine in a nest of `repeats` over a batch."""

    message: str
    batch: tuple[int, ...]
    call: int
    repeats: list[int]
    start: int = 0
    """Where on the first axis this part of the batch begins."""

    def error(self, words: Array) -> MXNetError:
        flat = 0
        for repeat in self.repeats:
            flat = flat * int(words[repeat + 1]) + int(words[repeat + POSITION])
        index = tuple(map(int, np.unravel_index(flat, self.batch))) if self.batch else ()
        index = (index[0] + self.start, *index[1:]) if index else ()
        return failure(self.message, index, int(words[self.call + STATUS]))


class SequenceCheck(NamedTuple):
    """For a sequence, whose checks are by position."""

    sequence: int
    checks: dict[int, Check]

    def error(self, words: Array) -> MXNetError:
        return self.checks[int(words[self.sequence + POSITION])].error(words)


class Blame(NamedTuple):
    """For a record that does the work of another op than its step's."""

    culprit: object
    check: Check

    def error(self, words: Array) -> MXNetError:
        return self.check.error(words)._within(self.culprit)


class TurnCheck(NamedTuple):
    """For a sequence that is repeated."""

    repeat: int
    turn: Check

    def error(self, words: Array) -> MXNetError:
        return self.turn.error(words)._within(f"turn {words[self.repeat + POSITION]}")


@dataclass(eq=False, repr=False)
class Template:
    """The records of one step. `root` is the word at which its sequence starts."""

    values: Array
    bases: Array
    root: int
    workspace_bytes: int
    checks: dict[int, Check]
    kept: list[object]  # which own memory that the values point to
    awaited: dict[int, Address]  # the values that are filled in once LLVM has finished

    def request(self) -> None:
        """Have the kernels compiled."""
        for address in self.awaited.values():
            address.request()

    def finished_values(self) -> Array:
        """The values, once LLVM has given the addresses among them."""
        for word, address in self.awaited.items():
            self.values[word] = int(address)
        self.awaited.clear()
        return self.values


class Table(Address):
    """A sequence of steps. Between them, once a second, Python gets to handle its signals.

    Its address is that of its record of relocations. The table of a loop's body is never written,
    nor its kernels compiled, if the whole loop becomes one kernel.
    """

    def __init__(self, steps: Sequence[Placed[Template]]) -> None:
        self._steps, self._signals = steps, Callback(lambda: None, ())

    def request(self) -> None:
        for step in self._steps:
            step.template.request()

    def __index__(self) -> int:
        with _forks.delayed():
            return int(self._relocations.ctypes.data)

    @_forks.cached_property
    def _relocations(self) -> Array:
        steps = self._steps
        poll = 3 + 2 * len(steps)
        sizes = (len(step.template.values) for step in steps)
        self._starts = starts = list(itertools.accumulate(sizes, initial=poll + 5))
        self._words = words = np.empty(starts[-1], np.int64)
        base = words.ctypes.data
        words[:3] = driver().sequence, 2 * len(steps), 0
        words[3:poll:2] = [base + 8 * (starts[i] + s.template.root) for i, s in enumerate(steps)]
        words[4:poll:2] = base + 8 * poll
        words[poll : poll + 4] = int(driver().poll), _CLOCK, 0, base + 8 * (poll + 4)
        words[poll + 4] = self._signals.address
        slots = np.full_like(words, FIXED)
        _write(steps, words[poll + 5 :], slots[poll + 5 :])
        return _relocations(base, slots)

    @_forks.cached_property
    def _run(self) -> Callable[[tuple[Any, ...]], int]:
        return functools.partial(run_table(), ctypes.c_void_p(int(self)))

    def __call__(self, frame: Frame) -> None:
        with _forks.delayed():  # a fork stops OpenBLAS's threads, and their work would be lost
            failed = self._run(tuple(frame.buffers))
        if failed:
            raise self.error(self._words)

    def error(self, words: Array) -> MXNetError:
        """Why the last run stopped. Another table's `words` play no part in that."""
        position, was_interrupted = divmod(int(self._words[POSITION]), 2)
        if was_interrupted:
            return self._signals.error(words)
        (template, *_, origin), own = self._steps[position], self._words[self._starts[position] :]
        error = template.checks[int(own[template.root + POSITION])].error(own)
        return error._within(origin)


def _write(steps: Sequence[Placed[Template]], words: Array, slots: Array) -> None:
    """Put the steps' records into `words`, one after the other.

    A word that points into a frame gets its offset, and `slots` says into which buffer.
    """
    bases: list[tuple[int, int]] = []
    firsts, sizes, address = [], [], words.ctypes.data
    for template, own, _ in steps:
        firsts.append(len(bases))
        sizes.append(len(template.values))
        bases += (FIXED, 0), (FIXED, address), *own
        address += template.values.nbytes
    chosen = np.concatenate([step.template.bases for step in steps]) + np.repeat(firsts, sizes)
    pairs = np.fromiter(itertools.chain.from_iterable(bases), np.int64)
    np.take(pairs[::2], chosen, out=slots)
    np.concatenate([step.template.finished_values() for step in steps], out=words)
    words += pairs[1::2][chosen]


def _relocations(address: int, slots: Array) -> Array:
    """The record of relocations, from the slot that each word of a table points into."""
    (moving,) = np.nonzero(slots != FIXED)
    moving = moving[np.argsort(slots[moving], kind="stable")]
    used, firsts, counts = np.unique(slots[moving], return_index=True, return_counts=True)
    head = 2 + 4 * len(used)
    record = np.empty(head + len(moving), np.int64)
    begins = record.ctypes.data + 8 * (head + firsts)
    record[:2] = address, len(used)
    record[2:head] = np.column_stack([used, 0 * used, begins, begins + 8 * counts]).ravel()
    record[head:] = address + 8 * moving
    return record
