"""Fills modules such as `mx.sym.linalg` with a function for each op, on first use."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType, SimpleNamespace
from typing import Any

from graphlab._names import attribute, files_of
from graphlab.errors import ArgumentTypeError
from graphlab.frontend.numpy import linalg, results
from graphlab.frontend.operand import POLYMORPHIC, Operand, names_below
from graphlab.ir.op import Op
from graphlab.ir.params import REQUIRED, describe
from graphlab.ir.registry import FUNCTIONS, OPS, RESERVED

_Parameter = inspect.Parameter


def generated(
    module: dict[str, Any],
    kind: type[Operand],
    prefix: str = "",
    *,
    own: Sequence[str] = (),
    later: Mapping[str, Any] = MappingProxyType({}),
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`, for the functions whose paths start with `prefix`.

    Its `__all__` is those and the names in `own`. It is not a constant, since users add ops.
    `later` has more functions of its own, which are fetched on first use.
    """
    own = [*own, *later]

    def names() -> list[str]:
        return sorted({*own, *names_below(prefix, [*FUNCTIONS, *POLYMORPHIC])})

    def getattr_(name: str) -> Any:
        if name == "__all__":
            return names()
        if name in later:
            return module.setdefault(name, later[name])
        if prefix + name == "op":
            return sys.modules[module["__name__"]]
        if prefix + name == "_internal":  # where MXNet keeps ops by their registered names
            return SimpleNamespace(**{key: kind._function(op) for key, op in OPS.items()})
        if prefix + name in POLYMORPHIC:
            function = _bound(POLYMORPHIC[prefix + name], kind)
        elif prefix + name in FUNCTIONS:
            function = _for_op(FUNCTIONS[prefix + name], kind)
        else:
            return attribute(sys.modules[module["__name__"]], name)
        if prefix == "np.linalg.":
            function = linalg.taking_integers(function, kind, name)
            function = _with_tuples(function, name)
        function.__name__ = function.__qualname__ = name
        function.__module__ = module["__name__"]
        if prefix + name in POLYMORPHIC or FUNCTIONS[prefix + name].is_builtin:
            module[name] = function  # a user's op may be declared again, or removed
        return function

    def has_own(path: str) -> bool:
        name, files = path.removeprefix(prefix), files_of(sys.modules[module["__name__"]])
        is_module = name in files or f"{name}.py" in files  # which becomes an attribute once loaded
        is_own = name in module or name in own or is_module
        return path in POLYMORPHIC or (path.startswith(prefix) and is_own)

    RESERVED.append(has_own)
    return getattr_, names


def _bound(implementation: Callable[..., Any], kind: type[Operand]) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        return implementation(kind, *args, **kwargs)

    _, *parameters = inspect.signature(implementation).parameters.values()
    return _described(function, parameters, implementation.__doc__ or "")


def _for_op(op: Op, kind: type[Operand]) -> Any:
    call = kind._function(op)
    if kind._numpy and not op.signature.inputs and not op.signature.variadic:
        call = _taking_device(call)

    def function(*args: Any, **kwargs: Any) -> Any:
        return call(*args, **kwargs)

    # As in MXNet, everything has a default, because inputs may be left out or given by name.
    parameters = [positional(name, None) for name in op.signature.inputs]
    parameters += [_Parameter("data", _Parameter.VAR_POSITIONAL)] * op.signature.variadic
    position = (
        _Parameter.KEYWORD_ONLY if op.signature.variadic else _Parameter.POSITIONAL_OR_KEYWORD
    )
    lines = []
    for name, param in op.params.items():
        if name[0] != "_":
            default = None if param.default is REQUIRED else param.default
            parameters.append(_Parameter(name, position, default=default))
            usage = "required" if param.default is REQUIRED else f"default {param.default}"
            lines.append(f"    {name}: {describe(param.annotation)} ({usage})")
    options = [name for name in kind._options if name != "ctx" or not op.signature.inputs]
    parameters += [_Parameter(name, _Parameter.KEYWORD_ONLY, default=None) for name in options]
    listing = "\n\nParameters:\n" + "\n".join(lines) if lines else ""
    return _described(function, parameters, f"{op.__doc__}{listing}")


def _taking_device(call: Callable[..., Any]) -> Callable[..., Any]:
    """The array API standard says `device` for `ctx`, and gives a default dtype as None."""

    def create(*args: Any, device: Any = None, **kwargs: Any) -> Any:
        if kwargs.get("dtype", "") is None:
            del kwargs["dtype"]
        return call(*args, **kwargs) if device is None else call(*args, ctx=device, **kwargs)

    return create


def _with_tuples(function: Any, name: str) -> Any:
    return functools.wraps(function)(
        lambda *a, **k: results.as_numpy_gives(name, function(*a, **k))
    )


def _described(function: Any, parameters: list[inspect.Parameter], doc: str) -> Any:
    function.__signature__, function.__doc__ = inspect.Signature(parameters), doc
    return function


def with_signature(
    title: str,
    parameters: Iterable[inspect.Parameter],
    doc: str,
    call: Callable[[dict[str, Any]], Any],
    *,
    unlisted: Sequence[str] = (),
) -> Callable[..., Any]:
    """The function that has these parameters, and passes what it gets to `call` in a dict.

    It also passes on the `unlisted` keywords. Its name is the last part of `title`.
    """
    signature = inspect.Signature(list(parameters))
    names = tuple(signature.parameters)

    @functools.cache
    def check(positions: int, *keywords: str) -> None:
        """Once for each form of call, since `bind` is slow."""
        try:
            signature.bind(
                *range(positions), **{key: None for key in keywords if key not in unlisted}
            )
        except TypeError as error:
            raise ArgumentTypeError(f"{title}: {error}") from None

    def function(*args: Any, **kwargs: Any) -> Any:
        check(len(args), *kwargs)
        for position, value in enumerate(args):
            kwargs[names[position]] = value
        return call(kwargs)

    function.__name__ = function.__qualname__ = title.rpartition(".")[2]
    function.__module__, function.__doc__ = call.__module__, doc
    vars(function)["__signature__"] = signature
    return function


def positional(name: str, default: Any = REQUIRED) -> inspect.Parameter:
    """A parameter that may be given by position or by name."""
    return _Parameter(name, _Parameter.POSITIONAL_OR_KEYWORD, default=default)
