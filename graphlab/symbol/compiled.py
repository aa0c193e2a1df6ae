"""The user's graph, compiled for one set of shapes and dtypes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphlab.context import Context, allocate, array_module
from graphlab.executor.compile import compile_job, forward_job, with_backward
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, bulk_allocation
from graphlab.ir.shape_mode import PartialShape, is_np_shape, np_shape
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.symbol.arguments import output_name


@dataclass(eq=False, repr=False)
class Graph:
    """What stays the same when an executor is bound again to other sizes."""

    ctx: Context
    outputs: Sequence[Entry]
    array_class: type[NDArray]
    numpy_shapes: bool
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Values for the named sizes that no argument has."""
    memory_limit: int | None = None
    inferred: list[tuple[ShapeInference, TypeInference]] = field(default_factory=list)
    """What `simple_bind` has found out already, for the first compilation to take."""

    @staticmethod
    def on(ctx: Context | None, outputs: Sequence[Entry], array_class: type[NDArray]) -> Graph:
        ctx = common_context([], ctx)
        array_module(ctx)  # a missing device is reported before any work is done
        return Graph(ctx, outputs, array_class, is_np_shape())

    def infer_shapes(self, given: Mapping[str, PartialShape], /, **sizes: int) -> ShapeInference:
        with np_shape(self.numpy_shapes), bulk_allocation():
            return ShapeInference(self.outputs, given, {**self.sizes, **sizes})

    def infer(self, arrays: Mapping[str, NDArray]) -> tuple[ShapeInference, TypeInference]:
        if self.inferred:
            return self.inferred.pop()
        shapes = self.infer_shapes({name: array.shape for name, array in arrays.items()})
        dtypes = {name: array._data.dtype for name, array in arrays.items()}
        return shapes, TypeInference(self.outputs, dtypes, default=True)

    def zeros(self, shape: Any, dtype: Any) -> NDArray:
        return self.array_class(allocate(self.ctx, shape, np.dtype(dtype), zeroed=True), self.ctx)


class Compiled:
    """The program for the types of some arrays, in one mode. It holds none of those arrays.

    Its operands are the `variables`, the `keys`, the `results`, the new values of the `updated`
    states, a head for each output, and the gradients of the `wanted` variables.
    """

    def __init__(
        self,
        graph: Graph,
        arrays: Mapping[str, NDArray],
        wanted: Mapping[str, Req],
        taps: Sequence[Entry],
        *,
        is_train: bool,
    ) -> None:
        """The values in `taps` are results too."""
        self.wanted, self._kept = wanted, [*graph.outputs, *taps]
        with np_shape(graph.numpy_shapes), bulk_allocation():
            shapes, dtypes = graph.infer(arrays)
            effects = Effects(is_train)
            typed = expand(graph.outputs, shapes, dtypes, concrete=True, effects=effects)
            self.depends_on_mode = any(node.op and node.op.effects.variant for node in shapes.nodes)
            self.variables = {name: typed[shapes.variable(name)] for name in shapes.variables}
            self.keys, self.results = list(effects.keys), [typed[entry] for entry in self._kept]
            updates = {
                old.node.name: new for old, new in effects.updates.items() if not old.node.op
            }
            self.updated = list(updates)
            inputs, results = [*self.variables.values(), *self.keys], self.results
            self.job = with_backward(
                forward_job(graph.ctx, inputs, [*results, *updates.values()], graph.memory_limit),
                results[: len(graph.outputs)],
                {self.variables[name]: req for name, req in wanted.items()},
            )
            self.program = compile_job(self.job)
        read = {self.program.operands[position] for position in self.program.read_by_backward()}
        may_repeat = graph.memory_limit is not None
        self.read_after_update = {n for n in updates if may_repeat or self.variables[n] in read}
        """The states that backward must see as they were before forward updated them."""

    def describe_operand(self, position: int) -> str:
        """An argument or a result, for a message."""
        if position < len(self.variables):
            return f"the argument {list(self.variables)[position]!r}"
        return f"the output {output_name(self._kept[position - len(self.job.inputs)])!r}"
