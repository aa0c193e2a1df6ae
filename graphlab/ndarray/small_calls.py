"""Eager kernels for masks, and for small arrays, on which Python is most of the cost.

Each gives the very bits that the op's general kernel does on one thread, for operands in C order.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from graphlab.blas.immediate import is_serial
from graphlab.blas.script import scripted
from graphlab.executor.batches import Kernel
from graphlab.ir.compute import call_kernel
from graphlab.ir.dtypes import DType, accumulator_dtype
from graphlab.ir.graph import types_of
from graphlab.ir.lowering import LibraryCall, Pointwise, Reduction
from graphlab.ir.op import Op
from graphlab.ir.value import Attrs, Value
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.shape import views

_MAX_ELEMENTS = 2**14


def for_small_arrays(op: Op, inputs: Sequence[Value], attrs: Attrs, plain: Kernel) -> Kernel:
    """A kernel for the CPU without the checks that these types make needless, or else `plain`."""
    types: Any = op.infer(inputs, attrs)
    (shape, dtype), lowering = types[0], op.lowering
    if op is mask and dtype.kind == "f" and shape:
        return _masking(dtype)
    if not (op.is_builtin and _are_small(types)):
        return plain
    if op is matrix_product and attrs["alpha"] == 1:
        sizes: Any = (*shape[-2:], inputs[0].shape[-1])
        if is_serial(*sizes):
            return np.matmul
    if isinstance(lowering, LibraryCall) and lowering.batched and _are_small(inputs):
        kernel = functools.partial(call_kernel, lowering, attrs=attrs)
        return scripted(kernel, types_of(inputs), types, plain)
    if not shape:  # NumPy would give a scalar
        return plain
    if op is views.transpose:
        return operator.methodcaller("transpose", attrs["axes"])
    if op is views.reshape:
        return operator.methodcaller("reshape", shape)
    if isinstance(lowering, Reduction):
        return _reducing(lowering.combine, attrs["axes"], dtype)
    if isinstance(lowering, Pointwise):
        # A formula cannot branch on elements, so one trial shows what kind of array it gives.
        formula = functools.partial(lowering.formula, **attrs) if attrs else lowering.formula
        ones = [np.ones(cast(Any, x.shape), x.dtype) for x in inputs]
        with np.errstate(all="ignore"):
            result = formula(*ones)
        is_own = type(result) is np.ndarray and result.base is None
        if is_own and (result.shape, result.dtype) == (shape, dtype):
            return plain if any(result is x for x in ones) else formula
    return plain


def _are_small(values: Sequence[Any]) -> bool:
    return all(0 < math.prod(x.shape) <= _MAX_ELEMENTS for x in values)


def _reducing(combine: Any, axes: Any, dtype: DType) -> Kernel:
    reduce, wide = combine.reduce, dtype if combine.identity is None else accumulator_dtype(dtype)
    if wide == dtype:
        return lambda x: reduce(x, axes, wide, None, True)
    return lambda x: reduce(x, axes, wide, None, True).astype(dtype)


def _masking(dtype: DType) -> Kernel:
    """Multiplies the bits, since `np.where` branches, and so is slow on a mask such as relu's."""
    bits = np.dtype(f"i{dtype.itemsize}")
    return lambda condition, x: (x.view(bits) * condition).view(dtype)
