"""A typed graph as one op.

Among other ops it is inlined, since fusion would stop at it. On arrays, `ndarray.calls` runs it
as a compiled program.
"""

from collections.abc import Sequence
from typing import Any

from graphlab.ir.declare import transient
from graphlab.ir.graph import types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Value


def _inline(*operands: Value, body: Subgraph) -> Sequence[Value]:
    return body(*operands)


def _types(*, body: Subgraph) -> Any:
    return types_of(body.outputs)


call = transient("a compiled function", _inline, Expansion(_inline), _types)
