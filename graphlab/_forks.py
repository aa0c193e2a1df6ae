"""Keeps `fork` from copying work that another thread is in the middle of.

The child has only the thread that forked, so a lock or a thread pool that was busy stays busy.
"""

from __future__ import annotations

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")
_own = threading.local()
_joining = threading.RLock()
_delays: weakref.WeakSet[Any] = weakref.WeakSet()
_taken: list[Any] = []
_owners: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()


def delayed() -> threading.RLock:
    """Inside `with delayed():`, other threads wait to fork. It must not run the user's code."""
    try:
        return _own.lock  # type: ignore[no-any-return]
    except AttributeError:
        with _joining:
            _own.lock = threading.RLock()
            _delays.add(_own.lock)
        return delayed()


def lock_of(owner: object, attribute: str) -> threading.RLock:
    """A lock to keep in that attribute, which a child replaces with a free one."""
    with delayed():
        _owners[owner] = attribute
    return threading.RLock()


class cached_property(functools.cached_property[_T]):
    """Python 3.11 gives each one a lock for all instances, which a child must find free."""

    def __init__(self, function: Callable[[Any], _T]) -> None:
        super().__init__(function)
        self.lock = lock_of(self, "lock")


def in_child(action: Callable[[], None]) -> None:
    """Have every child do this first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def _before() -> None:
    _joining.acquire()
    _taken.append(_joining)
    for lock in list(_delays):
        lock.acquire()
        _taken.append(lock)


def _after() -> None:
    while _taken:
        _taken.pop().release()


def _renew() -> None:
    _after()
    for owner, attribute in list(_owners.items()):
        setattr(owner, attribute, threading.RLock())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_renew)
