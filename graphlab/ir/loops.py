"""The loop language: what a fused kernel computes for each element, for no particular target.

A formula is ordinary NumPy code. Run on arrays it is a kernel; run on `Expr` operands it writes
its ufunc calls down as instructions, which a back end prints.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from graphlab.ir.dtypes import BOOL, DType


class Instruction(NamedTuple):
    """`function` is a ufunc's name, "cast" or "where", on the results of earlier instructions.

    For "load" and "parameter" the one operand is the number of the array or of the scalar.
    """

    function: str
    dtype: DType
    operands: tuple[int, ...]


class Write(NamedTuple):
    """Stores a result, or combines it with what is there by the ufunc called `combine`.

    Combining into a destination that is broadcast along some axes reduces over them.
    """

    value: int
    combine: str | None


class Loop(NamedTuple):
    """A loop body. Its arrays are those that it loads, then one for each write."""

    instructions: tuple[Instruction, ...]
    writes: tuple[Write, ...]

    @property
    def array_dtypes(self) -> list[DType]:
        loaded = [i.dtype for i in self.instructions if i.function == "load"]
        return loaded + [self.instructions[write.value].dtype for write in self.writes]


class LoopBuilder:
    """Collects instructions. Numbers become parameters, so one kernel serves all their values."""

    def __init__(self) -> None:
        self.parameters: list[np.generic] = []
        self._numbered: dict[Instruction, int] = {}
        self._loads = 0

    def load(self, dtype: DType) -> Expr:
        """The element of one more input array."""
        self._loads += 1
        return self.emit("load", dtype, self._loads - 1)

    def operand(self, value: Any, dtype: DType) -> Expr:
        """An expression or a number, as an expression of `dtype`."""
        if isinstance(value, Expr):
            return value.astype(dtype)
        with np.errstate(all="ignore"):
            self.parameters.append(dtype.type(value))
        return self.emit("parameter", dtype, len(self.parameters) - 1)

    def emit(self, function: str, dtype: DType, *operands: int) -> Expr:
        """Add an instruction, unless it is there already."""
        instruction = Instruction(function, dtype, operands)
        return Expr(self, self._numbered.setdefault(instruction, len(self._numbered)), dtype)

    def finish(self, *writes: tuple[Expr, str | None]) -> Loop:
        """The loop that makes these writes."""
        return Loop(tuple(self._numbered), tuple(Write(e.index, combine) for e, combine in writes))


class Expr(NDArrayOperatorsMixin):
    """One element, standing in for an array in a formula."""

    __slots__ = ("builder", "dtype", "index")

    def __init__(self, builder: LoopBuilder, index: int, dtype: DType) -> None:
        self.builder, self.index, self.dtype = builder, index, dtype

    def astype(self, dtype: Any) -> Expr:
        if dtype == self.dtype:
            return self
        return self.builder.emit("cast", np.dtype(dtype), self.index)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or kwargs or ufunc.nout != 1:
            return NotImplemented
        *taken, result = _resolve(ufunc, *map(_dtype_or_kind, inputs))
        operands = map(self.builder.operand, inputs, taken)
        return self.builder.emit(ufunc.__name__, result, *[expr.index for expr in operands])

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.real, np.imag) and self.dtype.kind == "c":
            return self.builder.emit(function.__name__, np.finfo(self.dtype).dtype, self.index)
        if function is not np.where or kwargs:
            return NotImplemented
        dtype = np.result_type(*[x.dtype if isinstance(x, Expr) else x for x in args[1:]])
        operands = map(self.builder.operand, args, (BOOL, dtype, dtype))
        return self.builder.emit("where", dtype, *[expr.index for expr in operands])

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on an element: use numpy.where")


def _dtype_or_kind(operand: Any) -> Any:
    """Python's numbers go by their class, which tells NumPy that they adapt to arrays."""
    return BOOL if isinstance(operand, bool) else getattr(operand, "dtype", type(operand))


@functools.lru_cache(maxsize=None, typed=True)
def _resolve(ufunc: np.ufunc, *dtypes: Any) -> tuple[DType, ...]:
    return ufunc.resolve_dtypes((*dtypes, None))
