"""Names for nodes, by scope and per thread."""

from __future__ import annotations

import threading
from collections import Counter
from typing import Self

__all__ = ["NameManager", "Prefix"]


class NameManager:
    """Numbers the nodes that are given no name. Inside `with NameManager():` it starts from 0."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        """The name for a node: the one given, or else `hint` and a number."""
        if name:
            return name
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    def __enter__(self) -> Self:
        _scopes.stack.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _scopes.stack.pop()


class Prefix(NameManager):
    """Inside `with Prefix("net_"):`, the name of every new op's node starts with the prefix."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.stack = [NameManager()]


_scopes = _Scopes()


def _node_name(name: str | None, hint: str) -> str:
    return _scopes.stack[-1].get(name, hint)
