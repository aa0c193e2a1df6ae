"""The decorators of these functions, and the steps that they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from graphlab.errors import ArgumentTypeError
from graphlab.frontend.operand import POLYMORPHIC, Operand
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.shape_rules import chosen_axes
from graphlab.ops.pointwise import unary

Kind: TypeAlias = type[Operand]
_F = TypeVar("_F", bound=Callable[..., Any])


def exported_as(path: str, doc: str | None = None) -> Callable[[_F], _F]:
    """Enter a function under this path. One of a family gets its `doc` here."""

    def enter(function: _F) -> _F:
        function.__doc__ = doc or function.__doc__
        POLYMORPHIC[path] = function
        return function

    return enter


def exported(function: _F) -> _F:
    return exported_as(f"np.{function.__name__}")(function)


def np_call(kind: Kind, function: str, /, *args: Any, **kwargs: Any) -> Any:
    return kind._function(FUNCTIONS[f"np.{function}"])(*args, **kwargs)


def as_operand(kind: Kind, x: Any) -> Any:
    if x is None:
        raise ArgumentTypeError(f"an input must be {kind._noun}, not None")
    return kind._operand(unary.copy, x, ())


def shape_of(name: str, x: Any) -> tuple[int, ...]:
    if not hasattr(x, "shape"):
        raise ArgumentTypeError(f"np.{name} needs the shape of its input, which a Symbol lacks")
    return tuple(x.shape)


def on_device(device: Any, x: Any) -> Any:
    return x if device is None else x.as_in_context(device)


def as_array(kind: Kind, x: Any) -> Any:
    if not hasattr(x := as_operand(kind, x), "shape"):
        raise ArgumentTypeError("this function is for arrays, as it needs the shape of its input")
    return x


def floating(x: Any) -> Any:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def axes_of(x: Any, axis: Any) -> tuple[int, ...]:
    return chosen_axes(None if axis is None else np.ravel(axis).tolist(), x.ndim)
