"""Defaults for tests, and scopes that change the process for a while."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphlab import context
from graphlab.context import Context
from graphlab.errors import ArgumentTypeError
from graphlab.ir.dtypes import ALL_TYPES, DType, is_inexact, real_dtype


def default_context() -> Context:
    """The device on which tests run, which is `mx.current_context()`."""
    return context.current_context()


def list_gpus() -> range:
    """The numbers of the GPUs that can be used."""
    return range(context.num_gpus())


def set_default_context(ctx: Context) -> None:
    """Make `ctx` the default device of this thread, outside any `with ctx:`."""
    if not isinstance(ctx, Context):
        raise ArgumentTypeError(f"ctx must be a Context such as mx.cpu(), not {ctx!r}")
    context.set_default(ctx)


def default_dtype() -> type[np.float32]:
    """The dtype of test arrays."""
    return np.float32


def _by_dtype(half: float, single: float, double: float) -> dict[DType, float]:
    by_size = {2: half, 4: single, 8: double}
    return {t: by_size[real_dtype(t).itemsize] if is_inexact(t) else 0 for t in ALL_TYPES}


def default_rtols() -> dict[DType, float]:
    """The relative tolerance for each dtype, as in MXNet."""
    return _by_dtype(1e-2, 1e-4, 1e-5)


def default_atols() -> dict[DType, float]:
    """The absolute tolerance for each dtype, as in MXNet."""
    return _by_dtype(1e-1, 1e-3, 1e-20)


def default_numeric_eps() -> dict[DType, float]:
    """The step of a finite difference for each dtype: powers of two, which add exactly."""
    return {dtype: step for dtype, step in _by_dtype(2**-6, 2**-9, 2**-14).items() if step}


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """A scope or decorator that sets environment variables: a name and a value, or a dict.

    The value None removes a variable.
    """
    if len(args) != 2 and not (len(args) == 1 and isinstance(args[0], Mapping)):
        raise ArgumentTypeError("environment takes a name and a value, or a dict of them")
    changes = {args[0]: args[1]} if len(args) == 2 else args[0]
    previous = {name: os.environ.get(name) for name in changes}
    try:
        _update_environment(changes)
        yield
    finally:
        _update_environment(previous)


def _update_environment(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """A scope in which what Python or native code writes to standard error is lost."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink, contextlib.redirect_stderr(sink):
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
