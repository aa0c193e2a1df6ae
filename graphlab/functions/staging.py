"""`mx.jit`: trace a function once for each kind of arguments, and run the compiled graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from graphlab.context import activate, array_module, current_context, to_device, to_host
from graphlab.errors import ArgumentTypeError, DTypeError, LinAlgError
from graphlab.frontend import trees
from graphlab.functions.graphs import Compiled, as_composite, bound
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Req, Tensor
from graphlab.ir.dtypes import FLOAT32, FLOAT64, DType, as_dtype, is_inexact, real_dtype
from graphlab.ir.graph import (
    Entry,
    bulk_allocation,
    is_constant,
    topological,
    typed_variable,
    types_of,
)
from graphlab.ir.recipe import Recipe
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.value import TensorType, Value
from graphlab.ndarray import keys, state, tape
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.symbol.executor import Executor

Function = Callable[..., Any]

_NUMPY = (np.ndarray, np.number, np.bool_)
_NUMBERS = (float, complex)
_TRACED = (NDArray, *_NUMPY, *_NUMBERS)
"""Any other argument is static: it reaches the function as it is, and is part of the cache key."""


def jit(f: Function) -> Function:
    """`f`, traced into a graph and compiled, once for each set of shapes, dtypes and train mode.

    Arguments and results may be nested dicts, lists and tuples. Arrays and Python floats are
    traced; ints, bools, strings and other hashable values are passed as they are. The results
    are NumPy arrays, unless an argument is one of graphlab's. What `f` closes over is fixed when
    it is traced, and its side effects happen only then.
    """
    return f if getattr(f, "_staged", None) is f else stage(f, f, "jit")


def stage(body: Function, f: Function, name: str, *, inf_on_failure: bool = False) -> Function:
    """Compile `body`, which the transformation called `name` has made from the user's `f`."""
    if not callable(f):
        raise ArgumentTypeError(f"mx.{name} takes a function, not {type(f).__name__}")
    title = f"{name}({getattr(f, '__name__', 'f')})"
    cache: Cache[_Specialized] = Cache(64)

    @functools.wraps(f, updated=())
    def staged(*args: Any, **kwargs: Any) -> Any:
        if trace := state.current_trace.get():
            if inf_on_failure:
                raise ArgumentTypeError(f"{title}: only the outermost function can take on_failure")
            return _inline(body, (args, kwargs), trace)
        ctx = current_context()
        parts = [state.is_training(), is_np_shape(), ctx.device_type, ctx.device_id]
        values: list[Any] = []
        _describe(args, parts, values)
        if kwargs:
            parts.append(...)
            _describe((kwargs,), parts, values)
        key = tuple(parts)
        try:
            special = cache.get(key)
        except TypeError as error:
            raise ArgumentTypeError(f"{title} takes arrays and hashable values: {error}") from None
        if special is None:
            special = cache.put(key, _Specialized(body, title, (args, kwargs)))
        try:
            return special.run(values)
        except LinAlgError:
            if not inf_on_failure:
                raise
            return special.failure()

    staged._staged, staged._body = staged, body  # type: ignore[attr-defined]
    return staged


def as_executor(f: Function, /, *args: Any, **kwargs: Any) -> Executor:
    """The graph that `mx.jit(f)` runs for these arguments, as an Executor to draw and inspect.

    Its outputs are the arrays that `f` returns. Its arguments are bound to copies of those of `f`,
    and of the arrays that `f` closes over. It has no backward pass: pass `mx.grad(f)` to see that.
    """
    body, values = cast(Any, jit(f))._body, list[Any]()
    _describe((args, kwargs), [], values)
    return _Specialized(body, "as_executor", (args, kwargs)).executor(values)


