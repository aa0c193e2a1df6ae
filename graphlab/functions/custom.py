"""`mx.custom_vjp` and `mx.custom_jvp`: a function with a derivative that its author gives."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from types import MethodType
from typing import Any

from graphlab import _forks
from graphlab.errors import ArgumentError, ArgumentTypeError, GradientError, ShapeError
from graphlab.frontend import trees
from graphlab.functions.staging import Staged, by_name
from graphlab.functions.tracing import Function, as_array
from graphlab.ir.graph import Entry
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray
from graphlab.ndarray.own_rules import Definition, call_with_rule
from graphlab.ops.creation.filled import zeros


class _Custom:
    _is_forward: bool

    def __init__(self, fun: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        if not callable(fun):
            kind = type(fun).__name__
            raise ArgumentTypeError(f"mx.{type(self).__name__} takes a function, not {kind}")
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._static = fun, sorted(nondiff_argnums)
        self._title = f"{type(self).__name__}({getattr(fun, '__name__', 'f')})"
        self._rules: list[Function] = []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if trace := state.current_trace.get():
            bound = inspect.signature(self._fun).bind(*args, **kwargs)
            bound.apply_defaults()
            if bound.kwargs:
                raise ArgumentTypeError(f"{self._title}: its parameters must have positions")
            return _Call(self, bound.args, trace).result()
        return (self._compiled if state.is_recording() else self._fun)(*args, **kwargs)

    def _apply_rule(self, call: _Call, args: Sequence[Any], others: Sequence[Entry]) -> list[Entry]:
        raise NotImplementedError

    @_forks.cached_property
    def _compiled(self) -> Function:
        return Staged(self, self, type(self).__name__)

    def _reads(self) -> Sequence[Any]:
        return [self._fun, self._rules]

    def __get__(self, instance: object, _: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        return by_name(self) or (type(self), (self._fun, self._static), {"_rules": self._rules})


class custom_vjp(_Custom):
    """`fun`, with the gradient that `defvjp` gives it. Forward mode transposes that.

    The arguments at `nondiff_argnums` have no gradient, and may be any objects.
    """

    _is_forward = False

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """`fwd(*args)` gives (result, residuals), and `bwd(*nondiff, residuals, head)` a tuple with
        a gradient for each other argument, or None for zero."""
        self._rules[:] = fwd, bwd

    def _apply_rule(self, call: _Call, args: Sequence[Any], others: Sequence[Entry]) -> list[Entry]:
        fwd, bwd = self._rules
        _, residuals = call.pair(fwd(*args), "fwd must return (result, residuals)")
        grads = bwd(*call.static, residuals, call.results.nested(others))
        if not isinstance(grads, tuple | list) or len(grads) != len(call.dynamic):
            raise GradientError(
                f"{self._title}: bwd must return a tuple of {len(call.dynamic)} gradients"
            )
        return call.arguments.matching(tuple(grads), f"{self._title}: bwd's gradient")


class custom_jvp(_Custom):
    """`fun`, with the forward derivative that `defjvp` gives it. Reverse mode transposes that.

    The arguments at `nondiff_argnums` have no derivative, and may be any objects.
    """

    _is_forward = True

    def defjvp(self, jvp: Function) -> Function:
        """`jvp(*nondiff, primals, tangents)` gives the result and its tangent, which must be linear
        in `tangents`."""
        self._rules[:] = [jvp]
        return jvp

    def defjvps(self, *jvps: Function | None) -> None:
        """For each argument, `jvp(tangent, result, *primals)` gives its part of the tangent."""

        def jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
            result, pairs = self(*primals), zip(jvps, tangents, strict=True)
            first, *others = [rule(tangent, result, *primals) for rule, tangent in pairs if rule]
            return result, sum(others, first)

        if self._static:
            raise ArgumentError(f"{self._title}: with nondiff_argnums, use defjvp")
        self.defjvp(jvp)

    def _apply_rule(self, call: _Call, args: Sequence[Any], others: Sequence[Entry]) -> list[Entry]:
        primals = tuple(args[position] for position in call.dynamic)
        found = self._rules[0](*call.static, primals, call.arguments.nested(others, blank=True))
        _, tangent = call.pair(found, "its rule must return (result, tangent)")
        return call.results.matching(tangent, f"{self._title}: the rule's tangent")


class _Tree:
    """A tree whose arrays are entries of the graph, and whose other leaves stay as they are."""

    def __init__(self, tree: Any, trace: state.Trace) -> None:
        leaves: list[Any] = []
        self._trace, self.structure = trace, trees.flatten(tree, leaves)
        self._leaves = [as_array(leaf, trace) for leaf in leaves]
        self.entries: list[Entry] = [x._value for x in self._leaves if isinstance(x, NDArray)]
        self.constants = [x for x in self._leaves if not isinstance(x, NDArray)]

    def nested(self, values: Sequence[Any], *, blank: bool = False) -> Any:
        """The tree with other values for its arrays, and if `blank` with 0 for other numbers."""
        arrays = iter(values)

        def replace(x: Any) -> Any:
            if isinstance(x, NDArray):
                return type(x)(next(arrays), x.context)
            return 0 if blank and isinstance(x, int) else x

        return trees.unflatten(self.structure, map(replace, self._leaves))

    def matching(self, tree: Any, label: str) -> list[Entry]:
        """For each array the entry of the same type in `tree`, where None stands for zeros."""
        found, paths = [], trees.paths(self.structure, "")
        others = trees.leaves_like(self.structure, tree, label, spreads=lambda x: x is None)
        for own, other, path in zip(self._leaves, others, paths, strict=True):
            if not isinstance(own, NDArray):
                continue
            other = as_array(float(other) if isinstance(other, int) else other, self._trace)
            if other is None:
                other = own._call(zeros, shape=own.shape, dtype=own._value.dtype)
            if not isinstance(other, NDArray) or other.shape != own.shape:
                shape = getattr(other, "shape", other)
                raise ShapeError(f"{label}{path} must have shape {own.shape}, not {shape!r}")
            is_real = own._value.dtype.kind != "c"
            found.append((other.real if is_real else other).astype(own._value.dtype)._value)
        return found


class _Call:
    """One traced call."""

    def __init__(self, custom: _Custom, args: Sequence[Any], trace: state.Trace) -> None:
        self._custom, self._args, self._trace = custom, args, trace
        self.dynamic = [i for i in range(len(args)) if i not in custom._static]
        self.static = [args[position] for position in custom._static]
        self.arguments = _Tree(tuple(args[position] for position in self.dynamic), trace)

    def result(self) -> Any:
        custom, arguments = self._custom, self.arguments
        others = tuple(map(_identity, (*self.static, *arguments.constants)))
        key = (custom, arguments.structure, others)
        definition = Definition(self._function, self._rule, custom._is_forward, self)
        values, traced = call_with_rule(custom._title, key, arguments.entries, definition)
        return traced.results.nested(values)

    def _with(self, inputs: Sequence[Entry]) -> list[Any]:
        given = dict(zip(self.dynamic, self.arguments.nested(inputs), strict=True))
        return [given.get(position, x) for position, x in enumerate(self._args)]

    def _function(self, inputs: Sequence[Entry]) -> list[Entry]:
        self.results = _Tree(self._custom._fun(*self._with(inputs)), self._trace)
        return self.results.entries

    def _rule(self, inputs: Sequence[Entry], others: Sequence[Entry]) -> list[Entry]:
        if not self._custom._rules:
            method = "defjvp" if self._custom._is_forward else "defvjp"
            raise GradientError(f"{self._custom._title} has no rule: give it one with {method}")
        return self._custom._apply_rule(self, self._with(inputs), others)

    def pair(self, result: Any, demand: str) -> Sequence[Any]:
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise GradientError(f"{self._custom._title}: {demand}")
        return result


def _identity(x: Any) -> Any:
    return x if isinstance(x, int | float | str | None) else id(x)
