"""Loops on arrays, and the ops that MXNet keeps under `contrib`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as _np

from graphlab.errors import DTypeError, ShapeError, within
from graphlab.frontend import loops as _loops
from graphlab.frontend import trees as _trees
from graphlab.frontend.namespace import generated
from graphlab.ir import dtypes as _dtypes
from graphlab.ir.subgraph import cut
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin
from graphlab.ndarray import state as _state
from graphlab.ndarray.dispatch import common_context as _common_context
from graphlab.ndarray.dispatch import is_traced_number as _is_traced_number
from graphlab.ndarray.ndarray import NDArray
from graphlab.ndarray.ndarray import ndarray as _ndarray
from graphlab.ops.control import foreach as _control
from graphlab.ops.control import scan as _scan
from graphlab.ops.shape import joining as _joining

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_contrib import *

_NUMPY = _np.ndarray | _np.number | _np.bool_


def foreach(
    body: Callable[..., Any], data: Any, init_states: Any, name: str | None = None
) -> tuple[Any, Any]:
    call = _loops.LoopCall(NDArray, body, data, init_states, _converter(data, init_states))
    lengths = {array.shape[:1] for array in call.data}
    if len(lengths) > 1 or () in lengths:
        shapes = ", ".join(str(array.shape) for array in call.data)
        raise ShapeError(f"foreach: all data must have the same first axis, but there are {shapes}")
    # As in MXNet, the rows of a classic vector have shape (1,).
    call.data = [x if x._numpy or x.ndim > 1 else x.expand_dims(1) for x in call.data]
    trace = _state.current_trace.get()
    if trace:
        origin = Origin("foreach", name) if name else trace.origin_here("foreach")
        return call.result(_traced(call, trace, origin))
    if lengths == {(0,)}:
        raise ShapeError("foreach: without any step, only a traced or symbolic loop has a result")
    states, steps = call.states, []
    for rows in zip(*map(_rows, call.data), strict=True):
        outputs, updated = call.step(rows, states)
        _check_states(call.states, updated)
        states = updated
        steps.append(outputs)
    stacks = [type(rows[0])._call(_joining.stack, *rows) for rows in zip(*steps, strict=True)]
    return call.result(stacks + states)


def _converter(*operands: Any) -> Callable[[Any], Any]:
    """Makes `mx.np` arrays of NumPy arrays, and of numbers, as precise as the operands."""
    leaves: list[Any] = []
    _trees.flatten(operands, leaves)
    arrays = [x for x in leaves if isinstance(x, NDArray)]
    leaves = [x for x in leaves if not _is_traced_number(x)]
    dtypes = [_np.dtype(x.dtype) for x in leaves if isinstance(x, NDArray | _NUMPY)]
    floats = [_dtypes.real_dtype(dtype) for dtype in dtypes if _dtypes.is_inexact(dtype)]
    float_type = _np.result_type(*floats) if floats else _state.default_float()
    ctx = _common_context(arrays)

    def convert(leaf: Any) -> Any:
        if _is_traced_number(leaf):
            return leaf.astype(_np.result_type(float_type, leaf._python_zero()))
        if not isinstance(leaf, _NUMPY | int | float | complex):
            return leaf
        is_weak = type(leaf) in (float, complex)
        with ctx:
            data = _np.asarray(leaf, _np.result_type(float_type, leaf) if is_weak else None)
            return _ndarray._coerce(data)

    return convert


def _check_states(states: list[NDArray], updated: list[NDArray]) -> None:
    for old, new in zip(states, updated, strict=True):
        if (old.shape, old.dtype) != (new.shape, new.dtype):
            error = ShapeError if old.shape != new.shape else DTypeError
            raise error(f"foreach: the body turns a state that is {_type(old)} into {_type(new)}")


def _type(array: NDArray) -> str:
    return f"{array._value.dtype} {array.shape}"


def _rows(array: NDArray) -> list[NDArray]:
    rows = array._call(_control.unstack, array, count=len(array))
    return rows if isinstance(rows, list) else [rows]


def _traced(call: _loops.LoopCall, trace: _state.Trace, origin: Origin) -> list[NDArray]:
    """Trace the body once, into a scan."""
    arrays, first_key = call.data + call.states, len(trace.keys)
    data, states = ([trace.entry(x._followable()) for x in xs] for xs in (call.data, call.states))
    inputs = [*map(_scan.row_of, data), *map(_scan.like, states)]
    wrapped = [type(x)(entry, x.context) for x, entry in zip(arrays, inputs, strict=True)]
    outputs, updated = call.step(wrapped[: len(data)], wrapped[len(data) :])
    _check_states(call.states, updated)
    results, keys = outputs + updated, trace.keys[first_key:]
    heads = [trace.entry(array._followable()) for array in results]
    graph, closed = cut([*keys, *inputs], heads, _scan.like)
    counts = {"num_data": len(keys) + len(data), "num_states": len(states)}
    with Tracer(differentiable=True):
        step_keys = [_control.key_per_step(key, data[0].shape[0]) for key in keys]
    attrs = {"body": graph, **counts, "num_stacked": len(outputs), "reverse": False}
    with within(origin):
        values = trace.call(_scan.scan, [*step_keys, *data, *states, *closed], attrs, origin)
    return [type(x)(value, x.context) for x, value in zip(results, values, strict=False)]


def _predicate(name: str) -> Callable[[NDArray], NDArray]:
    def test(data: NDArray) -> Any:
        return getattr(data.as_np_ndarray(), name)().astype(data.dtype).as_nd_ndarray()

    test.__doc__ = f"NumPy's `{name}`, as 1 and 0 in the dtype of `data`."
    return test


isnan, isinf, isfinite = map(_predicate, ("isnan", "isinf", "isfinite"))
foreach.__doc__ = _loops.DOC
__getattr__, __dir__ = generated(
    globals(), NDArray, "contrib.", own=["foreach", "isfinite", "isinf", "isnan"]
)
