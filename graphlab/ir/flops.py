"""Counts of floating-point operations."""

from __future__ import annotations

import math
from typing import Any

from graphlab.ir import dims
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import Node
from graphlab.ir.lowering import Reduction, View


def count_flops(node: Node) -> Any:
    """The operations of a primitive in a typed graph, by its own rule or that of its lowering."""
    op, outputs = node.op, node.outputs
    if op is None or isinstance(op.lowering, View):
        return 0
    if callable(op.work.flops):
        return op.work.flops(
            outputs[0] if len(outputs) == 1 else outputs, *node.inputs, **node.attrs
        )
    if op.work.flops is not None:
        formula = dims.parse(op.work.flops)
        if not dims.names_in(formula):
            return formula
        *batch, m, n = node.inputs[0].shape
        sizes = {"m": m, "n": n, "k": dims.minimum(m, n)}
        return math.prod(batch) * dims.substitute(formula, sizes)
    counted = node.inputs if isinstance(op.lowering, Reduction) else outputs
    return sum(value.size for value in counted if is_inexact(value.dtype))
