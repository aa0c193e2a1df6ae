"""Calls that are copied from a pattern give the nodes that running their rules would."""

import contextlib

import numpy as np
import pytest

import graphlab as mx
from graphlab.errors import GradientError, LinAlgError
from graphlab.ir.graph import topological, typed_variable, types_of
from graphlab.ir.reverse import backpropagate
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, TensorType
from graphlab.passes.simplify import simplify

OPS = [op for op in map(mx.ops.get, mx.ops.list_ops()) if op.is_builtin and op.samples]
REPEATS = 5


def with_gradients(op, sample, tracer):
    arrays = [domain.draw(np.random.default_rng(0), np.dtype("f")) for domain in sample.inputs]
    inputs = [typed_variable("", TensorType(x.shape, x.dtype)) for x in arrays]
    outputs = list(tracer.apply(op, inputs, op.complete(op.signature.read_attrs(sample.attrs))))
    heads = [typed_variable("", type_) for type_ in types_of(outputs)]
    with contextlib.suppress(GradientError):
        grads = backpropagate(zip(outputs, heads, strict=True), inputs)
        outputs += [grad for grad in grads if grad is not None]
    return Subgraph(inputs + heads, outputs)


def test_every_op_gives_the_same_nodes_each_time():
    compared = 0
    for op in OPS:
        if op.effects.variant or op.effects.stateful or op.name == "Custom":
            continue
        graphs = []
        with Tracer(differentiable=True) as tracer, contextlib.suppress(mx.errors.DTypeError):
            for turn in range(REPEATS):
                tracer.origin = Origin(op.title, str(turn))
                graphs.append(with_gradients(op, op.samples[0], tracer))
        if graphs:
            first, last = (
                [(node.op, node.types, node.origin.backward) for node in graph.nodes]
                for graph in (graphs[0], graphs[-1])
            )
            assert first == last, op
            assert {node.origin.name for node in graphs[-1].nodes} <= {"", str(REPEATS - 1)}, op
            compared += 1
    assert compared > 400


def test_a_rule_stops_running_once_it_has_a_pattern(monkeypatch):
    op, calls = mx.ops.get("FullyConnected"), []
    body = op.body
    monkeypatch.setattr(op, "body", lambda *x, **attrs: calls.append(1) or body(*x, **attrs))
    net = mx.sym.var("x")
    for _ in range(20):
        net = mx.sym.FullyConnected(net, num_hidden=3)
    net.simple_bind(x=(2, 3))
    assert len(calls) == 3


def test_a_body_that_looks_at_its_operand_is_not_copied():
    cho_solve, potrf = mx.ops.get("_gl_cho_solve"), mx.ops.get("_linalg_potrf")
    A, b = (typed_variable("", TensorType(shape, np.dtype("f"))) for shape in ((3, 3), (3,)))
    with Tracer(differentiable=False):
        direct = cho_solve(potrf(A), b, lower=None)
    with Tracer(differentiable=False):
        for _ in range(REPEATS):
            cho_solve(A, b, lower=None)
        late = cho_solve(potrf(A), b, lower=None)
    assert Subgraph([A, b], [late]) == Subgraph([A, b], [direct])


def test_copies_are_simplified():
    x = typed_variable("", TensorType((2, 3), np.dtype("f")))
    with Tracer(differentiable=True):
        sums = [x.sum_to((3,)) for _ in range(REPEATS)]
    assert len(topological(simplify(sums, for_fusion=True))) == 3


@pytest.mark.parametrize("culprit", range(REPEATS))
def test_an_error_names_the_node_that_was_copied(culprit):
    matrices = {f"x{i}": mx.sym.var(f"x{i}").as_np_ndarray() for i in range(REPEATS)}
    net = mx.sym.Group([mx.sym.np.linalg.inv(A, name=f"of_{x}") for x, A in matrices.items()])
    arrays = [mx.np.eye(2) * (i != culprit) for i in range(REPEATS)]
    with pytest.raises(LinAlgError, match=f"of_x{culprit}"):
        net.bind(mx.cpu(), arrays).forward()
