"""A library that computes nothing, and writes down the driver's records for each request.

It works on stand-ins for a step's operands, so the records hold addresses relative to bases that
are filled in after planning. Steps that look alike share one `Template`.
"""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas import routines
from graphlab.blas.blocked import MIN_THREADED_WORK, Blocked
from graphlab.blas.direct import shares
from graphlab.blas.fortran import Argument, Array, Info
from graphlab.blas.library import as_tuple
from graphlab.executor.native import functions, pool
from graphlab.executor.native.callback import Callback
from graphlab.executor.native.driver import MAX_ARGUMENTS, STATUS, driver
from graphlab.executor.native.jit import Address
from graphlab.executor.native.loop_kernel import kernel_address
from graphlab.executor.native.patches import Pieces, boxes
from graphlab.executor.native.table import (
    BatchCheck,
    Blame,
    Check,
    SequenceCheck,
    Table,
    Template,
    TurnCheck,
)
from graphlab.executor.native.traversal import Traversal, through_boxes
from graphlab.executor.words import OWN_WORDS, WORKSPACE, StandIns, Unsupported, Word, scalar_bits
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import Expr, Loop, LoopBuilder, real_parts

_MIN_TASK_COST = 250_000
"""About 10 us of work. Less gains next to nothing from a thread."""

_MIN_TASK_CALLS = 16
"""The same for LAPACK's iterative routines, which take microseconds for the smallest matrix."""

_SHARED_OUT = ("gemm", "gemv", "syrk", "trmm", "trsm")
"""The routines that `sharing` cuts into tasks."""

_MIN_THREADED_SIZE = 256
"""The elements below which OpenBLAS never uses its threads."""


