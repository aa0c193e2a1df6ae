"""Writing LLVM's text for vectors, with Python's operators."""

from __future__ import annotations

import copy
import itertools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.ir.dtypes import BOOL, DType

_FLOAT_TYPES = {2: "half", 4: "float", 8: "double"}
_ARITHMETIC = {  # for floats, signed and unsigned integers, and bool
    "+": ("fadd", "add", "add", "or"),
    "-": ("fsub", "sub", "sub", "xor"),
    "*": ("fmul", "mul", "mul", "and"),
    "/": ("fdiv", "sdiv", "udiv", ""),
    "%": ("frem", "srem", "urem", ""),
    "&": ("", "and", "and", "and"),
    "|": ("", "or", "or", "or"),
    "^": ("", "xor", "xor", "xor"),
    "<<": ("", "shl", "shl", ""),
    ">>": ("", "ashr", "lshr", ""),
    "==": ("fcmp oeq", "icmp eq", "icmp eq", "icmp eq"),
    "!=": ("fcmp une", "icmp ne", "icmp ne", "icmp ne"),
    "<": ("fcmp olt", "icmp slt", "icmp ult", "icmp ult"),
    "<=": ("fcmp ole", "icmp sle", "icmp ule", "icmp ule"),
}


def scalar_type(dtype: DType) -> str:
    """LLVM's type for an element in a register."""
    if dtype.kind == "f":
        return _FLOAT_TYPES[dtype.itemsize]
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def indices(order: Sequence[int]) -> str:
    """The last operand of a shuffle."""
    return f"<{len(order)} x i32> <{', '.join(f'i32 {i}' for i in order)}>"


class Function:
    """The body of a function whose vectors all have `lanes` elements."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.block = "entry"
        self._names = itertools.count()

    def with_lanes(self, lanes: int) -> Function:
        """The same body, for writing vectors of another length in the current block."""
        twin = copy.copy(self)
        twin.lanes = lanes
        return twin

    def vector_type(self, dtype: DType) -> str:
        return f"<{self.lanes} x {scalar_type(dtype)}>"

    def suffix(self, dtype: DType) -> str:
        """The vector type as the names of intrinsics spell it."""
        return f"v{self.lanes}{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"

    def fresh(self, stem: str = "%v") -> str:
        return f"{stem}{next(self._names)}"

    def do(self, statement: str) -> None:
        self.lines.append(statement)

    def let(self, expression: str) -> str:
        """Emit an instruction, and give the name of its result."""
        name = self.fresh()
        self.do(f"{name} = {expression}")
        return name

    def word(self, index: int) -> str:
        """The address of a word of the function's `%record`."""
        return self.let(f"getelementptr i64, ptr %record, i64 {index}")

    def read(self, index: int, kind: str = "i64") -> str:
        return self.let(f"load {kind}, ptr {self.word(index)}")

    def moved(self, address: str, count: int | str, stride: int | str = 1) -> str:
        """The address that is `count` times `stride` bytes further on."""
        offset = count if stride == 1 else self.let(f"mul i64 {count}, {stride}")
        return self.let(f"getelementptr i8, ptr {address}, i64 {offset}")

    def repeat_while(self, counter: str, step: int, limit: str, again: str, then: str) -> None:
        """End a loop over `%counter`, whose phi takes `%next_counter`, and begin what follows."""
        self.do(f"%next_{counter} = add i64 %{counter}, {step}")
        more = self.let(f"icmp slt i64 %next_{counter}, {limit}")
        self.do(f"br i1 {more}, label %{again}, label %{then}")
        self.begin(then)

    def vector(self, dtype: DType, expression: str) -> Vec:
        return Vec(self, self.let(expression), dtype)

    def begin(self, block: str) -> None:
        self.do(f"{block}:")
        self.block = block

    def call(self, result: str, name: str, *arguments: tuple[str, str]) -> str:
        """The text of a call, given each argument's type and name."""
        self.declarations.add(f"declare {result} @{name}({', '.join(t for t, _ in arguments)})")
        return f"call {result} @{name}({', '.join(map(' '.join, arguments))})"

    def constant(self, value: Any, dtype: DType) -> Vec:
        if dtype.kind == "f":
            text = "0x" + struct.pack(">d", float(dtype.type(value))).hex()
        else:
            text = str(bool(value)).lower() if dtype.kind == "b" else str(int(value))
        return Vec(self, f"splat ({scalar_type(dtype)} {text})", dtype)

    def splat(self, scalar: str, dtype: DType) -> Vec:
        kind = self.vector_type(dtype)
        first = self.let(f"insertelement {kind} poison, {scalar_type(dtype)} {scalar}, i32 0")
        return Vec(self, first, dtype).shuffle([0] * self.lanes)

    def branch(
        self, condition: str, then: Callable[[], list[Vec]], otherwise: Callable[[], list[Vec]]
    ) -> list[Vec]:
        """Emit both arms, and give the values of whichever ran. The first is the likely one."""
        labels = [self.fresh("block") for _ in range(3)]
        self.do(f"br i1 {condition}, label %{labels[0]}, label %{labels[1]}, !prof !0")
        arms = []
        for label, arm in zip(labels, (then, otherwise), strict=False):
            self.begin(label)
            arms.append([(value, self.block) for value in arm()])
            self.do(f"br label %{labels[2]}")
        self.begin(labels[2])
        return [
            self.vector(a.dtype, f"phi {a.type} [{a.name}, %{first}], [{b.name}, %{second}]")
            for (a, first), (b, second) in zip(*arms, strict=True)
        ]

    def module(self, signature: str) -> str:
        weights = '!0 = !{!"branch_weights", i32 64, i32 1}'
        body = [f"define {signature} nounwind {{", "entry:", *self.lines, "}"]
        return "\n".join([*sorted(self.declarations), *body, weights])


