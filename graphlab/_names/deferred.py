"""Loading a module on first use, since a program needs only about half of them.

Importing a module from a package that calls `defer_modules` gives a stand-in, which loads it when
an attribute is read. Importing a name from that module loads it at once, as usual. A `Catalog`
loads the module that declares an entry.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any, TypeVar

from graphlab import _forks

_T = TypeVar("_T")


def load(name: str) -> ModuleType:
    """The whole module, even if another thread has begun to import it."""
    with _forks.delayed(), contextlib.nullcontext() if name in sys.modules else _lasting():
        return importlib.import_module(name)


def is_loaded(module: ModuleType) -> bool:
    """Until it is, no graph can hold one of its ops, and nothing is of one of its classes."""
    return module.__name__ in sys.modules


class StandIn:
    """A module that is loaded by its first use, and whose attributes are then this object's."""

    def __init__(self, name: str) -> None:
        vars(self)["__name__"] = name

    def __getattr__(self, name: str) -> Any:
        module = load(self.__name__)
        object.__setattr__(self, "__dict__", vars(module))
        return getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(load(self.__name__), name, value)


class Catalog(Mapping[str, _T]):
    """A table that modules fill as they load. Asking which keys it has loads none of them."""

    def __init__(self, index: Mapping[str, str]) -> None:
        """`index` has the keys that each module declares, with spaces between them."""
        self._homes = {key: module for module, keys in index.items() for key in keys.split()}
        self._declared: dict[str, _T] = {}
        self._finished: dict[str, _T] = {}  # an op gets its rules after it is declared

    def __setitem__(self, key: str, value: _T) -> None:
        self._declared[key] = value

    def __delitem__(self, key: str) -> None:
        del self._declared[key]

    def __getitem__(self, key: str) -> _T:
        if key in self._finished:
            return self._finished[key]
        if key not in self._homes:
            return self._declared[key]
        load(f"graphlab.{self._homes[key]}")
        return self._finished.setdefault(key, self._declared[key])

    def get(self, key: str, default: Any = None) -> Any:
        return self._finished.get(key) or super().get(key, default)

    def __contains__(self, key: object) -> bool:
        return key in self._homes or key in self._declared

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes | self._declared)

    def __len__(self) -> int:
        return len(self._homes | self._declared)


@contextlib.contextmanager
def _lasting() -> Iterator[None]:
    """Spare the cycle collector its scans of objects that will never be garbage."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # which leaves them in the oldest generation
        gc.enable()
