"""What an op takes and gives, read from its definition."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from graphlab import _forks
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.dims import Shape
from graphlab.ir.params import REQUIRED, Param, reader_for

Rule: TypeAlias = Callable[..., Any]
Names: TypeAlias = Sequence[str] | Callable[..., Sequence[str]]
_Attrs: TypeAlias = Mapping[str, Any]


class Signature:
    """The definition's positional parameters are the inputs, and its keyword-only ones the op's."""

    def __init__(
        self,
        definition: Rule,
        *,
        skipped: int = 0,
        inputs: Names | None = None,
        outputs: Names = ("output",),
        auxiliary: Sequence[str] = (),
        initializers: Mapping[str, str] | None = None,
        ignored: Sequence[str] = (),
    ) -> None:
        """The first `skipped` parameters are no inputs. `declare` describes the rest."""
        code, self.definition = definition.__code__, definition
        self.variadic = bool(code.co_flags & inspect.CO_VARARGS)
        self.inputs = code.co_varnames[skipped : code.co_argcount]
        if inputs is not None and not callable(inputs):
            self.inputs = tuple(inputs)
        self._input_rule = taking_attrs(inputs) if callable(inputs) else None
        self.outputs = taking_attrs(outputs) if callable(outputs) else tuple(outputs)
        self.defaults: _Attrs = definition.__kwdefaults__ or {}
        self.auxiliary, self.initializers = tuple(auxiliary), dict(initializers or {})
        self._ignored = tuple(ignored)

    @_forks.cached_property
    def params(self) -> dict[str, Param]:
        """The parameters, in the order of the definition."""
        names, annotations = keywords(self.definition) or (), self.definition.__annotations__
        if missing := [name for name in names if name not in annotations]:
            raise ArgumentError(f"the parameter {missing[0]} needs an annotation")
        # Only these annotations are evaluated: those of the inputs may be anything.
        holder = SimpleNamespace(__annotations__={name: annotations[name] for name in names})
        hints = typing.get_type_hints(holder, self.definition.__globals__)
        return {
            name: Param(
                name, hints[name], self.defaults.get(name, REQUIRED), reader_for(hints[name])
            )
            for name in names
        }

    @property
    def takes_key(self) -> bool:
        """Whether the first input is a random key, as that of a `variant` may be."""
        return self.inputs[:1] == ("key",)

    def input_names(self, attrs: _Attrs, count: int) -> Sequence[str]:
        """The names of the inputs. `count` matters only to an op that takes any number."""
        if self._input_rule and ((names := tuple(self._input_rule(**attrs))) or not self.variadic):
            return names
        extra = count - len(self.inputs) if self.variadic else 0
        return (*self.inputs, *(f"arg{i}" for i in range(extra)))

    def output_names(self, attrs: _Attrs) -> Sequence[str]:
        """The names of the outputs."""
        return self.outputs(**attrs) if callable(self.outputs) else self.outputs

    def auxiliary_inputs(self, attrs: _Attrs) -> Sequence[str]:
        """The names of the inputs that are auxiliary states."""
        return self.auxiliary

    def input_shapes(self, shapes: Iterable[Shape | None], attrs: _Attrs) -> Sequence[Shape | None]:
        """The shapes of inputs that follow, where a rank rule cannot say it. None is unknown."""
        return ()

    def read_attrs(self, given: _Attrs) -> dict[str, Any]:
        """Check and convert the parameters that a user or a file gave."""
        params, attrs = self.params, {}
        for key, value in given.items():
            if key == "dtype" and value is None and self.defaults.get(key) is not None:
                continue  # as if left out, so that a traced function can choose the default
            if key in params:
                attrs[key] = params[key].read(value)
            elif key not in self._ignored and not (self.variadic and key == "num_args"):
                choices = ", ".join(name for name in params if name[0] != "_") or "none"
                raise ArgumentTypeError(f"there is no parameter {key!r}; the op has {choices}")
        for key in params:
            if key not in attrs and key not in self.defaults:
                raise ArgumentTypeError(f"the parameter {key!r} is required")
        return attrs


def keywords(function: Rule) -> tuple[str, ...] | None:
    """The keyword-only parameters, or None if the function takes any."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    return tuple(code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount])


def taking_attrs(rule: Rule) -> Rule:
    """Let a rule be called with every parameter of its op, though it names only some."""
    names = keywords(rule)
    if names is None:
        return rule
    return lambda *args, **attrs: rule(*args, **{name: attrs[name] for name in names})
