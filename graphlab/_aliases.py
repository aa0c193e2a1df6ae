"""MXNet's other names for submodules, as attributes and for `import`."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from graphlab.ir.missing import refuse_if_out_of_scope

ALIASES = {
    "nd": "ndarray",
    "np": "numpy",
    "numpy_extension": "npx",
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


def _true_name(path: str) -> str:
    found = ""
    for part in path.split("."):
        joined = f"{found}.{part}".lstrip(".")
        found = ALIASES.get(joined, joined)
    return found


def submodule(name: str) -> ModuleType:
    """The package's attribute `name`, if that is a module which has not been loaded yet."""
    refuse_if_out_of_scope(name)
    if name.startswith("_") or not importlib.util.find_spec(f"graphlab.{_true_name(name)}"):
        raise AttributeError(f"module 'graphlab' has no attribute {name!r}")
    return importlib.import_module(f"graphlab.{_true_name(name)}")


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers the import of an alias with the module that it stands for."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, path = fullname.partition(".")
        if package != "graphlab" or not path:
            return None
        refuse_if_out_of_scope(path.rpartition(".")[2])
        return None if _true_name(path) == path else importlib.util.spec_from_loader(fullname, self)

    def exec_module(self, module: ModuleType) -> None:
        true_name = _true_name(module.__name__.removeprefix("graphlab."))
        sys.modules[module.__name__] = importlib.import_module(f"graphlab.{true_name}")
