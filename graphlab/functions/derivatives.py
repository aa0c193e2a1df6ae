"""Derivatives of functions of arrays. Each extends the graph that is being traced, so they nest."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, cast

from graphlab.context import Context
from graphlab.errors import ArgumentError, GradientError, ShapeError
from graphlab.frontend import trees
from graphlab.functions.rows import for_each
from graphlab.functions.staging import Staged, transformation
from graphlab.functions.tracing import Function, as_array
from graphlab.ir.dtypes import INT64, is_inexact
from graphlab.ir.graph import Entry, topological, typed_variable
from graphlab.ir.reverse import backpropagate
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, TensorType, Value
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import integer_range, ones_like, zeros_like
from graphlab.ops.pointwise import unary
from graphlab.ops.shape.views import narrow
from graphlab.passes.recognize import cotangents

Argnums = int | Sequence[int]
_LinearMap = Callable[[Sequence[Value]], list[Value]]

_TALL = 16
"""A Jacobian with over this many rows per column is computed by columns."""


@transformation
def grad(f: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """The compiled gradient of `f`, whose result is one real number, by its argument `argnums`.

    The gradient is nested like that argument; a tuple of positions gives a tuple of gradients.
    With `has_aux`, f returns (value, anything), and this function (gradient, anything).
    """

    def body(*args: Any, **kwargs: Any) -> Any:
        call = _Call("grad", f, argnums, has_aux, args, kwargs)
        return call.with_aux(call.nested(call.gradients()))

    return Staged(body, f, "grad")


@transformation
def value_and_grad(
    f: Function,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    on_failure: Literal["raise", "inf"] = "raise",
) -> Function:
    """Like `grad`, but the function gives (value, gradient), or ((value, aux), gradient).

    With `on_failure="inf"`, a point at which f raises `LinAlgError` gives +inf and a gradient of
    zero, from which a line search backs away. The arrays in aux are then NaN, or 0 if integer.
    """
    if on_failure not in ("raise", "inf"):
        raise ArgumentError(f"on_failure must be 'raise' or 'inf', not {on_failure!r}")

    def body(*args: Any, **kwargs: Any) -> Any:
        call = _Call("value_and_grad", f, argnums, has_aux, args, kwargs)
        gradients = call.gradients()
        return call.with_aux(call.outputs[0]), call.nested(gradients)

    return Staged(body, f, "value_and_grad", inf_on_failure=on_failure == "inf")


@transformation
def jacobian(f: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """The compiled Jacobian of `f`, whose shape is the result's followed by the argument's.

    For a nested result, each of its arrays gives a Jacobian that is nested like the argument.
    """
    return _jacobian("jacobian", f, f, argnums, has_aux)


@transformation
def hessian(f: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """The compiled Hessian of `f`, which is the Jacobian of its gradient."""

    def gradient(*args: Any, **kwargs: Any) -> Any:
        call = _Call("hessian", f, argnums, has_aux, args, kwargs)
        return call.with_aux(call.nested(call.gradients()))

    return _jacobian("hessian", gradient, f, argnums, has_aux)


@transformation
def hvp(f: Function, argnums: Argnums = 0) -> Function:
    """The compiled product of the Hessian of `f` with a vector, which never forms the Hessian.

    The vector is one more argument, right after the last that is differentiated, and is nested
    like the gradient: `hvp(f)(x, v, *rest)`, as SciPy's `hessp` is called.
    """

    def gradient(*args: Any, **kwargs: Any) -> Any:
        call = _Call("hvp", f, argnums, False, args, kwargs)
        return call.nested(call.gradients())

    def body(*args: Any, **kwargs: Any) -> Any:
        at = max(_positions("hvp (besides the vector)", argnums, len(args) - 1)) + 1
        call = _Call("hvp", gradient, argnums, False, (*args[:at], *args[at + 1 :]), kwargs)
        vectors = trees.leaves_like(call.argument_structure, args[at], "hvp: the vector")
        with call.tracer:
            seeds = list(map(_direction, call.outputs, vectors))
            return call.nested(call.pull_back(seeds))

    return Staged(body, f, "hvp")


def _direction(gradient: NDArray, vector: Any) -> Value:
    if not isinstance(vector, NDArray) or vector.shape != gradient.shape:
        given = vector.shape if isinstance(vector, NDArray) else repr(vector)
        raise ShapeError(f"hvp: the argument has shape {gradient.shape}, but the vector is {given}")
    value: Value = vector._value
    if value.dtype.kind == "c" and gradient._value.dtype.kind != "c":
        raise GradientError("hvp: a real argument cannot take a complex vector")
    return value.astype(gradient._value.dtype)


def _jacobian(name: str, f: Function, user: Function, argnums: Argnums, has_aux: bool) -> Function:
    def body(*args: Any, **kwargs: Any) -> Any:
        call = _Call(name, f, argnums, has_aux, args, kwargs)
        rows = map(call.nested, call.jacobians())
        return call.with_aux(trees.unflatten(call.result_structure, rows))

    return Staged(body, user, name)


def _positions(name: str, argnums: Argnums, count: int) -> list[int]:
    given = list(argnums) if isinstance(argnums, list | tuple) else [argnums]
    if not given or not all(isinstance(i, int) and -count <= i < count for i in given):
        raise ArgumentError(f"{name}: argnums is {argnums!r}, with {count} positional arguments")
    positions = [cast(int, i) % count for i in given]
    if len(set(positions)) < len(positions):
        raise ArgumentError(f"{name}: argnums names an argument twice in {argnums!r}")
    return positions


class _Call:
    """One traced call of a function, which can be differentiated by some of its arguments."""

    def __init__(
        self, name: str, f: Function, argnums: Argnums, has_aux: bool, args: Any, kwargs: Any
    ) -> None:
        self._name, self._has_aux = name, has_aux
        self.tracer = Tracer(differentiable=True)
        self.tracer.origin = Origin(name)
        positions, args = _positions(name, argnums, len(args)), list(args)
        self._arrays: list[NDArray] = []
        chosen = trees.flatten(tuple(args[i] for i in positions), self._arrays)
        assert chosen
        self.argument_structure = chosen if isinstance(argnums, list | tuple) else chosen[2][0]
        with self.tracer:
            # Copies, so that a use of the same array by another route counts as a constant.
            self._inputs = [cast(Entry, unary.copy(self._input(x))) for x in self._arrays]
        arguments = trees.unflatten(chosen, iter(self._wrapped(self._inputs)))
        for position, argument in zip(positions, arguments, strict=True):
            args[position] = argument

        result = f(*args, **kwargs)
        if has_aux:
            if not isinstance(result, list | tuple) or len(result) != 2:
                raise ArgumentError(f"{name}: with has_aux, the function must return a pair")
            result, self._aux = result
        leaves: list[Any] = []
        self.result_structure = trees.flatten(result, leaves)
        self.outputs = [as_array(leaf, state.require_trace()) for leaf in leaves]
        if others := [x for x in self.outputs if not isinstance(x, NDArray)]:
            raise GradientError(f"{name}: the function must return arrays, not {others[0]!r}")

    def _input(self, array: Any) -> Value:
        if not isinstance(array, NDArray) or not is_inexact(array._value.dtype):
            what = (
                f"an array of {array._value.dtype}" if isinstance(array, NDArray) else repr(array)
            )
            raise GradientError(f"{self._name}: {what} has no gradient: pass floats, such as 2.0")
        value: Value = array._value
        return value

    def _wrapped(self, values: Sequence[Value]) -> list[NDArray]:
        return [type(x)(value, x.context) for x, value in zip(self._arrays, values, strict=True)]

    def nested(self, values: Sequence[Value]) -> Any:
        """One value for each differentiated array, arranged like the arguments."""
        return trees.unflatten(self.argument_structure, iter(self._wrapped(values)))

    def with_aux(self, result: Any) -> Any:
        return (result, self._aux) if self._has_aux else result

    def pull_back(self, seeds: Sequence[Value], *, selecting: bool = False) -> list[Value]:
        """The cotangents of the inputs, from those of the outputs. Call it inside `tracer`."""
        pairs = zip([output._value for output in self.outputs], seeds, strict=True)
        found = zip(cotangents(pairs, self._inputs, selecting=selecting), self._inputs, strict=True)
        self.tracer.origin = Origin(self._name)
        return [zeros_like(x) if cotangent is None else cotangent for cotangent, x in found]

    def gradients(self) -> list[Value]:
        if self.result_structure is not None or self.outputs[0].size != 1:
            got = "a container" if self.result_structure else f"shape {self.outputs[0].shape}"
            raise GradientError(
                f"{self._name}: the function must return one number, not {got}; "
                "sum it, pass has_aux=True, or use mx.jacobian"
            )
        self._require_real_outputs()
        with self.tracer:
            return self.pull_back([ones_like(self.outputs[0]._value)])

    def jacobians(self) -> list[list[Value]]:
        """For each output, its Jacobian by each input."""
        self._require_real_outputs()
        inputs, outputs = self._inputs, [output._value for output in self.outputs]
        if not inputs or not outputs:
            return [[] for _ in outputs]
        ctx = self._arrays[0].context
        with self.tracer:
            if _size(outputs) > _TALL * _size(inputs) and (push := _push_forward(inputs, outputs)):
                columns = _stack_images(ctx, inputs, push)
                return [
                    [_rotated(row[i], x.ndim) for x, row in zip(inputs, columns, strict=True)]
                    for i in range(len(outputs))
                ]
            return _stack_images(ctx, outputs, partial(self.pull_back, selecting=True))

    def _require_real_outputs(self) -> None:
        for output in self.outputs:
            if output._value.dtype.kind != "f":
                raise GradientError(
                    f"{self._name}: what is differentiated must be real and floating, "
                    f"not {output._value.dtype}"
                )


def _size(values: Sequence[Value]) -> int:
    return sum(cast(int, value.size) for value in values)


def _rotated(x: Value, count: int) -> Value:
    """The first `count` axes moved to the end."""
    return x.transpose([*range(count, x.ndim), *range(count)])


def _stack_images(ctx: Context, like: Sequence[Value], linear: _LinearMap) -> list[list[Value]]:
    """What `linear` makes of each unit vector, stacked in the shape of each item of `like`."""
    *starts, total = itertools.accumulate([_size([x]) for x in like], initial=0)
    parts = list(zip(like, starts, strict=True))
    index = typed_variable("index", TensorType((), INT64))
    units = [
        integer_range(start=at, stop=at + x.size).equal(index).astype(x.dtype).reshape(x.shape)
        for x, at in parts
    ]
    images = cast(list[Entry], linear(units))
    stacks = for_each(ctx, index, integer_range(start=0, stop=total), images)
    return [
        [narrow(J, 0, at, x.size).reshape(x.shape + J.shape[1:]) for J in stacks] for x, at in parts
    ]


def _push_forward(inputs: Sequence[Entry], outputs: Sequence[Entry]) -> _LinearMap | None:
    """The map from directions to the outputs' rates, if it can be had by transposition.

    A reverse pass is linear in its seeds, so a second one over the first gives its transpose.
    That fails for a loss head, which ignores its seed, and for a rule that tests its seed,
    as those of svd and eigh do.
    """
    ops = {node.op for node in topological(outputs) if node.op}
    if any(op.derivative.convention and op is not block_grad for op in ops):
        return None
    if any(x.dtype.kind == "c" for x in inputs):
        return None
    seeds = [cast(Entry, zeros_like(y)) for y in outputs]
    pulled = cast(list[Entry | None], backpropagate(zip(outputs, seeds, strict=True), inputs))
    reached = set(seeds)
    for node in topological(entry for entry in pulled if entry is not None):
        if not reached.isdisjoint(node.inputs):
            reached.update(node.outputs)
    if not all(is_inexact(entry.dtype) for entry in reached):
        return None

    def push(directions: Sequence[Value]) -> list[Value]:
        pairs = [(p, v) for p, v in zip(pulled, directions, strict=True) if p is not None]
        found = zip(cotangents(pairs, seeds, selecting=True), seeds, strict=True)
        return [zero if rate is None else rate for rate, zero in found]

    try:
        push(inputs)
    except GradientError:  # an op has only a first derivative
        return None
    return push
