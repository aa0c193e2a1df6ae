"""The monitor and the NaN switch."""

import os
import subprocess
import sys

import numpy as np
import pytest

import graphlab as mx
from tests.graphs import bind

S = mx.sym


def chain():
    shifted = S.negative(S.var("x", shape=("N",)), name="flip")
    return S.sum(S.exp(S.sqrt(shifted, name="root"), name="grow"), name="total")


def test_the_monitor_sees_every_value(backend):
    executor, seen = chain().simple_bind(N=2), {}
    (output,) = executor.outputs
    executor.set_monitor_callback(lambda name, array: seen.update({name: array.asnumpy()}))
    executor.forward(is_train=True, x=np.array([-1, -4]))
    executor.backward()
    expected = {
        "flip_output": [1, 4],
        "root_output": [1, 2],
        "grow_output": np.exp([1, 2]),
        "total_output": [np.e + np.e**2],
        "x_grad": [-np.e / 2, -(np.e**2) / 4],
    }
    assert list(seen) == list(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(seen[name], value, rtol=1e-6)
    np.testing.assert_equal(output.asnumpy(), seen["total_output"])

    executor.forward(x=np.zeros(3))
    assert seen["root_output"].shape == (3,)


def test_monitor_all_and_removal():
    executor, names = chain().simple_bind(N=2), []
    plan = executor.memory_plan
    executor.set_monitor_callback(lambda name, _: names.append(name), monitor_all=True)
    executor.forward()
    assert names[:2] == ["x", "flip_output"]
    executor.set_monitor_callback(None)
    executor.forward()
    assert len(names) == 5
    assert executor.memory_plan == plan
    with pytest.raises(mx.MXNetError, match="callable"):
        executor.set_monitor_callback("print")


def test_the_first_nan_names_its_node_inside_a_fused_loop(backend):
    executor = bind(chain(), {"x": np.array([-1.0, 4, 9])})
    message = r"sqrt 'root': its result holds nan at index \(1,\); 2 of its 3 elements"
    with mx.debug_nans(), pytest.raises(mx.NonFiniteError, match=message):
        executor.forward()
    assert np.isnan(executor.forward()[0].item())


def test_an_inf_that_later_vanishes(backend):
    executor = bind(S.tanh(S.exp(S.var("x"), name="grow")), {"x": np.array([1e3])})
    with mx.debug_nans(), pytest.raises(FloatingPointError, match=r"'grow'.* inf"):
        executor.forward()


def test_a_gradient_an_input_and_a_sum_are_told_apart(backend):
    with mx.debug_nans():
        executor = bind(chain(), {"x": np.zeros(2)})
        executor.forward(is_train=True)
        with pytest.raises(mx.NonFiniteError, match="the gradient of sqrt 'root'"):
            executor.backward()
        with pytest.raises(mx.NonFiniteError, match="the input 'x' holds nan"):
            executor.forward(x=np.array([0, np.nan]))
        executor = bind(chain(), {"x": -np.ones(2)}, "add", start=np.nan)
        executor.forward(is_train=True)
        with pytest.raises(mx.NonFiniteError, match="adds to"):
            executor.backward()


def test_jit_and_eager_calls(backend):
    x = mx.nd.zeros((2,))
    x.attach_grad()
    with mx.debug_nans():
        with pytest.raises(mx.NonFiniteError, match=r"np\.log .*: its result holds -inf"):
            mx.jit(lambda x: mx.np.exp(mx.np.log(x)))(np.zeros(2))
        with pytest.raises(mx.NonFiniteError, match="log: its result holds -inf"):
            mx.nd.log(x)
        for _ in range(3):
            with mx.autograd.record():
                y = mx.nd.sqrt(x)
            with pytest.raises(mx.NonFiniteError, match="the gradient of sqrt"):
                y.backward()
        with mx.debug_nans(False):
            assert np.isinf(mx.nd.log(x).asnumpy()).all()


def test_a_limit_at_a_tie_is_no_false_alarm(backend):
    def loss(A):
        w, V = mx.np.linalg.eigh(A)
        return mx.np.sum(mx.np.dot(V * mx.np.log(w), V.T))

    A = mx.np.array(np.eye(3), dtype="float64")
    A.attach_grad()
    with mx.debug_nans():
        np.testing.assert_allclose(mx.grad(loss)(np.eye(3)), np.ones((3, 3)), atol=1e-12)
        with mx.autograd.record():
            value = loss(A)
        value.backward()
    np.testing.assert_allclose(A.grad.asnumpy(), np.ones((3, 3)), atol=1e-12)


def test_the_environment_variable():
    script = "import graphlab as mx; mx.nd.ones((1,)) / 0"
    environment = os.environ | {"GRAPHLAB_DEBUG_NANS": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"NonFiniteError" in done.stderr


def test_traced_nodes_are_named_by_line_and_inputs_by_position(backend):
    def f(x, params):
        large = mx.np.exp(x * params["w"])
        return mx.np.exp(-large).sum()

    place = f"test_debugging.py:{f.__code__.co_firstlineno + 1}"
    with mx.debug_nans():
        with pytest.raises(mx.NonFiniteError, match=f"^np.exp '{place}': its result holds inf"):
            mx.jit(f)(np.ones(2), {"w": 1e3})
        with pytest.raises(mx.NonFiniteError, match=r"the input \"arg1\['w'\]\""):
            mx.jit(f)(np.ones(2), {"w": np.nan})


@pytest.mark.parametrize("turns", [5, 200])  # a long loop's body is one merged kernel
def test_the_turn_and_the_node_inside_a_loop_are_found(backend, turns):
    def step(x, level):
        return mx.sym.sqrt(level, name="root"), level - x

    roots, _ = mx.sym.contrib.foreach(step, mx.sym.var("x"), mx.sym.var("level"), name="loop")
    executor = roots.simple_bind(x=(turns, 1), level=(1,))
    with mx.debug_nans():
        with pytest.raises(mx.NonFiniteError, match=r"foreach 'loop': turn 3: sqrt 'root'"):
            executor.forward(x=np.ones((turns, 1)), level=np.array([2]))
        executor.forward(is_train=True, level=np.array([turns - 1]))
        with pytest.raises(mx.NonFiniteError, match="turn 0: the gradient of sqrt 'root'"):
            executor.backward()
