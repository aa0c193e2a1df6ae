"""An executor's arrays, laid out as the frame of its program."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer, activate, address_of, allocate, assign
from graphlab.errors import GradientError
from graphlab.executor.frame import Frame, is_plain
from graphlab.ir.compute import Req, Tensor, tick
from graphlab.ir.graph import Entry
from graphlab.ndarray.keys import draw_key
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.compiled import Compiled

_time_in = operator.itemgetter(0)


class Indirect(NamedTuple):
    """The names of the arrays that a program cannot use where they lie, so reaches by copies."""

    inputs: set[str]
    grads: set[str]

    @staticmethod
    def among(arrays: Mapping[str, NDArray], grads: Mapping[str, NDArray]) -> Indirect:
        inputs, outputs = ([array._data for array in x.values()] for x in (arrays, grads))
        crowded = _overlapping(inputs + outputs)
        return Indirect(
            {name for name, buffer in zip(arrays, inputs, strict=True) if not is_plain(buffer)},
            {
                name
                for position, name in enumerate(grads)
                if len(inputs) + position in crowded or not is_plain(outputs[position])
            },
        )


class Wiring:
    """Runs a compiled graph on arrays, and tells autograd of what it writes."""

    def __init__(
        self,
        compiled: Compiled,
        arrays: Mapping[str, NDArray],
        grads: Mapping[str, NDArray],
        results: Sequence[NDArray],
        indirect: Indirect,
        arena: Buffer | None,
    ) -> None:
        """`results` are the outputs, and then the values that a monitor sees."""
        self.compiled, self._arrays, self._grads = compiled, arrays, grads
        self._ctx, job = compiled.job.ctx, compiled.job

        def new(entry: Entry) -> Buffer:
            return allocate(self._ctx, entry.sizes, entry.dtype)

        copied = indirect.inputs | compiled.read_after_update
        self._input_copies = {name: new(compiled.variables[name]) for name in copied}
        self._grad_copies = {
            n: new(compiled.variables[n]) for n in compiled.wanted if n in indirect.grads
        }
        self._keys, self.heads = list(map(new, compiled.keys)), list(map(new, job.heads))
        # Auxiliary states change only once the whole forward pass has succeeded.
        self._updates = {name: new(compiled.variables[name]) for name in compiled.updated}
        inputs = _values(compiled.variables, arrays, self._input_copies)
        outputs = [array._value for array in results]
        gradients = _values(compiled.wanted, grads, self._grad_copies)
        operands = [
            *[x.data for x in inputs],
            *self._keys,
            *[x.data for x in outputs],
            *self._updates.values(),
            *self.heads,
            *[x.data for x in gradients],
        ]
        self.frame = Frame(arena, operands)
        self.frame.reserve(self._ctx, compiled.program.arena_bytes)
        self._forward_writes = [x.version for x in outputs]
        self._backward_writes = [grads[name]._value.version for name in compiled.wanted]
        unchanging = [0]
        versions = [x.version for x in inputs] + [unchanging] * len(self._keys)
        self._versions = versions + self._forward_writes + [unchanging] * len(self._updates)
        """The version of each of forward's operands. Nobody writes to the private ones."""
        self._read: list[int] = []

    def forward(self) -> None:
        for name, copy in self._input_copies.items():
            assign(copy, self._arrays[name]._data)
        for version in self._forward_writes:
            version[0] = tick()
        for key in self._keys:
            assign(key, draw_key(self._ctx))
        self.compiled.program.forward(self.frame)
        for name, value in self._updates.items():
            assign(self._arrays[name]._data, value)
            self._arrays[name]._value.version[0] = tick()
        if (read := self.compiled.program.read_by_backward()) is not self._read:
            self._read, self._watched = read, [self._versions[position] for position in read]
        self._seen = list(map(_time_in, self._watched))

    def backward(self) -> None:
        if (now := list(map(_time_in, self._watched))) != self._seen:
            positions = zip(self._read, now, self._seen, strict=True)
            changed = next(position for position, new, old in positions if new != old)
            raise GradientError(
                f"backward reads {self.compiled.describe_operand(changed)}, which has changed "
                "since forward: change a copy, call backward first, or run forward again"
            )
        for version in self._backward_writes:
            version[0] = tick()
        for copy in self._grad_copies.values():
            assign(copy, 0)
        self.compiled.program.backward(self.frame)
        for name, copy in self._grad_copies.items():
            grad = self._grads[name]._data
            with activate(self._ctx):
                grad[...] = grad + copy if self.compiled.wanted[name] is Req.kAddTo else copy


def _values(
    names: Iterable[str], arrays: Mapping[str, NDArray], copies: Mapping[str, Buffer]
) -> list[Tensor]:
    return [Tensor(copies[name]) if name in copies else arrays[name]._value for name in names]


def _overlapping(buffers: Sequence[Buffer]) -> set[int]:
    """The positions of the contiguous buffers that share memory with another."""
    owners = {id(x) for x in buffers if isinstance(x, np.ndarray) and x.flags.owndata}
    if len(owners) == len(buffers):
        return set()  # addresses are slow to ask for
    spans = sorted(
        (address_of(buffer), buffer.nbytes, position)
        for position, buffer in enumerate(buffers)
        if buffer.nbytes and buffer.flags.c_contiguous
    )
    found: set[int] = set()
    end, owner = 0, 0
    for start, size, position in spans:
        if start < end:
            found |= {owner, position}
        end, owner = max((end, owner), (start + size, position))
    return found
