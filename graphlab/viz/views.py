"""Three diagrams of one graph: as written, with its gradient, and as optimised."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graphlab.errors import GradientError
from graphlab.formats.attributes import node_strings
from graphlab.ir import dims
from graphlab.ir.graph import (
    Entry,
    Node,
    UniqueNames,
    is_constant,
    named_inputs,
    output_names,
    topological,
    typed_variable,
    types_of,
)
from graphlab.ir.params import to_text
from graphlab.ir.reverse import backpropagate
from graphlab.ir.shape_mode import np_shape
from graphlab.ir.trace import Tracer
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import require_complete
from graphlab.viz.diagram import Diagram, Group, Kind, Operand, Port, Vertex, kind_of
from graphlab.viz.storage import Storage
from graphlab.viz.subject import Subject

_FORWARD = Group("forward", foldable=False)
_BACKWARD = Group("backward", backward=True, foldable=False)
_MAX_SHOWN_ELEMENTS = 16
_SHOWN_ATTRS = (
    *("act_type", "op_type", "pool_type", "global_pool", "kernel", "stride"),
    *("num_filter", "num_group", "num_hidden"),
)
"""The parameters that tell layers apart. Of an op that has none of these, a box shows any."""


def written(subject: Subject) -> Diagram:
    """The user's nodes. Variables of one name are one vertex."""
    ports: dict[Entry, Port] = {}
    vertices: dict[str, Vertex] = {}
    for node in subject.nodes:
        for entry, name in zip(node.outputs, output_names(node), strict=True):
            ports[entry] = Port(name, subject.shapes.get(entry), subject.dtypes.get(entry))
        name = subject.given_names[node.name]
        given = {key: value for key, value in node.attrs.items() if node.op}
        vertices[node.name] = Vertex(
            node.name,
            kind_of(node.op) if node.op else Kind.VARIABLE,
            op_title(node) if node.op else name,
            name,
            node.op.name if node.op else "null",
            node_strings(node),
            [Operand(role, e.node.name, e.index, ports[e]) for role, e in named_inputs(node)],
            [ports[entry] for entry in node.outputs],
            _telling_attrs(node, given),
            origin=name,
            error=subject.errors.get(node),
            node=node,
        )
    notes = [f"Inference failed: {subject.errors[None]}"] if None in subject.errors else []
    return Diagram(list(vertices.values()), notes)


def with_gradient(subject: Subject) -> Diagram:
    """The user's nodes, and for each a group of the ops that its gradient rule calls."""
    shapes, dtypes = subject.infer()
    require_complete(shapes, "the gradient (give it in `shape`)", ranks_only=True)
    if not (names := subject.wanted(dtypes)):
        raise GradientError("no variable gets a gradient")
    with np_shape(subject.numpy_shapes):
        effects = Effects(is_train=True)
        typed = expand(subject.outputs, shapes, dtypes, concrete=False, effects=effects)
        results = [typed[entry] for entry in subject.outputs]
        heads = [typed_variable("", type_) for type_ in types_of(results)]
        wanted = [typed[shapes.variables[name][0].outputs[0]] for name in names]
        with Tracer(differentiable=True):
            found: list[Any] = backpropagate(zip(results, heads, strict=True), wanted)

    vertices = {v.id: replace(v, group=_FORWARD) for v in written(subject).vertices}
    unique = UniqueNames(vertices)
    surface = {value: entry for entry, value in reversed(typed.items())}
    ids: dict[Node, str] = {}

    def operand(role: str, value: Entry) -> Operand:
        if value.node in ids:
            return Operand(role, ids[value.node], value.index, typed_port(value))
        if value in surface:
            return Operand(role, surface[value].node.name, surface[value].index, typed_port(value))
        return Operand(role, value.node.origin.name, None, typed_port(value))

    seeded = {
        head.node: entry.node.name for head, entry in zip(heads, subject.outputs, strict=True)
    }
    forward = {node for node in topological(results) if not is_constant(node.outputs[0])}
    forward -= {key.node for key in effects.keys}  # which none of the user's nodes stands for
    backward = topological([grad for grad in found if grad is not None], beyond=forward)
    sizes = Counter(node.origin.name for node in backward if node.op)
    groups = {
        name: Group(f"∇ {subject.given_names[name]}", _BACKWARD, backward=True)
        for name, size in sizes.items()
        if size > 1 and name in vertices
    }
    for node in backward:
        tie = seeded.get(node, node.origin.name if node.op else "")
        origin, group = subject.given_names.get(tie, ""), groups.get(tie) if node.op else None
        ids[node] = unique(
            f"{origin}_backward" if node.op else f"{origin}_head" if tie else "constant"
        )
        operands = [operand(role, entry) for role, entry in named_inputs(node)]
        vertex = typed_vertex(node, ids[node], operands, [typed_port(e) for e in node.outputs])
        if node in seeded:
            vertex = replace(vertex, title=f"∇ {origin}", remarks=["head gradient"])
        vertices[ids[node]] = replace(
            vertex,
            name=f"∇ {origin}" if origin else "",
            origin=origin,
            backward=True,
            tie=tie if tie in vertices else None,
            group=group or _BACKWARD,
        )
    gradients = [
        Vertex(
            unique(f"{name}_grad"),
            Kind.RESULT,
            f"∇ {name}",
            operands=[] if grad is None else [operand("gradient", grad)],
            remarks=["zero"] if grad is None else [],
            origin=name,
            backward=True,
            group=_BACKWARD,
        )
        for name, grad in zip(names, found, strict=True)
    ]
    return Diagram([*vertices.values(), *gradients])


