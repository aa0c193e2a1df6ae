"""Element types, and the rule (FInferType) that most ops follow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from graphlab.errors import DTypeError

DType: TypeAlias = np.dtype[Any]


def _dtypes(names: str) -> tuple[DType, ...]:
    return tuple(np.dtype(name) for name in names.split())


BOOL, INT32, INT64, FLOAT16, FLOAT32, FLOAT64 = _dtypes("bool int32 int64 float16 float32 float64")
BYTE = np.dtype(np.uint8)
COMPLEX = _dtypes("complex64 complex128")
INTEGERS = _dtypes("int32 int64 int8 int16 uint8 uint16 uint32 uint64")
FLOATS = (FLOAT32, FLOAT64, FLOAT16)
BLAS_TYPES = (FLOAT32, FLOAT64, *COMPLEX)
INEXACT = FLOATS + COMPLEX
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
ALL_TYPES = (*NUMBERS, BOOL)


def as_dtype(spelling: Any) -> DType:
    """The supported dtype that a name, a NumPy type or a dtype stands for."""
    try:
        dtype: DType = np.dtype(spelling).newbyteorder("=")
    except (TypeError, ValueError, SyntaxError):
        raise DTypeError(f"{spelling!r} is not a dtype") from None
    if dtype not in ALL_TYPES:
        raise DTypeError(f"the dtype {dtype} is not supported")
    return ALL_TYPES[ALL_TYPES.index(dtype)]


def is_inexact(dtype: DType) -> bool:
    """Whether values of this type have gradients."""
    return dtype.kind in "fc"


def real_dtype(dtype: DType) -> DType:
    """The type of the real part."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def accumulator_dtype(dtype: DType) -> DType:
    """The type in which sums are formed, so that long ones stay accurate."""
    return np.promote_types(dtype, FLOAT64) if is_inexact(dtype) else dtype


def largest_exact(dtype: DType) -> int:
    """The number up to which the type holds every whole number."""
    if is_inexact(dtype):
        return 1 << (int(np.finfo(dtype).nmant) + 1)
    return 1 if dtype == BOOL else int(np.iinfo(dtype).max)


def total_dtype(dtype: DType) -> DType:
    """The type of a total in `mx.nd`: that of its terms, unless they have 8 or 16 integer bits."""
    return INT64 if dtype.kind in "iu" and dtype.itemsize < 4 else dtype


def index_dtype(dtype: DType) -> DType:
    """The type of indices or labels that go with such data: its own, unless that is too narrow."""
    return FLOAT32 if dtype == FLOAT16 else total_dtype(dtype)


@dataclass(frozen=True)
class SameType:
    """All inputs and outputs share one of the `allowed` types. Inference runs both ways."""

    allowed: tuple[DType, ...]

    def __call__(self, *dtypes: DType, **_: Any) -> DType:
        return common_dtype(dtypes, self.allowed)


class RealType(SameType):
    """Like `SameType`, except that the outputs of complex inputs have the type of their parts."""

    def __call__(self, *dtypes: DType, **_: Any) -> DType:
        return real_dtype(super().__call__(*dtypes))


class TotalType(SameType):
    """Like `SameType`, except that the outputs have the `total_dtype`."""

    def __call__(self, *dtypes: DType, **_: Any) -> DType:
        return total_dtype(super().__call__(*dtypes))


class IndexType(SameType):
    """Like `SameType`, except that the outputs have the `index_dtype`."""

    def __call__(self, *dtypes: DType, **_: Any) -> DType:
        return index_dtype(super().__call__(*dtypes))


@dataclass(eq=False, repr=False)
class Promoting:
    """The output's type is `result(*dtypes, **attrs)`. The inputs' types may differ.

    An input whose type nothing else decides takes that of another operand.
    """

    result: Callable[..., DType | list[DType]]
    defaults: Callable[..., Sequence[DType | None]] | None = None
    """If there is one, `defaults(that_type, **attrs)` gives those types instead."""

    def __call__(self, *dtypes: DType, **attrs: Any) -> DType | list[DType]:
        return self.result(*dtypes, **attrs)


def common_dtype(dtypes: Sequence[DType], allowed: Sequence[DType] = ALL_TYPES) -> DType:
    """The one type that the operands must share."""
    for dtype in dtypes:
        if dtype not in allowed:
            *others, last = map(str, allowed)
            choices = f"{', '.join(others)} or {last}" if others else last
            raise DTypeError(f"the dtype must be {choices}, not {dtype}")
        if dtype != dtypes[0]:
            raise DTypeError(f"the operands must have one dtype, not {dtypes[0]} and {dtype}")
    return dtypes[0]
