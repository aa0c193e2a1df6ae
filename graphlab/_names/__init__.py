"""The public paths, which load on first use, and the parts of MXNet that are left out.

It imports only `errors` and `_forks`. Nothing else in graphlab imports a part of it by string.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Container
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from graphlab._names.deferred import StandIn, load
from graphlab._names.table import CORE, EMPTY_PACKAGES, MODULES, NAMES


def install(package: ModuleType) -> None:
    """Make the tables' rows attributes of the package, and paths that can be imported."""
    sys.meta_path[:0] = _AliasFinder(), _SourceFinder()
    sys.meta_path.append(_OutOfScopeFinder())
    package.__class__ = _Package
    vars(package).update(
        __all__=_rows_of(""),
        __dir__=lambda: ["__version__", *_rows_of("")],
        __getattr__=functools.partial(attribute, package),
    )


def defer_modules(name: str) -> None:
    """Make `from package import module` give a `StandIn`, for the package of this name."""
    package = sys.modules[name]
    package.__class__ = _Deferring
    vars(package).setdefault("__getattr__", functools.partial(attribute, package))


def resolve(path: str) -> Any:
    """What a row of the tables stands for."""
    load_core()
    module = import_path(NAMES.get(path) or true_path(path))
    return getattr(module, path.rpartition(".")[2]) if path in NAMES else _published(module)


def load_core() -> None:
    """Load it at one go, so that threads which start together cannot see half of it."""
    import_path(CORE)


def load_namespaces() -> None:
    """Load every module below `mx.nd` and `mx.sym`."""
    for path in MODULES:
        if path.startswith(("ndarray.", "symbol.")):
            resolve(path)


def import_path(path: str) -> ModuleType:
    """The module at a public path, or graphlab itself for an empty one."""
    return load(f"graphlab.{path}".rstrip("."))


def true_path(path: str) -> str:
    found = ""
    for part in path.split("."):
        joined = f"{found}.{part}".lstrip(".")
        found = MODULES.get(joined, joined)
    return found


def _rows_of(package: str) -> list[str]:
    paths = (path.rpartition(".") for path in (*MODULES, *NAMES))
    return sorted(name for parent, _, name in paths if parent == package)


def attribute(module: ModuleType, name: str) -> Any:
    """The `__getattr__` of a public module, or of a package that defers its modules."""
    path = f"{module.__name__}.{name}".removeprefix("graphlab.")
    if path in NAMES or path in MODULES:
        return vars(module).setdefault(name, resolve(path))
    is_source = f"{name}.py" in files_of(module)
    if is_source and isinstance(module, _Deferring):
        return StandIn(f"{module.__name__}.{name}")
    if is_source or name[0] == "_":  # the importer asks before it loads a module
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    from graphlab._names.missing import no_attribute  # which would load NumPy at the start

    return no_attribute(module.__name__, name)


def files_of(module: ModuleType) -> Container[str]:
    """What is in a package's folder; nothing for a plain module."""
    return _files(path[0]) if (path := vars(module).get("__path__")) else ()


@functools.cache
def _files(folder: str) -> set[str]:
    return set(os.listdir(folder) if os.path.isdir(folder) else ())


def _published(module: ModuleType) -> ModuleType:
    """A module with a fixed `__all__` shows only that, and explains what it lacks."""
    scope = vars(module)
    if "__all__" in scope and "__dir__" not in scope:
        scope["__dir__"] = scope["__all__"].copy
        scope.setdefault("__getattr__", functools.partial(attribute, module))
    if "__path__" not in scope:
        return module
    if type(module) is ModuleType:
        module.__class__ = _Package
    for name, inner in list(scope.items()):
        if isinstance(inner, ModuleType) and (
            name in scope.get("__all__", ()) or inner.__name__ == f"{module.__name__}.{name}"
        ):
            _published(inner)
    return module


class _Package(ModuleType):
    """The importer sets an attribute for each submodule, which is the moment to publish it."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _published(value) if isinstance(value, ModuleType) else value)


class _Deferring(_Package):
    """Its packages defer their modules too."""

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType) and "__path__" in vars(value):
            defer_modules(value.__name__)
        super().__setattr__(name, value)


class _AliasFinder:
    """Answers the import of a public path with the module that it stands for."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, path = fullname.partition(".")
        if package != "graphlab" or (true_path(path) == path and path not in EMPTY_PACKAGES):
            return None
        return ModuleSpec(fullname, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.removeprefix("graphlab.")
        if path in EMPTY_PACKAGES:
            vars(module)["__all__"] = _rows_of(path)
        else:
            sys.modules[module.__name__] = import_path(true_path(path))


class _SourceFinder:
    """Goes straight to graphlab's own modules, which saves a twentieth of their loading."""

    def find_spec(self, fullname: str, path: Any = None, *_: Any) -> ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        if not fullname.startswith("graphlab.") or not path or f"{name}.py" not in _files(path[0]):
            return None
        file = f"{path[0]}{os.sep}{name}.py"
        spec = ModuleSpec(fullname, SourceFileLoader(fullname, file), origin=file)
        spec.has_location = True
        return spec


class _OutOfScopeFinder:
    """Comes last, and says why a part of MXNet was not found."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> None:
        if fullname.startswith("graphlab."):
            from graphlab._names.missing import refuse_if_out_of_scope  # as in `attribute`

            refuse_if_out_of_scope(fullname.rpartition(".")[2])
