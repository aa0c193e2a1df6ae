"""The per-thread switches between MXNet's classic conventions and NumPy's, as decorators."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from graphlab.context import setting
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.shape_mode import is_np_shape, np_shape, set_np_shape

__all__ = [
    "is_np_array",
    "is_np_shape",
    "np_array",
    "np_shape",
    "reset_np",
    "set_np",
    "set_np_shape",
    "use_np",
    "use_np_array",
    "use_np_shape",
]

_T = TypeVar("_T")
_numpy_arrays = ContextVar("np_array", default=False)


def is_np_array() -> bool:
    """Whether this thread has asked for `mx.np` arrays, through `set_np` or `use_np`."""
    return _numpy_arrays.get()


@contextlib.contextmanager
def np_array(active: bool = True) -> Iterator[None]:
    """A scope in which `is_np_array()` is `active`."""
    with setting(_numpy_arrays, bool(active)):
        yield


def set_np(shape: bool = True, array: bool = True) -> None:
    """Switch this thread to NumPy's shape conventions. `mx.np` works without it too."""
    if array and not shape:
        raise ArgumentError("set_np: NumPy's arrays need NumPy's shapes, so array needs shape")
    set_np_shape(shape)
    _numpy_arrays.set(bool(array))


def reset_np() -> None:
    """Undo `set_np`."""
    set_np(shape=False, array=False)


def _within(scope: Callable[[], Any], target: _T) -> _T:
    if not callable(target):
        raise ArgumentTypeError(f"only a function or a class can be decorated, not {target!r}")
    if not inspect.isclass(target):
        return cast(_T, scope()(target))
    for name, member in list(vars(target).items()):
        if isinstance(member, staticmethod | classmethod):
            setattr(target, name, type(member)(scope()(member.__func__)))
        elif isinstance(member, property) and member.fget:
            setattr(target, name, member.getter(scope()(member.fget)))
        elif inspect.isfunction(member):
            setattr(target, name, scope()(member))
    return cast(_T, target)


def use_np_shape(func: _T) -> _T:
    """Decorate a function, or every method of a class, to run under `np_shape(True)`."""
    return _within(np_shape, func)


def use_np_array(func: _T) -> _T:
    """Decorate a function, or every method of a class, to run under `np_array(True)`."""
    return _within(np_array, func)


def use_np(func: _T) -> _T:
    """Decorate a function, or every method of a class, to run as if after `set_np()`."""
    return use_np_shape(use_np_array(func))
