"""Eager calls that go to compiled kernels: on large batches of small matrices, and large draws.

The choice rests on the shapes alone, so a result never depends on what has run before.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

from graphlab._names.deferred import is_loaded
from graphlab.context import Buffer, cpu
from graphlab.errors import MXNetError
from graphlab.executor import function
from graphlab.executor.program import backend_name
from graphlab.ir.graph import Entry, typed_variable
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, TensorType, Value
from graphlab.ops.random import counters, rejection

MIN_BATCH = 256
"""Calling LAPACK for so many matrices takes a millisecond, which soon repays compiling."""

_MIN_DRAW = 2**14
"""Elements. NumPy makes some thirty passes over them, and a compiled loop one."""

_MAX_ORDER = 16
_arenas: list[Buffer] = []

Kernel = Callable[..., Any]


def for_batches(op: Op, inputs: Sequence[Value], attrs: Attrs, plain: Kernel) -> Kernel:
    """The eager kernel for a call on the CPU: a compiled one where that pays, else `plain`."""
    if not (_is_large_batch(op, inputs) or _is_large_draw(op, inputs)):
        return plain
    types = [TensorType(x.shape, x.dtype) for x in inputs]
    functions: dict[tuple[bool, ...], function.CompiledFunction] = {}

    def kernel(*operands: Buffer) -> Any:
        if backend_name() != "native":
            return plain(*operands)
        # Gradients pass many transposed views, which need no copy.
        flips = tuple([not x.flags.c_contiguous and x.mT.flags.c_contiguous for x in operands])
        if flips not in functions:
            functions[flips] = _compiled(op, types, attrs, flips)
        try:
            pairs = zip(operands, flips, strict=True)
            results = functions[flips].run([x.mT if flip else x for x, flip in pairs])
        except MXNetError:
            return plain(*operands)  # which words the error as an eager call should
        return results if len(results) > 1 else results[0]

    return kernel


def _is_large_batch(op: Op, inputs: Sequence[Value]) -> bool:
    largest = max(inputs, key=lambda x: x.ndim, default=None)
    if not getattr(op.lowering, "batched", False) or largest is None:
        return False
    sizes = [cast(int, size) for x in inputs for size in x.shape[-2:]]
    is_large = math.prod(cast(Any, largest.shape[:-2])) >= MIN_BATCH
    return is_large and 0 < min(sizes) <= max(sizes) <= _MAX_ORDER and largest.dtype.kind == "f"


def _is_large_draw(op: Op, inputs: Sequence[Value]) -> bool:
    if not is_loaded(counters):
        return False
    if op in (counters.between, rejection.by_rejection):
        return cast(int, inputs[0].size) >= _MIN_DRAW
    return op is counters.variates and math.prod(cast(int, x.size) for x in inputs[1:]) >= _MIN_DRAW


def _compiled(
    op: Op, types: Sequence[TensorType], attrs: Attrs, flips: Sequence[bool]
) -> function.CompiledFunction:
    inputs, operands = [], []
    with Tracer(differentiable=False):
        for (shape, dtype), flip in zip(types, flips, strict=True):
            stored = (*shape[:-2], shape[-1], shape[-2]) if flip else shape
            inputs.append(typed_variable("", TensorType(stored, dtype)))
            operands.append(inputs[-1].mT if flip else inputs[-1])
        outputs = cast(list[Entry], op.all(*operands, **attrs))
    return function.CompiledFunction(cpu(), Subgraph(inputs, outputs), _arenas)
