"""A library that computes nothing, and writes down the commands for each request.

It works on NumPy stand-ins for a step's operands, so a library kernel never meets a CuPy array,
and the commands hold addresses relative to bases that are filled in after planning.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from graphlab.blas.fortran import Array
from graphlab.blas.library import as_tuple
from graphlab.context import Buffer, Context, to_device, to_host
from graphlab.executor.cuda import functions
from graphlab.executor.cuda.commands import (
    ALIGNMENT,
    Call,
    Command,
    IfFlagged,
    Launch,
    Python,
    Template,
)
from graphlab.executor.cuda.device import Device
from graphlab.executor.cuda.fused import record_loop
from graphlab.executor.cuda.kernel import Kernel
from graphlab.executor.cuda.loop_kernel import Mode
from graphlab.executor.cuda.repeat import Repeat
from graphlab.executor.cuda.routines import OnHost, Routines
from graphlab.executor.words import OWN_WORDS, WORKSPACE, StandIns, Unsupported, Word, scalar_bits
from graphlab.ir.dtypes import BOOL, INT64
from graphlab.ir.layout import Layout
from graphlab.ir.loops import Expr, Loop, LoopBuilder, real_parts

_MAX_WORDS = 512
"""A kernel's arguments may take 4 KiB."""


class Recorder(Routines):
    """Records a step whose operands are stand-ins."""

    def __init__(
        self, device: Device, operands: Sequence[Array], *, accumulate: bool = False
    ) -> None:
        super().__init__(accumulate=accumulate)
        self._device, self.stand_ins = device, StandIns(operands)
        self._commands: list[Command] = []
        self._words: list[Word] = []
        self._constants: dict[tuple[int, int], tuple[int, Array]] = {}
        self._kept: list[object] = []
        self._scratch_bytes = 0
        self.flag = np.empty((), BOOL)
        """Stands in for the device's flag."""
        self.stand_ins.add(self.flag, Word(device.flag_address))

    def finish(self) -> Template:
        values, bases = np.array(self._words, np.int64).reshape(-1, 2).T.copy()
        workspace = self._scratch_bytes and self._scratch_bytes + ALIGNMENT
        return Template(self._device, self._commands, values, bases, workspace, self._kept)

    def scratch(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Buffer:
        array = np.empty(shape, dtype)
        self.stand_ins.add(array, Word(self._scratch_bytes, WORKSPACE))
        self._scratch_bytes += array.nbytes + -array.nbytes % ALIGNMENT
        return array

    def map(self, formula: Callable[..., Any], out: Any, *inputs: Array) -> None:
        builder, outs = LoopBuilder(), as_tuple(out)
        if not outs[0].size:
            return
        try:
            results = as_tuple(formula(*[builder.load(array.dtype) for array in inputs]))
            stored = zip(results, outs, strict=True)
            loop = builder.finish(*[(builder.operand(x, array.dtype), None) for x, array in stored])
            self.loop(loop, builder.parameters, outs[0].shape, [*inputs, *outs], Mode.EACH)
        except (TypeError, Unsupported):  # the formula goes beyond the loop language
            function, arrays = functools.partial(_map_arrays, formula, len(outs)), [*outs, *inputs]
            self._commands.append(self._python(function, arrays))

    def fill(self, out: Buffer, value: complex) -> None:
        self.map(lambda: out.dtype.type(value), out)

    def guard(
        self,
        suspect: Callable[..., Any],
        watched: Sequence[Array],
        function: Callable[..., None],
        *arrays: Array,
    ) -> None:
        builder, shape = LoopBuilder(), np.broadcast_shapes(*(x.shape for x in watched))
        found: Expr = suspect(*[builder.load(array.dtype) for array in watched])
        loop = builder.finish((found, None))
        self.loop(loop, builder.parameters, shape, [*watched, self.flag], Mode.FLAG)
        self.if_flagged(function, *arrays)

    def loop(
        self,
        loop: Loop,
        parameters: Sequence[np.generic | Array],
        shape: tuple[int, ...],
        arrays: Sequence[Array],
        mode: Mode,
    ) -> None:
        """Run a loop whose writes all have one mode. As a parameter, an array is its address."""
        if not functions.supports(loop.instructions):
            raise Unsupported
        words = [
            Word(scalar_bits(x)) if isinstance(x, np.generic) else self._pointer(x)
            for x in parameters
        ]
        record_loop(self, loop, shape, real_parts(arrays), [mode] * len(loop.writes), words)

    def if_flagged(self, function: Callable[..., None], *arrays: Array) -> None:
        """Call the function on the host if the last kernel has raised the flag."""
        on_host = functools.partial(_on_host, self._device.ctx, function)
        self._commands.append(IfFlagged(self._python(on_host, arrays)))

    def launch(
        self,
        kernel: Kernel,
        grid: tuple[int, int],
        threads: int,
        words: Sequence[int | Word | Buffer],
    ) -> None:
        """Run the kernel on these words. An array gives its address."""
        if len(words) > _MAX_WORDS:
            raise Unsupported
        start = self._record([Word(8 * (len(self._words) + 1), OWN_WORDS), *words])
        self._commands.append(
            Launch(kernel, self._device.kernel(kernel.source), grid, threads, start)
        )

    def keep(self, owner: object) -> None:
        """Keep alive what owns memory that the commands point to."""
        self._kept.append(owner)

    def enter(self, commands: Sequence[Command]) -> None:
        """Run the steps of another program."""
        self._commands += commands

    def repeat(self, count: int, arrays: Sequence[Array], step: Callable[[int], None]) -> None:
        """Run what `step(0)` records `count` times, moving on by one row of each of `arrays`."""
        if not count:
            return
        outer, self._commands, first_word = self._commands, [], len(self._words)
        step(0)
        strides = {self._pointer(x).base: x.strides[0] for x in arrays if x.size}
        slots = [i for i in range(first_word, len(self._words)) if self._words[i].base in strides]
        steps = {slot: strides[self._words[slot].base] for slot in slots}
        self._commands = [*outer, Repeat(count, self._commands, steps)]

    def _python(self, function: Callable[..., None], arrays: Sequence[Array]) -> Python:
        """The command keeps no stand-in, since each is as large as its array."""
        layouts = [Layout(x.shape, x.strides) for x in arrays]
        return Python(function, layouts, [x.dtype for x in arrays], self._record(arrays))

    def _call(self, library: str, name: str, arguments: Sequence[Any]) -> None:
        start = self._record([self._argument(argument) for argument in arguments])
        routine, words = self._device.routine(library, name), slice(start, len(self._words))
        self._commands.append(Call(routine, words, can_be_captured=library == "cublas"))

    def _ask(self, name: str, arguments: Sequence[Any]) -> int:
        numbers = [0 if isinstance(x, np.ndarray) else self._argument(x) for x in arguments]
        return int(self._device.routine("cusolverDn", name)(*numbers))

    def _addresses(self, X: Array) -> Array:
        places = np.ix_(*map(range, X.shape[:-2]))
        offsets = np.asarray(sum(i * step for i, step in zip(places, X.strides, strict=False)))
        builder = LoopBuilder()
        table: Array = self.scratch(offsets.shape, INT64)
        loop = builder.finish((builder.load(INT64) + 0, None))
        self.loop(loop, [X], table.shape, [offsets.astype(INT64), table], Mode.EACH)
        return table

    def _argument(self, argument: Any) -> Any:
        if isinstance(argument, OnHost):
            self.keep(argument)
            return argument.value.ctypes.data
        return self._device.jacobi_settings(argument) if isinstance(argument, str) else argument

    def _record(self, words: Sequence[int | Word | Buffer]) -> int:
        start = len(self._words)
        self._words += [
            x if isinstance(x, Word) else Word(x) if isinstance(x, int) else self._pointer(x)
            for x in words
        ]
        return start

    def _pointer(self, array: Buffer) -> Word:
        """An array on the host that is no stand-in is a constant, and goes to the device now."""
        if not array.size:
            return Word(0)
        if not isinstance(array, np.ndarray):
            self.keep(array)
            return Word(array.data.ptr)
        if word := self.stand_ins.find(array):
            return word
        low, high = byte_bounds(array)
        if (low, high) not in self._constants:
            data = np.frombuffer(ctypes.string_at(low, high - low), np.uint8)
            self.keep(copy := to_device(self._device.ctx, data))
            self._constants[low, high] = copy.data.ptr, array  # whose addresses are the key
        return Word(self._constants[low, high][0] + array.ctypes.data - low)


def _map_arrays(formula: Callable[..., Any], count: int, *arrays: Buffer) -> None:
    for out, result in zip(arrays, as_tuple(formula(*arrays[count:])), strict=False):
        out[...] = result


def _on_host(ctx: Context, function: Callable[..., None], *arrays: Buffer) -> None:
    """Call the function on copies of the arrays, and send back those that it has changed."""
    before = [to_host(array) for array in arrays]
    after = [array.copy() for array in before]
    with np.errstate(all="ignore"):
        function(*after)
    for array, old, new in zip(arrays, before, after, strict=True):
        if old.tobytes() != new.tobytes():
            array[...] = to_device(ctx, new)
