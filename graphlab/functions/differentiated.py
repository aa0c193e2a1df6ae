"""One traced call of a function, which the derivatives extend. So they nest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from graphlab.errors import ArgumentError, GradientError, ShapeError
from graphlab.frontend import trees
from graphlab.functions.tracing import Function, as_array
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import Entry
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, Value
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ops.creation.filled import ones_like, zeros_like
from graphlab.ops.pointwise import unary
from graphlab.passes.jvp import push_forward
from graphlab.passes.reverse import cotangents

Argnums = int | Sequence[int]


def read_argnums(name: str, argnums: Argnums, count: int) -> list[int]:
    given = list(argnums) if isinstance(argnums, list | tuple) else [argnums]
    if not given or not all(isinstance(i, int) and -count <= i < count for i in given):
        raise ArgumentError(f"{name}: argnums is {argnums!r}, with {count} positional arguments")
    positions = [cast(int, i) % count for i in given]
    if len(set(positions)) < len(positions):
        raise ArgumentError(f"{name}: argnums names an argument twice in {argnums!r}")
    return positions


class Differentiated:
    """A call of `f`, which can be differentiated by the arrays in the arguments at `argnums`."""

    def __init__(
        self,
        name: str,
        f: Function,
        argnums: Argnums,
        arguments: tuple[Sequence[Any], dict[str, Any]],
        *,
        has_aux: bool = False,
        takes_integers: bool = False,
    ) -> None:
        """With `takes_integers`, such arrays are no error, and have derivatives of zero."""
        self._name, self._has_aux = name, has_aux
        self.tracer = Tracer(differentiable=True)
        self.tracer.origin = Origin(name)
        args, trace = list(arguments[0]), state.require_trace()
        positions = read_argnums(name, argnums, len(args))
        self._arrays: list[NDArray] = []
        chosen = trees.flatten(tuple(args[i] for i in positions), self._arrays, skips_none=True)
        assert chosen
        self.argument_structure = chosen if isinstance(argnums, list | tuple) else chosen[2][0]
        for array in self._arrays:
            self._check_input(array, takes_integers=takes_integers)
        with self.tracer:
            # Copies, so that a use of the same array by another route counts as a constant.
            self.inputs = [cast(Entry, unary.copy(x._value)) for x in self._arrays]
        copies = trees.unflatten(chosen, map(_like, self._arrays, self.inputs))
        for position, argument in zip(positions, copies, strict=True):
            args[position] = argument

        result = f(*args, **arguments[1])
        if has_aux:
            if not isinstance(result, list | tuple) or len(result) != 2:
                raise ArgumentError(f"{name}: with has_aux, the function must return a pair")
            result, self.aux = result
        leaves: list[Any] = []
        self.result_structure = trees.flatten(result, leaves, skips_none=True)
        self._results = [as_array(leaf, trace) for leaf in leaves]
        others = [None] if result is None else self._results
        if others := [x for x in others if not isinstance(x, NDArray)]:
            raise GradientError(f"{name}: the function must return arrays, not {others[0]!r}")
        self.outputs: list[Entry] = [x._value for x in self._results]

    def _check_input(self, array: Any, *, takes_integers: bool) -> None:
        is_array = isinstance(array, NDArray)
        if not is_array or not (takes_integers or is_inexact(array._value.dtype)):
            what = f"an array of {array._value.dtype}" if is_array else repr(array)
            raise GradientError(f"{self._name}: {what} has no gradient: pass floats, such as 2.0")

    def like_arguments(self, values: Sequence[Value]) -> Any:
        """One value for each differentiated array, nested like the arguments."""
        return trees.unflatten(self.argument_structure, map(_like, self._arrays, values))

    def like_result(self, values: Sequence[Value]) -> Any:
        """One value for each output, nested like the result."""
        return trees.unflatten(self.result_structure, map(_like, self._results, values))

    def with_aux(self, result: Any) -> Any:
        return (result, self.aux) if self._has_aux else result

    def directions(self, tree: Any, label: str, *, of_result: bool = False) -> list[Value]:
        """The leaves of a tree like the arguments, or else like the result, in their dtypes."""
        structure = self.result_structure if of_result else self.argument_structure
        label, found = f"{self._name}: {label}", []
        leaves = trees.leaves_like(structure, tree, label)
        entries = self.outputs if of_result else self.inputs
        for x, leaf, path in zip(entries, leaves, trees.paths(structure, label), strict=True):
            leaf = as_array(float(leaf) if isinstance(leaf, int) else leaf, state.require_trace())
            if not isinstance(leaf, NDArray) or leaf.shape != x.shape:
                given = leaf.shape if isinstance(leaf, NDArray) else repr(leaf)
                raise ShapeError(f"{path} is {given}, but must have the shape {x.shape}")
            if leaf._value.dtype.kind == "c" and x.dtype.kind != "c":
                raise GradientError(f"{path} is complex, but must be real")
            with self.tracer:
                found.append(leaf._value.astype(x.dtype))
        return found

    def pull_back(self, seeds: Sequence[Value], *, selecting: bool = False) -> list[Value]:
        """The cotangents of the inputs, from those of the outputs. Call it inside `tracer`."""
        pairs = zip(self.outputs, seeds, strict=True)
        return self._or_zeros(cotangents(pairs, self.inputs, selecting=selecting), self.inputs)

    def push_forward(self, tangents: Sequence[Value], *, selecting: bool = False) -> list[Value]:
        """The tangents of the outputs, from those of the inputs. Call it inside `tracer`."""
        directions = dict(zip(self.inputs, tangents, strict=True))
        rates = push_forward(self.outputs, directions, selecting=selecting)
        return self._or_zeros(rates, self.outputs)

    def _or_zeros(self, found: Sequence[Value | None], like: Sequence[Value]) -> list[Value]:
        self.tracer.origin = Origin(self._name)
        return [zeros_like(x) if dx is None else dx for dx, x in zip(found, like, strict=True)]

    def gradient(self) -> Any:
        """That of the only output, nested like the arguments."""
        if self.result_structure is not None or self.outputs[0].size != 1:
            got = "a container" if self.result_structure else f"shape {self.outputs[0].shape}"
            raise GradientError(
                f"{self._name}: the function must return one number, not {got}; "
                "sum it, pass has_aux=True, or use mx.jacobian"
            )
        self.require_real(self.outputs, "what is differentiated")
        with self.tracer:
            return self.like_arguments(self.pull_back([ones_like(self.outputs[0])]))

    def require_real(self, values: Sequence[Value], label: str) -> None:
        if others := [x.dtype for x in values if x.dtype.kind != "f"]:
            raise GradientError(f"{self._name}: {label} must be real and floating, not {others[0]}")


def _like(array: NDArray, value: Value) -> NDArray:
    kind = ndarray if array._is_number and value.shape else type(array)
    return kind(value, array.context)
