"""Finds all that a function can read besides its traced arguments.

The walk goes through closures, globals, helper functions, containers, and the attributes that the
code on its way mentions. Installed libraries are taken to have no state but random generators.
"""

from __future__ import annotations

import array
import collections
import enum
import functools
import gc
import io
import os
import pickle
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from graphlab.context import Context
from graphlab.frontend.operand import Operand
from graphlab.functions.mentions import Use, mentions, variables
from graphlab.functions.snapshot import Snapshot
from graphlab.ir.op import Op
from graphlab.ndarray.ndarray import NDArray

MAX_OBJECTS = 20_000
"""Watching more containers and objects than this would cost more than tracing at each call."""

_UNCHANGING = (
    *(type(None), int, float, complex, str, bytes, range, enum.Enum),
    *(np.dtype, np.ufunc, np.number, np.bool_, Context, Op, io.IOBase),
)
_UNFORESEEABLE = {
    *map(id, (open, input, time.time, time.perf_counter, time.monotonic, os.getenv)),
    *map(id, (np.load, np.loadtxt, np.genfromtxt, np.fromfile)),
}
_ANY_ATTRIBUTE = ("getattr", "attrgetter", "vars", "__dict__", "asdict", "astuple")
_ANY_GLOBAL = ("globals", "__globals__", "f_globals", "eval", "exec", "modules", "import_module")
_SET_UP = ("__init__", "__post_init__", "__new__", "__repr__", "__eq__", "__hash__")


def snapshot_of(function: Any, arguments: Iterable[Any]) -> Snapshot:
    """The state of all that the function can reach, also through its static arguments."""
    snapshot = _Walk(function, arguments).snapshot
    snapshot.take()
    return snapshot


