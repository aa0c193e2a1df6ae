"""The constants, dtypes and questions about dtypes that `mx.np` and `mx.sym.np` have from NumPy."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np
from numpy import (
    bool,
    bool_,
    broadcast_shapes,
    complex64,
    complex128,
    dtype,
    e,
    euler_gamma,
    float16,
    float32,
    float64,
    inf,
    int8,
    int16,
    int32,
    int64,
    isdtype,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)

from graphlab.frontend.operand import Operand

__all__ = [
    "bool", "bool_", "broadcast_shapes", "can_cast", "complex64", "complex128", "dtype", "e",
    "euler_gamma", "finfo", "float16", "float32", "float64", "iinfo", "inf", "int8", "int16",
    "int32", "int64", "isdtype", "nan", "ndim", "newaxis", "pi", "result_type", "shape", "size",
    "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

shape, ndim, size = np.shape, np.ndim, np.size  # they read attributes, so traced arrays will do


def _type_of(x: Any) -> Any:
    return x.dtype if isinstance(x, Operand | np.ndarray) else x


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype to which arrays, dtypes and Python's numbers promote."""
    return np.result_type(*map(_type_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> builtins.bool:
    """Whether an array or a dtype can be cast to another dtype."""
    return np.can_cast(_type_of(from_), to, casting)


def finfo(type: Any) -> Any:
    """The limits of a floating dtype, or of an array's."""
    return np.finfo(_type_of(type))


def iinfo(type: Any) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_type_of(type))
