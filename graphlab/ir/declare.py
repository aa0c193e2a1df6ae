"""The decorators that declare ops. `Op` lists the options that they share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.lowering import Expansion, Interpreted, LibraryCall, Lowering, Pointwise
from graphlab.ir.op import Op, Rule
from graphlab.ir.registry import register
from graphlab.ir.shape_rules import broadcast_shape, same_rank

Decorator: TypeAlias = Callable[[Rule], Op]

_OPTIONS = tuple(Op.__init__.__kwdefaults__ or ())


def _decorator(
    name: str,
    options: dict[str, Any],
    lowering: Callable[[Rule], Lowering],
    implied: Callable[[Rule], dict[str, Any]] = lambda _: {},
) -> Decorator:
    if not isinstance(name, str):
        raise ArgumentTypeError('an op needs a name, as in @mx.ops.primitive("name", ...)')
    if not name.isidentifier() or name == "null":
        raise ArgumentError(f"{name!r} cannot be the name of an op")
    if unknown := [key for key in options if key not in _OPTIONS]:
        choices = ", ".join(_OPTIONS)
        raise ArgumentTypeError(f"{name}: there is no option {unknown[0]!r}, only {choices}")

    def declare(definition: Rule) -> Op:
        if not inspect.isfunction(definition):
            raise ArgumentTypeError(f"{name}: the definition must be a `def` or a lambda")
        op = Op(name, definition, lowering(definition), **(implied(definition) | options))
        if not op.is_builtin:  # the built-in ops are tested, and this would slow the import
            _check_signature(op)
        return register(op)

    return declare


def _check_signature(op: Op) -> None:
    if op.definition.__defaults__:
        raise ArgumentError(
            f"{op.name}: an input cannot have a default; a parameter comes after `*`, "
            "as in `def f(data, *, scale: float = 1.0)`"
        )
    if taken := {"name", "attr", "out", "ctx"}.intersection((*op.params, *op.all_inputs)):
        raise ArgumentError(f"{op.name}: {min(taken)!r} is a keyword of every op's function")


def composite(name: str, **options: Any) -> Decorator:
    """Declare an op by the ops that it calls on `Value`s.

    Kernels come from those ops, and so do the shape rule and the gradient unless it declares
    its own. It keeps its name in JSON and in errors.
    """
    return _decorator(name, options, Expansion)


def elementwise(name: str, **options: Any) -> Decorator:
    """Declare an op by a formula in NumPy's ufuncs and `numpy.where`, over broadcast inputs.

    The formula is the kernel on both devices, and the body of a fused loop. A gradient rule may
    return the broadcast shape: it is summed back to its input's.
    """

    def implied(formula: Rule) -> dict[str, Any]:
        code = formula.__code__
        inputs = options.get("inputs") or code.co_varnames[: code.co_argcount]
        return {
            "shape": broadcast_shape,
            "ranks": same_rank if len(inputs) == 1 else None,
            "inplace": dict.fromkeys(inputs, 0),
        }

    return _decorator(name, options, Pointwise, implied)


def library_call(
    name: str, *, accumulates: bool = False, batched: bool = False, **options: Any
) -> Decorator:
    """Declare an op by a kernel `f(lib, out, *inputs)` that fills `out` through a `Library`.

    The kernel may take views of its arrays, but touches elements only through `lib`. So the same
    function computes on either device, sizes the workspace and is recorded as native calls.
    """
    return _decorator(name, options, lambda kernel: LibraryCall(kernel, accumulates, batched))


def primitive(name: str, **options: Any) -> Decorator:
    """Declare an op by a function from NumPy (or CuPy) arrays to an array or a tuple of them.

    A compiled graph calls it through Python, unless the op declares a `lowering` or a view.
    """
    lowering = options.pop("lowering", Interpreted())
    return _decorator(name, options, lambda _: lowering)
