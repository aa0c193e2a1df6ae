"""Functions with a gradient that is written by hand, in terms of arrays."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from graphlab.context import Buffer, copy_of, setting
from graphlab.errors import ArgumentTypeError, GradientError
from graphlab.frontend.operand import Operand
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.declare import transient
from graphlab.ir.graph import Entry, types_of
from graphlab.ir.lowering import Expansion, Interpreted
from graphlab.ir.recipe import Recipe
from graphlab.ir.value import TensorType, Value, current_mode
from graphlab.ndarray import state, tape
from graphlab.ndarray.autograd.scopes import pause
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.ndarray.own_rules import Definition, call_with_rule
from graphlab.ops.creation.filled import zeros_like


class NeedsArrays(ArgumentTypeError):
    """A Function was given symbols, which cannot hold its backward."""


class Function:
    """Subclass this with `forward` and `backward`, and call an instance on arrays.

    Under autograd it has a first derivative only. In a traced function it is a `mx.custom_vjp`.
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
        if any(isinstance(x, Operand) and not isinstance(x, NDArray) for x in inputs):
            raise NeedsArrays(f"{name} takes arrays, not symbols")
        _require_arrays(inputs, f"{name} takes arrays; give anything else to its constructor")
        followed = any(x._is_followed for x in inputs)
        if followed and (trace := state.current_trace.get()):
            return self._traced(inputs, trace)
        values = [x._followable() for x in inputs] if followed else []
        with pause(state.is_training()):
            result = self.forward(*inputs)
        if not followed:
            return result
        outputs = self._outputs(result)
        values += [y._value for y in outputs]
        attrs = {
            "types": tuple(types_of(values[len(inputs) :])),
            "call": _Call(self, inputs, outputs),
        }
        ctx = common_context([*inputs, *outputs])
        joined = tape.run(Recipe(_join, types_of(values), attrs, ctx), values, True, share=False)
        return _like(result, joined)

    def _traced(self, inputs: Sequence[NDArray], trace: state.Trace) -> Any:
        results = []

        def forward(entries: Sequence[Entry]) -> list[Entry]:
            results.append(self.forward(*_like(inputs, entries)))
            return [trace.entry(y._followable()) for y in self._outputs(results[0])]

        def backward(entries: Sequence[Entry], heads: Sequence[Entry]) -> list[Entry]:
            grads = self._gradients(_like(self._outputs(results[0]), heads), len(entries))
            pairs = zip(grads, _like(inputs, entries), strict=True)
            found = [x._call(zeros_like, x) if dx is None else dx for dx, x in pairs]
            return [trace.entry(dx._followable()) for dx in found]

        entries, name = [trace.entry(x._followable()) for x in inputs], type(self).__name__
        values, _ = call_with_rule(name, object(), entries, Definition(forward, backward, False))
        return _like(results[0], values)

    def _outputs(self, result: Any) -> list[NDArray]:
        outputs, name = _listed(result), type(self).__name__
        _require_arrays(outputs, f"{name}.forward must return an array, or a tuple of them")
        return outputs

    def _gradients(self, heads: Sequence[NDArray], count: int) -> list[NDArray | None]:
        grads = _listed(self.backward(*(head.copy() for head in heads)))
        if len(grads) != count or not all(isinstance(x, NDArray | None) for x in grads):
            raise GradientError(f"{type(self).__name__}.backward must return {count} arrays")
        return grads


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def _like(arrays: Any, values: Sequence[Value]) -> Any:
    """An array of the same kind for each value, in a tuple if there may be several."""
    found = tuple(
        type(x)(value, x.context) for x, value in zip(_listed(arrays), values, strict=True)
    )
    return found if isinstance(arrays, list | tuple) else found[0]


def _require_arrays(items: Sequence[Any], message: str) -> None:
    if not all(isinstance(item, NDArray) for item in items):
        raise ArgumentTypeError(message)


