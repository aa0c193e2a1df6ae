"""Exception types. Each derives from `MXNetError`, and from the built-in class that fits."""

import contextlib
from collections.abc import Iterator
from typing import Self, TypeVar

import numpy as np

__all__ = [
    "AllocationError",
    "ArgumentError",
    "ArgumentTypeError",
    "AxisError",
    "DTypeError",
    "DeviceError",
    "DistributedError",
    "FormatError",
    "GradientError",
    "GradientWarning",
    "IndexingError",
    "LinAlgError",
    "MXNetError",
    "NonFiniteError",
    "NotImplementedForSymbol",
    "OutOfScopeError",
    "ShapeError",
]


_T = TypeVar("_T")


class MXNetError(RuntimeError):
    """The base of every graphlab error."""

    def _within(self, culprit: object) -> Self:
        """Put the user's op, node or file, if it is known, in front of the message."""
        if culprit is not None:
            self.args = (f"{culprit}: {self}",)
        return self


class ArgumentError(MXNetError, ValueError):
    """An argument has a value that cannot be used."""


class ArgumentTypeError(MXNetError, TypeError):
    """An argument is missing, unexpected or of the wrong kind."""


class ShapeError(MXNetError, ValueError):
    """Shapes contradict each other, or one that is needed is unknown."""


class AxisError(ShapeError, IndexError):
    """An axis is beyond the rank of its array."""


class DTypeError(MXNetError, TypeError, ValueError):
    """Element types contradict each other, or an op does not take one of them."""


class IndexingError(MXNetError, IndexError):
    """An index is out of range or malformed."""


class GradientError(MXNetError):
    """A derivative was asked for that cannot be given."""


class GradientWarning(RuntimeWarning, UserWarning):
    """Nothing raises it: a derivative is right, or an error. Programs may still filter it."""


class LinAlgError(MXNetError, np.linalg.LinAlgError):
    """A factorisation or a solve failed."""


class NonFiniteError(MXNetError, FloatingPointError):
    """A NaN or an inf appeared under `mx.debug_nans`."""


class FormatError(MXNetError, ValueError):
    """A saved graph or array is malformed."""


class DeviceError(MXNetError):
    """A device or a library that it needs is missing, or arrays on different devices were mixed."""


class DistributedError(MXNetError):
    """MPI is missing, another rank has failed, or the ranks disagree."""


class AllocationError(MXNetError, MemoryError):
    """An array does not fit in memory."""


class OutOfScopeError(MXNetError, NotImplementedError, AttributeError):
    """A part of MXNet was asked for that graphlab leaves out. To `hasattr`, it is absent."""


class NotImplementedForSymbol(MXNetError, TypeError, AttributeError):
    """Something that needs elements was asked of a Symbol."""


@contextlib.contextmanager
def within(culprit: object) -> Iterator[None]:
    """A scope whose errors name the user's op, node or file. Hot paths use a free `try`."""
    try:
        yield
    except MXNetError as error:
        error._within(culprit)
        raise


def one_of(label: str, value: _T, *choices: object) -> _T:
    """The value, if it is among the choices."""
    if value not in choices:
        *others, last = map(repr, choices)
        raise ArgumentError(f"{label} must be {', '.join(others)} or {last}, not {value!r}")
    return value
