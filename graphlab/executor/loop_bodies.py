"""A group of elementwise ops and reductions as the body of one loop, for any target."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphlab.ir.dtypes import FLOAT16, accumulator_dtype
from graphlab.ir.graph import Entry, Node
from graphlab.ir.loops import Expr, Loop, LoopBuilder
from graphlab.ir.lowering import Lookup, Pointwise, Reduction

MAX_NARROW_SUM = 16
"""Sums of more float32 terms than this are formed in float64."""


def trace_loop(
    nodes: Sequence[Node], inputs: Sequence[Entry], outputs: Sequence[Entry], added: Sequence[bool]
) -> tuple[Loop, list[np.generic]]:
    """The loop's body and its parameters. Outputs that are `added` have the req kAddTo."""
    builder = LoopBuilder()
    loads = [(builder.load_at_offset if is_looked_up(x) else builder.load)(x.dtype) for x in inputs]
    values: dict[Entry, Expr] = dict(zip(inputs, loads, strict=True))
    combines: dict[Entry, str] = {}
    for node in nodes:
        assert node.op
        lowering, (result,) = node.op.lowering, node.outputs
        operands = [values[entry] for entry in node.inputs]
        if isinstance(lowering, Pointwise):
            element = lowering.formula(*operands, **node.attrs)
            values[result] = builder.operand(element, result.dtype)
        else:
            assert isinstance(lowering, Reduction)
            is_long = node.inputs[0].nbytes > MAX_NARROW_SUM * result.nbytes
            widen = lowering.combine.identity is not None and (is_long or result.dtype == FLOAT16)
            values[result] = operands[0].astype(
                accumulator_dtype(result.dtype) if widen else result.dtype
            )
            combines[result] = lowering.combine.__name__
    writes = [
        (values[entry], combines.get(entry, "add" if add else None))
        for entry, add in zip(outputs, added, strict=True)
    ]
    return builder.finish(*writes), builder.parameters


def is_looked_up(entry: Entry) -> bool:
    """Whether a loop reads the entry from a table and offsets."""
    return entry.node.op is not None and isinstance(entry.node.op.lowering, Lookup)


def is_reduced(entry: Entry) -> bool:
    """Whether a loop combines many elements into each of the entry's."""
    return entry.node.op is not None and isinstance(entry.node.op.lowering, Reduction)
