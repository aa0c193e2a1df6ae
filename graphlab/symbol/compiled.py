"""The user's graph, compiled for one set of arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from graphlab.context import Buffer, Context, activate, allocate, array_module, assign
from graphlab.executor.guarded import make_program
from graphlab.executor.places import Store
from graphlab.executor.program import Budget
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, bulk_allocation, typed_variable
from graphlab.ir.shape_mode import PartialShape, is_np_shape, np_shape
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.keys import draw_key
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation import zeros_like
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.passes.recognize import cotangents


@dataclass(frozen=True)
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
    """A program, and the copies that connect it to arrays which it cannot use directly."""

    def __init__(
        self,
        graph: Graph,
        arrays: Mapping[str, NDArray],
        grads: Mapping[str, NDArray],
        reqs: Mapping[str, Req],
        is_train: bool,
        taps: Sequence[Entry] = (),
        outputs: Sequence[NDArray] = (),
        budget: Budget | None = None,
    ) -> None:
        """Values in `taps` are kept, in `tapped`. Without `outputs`, new arrays are made."""
        self._ctx = graph.ctx
        self._before: list[tuple[Buffer, Buffer]] = []
        self._after: list[tuple[Store, Store]] = []
        with np_shape(graph.numpy_shapes), bulk_allocation():
            shapes, dtypes = graph.infer(arrays)
            effects = Effects(is_train)
            typed = expand(graph.outputs, shapes, dtypes, concrete=True, effects=effects)
            self.depends_on_mode = any(node.op and node.op.variant for node in shapes.nodes)
            self._keys = {key: allocate(graph.ctx, key.sizes, key.dtype) for key in effects.keys}
            # Auxiliary states change only once the whole forward pass has succeeded.
            self._updates = [
                (arrays[old.node.name], Store(new, allocate(graph.ctx, new.sizes, new.dtype)))
                for old, new in effects.updates.items()
                if old.node.op is None
            ]
            variables = {n: typed[shapes.variable(n)] for n in shapes.variables}
            results = [typed[entry] for entry in graph.outputs]
            self.outputs = list(outputs) or [graph.zeros(e.shape, e.dtype) for e in results]
            self.tapped = {e: graph.zeros(typed[e].shape, typed[e].dtype) for e in taps}
            kept = [*zip(graph.outputs, self.outputs, strict=True), *self.tapped.items()]
            self.heads = [allocate(graph.ctx, entry.sizes, entry.dtype) for entry in results]
            seeds = [typed_variable("head", TensorType(e.shape, e.dtype)) for e in results]
            wanted = {name: variables[name] for name in grads if reqs[name] is not Req.kNullOp}
            found = gradients(results, seeds, list(wanted.values()))

            self._forward_writes = [array._value.version for _, array in kept]
            self._backward_writes = [grads[name]._value.version for name in wanted]
            # Backward may repeat a forward step, which must then see the states as they were.
            changing = {old.node.name for old in effects.updates if budget and not old.node.op}
            inputs = {
                variables[name]: self._readable(array._data, changes=name in changing)
                for name, array in arrays.items()
            }
            stores = [Store(g, grads[n]._data, reqs[n]) for n, g in zip(wanted, found, strict=True)]
            crowded = _overlapping([*inputs.values(), *(store.buffer for store in stores)])
            self.program = make_program(
                graph.ctx,
                inputs | self._keys | dict(zip(seeds, self.heads, strict=True)),
                [Store(typed[entry], array._data) for entry, array in kept]
                + [store for _, store in self._updates],
                [self._writable(s, i in crowded) for i, s in enumerate(stores, len(inputs))],
                budget,
            )

    def forward(self) -> None:
        for source, dense in self._before:
            assign(dense, source)
        for version in self._forward_writes:
            version[0] += 1
        for key in self._keys.values():
            assign(key, draw_key(self._ctx))
        self.program.forward()
        for state, store in self._updates:
            assign(state._data, store.buffer)
            state._value.version[0] += 1

    def backward(self) -> None:
        for version in self._backward_writes:
            version[0] += 1
        self.program.backward()
        for private, (_, buffer, req) in self._after:
            with activate(self._ctx):
                buffer[...] = buffer + private.buffer if req is Req.kAddTo else private.buffer

    def _readable(self, buffer: Buffer, *, changes: bool) -> Buffer:
        if _is_plain(buffer) and not changes:
            return buffer
        self._before.append((buffer, allocate(self._ctx, buffer.shape, buffer.dtype)))
        return self._before[-1][1]

    def _writable(self, store: Store, crowded: bool) -> Store:
        if _is_plain(store.buffer) and not crowded:
            return store
        private = Store(store.entry, allocate(self._ctx, store.entry.sizes, store.entry.dtype))
        self._after.append((private, store))
        return private


def gradients(results: list[Entry], seeds: list[Entry], wanted: list[Entry]) -> list[Entry]:
    with Tracer(differentiable=True):
        found = cotangents(zip(results, seeds, strict=True), wanted) if wanted else []
        pairs = zip(found, wanted, strict=True)
        return [cast(Entry, zeros_like(x) if grad is None else grad) for grad, x in pairs]


def _is_plain(buffer: Buffer) -> bool:
    return bool(buffer.flags.c_contiguous and getattr(buffer.flags, "aligned", True))


def _overlapping(buffers: Sequence[Buffer]) -> set[int]:
    """The positions of the contiguous buffers that share memory with another."""
    spans = sorted(
        (b.ctypes.data if isinstance(b, np.ndarray) else b.data.ptr, b.nbytes, position)
        for position, b in enumerate(buffers)
        if b.nbytes and b.flags.c_contiguous
    )
    found: set[int] = set()
    end, owner = 0, 0
    for start, size, position in spans:
        if start < end:
            found |= {owner, position}
        end, owner = max((end, owner), (start + size, position))
    return found
