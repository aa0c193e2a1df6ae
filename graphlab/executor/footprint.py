"""The peak of a memory plan, as a formula in the named sizes.

The schedule is made once, for typical sizes. The bytes that are live at each of its steps are then
a polynomial, and the peak is the largest of those.
"""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphlab.blas.direct import DirectDryRun
from graphlab.blas.library import aligned
from graphlab.context import cpu
from graphlab.errors import ShapeError
from graphlab.executor.bodies import stores_of
from graphlab.executor.guarded import with_flags
from graphlab.executor.interpret import Interpreter
from graphlab.executor.memory import Arrangement, find_blocks
from graphlab.executor.places import Place, Places, Store
from graphlab.executor.program import arrange, choose_backend
from graphlab.executor.schedule import Step
from graphlab.executor.small.merge import Merged
from graphlab.ir import dims
from graphlab.ir.compute import call_kernel
from graphlab.ir.dims import Size
from graphlab.ir.graph import Entry, Node, rewrite, types_of
from graphlab.ir.layout import Layout
from graphlab.ir.lowering import BlockExponential, Control, Exponential, LibraryCall
from graphlab.ir.value import TensorType, attrs_key
from graphlab.ops.control.flows import Load

TYPICAL_SIZE = 1920
"""Large enough for the highest powers to dominate, and a multiple of the usual strides."""

_EXPM_MATRICES, _BLOCK_EXPM_MATRICES = 12, 7
"""Those in the workspace of `native/exponential.py`."""

_NEGLIGIBLE = 0.02
_Sizes = Mapping[str, int]
_Span = tuple[Size, int, int]
"""Bytes that are live from one step to another, inclusive."""


def peak_bytes(forward: Sequence[Store], backward: Sequence[Store], turns: Size = 1) -> Size:
    """`lower_bound_bytes` on the CPU. Call it inside `dims.assuming(TYPICAL_SIZE)`."""
    backend = choose_backend(cpu(), turns if isinstance(turns, int) else TYPICAL_SIZE)

    def is_loop(node: Node) -> bool:
        types = types_of(node.outputs)
        return backend.is_loop(Node(node.op, node.inputs, _typical_attrs(node), types=types))

    forward, backward = with_flags(forward, backward, Store)
    arrangement = _merged(arrange(forward, backward, backend, is_loop), backend)
    passes, places, *_ = arrangement
    steps = [step for part in passes for step in part]
    spans: list[_Span] = [
        (_rounded(block.values[0].nbytes), block.first, block.last)
        for block in dict.fromkeys(find_blocks(arrangement).values())
        if not block.is_lent
    ]
    workspaces: dict[Hashable, Size] = {}
    for time, step in enumerate(steps):
        node = step.nodes[0]
        if isinstance(step, Merged):
            continue
        if node.op and isinstance(node.op.lowering, LibraryCall):
            layouts = [(places[e].layout, e.dtype) for e in (*step.inputs, *step.outputs)]
            key = (node.op, attrs_key(node.attrs), *layouts)
            if key not in workspaces:
                workspaces[key] = _workspace(step, places)
            spans.append((workspaces[key], time, time))
        elif node.op and isinstance(node.op.lowering, Exponential) and backend.is_native:
            wide = np.promote_types(node.outputs[0].dtype, np.float64)
            count = (
                _BLOCK_EXPM_MATRICES
                if isinstance(node.op.lowering, BlockExponential)
                else _EXPM_MATRICES
            )
            spans.append((count * node.outputs[0].size * wide.itemsize, time, time))
        elif node.op and isinstance(node.op.lowering, Control):
            load = Load(lambda body: peak_bytes(stores_of(body), [], turns * body.turns), True)
            flow = node.op.lowering.prepare(load, *node.inputs, **node.attrs)
            spans += [(size, 0, len(steps)) for size in cast("list[Size]", flow.bodies)]
    return _peak(spans, len(steps))


