"""Op parameters. A parameter's annotation says how to read it, from Python or from JSON text."""

from __future__ import annotations

import ast
import contextlib
import inspect
import numbers
import operator
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.errors import ArgumentError, MXNetError
from graphlab.ir import dims
from graphlab.ir.dims import Dim
from graphlab.ir.dtypes import as_dtype

REQUIRED: Any = inspect.Parameter.empty

Scalar: TypeAlias = int | float | complex | Dim
"""A number in arithmetic. A Dim has become a number by the time a kernel sees it."""

Axes: TypeAlias = tuple[int, ...]
_Reader: TypeAlias = Callable[[Any], Any]


class Param(NamedTuple):
    """One parameter of an op."""

    name: str
    annotation: Any
    default: Any
    reader: _Reader

    def read(self, value: Any) -> Any:
        """The checked, hashable form of what the user or a file gave."""
        if value is None and self.default is not REQUIRED and not _takes_none(self.annotation):
            return self.default
        try:
            return self.reader(value)
        except (TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, MXNetError) else f"got {value!r:.80}"
            message = f"{self.name} must be {describe(self.annotation)}: {cause}"
            raise ArgumentError(message) from None


def to_text(value: Any) -> str:
    """A parameter as JSON holds it."""
    return value.name if isinstance(value, np.dtype) else str(value)


def describe(annotation: Any) -> str:
    """The annotation in words."""
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == Scalar:
        return "a number"
    if origin is Literal:
        return "one of " + ", ".join(map(repr, options))
    if origin is tuple:
        return f"a tuple, each {describe(options[0])}"
    if origin in (typing.Union, types.UnionType):
        return " or ".join(dict.fromkeys(map(describe, options)))
    known = _SIMPLE.get(origin or annotation)
    return known[1] if known else f"a {annotation.__name__}"


def reader_for(annotation: Any) -> _Reader:
    """The function that checks and converts values of this annotation."""
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == Scalar:
        return _read_scalar
    if origin is Literal:
        return _literal_reader(options)
    if origin is tuple:
        words = options[0] is str or typing.get_origin(options[0]) is Literal
        return _tuple_reader(reader_for(options[0]), words=words)
    if origin in (typing.Union, types.UnionType):
        ordered = sorted(options, key=lambda option: option is not types.NoneType)
        return _union_reader([reader_for(option) for option in ordered])
    if hasattr(annotation, "from_parameter"):
        reader: _Reader = annotation.from_parameter
        return reader
    if (origin or annotation) not in _SIMPLE:
        raise ArgumentError(f"a parameter cannot be annotated with {annotation!r}")
    return _SIMPLE[origin or annotation][0]


def _takes_none(annotation: Any) -> bool:
    return types.NoneType in typing.get_args(annotation)


def _parsed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    # Python 2 wrote long integers as `3L`.
    return dims.parse(re.sub(r"\b(\d+)L\b", r"\1", value)) if isinstance(value, str) else value


def _parsed_words(value: Any) -> Any:
    """A tuple of strings from its text. Any other string is one word."""
    if isinstance(value, str) and re.fullmatch(r"\([^()]*\)", value):
        with contextlib.suppress(SyntaxError):
            return ast.literal_eval(value)
    return value


def _read_none(value: Any) -> None:
    if not (value is None or (isinstance(value, str) and value == "None")):
        raise TypeError


def _read_bool(value: Any) -> bool:
    text = str(value).lower()
    if text not in ("true", "false", "1", "0"):
        raise ValueError
    return text in ("true", "1")


def _read_int(value: Any) -> int:
    value = _parsed(value)
    whole = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    if abs(whole) >= 2**63:
        raise ValueError
    return whole


def _read_float(value: Any) -> float:
    if not isinstance(value := _parsed(value), numbers.Real):
        raise TypeError
    return float(value)


def _read_dim(value: Any) -> Dim:
    if not (isinstance(value := _parsed(value), Dim) and dims.is_integral(value)):
        raise TypeError
    return value


def _read_complex(value: Any) -> complex:
    return complex(value if isinstance(value, str | numbers.Complex) else _read_float(value))


def _read_scalar(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"[\d.]j\)?$", value):
        return complex(value)
    value = _parsed(value)
    return value if isinstance(value, Dim | int | float | complex) else _read_float(value)


def _read_str(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _literal_reader(options: tuple[Any, ...]) -> _Reader:
    def read(value: Any) -> Any:
        return options[[str(option) for option in options].index(str(value))]

    return read


def _tuple_reader(read_item: _Reader, *, words: bool) -> _Reader:
    def read(value: Any) -> tuple[Any, ...]:
        value = _parsed_words(value) if words else _parsed(value)
        return tuple(map(read_item, value if isinstance(value, tuple | list | range) else [value]))

    return read


def _union_reader(readers: list[_Reader]) -> _Reader:
    def read(value: Any) -> Any:
        for reader in readers[:-1]:
            try:
                return reader(value)
            except (TypeError, ValueError):
                continue
        return readers[-1](value)

    return read


_SIMPLE: dict[Any, tuple[_Reader, str]] = {
    types.NoneType: (_read_none, "None"),
    bool: (_read_bool, "True or False"),
    int: (_read_int, "an integer"),
    float: (_read_float, "a number"),
    complex: (_read_complex, "a number"),
    str: (_read_str, "a string"),
    Dim: (_read_dim, "a Dim"),
    np.dtype: (as_dtype, "a dtype"),
}
