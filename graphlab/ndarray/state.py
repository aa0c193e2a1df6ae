"""What this thread is doing with arrays: recording, training, or tracing a function."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any

import numpy as np

from graphlab.context import to_host
from graphlab.errors import ArgumentTypeError
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT32, DType
from graphlab.ir.graph import Entry, constant
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Origin, Value, current_mode

recording = ContextVar("recording", default=False)
training = ContextVar("training", default=False)
current_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)

is_recording = recording.get
is_training = training.get

ESCAPED = (
    "an array that was traced by mx.jit or mx.grad is used after its function has returned: "
    "return it from the function instead of storing it. The same holds for the body of a foreach, "
    "which cannot write to an array from outside, as BatchNorm in training does"
)


class Trace:
    """The graph that is being built from a function of arrays, inside `with trace:`."""

    def __init__(self, float_type: DType) -> None:
        self.float_type = float_type
        self.keys: list[Entry] = []
        """Hidden arguments, each of which gets a new random key at every call."""
        self._constants: dict[tuple[Tensor, int], Entry] = {}
        self._rebound: list[tuple[Any, Tensor]] = []

    def origin(self, title: str) -> Origin:
        """Arrays have no names, so an op is named for the line of the traced code that calls it."""
        frame: FrameType | None = sys._getframe(1)
        while frame and id(frame) != self._outermost:
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("graphlab", "numpy"):
                file = os.path.basename(frame.f_code.co_filename)
                return Origin(title, f"{file}:{frame.f_lineno}")
            frame = frame.f_back
        return Origin(title)

    def entry(self, value: Value) -> Entry:
        """The value in the graph. A computed one is copied, so later changes do not reach it."""
        if isinstance(value, Entry):
            return value
        assert isinstance(value, Tensor)
        key = (value, value.version[0])
        if key not in self._constants:
            self._constants[key] = constant(np.array(to_host(value.data), order="C"))
        return self._constants[key]

    def call(
        self, op: Op, inputs: Sequence[Value], attrs: Attrs, origin: Origin
    ) -> Sequence[Value]:
        """Add an op to the graph."""
        entries = [self.entry(value) for value in inputs]
        op.infer(entries, attrs)  # the op's own rules give the clearest errors
        with Tracer(differentiable=True) as tracer:
            tracer.origin = origin
            return tracer.apply(op, entries, attrs)

    def rebind(self, array: Any, value: Value) -> None:
        """Give an array new contents. A computed array gets its own back when the trace ends."""
        if isinstance(array._value, Tensor):
            self._rebound.append((array, array._value))
        array._value = self.entry(value)

    def __enter__(self) -> None:
        self._outermost = id(sys._getframe(1))
        self._tokens = current_trace.set(self), recording.set(False), current_mode.set(None)

    def __exit__(self, *_: object) -> None:
        current_trace.reset(self._tokens[0])
        recording.reset(self._tokens[1])
        current_mode.reset(self._tokens[2])
        for array, value in self._rebound:
            array._value = value


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """A scope for computing at once, in which a user's kernel may make arrays of its own."""
    token = current_trace.set(None)
    try:
        yield
    finally:
        current_trace.reset(token)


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