class Recorder(Blocked):
    """Records a step whose operands are stand-ins."""

    _smallest_block = 32  # recorded calls cost next to nothing
    runs = 1
    """How often each run of an executor runs the step."""

    def __init__(self, operands: Sequence[Array], *, accumulate: bool = False) -> None:
        super().__init__(accumulate=accumulate)
        self._words: list[Word] = []
        self._records: list[int] = []
        self._checks: dict[int, Check] = {}
        self._kept: list[object] = []
        self._awaited: dict[int, Address] = {}
        self.stand_ins = StandIns(operands)

    def finish(self) -> Template:
        root = self._sequence()
        values, bases = np.array(self._words, np.int64).T
        return Template(
            values, bases, root, self.scratch_bytes, self._checks, self._kept, self._awaited
        )

    def map(self, formula: Callable[..., Any], out: Any, *inputs: Array) -> None:
        builder, outs = LoopBuilder(), as_tuple(out)
        try:
            result = formula(*[builder.load(array.dtype) for array in inputs])
        except TypeError:  # the formula goes beyond the loop language
            raise Unsupported from None
        stored = zip(as_tuple(result), outs, strict=True)
        loop = builder.finish(*[(builder.operand(x, array.dtype), None) for x, array in stored])
        parameters = [Word(scalar_bits(value)) for value in builder.parameters]
        arrays, parts = real_parts([*inputs, *outs]), split_loop(loop, outs[0].shape)
        self.loop(loop, outs[0].shape, [arrays] * len(parts.ranges), parameters, parts)

    def take_over(self, source: Array, out: Array) -> None:
        """Whether they are the same is known only once memory is planned."""
        copy = self._aside(lambda: self.copy(source, out))
        self._records.append(self._record(driver().apart, source, out, _own(copy.sequence)))

    def repair(self, function: Callable[..., None], out: Array, *others: Array) -> None:
        with self.on_alarm(function, out, *others) as alarm:
            builder = LoopBuilder()
            found = cast(Expr, np.isnan(builder.load(out.dtype))).astype(alarm.dtype)
            whole = Split(0, [slice(None)])
            scan = builder.finish((found, "maximum"))
            self.loop(scan, out.shape, [real_parts([out, alarm])], [], whole)

    @contextlib.contextmanager
    def on_alarm(self, function: Callable[..., None], *arrays: Array) -> Iterator[Array]:
        """Call `function(*arrays)` if the records made inside set the given word to 1."""

        def respond(alarm: Array, *arrays: Array) -> None:
            alarm[...] = 0
            function(*arrays)

        # The word is the count of a sequence, whose one entry is the callback.
        alarm, guard = np.zeros((), np.int64), len(self._words)
        self._record(driver().sequence, 0, 0, _own(guard + 4))
        self.stand_ins.add(alarm, _own(guard + 1))
        callback = Callback(respond, (alarm, *arrays))
        self._record(callback.address, alarm, *arrays)
        yield alarm
        self._checks[len(self._records)] = callback
        self._records.append(guard)

    def run_kernels(self, records: Sequence[Sequence[Array | int | Address]]) -> None:
        """Run each record on a thread of its own. An array in one stands for its address."""
        self._run_together([self._record(*words) for words in records])

    def run_fallible(
        self,
        records: Sequence[Sequence[Array | int | Address]],
        status: int,
        check: Callable[[int], Check],
    ) -> None:
        """`run_kernels`, for those that leave their status in that word of their records."""
        self._run_together(starts := [self._record(*words) for words in records])
        for start in starts:
            self._add(self._record(driver().recall, _own(start + status)), check(start))

    def loop(
        self,
        loop: Loop,
        shape: tuple[int, ...],
        arrays: Sequence[Sequence[Array | Pieces]],
        parameters: Sequence[Word],
        parts: Split,
    ) -> None:
        """Run the loop over `shape`, in parts that each have a thread and a list of arrays."""
        if not functions.supports(loop.instructions):
            raise Unsupported
        if 0 in shape:
            return
        tasks = [
            through_boxes(loop, boxes(shape or (1,), operands, parts.axis, part), self.runs)
            for operands, part in zip(arrays, parts.ranges, strict=True)
        ]
        forms = dict.fromkeys(nest.form for nests in tasks for _, nest in nests)
        for form in sorted(forms, key=lambda form: (form.ragged, form.rank), reverse=True):
            kernel_address(loop, form)  # it may serve the later ones too
        self._run_together([self._nests(loop, nests, parameters) for nests in tasks])

    def run_nested(
        self,
        words: Sequence[Array | int | Address],
        extents: list[int],
        steps: list[tuple[int, ...]],
        check: Callable[[int], Check] | None = None,
    ) -> None:
        """Run a kernel's record in loops that move on its arrays, which stand for their addresses.

        A kernel that can fail has a `check`, which is made from the record's first word.
        """
        record = self._record(*words)
        slots = [slot for slot, x in enumerate(words, record) if isinstance(x, np.ndarray)]
        if check:
            self._checks[len(self._records)] = check(record)
        self._records.append(self._repeat(record, slots, extents, steps)[0])

    def share_out(self, batch: tuple[int, ...], call: Callable[[Any], None]) -> None:
        count = routines.threads_for(math.prod(batch) // _MIN_TASK_CALLS)
        if count < 2 or (count := min(count, batch[0])) < 2:
            call(...)
            return
        tasks, checks = [], []
        for part in shares(batch[0], count):
            call(part)
            tasks.append(self._records.pop())
            check = cast(BatchCheck, self._checks.pop(len(self._records)))
            checks.append(check._replace(start=part.start))
        self._records.append(self._parallel(tasks))
        for check in checks:
            self._checks[len(self._records)] = check
            self._records.append(self._record(driver().recall, _own(check.call + STATUS)))

    def _run_together(self, tasks: Sequence[int]) -> None:
        self._records += [self._parallel(tasks)] if len(tasks) > 1 else tasks

    def _parallel(self, tasks: Sequence[int]) -> int:
        return self._record(pool.parallel(), len(tasks), *map(_own, tasks))

    def keep(self, owner: object) -> None:
        """Keep alive what owns memory that the records point to."""
        self._kept.append(owner)

    def enter(self, table: Table, frame: Sequence[Array]) -> None:
        """Run the steps of another program on these buffers."""
        self._add(self._record(driver().visit, table, *frame), table)

    def call_back(self, function: Callable[..., None], *arrays: Array) -> None:
        """Call `function(*arrays)` in Python."""
        callback = Callback(function, arrays)
        self._add(self._record(callback.address, *arrays), callback)

    def repeat(self, count: int, arrays: Sequence[Array], step: Callable[[int], None]) -> None:
        """Run what `step(0)` records `count` times, moving on by one row of each of `arrays`."""
        if not count:
            return
        first_word = len(self._words)
        turn = self._aside(lambda: step(0))
        strides = {self._pointer(x).base: x.strides[0] for x in arrays if x.size}
        slots = [i for i in range(first_word, len(self._words)) if self._words[i].base in strides]
        if slots:
            steps = tuple(strides[self._words[slot].base] for slot in slots)
        else:  # the driver needs a word to advance
            slots, steps = [self._record(0)], (0,)
        loop, _ = self._repeat(turn.sequence, slots, [count], [steps])
        self._add(loop, TurnCheck(loop, turn))

    def repeat_while(self, flag: Array, step: Callable[[], None]) -> None:
        """Run what `step` records for as long as the flag is up."""
        turn = self._aside(step)
        loop = self._record(driver().loop, flag, 0, _own(turn.sequence))
        self._add(loop, TurnCheck(loop, turn))

    def branch(self, flag: Array, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        """Run what one of the two records."""
        arms = [self._aside(then), self._aside(otherwise)]
        record = self._record(driver().branch, flag, 0, *(_own(arm.sequence) for arm in arms))
        self._add(record, SequenceCheck(record, dict(enumerate(arms))))

    @contextlib.contextmanager
    def blaming(self, culprit: object) -> Iterator[None]:
        """A scope for records whose errors name the culprit."""
        first = len(self._records)
        yield
        self._checks |= {n: Blame(culprit, x) for n, x in self._checks.items() if n >= first}

    def _aside(self, record: Callable[[], None]) -> SequenceCheck:
        """What `record` records, as a sequence that is not yet part of this one."""
        outer = self._records, self._checks
        self._records, self._checks = [], {}
        record()
        inner = SequenceCheck(self._sequence(), self._checks)
        self._records, self._checks = outer
        return inner

    def _add(self, record: int, check: Check) -> None:
        self._checks[len(self._records)] = check
        self._records.append(record)

    def _sequence(self) -> int:
        return self._record(driver().sequence, len(self._records), 0, *map(_own, self._records))

    def _nests(
        self, loop: Loop, plan: list[tuple[list[Array], Traversal]], parameters: Sequence[Word]
    ) -> int:
        nests = []
        for arrays, (extents, steps, starts, form) in plan:
            words: list[int | Word | Address] = [kernel_address(loop, form), *extents[-2:]]
            for array, start, down, across in zip(arrays, starts, *steps[-2:], strict=True):
                first = self._pointer(array)
                words += [Word(first.value + start, first.base), down, across]
            record = self._record(*words, *parameters)
            slots = range(record + 3, record + len(words), 3)
            nests.append(self._repeat(record, slots, extents[:-2], steps[:-2])[0])
        if len(nests) == 1:
            return nests[0]
        return self._record(driver().sequence, len(nests), 0, *map(_own, nests))

    def _call(self, routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> None:
        scalars = {a: self._blob(a) for a in arguments if isinstance(a, bytes)}
        record = len(self._words)
        pointers, slots, strides, message = [], [], [], None
        for slot, argument in enumerate(arguments, start=record + 3):
            if isinstance(argument, Info):
                pointers.append(_own(record + STATUS))
                message = argument.template
            elif isinstance(argument, bytes):
                pointers.append(scalars[argument])
            else:
                pointers.append(self._pointer(argument))
                slots.append(slot)
                strides.append(argument.strides[: len(batch)])
        padding = [0] * (MAX_ARGUMENTS - len(pointers))
        self._record(driver().call, routines.address(routine), 0, *pointers, *padding)
        nest = self._repeat(record, slots, *merge_axes(batch, strides))
        if message is not None:
            self._checks[len(self._records)] = BatchCheck(message, batch, record, nest[:-1])
        if _runs_alone(routine, batch, arguments) and (switch := routines.thread_switch()):
            nest[0] = self._record(pool.alone(), ctypes.addressof(switch), _own(nest[0]))
        self._records.append(nest[0])

    def _repeat(
        self, record: int, slots: Sequence[int], extents: list[int], steps: list[tuple[int, ...]]
    ) -> list[int]:
        """Wrap the record in loops that advance the pointers in `slots`; outermost first."""
        nest = [record]
        for extent, step in zip(reversed(extents), reversed(steps), strict=True):
            pairs = [w for at, by in zip(slots, step, strict=True) for w in (_own(at), Word(by))]
            head = (driver().repeat, extent, 0, _own(nest[0]), len(slots))
            nest.insert(0, self._record(*head, *pairs))
        return nest

    def _record(self, *words: int | Word | Address | Array) -> int:
        start = len(self._words)
        for word in words:
            if isinstance(word, Address):
                self._awaited[len(self._words)], word = word, 0
            elif isinstance(word, np.ndarray):
                word = self._pointer(word)
            self._words.append(word if isinstance(word, Word) else Word(word))
        return start

    def _blob(self, data: bytes) -> Word:
        padded = data.ljust(-(-len(data) // 8) * 8, b"\0")
        return _own(self._record(*np.frombuffer(padded, np.int64).tolist()))

    def _workspace(self, start: int, size: int) -> Array:
        array = super()._workspace(start, size)
        self.stand_ins.add(array, Word(start, WORKSPACE))
        return array

    def _pointer(self, array: Array) -> Word:
        if (word := self.stand_ins.find(array)) is None:
            self.keep(array)
        return word or Word(array.ctypes.data)


def _runs_alone(routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> bool:
    """Whether OpenBLAS might start its own threads, and should not."""
    shapes = [x.shape[len(batch) :] for x in arguments if isinstance(x, np.ndarray)]
    if max(map(math.prod, shapes)) < _MIN_THREADED_SIZE:
        return False
    work = max((math.prod(shape) * min(shape) for shape in shapes if len(shape) == 2), default=0)
    return routine[1:] in _SHARED_OUT or work < MIN_THREADED_WORK


def _own(word: int) -> Word:
    """The address of a word of the template."""
    return Word(8 * word, OWN_WORDS)


class Split(NamedTuple):
    """A loop's `axis`, cut into a range for each thread."""

    axis: int
    ranges: list[slice]


def split_loop(loop: Loop, shape: tuple[int, ...]) -> Split:
    """Share out the outermost axis that is long enough to balance."""
    shape = shape or (1,)
    count = math.prod(shape) * functions.cost(loop.instructions) // _MIN_TASK_COST
    count = min(routines.threads_for(count), max(*shape, 1))
    balanced = (i for i, size in enumerate(shape) if size % count == 0 or size >= 8 * count)
    axis = next(balanced, shape.index(max(shape)))
    return Split(axis, shares(shape[axis], count))
