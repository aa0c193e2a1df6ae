"""From the user's graph to ONNX ops, by running composites until a rule applies."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from graphlab.errors import MXNetError, ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Dim, Shape
from graphlab.ir.dtypes import INT64, DType
from graphlab.ir.graph import Entry, Node, rewritten
from graphlab.ir.lowering import Pointwise
from graphlab.ir.op import Op
from graphlab.ir.registry import OPS
from graphlab.ir.value import Attrs, Mode, Origin, Value, as_values
from graphlab.onnx import _layers, _primitives, _recurrent
from graphlab.onnx._elementwise import evaluate, translate
from graphlab.onnx._tensor import (
    INPUT,
    PARAMETER,
    REFUSED,
    Inexpressible,
    Tensor,
    constant,
    convert,
    emit,
    typed,
)
from graphlab.ops.creation.filled import number
from graphlab.passes.infer import ShapeInference, TypeInference

_RULES = _primitives.RULES | _layers.RULES | {"RNN": _recurrent.rnn}
_BROADCAST_NAMES = {"plus": "add", "minus": "sub"}


class _Translator(Mode):
    """Turns op calls into ONNX nodes."""

    def __init__(self) -> None:
        self.sizes: dict[str, Value] = {}

    def measure(self, inputs: Sequence[Value]) -> None:
        """Read each named size off an axis of an input."""
        axes = [(x, axis, size) for x in inputs for axis, size in enumerate(x.shape)]
        for whole_axes_only in (True, False):
            for x, axis, size in axes:
                unknown = dims.names_in(size).difference(self.sizes)
                if len(unknown) != 1 or not isinstance(size, Dim):
                    continue
                (name,) = unknown
                line = dims.split_linear(size, name)
                if line and (line == (1, 0) or not whole_axes_only):
                    length = emit("Gather", emit("Shape", x), constant(axis))
                    known = {**self.sizes, "_length": typed(length, (), INT64)}
                    solved = (dims.named("_length") - line[1]) // line[0]
                    self.sizes[name] = evaluate(solved, known)

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        if any(x.dtype.kind == "c" for x in inputs):
            raise Inexpressible
        result = _RULES[op.name](*inputs, **attrs) if op.name in _RULES else None
        if result is None and op.body:
            return as_values(op.body(*inputs, **attrs))
        if isinstance(result, tuple):
            return result
        type_, *_ = op.infer(inputs, attrs)
        if type_.dtype.kind == "c":
            raise Inexpressible
        return [typed(self._generic(op, inputs, attrs) if result is None else result, *type_)]

    def _generic(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Value:
        if op.name == "_gl_scalar":
            return self._scalar(**attrs)
        if not isinstance(op.lowering, Pointwise):
            raise Inexpressible
        if op.is_builtin and isinstance(attrs.get("scalar"), Dim):
            stem = op.name.removeprefix("_").removesuffix("_scalar")
            order, stem = -1 if stem[0] == "r" else 1, stem.removeprefix("r")
            operands = inputs[0], self._scalar(attrs["scalar"], inputs[0].dtype)
            return OPS[f"broadcast_{_BROADCAST_NAMES.get(stem, stem)}"](*operands[::order])
        return translate(functools.partial(op.lowering.formula, **attrs), *inputs)

    def _scalar(self, value: Any, dtype: DType) -> Value:
        if not isinstance(value, Dim):
            with np.errstate(over="ignore"):
                return constant(number(value, dtype), dtype)
        if missing := value.names.difference(self.sizes):
            named = ", ".join(sorted(filter(dims.is_user_name, missing))) or "all of its sizes"
            raise ShapeError(f"no axis of an input gives a value to {named}")
        return typed(convert(evaluate(value, self.sizes), dtype), (), dtype)


def translate_graph(
    outputs: Sequence[Entry],
    shapes: ShapeInference,
    dtypes: TypeInference,
    parameters: Mapping[str, np.ndarray[Any, Any]],
) -> tuple[dict[str, Tensor], list[Tensor]]:
    """The inputs by name, and the outputs. What ONNX cannot express becomes a `REFUSED` call."""
    translator = _Translator()

    def like(value: Value, entry: Entry) -> Tensor:
        return typed(value, cast(Shape, shapes.shape(entry)), dtypes.facts[entry])

    def variable(name: str) -> Tensor:
        kind = PARAMETER if name in parameters else INPUT
        return like(emit(kind, name=name, value=parameters.get(name)), shapes.variable(name))

    def replace(node: Node, inputs: list[Value]) -> Sequence[Value]:
        if node.op is None:
            return [variables[node.name]]
        translator.origin, attrs = Origin(node.op.title, node.name), shapes.final_attrs(node)
        try:
            return translator.apply(node.op, inputs, attrs)
        except Inexpressible:
            return [like(emit(REFUSED, *inputs), entry) for entry in node.outputs]
        except MXNetError as error:
            raise error._within(node) from None

    with translator:
        variables = {name: variable(name) for name in shapes.variables}
        inputs = {name: x for name, x in variables.items() if name not in parameters}
        translator.origin = Origin("", "size")
        translator.measure(list(inputs.values()))
        return inputs, cast(list[Tensor], rewritten(outputs, replace))
