"""Gradients of functions of arrays, and products of their Hessians with vectors."""

from __future__ import annotations

from typing import Any, Literal

from graphlab.errors import one_of
from graphlab.functions.differentiated import Argnums, Differentiated, read_argnums
from graphlab.functions.staging import Staged, transformation
from graphlab.functions.tracing import Function


@transformation
def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The compiled gradient of `f`, whose result is one real number, by its argument `argnums`.

    The gradient is nested like that argument; a tuple of positions gives a tuple of gradients.
    With `has_aux`, f returns (value, anything), and this function (gradient, anything).
    """

    def body(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated("grad", f, argnums, (args, kwargs), has_aux=has_aux)
        return call.with_aux(call.gradient())

    return Staged(body, f, "grad")


@transformation
def value_and_grad(
    f: Function,
    argnums: Argnums = 0,
    has_aux: bool = False,
    *,
    on_failure: Literal["raise", "inf"] = "raise",
) -> Function:
    """Like `grad`, but the function gives (value, gradient), or ((value, aux), gradient).

    With `on_failure="inf"`, a point at which f raises `LinAlgError` gives +inf and a gradient of
    zero, from which a line search backs away. The arrays in aux are then NaN, or 0 if integer.
    """
    one_of("on_failure", on_failure, "raise", "inf")

    def body(*args: Any, **kwargs: Any) -> Any:
        call = Differentiated("value_and_grad", f, argnums, (args, kwargs), has_aux=has_aux)
        return call.with_aux(call.like_result(call.outputs)), call.gradient()

    return Staged(body, f, "value_and_grad", inf_on_failure=on_failure == "inf")


@transformation
def hvp(f: Function, argnums: Argnums = 0) -> Function:
    """The compiled product of the Hessian of `f` with a vector, which never forms the Hessian.

    The vector is one more argument, right after the last that is differentiated, and is nested
    like the gradient: `hvp(f)(x, v, *rest)`, as SciPy's `hessp` is called.
    """

    def gradient(*args: Any, **kwargs: Any) -> Any:
        return Differentiated("hvp", f, argnums, (args, kwargs)).gradient()

    def body(*args: Any, **kwargs: Any) -> Any:
        at = max(read_argnums("hvp (besides the vector)", argnums, len(args) - 1)) + 1
        call = Differentiated("hvp", gradient, argnums, ((*args[:at], *args[at + 1 :]), kwargs))
        seeds = call.directions(args[at], "the vector")
        with call.tracer:
            return call.like_arguments(call.pull_back(seeds))

    return Staged(body, f, "hvp")