def _merged(arrangement: Arrangement, backend: Interpreter) -> Arrangement:
    """Merging needs numbers, so it works on twins of the nodes, which have the typical sizes."""

    def twin(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        types = [TensorType(dims.assumed(entry.shape), entry.dtype) for entry in node.outputs]
        return Node(node.op, inputs, _typical_attrs(node), types=types).outputs

    passes, places, stores, pinned = arrangement
    twins = rewrite([store.entry for store in stores], twin)
    typical_places = Places()
    for entry in places.keys() & twins.keys():
        root, layout = places[entry]
        typical_places[twins[entry]] = Place(twins[root], Layout(*dims.assumed(layout)))
    stored = [store._replace(entry=twins[store.entry]) for store in stores]
    merged = backend.merge(Arrangement(_renamed(passes, twins), typical_places, stored, pinned))
    originals = {twin: entry for entry, twin in twins.items()}
    return arrangement._replace(passes=_renamed(merged.passes, originals))


def _renamed(passes: list[list[Step]], new: Mapping[Entry, Entry]) -> list[list[Step]]:
    def renamed(step: Step) -> Step:
        inputs, roots, outputs = (
            [new[e] for e in x] for x in (step.inputs, step.roots, step.outputs)
        )
        nodes = [new[node.outputs[0]].node for node in step.nodes]
        return replace(step, nodes=nodes, inputs=inputs, roots=roots, outputs=outputs)

    return [list(map(renamed, steps)) for steps in passes]


def _typical_attrs(node: Node) -> dict[str, Any]:
    return _attrs_at(node, dict.fromkeys(dims.names_in(tuple(node.attrs.values())), TYPICAL_SIZE))


def _rounded(size: Size) -> Size:
    return aligned(size) if isinstance(size, int) else size


def _peak(spans: Sequence[_Span], steps: int) -> Size:
    """The maximum over as few steps as hold the peak at every trial size."""
    if not spans:
        return 0
    points = _trial_sizes(dims.names_in(tuple(span[0] for span in spans)), [2, 16, 256, 8192], 64)
    values = functools.cache(lambda size: _values(size, points))
    change = np.zeros((steps + 2, len(points)))
    for size, first, last in spans:
        change[first] += values(size)
        change[last + 1] -= values(size)
    live = change.cumsum(axis=0)
    near_peak = live >= (1 - _NEGLIGIBLE) * live.max(axis=0)
    candidates = []
    while near_peak.any():
        share = near_peak * live / np.maximum(live.max(axis=0), 1) + near_peak
        time = share.sum(axis=1).argmax()
        candidates.append(sum(size for size, first, last in spans if first <= time <= last))
        near_peak &= ~near_peak[time]
    return cast(Size, dims.maximum(0, *candidates))


def _trial_sizes(names: frozenset[str], choices: Sequence[int], count: int) -> list[_Sizes]:
    rng = random.Random(0)
    draws = [tuple(rng.choice(choices) for _ in names) for _ in range(count)]
    draws += [(size,) * len(names) for size in choices]
    return [dict(zip(sorted(names), draw, strict=True)) for draw in dict.fromkeys(draws)]


def _values(size: Size, points: Sequence[_Sizes]) -> np.ndarray[Any, Any]:
    return np.array([dims.substitute(size, point) for point in points], float)


def _workspace(step: Step, places: Places) -> Size:
    """Only a dry run knows a kernel's workspace, so fit a formula to dry runs at several sizes."""
    entries = (*step.inputs, *step.outputs)
    names = dims.names_in(tuple((places[e].layout, places.root(e).size) for e in entries))
    names |= dims.names_in(tuple(step.nodes[0].attrs.values()))
    if not names:
        return _dry_run(step, places, {})
    axes = [size for entry in entries for size in entry.shape]
    terms = list(dict.fromkeys([*(e.size for e in entries), *(a * a for a in axes), *axes]))
    terms = [1, *(term for term in terms if dims.names_in(term))]
    points, measured = [], []
    for point in _trial_sizes(names, [2, 12, 60, 240, 960, 3840], 24):
        with contextlib.suppress(ValueError):  # too small for the op, or too large for BLAS
            measured.append(_dry_run(step, places, point))
            points.append(point)
    if not points:
        raise ShapeError(f"{step.nodes[0].origin}: to find its workspace, give numbers for sizes")
    if not any(measured):
        return 0
    from scipy.optimize import nnls  # slow to import

    relative = np.array([_values(term, points) for term in terms]).T / np.c_[measured].clip(1)
    scale = relative.max(axis=0).clip(1e-300)
    weights, _ = nnls(relative / scale, np.sign(measured), maxiter=100 * len(terms))
    pairs = zip(weights, scale, terms, strict=True)
    return sum(round(w / s) * term for w, s, term in pairs if w > _NEGLIGIBLE)


def _dry_run(step: Step, places: Places, sizes: _Sizes) -> int:
    def stand_in(entry: Entry) -> Any:
        root, layout = places[entry]
        storage = _untouched(dims.substitute(root.nbytes, sizes))
        return Layout(*dims.substitute(layout, sizes)).view(storage, entry.dtype)

    (node,), lib = step.nodes, _UnboundedDryRun()
    assert node.op and isinstance(node.op.lowering, LibraryCall)
    inputs, outputs = (list(map(stand_in, entries)) for entries in (step.inputs, step.outputs))
    call_kernel(node.op.lowering, lib, inputs, outputs, _attrs_at(node, sizes))
    return lib.scratch_bytes


def _attrs_at(node: Node, sizes: _Sizes) -> dict[str, Any]:
    def number(value: Any) -> Any:
        is_dim = isinstance(value, dims.Dim)
        return value.evaluate(**sizes) if is_dim else dims.substitute(value, sizes)

    return {key: number(value) for key, value in node.attrs.items()}


def _untouched(size: int) -> np.ndarray[Any, Any]:
    """Bytes that nothing reads or writes. There may be more of them than this machine has."""
    if size >= 2**62:
        raise ShapeError(f"no machine can address an array of {size:,} bytes")
    try:
        return np.empty(size, np.uint8)
    except MemoryError:
        return as_strided(np.empty(1, np.uint8), (size,), (1,))


class _UnboundedDryRun(DirectDryRun):
    def _workspace(self, start: int, size: int) -> np.ndarray[Any, Any]:
        return _untouched(size)
