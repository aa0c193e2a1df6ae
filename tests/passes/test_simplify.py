from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from tests.graphs import bind, evaluate

S = mx.sym
x, y = S.var("x"), S.var("y")


def ops_run(symbol, req="null", **values):
    program = bind(symbol, values, req)._compiled.program
    steps = program.forward_steps + program.backward_steps
    return Counter(node.op.name for step in steps for node in step.nodes), len(steps)


def test_duplicates_are_computed_once(backend):
    assert ops_run(S.exp(x) + S.exp(x), x=np.ones(3))[0]["exp"] == 1


def test_scalars_that_python_equates_stay_apart(backend):
    assert_allclose(evaluate(S.Group([x / 0.0, x / -0.0]), x=np.ones(1)), [[np.inf], [-np.inf]])


def test_constants_are_folded(backend):
    ones = S.ones((500, 500), dtype="float64")
    assert ops_run(S.exp(ones * 2) * x, x=np.ones((500, 500)))[0] == {"broadcast_mul": 1}


def test_a_constant_that_fails_does_so_when_run(backend):
    executor = S.linalg.potrf(-S.eye(2), name="bad").bind(mx.cpu(), {})
    with pytest.raises(mx.LinAlgError, match="'bad'"):
        executor.forward()


def test_null_requests_do_no_work(backend):
    values = {"x": np.ones((3, 3)), "y": np.ones((3, 3))}
    for req, products in [("null", 1), (["write", "null"], 2), ("write", 3)]:
        assert ops_run(S.dot(x, y), req, **values)[0] == {"_gl_matmul": products}


def test_a_weight_gradient_is_written_without_a_transposing_copy(backend):
    values = {"x": np.ones((3, 4)), "y": np.ones((2, 4))}
    assert (
        "_copy"
        not in ops_run(S.FullyConnected(x, y, num_hidden=2, no_bias=True), "add", **values)[0]
    )


def test_a_reduction_fuses_with_its_producers():
    loss = S.sum(S.tanh(x) * S.exp(y), axis=1)
    values = {"x": np.ones((200, 200)), "y": np.ones((200, 200))}
    assert ops_run(loss, "write", **values)[1] == 2
    assert bind(loss, values).memory_plan.arena_bytes == 0
