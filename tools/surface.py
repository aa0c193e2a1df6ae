"""The public names and signatures as text, and the difference between two such texts."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from inspect import Parameter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import graphlab as mx
from graphlab.executor.memory import MemoryPlan
from graphlab.symbol.cost import Cost
from graphlab.symbol.symbol import NumpySymbol

FILE = Path(__file__).parents[1] / "docs/api.txt"

_PREFACE = """\
# The public API, as `make generate` lists it. Whatever is not here is private.
# A class has the members of its bases too. Each op that takes an array is also a method of the
# arrays and symbols of its conventions.
"""
_SHORT_CUTS = ("mx.random", "mx.rnd")
"""Paths to a module that is listed further down."""

_RESULTS = [Cost, MemoryPlan, NumpySymbol]
"""Classes that users get from calls, and never name."""

_PROMISED = {
    mx.ops.Op: "FCompute FGradient FInferShape FInferType FInplaceOption FResourceRequest __call__ "
    "aliases all dtype gradient gradients name params paths samples shape",
    mx.ops.Solver: "at_most broadcast equal equal_shapes",
    mx.ops.Library: "copy copy_triangle fill gemm geqrf gesvd getrf getri getrs potrf potri "
    "scratch syevd syrk trmm trsm",
}
"""Classes that the compiler shares with the authors of ops, and the members meant for those."""

_NOT_FOR_CALLING = (
    *(Exception, mx.nd.NDArray, mx.sym.Symbol, mx.executor.Executor, mx.ops.Req, mx.ops.Value),
    *(mx.kv.KVStore, *_PROMISED),
)
"""Classes whose constructors are private, or Python's."""


def _is_alias(name: str, module: ModuleType) -> bool:
    return name == "contrib" or not (module.__name__.endswith(f".{name}") or name == "operator")


def modules() -> dict[ModuleType, str]:
    """Each public module, with the path under which it is listed."""
    found, pending = {}, [("mx", mx)]
    for path, module in pending:
        if module not in found:
            found[module] = path
            inner = [(name, getattr(module, name)) for name in module.__all__]
            inner = [(name, x) for name, x in inner if isinstance(x, ModuleType)]
            # True names before aliases, of which mx.contrib is full.
            inner.sort(key=lambda x: _is_alias(*x))
            inner = [(name, x) for name, x in inner if f"{path}.{name}" not in _SHORT_CUTS]
            pending += [(f"{path}.{name}", x) for name, x in inner]
    return found


def parameters(function: Any, annotation: str = "") -> list[str]:
    """A function's parameters as they are written, and the `/` and `*` among them."""
    given = inspect.signature(function).parameters
    bare = [p.replace(annotation=p.empty, default=p.empty) for p in given.values()]
    texts = []
    for text in filter(None, str(inspect.Signature(bare))[1:-1].split(", ")):
        if parameter := given.get(text.lstrip("*")):
            text += f": {annotation}" * bool(annotation)
            if parameter.default is not Parameter.empty:
                text += (" = " if annotation else "=") + _literal(parameter.default)
        texts.append(text)
    return texts


def _literal(value: Any) -> str:
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        value = np.dtype(value).name
    try:
        return repr(ast.literal_eval(repr(value)))
    except (SyntaxError, ValueError):
        return "..."


def _is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("graphlab")


def _call(function: Any, skip: int = 0) -> str:
    return f"({', '.join(parameters(function)[skip:]).removeprefix('/, ')})"


@functools.cache
def _source(module: str) -> dict[str, ast.ClassDef]:
    tree = ast.parse(inspect.getsource(importlib.import_module(module)))
    return {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}


def _attributes(cls: type) -> Iterator[str]:
    """Those that instances get: fields, and whatever a method assigns to."""
    definition = _source(cls.__module__).get(cls.__name__) or ast.parse("")
    yield from (ast.unparse(x.target) for x in definition.body if isinstance(x, ast.AnnAssign))
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                yield node.attr


