"""The records for merged steps on small matrices."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from graphlab.blas import routines
from graphlab.blas.direct import shares
from graphlab.blas.fortran import Array
from graphlab.executor.bindings import Bindings
from graphlab.executor.native.jit import Address
from graphlab.executor.native.lanes import mover
from graphlab.executor.native.nest_kernel import MOVED_IN, MOVED_OUT, lanes_for, nest_kernel
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.small import redo as redoing
from graphlab.executor.small.merge import Merged
from graphlab.executor.small.turns import fits_a_turn
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import BOOL, BYTE
from graphlab.ir.nests import work

_MIN_TASK_WORK = 100_000
"""Vector statements: about 15 us."""


def record_merged(lib: Recorder, step: Merged, bindings: Bindings, arrays: Sequence[Array]) -> None:
    """Share the items out, and then redo in Python any that ask for it."""
    added = {entry for entry in step.outputs if bindings.req(entry) is Req.kAddTo}
    nest, windows = step.compile(added)
    lanes, storage = lanes_for(nest, step.batch), [*step.inputs, *step.outputs]
    kernel, blocks = nest_kernel(nest, lanes), -(-step.batch // lanes)
    if not fits_a_turn(nest):  # so it is certain to be needed
        kernel.address.request()
    redo, places, ctx = lib.scratch((blocks * lanes,), BOOL), bindings.places, bindings.ctx

    def run_again(redo: Array, *operands: Array) -> None:
        redoing.redo_items(ctx, step, places, redo[: step.batch], operands, added)

    def task(part: slice, alarm: Array | int) -> list[Array | int | Address]:
        first, workspace = part.start, lib.scratch((kernel.workspace_bytes,), BYTE)
        words: list[Array | int | Address] = [kernel.address, part.stop - first]
        words += workspace, redo[first:], alarm
        for number, window in zip(nest.operands, windows, strict=True):
            role, dtype = nest.arrays[number][:2]
            flat = arrays[storage.index(window.root)].reshape(-1)
            words += [flat[window.start + first * window.step :], window.step * dtype.itemsize]
            words += [
                mover(dtype.itemsize, lanes, inwards=roles is MOVED_IN)
                if lanes > 1 and role in roles
                else 0
                for roles in (MOVED_IN, MOVED_OUT)
            ]
        return words

    count = routines.threads_for(blocks * work(nest.body) // _MIN_TASK_WORK)
    guard = lib.on_alarm(run_again, redo, *arrays) if nest.fallible else contextlib.nullcontext(0)
    with guard as alarm:
        lib.run_kernels([task(part, alarm) for part in shares(step.batch, count, lanes)])
