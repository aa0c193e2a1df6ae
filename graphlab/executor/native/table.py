"""Tables of the driver's records, and how a failure is read back from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from graphlab import _forks
from graphlab.blas.fortran import Array
from graphlab.blas.library import failure
from graphlab.errors import MXNetError
from graphlab.executor.native.driver import POSITION, STATUS, run_sequence
from graphlab.ir.value import Origin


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


class TurnCheck(NamedTuple):
    """For a sequence that is repeated."""

    repeat: int
    sequence: int
    checks: dict[int, Check]

    def error(self, words: Array) -> MXNetError:
        check = self.checks[int(words[self.sequence + POSITION])]
        return check.error(words).within(f"turn {words[self.repeat + POSITION]}")


@dataclass(frozen=True)
class Template:
    """The records of one step. `root` is the word at which its sequence starts."""

    values: Array
    bases: Array
    root: int
    workspace_bytes: int
    checks: dict[int, Check]
    kept: list[object]  # which own memory that the values point to

    def write(self, words: Array, start: int, workspace: int, operands: Sequence[int]) -> None:
        """Put the records into `words`, which are at the address `start`."""
        np.add(self.values, np.array([0, start, workspace, *operands])[self.bases], out=words)


class Table:
    """A sequence of steps. `steps` has each one's template, first word and origin.

    A step with no origin names the culprit itself.
    """

    def __init__(self, words: Array, steps: list[tuple[Template, int, Origin | None]]) -> None:
        self._words, self._steps = words, steps
        self.address: int = words.ctypes.data
        self._run = run_sequence()

    def __call__(self) -> None:
        with _forks.delayed():  # a fork stops OpenBLAS's threads, and their work would be lost
            failed = self._run(self.address)
        if failed:
            raise self.error(self._words)

    def error(self, words: Array) -> MXNetError:
        """Why the last run stopped. Another table's `words` play no part in that."""
        template, start, origin = self._steps[int(self._words[POSITION])]
        own = self._words[start:]
        error = template.checks[int(own[template.root + POSITION])].error(own)
        return error if origin is None else error.within(origin)
