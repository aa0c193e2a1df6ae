"""A Python function as a graph, and its arguments and results as that graph's operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from graphlab.context import Buffer, assign, copy_of, current_context, to_device, to_host
from graphlab.errors import ArgumentTypeError
from graphlab.frontend import trees
from graphlab.functions.outside import snapshot_of
from graphlab.ir.compute import Tensor, tick
from graphlab.ir.dtypes import FLOAT32, FLOAT64, DType, as_dtype, is_inexact, real_dtype
from graphlab.ir.graph import Entry, bulk_allocation, is_constant, typed_variable
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType, Value
from graphlab.ndarray import keys, state
from graphlab.ndarray.calls import Callee
from graphlab.ndarray.conversion import refuse_masked
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ndarray.numbers import Number

Function = Callable[..., Any]

NUMPY = (np.ndarray, np.number, np.bool_)
NUMBERS = (float, complex)
_TRACED = (NDArray, *NUMPY, *NUMBERS)
"""Any other argument is static: it reaches the function as it is, and selects the trace."""


def as_array(leaf: Any, trace: state.Trace) -> Any:
    """A traced array that the callee may change freely, or the leaf itself if it is static."""
    if isinstance(leaf, NDArray):
        return type(leaf)(trace.entry(leaf._followable()), leaf.context)
    if not isinstance(leaf, _TRACED):
        return leaf
    return _kind(leaf)(trace.entry(Tensor(np.asarray(leaf, _dtype(leaf)))), current_context())


def inline(body: Function, arguments: Any, trace: state.Trace) -> Any:
    """Inside another traced function, the body becomes part of that one's graph."""
    leaves: list[Any] = []
    structure, outer = trees.flatten(arguments, leaves), trace.float_type
    trace.float_type = _widest_float(leaves, outer)
    try:
        args, kwargs = trees.unflatten(structure, (as_array(leaf, trace) for leaf in leaves))
        return body(*args, **kwargs)
    finally:
        trace.float_type = outer


