"""A scan as copies around its body's program, for any back end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer, Context, allocate
from graphlab.errors import MXNetError
from graphlab.executor.frame import Frame
from graphlab.executor.places import Store
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import FLOAT64
from graphlab.ir.graph import Entry, Node
from graphlab.ir.trace import Tracer
from graphlab.ops.control.scan import like, refuse_tie, row_of, split
from graphlab.ops.linalg.ties.gaps import small_gap_flag

if TYPE_CHECKING:
    from graphlab.executor.program import Program

CompileBody = Callable[[Sequence[Entry], Sequence[Store], int], "Program"]
"""The pipeline, from a body's inputs, its results and its number of turns."""

Turn = Callable[..., None]
"""`turn(index)` makes one turn's requests; `turn(index, lib, run_body)`, of another library."""

Repeat = Callable[[int, Sequence[Buffer], Turn], None]
"""Runs a number of turns, during which the given arrays are read or written row by row."""


class CompiledScan:
    """The body of a scan node, compiled once, with a frame of its own."""

    def __init__(self, node: Node, ctx: Context, compile_: CompileBody, runs: int) -> None:
        self._attrs, num_data = node.attrs, node.attrs["num_data"]
        inputs = [*map(row_of, node.inputs[:num_data]), *map(like, node.inputs[num_data:])]
        with Tracer(differentiable=True):
            outputs = node.attrs["body"](*inputs)
        self._inputs, self._outputs = (
            [allocate(ctx, entry.sizes, entry.dtype) for entry in entries]
            for entries in (inputs, outputs)
        )
        written = node.attrs["num_stacked"] + node.attrs["num_states"]
        reqs = [Req.kWriteTo] * written + [Req.kAddTo] * (len(outputs) - written)
        stores = list(map(Store, outputs, reqs))
        self.lasting = self._inputs[num_data:] + self._outputs[written:]
        """The buffers that one turn leaves for the next. The others are `passing`."""
        self.passing = self._inputs[:num_data] + self._outputs[:written]
        self._tie = None
        if (flag := small_gap_flag(cast("list[Entry]", outputs), tight=True)) is not None:
            self._tie, self._marker = allocate(ctx, (), flag.dtype), allocate(ctx, (), FLOAT64)
            stores.append(Store(flag, buffer=self._tie))
        self.program = compile_(inputs, stores, runs * node.inputs[0].sizes[0])
        self.frame = Frame(None, self._inputs + self._outputs)
        self.frame.reserve(ctx, self.program.arena_bytes)

    def run(
        self,
        lib: Library,
        inputs: Sequence[Buffer],
        outputs: Sequence[Buffer],
        repeat: Repeat,
        run_body: Callable[[], None],
    ) -> None:
        """Make the scan's requests to `lib`."""
        attrs, order = self._attrs, -1 if self._attrs["reverse"] else 1
        data, carried = split(inputs, attrs["num_data"])
        rows, states, constants = split(self._inputs, len(data), attrs["num_states"])
        stacked, updated, sums = split(self._outputs, attrs["num_stacked"], len(states))
        stacks, results, history = split(outputs, len(stacked), len(states) + len(sums))
        data, stacks, history = ([x[::order] for x in arrays] for arrays in (data, stacks, history))

        def turn(index: int, lib: Library = lib, run_body: Callable[[], None] = run_body) -> None:
            _copy(lib, [x[index, ...] for x in data], rows)
            run_body()
            if self._tie is not None:
                lib.map(lambda tie: np.where(tie, np.nan, 0.0), self._marker, self._tie)
                lib.repair(refuse_tie, self._marker)
            _copy(lib, stacked + states, [y[index, ...] for y in stacks + history])
            _copy(lib, updated, states)

        _copy(lib, carried, states + constants)
        for total in sums:
            lib.fill(total, 0)
        repeat(len(data[0]), [*data, *stacks, *history], turn)
        _copy(lib, states + sums, results)


def _copy(lib: Library, sources: Sequence[Buffer], targets: Sequence[Buffer]) -> None:
    for source, target in zip(sources, targets, strict=True):
        lib.copy(source, target)


def repeat_in_python(count: int, _: Sequence[Buffer], turn: Turn) -> None:
    for index in range(count):
        try:
            turn(index)
        except MXNetError as error:
            raise error._within(f"turn {index}")  # noqa: B904 - the same error, with its traceback
