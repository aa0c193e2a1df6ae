"""Which module declares each op and function, so that no other has to be loaded for it."""

from __future__ import annotations

import importlib
import pkgutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import graphlab
from graphlab._names import index
from graphlab._names.deferred import Catalog

FILE = Path(index.__file__)

_PACKAGES = "ops", "frontend", "ndarray", "symbol"
_CATALOGS = {
    "OPS": "ir.registry",
    "FUNCTIONS": "ir.registry",
    "POLYMORPHIC": "frontend.operand",
    "ND_FUNCTIONS": "ndarray.ndarray",
}
_HEADER = '"""What each module enters in a `Catalog`. Written by `make generate`."""\n'


def text() -> str:
    """From a process of its own, which has loaded nothing yet."""
    command = [sys.executable, "-m", __name__]
    return subprocess.check_output(command, text=True, cwd=Path(__file__).parent.parent)


def _entries() -> dict[int, dict[str, list[str]]]:
    """Load everything, and note for each catalog's id which module enters which keys."""
    found: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    enter = Catalog.__setitem__

    def noting(catalog: Catalog[Any], key: str, value: Any) -> None:
        if key in catalog and catalog[key] is not value:
            raise SystemExit(f"{key} is declared twice")
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>" and frame.f_back:
            frame = frame.f_back
        found[id(catalog)][frame.f_globals["__name__"].removeprefix("graphlab.")].append(key)
        enter(catalog, key, value)

    Catalog.__setitem__ = noting  # type: ignore[method-assign]
    for name in _CATALOGS:
        setattr(index, name, {})  # since the old one may be wrong
    for name in _PACKAGES:
        package = importlib.import_module(f"{graphlab.__name__}.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return found


def _row(module: str, keys: list[str]) -> str:
    return f'    "{module}": "{" ".join(sorted(set(keys)))}",\n'


if __name__ == "__main__":
    entries = _entries()
    print(_HEADER, end="")
    for name, home in _CATALOGS.items():
        rows = entries[id(getattr(sys.modules[f"graphlab.{home}"], name))]
        print(f"\n{name} = {{\n{''.join(_row(*row) for row in sorted(rows.items()))}}}")
