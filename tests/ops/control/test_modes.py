import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import finite_differences, nd

S = mx.sym


def test_batch_norm_follows_the_mode(backend, rng):
    x, head = rng.normal(2, 3, (2, 8, 3))
    net = S.BatchNorm(S.var("x"), eps=0, momentum=0.75, name="bn")
    executor = net.simple_bind(type_dict={"x": "float64"}, x=x.shape)
    mean, variance = executor.aux_dict["bn_moving_mean"], executor.aux_dict["bn_moving_var"]
    variance[:] = 4
    (out,) = executor.forward(is_train=False, x=x)
    assert_allclose(out, x / 2)
    executor.backward(head)
    assert_allclose(executor.grad_dict["x"], head / 2)

    def standardised(v):
        return (v - v.mean(0)) / v.std(0)

    executor.forward(is_train=True)
    executor.backward(head)
    assert_allclose(out, standardised(x))
    expected = finite_differences(lambda v: (standardised(v) * head).sum(), x)
    assert_allclose(executor.grad_dict["x"], expected, atol=1e-7)
    assert_allclose([mean, variance], [x.mean(0) / 4, 3 + x.var(0) / 4])


def test_eager_batch_norm_updates_its_states_only_in_training():
    x, (gamma, beta, mean, variance) = nd([[1.0], [3.0]]), (nd([v]) for v in (1.0, 0.0, 0.0, 1.0))
    x.attach_grad()
    for _ in range(2):
        assert_allclose(mx.nd.BatchNorm(x, gamma, beta, mean, variance, eps=0), [[1], [3]])
    with mx.autograd.record():
        out = mx.nd.BatchNorm(x, gamma, beta, mean, variance, eps=0)
    out.backward()
    assert_allclose(out, [[-1], [1]])
    assert_allclose([mean, variance, x.grad[0]], [[0.2], [1], [0]], atol=1e-12)


def test_dropout_draws_afresh_and_backward_uses_the_same_draw(backend):
    executor = S.Dropout(S.var("x"), p=0.75, axes=(1,)).simple_bind(x=(2000, 2))
    assert_array_equal(executor.forward(x=np.ones((2000, 2)))[0], 1)
    mx.random.seed(0)
    first, second = (executor.forward(is_train=True)[0].asnumpy() for _ in range(2))
    executor.backward()
    assert_array_equal(executor.grad_dict["x"], second)
    assert_array_equal(first[:, 0], first[:, 1])
    assert set(first.flat) == {0, 4} and (first != second).any() and abs(first.mean() - 1) < 0.15


def test_eager_dropout_and_rrelu():
    ones = mx.nd.ones(100)
    assert_array_equal(mx.nd.Dropout(ones), 1)
    assert set(mx.nd.Dropout(ones, mode="always").asnumpy()) == {0, 2}
    with mx.autograd.train_mode():
        slopes = -mx.nd.LeakyReLU(-ones, act_type="rrelu").asnumpy()
    assert 0.125 <= slopes.min() < slopes.max() <= 0.334


def test_each_turn_of_a_loop_and_each_node_draws_for_itself():
    def step(F):
        return lambda x, _: ([F.Dropout(x), F.Dropout(x)], [])

    def traced(x):
        return mx.nd.contrib.foreach(step(mx.nd), x, [])[0]

    ones = np.ones((3, 64), np.float32)
    net = S.Group(S.contrib.foreach(step(S), S.var("x"), [])[0])
    with mx.autograd.train_mode():
        for outputs in (net.simple_bind(x=ones.shape).forward(True, x=ones), mx.jit(traced)(ones)):
            assert len(np.unique(np.reshape(outputs, (6, 64)), axis=0)) == 6


def test_a_loop_refuses_to_lose_updates():
    ys, _ = S.contrib.foreach(lambda x, _: (S.BatchNorm(x), []), S.var("x"), [])
    with pytest.raises(mx.MXNetError, match="auxiliary states"):
        ys.simple_bind(x=(2, 3, 4))


def test_an_update_on_symbols_changes_its_states(backend):
    net = S.sgd_mom_update(S.var("w"), S.var("g"), lr=0.5, momentum=0.5, name="step")
    executor = net.simple_bind(grad_req="null", w=(1,))
    for change in (-1, -1.5):
        assert executor.forward(g=np.array([2.0]))[0].item() == change
        assert executor.aux_dict["step_mom"].item() == change


@pytest.mark.parametrize("is_train", [False, True])
def test_a_gradient_symbol_follows_the_mode_and_the_draws(is_train, rng):
    x = S.var("x", shape=("N", 2), dtype="float64")
    noisy = S.Dropout(S.BatchNorm(x, name="bn")) + S.random.normal_like(x)
    net = S.sin(S.contrib.foreach(lambda row, _: (S.Dropout(row, p=0.2), []), noisy, [])[0])
    first = net.gradient("x")
    for function, slope in [(net, first), (first, first.gradient("x"))]:
        both = S.load_json(S.Group([function, slope]).tojson()).simple_bind(N=8)
        both.aux_dict["bn_moving_var"][:] = 1
        both.forward(is_train, x=rng.normal(size=(8, 2)))
        assert both.aux_dict["bn_moving_mean"].asnumpy().any() == is_train
        both.backward([None, mx.nd.zeros((8, 2), dtype="float64")])
        assert_allclose(both.outputs[1], both.grad_dict["x"], atol=1e-10)


def test_a_loop_refuses_the_gradient_of_its_draws():
    slope = S.square(S.Dropout(S.var("x", shape=(2,)), mode="always")).gradient("x")
    loop, _ = S.contrib.foreach(lambda row, _: (slope(x=row), []), S.var("rows"), [])
    with pytest.raises(mx.MXNetError, match="gradient of what it draws"):
        loop.simple_bind(rows=(3, 2))


@pytest.mark.parametrize("is_train", [False, True])
def test_a_loop_takes_a_gradient_that_follows_the_mode(is_train):
    x = S.var("x", shape=(2,))
    slope = (S.square(x) * S.Dropout(S.ones((2,)), p=1)).gradient("x")
    loop, _ = S.contrib.foreach(lambda row, _: (slope(x=row), []), S.var("rows"), [])
    (found,) = loop.bind(mx.cpu(), [mx.nd.ones((3, 2))]).forward(is_train)
    assert_array_equal(found, np.full((3, 2), 0 if is_train else 2))


def test_a_wrong_out_is_refused_before_any_state_changes():
    x, (gamma, beta, mean, variance) = mx.nd.ones((2, 1)), (mx.nd.zeros(1) for _ in range(4))
    with mx.autograd.train_mode(), pytest.raises(mx.MXNetError, match="out must be an NDArray"):
        mx.nd.BatchNorm(x, gamma, beta, mean, variance, out=[1])
    assert mean.item() == 0
