"""A Python number in a traced function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.ir.op import Op
from graphlab.ndarray.ndarray import NDArray, ndarray

_PYTHON_NUMBERS = (bool, int, float, complex)


def _binary(function: Callable[[Any, Any], Any], *, swapped: bool = False) -> Any:
    def apply(self: Number, other: Any) -> Any:
        is_number = type(other) in (*_PYTHON_NUMBERS, Number)
        if isinstance(other, NDArray) and not is_number:
            return NotImplemented  # so that the array's own operator decides
        if isinstance(other, np.generic):
            other = np.asarray(other)
        if not is_number and (other := ndarray._coerce(other)) is NotImplemented:
            return NotImplemented
        operands = map(_as_double, (self, other)) if is_number else (self, other)
        result = function(*list(operands)[:: -1 if swapped else 1])
        return _as_number(result) if is_number else result

    return apply


def _both_ways(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return _binary(function), _binary(function, swapped=True)


def _as_double(x: Any) -> Any:
    return ndarray(x._value, x.context) if type(x) is Number else x


def _as_number(x: ndarray) -> ndarray:
    return Number(x._value, x.context) if x._value.dtype.kind in "ifc" else x


class Number(ndarray):
    """A 0-d array of 64-bit precision, which takes the dtype of the arrays that it meets.

    Python's operators on numbers give another.
    """

    __slots__ = ()
    _is_number = True

    @classmethod
    def _dispatch(cls, op: Op, args: Sequence[Any], kwargs: dict[str, Any], *, share: bool) -> Any:
        return ndarray._dispatch(op, args, kwargs, share=share)

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    # A number never changes in place.
    __iadd__, __isub__, __imul__, __itruediv__ = __add__, __sub__, __mul__, __truediv__
    __ifloordiv__, __imod__, __ipow__ = __floordiv__, __mod__, __pow__

    def __neg__(self) -> Any:
        return _as_number(-_as_double(self))

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return _as_number(abs(_as_double(self)))