def _describe(items: Iterable[Any], key: list[Any], values: list[Any]) -> None:
    """Append all that selects a trace to `key`, and what is traced to `values`, in one sweep."""
    for x in items:
        kind = type(x)
        if kind is np.ndarray:
            key += kind, x.shape, x.dtype
        elif isinstance(x, NDArray):
            value, ctx = x._value, x.context
            key += kind, value.shape, value.dtype, ctx.device_type, ctx.device_id
        elif isinstance(x, trees.CONTAINERS):
            key += kind, tuple(x) if isinstance(x, dict) else len(x)
            _describe(x.values() if isinstance(x, dict) else x, key, values)
            continue
        elif isinstance(x, _NUMPY):
            key += kind, x.shape, x.dtype
        elif isinstance(x, _NUMBERS):
            key.append(kind)
        else:
            key += kind, x
            continue
        values.append(x)


def _own_dtype(leaf: Any) -> DType | None:
    if isinstance(leaf, NDArray):
        return as_dtype(leaf.dtype)
    if isinstance(leaf, np.ma.MaskedArray):
        raise DTypeError("a masked array would lose its mask: pass its `filled` form")
    return as_dtype(leaf.dtype.newbyteorder("=")) if isinstance(leaf, _NUMPY) else None


def _widest_float(leaves: Sequence[Any], default: DType) -> DType:
    dtypes = [dtype for dtype in map(_own_dtype, leaves) if dtype is not None and is_inexact(dtype)]
    if dtypes:
        return real_dtype(np.result_type(*dtypes))
    return FLOAT64 if any(isinstance(leaf, _NUMBERS) for leaf in leaves) else default


def _dtype(leaf: Any, float_type: DType) -> DType:
    """A Python number takes the precision of the arrays beside it."""
    dtype = _own_dtype(leaf)
    return np.result_type(float_type, leaf) if dtype is None else dtype


def as_array(leaf: Any, trace: state.Trace) -> Any:
    """A traced array that the callee may change freely, or the leaf itself if it is static."""
    if isinstance(leaf, NDArray):
        return type(leaf)(trace.entry(leaf._followable()), leaf.context)
    if not isinstance(leaf, _TRACED):
        return leaf
    data = np.asarray(leaf, _dtype(leaf, trace.float_type))
    return ndarray(trace.entry(Tensor(data)), current_context())


def _inline(body: Function, arguments: Any, trace: state.Trace) -> Any:
    """Inside another traced function, the body becomes part of that one's graph."""
    leaves: list[Any] = []
    structure, outer = trees.flatten(arguments, leaves), trace.float_type
    arrays = [leaf for leaf in leaves if isinstance(leaf, (NDArray, *_NUMPY))]
    trace.float_type = _widest_float(arrays, outer)
    try:
        args, kwargs = trees.unflatten(structure, (as_array(leaf, trace) for leaf in leaves))
        return body(*args, **kwargs)
    finally:
        trace.float_type = outer


def _argument_names(structure: trees.Structure) -> list[str]:
    """A name for each leaf of the pair (args, kwargs)."""
    (_, _, args), kwargs = cast(Any, structure)[2]
    roots = [(child, f"arg{position}") for position, child in enumerate(args)]
    return [name for root in (*roots, (kwargs, "kwargs")) for name in trees.paths(*root)]


