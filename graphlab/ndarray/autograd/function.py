"""Functions with a gradient that is written by hand, in terms of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab.errors import ArgumentTypeError, GradientError
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.declare import transient
from graphlab.ir.graph import types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.recipe import Recipe
from graphlab.ir.value import Origin, Value, current_mode
from graphlab.ndarray import state, tape
from graphlab.ndarray.autograd.scopes import Scope
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation.filled import zeros_like


class Function:
    """Subclass this with `forward` and `backward`, and call an instance on arrays.

    It has a first derivative only. An op from `mx.ops` has one of every order.
    """

    saved_tensors: tuple[Any, ...] = ()

    def forward(self, *inputs: Any) -> Any:
        """The result, or a tuple of results. Nothing in here is recorded."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def backward(self, *output_grads: Any) -> Any:
        """The gradient of each input (None for zero), from that of each result."""
        raise NotImplementedError(f"{type(self).__name__} must define backward")

    def save_for_backward(self, *args: Any) -> None:
        """Keep arrays, which `backward` finds in `saved_tensors`."""
        self.saved_tensors = args

    def __call__(self, *inputs: NDArray) -> Any:
        name = type(self).__name__
        _require_arrays(inputs, f"{name} takes arrays; give anything else to its constructor")
        followed = any(x._is_followed for x in inputs)
        values = [x._followable() for x in inputs] if followed else []
        with Scope(recording=False, training=state.is_training()):
            result = self.forward(*inputs)
        if not followed:
            return result
        outputs = list(result) if isinstance(result, list | tuple) else [result]
        _require_arrays(outputs, f"{name}.forward must return an array, or a tuple of them")
        values += [y._value for y in outputs]
        attrs = {"count": len(outputs), "call": _Call(self, inputs, outputs)}
        ctx = common_context([*inputs, *outputs])
        joined: Sequence[Value]
        if trace := state.current_trace.get():
            joined = trace.call(_join, values, attrs, Origin(name))
        else:
            recipe = Recipe(_join, types_of(values), attrs, ctx)
            joined = tape.run(recipe, values, record=True, share=False)
        arrays = [type(y)(value, ctx) for y, value in zip(outputs, joined, strict=True)]
        return tuple(arrays) if isinstance(result, list | tuple) else arrays[0]


def _require_arrays(items: Sequence[Any], message: str) -> None:
    if not all(isinstance(item, NDArray) for item in items):
        raise ArgumentTypeError(message)


class _Call:
    """A function as `forward` left it, so that one instance can be called many times."""

    def __init__(
        self, function: Function, inputs: Sequence[NDArray], outputs: Sequence[NDArray]
    ) -> None:
        self.name, self._function = type(function).__name__, function
        self._state, self._trace = dict(vars(function)), state.current_trace.get()
        self._ctx, self._kinds = inputs[0].context, [type(y) for y in outputs]
        kept = (*function.saved_tensors, *self._state.values())
        tensors = [x._value for x in kept if isinstance(x, NDArray)]
        self._guards = [(x.version, x.version[0]) for x in tensors if isinstance(x, Tensor)]

    def backward(self, grads: Sequence[Value], inputs: Sequence[Value]) -> list[Value | None]:
        if self._trace is not state.current_trace.get() or (
            not self._trace and not isinstance(current_mode.get(), Eager)
        ):
            raise GradientError(
                f"{self.name} is a Function, which mx.grad can differentiate inside mx.jit, "
                "but autograd only outside it"
            )
        if not self._trace and any(version[0] != seen for version, seen in self._guards):
            raise GradientError(f"{self.name}: {tape.CHANGED}")
        vars(self._function).update(self._state)
        token = current_mode.set(None)
        try:
            with self._ctx, Scope(recording=False, training=state.is_training()):
                heads = [k(g, self._ctx).copy() for k, g in zip(self._kinds, grads, strict=True)]
                result = self._function.backward(*heads)
        finally:
            current_mode.reset(token)
        results = list(result) if isinstance(result, list | tuple) else [result]
        if len(results) != len(inputs) or not all(isinstance(x, NDArray | None) for x in results):
            raise GradientError(f"{self.name}.backward must return {len(inputs)} arrays")
        values = [None if x is None else x._value for x in results]
        return [self._trace.entry(x) if self._trace and x is not None else x for x in values]


def _pass_on(*data: Value, count: int, call: Any) -> Sequence[Value]:
    return data[-count:]


def _passing_on() -> Op:
    """An op that gives its last `count` inputs, and exists for its gradient."""

    def types(*data: Value, count: int) -> Any:
        return types_of(data[-count:])

    return transient("autograd.Function", _pass_on, Expansion(_pass_on), types)


_join, _barrier = _passing_on(), _passing_on()


@_join.gradients
def _join_gradient(
    needed: Sequence[bool], grad: Any, out: Any, *data: Value, count: int, call: _Call
) -> list[Value | None]:
    given, inputs = grad if count > 1 else (grad,), data[:-count]
    grads = [zeros_like(y) if g is None else g for g, y in zip(given, data[-count:], strict=True)]
    results = call.backward(grads, inputs)
    # What `backward` gives depends on the inputs and the head gradients in an unknown way.
    guarded = [
        _barrier(*inputs, *grads, result, count=1, call=call.name)
        if need and result is not None
        else None
        for result, need in zip(results, needed, strict=False)
    ]
    return guarded + [None] * count


@_barrier.gradients
def _barrier_gradient(*_: Any, call: str) -> list[Value | None]:
    raise GradientError(f"{call} has no second derivative: declare it as an op, with mx.ops")
