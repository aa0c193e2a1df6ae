"""Gathers and scatters as loops. An index that is out of range raises the flag, and is not used."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.executor.cuda.functions import FETCH
from graphlab.executor.cuda.loop_kernel import Mode
from graphlab.executor.cuda.recorder import Recorder
from graphlab.executor.schedule import Step
from graphlab.ir.dtypes import INT64, accumulator_dtype
from graphlab.ir.loops import LoopBuilder, real_parts
from graphlab.ir.lowering import Indexed
from graphlab.ops.index.gather import check_indices

_MAX_COMPARISONS = 2**28
"""A scatter compares each index with each row: unlike atomic additions, that has a fixed order."""


def suits_a_loop(step: Step, *, scatters: bool) -> bool:
    """Whether `record_indexed` takes the step."""
    (data, *indices), (out,) = step.inputs, step.outputs
    positions = math.prod(np.broadcast_shapes(*(index.sizes for index in indices)))
    is_too_large = scatters and positions * math.prod(out.sizes) > _MAX_COMPARISONS
    return bool(data.nbytes and out.nbytes) and not is_too_large


def record_indexed(lib: Recorder, inputs: Sequence[Array], out: Array, kind: Indexed) -> None:
    """Record `out = data[indices]`, or the sum of `data` at the `indices` of `out`."""
    (data, *indices), scatters = inputs, kind.scatters
    table, count = out if scatters else data, len(indices)
    sizes, inner = table.shape[:count], (None,) * (table.ndim - count)
    places = lib.scratch(np.broadcast_shapes(*(index.shape for index in indices)), INT64)

    def is_outside(*indices: Any) -> Any:
        axes = zip(indices, sizes, strict=True)
        return sum((i < (0 if kind.labels else -n)) | (i >= n) for i, n in axes) > 0

    def offset(*indices: Any) -> Any:
        axes = zip(indices, sizes, table.strides, strict=False)
        total = sum(np.where(i < 0, i + size, i) * stride for i, size, stride in axes)
        return np.where(is_outside(*indices), 0, total)

    def refuse(*indices: Array) -> None:
        check_indices(indices, sizes, labels=kind.labels)

    lib.guard(is_outside, indices, refuse, *indices)
    lib.map(offset, places, *indices)
    grids: Sequence[Array] = np.indices(table.shape, sparse=True)
    offsets = [grid * stride for grid, stride in zip(grids, table.strides, strict=True)]
    if scatters:
        # The loop runs over the positions, the rows of `out`, and the elements of a row.
        spread, builder = (slice(None),) * places.ndim + (None,) * count, LoopBuilder()
        wanted, own = builder.load(INT64), sum(builder.load(INT64) for _ in sizes)
        element: Any = builder.load(data.dtype)
        term: Any = np.where(wanted == own, element, data.dtype.type(0))
        loop = builder.finish((term.astype(accumulator_dtype(data.dtype)), "add"))
        arrays = [places[*spread, *inner, ...], *offsets[:count], data[*spread, ...], out]
        lib.loop(loop, builder.parameters, places.shape + out.shape, arrays, Mode.TOTAL)
        return
    within = [offset[(0,) * count] for offset in offsets[count:]]
    for source, target in zip(real_parts([data]), real_parts([out]), strict=True):
        builder = LoopBuilder()
        start = builder.operand(0, INT64)
        address: Any = sum((builder.load(INT64) for _ in (places, *within)), start)
        loop = builder.finish((builder.emit(FETCH, source.dtype, address.index), None))
        lib.loop(loop, [source], out.shape, [places[..., *inner], *within, target], Mode.EACH)
