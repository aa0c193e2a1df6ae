"""The decorators that declare ops. `Op` lists the options that they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from graphlab.ir.lowering import Expansion, Interpreted, LibraryCall, Pointwise
from graphlab.ir.op import Op, Rule
from graphlab.ir.registry import register
from graphlab.ir.shape_rules import broadcast_shape, same_rank

Decorator: TypeAlias = Callable[[Rule], Op]


def composite(name: str, **options: Any) -> Decorator:
    """Declare an op by the ops that it calls on `Value`s.

    Kernels come from those ops, and so do the shape rule and the gradient unless it declares
    its own. It keeps its name in JSON and in errors.
    """
    return lambda body: register(Op(name, body, Expansion(body), **options))


def elementwise(name: str, **options: Any) -> Decorator:
    """Declare an op by a formula in NumPy's ufuncs and `numpy.where`, over broadcast inputs.

    The formula is the kernel on both devices, and the body of a fused loop. A gradient rule may
    return the broadcast shape: it is summed back to its input's.
    """

    def declare(formula: Rule) -> Op:
        code = formula.__code__
        inputs = options.get("inputs") or code.co_varnames[: code.co_argcount]
        implied: dict[str, Any] = {
            "shape": broadcast_shape,
            "ranks": same_rank if len(inputs) == 1 else None,
            "inplace": dict.fromkeys(inputs, 0),
        }
        return register(Op(name, formula, Pointwise(formula), **(implied | options)))

    return declare


def library_call(name: str, *, accumulates: bool = False, **options: Any) -> Decorator:
    """Declare an op by a kernel `f(lib, out, *inputs)` that fills `out` through a `Library`.

    The kernel may take views of its arrays, but touches elements only through `lib`. So the same
    function computes on either device, sizes the workspace and is recorded as native calls.
    """
    return lambda kernel: register(Op(name, kernel, LibraryCall(kernel, accumulates), **options))


def primitive(name: str, **options: Any) -> Decorator:
    """Declare an op by a function from NumPy (or CuPy) arrays to an array or a tuple of them.

    A compiled graph calls it through Python, unless the op declares a `lowering` or a view.
    """
    lowering = options.pop("lowering", Interpreted())
    return lambda kernel: register(Op(name, kernel, lowering, **options))