def _operator(symbol: str, *, swapped: bool = False) -> Callable[[Vec, Any], Vec]:
    def apply(self: Vec, other: Any) -> Vec:
        a, b = (self, self.like(other))[:: -1 if swapped else 1]
        opcode = _ARITHMETIC[symbol]["fiub".index(a.dtype.kind)]
        return self.function.vector(BOOL if "cmp" in opcode else a.dtype, f"{opcode} {a}, {b.name}")

    return apply


class Vec:
    """A vector register. Python's numbers take its dtype."""

    is_magnitude = False
    """Whether it is known that no lane is negative."""

    def __init__(self, function: Function, name: str, dtype: DType) -> None:
        self.function, self.name, self.dtype = function, name, dtype
        self.type = function.vector_type(dtype)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__, __radd__ = _operator("+"), _operator("+", swapped=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", swapped=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", swapped=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", swapped=True)
    __mod__, __lshift__, __rshift__ = _operator("%"), _operator("<<"), _operator(">>")
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lt__, __gt__ = _operator("<"), _operator("<", swapped=True)
    __le__, __ge__ = _operator("<="), _operator("<=", swapped=True)
    equal, not_equal = _operator("=="), _operator("!=")

    def __invert__(self) -> Vec:
        return self ^ -1

    def __neg__(self) -> Vec:
        return self.function.vector(self.dtype, f"fneg {self}") if self.is_float else 0 - self

    def __abs__(self) -> Vec:
        size = self.intrinsic("fabs") if self.is_float else select(self < 0, -self, self)
        size.is_magnitude = self.is_float
        return size

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def like(self, value: Any) -> Vec:
        return value if isinstance(value, Vec) else self.function.constant(value, self.dtype)

    def intrinsic(self, name: str, *others: Any) -> Vec:
        operands = [(self.type, self.like(x).name) for x in (self, *others)]
        full_name = f"llvm.{name}.{self.function.suffix(self.dtype)}"
        return self.function.vector(self.dtype, self.function.call(self.type, full_name, *operands))

    def multiply_add(self, factor: Any, term: Any) -> Vec:
        """self * factor + term, with one rounding where the CPU can."""
        return self.intrinsic("fmuladd", factor, term)

    def convert(self, opcode: str, dtype: DType) -> Vec:
        return self.function.vector(dtype, f"{opcode} {self} to {self.function.vector_type(dtype)}")

    def bits(self) -> Vec:
        """Floats as the signed integers with the same bits."""
        return self.convert("bitcast", np.dtype(f"i{self.dtype.itemsize}"))

    def from_bits(self) -> Vec:
        return self.convert("bitcast", np.dtype(f"f{self.dtype.itemsize}"))

    def shuffle(self, order: Sequence[int], other: Vec | None = None) -> Vec:
        """The lanes in `order`. Those of `other` are numbered after this vector's."""
        expression = f"shufflevector {self}, {other or self.type + ' poison'}, {indices(order)}"
        return self.function.vector(self.dtype, expression)

    def across(self, combine: Callable[[Vec, Vec], Vec]) -> Vec:
        """All lanes combined, in every lane."""
        # Each power of two in their number has a part, which is halved once it is the longest.
        fn, lanes = self.function, self.function.lanes
        total: Vec | None = None
        for size in (1 << bit for bit in reversed(range(lanes.bit_length()))):
            if total:
                total = combine(total.part(0, size), total.part(size, size))
            if lanes & size:
                more = self.part(lanes & -2 * size, size)
                total = combine(total, more) if total else more
        assert total
        return Vec(fn, total.shuffle([0] * lanes).name, self.dtype)

    def resized(self, function: Function) -> Vec:
        """With the lanes of that function. Any new ones repeat the last."""
        if function.lanes == self.function.lanes:
            return self
        order = [min(lane, self.function.lanes - 1) for lane in range(function.lanes)]
        return Vec(function, self.shuffle(order).name, self.dtype)

    def part(self, start: int, lanes: int) -> Vec:
        """A shorter vector."""
        name = self.shuffle(range(start, start + lanes)).name
        return Vec(self.function.with_lanes(lanes), name, self.dtype)

    def all(self) -> str:
        """The scalar that says whether every lane is true."""
        packed = f"i{self.function.lanes}"
        bits = self.function.let(f"bitcast {self} to {packed}")
        return self.function.let(f"icmp eq {packed} {bits}, -1")

    def each_lane(self, c_function: str, *others: Vec) -> Vec:
        """Call a function of C's math library for one lane after the other."""
        function, element, result = self.function, scalar_type(self.dtype), "poison"
        name = c_function + "f" * (element == "float")
        for lane in range(function.lanes):
            operands = [function.let(f"extractelement {x}, i32 {lane}") for x in (self, *others)]
            value = function.let(function.call(element, name, *[(element, x) for x in operands]))
            result = function.let(
                f"insertelement {self.type} {result}, {element} {value}, i32 {lane}"
            )
        return Vec(function, result, self.dtype)


def select(condition: Vec, a: Any, b: Any) -> Vec:
    """a where the condition holds, else b. One of them may be a number."""
    model = a if isinstance(a, Vec) else b
    expression = f"select {condition}, {model.like(a)}, {model.like(b)}"
    return condition.function.vector(model.dtype, expression)
