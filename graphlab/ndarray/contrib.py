"""Loops and branches on arrays, and the ops that MXNet keeps under `contrib`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as _np

from graphlab.errors import DTypeError, ShapeError
from graphlab.frontend import loops as _loops
from graphlab.frontend import trees as _trees
from graphlab.frontend.namespace import generated
from graphlab.ir import dtypes as _dtypes
from graphlab.ir.value import Origin
from graphlab.ndarray import control as _control
from graphlab.ndarray import state as _state
from graphlab.ndarray.dispatch import common_context as _common_context
from graphlab.ndarray.dispatch import is_traced_number as _is_traced_number
from graphlab.ndarray.ndarray import NDArray
from graphlab.ndarray.ndarray import ndarray as _ndarray
from graphlab.ops.control.foreach import unstack as _unstack
from graphlab.ops.creation.filled import zeros as _zeros
from graphlab.ops.shape import joining as _joining

if TYPE_CHECKING:
    from graphlab._stubs.ndarray_contrib import *

_NUMPY = _np.ndarray | _np.number | _np.bool_


def foreach(
    body: Callable[..., Any], data: Any, init_states: Any, name: str | None = None
) -> tuple[Any, Any]:
    call = _loops.ForeachCall(body, data, init_states, NDArray, _converter(data, init_states))
    lengths = {array.shape[:1] for array in call.data}
    if len(lengths) > 1 or () in lengths:
        shapes = ", ".join(str(array.shape) for array in call.data)
        raise ShapeError(f"foreach: all data must have the same first axis, but there are {shapes}")
    # As in MXNet, the rows of a classic vector have shape (1,).
    call.data = [x if x._numpy or x.ndim > 1 else x.expand_dims(1) for x in call.data]
    step = _checked("foreach", call)
    if trace := _state.current_trace.get():
        origin = Origin("foreach", name) if name else trace.origin_here("foreach")
        return call.result(
            _control.traced_scan(step, call.data, call.states, origin, len(call.data[0]))
        )
    if lengths == {(0,)}:
        raise ShapeError("foreach: without any step, only a traced or symbolic loop has a result")
    states, steps = call.states, []
    for rows in zip(*map(_rows, call.data), strict=True):
        outputs, states = step(rows, states)
        steps.append(outputs)
    return call.result([*map(_stacked, zip(*steps, strict=True)), *states])


def while_loop(
    cond: Callable[..., Any], func: Callable[..., Any], loop_vars: Any, max_iterations: Any = None
) -> tuple[Any, Any]:
    call = _loops.WhileCall(cond, func, loop_vars, max_iterations, NDArray, _converter(loop_vars))
    step = _checked("while_loop", call)
    if trace := _state.current_trace.get():
        origin = trace.origin_here("while_loop")
        return call.result(_control.traced_while(call.test, step, call.states, origin, call.limit))
    states, steps = call.states, list[Any]()
    while len(steps) < call.limit and _is_true("while_loop", call.test(states)):
        outputs, states = step([], states)
        if steps and len(outputs) != len(steps[0]):
            raise ShapeError("while_loop: each turn must have the same number of outputs")
        steps.append(outputs)
    stacks = [_padded(_stacked(rows), call.limit) for rows in zip(*steps, strict=True)]
    return call.result([*stacks, *states])


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    call = _loops.Call("cond", NDArray, _converter())
    flag = call.flag("pred", pred)
    if not (trace := _state.current_trace.get()):
        return then_func() if _is_true("cond", flag) else else_func()
    origin = trace.origin_here("cond")
    return call.result(_control.traced_cond(flag, lambda: call.arms(then_func, else_func), origin))


def _is_true(name: str, flag: NDArray) -> bool:
    if flag.size != 1:
        raise ShapeError(f"{name}: the condition must be one number, but has shape {flag.shape}")
    return bool(flag.asnumpy().item())


def _stacked(rows: Sequence[NDArray]) -> Any:
    return type(rows[0])._call(_joining.stack, *rows)


def _padded(stack: NDArray, length: int) -> Any:
    if length == len(stack):
        return stack
    shape = (length - len(stack), *stack.shape[1:])
    zeros = stack._call(_zeros, shape=shape, dtype=stack.dtype, ctx=stack.context)
    return stack._call(_joining.concat, stack, zeros, dim=0)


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


def _checked(name: str, call: _loops.LoopCall) -> Callable[[Any, Any], tuple[Any, Any]]:
    """The loop's step, with a check that the states keep their types."""

    def step(rows: Any, states: Any) -> tuple[Any, Any]:
        outputs, updated = call.step(rows, states)
        for old, new in zip(call.states, updated, strict=True):
            if (old.shape, old.dtype) != (new.shape, new.dtype):
                error = ShapeError if old.shape != new.shape else DTypeError
                raise error(
                    f"{name}: the body turns a state that is {_type(old)} into {_type(new)}"
                )
        return outputs, updated

    return step


def _type(array: NDArray) -> str:
    return f"{array._value.dtype} {array.shape}"


def _rows(array: NDArray) -> list[NDArray]:
    rows = array._call(_unstack, array, count=len(array))
    return rows if isinstance(rows, list) else [rows]


def _predicate(name: str) -> Callable[[NDArray], NDArray]:
    def test(data: NDArray) -> Any:
        return getattr(data.as_np_ndarray(), name)().astype(data.dtype).as_nd_ndarray()

    test.__doc__ = f"NumPy's `{name}`, as 1 and 0 in the dtype of `data`."
    return test


isnan, isinf, isfinite = map(_predicate, ("isnan", "isinf", "isfinite"))
foreach.__doc__, while_loop.__doc__, cond.__doc__ = _loops.FOREACH, _loops.WHILE_LOOP, _loops.COND
__getattr__, __dir__ = generated(
    globals(),
    NDArray,
    "contrib.",
    own=["cond", "foreach", "isfinite", "isinf", "isnan", "while_loop"],
)
