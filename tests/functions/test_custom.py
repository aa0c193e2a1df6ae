import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp

X = np.array([0.5, 1.0, 2.0])


@mx.custom_jvp
def grow(x):
    return mx.npx.stop_gradient(mnp.exp(x))


grow.defjvp(lambda primals, tangents: (grow(*primals), 2 * grow(*primals) * tangents[0]))


@mx.custom_vjp
def grow_back(x):
    return mx.npx.stop_gradient(mnp.exp(x))


grow_back.defvjp(lambda x: (grow_back(x),) * 2, lambda y, head: (2 * y * head,))


def forward(f):
    return lambda x: mx.jvp(f, (x,), (mnp.ones_like(x),))[1]


def reverse(f):
    return mx.grad(lambda x: f(x).sum())


def looped(f):
    return lambda x: mx.nd.contrib.foreach(lambda row, _: (f(row), []), x, [])[0]


@pytest.mark.parametrize("f", [grow, grow_back])
@pytest.mark.parametrize("wrap", [lambda f: f, mx.vmap, looped])
@pytest.mark.parametrize("first", [forward, reverse])
@pytest.mark.parametrize("second", [forward, reverse])
def test_the_rule_holds_to_any_order_and_through_other_transformations(f, wrap, first, second):
    assert_allclose(mx.jit(second(first(wrap(f))))(X), 4 * np.exp(X))


@pytest.mark.parametrize("f", [grow, grow_back])
def test_outside_a_trace(f):
    x = mnp.array(X)
    x.attach_grad()
    with mx.autograd.record():
        y = f(x)
    y.backward()
    assert_allclose([f(X).asnumpy(), x.grad.asnumpy()], [np.exp(X), 2 * np.exp(X)])
    assert pickle.loads(pickle.dumps(f)) is f


def test_containers_static_arguments_and_missing_gradients():
    @partial(mx.custom_vjp, nondiff_argnums=(0,))
    def f(g, tree, index, offset=1.0):
        return {"y": g(tree["a"]) * tree["b"][index] + offset}

    def bwd(g, _, head):
        return {"a": g(head["y"]), "b": None}, None, 7.0

    f.defvjp(lambda *args: (f(*args), None), bwd)
    loss = lambda tree, c: f(lambda x: 3 * x, tree, np.int64(1), offset=c)["y"]  # noqa: E731
    grads, dc = mx.grad(loss, (0, 1))({"a": 2.0, "b": X}, 0.0)
    assert (grads["a"], grads["b"].tolist(), dc) == (3, [0, 0, 0], 7)


def test_a_rule_that_closes_over_traced_values_and_calls_its_function():
    def scaled(x, c, d):
        @mx.custom_jvp
        def f(x):
            return c * mnp.exp(x)

        f.defjvps(lambda t, y, x: d * y * t)
        return f(x)

    cs = X + 1
    assert_allclose(mx.vmap(mx.grad(mx.grad(scaled)))(X, cs, X), X**2 * cs * np.exp(X))
    total = mx.grad(lambda *args: mx.vmap(scaled)(*args).sum(), (0, 1))
    assert_allclose(total(X, cs, X), [X * cs * np.exp(X), np.exp(X)])


def test_a_faulty_rule_matters_only_to_a_derivative():
    f = mx.custom_vjp(lambda x: x * 2)
    assert_array_equal(mx.jit(f)(X), 2 * X)
    with pytest.raises(mx.MXNetError, match="defvjp"):
        reverse(f)(X)
    f.defvjp(lambda x: (f(x), None), lambda _, head: (head[:2],))
    with pytest.raises(mx.ShapeError, match=r"bwd's gradient\[0\] must have shape \(3,\)"):
        reverse(f)(X)


@pytest.mark.parametrize("wrap", [mx.vmap, looped])
def test_an_autograd_function_works_in_maps_and_loops(wrap):
    class Cube(mx.autograd.Function):
        def forward(self, x):
            self.save_for_backward(x * x)
            return x**3

        def backward(self, dy):
            return 3 * self.saved_tensors[0] * dy

    assert_allclose(reverse(wrap(lambda x: Cube()(x)))(X), 3 * X**2)