class _Walk:
    def __init__(self, function: Any, arguments: Iterable[Any]) -> None:
        self.snapshot = Snapshot()
        self._own_package = _package(getattr(function, "__module__", None))
        self._pending = [function, *arguments]
        self._mentions: set[tuple[str, Use]] = set()
        self._scopes: list[tuple[Any, set[str]]] = []
        """Objects, classes and modules, and which of their attributes have been followed."""
        self._namesakes: list[tuple[Mapping[str, Any], str, Use]] = []
        """Globals that are named like an attribute or a string. Only reflection can reach them."""
        met: dict[int, Any] = {}
        while self._pending and len(met) <= MAX_OBJECTS:
            x = self._pending.pop()
            if not isinstance(x, _UNCHANGING) and id(x) not in met:
                met[id(x)] = x
                self._visit(x)
            if not self._pending:
                self._follow_attributes()
        self.snapshot.is_foreseeable &= not self._pending

    def _visit(self, x: Any) -> None:
        snapshot = self.snapshot
        if isinstance(x, NDArray):
            snapshot.arrays.append(x)
            snapshot.watch_identity(functools.partial(getattr, x, "_value"))
        elif isinstance(x, np.ndarray) and not (x.dtype.hasobject or hasattr(x, "mask")):
            if x.flags.writeable or x.base is not None:
                snapshot.watch_elements(x)
        elif id(x) in _UNFORESEEABLE or isinstance(x, Iterator) or hasattr(type(x), "__dlpack__"):
            snapshot.is_foreseeable = False
        elif state := _state_of(x):
            snapshot.watch_value(state, state())
        elif isinstance(x, FunctionType):
            self._visit_function(x)
        elif isinstance(x, MethodType | BuiltinFunctionType):
            self._pending += x.__self__, getattr(x, "__func__", None)
        elif isinstance(x, ModuleType):
            if _package(x.__name__) not in ("graphlab", "builtins", "sys"):
                self._scopes.append((x, set()))
        elif isinstance(x, type):
            self._visit_class(x)
        elif hasattr(type(x), "_reads"):  # an object of ours, whose caches are of no account
            self._pending += x._reads()
        elif not isinstance(x, Operand) and _package(type(x).__module__) != "logging":
            self._visit_object(x)

    def _visit_function(self, f: FunctionType) -> None:
        cells = dict(zip(f.__code__.co_freevars, f.__closure__ or (), strict=True))
        if not self._is_users(f.__globals__.get("__name__")):
            self._pending += gc.get_referents(*cells.values())  # a decorator's has the user's code
            return
        self._mentions |= (own := mentions(f.__code__))
        self._pending += f.__defaults__, f.__kwdefaults__
        self._scopes.append((f, set()))
        for name, use in own:
            if use == "import":
                self._pending.append(sys.modules.get(name))
            elif name in cells:
                contents = gc.get_referents(cells[name])
                self._pending += [cells[name]] if all(_matters(x, use) for x in contents) else []
            elif name in f.__globals__ and name in variables(f.__code__):
                self._follow(f.__globals__, name, use, is_watched=True)
            elif _asks_the_world(f.__code__, name):
                self.snapshot.is_foreseeable = False
            elif name in f.__globals__:
                self._namesakes.append((f.__globals__, name, use))

    def _visit_class(self, kind: type) -> None:
        self._pending += kind.__bases__
        if self._is_users(kind.__module__):
            self._scopes.append((kind, set()))
            special = [name for name in vars(kind) if name[:2] == "__" and name not in _SET_UP]
            methods = [vars(kind)[name] for name in special]
            self._pending += [x for x in methods if isinstance(x, FunctionType)]

    def _visit_object(self, x: Any) -> None:
        attributes = getattr(x, "__dict__", None)
        if type(x) not in (tuple, frozenset):
            self.snapshot.watch_contents(x)
        held = [y for y in gc.get_referents(x) if not isinstance(y, _UNCHANGING)]
        if attributes is not None and self._is_users(type(x).__module__):
            self._scopes.append((x, set()))
            held = [y for y in held if y is not attributes]
        self._pending += type(x), *held

    def _follow_attributes(self) -> None:
        if any((name, "read") in self._mentions for name in _ANY_GLOBAL):
            while self._namesakes:
                self._follow(*self._namesakes.pop(), is_watched=True)
        takes_any = any((name, "read") in self._mentions for name in _ANY_ATTRIBUTE)
        for owner, followed in self._scopes:
            if owner is np and ("random", "read") in self._mentions:
                np.random  # noqa: B018 - NumPy imports it on first use
            scope, is_module = vars(owner), isinstance(owner, ModuleType)
            is_users = not is_module or self._is_users(owner.__name__)
            wanted = set(self._mentions)
            if takes_any and not is_module:
                wanted.update((name, "read") for name in scope if name[:2] != "__")
            for name, use in wanted:
                if name in followed or not (name in scope or _may_shadow(owner, name)):
                    continue
                if self._follow(scope, name, use, is_watched=is_users):
                    followed.add(name)

    def _follow(self, scope: Mapping[str, Any], name: str, use: Use, *, is_watched: bool) -> bool:
        if not _matters(scope.get(name), use):
            return False
        self._pending.append(scope.get(name))
        if is_watched:
            self.snapshot.watch_identity(functools.partial(scope.get, name))
        return True

    def _is_users(self, module: str | None) -> bool:
        package = _package(module)
        if package == "graphlab" or package in sys.stdlib_module_names:
            return False
        folders = PurePath(getattr(sys.modules.get(package), "__file__", None) or "").parts
        return package == self._own_package or {"site-packages", "dist-packages"}.isdisjoint(
            folders
        )


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def _asks_the_world(code: CodeType, name: str) -> bool:
    """Any object's `open` may read a file, but `input` is a usual name for an attribute."""
    return name in code.co_names if name == "open" else name == "input" and name in variables(code)


def _may_shadow(owner: Any, name: str) -> bool:
    """Whether an attribute that an object has from its class may yet be set on it."""
    return not isinstance(owner, ModuleType | FunctionType) and hasattr(type(owner), name)


def _matters(value: Any, use: Use) -> bool:
    return use != "collect" or not isinstance(value, list | set | collections.deque)


def _state_of(x: Any) -> Callable[[], Any] | None:
    """What changes with an object that keeps its state in no other object."""
    if isinstance(x, array.array | bytearray | memoryview):
        return functools.partial(bytes, x)
    if isinstance(x, random.Random):
        return x.getstate
    if _package(type(x).__module__) == "numpy" and hasattr(x, "standard_normal"):
        return functools.partial(pickle.dumps, x)
    return None
