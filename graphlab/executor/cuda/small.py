"""The launch for a merged step on small matrices."""

from __future__ import annotations

from collections.abc import Container, Sequence

from graphlab.blas.fortran import Array
from graphlab.context import cpu
from graphlab.executor.cuda.nest_kernel import nest_kernel
from graphlab.executor.cuda.recorder import Recorder
from graphlab.executor.places import Places
from graphlab.executor.small.merge import Merged
from graphlab.executor.small.redo import redo_items
from graphlab.ir.dtypes import BOOL
from graphlab.ir.graph import Entry

_THREADS = 32
"""One warp a block spreads a few thousand items over all of the device."""


def suits_threads(step: Merged) -> bool:
    """Whether the step has a kernel, whichever of its outputs turn out to have the req kAddTo."""
    return all(nest_kernel(step.compile(added)[0]) for added in ((), step.outputs))


def record_merged(
    lib: Recorder, step: Merged, places: Places, arrays: Sequence[Array], added: Container[Entry]
) -> None:
    """Give each item a thread. The CPU then redoes any item that asks for it."""
    nest, windows = step.compile(added)
    kernel, storage = nest_kernel(nest), [*step.inputs, *step.outputs]
    assert kernel
    redo = lib.scratch((step.batch * nest.fallible,), BOOL)
    words = [step.batch, redo, lib.flag]
    for window in windows:
        flat = arrays[storage.index(window.root)].reshape(-1)
        words += [flat[window.start :], window.step * flat.itemsize]
    lib.launch(kernel, (-(-step.batch // _THREADS), 1), _THREADS, words)

    def run_again(redo: Array, *operands: Array) -> None:
        redo_items(cpu(), step, places, redo, operands, added)

    if nest.fallible:
        lib.if_flagged(run_again, redo, *arrays)
