"""One function serves arrays and symbols: its arguments say which it gives."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import graphlab.ndarray.numpy as array_numpy
from graphlab import symbol
from graphlab.frontend.numpy.common import Kind, as_operand
from graphlab.ir.op import Op
from graphlab.ndarray.ndarray import ndarray
from graphlab.symbol.symbol import NumpySymbol, Symbol


def _kind(*values: Any) -> Kind:
    return NumpySymbol if any(isinstance(x, Symbol) for x in values) else ndarray


def numpy_for(*values: Any) -> ModuleType:
    """`mx.sym.np` if there is a symbol among the values, and else `mx.np`."""
    return symbol.numpy if _kind(*values) is NumpySymbol else array_numpy


def operand(x: Any, *others: Any) -> Any:
    """`x` as an array, or as a symbol if it or one of the others is one."""
    return as_operand(_kind(x, *others), x).as_np_ndarray()


def call(op: Op, *inputs: Any, **attrs: Any) -> Any:
    """An op's result in NumPy's conventions."""
    return _kind(*inputs)._call(op, *inputs, **attrs)
