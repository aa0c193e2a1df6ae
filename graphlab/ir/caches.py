"""A cache of bounded size."""

from __future__ import annotations

import threading
from typing import Any, TypeVar

from graphlab import _forks

_V = TypeVar("_V")
_lock = threading.RLock()


class Cache(dict[Any, _V]):
    """A dict that forgets its oldest item when it is full. Reading costs what a dict's does."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity

    def put(self, key: Any, value: _V) -> _V:
        """Store the value, and give it back."""
        with _forks.delayed(), _lock:
            if len(self) >= self.capacity and key not in self:
                del self[next(iter(self))]
            self[key] = value
        return value
