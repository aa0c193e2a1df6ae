"""Annotations for nodes, by scope and per thread."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, Self

from graphlab.errors import ArgumentError

__all__ = ["AttrScope"]

_scopes: ContextVar[tuple[Mapping[str, str], ...]] = ContextVar("attr_scopes", default=())


class AttrScope:
    """Inside `with AttrScope(key="value"):`, every new node has that annotation."""

    def __init__(self, **kwargs: str) -> None:
        self._annotations = _checked(kwargs)

    def __enter__(self) -> Self:
        _scopes.set((*_scopes.get(), self._annotations))
        return self

    def __exit__(self, *_: object) -> None:
        _scopes.set(_scopes.get()[:-1])


def _checked(given: Any) -> Mapping[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else [(None,)]
    if not all(isinstance(text, str) for pair in pairs for text in pair):
        raise ArgumentError(f"attributes must map strings to strings, not be {given!r}")
    return dict(given)


def _annotations(given: Any) -> dict[str, str]:
    """Those of the scopes, innermost last, and then those given."""
    layers = _scopes.get() if given is None else (*_scopes.get(), _checked(given))
    return {key: value for layer in layers for key, value in layer.items()}
