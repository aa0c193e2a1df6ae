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
from graphlab._aliases import ALIASES, LAZY_MODULES
from graphlab.frontend.namespace import _for_op
from graphlab.frontend.operand import Operand
from graphlab.ir.registry import FUNCTIONS
from graphlab.symbol.symbol import NumpySymbol
from tools.surface import modules, parameters

PACKAGE = Path(mx.__file__).parent

_HEADER = "# Written by `make generate`.\n"
_NOT_ONE_ARRAY = re.compile(
    r"Custom|np\.(.*split|unstack|broadcast_arrays|meshgrid|atleast_.d|allclose|array_equal"
    r"|average|nonzero|histogram|unravel_index|unique)|split_v2"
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
    outputs = FUNCTIONS[path]._outputs if path in FUNCTIONS else ["output"]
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


def files() -> dict[Path, str]:
    """The text of every stub."""
    aliases = {name: getattr(mx, name).__name__ for name in sorted(LAZY_MODULES)}
    texts = {
        "_stubs/__init__": _classes(),
        "_stubs/modules": "".join(f"import {true} as {name}\n" for name, true in aliases.items())
        + f"\n__all__ = {list(aliases)}\n",
    }
    for module in modules():
        if module is not mx and "__all__" not in vars(module):
            name = module.__name__.removeprefix("graphlab.").replace(".", "_")
            texts[f"_stubs/{name}"] = _functions(module)
    for name, true in ALIASES.items():
        if true == f"training.{name}":  # so that `from graphlab.io import DataIter` checks
            texts[name] = f"from graphlab.{true} import *\n"
    return {PACKAGE / f"{name}.pyi": _HEADER + text for name, text in texts.items()}