def optimised(subject: Subject) -> Diagram:
    """The primitives that an executor runs, in their fused loops, with their buffers."""
    executor = subject.executor
    storage, program = Storage(executor), executor._compiled.program
    passes = (_FORWARD, _BACKWARD)
    steps = [*program.forward_steps, *program.backward_steps]
    time_of = {node: time for time, step in enumerate(steps) for node in step.nodes}
    loops = {
        time: Group(f"fused {time}", passes[late], backward=late)
        for time, step in enumerate(steps)
        if len(step.nodes) > 1
        for late in [time >= len(program.forward_steps)]
    }
    nodes = topological(entry for step in steps for entry in step.outputs)
    forward = set(topological(entry for step in program.forward_steps for entry in step.outputs))
    unique = UniqueNames(node.name for node in subject.nodes if node.op is None)
    vertices: dict[Node, Vertex] = {}

    def operand(role: str, entry: Entry) -> Operand:
        source = vertices[entry.node]
        return Operand(role, source.id, entry.index, source.ports[entry.index])

    for node in nodes:
        first, time = node.outputs[0], time_of.get(node)
        argument = node.op is None and not is_constant(first) and first not in storage.heads
        origin = node.name if argument else storage.heads.get(first, node.origin.name)
        backward = not argument and node not in forward
        of_gradient = node.origin.backward or first in storage.heads
        name = f"∇ {origin}" if of_gradient else origin
        suffix = "_head" if first in storage.heads else "_backward" * of_gradient
        vertex = typed_vertex(
            node,
            origin if argument else unique(f"{origin or 'constant'}{suffix}"),
            [operand(role, entry) for role, entry in named_inputs(node)],
            [
                typed_port(e)._replace(req=storage.req(e), buffer=storage.buffer(e))
                for e in node.outputs
            ],
        )
        if vertex.kind is Kind.VARIABLE:
            remark = storage.gradient_req(origin) if argument else "head gradient"
            vertex = replace(vertex, title=name, remarks=[remark])
        group = passes[backward] if time is None else loops.get(time, passes[backward])
        vertices[node] = replace(
            vertex, name=name, origin=origin, backward=backward, group=group, step=time
        )
    results = [
        Vertex(
            unique(result.label),
            Kind.RESULT,
            result.label,
            operands=[operand("value", entry)],
            remarks=[f"req: {result.req}"],
            origin=result.origin,
            backward=vertices[entry.node].backward,
            group=passes[vertices[entry.node].backward],
        )
        for entry, result in storage.results.items()
    ]
    return Diagram([*vertices.values(), *results])


DIAGRAMS = {"written": written, "gradient": with_gradient, "optimised": optimised}


def typed_vertex(node: Node, id_: str, operands: list[Operand], ports: list[Port]) -> Vertex:
    """The vertex of an op, a variable or a constant that the user did not name."""
    if node.op:
        attrs = {key: to_text(value) for key, value in node.attrs.items()}
        kind, remarks = kind_of(node.op), _telling_attrs(node, node.attrs)
        title, name = op_title(node), node.op.name
        return Vertex(id_, kind, title, "", name, attrs, operands, ports, remarks, node=node)
    if not is_constant(node.outputs[0]):
        return Vertex(id_, Kind.VARIABLE, node.name, ports=ports)
    data = node.attrs["data"]
    title = f"{data.item():.6g}" if data.size == 1 else "constant"
    value = np.array2string(data, threshold=_MAX_SHOWN_ELEMENTS)
    return Vertex(id_, Kind.CONSTANT, title, attrs={"value": value}, ports=ports)


def typed_port(value: Entry) -> Port:
    """A value of a typed graph."""
    shape = tuple(size if dims.is_known(size) else None for size in value.shape)
    return Port(output_names(value.node)[value.index], shape, value.dtype.name)


def op_title(node: Node) -> str:
    """The op as users call it, without the prefix of an internal name."""
    assert node.op
    return node.op.title.removeprefix("_gl_").removeprefix("_npi_").lstrip("_")


def _telling_attrs(node: Node, attrs: Mapping[str, Any]) -> list[str]:
    """The few parameters that go in a box. Shapes and dtypes show elsewhere."""
    if node.op is None:
        return []
    shown = [key for key in _SHOWN_ATTRS if attrs.get(key) not in (None, (), False)]
    keys = [key for key in shown if (key, attrs[key]) != ("num_group", 1)] or [
        key
        for key, value in attrs.items()
        if key[0] != "_"
        and key not in ("shape", "dtype", "body")
        and to_text(value) != to_text(node.op.signature.defaults.get(key, ...))
    ][:3]
    return [f"{key}={_short(attrs[key])}" for key in keys]


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else to_text(value)
