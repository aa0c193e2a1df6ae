"""Gradients, Jacobians and Hessians of functions of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, cast

from graphlab.errors import one_of
from graphlab.frontend import trees
from graphlab.functions.differentiated import Argnums, Differentiated, read_argnums
from graphlab.functions.staging import Staged, transformation
from graphlab.functions.tracing import Function
from graphlab.ir.graph import topological
from graphlab.ir.value import Value
from graphlab.passes.units import images_of_units


@transformation
def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The compiled gradient of `f`, whose result is one real number, by its argument `argnums`.

    The gradient is nested like that argument; a tuple of positions gives a tuple of gradients.
    With `has_aux`, f returns (value, anything), and this function (gradient, anything).
    """

    def body(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated("grad", f, argnums, (args, kwargs), has_aux=has_aux)
        return call.with_aux(call.gradient())

    return Staged(body, f, "grad")


@transformation
def value_and_grad(
    f: Function,
    argnums: Argnums = 0,
    has_aux: bool = False,
    *,
    on_failure: Literal["raise", "inf"] = "raise",
) -> Function:
    """Like `grad`, but the function gives (value, gradient), or ((value, aux), gradient).

    With `on_failure="inf"`, a point at which f raises `LinAlgError` gives +inf and a gradient of
    zero, from which a line search backs away. The arrays in aux are then NaN, or 0 if integer.
    """
    one_of("on_failure", on_failure, "raise", "inf")

    def body(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated("value_and_grad", f, argnums, (args, kwargs), has_aux=has_aux)
        return call.with_aux(call.like_result(call.outputs)), call.gradient()

    return Staged(body, f, "value_and_grad", inf_on_failure=on_failure == "inf")


@transformation
def hvp(f: Function, argnums: Argnums = 0) -> Function:
    """The compiled product of the Hessian of `f` with a vector, which never forms the Hessian.

    The vector is one more argument, right after the last that is differentiated, and is nested
    like the gradient: `hvp(f)(x, v, *rest)`, as SciPy's `hessp` is called.
    """

    def gradient(*args: Any, **kwargs: Any) -> Any:
        return Differentiated("hvp", f, argnums, (args, kwargs)).gradient()

    def body(*args: Any, **kwargs: Any) -> Any:
        at = max(read_argnums("hvp (besides the vector)", argnums, len(args) - 1)) + 1
        call = Differentiated("hvp", gradient, argnums, ((*args[:at], *args[at + 1 :]), kwargs))
        seeds = call.directions(args[at], "the vector")
        with call.tracer:
            return call.like_arguments(call.pull_back(seeds))

    return Staged(body, f, "hvp")


_Mode = Literal["forward", "reverse", "cheaper"]

_TALL = 2
"""A Jacobian with over this many rows per column is cheaper by columns."""


@transformation
def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The compiled Jacobian of `f`, whose shape is the result's followed by the argument's.

    For a nested result, each of its arrays gives a Jacobian that is nested like the argument.
    It is computed by rows or by columns, whichever is cheaper.
    """
    return _jacobian("jacobian", f, f, argnums, has_aux, "cheaper")


@transformation
def jacrev(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """`jacobian` by rows, in reverse mode. The result must be real."""
    return _jacobian("jacrev", f, f, argnums, has_aux, "reverse")


@transformation
def jacfwd(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """`jacobian` by columns, in forward mode. The argument must be real."""
    return _jacobian("jacfwd", f, f, argnums, has_aux, "forward")


@transformation
def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The compiled Hessian of `f`, whose axes are the result's and then twice the argument's."""

    def gradient(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated("hessian", f, argnums, (args, kwargs), has_aux=has_aux)
        is_number = call.result_structure is None and call.outputs[0].size == 1
        return call.with_aux(call.gradient() if is_number else _nested(call, "cheaper"))

    return _jacobian("hessian", gradient, f, argnums, has_aux, "reverse")


def _jacobian(
    name: str, f: Function, user: Function, argnums: Argnums, has_aux: bool, mode: _Mode
) -> Function:
    """As derivatives along a batch of unit vectors."""

    def body(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated(name, f, argnums, (args, kwargs), has_aux=has_aux)
        return call.with_aux(_nested(call, mode))

    return Staged(body, user, name)


def _nested(call: Differentiated, mode: _Mode) -> Any:
    rows = map(call.like_arguments, _blocks(call, mode))
    return trees.unflatten(call.result_structure, rows)


def _blocks(call: Differentiated, mode: _Mode) -> list[list[Value]]:
    """For each output, its Jacobian by each input."""
    inputs, outputs = call.inputs, call.outputs
    if mode == "forward":
        call.require_real(inputs, "the argument")
    else:
        call.require_real(outputs, "what is differentiated")
    if not inputs or not outputs:
        return [[] for _ in outputs]
    with call.tracer:
        if mode == "reverse" or (mode == "cheaper" and not _suits_columns(call)):
            return images_of_units(outputs, partial(call.pull_back, selecting=True))
        columns = images_of_units(inputs, partial(call.push_forward, selecting=True))
        return [
            [_rotated(images[i], x.ndim) for x, images in zip(inputs, columns, strict=True)]
            for i in range(len(outputs))
        ]


def _suits_columns(call: Differentiated) -> bool:
    """A loss head has no forward derivative."""
    ops = {node.op for node in topological(call.outputs) if node.op}
    only_reverse = (op.derivative.convention and not op.derivative.is_zero for op in ops)
    is_tall = _size(call.outputs) > _TALL * _size(call.inputs)
    return is_tall and all(x.dtype.kind == "f" for x in call.inputs) and not any(only_reverse)


def _size(values: Sequence[Value]) -> int:
    return sum(cast(int, value.size) for value in values)


def _rotated(x: Value, count: int) -> Value:
    """The first `count` axes moved to the end."""
    return x.transpose([*range(count, x.ndim), *range(count)])
