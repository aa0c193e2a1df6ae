"""The records for a fused loop and its reductions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.executor.native.patches import Pieces
from graphlab.executor.native.recorder import Recorder, split_loop
from graphlab.executor.recording import Fused
from graphlab.ir.loops import identity, real_parts


def record_loop(
    lib: Recorder, fused: Fused, inputs: list[Array], outputs: list[Array], added: Sequence[bool]
) -> None:
    """Record the loop.

    A reduction starts from its identity. It goes through the workspace if its total is wider than
    its output, or if several threads contribute; their parts are then combined in a fixed order.
    """
    loop, shape, reduced, starts = fused
    rest = iter(inputs)
    operands: list[Array | Pieces] = []
    for at in starts:
        if at is None:  # a table's first row, and the offsets from there
            operands += [next(rest)[0], next(rest)[..., None]]
        else:
            operands.append(Pieces([next(rest) for _ in at], at) if at else next(rest))
    flags = zip(outputs, reduced, added, strict=True)
    modes = [(reduce, add) for out, reduce, add in flags for _ in real_parts([out])]
    arrays, parts = real_parts([*operands, *outputs]), split_loop(loop, shape)
    count, first_output = len(parts.ranges), len(arrays) - len(loop.writes)
    per_task = [list(arrays) for _ in range(count)]
    pending = []
    for position, write in enumerate(loop.writes, first_output):
        reduce, add = modes[position - first_output]
        if not reduce:
            continue
        assert write.combine
        out, dtype = arrays[position], loop.instructions[write.value].dtype
        copies = count if count > 1 and out.shape[parts.axis] == 1 else 1
        if copies == 1 and dtype == out.dtype and not add:
            lib.fill(out, identity(write.combine, dtype))
            continue
        # A cache line of padding keeps the threads' totals apart.
        rows = lib.scratch((copies, out.size + 8 * (copies > 1)), dtype)
        lib.fill(rows, identity(write.combine, dtype))
        totals = [row[: out.size].reshape(out.shape) for row in rows]
        for task, own in enumerate(per_task):
            own[position] = totals[task % copies]
        pending.append((out, totals, getattr(np, write.combine), add))
    parameters = lib.stand_ins.parameters(loop)
    lib.loop(loop, shape, per_task, parameters, parts)
    for out, (total, *others), combine, add in pending:
        for other in others:
            lib.map(combine, total, total, other)
        if add:
            lib.map(np.add, out, out, total)
        else:
            lib.copy(total, out)
