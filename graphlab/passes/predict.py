"""A training graph as one that only predicts, and so takes no labels."""

from __future__ import annotations

from collections.abc import Sequence

from graphlab.ir.graph import Entry, Node, rewritten
from graphlab.ir.registry import OPS
from graphlab.ir.value import Attrs

_PREDICTIONS = {
    "LinearRegressionOutput": "_copy",
    "MAERegressionOutput": "_copy",
    "LogisticRegressionOutput": "sigmoid",
    "SoftmaxOutput": "SoftmaxActivation",
}


def without_labels(outputs: Sequence[Entry]) -> list[Entry]:
    """The user's graph with each loss head replaced by its prediction, under the same name."""

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        op, attrs = node.op, node.attrs
        if op and op.name in _PREDICTIONS:
            name, attrs = _prediction(op.name, attrs)
            op, inputs = OPS[name], inputs[:1]
        if tuple(inputs) != node.inputs:
            node = Node(op, inputs, attrs, name=node.name, annotations=node.annotations)
        return node.outputs

    return rewritten(outputs, replace)


def _prediction(head: str, attrs: Attrs) -> tuple[str, Attrs]:
    if attrs.get("multi_output") or attrs.get("preserve_shape"):
        return "softmax", {"axis": 1 if attrs.get("multi_output") else -1}
    return _PREDICTIONS[head], {}
