"""The loop language: what a fused kernel computes for each element, for no particular target.

A formula is ordinary NumPy code. Run on arrays it is a kernel; run on `Expr` operands it writes
its ufunc calls down as instructions, which a back end prints. Instructions are real: a complex
number is a pair of them, and a complex array the pair of views that `real_parts` gives.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from graphlab._tuples import NamedTuple
from graphlab.ir.complex_parts import FORMULAS
from graphlab.ir.dtypes import BOOL, INT64, DType, real_dtype


class Instruction(NamedTuple):
    """`function` is a ufunc's name, "cast" or "where", on the results of earlier instructions.

    It may also be "multiply_add", which may round just once. For "load" and "parameter" the one
    operand is the number of the array or of the scalar.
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
    offsets: tuple[int, ...] = ()
    """The arrays that hold how many bytes further on to read the array before."""

    @property
    def array_dtypes(self) -> list[DType]:
        loaded = [i.dtype for i in self.instructions if i.function == "load"]
        return loaded + [self.instructions[write.value].dtype for write in self.writes]

    @property
    def is_costly(self) -> bool:
        """Whether it has one of the common functions that take dozens of instructions."""
        return any(i.function in _COSTLY for i in self.instructions)


_COSTLY = {"exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "power"}


def identity(combine: str, dtype: DType) -> Any:
    """The value with which a reduction starts."""
    if combine in ("add", "multiply"):
        return getattr(np, combine).identity
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return low if combine == "maximum" else high
    if dtype.kind == "b":
        return combine == "minimum"
    return -np.inf if combine == "maximum" else np.inf


_MAX_CHAIN = 4
"""Terms in Horner's form, each of which waits for the last."""


def estrin(x: Any, terms: list[Any]) -> Any:
    """The sum of terms[k] x**k. A long one is a polynomial in x**2 of pairs, which waits less."""
    while len(terms) > _MAX_CHAIN:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [odd.multiply_add(x, even) for even, odd in pairs] + terms[len(terms) // 2 * 2 :]
        x = x * x
    return horner(x, terms)


def horner(x: Any, terms: list[Any]) -> Any:
    """The same sum, in the fewest instructions."""
    return functools.reduce(lambda total, term: total.multiply_add(x, term), reversed(terms))


def _sign(x: Any) -> Any:
    if x.dtype.kind == "u":
        return np.minimum(x, 1)
    return np.where(x > 0, 1, np.where(x < 0, -1, abs(x)))


def _remainder(a: Any, b: Any) -> Any:
    rest = np.fmod(a, b)
    if a.dtype.kind == "u":
        return rest
    zero = np.copysign(rest, b) if a.dtype.kind == "f" else rest
    return np.where(rest == 0, zero, np.where((rest < 0) ^ (b < 0), rest + b, rest))


def _floor_divide(a: Any, b: Any) -> Any:
    if a.dtype.kind != "f":
        return a.call("floor_divide", b)
    dtype, wide = a.dtype, np.promote_types(a.dtype, np.float32)
    a, b = a.astype(wide), b.astype(wide)
    rest = np.fmod(a, b)
    whole = np.rint((a - rest) / b) - ((rest != 0) & ((rest < 0) ^ (b < 0)))
    return np.where(b == 0, a / b, np.where(whole == 0, np.copysign(0, a / b), whole)).astype(dtype)


def _logaddexp(a: Any, b: Any) -> Any:
    dtype, wide = a.dtype, np.promote_types(a.dtype, np.float32)
    a, b = a.astype(wide), b.astype(wide)
    gap = np.where(a == b, 0, -abs(a - b))  # equal infinities have no difference
    return (np.where(a > b, a, b) + np.log1p(np.exp(gap))).astype(dtype)


DERIVED: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == np.inf,
    "isfinite": lambda x: abs(x) < np.inf,
    "sign": _sign,
    "signbit": lambda x: np.copysign(1, x) < 0,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "logaddexp": _logaddexp,
}
"""The ufuncs that are formulas in others, so that no back end has to print them."""


class LoopBuilder:
    """Collects instructions. Numbers become parameters, so one kernel serves all their values."""

    derived = DERIVED

    def __init__(self) -> None:
        self.parameters: list[np.generic] = []
        self._numbered: dict[Instruction, int] = {}
        self._loads = 0
        self._offsets: list[int] = []

    def load(self, dtype: DType) -> Expr:
        """The element of one more input array."""
        if dtype.kind == "c":
            return _Pair(self.load(real_dtype(dtype)), self.load(real_dtype(dtype)))
        self._loads += 1
        return self.emit("load", dtype, self._loads - 1)

    def load_at_offset(self, dtype: DType) -> Expr:
        """The element of one more real input, which the input after it moves by some bytes."""
        element = self.load(dtype)
        self._offsets.append(self._loads)
        self.load(INT64)
        return element

    def operand(self, value: Any, dtype: DType) -> Expr:
        """An expression or a number, as an expression of `dtype`."""
        if isinstance(value, Expr):
            return value.astype(dtype)
        if dtype.kind == "c":
            return _Pair(*[self.operand(x, real_dtype(dtype)) for x in (value.real, value.imag)])
        with np.errstate(all="ignore"):
            self.parameters.append(dtype.type(value))
        return self.emit("parameter", dtype, len(self.parameters) - 1)

    def emit(self, function: str, dtype: DType, *operands: int) -> Expr:
        """Add an instruction, unless it is there already."""
        instruction = Instruction(function, dtype, operands)
        return Expr(self, self._numbered.setdefault(instruction, len(self._numbered)), dtype)

    def finish(self, *writes: tuple[Expr, str | None]) -> Loop:
        """The loop that makes these writes."""
        if any(e.dtype.kind == "c" and combine not in (None, "add") for e, combine in writes):
            raise TypeError("only a sum of complex numbers can be formed part by part")
        parts = [Write(part.index, combine) for e, combine in writes for part in real_parts([e])]
        return Loop(tuple(self._numbered), tuple(parts), tuple(self._offsets))


def real_parts(operands: Iterable[Any]) -> list[Any]:
    """Arrays or expressions, with each complex one replaced by its real and imaginary parts."""
    return [part for x in operands for part in ((x.real, x.imag) if x.dtype.kind == "c" else (x,))]


class Expr(NDArrayOperatorsMixin):
    """One element, standing in for an array in a formula."""

    __slots__ = ("builder", "dtype", "index")

    def __init__(self, builder: LoopBuilder, index: int, dtype: DType) -> None:
        self.builder, self.index, self.dtype = builder, index, dtype

    @property
    def real(self) -> Expr:
        return self

    @property
    def imag(self) -> Expr:
        return self.builder.operand(0, self.dtype)

    def astype(self, dtype: Any) -> Expr:
        if dtype == self.dtype:
            return self
        if np.dtype(dtype).kind == "c":
            part = real_dtype(np.dtype(dtype))
            return _Pair(self.real.astype(part), self.imag.astype(part))
        if self.dtype.kind == "c":
            return cast(Expr, self != 0) if dtype == BOOL else self.real.astype(dtype)
        return self.builder.emit("cast", np.dtype(dtype), self.index)

    def call(self, function: str, *others: Expr) -> Expr:
        """The instruction of this name, on real operands that all have its result's dtype."""
        return self.builder.emit(function, self.dtype, self.index, *(x.index for x in others))

    def multiply_add(self, factor: Expr, term: Expr) -> Expr:
        return self.call("multiply_add", factor, term)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or kwargs or ufunc.nout != 1:
            return NotImplemented
        *taken, result = _resolve(ufunc, *map(_dtype_or_kind, inputs))
        operands = list(map(self.builder.operand, inputs, taken))
        if taken[0].kind == "c":
            if ufunc.__name__ not in FORMULAS:
                return NotImplemented
            parts = FORMULAS[ufunc.__name__](*real_parts(operands))
            return _Pair(*parts) if result.kind == "c" else parts
        if ufunc is np.conjugate:
            return operands[0]
        if formula := self.builder.derived.get(ufunc.__name__):
            return formula(*operands)
        return self.builder.emit(ufunc.__name__, result, *[expr.index for expr in operands])

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.real, np.imag):
            return getattr(self, function.__name__)
        if function is not np.where or kwargs:
            return NotImplemented
        dtype = np.result_type(*[x.dtype if isinstance(x, Expr) else x for x in args[1:]])
        condition, x, y = map(self.builder.operand, args, (BOOL, dtype, dtype))
        chosen = [
            self.builder.emit("where", a.dtype, condition.index, a.index, b.index)
            for a, b in zip(real_parts([x]), real_parts([y]), strict=True)
        ]
        return _Pair(*chosen) if dtype.kind == "c" else chosen[0]

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on an element: use numpy.where")


class _Pair(Expr):
    """A complex element. It has no instruction of its own, and so no index."""

    __slots__ = ("_imag", "_real")

    def __init__(self, real: Expr, imag: Expr) -> None:
        self.builder, self.dtype = real.builder, np.dtype(real.dtype.char.upper())
        self._real, self._imag = real, imag

    @property
    def real(self) -> Expr:
        return self._real

    @property
    def imag(self) -> Expr:
        return self._imag


def _dtype_or_kind(operand: Any) -> Any:
    """Python's numbers go by their class, which tells NumPy that they adapt to arrays."""
    return BOOL if isinstance(operand, bool) else getattr(operand, "dtype", type(operand))


@functools.lru_cache(maxsize=None, typed=True)
def _resolve(ufunc: np.ufunc, *dtypes: Any) -> tuple[DType, ...]:
    return ufunc.resolve_dtypes((*dtypes, None))