class _Specialized:
    """A function's graph for one kind of arguments, which are the pair (args, kwargs)."""

    def __init__(self, body: Function, title: str, arguments: Any) -> None:
        leaves: list[Any] = []
        structure = trees.flatten(arguments, leaves)
        if any(isinstance(leaf, Value) for leaf in leaves):
            raise ArgumentTypeError(f"{title} cannot be called inside an op's definition")
        arrays = [leaf for leaf in leaves if isinstance(leaf, NDArray)]
        self._title, self._ctx = title, common_context(arrays)
        positions = [i for i, leaf in enumerate(leaves) if isinstance(leaf, _TRACED)]
        self._to_numpy = bool(positions) and not arrays
        trace = state.Trace(_widest_float(leaves, FLOAT32))
        self._inputs, traced = [], list(leaves)
        names = _argument_names(structure)
        for position in positions:
            leaf = leaves[position]
            type_ = TensorType(getattr(leaf, "shape", ()), _dtype(leaf, trace.float_type))
            self._inputs.append(typed_variable(names[position], type_))
            kind = type(leaf) if isinstance(leaf, NDArray) else ndarray
            traced[position] = kind(self._inputs[-1], self._ctx)

        results: list[Any] = []
        with trace, self._ctx, bulk_allocation():
            args, kwargs = trees.unflatten(structure, iter(traced))
            self._structure = trees.flatten(body(*args, **kwargs), results)
            results = [as_array(result, trace) for result in results]
        self._assemble = trees.assembler(self._structure)
        self._key_count = len(trace.keys)
        self._inputs += trace.keys
        self._outputs: list[Entry] = [x._value for x in results if isinstance(x, NDArray)]
        self._kinds = list(enumerate(type(x) for x in results if isinstance(x, NDArray)))
        self._static = [(i, x) for i, x in enumerate(results) if not isinstance(x, NDArray)]
        leaves_used = {node.outputs[0] for node in topological(self._outputs) if node.op is None}
        if not all(map(is_constant, leaves_used.difference(self._inputs))):
            raise ArgumentTypeError(f"{title}: {state.ESCAPED}")

    @functools.cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self._ctx, self._inputs, self._outputs, [Req.kWriteTo] * len(self._outputs))

    @functools.cached_property
    def _recipe(self) -> Recipe:
        op = as_composite(self._title, self._inputs, self._outputs)
        return Recipe(op, types_of(self._inputs), {}, self._ctx)

    def run(self, values: list[Any]) -> Any:
        """The results for the traced arguments."""
        ctx = self._ctx
        if self._key_count:
            values += [keys.draw_key(ctx) for _ in range(self._key_count)]
        if not self._to_numpy:
            if state.is_recording() and any(getattr(x, "_is_followed", False) for x in values):
                return self._packed(self._record(values))
            values = [x._data if isinstance(x, NDArray) else x for x in values]
        if ctx.device_type == "cpu":
            return self._packed(self._compiled.run(values))
        with activate(ctx):
            return self._packed(self._compiled.run([to_device(ctx, x) for x in values]))

    def executor(self, values: list[Any]) -> Executor:
        """The graph, bound to the traced arguments."""
        values = values + [keys.draw_key(self._ctx) for _ in range(self._key_count)]
        data = [to_host(x._data) if isinstance(x, NDArray) else x for x in values]
        return bound(self._ctx, dict(zip(self._inputs, data, strict=True)), self._outputs)

    def _record(self, values: Sequence[Any]) -> list[Tensor]:
        """Run the graph op by op, so that autograd has the values in between."""
        xp = array_module(self._ctx)
        with activate(self._ctx):
            tensors = [
                x._followable() if isinstance(x, NDArray) else Tensor(xp.array(x, entry.dtype))
                for x, entry in zip(values, self._inputs, strict=True)
            ]
        return tape.run(self._recipe, tensors, record=True, share=False)

    def failure(self) -> Any:
        """The result ((value, aux), gradients) or (value, gradients), for a point that failed."""
        assert self._structure
        count = trees.count_leaves(self._structure[2][1])
        fills = [np.inf] + [np.nan] * (len(self._outputs) - count - 1) + [0] * count
        results = [
            np.full(entry.sizes, fill if is_inexact(entry.dtype) else 0, entry.dtype)
            for entry, fill in zip(self._outputs, fills, strict=True)
        ]
        return self._packed([to_device(self._ctx, result) for result in results])

    def _packed(self, results: list[Any]) -> Any:
        if not self._to_numpy:
            results = [kind(results[i], self._ctx) for i, kind in self._kinds]
        elif self._ctx.device_type != "cpu":
            results = list(map(to_host, results))
        for position, value in self._static:
            results.insert(position, value)
        return self._assemble(results)
