"""The base of Symbol and NDArray. Every operator, method and function ends in `_invoke`."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from graphlab._names import index
from graphlab._names.deferred import Catalog
from graphlab._names.missing import no_attribute
from graphlab.errors import ArgumentTypeError, MXNetError
from graphlab.frontend import at as places
from graphlab.frontend import masked
from graphlab.frontend import subscript as keys
from graphlab.ir.dims import Dim
from graphlab.ir.dtypes import INEXACT, SameType
from graphlab.ir.op import Op
from graphlab.ir.registry import FUNCTIONS
from graphlab.ops.creation import filled
from graphlab.ops.index import subscript
from graphlab.ops.linalg import dot
from graphlab.ops.pointwise import binary, clipping, compare, promoting, unary
from graphlab.ops.shape import slicing

POLYMORPHIC: Catalog[Callable[..., Any]] = Catalog(index.POLYMORPHIC)
"""Functions that are more than one op, by path. Each takes the class of its result first."""

SCALARS = (numbers.Number, np.bool_, Dim)
_UNPROMOTED = ("condition", "indices")
"""Inputs whose dtype has no bearing on that of the others."""

LITERAL_FAMILIES = (binary.add, binary.subtract, binary.multiply, binary.divide)
"""In eager mode these take a Python float as an operand, so a new value is no new call."""


def _operator(
    family: binary.Family | None, numpy_op: Op, *, swapped: bool = False
) -> Callable[[Any, Any], Any]:
    takes_literals = family in LITERAL_FAMILIES

    def apply(self: Operand, other: Any) -> Any:
        if (kind := type(self)) is type(other) and not swapped:  # the usual case, in few steps
            if kind._numpy or family is None:
                return kind._call(numpy_op, self, other)
            return kind._binary(family, self, other)
        if family and type(other) is float and takes_literals and self._takes_literal(other):
            op = numpy_op if self._numpy else family.broadcast
            return self._call(op, *(self, self._literal(other))[:: -1 if swapped else 1])
        if not isinstance(other, SCALARS) and (other := self._coerce(other)) is NotImplemented:
            return NotImplemented
        operands = (other, self) if swapped else (self, other)
        if self._numpy or family is None:
            return self._call(numpy_op, *operands)
        if isinstance(other, SCALARS):
            with_scalar = family.after_scalar if swapped else family.with_scalar
            return self._call(with_scalar, self, scalar=other)
        return self._binary(family, *operands)

    return apply


def _both_ways(family: binary.Family | None, numpy_op: Op) -> tuple[Any, Any]:
    return _operator(family, numpy_op), _operator(family, numpy_op, swapped=True)


def _comparison(name: str) -> Any:
    family = compare.FAMILIES[name.replace("less", "lesser")]
    return _operator(family, promoting.COMPARISONS[name])


class Operand:
    """A symbol or an array, with MXNet's classic conventions or with NumPy's."""

    __slots__ = ()
    __array_priority__ = 1000  # so that `numpy.float32(2) * x` reaches `__rmul__`
    _numpy: ClassVar[bool] = False
    _noun: ClassVar[str]
    _options: ClassVar[tuple[str, ...]]
    """Keywords that every function takes, besides the op's inputs and parameters."""

    @classmethod
    def _invoke(
        cls, op: Op, operands: Sequence[Any], attrs: dict[str, Any], options: dict[str, Any]
    ) -> Any:
        """Apply an op, whose parameters have been read. A missing operand is None."""
        raise NotImplementedError

    @classmethod
    def _coerce(cls, other: Any) -> Any:
        """`other` as an operand of this kind, or NotImplemented."""
        raise NotImplementedError

    def _takes_literal(self, number: float) -> bool:
        return False

    def _literal(self, number: float) -> Any:
        """The number as a 0-d operand in this one's dtype."""
        raise NotImplementedError

    @classmethod
    def _binary(cls, family: binary.Family, lhs: Any, rhs: Any) -> Any:
        raise NotImplementedError

    @classmethod
    def _function(cls, op: Op) -> Callable[..., Any]:
        """What the op's generated function and its method do."""
        if op.title in masked.REDUCTIONS:
            return functools.partial(masked.reduce, cls, op)
        return functools.partial(cls._call, op)

    @classmethod
    def _call(cls, op: Op, /, *args: Any, **kwargs: Any) -> Any:
        """Call an op as its generated function does."""
        options = {key: kwargs.pop(key) for key in cls._options if key in kwargs} if kwargs else {}
        try:
            operands, attrs = cls._bind(op, args, kwargs)
            return cls._invoke(op, operands, attrs, options)
        except MXNetError as error:
            name = options.get("name")
            raise error._within(f"{op.title} {name!r}" if name else op.title)  # noqa: B904

    @classmethod
    def _bind(
        cls, op: Op, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        if not op.signature.variadic:
            operands, rest = (
                list(args[: len(op.signature.inputs)]),
                args[len(op.signature.inputs) :],
            )
            operands += [kwargs.pop(name, None) for name in op.signature.inputs[len(operands) :]]
        elif args and isinstance(args[0], list | tuple):
            operands, rest = list(args[0]), args[1:]
        else:
            operands, rest = list(args), ()
            operands += [kwargs.pop(k) for k, v in list(kwargs.items()) if isinstance(v, Operand)]
        if rest:
            named = dict(zip(op.params, rest, strict=False))
            if len(rest) > len(named) or named.keys() & kwargs.keys():
                raise ArgumentTypeError("it got too many arguments, or one of them twice")
            kwargs |= named
        attrs = op.signature.read_attrs(kwargs)
        count = len(op.signature.input_names(op.complete(attrs), max(len(operands), 1)))
        if (
            op.signature.variadic and operands
        ):  # the parameters may name more, as UpSampling's weight
            operands += [None] * (count - len(operands))
        if len(operands) < count or any(operand is not None for operand in operands[count:]):
            raise ArgumentTypeError(f"with these parameters it takes {count} inputs")
        return [cls._operand(op, x, operands) for x in operands[:count]], attrs

    @classmethod
    def _operand(cls, op: Op, value: Any, others: Sequence[Any]) -> Any:
        if value is None or type(value) is cls:
            return value
        if cls._numpy and isinstance(value, SCALARS):
            return cls._number(op, value, others)
        if (operand := cls._coerce(value)) is NotImplemented:
            raise ArgumentTypeError(f"an input must be {cls._noun}, not {type(value).__name__}")
        return operand

    @classmethod
    def _number(cls, op: Op, value: Any, others: Sequence[Any]) -> Any:
        """A 0-d operand. Python's numbers adapt to the dtype of the last array, as in NumPy."""
        apart = [
            x for x, name in zip(others, op.signature.inputs, strict=False) if name in _UNPROMOTED
        ]
        arrays = [x for x in others if x is not None and not isinstance(x, SCALARS)]
        if apart:
            arrays = [] if value is apart[0] else [x for x in arrays if x is not apart[0]]
        same_type = isinstance(op.type_rule, SameType)
        if arrays and (same_type or not isinstance(value, np.generic)):
            widen = isinstance(value, int) and op in promoting.TAKE_ANY_INTEGER
            options = {"widen": True} if widen else {}
            return cls._call(filled.scalar_like, arrays[-1], value=value, **options)
        floating = same_type and op.type_rule == SameType(INEXACT)
        dtype = np.result_type(value, 0.0) if floating else np.result_type(value)
        return cls._call(filled.scalar, value=value, dtype=dtype)

    __add__, __radd__ = _both_ways(binary.add, promoting.add)
    __sub__, __rsub__ = _both_ways(binary.subtract, promoting.subtract)
    __mul__, __rmul__ = _both_ways(binary.multiply, promoting.multiply)
    __truediv__, __rtruediv__ = _both_ways(binary.divide, promoting.true_divide)
    __pow__, __rpow__ = _both_ways(binary.power, promoting.power)
    __mod__, __rmod__ = _both_ways(binary.remainder, promoting.remainder)
    __floordiv__, __rfloordiv__ = _both_ways(None, promoting.floor_divide)
    __and__, __rand__ = _both_ways(None, promoting.bitwise_and)
    __or__, __ror__ = _both_ways(None, promoting.bitwise_or)
    __xor__, __rxor__ = _both_ways(None, promoting.bitwise_xor)
    __lshift__, __rlshift__ = _both_ways(None, promoting.left_shift)
    __rshift__, __rrshift__ = _both_ways(None, promoting.right_shift)
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _comparison("less"), _comparison("less_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")
    __hash__ = object.__hash__

    def __invert__(self) -> Any:
        return self._call(promoting.invert, self)

    def __matmul__(self, other: Any) -> Any:
        return self._call(dot.matmul, self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return self._call(dot.matmul, other, self)

    def __neg__(self) -> Any:
        return self._call(unary.negative, self)

    def __abs__(self) -> Any:
        return self._call(promoting.absolute if self._numpy else unary.absolute, self)

    def __pos__(self) -> Any:
        return self._call(unary.copy, self)

    def __getattr__(self, name: str) -> Any:
        """Each function whose first input is an array is also a method: `x.sum(axis=0)`."""
        op = FUNCTIONS.get(f"np.{name}" if self._numpy else name)
        if op is None or not op.signature.inputs:
            no_attribute(type(self).__name__, name)
        return functools.partial(self._function(op), self)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._op_methods()})

    @classmethod
    def _op_methods(cls) -> list[str]:
        paths = [path for path, op in FUNCTIONS.items() if op.signature.inputs]
        return names_below("np." if cls._numpy else "", paths)

    @property
    def at(self) -> places.At:
        """`x.at[key].set(y)` is a changed copy of x. There are also `add`, `get` and more."""
        return places.At(self)

    def _encode_key(self, items: tuple[Any, ...]) -> tuple[subscript.Key, list[Any]]:
        """The key and the index arrays that the indexing ops take for these items."""
        return keys.encode(items, Operand)

    @property
    def T(self) -> Any:
        """The axes reversed."""
        return self.transpose()

    @property
    def real(self) -> Any:
        """The real part."""
        return self._call(FUNCTIONS["real"], self)

    @property
    def imag(self) -> Any:
        """The imaginary part."""
        return self._call(FUNCTIONS["imag"], self)

    def det(self, **options: Any) -> Any:
        """The determinant of each matrix."""
        path = "np.linalg.det" if self._numpy else "linalg.det"
        return self._call(FUNCTIONS[path], self, **options)

    def transpose(self, *axes: Any, **kwargs: Any) -> Any:
        """The axes in the given order, as a tuple or one by one; by default reversed."""
        return self._function(FUNCTIONS["transpose"])(self, *_packed(axes), **kwargs)

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """The same elements under another shape, given as a tuple or size by size."""
        op = FUNCTIONS["np.reshape" if self._numpy else "reshape"]
        return self._function(op)(self, *_packed(shape), **kwargs)

    @property
    def mT(self) -> Any:
        """The last two axes exchanged."""
        return self._function(FUNCTIONS["np.matrix_transpose"])(self)

    def flatten(self, *args: Any, **kwargs: Any) -> Any:
        """A copy as a vector; in the classic conventions, as a matrix that keeps the first axis."""
        return self._call(
            FUNCTIONS["np.ravel" if self._numpy else "flatten"], self, *args, **kwargs
        )

    def clip(self, a_min: Any = None, a_max: Any = None, **options: Any) -> Any:
        """The elements limited to an interval. With NumPy's conventions see `mx.np.clip`."""
        if not self._numpy:
            return self._call(clipping.clip, self, a_min, a_max, **options)
        low, high = options.pop("min", a_min), options.pop("max", a_max)
        x = self if low is None else self._call(promoting.maximum, self, low)
        if high is None:
            return self._call(unary.copy, x, **options)
        return self._call(promoting.minimum, x, high, **options)

    def split_v2(self, *args: Any, **kwargs: Any) -> Any:
        """See `mx.nd.split_v2`."""
        return split_v2(type(self), self, *args, **kwargs)

    def astype(self, dtype: Any) -> Any:
        """The elements as another dtype."""
        return self._call(unary.cast, self, dtype=dtype)


def split_v2(
    kind: type[Operand],
    ary: Any,
    indices_or_sections: Any,
    axis: int = 0,
    squeeze_axis: bool = False,
    **options: Any,
) -> Any:
    """So many equal parts of an axis, or its slices between the given indices."""
    cuts = indices_or_sections
    options |= {"indices": (0, *cuts)} if np.iterable(cuts) else {"indices": (), "sections": cuts}
    return kind._call(slicing.split_v2, ary, axis=axis, squeeze_axis=squeeze_axis, **options)


def names_below(prefix: str, paths: Iterable[str]) -> list[str]:
    """The public functions directly in a namespace such as "np."."""
    names = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
    return [name for name in names if name.isidentifier() and name[0] != "_"]


def _packed(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (items,) if len(items) > 1 else items
