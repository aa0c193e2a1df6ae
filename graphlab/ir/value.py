"""What composites and gradient rules compute with.

A `Value` has a shape, a dtype and NumPy's operators. What calling an op on it does is up to the
current `Mode`: a tracer builds a node, and eager mode computes. So one rule serves both.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from graphlab._tuples import NamedTuple
from graphlab.errors import ArgumentTypeError
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import DType
from graphlab.ir.params import Scalar
from graphlab.ir.registry import OPS

if TYPE_CHECKING:
    from graphlab.ir.op import Op

Attrs: TypeAlias = Mapping[str, Any]
TYPE_OF = operator.attrgetter("shape", "dtype")
_NUMBERS = (float, complex, bool)


class TensorType(NamedTuple):
    """A shape and a dtype."""

    shape: Shape
    dtype: DType


class Origin(NamedTuple):
    """The user's node that a primitive came from, for errors and profiles."""

    title: str
    name: str = ""
    backward: bool = False

    def __str__(self) -> str:
        node = f"{self.title} {self.name!r}" if self.name else self.title
        return f"the gradient of {node}" if self.backward else node


class Mode:
    """Gives meaning to op calls inside `with mode:`."""

    origin = Origin("")
    differentiable = False
    """Whether what it gives may be differentiated in turn."""
    _token: Token[Mode | None]

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        """Call an op. `attrs` is complete."""
        raise NotImplementedError

    def constant(self, entry: Any) -> Value:
        """A constant of a graph, as a value of this mode."""
        value: Value = entry
        return value

    def __enter__(self) -> Self:
        self._token = current_mode.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        current_mode.reset(self._token)


current_mode: ContextVar[Mode | None] = ContextVar("mode", default=None)


class Value:
    """A tensor inside a composite or a gradient rule. Operands share a dtype, and broadcast."""

    __slots__ = ("dtype", "shape")
    __array_ufunc__ = None  # so that `numpy.float64(2) * value` reaches `__rmul__`
    shape: Shape
    dtype: DType

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return math.prod(self.shape)

    @property
    def mT(self) -> Value:
        """The last two axes swapped."""
        last = len(self.shape) - 1
        return self.transpose((*range(last - 1), last, last - 1))

    @property
    def mH(self) -> Value:
        """The conjugate transpose of the last two axes."""
        return self.conj().mT

    @property
    def real(self) -> Value:
        return OPS["_gl_real"](self) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Value:
        return OPS["_gl_imag" if self.dtype.kind == "c" else "zeros_like"](self)

    def conj(self) -> Value:
        """The complex conjugate, which for a real value is the value."""
        return OPS["_gl_conj"](self) if self.dtype.kind == "c" else self

    def astype(self, dtype: DType) -> Value:
        return self if dtype == self.dtype else OPS["Cast"](self, dtype=dtype)

    def reshape(self, shape: Shape) -> Value:
        """Every size is literal: there is no -1."""
        return self if shape == self.shape else OPS["_gl_reshape"](self, shape=shape)

    def transpose(self, axes: Sequence[int]) -> Value:
        if (axes := tuple(axes)) == tuple(range(len(axes))):
            return self
        return OPS["_gl_transpose"](self, axes=axes)

    def broadcast_to(self, shape: Shape) -> Value:
        return self if shape == self.shape else OPS["_gl_broadcast"](self, shape=shape)

    def sum_to(self, shape: Shape) -> Value:
        """Undo a broadcast from `shape`, by summing."""
        return self if shape == self.shape else OPS["_gl_sum_to"](self, shape=shape)

    def _arithmetic(self, other: Value | Scalar, binary: str, with_scalar: str) -> Value:
        if isinstance(other, Value):
            return OPS[binary](self, other)
        return OPS[with_scalar](self, scalar=other)

    def _compare(self, other: Value | Scalar, name: str) -> Value:
        if not isinstance(other, Value):
            other = OPS["_gl_scalar_like"](self, value=other)
        return OPS[name](self, other)

    def __add__(self, other: Value | Scalar) -> Value:
        return self._arithmetic(other, "broadcast_add", "_plus_scalar")

    def __sub__(self, other: Value | Scalar) -> Value:
        return self._arithmetic(other, "broadcast_sub", "_minus_scalar")

    def __mul__(self, other: Value | Scalar) -> Value:
        return self._arithmetic(other, "broadcast_mul", "_mul_scalar")

    def __truediv__(self, other: Value | Scalar) -> Value:
        return self._arithmetic(other, "broadcast_div", "_div_scalar")

    def __pow__(self, other: Value | Scalar) -> Value:
        return self._arithmetic(other, "broadcast_power", "_power_scalar")

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Scalar) -> Value:
        return OPS["_rminus_scalar"](self, scalar=other)

    def __rtruediv__(self, other: Scalar) -> Value:
        return OPS["_rdiv_scalar"](self, scalar=other)

    def __rpow__(self, other: Scalar) -> Value:
        return OPS["_rpower_scalar"](self, scalar=other)

    def __neg__(self) -> Value:
        return OPS["negative"](self)

    def __matmul__(self, other: Value) -> Value:
        """The product of batches of matrices."""
        return OPS["_gl_matmul"](self, other)

    # `==` stays identity, because values are dictionary keys.
    def equal(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_equal")

    def not_equal(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_not_equal")

    def __lt__(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_less")

    def __le__(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_less_equal")

    def __gt__(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_greater")

    def __ge__(self, other: Value | Scalar) -> Value:
        return self._compare(other, "_gl_greater_equal")

    def __and__(self, other: Value) -> Value:
        return OPS["_gl_and"](self, other)

    def __or__(self, other: Value) -> Value:
        return OPS["_gl_or"](self, other)

    def __invert__(self) -> Value:
        return OPS["_gl_not"](self)

    def __bool__(self) -> bool:
        raise ArgumentTypeError("an op's definition cannot branch on a value: use `where`")


def attrs_key(attrs: Attrs) -> tuple[Any, ...]:
    """A hashable form of attrs. Python equates 0.0 with -0.0 and 1 with 1.0; this does not."""
    key: tuple[Any, ...] = ()
    for name, value in attrs.items():
        key += name, repr(value) if isinstance(value, _NUMBERS) else value
    return key


def as_values(results: Value | Sequence[Value]) -> Sequence[Value]:
    """One result or several, as a sequence."""
    if isinstance(results, Value):
        return (results,)
    if not isinstance(results, tuple | list):
        kind = type(results).__name__
        raise ArgumentTypeError(f"a composite must return the results of ops, not a {kind}")
    return results
