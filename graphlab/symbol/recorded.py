"""A recording as a Symbol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab.errors import ArgumentTypeError, GradientError
from graphlab.frontend.operand import LITERAL_FAMILIES
from graphlab.ir.compute import Tensor
from graphlab.ir.graph import Entry, Node
from graphlab.ir.op import Op
from graphlab.ir.registry import OPS
from graphlab.ir.value import Attrs
from graphlab.ndarray import tape
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation.filled import scalar
from graphlab.symbol.symbol import NumpySymbol, Symbol


def get_symbol(x: NDArray) -> Symbol:
    """The recorded ops that led to `x`. The arrays that they read become var0, var1 and so on."""
    if not isinstance(x, NDArray):
        raise ArgumentTypeError(f"get_symbol takes an NDArray, not {type(x).__name__}")
    head = x._followable()
    if getattr(head, "history", None) is None:
        raise GradientError("get_symbol: this array is not part of a recording")
    builder = _Builder()
    for record in tape.records_behind([head]):
        builder.add(record)
    return (NumpySymbol if x._numpy else Symbol)([builder.entry(head)])


def _with_scalar(record: tape.Record) -> tuple[Op, Tensor, Attrs] | None:
    """MXNet's call for classic arithmetic with a number, which was recorded as an operand."""
    for family in LITERAL_FAMILIES:
        if record.recipe.op is family.broadcast:
            lhs, rhs = record.inputs
            if isinstance(rhs, tape.Literal):
                return family.with_scalar, lhs, {"scalar": rhs.data.item()}
            if isinstance(lhs, tape.Literal):
                return family.after_scalar, rhs, {"scalar": lhs.data.item()}
    return None


class _Builder:
    def __init__(self) -> None:
        self._entries: dict[Any, Entry] = {}
        self._variables = self._nodes = 0

    def entry(self, tensor: Tensor) -> Entry:
        key = tensor.history or tensor
        if key in self._entries:
            return self._entries[key]
        if isinstance(tensor, tape.Literal):
            (entry,) = self._node(scalar, [], {"value": tensor.data.item(), "dtype": tensor.dtype})
        elif isinstance(key, tuple):
            raise GradientError(f"get_symbol: {key[0].recipe.op.title} holds a constant array")
        else:
            entry = Node(None, name=f"var{self._variables}").outputs[0]
            self._variables += 1
        self._entries[key] = entry
        return entry

    def add(self, record: tape.Record) -> None:
        recipe = record.recipe
        if call := _with_scalar(record):
            (result,) = self._node(call[0], [self.entry(call[1])], call[2])
            self._entries[record, recipe.outputs[0]] = result
            return
        values = dict(enumerate(map(self.entry, record.inputs)))
        whole = self._node(recipe.op, list(values.values()), recipe.attrs)
        # A recorded gradient also reads values from inside a composite.
        for op, inputs, attrs, outputs in recipe.calls:
            if op and op.name in OPS and all(number in values for number in inputs):
                part = Node(
                    op,
                    [values[n] for n in inputs],
                    attrs,
                    name=f"{whole[0].node.name}_{outputs[0]}",
                )
                values.update(zip(outputs, part.outputs, strict=True))
        values.update(zip(recipe.outputs, whole, strict=True))
        self._entries.update(((record, number), entry) for number, entry in values.items())

    def _node(self, op: Op, inputs: Sequence[Entry], attrs: Attrs) -> Sequence[Entry]:
        if OPS.get(op.name) is not op:
            raise GradientError(f"get_symbol: {op.title} is not an op that a symbol can hold")
        given = {
            k: v
            for k, v in attrs.items()
            if k not in op.signature.defaults or v is not op.signature.defaults[k]
        }
        self._nodes += 1
        return Node(op, inputs, given, name=f"node_{self._nodes - 1}").outputs
