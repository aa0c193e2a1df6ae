"""The functions of the loop language, on vectors. Each gives what NumPy's ufunc gives."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.executor.native import jit
from graphlab.executor.native.maths import angles, exponentials, logarithms, powers, special
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT16, FLOAT32, INT32, INT64, DType
from graphlab.ir.loops import Instruction


class Implementation(NamedTuple):
    """`kinds` are those of the dtypes that it takes; `cost` is roughly its instruction count."""

    emit: Callable[..., Vec]
    kinds: str = "fiub"
    cost: int = 1


def _extreme(wins: Callable[[Vec, Vec], Vec]) -> Implementation:
    def emit(a: Vec, b: Vec) -> Vec:
        best = select(wins(a, b), a, b)
        if not a.is_float:
            return best
        # That is one instruction, which gives b beside a NaN. All bits set are a NaN too.
        return (best.bits() | a.not_equal(a).convert("sext", best.bits().dtype)).from_bits()

    return Implementation(emit, cost=3)


def _safe_divisor(b: Vec) -> Vec:
    """Integer division by 0, and of the smallest integer by -1, would kill the process."""
    return select(b.equal(0) | b.equal(-1) if b.dtype.kind == "i" else b.equal(0), 1, b)


def _floor_divide(a: Vec, b: Vec) -> Vec:
    divisor = _safe_divisor(b)
    quotient = a / divisor
    if a.dtype.kind == "i":
        rounded_up = (quotient * divisor).not_equal(a) & ((a < 0) ^ (b < 0))
        quotient = select(b.equal(-1), -a, select(rounded_up, quotient - 1, quotient))
    return select(b.equal(0), 0, quotient)


def _fmod(a: Vec, b: Vec) -> Vec:
    return a % (b if a.is_float else _safe_divisor(b))


def _shift(move: Callable[[Vec, Vec], Vec], fill: Callable[[Vec], Any]) -> Implementation:
    """A count that is negative or too large moves all bits out, and leaves `fill`."""

    def emit(a: Vec, b: Vec) -> Vec:
        return select((b & -8 * a.dtype.itemsize).equal(0), move(a, b), fill(a))

    return Implementation(emit, "iu")


def _sign_bits(a: Vec) -> Vec:
    return a >> 8 * a.dtype.itemsize - 1 if a.dtype.kind == "i" else a.like(0)


def _intrinsic(name: str, cost: int = 1) -> Implementation:
    return Implementation(lambda x, *others: x.intrinsic(name, *others), "f", cost)


def _of_floats(cost: int, module: ModuleType, names: str) -> dict[str, Implementation]:
    """Functions of a module that is not loaded until one of them is printed."""

    def implementation(name: str) -> Implementation:
        return Implementation(lambda *operands: getattr(module, name)(*operands), "f", cost)

    return {name: implementation(name) for name in names.split()}


def _nextafter(a: Vec, b: Vec) -> Vec:
    start = select(a.equal(0), a.intrinsic("copysign", b), a).bits()
    step = select((a < b) ^ (start < 0), 1, start.like(-1))
    return select(a.equal(b), b, select((a < b) | (a > b), (start + step).from_bits(), a + b))


FUNCTIONS: dict[str, Implementation] = {
    "where": Implementation(select),
    "add": Implementation(operator.add),
    "subtract": Implementation(operator.sub),
    "multiply": Implementation(operator.mul),
    "divide": Implementation(operator.truediv, "f", 10),
    "floor_divide": Implementation(_floor_divide, "iu", 100),
    "fmod": Implementation(_fmod, "fiu", 100),
    "negative": Implementation(operator.neg),
    "absolute": Implementation(abs),
    "maximum": _extreme(operator.gt),
    "minimum": _extreme(operator.lt),
    "equal": Implementation(Vec.equal),
    "not_equal": Implementation(Vec.not_equal),
    "less": Implementation(operator.lt),
    "less_equal": Implementation(operator.le),
    "greater": Implementation(operator.gt),
    "greater_equal": Implementation(operator.ge),
    "logical_and": Implementation(operator.and_, "b"),
    "logical_or": Implementation(operator.or_, "b"),
    "logical_not": Implementation(operator.invert, "b"),
    "bitwise_and": Implementation(operator.and_, "iub"),
    "bitwise_or": Implementation(operator.or_, "iub"),
    "bitwise_xor": Implementation(operator.xor, "iub"),
    "invert": Implementation(operator.invert, "iub"),
    "left_shift": _shift(operator.lshift, lambda a: 0),
    "right_shift": _shift(operator.rshift, _sign_bits),
    "sqrt": _intrinsic("sqrt", 15),
    **{name: _intrinsic(name) for name in ("floor", "ceil", "trunc", "rint", "copysign")},
    "multiply_add": Implementation(Vec.multiply_add, "f"),
    "nextafter": Implementation(_nextafter, "f", 10),
    **_of_floats(30, exponentials, "exp expm1 sinh cosh tanh"),
    **_of_floats(30, logarithms, "log log2 log10 log1p"),
    **_of_floats(80, logarithms, "arcsinh arccosh arctanh"),
    **_of_floats(30, angles, "arctan"),
    **_of_floats(40, angles, "sin cos tan"),
    **_of_floats(60, angles, "arcsin arccos arctan2"),
    **_of_floats(30, powers, "hypot"),
    **_of_floats(60, powers, "cbrt"),
    **_of_floats(100, powers, "power"),
    **_of_floats(100, special, "erf gammaln"),
    **_of_floats(300, special, "gamma"),
}


def supports(instructions: tuple[Instruction, ...]) -> bool:
    """Whether all of the instructions can be printed."""
    for function, dtype, operands in instructions:
        # float16 is held in float32, whose next number rounds back to the same one.
        if dtype == FLOAT16 and (function == "nextafter" or not jit.converts_float16()):
            return False
        if function not in ("load", "parameter", "cast"):
            kind = instructions[operands[-1]].dtype.kind
            if function not in FUNCTIONS or kind not in FUNCTIONS[function].kinds:
                return False
    return True


def cost(instructions: tuple[Instruction, ...]) -> int:
    """Roughly the work for one element. A load counts for the wait as well."""
    return sum(FUNCTIONS[i.function].cost if i.function in FUNCTIONS else 4 for i in instructions)


def is_costly(instruction: Instruction) -> bool:
    """Whether it is like `exp`: long code, with a branch for rare arguments."""
    return cost((instruction,)) >= FUNCTIONS["exp"].cost


def apply(function: str, dtype: DType, *operands: Vec) -> Vec:
    """Emit one instruction. float16 is held in float32 registers, and rounded after each one."""
    held = FLOAT32 if dtype == FLOAT16 else dtype
    result = _cast(operands[0], held) if function == "cast" else FUNCTIONS[function].emit(*operands)
    return result if held == dtype else result.convert("fptrunc", dtype).convert("fpext", held)


def _cast(x: Vec, dtype: DType) -> Vec:
    source = x.dtype
    if dtype.kind == "b":
        return x.not_equal(0)
    if x.is_float and dtype.kind != "f":
        # Through a wide integer, as C does. Out of range the value is arbitrary, but not poison.
        wide: Any = INT32 if dtype.itemsize < 4 or dtype == np.int32 else INT64
        whole = x.convert("fptoui" if dtype == np.uint64 else "fptosi", wide)
        return _cast(x.function.vector(wide, f"freeze {whole}"), dtype)
    if dtype.kind == "f" and not x.is_float:
        return x.convert("sitofp" if source.kind == "i" else "uitofp", dtype)
    if source.kind != "b" and dtype.itemsize == source.itemsize:
        return Vec(x.function, x.name, dtype)
    if dtype.itemsize < source.itemsize:
        return x.convert("fptrunc" if x.is_float else "trunc", dtype)
    return x.convert({"f": "fpext", "i": "sext"}.get(source.kind, "zext"), dtype)
