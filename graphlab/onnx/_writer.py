"""From `Tensor`s to ONNX's protocol buffers."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import graphlab
from graphlab.errors import MXNetError
from graphlab.ir.graph import UniqueNames, post_order
from graphlab.onnx._tensor import CONSTANT, INPUT, PARAMETER, REFUSED, Call, Tensor

OPSET = 18
"""The version of ONNX's operator set that exported models use."""
_IR_VERSION = 8  # the oldest that has this operator set, so that old runtimes load the file
_MAX_BYTES = 2**31 - 1


def library() -> Any:
    """The package `onnx`."""
    try:
        return importlib.import_module("onnx")
    except ImportError:
        raise MXNetError("export to ONNX needs graphlab's extra 'onnx'") from None


class _Graph:
    """Collects nodes and initializers, of which equal ones are written once."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self.onnx = library()
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._names: dict[Call, list[str]] = {}
        self._written: dict[Any, list[str]] = {}
        self.fresh = UniqueNames(reserved, "_", 1)

    def name(self, x: Tensor) -> str:
        return self._names[x.call][x.index]

    def add(self, call: Call) -> None:
        inputs, value = list(map(self.name, call.inputs)), call.attrs.get("value")
        if call.kind in (INPUT, PARAMETER):
            key: Any = call.attrs["name"]
        elif value is not None:
            key = value.dtype, value.shape, value.tobytes()
        else:
            key = call if call.kind.startswith("Random") else (call.kind, repr(call.attrs), *inputs)
        if key not in self._written:
            self._written[key] = self._write(call, inputs)
        self._names[call] = self._written[key]

    def _write(self, call: Call, inputs: list[str]) -> list[str]:
        stem = f"{call.origin.name}/{call.kind}"
        names = [call.attrs.get("name") or self.fresh(stem) for _ in range(call.count)]
        if call.kind in (PARAMETER, CONSTANT):
            self.initializers.append(self.onnx.numpy_helper.from_array(call.attrs["value"], *names))
        elif call.kind != INPUT:
            attrs = {
                key: self._code(value) if isinstance(value, np.dtype) else value
                for key, value in call.attrs.items()
            }
            self.nodes.append(
                self.onnx.helper.make_node(call.kind, inputs, names, names[0], **attrs)
            )
        return names

    def _code(self, dtype: np.dtype[Any]) -> Any:
        return self.onnx.helper.np_dtype_to_tensor_dtype(dtype)

    def declare(self, name: str, x: Tensor) -> Any:
        shape = [size if isinstance(size, int) else str(size) for size in x.shape]
        return self.onnx.helper.make_tensor_value_info(name, self._code(x.dtype), shape)


def write_model(inputs: Mapping[str, Tensor], outputs: Sequence[tuple[str, Tensor]]) -> Any:
    """The `ModelProto` that computes the named outputs."""
    calls = post_order([x.call for _, x in outputs], lambda call: [x.call for x in call.inputs])
    refused = {c.origin.title: c.origin for c in reversed(calls) if c.kind == REFUSED}
    if refused:
        listed = ", ".join(str(origin) for _, origin in sorted(refused.items()))
        raise MXNetError(f"ONNX (opset {OPSET}) cannot express these ops: {listed}")
    parameters = {c.attrs["name"]: c.attrs["value"] for c in calls if c.kind == PARAMETER}
    if sum(array.nbytes for array in parameters.values()) > _MAX_BYTES:
        raise MXNetError("the parameters exceed the 2 GiB that one ONNX file can hold")

    graph = _Graph([*inputs, *parameters])
    helper, results = graph.onnx.helper, [(graph.fresh(name), x) for name, x in outputs]
    for call in calls:
        graph.add(call)
    nodes = graph.nodes + [helper.make_node("Identity", [graph.name(x)], [n]) for n, x in results]
    declared = [[graph.declare(*pair) for pair in pairs] for pairs in (inputs.items(), results)]
    return helper.make_model(
        helper.make_graph(nodes, results[0][0], *declared, graph.initializers),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="graphlab",
        producer_version=graphlab.__version__,
    )
