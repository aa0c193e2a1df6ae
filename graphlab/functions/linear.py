"""`mx.jvp` and `mx.vjp`: a function's derivative at a point, as a linear map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from graphlab.context import current_context
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.functions.differentiated import Differentiated
from graphlab.functions.staging import Staged
from graphlab.functions.tracing import Function
from graphlab.ir.caches import Cache
from graphlab.ir.graph import Entry, is_constant, topological
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Origin
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import ndarray
from graphlab.ops.control.bodies import like
from graphlab.ops.control.call import call as call_op

_compiled: Cache[Staged] = Cache(32)
"""These two are called with the function each time, so they keep its programs here."""


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> Any:
    """The pair of `f(*primals)` and its derivative along `tangents`, in forward mode.

    With `has_aux`, f returns (result, anything), and that is a third item.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise ArgumentTypeError("jvp: primals and tangents must be tuples, with one item each")
    if len(primals) != len(tangents):
        raise ArgumentError(f"jvp: there are {len(tangents)} tangents for {len(primals)} primals")
    return _staged("jvp", _jvp, f)(primals, tangents, has_aux)


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> Any:
    """The pair of `f(*primals)` and the function from its cotangent to a tuple of theirs.

    With `has_aux`, f returns (result, anything), and that is a third item.
    """
    if state.current_trace.get():
        return _staged("vjp", _open_vjp, f)(primals, has_aux)
    result, (pull_back, saved), *aux = _staged("vjp", _closed_vjp, f)(primals, has_aux)
    return result, lambda cotangent: pull_back(saved, cotangent), *aux


def _staged(name: str, transform: Callable[..., Any], f: Function) -> Function:
    def body(*args: Any) -> Any:
        return transform(f, *args)

    if state.current_trace.get():
        return Staged(body, f, name)
    key = (transform, id(getattr(f, "__func__", f)), id(getattr(f, "__self__", None)))
    return _compiled.get(key) or _compiled.put(key, Staged(body, f, name))


def _call(name: str, f: Function, primals: Sequence[Any], has_aux: bool) -> Differentiated:
    everything = tuple(range(len(primals)))
    return Differentiated(name, f, everything, (primals, {}), has_aux=has_aux, takes_integers=True)


def _results(call: Differentiated, second: Any, has_aux: bool) -> tuple[Any, ...]:
    return call.like_result(call.outputs), second, *([call.aux] if has_aux else [])


def _jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool) -> Any:
    call = _call("jvp", f, primals, has_aux)
    directions = call.directions(tangents, "tangents")
    with call.tracer:
        rates = call.push_forward(directions)
    return _results(call, call.like_result(rates), has_aux)


def _open_vjp(f: Function, primals: Sequence[Any], has_aux: bool) -> Any:
    """Within a trace, the function that is returned extends the same graph."""
    call = _call("vjp", f, primals, has_aux)

    def pull_back(cotangent: Any) -> Any:
        seeds = call.directions(cotangent, "the cotangent", of_result=True)
        with call.tracer:
            return call.like_arguments(call.pull_back(seeds))

    return _results(call, pull_back, has_aux)


def _closed_vjp(f: Function, primals: Sequence[Any], has_aux: bool) -> Any:
    """For after the trace, the graph's inputs are saved, and pulling back repeats the rest."""
    call = _call("vjp", f, primals, has_aux)
    heads = list(map(like, call.outputs))
    with call.tracer:
        grads = cast(list[Entry], call.pull_back(heads))
    leaves = [node.outputs[0] for node in topological(grads) if node.op is None]
    inputs = [entry for entry in leaves if not is_constant(entry) and entry not in heads]
    graph = Subgraph([*inputs, *heads], grads)

    def pull_back(saved: Sequence[ndarray], cotangent: Any) -> Any:
        seeds = call.directions(cotangent, "the cotangent", of_result=True)
        operands = [*(x._value for x in saved), *seeds]
        found = state.require_trace().call(call_op, operands, {"body": graph}, Origin("vjp"))
        return call.like_arguments(found)

    saved = [ndarray(entry, current_context()) for entry in inputs]
    return _results(call, (Staged(pull_back, f, "vjp"), saved), has_aux)
