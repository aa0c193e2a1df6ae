"""Checking what `bind` and `simple_bind` are given."""

from __future__ import annotations

import contextlib
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphlab._names.missing import refuse_if_out_of_scope
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError, one_of, within
from graphlab.ir import dims
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.graph import Node, bulk_allocation, topological
from graphlab.ndarray.dispatch import common_context
from graphlab.ndarray.ndarray import NDArray
from graphlab.passes.infer import ShapeInference, TypeInference, require_complete
from graphlab.symbol.arguments import (
    by_name,
    list_variables,
    shapes_and_sizes,
    substitute,
)
from graphlab.symbol.compiled import Graph as Graph
from graphlab.symbol.executor import Arrays, Executor

_TRIAL_SIZES = (1, 2, 3, 4, 6, 12, 60, 240)
_PREFIXES = ["", "k", "m", "g", "t", "p"]


@bulk_allocation()
def bind(graph: Graph, args: Any, args_grad: Any, grad_req: Any, aux_states: Any) -> Executor:
    """See `Symbol.bind`."""
    names, aux_names = list_variables(graph.outputs)
    arrays = _arrays(graph, "args", names, args, complete=True)
    aux = _arrays(graph, "aux_states", aux_names, aux_states, complete=True)
    grads = _arrays(graph, "args_grad", names, args_grad, complete=False)
    for name, grad in grads.items():
        array = arrays[name]
        if grad.shape != array.shape:
            raise ShapeError(f"{name!r} has shape {array.shape}, but its gradient {grad.shape}")
        if grad._data.dtype != array._data.dtype:
            raise DTypeError(
                f"{name!r} is {array._data.dtype}, but its gradient {grad._data.dtype}"
            )
    return Executor(graph, arrays, grads, read_reqs(names, grad_req), aux)


@bulk_allocation()
def simple_bind(
    graph: Graph,
    grad_req: Any,
    type_dict: Mapping[str, Any],
    given: Mapping[str, Any],
    donor: Executor | None,
    shared: Sequence[str],
) -> Executor:
    """See `Symbol.simple_bind`."""
    names, aux_names = list_variables(graph.outputs)
    nodes, reqs = topological(graph.outputs), read_reqs(names, grad_req)
    variables = {node.name: node for node in nodes if node.op is None}
    shapes, sizes = shapes_and_sizes("simple_bind", nodes, given)
    named = {name: shape for name, shape in shapes.items() if dims.names_in(shape)}
    in_arguments = dims.names_in(
        (*named.values(), *(v.attrs.get("shape") for v in variables.values()))
    )
    graph = replace(graph, sizes={n: size for n, size in sizes.items() if n not in in_arguments})

    inference = graph.infer_shapes(shapes, **sizes)
    if named:
        # Names that are given here stay open, for `forward` to decide. Until then they are small.
        declared = {name: _redeclared(variables[name], inference).outputs[0] for name in named}
        graph = replace(graph, outputs=substitute(graph.outputs, declared))
        open_names = dims.names_in(inference.solver.resolve(tuple(named.values())))
        inference = _smallest_fit(graph, shapes, sizes, open_names)
    require_complete(inference, "simple_bind")
    given_types = {
        name: as_dtype(t) for name, t in by_name("type_dict", [*variables], type_dict).items()
    }
    types = TypeInference(graph.outputs, given_types, default=True)
    if not in_arguments:  # whose values must come from the arrays, as they will at later calls
        graph = replace(graph, inferred=[(inference, types)])

    entries = {name: inference.variable(name) for name in variables}
    array_types = {name: (inference.shape(e), types.facts[e]) for name, e in entries.items()}

    def zeros(chosen: list[str]) -> Arrays:
        return {name: graph.zeros(*array_types[name]) for name in chosen}

    grads = zeros([name for name in names if reqs[name] is not Req.kNullOp])
    args, aux = zeros(names), zeros(aux_names)
    if donor:
        args |= _borrowed(args, donor.arg_dict, shared)
        grads |= _borrowed(grads, donor.grad_dict, shared)
        aux |= _borrowed(aux, donor.aux_dict, aux_names)
    return Executor(graph, args, grads, reqs, aux)


def limited(graph: Graph, memory_limit: Any) -> Graph:
    return replace(graph, memory_limit=read_memory_limit(memory_limit))


def read_memory_limit(memory_limit: Any) -> int | None:
    with within("memory_limit"):
        return None if memory_limit is None else read_bytes(memory_limit)


def refuse_placement(ctx: Any, group2ctx: Any, stype_dict: Mapping[str, str] | None) -> None:
    """One executor has one device, and dense arrays."""
    if any(device != ctx for device in (group2ctx or {}).values() if device.device_type != "cpu"):
        raise ArgumentError("group2ctx: one executor cannot span several devices")
    if set((stype_dict or {}).values()) - {"default"}:
        refuse_if_out_of_scope("sparse")


def _borrowed(own: Arrays, others: Mapping[str, NDArray | None], names: Sequence[str]) -> Arrays:
    found = {name: x for name in names if name in own and (x := others.get(name)) is not None}
    for name, array in found.items():
        if (array.shape, array.dtype) != (own[name].shape, own[name].dtype):
            raise ShapeError(f"simple_bind: {name!r} has another shape or dtype in shared_exec")
    return found


def _redeclared(variable: Node, inference: ShapeInference) -> Node:
    declared = variable.attrs.get("shape")
    shape = declared if dims.names_in(declared) else inference.given[variable.name]
    attrs = {**variable.attrs, "shape": shape}
    return Node(None, attrs=attrs, name=variable.name, annotations=variable.annotations)


def _smallest_fit(
    graph: Graph, shapes: Mapping[str, Any], sizes: Mapping[str, int], names: frozenset[str]
) -> ShapeInference:
    for size in _TRIAL_SIZES:
        with contextlib.suppress(ShapeError):
            return graph.infer_shapes(shapes, **dict.fromkeys(names, size), **sizes)
    return graph.infer_shapes(shapes, **sizes)


def read_bytes(amount: Any) -> int:
    """A number of bytes, from a number or from text such as "512MB" or "1.5 GiB"."""
    if isinstance(amount, numbers.Real) and 0 <= float(amount) < 2**80:
        return int(float(amount))
    match = re.fullmatch(r"(\d{1,24}(?:\.\d+)?) *(?:([kmgtp])(i?))?b?", str(amount).strip().lower())
    if not match:
        raise ArgumentError(f"memory must be bytes, or text such as '8GiB', not {amount!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** _PREFIXES.index(match[2] or ""))


def _arrays(graph: Graph, label: str, names: list[str], values: Any, *, complete: bool) -> Arrays:
    arrays = by_name(label, names, {} if values is None else values)
    if complete and (missing := [name for name in names if name not in arrays]):
        raise ArgumentError(f"{label} has no array for {', '.join(map(repr, missing[:20]))}")
    for name, array in arrays.items():
        if not isinstance(array, NDArray):
            raise ArgumentTypeError(
                f"{label}: {name!r} must be an NDArray, not {type(array).__name__}"
            )
    common_context(list(arrays.values()), graph.ctx)
    return arrays


def read_reqs(names: list[str], grad_req: Any) -> dict[str, Req]:
    if isinstance(grad_req, str):
        return dict.fromkeys(names, _read_req("grad_req", grad_req))
    given = by_name("grad_req", names, grad_req)
    return {name: _read_req(f"grad_req of {name!r}", given.get(name, "null")) for name in names}


def _read_req(label: str, req: Any) -> Req:
    return Req(one_of(label, req, "null", "write", "add"))
