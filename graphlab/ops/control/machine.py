"""What loops and branches ask for. Python does it at once; a back end may record it instead."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import MXNetError, within
from graphlab.ir.lowering import Move
from graphlab.ops.control.bodies import Body
from graphlab.ops.index.gather import write_at

MAX_COPIED = 1000
"""Elements. A body works on a larger array where it lies, and on a copy of a smaller one."""

Turn = Callable[["Machine", int], None]


class Machine:
    """Runs from Python, on any device."""

    lends = True
    """Whether a body can run on other arrays in the host's memory than its own."""

    def __init__(self, lib: Library) -> None:
        self.lib = lib

    def run(self, body: Body, operands: Sequence[Buffer]) -> None:
        body.run(operands)

    def repeat(
        self,
        count: int,
        turn: Turn,
        body: Body,
        moving: Sequence[Buffer],
        lasting: Sequence[Buffer],
    ) -> None:
        """Run `count` turns, which use the `moving` arrays row by row, and the `lasting` whole."""
        self._turns(range(count), turn)

    def repeat_while(self, flag: Buffer, turn: Turn, body: Body, lasting: Sequence[Buffer]) -> None:
        self._turns(itertools.takewhile(lambda _: flag, itertools.count()), turn)

    def branch(self, flag: Buffer, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        (then if flag else otherwise)()

    def call(self, function: Callable[..., None], *arrays: Buffer) -> None:
        """Call a Python function on the arrays."""
        function(*arrays)

    def scatter(
        self, move: Move, array: Buffer, update: Buffer, indices: Sequence[Buffer], culprit: object
    ) -> None:
        """Set `array[indices]` to `update`, or add that to it, in the host's memory."""
        with within(culprit):
            write_at(move, array, update, indices)

    def _turns(self, indices: Iterable[int], turn: Turn) -> None:
        for index in indices:
            try:
                turn(self, index)
            except MXNetError as error:
                raise error._within(f"turn {index}")  # noqa: B904 - the same error

    def copy(self, sources: Sequence[Buffer], targets: Sequence[Buffer]) -> None:
        for source, target in zip(sources, targets, strict=True):
            if source is not target:
                self.lib.copy(source, target)

    def bring(self, arrays: Sequence[Buffer], own: Sequence[Buffer]) -> list[Buffer]:
        """The arrays as a body's inputs: themselves, or copies in its `own` buffers."""
        chosen = self._choose(arrays, own)
        self.copy(arrays, chosen)
        return chosen

    def enter(self, body: Body, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        """Run the body on inputs that have been brought, and leave its results in `outputs`."""
        chosen = self._choose(outputs, body.outputs)
        self.run(body, [*inputs, *chosen])
        self.copy(chosen, outputs)

    def is_lent(self, array: Buffer, own: Buffer) -> bool:
        """Whether a body works on the array itself, and not on its `own` buffer."""
        on_host = self.lends and isinstance(own, np.ndarray)
        return bool(on_host and array.size > MAX_COPIED and array.flags.c_contiguous)

    def _choose(self, arrays: Sequence[Buffer], own: Sequence[Buffer]) -> list[Buffer]:
        return [x if self.is_lent(x, y) else y for x, y in zip(arrays, own, strict=True)]
