"""The values of an ONNX graph. Only those that an output needs are ever written."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from graphlab.ir.dims import Dim, Shape
from graphlab.ir.dtypes import INT64, DType
from graphlab.ir.value import Attrs, Origin, Value, current_mode
from graphlab.ops.creation.filled import scalar

INPUT, PARAMETER, CONSTANT, REFUSED = "input", "parameter", "constant", "refused"
"""The kinds of `Call` that are not ONNX ops."""


class Inexpressible(Exception):
    """ONNX has nothing with which to compute this."""


@dataclass(frozen=True, eq=False)
class Call:
    """An ONNX node. `origin` is the user's node that it is part of."""

    kind: str
    inputs: tuple[Tensor, ...]
    attrs: Attrs
    origin: Origin
    count: int = 1


class Tensor(Value):
    """One output of a `Call`."""

    __slots__ = ("call", "index")

    def __init__(self, call: Call, index: int, shape: Shape, dtype: DType) -> None:
        self.call, self.index, self.shape, self.dtype = call, index, shape, dtype


def emit_all(kind: str, count: int, *inputs: Value, **attrs: Any) -> list[Value]:
    """Call an ONNX op. Its results have the type of the first input until `typed` gives another."""
    mode = current_mode.get()
    assert mode
    call = Call(kind, cast("tuple[Tensor, ...]", inputs), attrs, mode.origin, count)
    shape, dtype = (inputs[0].shape, inputs[0].dtype) if inputs else ((), INT64)
    return [Tensor(call, index, shape, dtype) for index in range(count)]


def emit(kind: str, *inputs: Value, **attrs: Any) -> Value:
    """Like `emit_all`, for an op with one output."""
    return emit_all(kind, 1, *inputs, **attrs)[0]


def typed(x: Value, shape: Shape, dtype: DType) -> Tensor:
    """The same output, declared to have this type."""
    assert isinstance(x, Tensor)
    return Tensor(x.call, x.index, shape, dtype)


def constant(value: Any, dtype: Any = INT64) -> Value:
    """An array that is stored in the model."""
    array = np.asarray(value, dtype)
    return typed(emit(CONSTANT, value=array), array.shape, array.dtype)


def convert(x: Value, dtype: DType) -> Value:
    """ONNX's Cast, where the dtypes differ."""
    return x if x.dtype == dtype else typed(emit("Cast", x, to=dtype), x.shape, dtype)


def vector(sizes: Shape) -> Value:
    """Sizes as an int64 vector, in which the named ones are computed from the inputs' shapes."""
    parts: list[Value] = []
    for is_named, run in itertools.groupby(sizes, lambda size: isinstance(size, Dim)):
        if is_named:
            parts += [emit("Unsqueeze", scalar(value=n, dtype=INT64), constant([0])) for n in run]
        else:
            parts.append(constant(list(run)))
    return emit("Concat", *parts, axis=0) if len(parts) > 1 else (parts or [constant([])])[0]


def widened(kind: str, x: Value, *others: Value, **attrs: Any) -> Value:
    """Call an op that runtimes lack for Booleans and short integers."""
    return convert(emit(kind, convert(x, working_dtype(x.dtype)), *others, **attrs), x.dtype)


def working_dtype(dtype: DType) -> DType:
    """The dtype in which to compute with elements of this one."""
    return INT64 if dtype.kind in "bu" or (dtype.kind == "i" and dtype.itemsize < 4) else dtype
