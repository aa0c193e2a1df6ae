"""Leave out the vectors of a decomposition if nothing reads them, which halves its time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab.blas import decompose
from graphlab.ir import dims
from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import real_dtype
from graphlab.ir.graph import Entry, Node, count_uses, rewritten
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.trace import Tracer

_VALUES_OF = {
    whole: make_op(
        f"_gl_{kernel.__name__}",
        kernel,
        LibraryCall(kernel, batched=True),
        shape=lambda solver, A: (*A[:-2], dims.minimum(*A[-2:])),
        dtypes=real_dtype,
        flops=lambda out, A: 2 * A.size * out.shape[-1],
        paths=(),
    )
    for whole, kernel in (
        ("_linalg_syevd", decompose.eigenvalues),
        ("_linalg_gesvd", decompose.singular_values),
    )
}


def drop_unread_vectors(outputs: Sequence[Entry], nodes: Sequence[Node]) -> list[Entry]:
    """An equivalent graph. The values are the second output of either op."""
    read = count_uses(outputs, nodes)

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        values = node.op and _VALUES_OF.get(node.op.name)
        if not values or any(x in read for x in node.outputs[::2]):
            return node.with_inputs(inputs).outputs
        tracer.origin = node.origin
        return [cast(Entry, values(*inputs))] * len(node.outputs)

    with Tracer(differentiable=False) as tracer:
        return rewritten(outputs, replace)
