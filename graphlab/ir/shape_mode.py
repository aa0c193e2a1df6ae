"""The per-thread switch between MXNet's legacy shape conventions and NumPy's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeAlias

from graphlab.ir.dims import Shape, Size

PartialShape: TypeAlias = tuple[Size | None, ...] | None
"""None stands for an unknown size, or in place of the tuple for an unknown rank."""

numpy_shapes = ContextVar("np_shape", default=False)


def is_np_shape() -> bool:
    """Whether NumPy's shape conventions are on in this thread."""
    return numpy_shapes.get()


def set_np_shape(active: bool) -> bool:
    """Switch NumPy's shape conventions on or off, and return the previous setting."""
    previous = is_np_shape()
    numpy_shapes.set(bool(active))
    return previous


@contextlib.contextmanager
def np_shape(active: bool = True) -> Iterator[None]:
    """A scope in which shapes may be `()` or hold 0, and unknowns are written -1 and None.

    Outside it, 0 is an unknown size and `()` an unknown shape.
    """
    previous = set_np_shape(active)
    try:
        yield
    finally:
        set_np_shape(previous)


def read_unknowns(shape: PartialShape) -> PartialShape:
    """Turn the current convention's spelling of unknowns into None."""
    if shape is None or (not shape and not is_np_shape()):
        return None
    unknown = (-1,) if is_np_shape() else (0, -1)
    return tuple(None if size in unknown else size for size in shape)


def write_unknowns(shape: PartialShape) -> Shape | None:
    """The inverse of `read_unknowns`."""
    if shape is None:
        return None if is_np_shape() else ()
    unknown = -1 if is_np_shape() else 0
    return tuple(unknown if size is None else size for size in shape)
