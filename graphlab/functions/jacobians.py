"""Jacobians and Hessians, as derivatives along a batch of unit vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, cast

from graphlab.frontend import trees
from graphlab.functions.differentiated import Argnums, Differentiated
from graphlab.functions.staging import Staged, transformation
from graphlab.functions.tracing import Function
from graphlab.ir.graph import topological
from graphlab.ir.value import Value
from graphlab.passes.units import images_of_units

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
