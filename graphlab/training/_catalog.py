"""Classes that are found by name, as in `mx.init.create("xavier")`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from graphlab.errors import ArgumentError, ArgumentTypeError

_T = TypeVar("_T")
_C = TypeVar("_C", bound=type)


class Catalog(Generic[_T]):
    def __init__(self, noun: str, base: type[_T]) -> None:
        self._noun, self._base = noun, base
        self._classes: dict[str, type[_T]] = {}

    def register(self, klass: _C) -> _C:
        """Let `create` find a subclass by its name, in any case."""
        return self.alias()(klass)

    def alias(self, *names: str) -> Callable[[_C], _C]:
        """Like `register`, with other names as well."""

        def register(klass: _C) -> _C:
            self._classes |= {name.lower(): klass for name in (klass.__name__, *names)}
            return klass

        return register

    def create(self, spec: Any, /, *args: Any, **kwargs: Any) -> _T:
        """An instance from its name, a dict of settings or JSON. An instance stays as it is."""
        if isinstance(spec, self._base):
            return spec
        if not isinstance(spec, str | dict):
            raise ArgumentTypeError(f"{spec!r} is no {self._noun}, nor the name of one")
        try:
            if isinstance(spec, str) and spec.startswith(("[", "{")):
                spec = json.loads(spec)
            if isinstance(spec, dict):
                kwargs = spec | kwargs
                spec = kwargs.pop(self._noun)
            elif isinstance(spec, list):
                spec, kwargs = spec[0], spec[1] | kwargs
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ArgumentError(f"{str(spec)[:80]!r} describes no {self._noun}") from None
        if str(spec).lower() not in self._classes:
            choices = ", ".join(sorted(self._classes))
            raise ArgumentError(f"there is no {self._noun} called {spec!r}; there are {choices}")
        return self._classes[str(spec).lower()](*args, **kwargs)