def _members(cls: type) -> dict[str, str]:
    """What follows the name of each public member: its signature, if it is a method."""
    members: dict[str, str] = {}
    for base in filter(_is_ours, reversed(cls.__mro__)):
        for name, member in vars(base).items():
            function = getattr(member, "__func__", member)
            if not inspect.isfunction(function):
                members |= {name: ""} if name[0] != "_" else {}
            elif name[0] != "_" or name == "__call__":
                members[name] = _call(function, skip=not isinstance(member, staticmethod))
            elif re.fullmatch(r"__(?!init|post_init|repr|str|dir|annotate|new)\w+__", name):
                is_written = "graphlab" in Path(function.__code__.co_filename).parts
                members |= {name: ""} if is_written else {}  # else Python's version decides
        members |= {name: "" for name in _attributes(base) if name[0] != "_"}
    promised = _PROMISED[cls].split() if cls in _PROMISED else members
    return {name: members[name] for name in promised}


def _by_name(cls: type) -> tuple[str, str]:
    return cls.__name__, cls.__module__


def _class_lines(cls: type, public: set[type]) -> list[str]:
    named = [b for b in cls.__mro__[1:-1] if b in public or issubclass(b, Exception)]
    bases = [b for b in named if not any(b in other.__mro__[1:] for other in named)]
    inherited = {item for base in bases for item in _members(base).items()}
    titles = [b.__name__ if _is_ours(b) else f"{b.__module__}.{b.__name__}" for b in bases]
    lines = [f"{cls.__name__} is {title.removeprefix('builtins.')}" for title in titles]
    own = sorted(_members(cls).items() - inherited)
    return lines + [f"{cls.__name__}.{name}{call}" for name, call in own]


def text() -> str:
    """A paragraph for each module and each class, with a line for each name."""
    paths, classes, paragraphs = modules(), set(_RESULTS), []
    for module, path in sorted(paths.items(), key=lambda item: item[1]):
        lines = []
        for name in sorted(module.__all__):
            thing, rest = getattr(module, name), ""
            if isinstance(thing, ModuleType):
                rest = f" = {paths[thing]}" * (paths[thing] != f"{path}.{name}")
            elif isinstance(thing, type) and _is_ours(thing):
                classes.add(thing)
                rest = "" if issubclass(thing, _NOT_FOR_CALLING) else _call(thing)
            elif callable(thing) and _is_ours(thing):
                rest = _call(thing)
            lines.append(f"{path}.{name}{rest}")
        paragraphs.append(lines)
    paragraphs += [_class_lines(c, classes) for c in sorted(classes, key=_by_name)]
    return "\n".join([_PREFACE, *("\n".join(lines) + "\n" for lines in paragraphs if lines)])


def changes(old: str, new: str) -> str:
    """What the new text breaks of the old one, and what it adds. Empty if they are the same."""
    before, after = (
        {line.partition("(")[0]: line for line in text.splitlines() if line[:1] not in "#"}
        for text in (old, new)
    )
    breaks, additions = [], [line for name, line in after.items() if name not in before]
    for name, line in before.items():
        if name not in after:
            breaks.append(f"{line} is gone")
        elif after[name] != line:
            kind = additions if _extends(line, after[name]) else breaks
            kind.append(f"{line} is now {after[name]}")
    headings = {"This BREAKS the public API:": breaks, "This adds to the public API:": additions}
    return "".join(
        "\n  ".join([title, *found]) + "\n" for title, found in headings.items() if found
    )


def _extends(old: str, new: str) -> bool:
    """Whether every call that fits the old signature means the same under the new one."""
    if "(" not in old or "(" not in new:
        return False
    before, after = _parsed(old), _parsed(new)
    positions = [[n for n, (kind, _) in p.items() if kind == "position"] for p in (before, after)]
    kept = positions[1] if "*" in before else positions[1][: len(positions[0])]
    added = [default for name, (_, default) in after.items() if name not in before]
    return before.items() <= after.items() and kept == positions[0] and all(added)


def _parsed(line: str) -> dict[str, tuple[str, str]]:
    """Each parameter's kind and default, which is empty if it is required."""
    definition: Any = ast.parse(f"def f{line[line.index('(') :]}: ...").body[0]
    args = definition.args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    kinds = ["position"] * len(positional) + ["keyword"] * len(args.kwonlyargs)
    named = zip(positional + args.kwonlyargs, kinds, defaults, strict=True)
    stars = {star: ("star", "()") for star, x in (("*", args.vararg), ("**", args.kwarg)) if x}
    return stars | {x.arg: (kind, ast.unparse(value) if value else "") for x, kind, value in named}
