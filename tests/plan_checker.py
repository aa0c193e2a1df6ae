"""Checks a plan by following the bytes of the arena, sharing no logic with the planner."""

import numpy as np

from graphlab.executor.frame import Frame
from graphlab.ir.lowering import Pointwise


def check_plan(executor):
    """Replay forward, backward and backward again, tracking which value each byte holds."""
    program = executor._compiled.program
    bindings, (arena, *operands) = program.bindings, executor._wiring.frame.buffers
    frame = Frame(arena, operands)
    owner = np.full(arena.size, -1)
    labels = {}

    def bytes_of(array):
        """The position in the arena of each byte of each element; none if it is outside."""
        if not array.size or not np.may_share_memory(array, arena):
            return np.zeros((0, array.itemsize), int)
        index = np.indices(array.shape).reshape(array.ndim, array.size)
        starts = array.ctypes.data - arena.ctypes.data + np.array(array.strides, int) @ index
        positions = starts[:, None] + np.arange(array.itemsize)
        assert positions.min() >= 0 and positions.max() < arena.size
        return positions

    for step in [*program.forward_steps, *program.backward_steps, *program.backward_steps]:
        reads = [bytes_of(bindings.array(frame, entry)) for entry in step.inputs]
        for entry, positions in zip(step.inputs, reads, strict=True):
            wanted = labels.get(bindings.places.root(entry), -2)
            assert (owner[positions] == wanted).all(), f"{entry.node.origin} was overwritten"
        scratch = bytes_of(bindings.workspace(frame, step))
        writes = [bytes_of(bindings.array(frame, entry)) for entry in step.outputs]
        written = np.concatenate([positions.ravel() for positions in (scratch, *writes)])
        assert len(np.unique(written)) == len(written), "a step's outputs overlap"
        assert not any(np.isin(scratch, positions).any() for positions in reads)
        owner[scratch] = -1
        for entry, positions in zip(step.outputs, writes, strict=True):
            op = entry.node.op
            for position, source in enumerate(reads):
                if np.isin(positions, source).any():
                    assert np.array_equal(positions, source), "in place under another layout"
                    allowed = (position, entry.index) in op.FInplaceOption
                    assert allowed or isinstance(op.lowering, Pointwise)
            owner[positions] = labels.setdefault(entry, len(labels))
    plan = executor.memory_plan
    assert plan.lower_bound_bytes <= plan.arena_bytes <= plan.unshared_bytes
    assert plan.arena_bytes == arena.size + plan._body_bytes
