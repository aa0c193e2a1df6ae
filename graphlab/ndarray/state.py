"""What this thread is doing with arrays: recording, training, or tracing a function."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from graphlab.context import copy_of, setting, to_host
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT32, DType
from graphlab.ir.graph import Entry, constant, typed_variable
from graphlab.ir.op import Op
from graphlab.ir.value import Attrs, Origin, TensorType, Value, attrs_key, current_mode
from graphlab.ops.pointwise.unary import copy
from graphlab.passes.pool_first import PoolingFirst

_T = TypeVar("_T")

recording = ContextVar("recording", default=False)
training = ContextVar("training", default=False)
current_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)

is_recording = recording.get
is_training = training.get

ESCAPED = (
    "an array that was traced by mx.jit or mx.grad is used after its function has returned: "
    "return it from the function instead of storing it. The same holds for a loop or a branch, "
    "which cannot write to an array from outside, as BatchNorm in training does"
)


class Trace(PoolingFirst):
    """The graph that is being built from a function of arrays."""

    def __init__(
        self, float_type: DType, outer: Iterable[Any] = (), *, folds_constants: bool = True
    ) -> None:
        """The `outer` values are inputs. So is any other array, unless it `folds_constants`."""
        super().__init__(differentiable=True)
        self.float_type, self.folds_constants, self._outer = float_type, folds_constants, set(outer)
        self.keys: list[Entry] = []
        """Hidden arguments, each of which gets a new random key at every call."""
        self.captured: dict[Entry, Tensor] = {}
        """More hidden arguments, for the arrays that the function did not get as arguments."""
        self.read: dict[int, list[int]] = {}
        """The versions of the memory whose elements have gone into the graph, by their ids."""
        self.updates: dict[Entry, Entry] = {}
        """The last value of each input that is an auxiliary state, and has changed."""
        self.is_conditional = False
        """Whether what is being traced may never run, and so must not fail before it does."""
        self.written: list[Entry] = []
        """The new contents of arrays, in order."""
        self.expired: set[Entry] = set()
        """What a loop or a branch wrote to arrays, which means nothing after it."""
        self._entries: dict[tuple[Tensor, int], Entry] = {}
        self._rebound: list[tuple[Any, Tensor]] = []

    def run(self, function: Callable[[], _T]) -> _T:
        """Call the function, whose ops on traced arrays join this graph."""
        self._outermost = id(sys._getframe())
        tokens: list[Any] = [current_trace.set(self), recording.set(False), current_mode.set(None)]
        try:
            return function()
        except RecursionError as error:
            raise ArgumentError(
                "traced functions call each other deeper than Python's recursion limit allows: "
                "write the repetition with mx.scan or mx.while_loop"
            ) from error
        finally:
            for token in tokens:
                token.var.reset(token)
            for array, value in self._rebound:
                array._value = value

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        # Its own rule only saves time, and would hide its product from `vmap` and Jacobians.
        if op.name == "FullyConnected":
            return self.expanded(op, inputs, attrs, (op, attrs_key(attrs)))
        return super().apply(op, inputs, attrs)

    def origin_here(self, title: str) -> Origin:
        """Arrays have no names, so an op is named for the line of the traced code that calls it."""
        frame: FrameType | None = sys._getframe(1)
        while frame and id(frame) != self._outermost:
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("graphlab", "numpy"):
                file = os.path.basename(frame.f_code.co_filename)
                return Origin(title, f"{file}:{frame.f_lineno}")
            frame = frame.f_back
        return Origin(title)

    def entry(self, value: Value) -> Entry:
        """The value in the graph."""
        if isinstance(value, Entry):
            if value in self.expired:
                raise ArgumentTypeError(ESCAPED)
            return value
        assert isinstance(value, Tensor)
        if (key := (value, value.version[0])) not in self._entries:
            self._entries[key] = self._capture(value)
        return self._entries[key]

    def _capture(self, value: Tensor) -> Entry:
        if value not in self._outer and value.history is None:
            self.note_read(value)
            if self.folds_constants:
                return constant(np.array(to_host(value.data), order="C"))
            value = Tensor(copy_of(value.data))  # so that later changes do not reach it
        entry = typed_variable("", TensorType(value.shape, value.dtype))
        self.captured[entry] = value
        return entry

    def note_read(self, value: Tensor) -> None:
        """The graph is valid only as long as the value's elements stay the same."""
        self.read[id(value.version)] = value.version

    def note_update(self, old: Value, new: Value) -> None:
        """An op has given an auxiliary state a new value."""
        entry = self.entry(old)
        while entry.node.op is copy:
            (entry,) = entry.node.inputs
        first = next((start for start, last in self.updates.items() if last is entry), entry)
        self.updates[first] = self.entry(new)

    def has_changed_a_captured_array(self) -> bool:
        """Whether the function wrote to an array from outside after the graph had read it."""
        seen = (key for key, entry in self._entries.items() if self.captured.get(entry) is key[0])
        return any(value.version[0] != version for value, version in seen)

    def call(
        self, op: Op, inputs: Sequence[Value], attrs: Attrs, origin: Origin
    ) -> Sequence[Value]:
        """Add an op to the graph."""
        entries = [self.entry(value) for value in inputs]
        op.infer(entries, attrs)  # the op's own rules give the clearest errors
        self.origin, token = origin, current_mode.set(self)
        try:
            return self.apply(op, entries, attrs)
        finally:
            current_mode.reset(token)

    def rebind(self, array: Any, value: Value) -> None:
        """Give an array new contents. A computed array gets its own back when the trace ends."""
        if isinstance(array._value, Tensor):
            self._rebound.append((array, array._value))
        array._value = self.entry(value)
        self.written.append(array._value)


def untraced() -> AbstractContextManager[None]:
    """A scope for computing at once, in which a user's kernel may make arrays of its own."""
    return setting(current_trace, None)


def require_trace() -> Trace:
    """The trace that a traced array must belong to."""
    trace = current_trace.get()
    if trace is None:
        raise ArgumentTypeError(ESCAPED)
    return trace


def default_float() -> DType:
    """The dtype of new floating arrays: float32, or while tracing the arguments' widest."""
    trace = current_trace.get()
    return trace.float_type if trace else FLOAT32