class _Call:
    """A function as `forward` left it, so that one instance can be called many times."""

    def __init__(
        self, function: Function, inputs: Sequence[NDArray], outputs: Sequence[NDArray]
    ) -> None:
        self.name, self._function = type(function).__name__, function
        self._state = dict(vars(function))
        self._ctx, self._kinds = inputs[0].context, [type(y) for y in outputs]
        self._input_kinds = [type(x) for x in inputs]
        kept = (*function.saved_tensors, *self._state.values())
        tensors = [x._value for x in kept if isinstance(x, NDArray)]
        self._guards = [(x.version, x.version[0]) for x in tensors if isinstance(x, Tensor)]

    def backward(self, grads: Sequence[Value], inputs: Sequence[Value]) -> list[Value | None]:
        if any(version[0] != seen for version, seen in self._guards):
            raise GradientError(f"{self.name}: {tape.CHANGED}")
        vars(self._function).update(self._state)
        with self._user_code():
            heads = [kind(g, self._ctx) for kind, g in zip(self._kinds, grads, strict=True)]
            results = self._function._gradients(heads, len(inputs))
        return [None if x is None else x._value for x in results]

    def repeated(self, inputs: Sequence[Buffer]) -> tuple[_Call, list[NDArray]]:
        """The call of a copy of the function on other elements, and its outputs."""
        function, pairs = copy.copy(self._function), zip(self._input_kinds, inputs, strict=True)
        vars(function).update(self._state)
        with self._user_code():
            arrays = [kind(copy_of(x), self._ctx) for kind, x in pairs]
            outputs = function._outputs(function.forward(*arrays))
        return _Call(function, arrays, outputs), outputs

    @contextlib.contextmanager
    def _user_code(self) -> Iterator[None]:
        with setting(current_mode, None), self._ctx, pause(state.is_training()):
            yield


def _run_forward(*inputs: Buffer, types: Any, call: _Call) -> Any:
    results = tuple(y._data for y in call.repeated(inputs)[1])
    return results if len(results) > 1 else results[0]


def _run_backward(*data: Buffer, types: Sequence[Any], call: _Call, repeats: bool) -> Any:
    inputs, heads = data[: len(types)], data[len(types) :]
    call = call.repeated(inputs)[0] if repeats else call
    pairs = zip(call.backward(list(map(Tensor, heads)), inputs), inputs, strict=True)
    results = tuple(np.zeros_like(x) if dx is None else cast(Tensor, dx).data for dx, x in pairs)
    return results if len(results) > 1 else results[0]


# At a tie the tape becomes a graph, which may have to run at other points.
_forward, _backward = (
    transient("autograd.Function", run, Interpreted(), lambda *, types: types)
    for run in (_run_forward, _run_backward)
)
_forward.effects.stateful = _backward.effects.stateful = True


def _pass_on(*data: Value, types: Sequence[TensorType], call: Any) -> Sequence[Value]:
    return data[-len(types) :]


# Each gives its last inputs, which have these types, and exists for its gradient.
_join, _barrier = (
    transient("autograd.Function", _pass_on, Expansion(_pass_on), lambda *, types: types)
    for _ in range(2)
)


tape.REPLAYS[_join] = lambda *data, **attrs: _forward.all(*data[: -len(attrs["types"])], **attrs)
tape.REPLAYS[_backward] = lambda *data, **attrs: _backward.all(*data, **attrs | {"repeats": True})


@_join.gradients
def _join_gradient(
    needed: Sequence[bool], grad: Any, out: Any, *data: Value, types: Any, call: _Call
) -> list[Value | None]:
    count = len(types)
    given, inputs = grad if count > 1 else (grad,), data[:-count]
    grads = [zeros_like(y) if g is None else g for g, y in zip(given, data[-count:], strict=True)]
    if not isinstance(current_mode.get(), Eager):
        found = _backward.all(
            *inputs, *grads, types=tuple(types_of(inputs)), call=call, repeats=False
        )
        return [*found, *[None] * count]
    results = call.backward(grads, inputs)
    # What `backward` gives depends on the inputs and the head gradients in an unknown way.
    guarded = [
        _barrier(*inputs, *grads, result, types=tuple(types_of([result])), call=call.name)
        if need and result is not None
        else None
        for result, need in zip(results, needed, strict=False)
    ]
    return guarded + [None] * count


@_barrier.gradients
def _barrier_gradient(*_: Any, call: str) -> list[Value | None]:
    raise GradientError(f"{call} has no second derivative: declare it as an op, with mx.ops")
