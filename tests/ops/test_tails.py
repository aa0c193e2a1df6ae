"""Values and slopes that a careless formula rounds away."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr

import graphlab as mx

xp, npx = mx.np, mx.npx


def eagerly(f, x, order):
    x = xp.array(x)
    x.attach_grad()
    with mx.autograd.record():
        y = f(x)
        for _ in range(order):
            (y,) = mx.autograd.grad(xp.sum(y), [x], create_graph=True)
    return y.asnumpy()


def compiled(f, x, order):
    for _ in range(order):
        f = mx.grad(lambda x, f=f: xp.sum(f(x)))
    return mx.jit(f)(x)


@pytest.fixture(params=[eagerly, compiled])
def derivative(request):
    return request.param


def bell(x):
    return expit(x) * expit(-x)


def gelu(x):
    return npx.leaky_relu(x, act_type="gelu")


def against_zero(x):
    return xp.stack([x, xp.zeros_like(x)], axis=-1)


TAILS = {
    "sigmoid": (npx.sigmoid, 1, bell),
    "sigmoid twice": (npx.sigmoid, 2, lambda x: -bell(x) * np.tanh(x / 2)),
    "tanh": (xp.tanh, 1, lambda x: np.cosh(x) ** -2),
    "tanh twice": (xp.tanh, 2, lambda x: -2 * np.tanh(x) * np.cosh(x) ** -2),
    "softplus": (lambda x: npx.activation(x, act_type="softrelu"), 2, bell),
    "logaddexp": (lambda x: xp.logaddexp(x, 0), 2, bell),
    "expm1": (xp.expm1, 1, np.exp),
    "softmax": (lambda x: npx.softmax(against_zero(x))[:, 0], 1, bell),
    "log_softmax": (lambda x: npx.log_softmax(against_zero(x))[:, 0], 1, lambda x: expit(-x)),
    "log_softmax twice": (lambda x: -npx.log_softmax(against_zero(x))[:, 0], 2, bell),
    "logsumexp": (lambda x: npx.logsumexp(against_zero(x), 1), 0, lambda x: np.logaddexp(x, 0)),
    "logsumexp twice": (lambda x: npx.logsumexp(against_zero(x), 1), 2, bell),
    "gelu": (lambda x: gelu(x / 4), 0, lambda x: x / 4 * ndtr(x / 4)),
    "gelu's slope": (
        lambda x: gelu(x / 4) * 4,
        1,
        lambda x: ndtr(x / 4) + x / 4 * np.exp(-x * x / 32) / np.sqrt(2 * np.pi),
    ),
}


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 2e-5), ("float64", 1e-13)])
@pytest.mark.parametrize("name", TAILS)
def test_both_tails(derivative, name, dtype, rtol):
    f, order, exact = TAILS[name]
    x = np.array([-40, -12, -1, 0, 0.5, 12, 40.0])
    assert_allclose(derivative(f, x.astype(dtype), order), exact(x), rtol=rtol)


@pytest.mark.parametrize("f", [npx.sigmoid, xp.tanh])
def test_a_slope_is_zero_at_infinity(derivative, f):
    assert not derivative(f, np.array([-np.inf, -1e300, 1e300, np.inf]), 1).any()


def test_the_slope_of_a_complex_tangent(derivative):
    x = np.array([-30.0, 0.5, 30])
    assert_allclose(derivative(lambda x: xp.tanh(x + 1j).real, x, 1), (np.cosh(x + 1j) ** -2).real)
    assert_allclose(derivative(lambda x: xp.tan(x * 1j).imag, x, 1), np.cosh(x) ** -2)


def test_log_softmax_of_a_confident_class_and_of_a_tie(derivative):
    found = derivative(npx.log_softmax, np.float32([[21, 1], [5, 5]]), 0)
    assert_allclose(found[:, 0], [-np.exp(-20), -np.log(2)], rtol=1e-6)


def test_a_logistic_head_keeps_the_error_of_a_confident_prediction():
    head = mx.sym.LogisticRegressionOutput(mx.sym.var("x"), name="out")
    executor = head.simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True, x=np.array([-30, 30]), out_label=np.array([0, 1]))
    executor.backward()
    assert_allclose(executor.grad_dict["x"].asnumpy(), np.array([1, -1]) * expit(-30), rtol=1e-5)


def test_a_softmax_head_keeps_the_error_of_a_confident_prediction():
    executor = mx.sym.SoftmaxOutput(mx.sym.var("x"), name="out").simple_bind(mx.cpu(), x=(1, 2))
    executor.forward(is_train=True, x=np.array([[0, 30]]), out_label=np.array([1]))
    executor.backward()
    assert_allclose(executor.grad_dict["x"].asnumpy(), [[expit(-30), -expit(-30)]], rtol=1e-5)