class Traced:
    """The graph of `body` for one kind of arguments, which are the pair (args, kwargs).

    Its inputs are the traced arguments, random keys, and the arrays that it has captured. Its
    outputs are the `results`, and then the new values of auxiliary states.
    """

    def __init__(
        self,
        body: Function,
        f: Function,
        title: str,
        arguments: Any,
        *,
        folds_constants: bool = True,
    ) -> None:
        leaves: list[Any] = []
        structure = trees.flatten(arguments, leaves)
        if any(isinstance(leaf, Value) for leaf in leaves):
            raise ArgumentTypeError(f"{title} cannot be called inside an op's definition")
        arrays = [leaf for leaf in leaves if isinstance(leaf, NDArray)]
        self.ctx, inputs, traced = common_context(arrays), [], []
        for leaf, name in zip(leaves, argument_names(structure), strict=True):
            if isinstance(leaf, _TRACED):
                type_ = TensorType(getattr(leaf, "shape", ()), _dtype(leaf))
                inputs.append(typed_variable(name, type_))
                leaf = _kind(leaf)(inputs[-1], self.ctx)
            traced.append(leaf)
        self._dtypes, self._to_numpy = [x.dtype for x in inputs], bool(inputs) and not arrays

        self.outside = snapshot_of(f, [body, *(x for x in leaves if not isinstance(x, _TRACED))])
        outer = {x._value: x for x in self.outside.arrays if not x._is_traced}
        before = {value: value.version[0] for value in outer}
        has_numbers = any(isinstance(leaf, NUMBERS) for leaf in leaves)
        float_type = _widest_float(leaves, FLOAT64 if has_numbers else FLOAT32)
        trace = state.Trace(float_type, outer, folds_constants=folds_constants)
        results: list[Any] = []

        def call() -> None:
            args, kwargs = trees.unflatten(structure, iter(traced))
            self._structure = trees.flatten(body(*args, **kwargs), results)
            results[:] = [as_array(result, trace) for result in results]

        with self.ctx, bulk_allocation():
            trace.run(call)
        if trace.has_changed_a_captured_array():
            raise ArgumentTypeError(
                f"{title} writes to an array from outside after using it: return the new value"
            )
        self._watch(trace.read, before)
        self._describe_results(results)
        self._key_count, self._captured = len(trace.keys), list(trace.captured.values())
        inputs += [*trace.keys, *trace.captured]
        updates = {inputs.index(old): new for old, new in trace.updates.items() if old in inputs}
        self._updated = list(updates)
        self.graph = Subgraph(inputs, [*self.results, *updates.values()])
        others = self.graph.nodes[len(inputs) :]
        if not all(is_constant(node.outputs[0]) for node in others if node.op is None):
            raise ArgumentTypeError(f"{title}: {state.ESCAPED}")

    def _watch(self, read: dict[int, list[int]], before: dict[Tensor, int]) -> None:
        """The graph holds the elements of some arrays, so they must not change."""
        seen = {id(value.version): version for value, version in before.items()}
        for key, version in read.items():
            self.outside.watch_value(version.copy, [seen.get(key, version[0])])
        for value in before:  # whose memory may be shared with another library's array
            is_shared = isinstance(value.data, np.ndarray) and value.data.base is not None
            if is_shared and id(value.version) in read:
                self.outside.watch_elements(value.data)

    def _describe_results(self, results: list[Any]) -> None:
        arrays = [x for x in results if isinstance(x, NDArray)]
        self.results: list[Entry] = [x._value for x in arrays]
        self._kinds = list(enumerate(ndarray if x._is_number else type(x) for x in arrays))
        self._static = [(i, x) for i, x in enumerate(results) if not isinstance(x, NDArray)]
        self._assemble = trees.assembler(self._structure)

    def buffers(self, values: list[Any]) -> list[Buffer]:
        """The graph's inputs, from the traced arguments."""
        ctx, dtypes = self.ctx, self._dtypes
        if not self._to_numpy:
            values = [x._data if isinstance(x, NDArray) else x for x in values]
        if ctx.device_type == "cpu":
            found = list(map(np.asarray, values, dtypes))
        else:
            found = [_on_gpu(ctx, x, dtype) for x, dtype in zip(values, dtypes, strict=True)]
        if self._key_count:
            found += [keys.draw_key(ctx) for _ in range(self._key_count)]
        if self._captured:
            found += [to_device(ctx, value.data) for value in self._captured]
        return found

    def run(self, callee: Callee, values: list[Any]) -> Any:
        """The function's results for the traced arguments."""
        buffers = self.buffers(values)
        if state.is_recording() and (tensors := self._followed(values, buffers)):
            outputs: list[Any] = callee(tensors)
            if self._updated:
                self._update(values, [x.data for x in outputs[len(self.results) :]])
            return self._packed(outputs, to_numpy=False)
        outputs = callee.run(buffers)
        if self._updated:
            self._update(values, outputs[len(self.results) :])
        return self._packed(outputs, to_numpy=self._to_numpy)

    def _holders(self, values: list[Any]) -> list[Tensor | None]:
        """For each input of the graph, the value of ours that it comes from."""
        given = [x._followable() if isinstance(x, NDArray) else None for x in values]
        return given + [None] * self._key_count + self._captured

    def _followed(self, values: list[Any], buffers: list[Buffer]) -> list[Tensor] | None:
        """The inputs for the tape, if it follows any. It keeps copies of what it cannot watch."""
        holders = self._holders(values)
        if not [x for x in holders if x is not None and x.history is not None]:
            return None
        for position in self._updated:
            holders[position] = None
        if None not in holders:
            return cast(list[Tensor], holders)
        pairs = zip(holders, buffers, strict=True)
        return [Tensor(copy_of(data)) if x is None else x for x, data in pairs]

    def _update(self, values: list[Any], states: list[Buffer]) -> None:
        holders = self._holders(values)
        for position, new in zip(self._updated, states, strict=True):
            if (old := holders[position]) is not None:
                assign(old.data, new)
                old.version[0] = tick()

    def failure(self) -> Any:
        """The result ((value, aux), gradients) or (value, gradients), for a point that failed."""
        assert self._structure
        count = trees.count_leaves(self._structure[2][1])
        fills = [np.inf] + [np.nan] * (len(self.results) - count - 1) + [0] * count
        results = [
            np.full(entry.sizes, fill if is_inexact(entry.dtype) else 0, entry.dtype)
            for entry, fill in zip(self.results, fills, strict=True)
        ]
        on_device = [to_device(self.ctx, result) for result in results]
        return self._packed(on_device, to_numpy=self._to_numpy)

    def _packed(self, outputs: list[Any], *, to_numpy: bool) -> Any:
        if not to_numpy:
            outputs = [kind(outputs[i], self.ctx) for i, kind in self._kinds]
        elif self.ctx.device_type != "cpu":
            outputs = list(map(to_host, outputs))
        for position, value in self._static:
            outputs.insert(position, value)
        return self._assemble(outputs)


def _on_gpu(ctx: Any, x: Any, dtype: DType) -> Buffer:
    return to_device(ctx, np.asarray(x, dtype) if isinstance(x, (*NUMPY, *NUMBERS)) else x)


def _kind(leaf: Any) -> type[NDArray]:
    if isinstance(leaf, NDArray):
        return type(leaf)
    return ndarray if isinstance(leaf, NUMPY) else Number


def _dtype(leaf: Any) -> DType:
    refuse_masked("a traced function", leaf)
    dtype = np.result_type(leaf) if isinstance(leaf, NUMBERS) else np.dtype(leaf.dtype)
    return as_dtype(dtype.newbyteorder("="))


def _widest_float(leaves: Sequence[Any], default: DType) -> DType:
    """Among the arrays, apart from those that stand for Python's numbers."""
    arrays = [x for x in leaves if isinstance(x, _TRACED) and _kind(x) is not Number]
    dtypes = list(filter(is_inexact, map(_dtype, arrays)))
    return real_dtype(np.result_type(*dtypes)) if dtypes else default


def argument_names(structure: trees.Structure) -> list[str]:
    """A name for each leaf of the pair (args, kwargs)."""
    (_, _, args), kwargs = cast(Any, structure)[2]
    roots = [(child, f"arg{position}") for position, child in enumerate(args)]
    return [name for root in (*roots, (kwargs, "kwargs")) for name in trees.paths(*root)]
