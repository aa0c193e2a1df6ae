"""Eager kernels for small arrays, on which the Python around NumPy is most of the cost.

Each gives the very bits that the op's general kernel does.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from graphlab.blas.immediate import is_serial
from graphlab.executor.batches import Kernel
from graphlab.ir.dtypes import accumulator_dtype
from graphlab.ir.lowering import Pointwise, Reduction
from graphlab.ir.op import Op
from graphlab.ir.value import Attrs, Value
from graphlab.ops.linalg.dot import matrix_product

_MAX_ELEMENTS = 2**14


def for_small_arrays(op: Op, inputs: Sequence[Value], attrs: Attrs, plain: Kernel) -> Kernel:
    """A kernel for the CPU without the checks that these types make needless, or else `plain`."""
    (shape, dtype), *_ = op.infer(inputs, attrs)
    if not (op.is_builtin and shape and 0 < math.prod(cast(Any, shape)) <= _MAX_ELEMENTS):
        return plain
    if op is matrix_product:
        sizes: Any = (*shape[-2:], inputs[0].shape[-1])
        return np.matmul if attrs["alpha"] == 1 and is_serial(*sizes) else plain
    if isinstance(op.lowering, Reduction):
        combine: Any = op.lowering.combine
        axes, wide = attrs["axes"], dtype if combine.identity is None else accumulator_dtype(dtype)
        return lambda x: combine.reduce(x, axes, wide, None, True).astype(dtype, copy=False)
    if isinstance(op.lowering, Pointwise):
        # A formula cannot branch on elements, so one trial shows what kind of array it gives.
        formula = functools.partial(op.definition, **attrs) if attrs else op.definition
        ones = [np.ones(cast(Any, x.shape), x.dtype) for x in inputs]
        with np.errstate(all="ignore"):
            result = formula(*ones)
        is_own = type(result) is np.ndarray and result.base is None
        if is_own and (result.shape, result.dtype) == (shape, dtype):
            return plain if any(result is x for x in ones) else formula
    return plain
