"""The bodies of loops and the arms of branches, each as a frame of vertices."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphlab.errors import MXNetError
from graphlab.ir import dims
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.graph import Node, UniqueNames, is_constant, named_inputs, output_names
from graphlab.ir.missing import MissingOp
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.solver import Solver
from graphlab.ops.control.outline import Outline, outlines
from graphlab.viz.diagram import Diagram, Group, Kind, Operand, Port, Vertex
from graphlab.viz.subject import Subject
from graphlab.viz.views import typed_port, typed_vertex


def with_loops_open(diagram: Diagram, subject: Subject) -> Diagram:
    """Put each loop in a frame with its body. Its own vertex gathers what the steps give."""
    names = {vertex.id: vertex.name or vertex.title for vertex in diagram.vertices}
    unique = UniqueNames(names)

    def opened(loop: Vertex) -> Iterator[Vertex]:
        if not (parts := outlines(loop.node) if loop.node else []):
            yield loop
            return
        is_alone = len(parts) == 1
        title = _title(loop, parts[0]) if is_alone else loop.name or loop.title
        frame = Group(title, loop.group, loop.backward)
        inner = {position for part in parts for position in part.operands}
        operands = [x for position, x in enumerate(loop.operands) if position not in inner]
        for part in parts:
            group = frame if is_alone else Group(part.when, frame, loop.backward)
            vertices, results = drawn(loop, part, group)
            operands += results
            for vertex in vertices:
                yield from opened(vertex)
        yield replace(loop, operands=operands, remarks=[], group=frame)

    def drawn(loop: Vertex, part: Outline, frame: Group) -> tuple[list[Vertex], list[Operand]]:
        """The vertices of a subgraph, and its outputs."""
        body = part.body
        values = {e: loop.operands[i] for e, i in zip(body.inputs, part.operands, strict=True)}
        inside: dict[Node, Vertex] = {}

        def add(node: Node, vertex: Vertex) -> None:
            origin = (node.op and (node.name or node.origin.name)) or loop.origin
            inside[node] = replace(vertex, origin=origin, backward=loop.backward, group=frame)
            names[vertex.id] = vertex.name or vertex.title
            for index, (entry, port) in enumerate(zip(node.outputs, vertex.ports, strict=True)):
                values[entry] = Operand("", vertex.id, index, port)

        for index, entry in enumerate(body.inputs[: part.num_data]):
            whole = values[entry]._replace(role="rows of")
            row = _row(whole.port, as_column=loop.op == "_foreach" and not is_np_shape())
            id_, title = unique(f"{loop.id}_row{index}"), f"{names[whole.source]}[t]"
            add(entry.node, Vertex(id_, Kind.VARIABLE, title, operands=[whole], ports=[row]))
        for index, entry in enumerate(part.states):
            start = values[entry]._replace(role="starts as")
            port = Port("output", start.port.shape, start.port.dtype)
            id_, title = unique(f"{loop.id}_state{index}"), f"state {index}"
            add(entry.node, Vertex(id_, Kind.VARIABLE, title, operands=[start], ports=[port]))
        for node in body.nodes[len(body.inputs) :]:
            operands = [values[entry]._replace(role=role) for role, entry in named_inputs(node)]
            ports = _ports(node, [operand.port for operand in operands], subject)
            name = node.name or (node.origin.name if node.op else "")
            vertex = typed_vertex(node, unique(name or f"{loop.id}_body"), operands, ports)
            add(node, replace(vertex, name=f"∇ {name}" if name and node.origin.backward else name))

        for entry, update in part.states.items():
            remark = f"next: {names[values[update].source]}"
            inside[entry.node] = replace(inside[entry.node], remarks=[remark])
        results = zip(body.outputs, part.roles, strict=True)
        return list(inside.values()), [values[entry]._replace(role=role) for entry, role in results]

    with np_shape(subject.numpy_shapes):
        return diagram._replace(vertices=[v for top in diagram.vertices for v in opened(top)])


def _title(loop: Vertex, part: Outline) -> str:
    if part.when:
        return f"{loop.name or loop.title}: {part.when}"
    reverse = bool(loop.node and loop.node.attrs.get("reverse"))
    steps, *_ = loop.operands[0].port.shape or [None]
    count = "each step" if steps is None else "1 step" if steps == 1 else f"{steps} steps"
    return f"{loop.name or loop.title}: {count}{', from the last' * reverse}"


def _row(whole: Port, *, as_column: bool) -> Port:
    shape = whole.shape and (whole.shape[1:] or (1,) * as_column)
    return Port("output", shape, whole.dtype)


def _ports(node: Node, operands: Sequence[Port], subject: Subject) -> list[Port]:
    """The outputs of a node of a body, with whatever follows from its operands."""
    if node.op is None and is_constant(node.outputs[0]):
        return [typed_port(node.outputs[0])]
    ports = [Port(name, None, None) for name in output_names(node)]
    if node.op is None or isinstance(node.op, MissingOp):
        return ports
    attrs, solver = node.op.complete(node.attrs), Solver()
    shapes = [x.shape for x in operands if x.shape is not None]
    dtypes = [as_dtype(x.dtype) for x in operands if x.dtype]
    # What fails here has also failed the inference of the loop, whose box has the message.
    with contextlib.suppress(MXNetError):
        if len(dtypes) == len(operands):
            found = node.op.FInferType(dtypes, attrs)
            ports = [port._replace(dtype=t.name) for port, t in zip(ports, found, strict=True)]
        if len(shapes) == len(operands):
            for name, size in subject.sizes.items():
                solver.equal(dims.named(name), size, f"{name} must match the value given")
            given = [tuple(solver.unknown() if n is None else n for n in s) for s in shapes]
            results = solver.resolve(tuple(node.op.FInferShape(solver, given, attrs)))
            known = (tuple(n if dims.is_known(n) else None for n in s) for s in results)
            ports = [port._replace(shape=s) for port, s in zip(ports, known, strict=True)]
    return ports
