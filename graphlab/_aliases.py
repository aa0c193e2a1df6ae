"""The package's names, which load on first use, and MXNet's other names for its submodules."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from graphlab import _forks

ALIASES = {
    "nd": "ndarray",
    "np": "ndarray.numpy",
    "numpy_extension": "ndarray.npx",
    "autograd": "ndarray.autograd",
    "numpy": "ndarray.numpy",
    "npx": "ndarray.npx",
    "operator": "ndarray.custom",
    "name": "frontend.name",
    "attribute": "frontend.attribute",
    "util": "frontend.util",
    "base": "frontend.base",
    "profiler": "viz.profiler",
    "rnd": "random",
    "sym": "symbol",
    "symbol.np": "symbol.numpy",
    "error": "errors",
    "visualization": "viz",
    "callback": "training.callback",
    "init": "training.initializer",
    "initializer": "training.initializer",
    "io": "training.io",
    "kv": "training.kvstore",
    "kvstore": "training.kvstore",
    "lr_scheduler": "training.lr_scheduler",
    "metric": "training.metric",
    "mod": "training.module",
    "contrib.onnx": "onnx",
    "model": "training.model",
    "module": "training.module",
    "mon": "training.monitor",
    "monitor": "training.monitor",
    "optimizer": "training.optimizer",
}
LAZY_MODULES = [
    *(alias for alias in ALIASES if "." not in alias),
    *("contrib", "errors", "executor", "onnx", "profiler", "test_utils", "viz"),
]
"""The public submodules that `_api` need not load."""


def _true_name(path: str) -> str:
    found = ""
    for part in path.split("."):
        joined = f"{found}.{part}".lstrip(".")
        found = ALIASES.get(joined, joined)
    return found


def attribute(name: str) -> Any:
    """An attribute of the package that has not been loaded yet."""
    if name == "__all__":
        return sorted({*_api().__all__, *LAZY_MODULES})
    if not name.startswith("_"):
        if name in (api := _api()).__all__:
            return getattr(api, name)
        if importlib.util.find_spec(f"graphlab.{_true_name(name)}"):
            module = importlib.import_module(f"graphlab.{_true_name(name)}")
            return vars(sys.modules["graphlab"]).setdefault(name, module)
        importlib.import_module("graphlab.ir.missing").no_attribute("graphlab", name)
    raise AttributeError(f"module 'graphlab' has no attribute {name!r}")


def names() -> list[str]:
    """What `dir(graphlab)` lists."""
    return ["__version__", *attribute("__all__")]


def _api() -> ModuleType:
    """Load the core at one go, so that threads which start together cannot see half of it."""
    is_first = "graphlab._api" not in sys.modules
    with _forks.delayed(), _lasting() if is_first else contextlib.nullcontext():
        api = importlib.import_module("graphlab._api")
    for name in api.__all__:
        vars(sys.modules["graphlab"]).setdefault(name, getattr(api, name))
    return api


@contextlib.contextmanager
def _lasting() -> Iterator[None]:
    """Spare the cycle collector its scans of objects that will never be garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # which leaves them in the oldest generation
        if collecting:
            gc.enable()


class AliasFinder:
    """Answers the import of an alias with the module that it stands for."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, path = fullname.partition(".")
        if package != "graphlab" or _true_name(path) == path:
            return None
        return ModuleSpec(fullname, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        true_name = _true_name(module.__name__.removeprefix("graphlab."))
        sys.modules[module.__name__] = importlib.import_module(f"graphlab.{true_name}")


class OutOfScopeFinder:
    """Comes last, and says why a part of MXNet was not found."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> None:
        if fullname.startswith("graphlab."):
            missing = importlib.import_module("graphlab.ir.missing")
            missing.refuse_if_out_of_scope(fullname.rpartition(".")[2])
