"""Type stubs for what exists only at run time: the ops' functions and methods, and the aliases."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import graphlab as mx
from graphlab._names.table import EMPTY_PACKAGES, MODULES, NAMES
from graphlab.frontend.namespace import _for_op
from graphlab.frontend.operand import Operand
from graphlab.ir.registry import FUNCTIONS
from graphlab.symbol.symbol import NumpySymbol
from tools.surface import modules, parameters

PACKAGE = Path(mx.__file__).parent
ALIASES = PACKAGE.parent / "typings/graphlab-stubs"
"""The stubs of paths that have no source. Type checkers lay them over the package."""

_HEADER = "# Written by `make generate`.\n"
_IMPORT_NAME = "from graphlab.{1} import {0} as {0}\n"
_PATHS_OF_OTHER_NAMES = {"operator", *EMPTY_PACKAGES}
_NOT_ONE_ARRAY = re.compile(
    r"Custom|np\.(.*split|unstack|broadcast_arrays|meshgrid|atleast_.d|allclose|array_equal"
    r"|ix_|linspace|average|nonzero|histogram|unravel_index|unique)|split_v2"
)
"""Functions that are no op, and may give a list or a bool."""


def _line(function: Any, name: str, written: list[str], result: str) -> str:
    if not written or not written[-1].startswith("**"):
        written = [*written, "**options: Any"]  # annotations, and what MXNet takes and we ignore
    summary = re.split(r"(?<=[a-z`)])\. |\n\n", inspect.getdoc(function) or "")[0].rstrip(".")
    doc = textwrap.shorten(f"{summary}.", 100, placeholder=" ...")
    return f"def {name}({', '.join(written)}) -> {result}: {doc!r}\n"


def _gives_one(path: str, kind: type[Operand]) -> bool:
    if issubclass(kind, mx.sym.Symbol) and path in FUNCTIONS:
        return True  # a symbol holds all outputs
    outputs = FUNCTIONS[path].signature.outputs if path in FUNCTIONS else ["output"]
    return not (callable(outputs) or len(outputs) > 1 or _NOT_ONE_ARRAY.fullmatch(path))


def _functions(module: ModuleType) -> str:
    made_with = inspect.getclosurevars(module.__getattr__).nonlocals
    kind, prefix = made_with["kind"], made_with["prefix"]
    lines = [f"from typing import Any\nfrom {kind.__module__} import {kind.__name__}\n\n"]
    for name in module.__all__:
        if "__signature__" in getattr(function := getattr(module, name), "__dict__", ()):
            result = kind.__name__ if _gives_one(prefix + name, kind) else "Any"
            lines.append(_line(function, name, parameters(function, "Any"), result))
    return "".join(lines)


def _methods(*kinds: type[Operand]) -> Iterator[str]:
    prefix = "np." if kinds[0]._numpy else ""
    written_out = {name for kind in kinds for base in kind.__mro__ for name in vars(base)}
    for name in sorted(set(kinds[0]._op_methods()) - written_out):
        op = FUNCTIONS[prefix + name]
        function = _for_op(op, kinds[0])
        rest = [text for text in parameters(function, "Any")[1:] if not _is_option(text, kinds[0])]
        rest = rest[:-1] if rest[-1:] == ["*"] else rest
        result = "Self" if _gives_one(prefix + name, kinds[0]) else "Any"
        yield _line(function, name, ["self", *rest], result)


def _is_option(text: str, kind: type[Operand]) -> bool:
    return text.partition(":")[0] in kind._options


def _operators() -> Iterator[str]:
    for name, member in vars(Operand).items():
        if getattr(member, "__name__", "") == "apply" and name not in ("__eq__", "__ne__"):
            yield f"def {name}(self, other: Any) -> Self: ...\n"


def _classes() -> str:
    bodies = {
        "Methods": [*_operators(), *_methods(mx.nd.NDArray, mx.sym.Symbol)],
        "NumpyMethods": _methods(mx.np.ndarray, NumpySymbol),
    }
    classes = (f"\nclass {name}:\n    " + "    ".join(body) for name, body in bodies.items())
    return "from typing import Any, Self\n" + "".join(classes)


def _rows(package: str) -> str:
    """The text that gives a package its rows of the tables."""
    lines, names = [], []
    for path, true in sorted((MODULES | NAMES).items()):
        parent, _, name = path.rpartition(".")
        if parent == package:
            names.append(name)
            form = "import graphlab.{1} as {0}\n" if path in MODULES else _IMPORT_NAME
            lines.append(form.format(name, f"_stubs.{true}" if true in EMPTY_PACKAGES else true))
    return "".join(lines) + f"\n__all__ = {names}\n"


def _aliases(path: str, module: ModuleType) -> Iterator[tuple[str, str]]:
    """Stubs so that `from graphlab.io import DataIter` checks, also for the modules inside."""
    inner = {name: getattr(module, name) for name in module.__all__}
    inner = {name: x for name, x in inner.items() if isinstance(x, ModuleType)}
    text = _rows(path) if path in EMPTY_PACKAGES else f"from {module.__name__} import *\n"
    yield f"{path}/__init__" if inner else path, text
    for name, x in inner.items():
        yield from _aliases(f"{path}/{name}", x)


def files() -> dict[Path, str]:
    """The text of every stub."""
    texts = {PACKAGE / "_stubs/__init__": _classes(), PACKAGE / "_stubs/top": _rows("")}
    texts |= {PACKAGE / "_stubs" / path: _rows(path) for path in EMPTY_PACKAGES}
    for module in modules():
        if "__all__" not in vars(module):
            name = module.__name__.removeprefix("graphlab.").replace(".", "_")
            texts[PACKAGE / "_stubs" / name] = _functions(module)
    for path, true in MODULES.items():
        # The short forms, such as `nd`, are attributes in MXNet too, and no paths.
        if "." not in path and (true.endswith(f".{path}") or path in _PATHS_OF_OTHER_NAMES):
            texts |= {ALIASES / name: text for name, text in _aliases(path, getattr(mx, path))}
    return {path.with_suffix(".pyi"): _HEADER + text for path, text in texts.items()}


def existing() -> list[Path]:
    """The stubs that are there now."""
    return [path for folder in (PACKAGE, ALIASES) for path in folder.rglob("*.pyi")]
