"""A library kernel on CuPy arrays, at once. It is recorded once for each layout of its operands."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.context import Buffer, Context, allocate
from graphlab.executor.cuda.commands import Template
from graphlab.executor.cuda.device import DEFAULT_STREAM, device
from graphlab.executor.cuda.recorder import Recorder
from graphlab.ir.caches import Cache
from graphlab.ir.compute import call_kernel
from graphlab.ir.dtypes import BYTE
from graphlab.ir.layout import Layout
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.value import Attrs, attrs_key

_templates: Cache[tuple[Template, list[int]]] = Cache(1024)


def run_kernel(
    call: LibraryCall,
    ctx: Context,
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer],
    attrs: Attrs,
    *,
    accumulate: bool,
) -> None:
    """Fill `outputs`. A kernel that can fail waits for the device, so that it raises here."""
    arrays, gpu = [*inputs, *outputs], device(ctx.device_id)
    layouts = [(x.shape, x.strides, x.dtype) for x in arrays]
    key = (call, gpu, attrs_key(attrs), accumulate, *layouts)
    with gpu:
        if not (recorded := _templates.get(key)):
            stand_ins, offsets = zip(*map(_stand_in, arrays), strict=True)
            lib = Recorder(gpu, stand_ins, accumulate=accumulate)
            call_kernel(call, lib, stand_ins[: len(inputs)], stand_ins[len(inputs) :], attrs)
            recorded = _templates.put(key, (lib.finish(), list(offsets)))
        template, before = recorded
        workspace = allocate(ctx, (template.workspace_bytes,), BYTE)
        starts = [x.data.ptr - offset for x, offset in zip(arrays, before, strict=True)]
        frame = template.frame(workspace.data.ptr, starts)
        for command in template.commands:
            command.run(frame, DEFAULT_STREAM, True)


def _stand_in(array: Buffer) -> tuple[Array, int]:
    """An array with the same layout, and how many bytes of its storage come before it."""
    span = Layout(array.shape, array.strides).span
    storage = np.empty(len(span) + array.itemsize, BYTE)
    return np.ndarray(array.shape, array.dtype, storage, -span.start, array.strides), -span.start
