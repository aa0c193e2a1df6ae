"""Derivatives where a length is 0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx

xp, npx = mx.np, mx.npx
norm = xp.linalg.norm
EYE, ZERO = np.eye(2), np.zeros(2)

LENGTHS = {  # each with the Hessian of its summed square
    "norm": (norm, 2 * EYE),
    "frobenius": (lambda x: norm(x.reshape(1, 2), "fro"), 2 * EYE),
    "abs": (xp.abs, 2 * EYE),
    "complex": (lambda x: xp.abs(x[0] + 2j * x[1]), np.diag([2, 8])),
    "hypot": (lambda x: xp.hypot(x[0], x[1]), 2 * EYE),
    "nested": (lambda x: xp.hypot(norm(x), xp.abs(x[1])), np.diag([2, 4])),
    "std": (xp.std, EYE - 0.5),
    "cdist": (lambda x: npx.cdist(x[:, None], x[:, None]), 8 * EYE - 4),
}
SQUARES = {  # each with its factor
    "power": (lambda r: r**2, 1),
    "square": (xp.square, 1),
    "scaled": (lambda r: (-r / 0.5) ** 2.0, 4),
    "product": (lambda r: 0.5 * r * r, 0.5),
    "moved": (lambda r: xp.square(r.reshape(-1)[::-1] * 3), 9),
    "kernel": (lambda r: xp.exp(-(r**2) / 2), -0.5),
    "cube": (lambda r: r**3, 0),
    "fourth": (lambda r: r**4, 0),
}


def eager_hessian(f, point):
    x, rows = xp.array(point), []
    x.attach_grad()
    for i in range(len(point)):
        with mx.autograd.record():
            (slope,) = mx.autograd.grad(f(x), [x], create_graph=True)
            rows.append(mx.autograd.grad(slope[i], [x])[0].asnumpy())
    return np.array(rows)


def compiled_hessian(f, point):
    return mx.hessian(f)(point)


@pytest.fixture(params=[eager_hessian, compiled_hessian])
def hessian(request):
    return request.param


@pytest.mark.parametrize("name", LENGTHS)
def test_a_squared_length_has_one_hessian_everywhere(hessian, name):
    length, expected = LENGTHS[name]
    for point in (ZERO, np.array([0.3, -2])):
        assert_allclose(hessian(lambda x: xp.sum(length(x) ** 2), point), expected, atol=1e-12)


@pytest.mark.parametrize("name", SQUARES)
def test_spellings_of_a_square(hessian, name):
    square, factor = SQUARES[name]
    assert_allclose(hessian(lambda x: xp.sum(square(norm(x))), ZERO), 2 * factor * EYE)


def test_a_scale_that_varies_too(hessian):
    found = hessian(lambda v: (norm(v[:2]) / v[2]) ** 2, np.array([0, 0, 2.0]))
    assert_allclose(found, np.diag([0.5, 0.5, 0]))


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_a_scaled_square_stays_in_range(size):
    gradient = mx.grad(lambda x: (norm(x) / size) ** 2)(np.float32([3 * size, 4 * size]))
    assert_allclose(gradient, np.array([6, 8]) / size, rtol=1e-5)


def test_the_fourth_derivative_of_a_fourth_power():
    def f(x):
        return xp.abs(x) ** 4

    for _ in range(4):
        f = mx.grad(f)
    assert f(np.array(0.0)) == 24


def test_the_gradient_by_a_length_itself():
    x = xp.array([3.0, 4.0])
    x.attach_grad()
    with mx.autograd.record():
        r = norm(x)
        (slope,) = mx.autograd.grad(r * r, [r], create_graph=True)
    assert slope.item() == 10


@pytest.mark.parametrize("length", [mx.sym.norm, mx.sym.abs, lambda x: mx.sym.hypot(x, 0)])
def test_a_saved_symbolic_gradient_and_an_executor(length):
    slope = mx.sym.sum(length(mx.sym.var("x", shape=("N",))) ** 2).gradient("x")
    executor = mx.sym.load_json(slope.tojson()).simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True, x=ZERO)
    executor.backward(mx.nd.array([1, 3]))
    assert_array_equal(executor.grad_dict["x"].asnumpy(), [2, 6])


@pytest.mark.parametrize("name", LENGTHS)
def test_another_function_of_a_length_has_a_subgradient_and_then_nan(hessian, name):
    def f(x):
        return xp.sum(xp.cos(LENGTHS[name][0](x)))

    assert_array_equal(mx.grad(f)(ZERO), 0)
    assert np.isnan(np.diag(hessian(f, ZERO))).all()


def test_lengths_in_disguise_are_not_finite_and_wrong(hessian):
    def pooled(x):
        return npx.pooling(x.reshape(1, 1, 2), kernel=2, pool_type="lp", p_value=2)

    for length in (pooled, lambda x: xp.copysign(x, 1)):
        assert np.isnan(hessian(lambda x, f=length: xp.sum(f(x) ** 2), ZERO)[0, 0])


def test_an_exponent_that_is_an_argument():
    hessian = mx.hessian(lambda x, p: norm(x) ** p)
    for p, factor in ((2.0, 2), (3.0, 0), (4.0, 0)):
        assert_array_equal(hessian(ZERO, np.array(p)), factor * EYE)


def test_a_kink_that_is_not_chosen_or_has_a_fixed_weight_is_harmless(hessian):
    def huber(x):
        return xp.exp(xp.sum(xp.where(xp.abs(x) < 1, x * x / 2, xp.abs(x) - 0.5)))

    assert_array_equal(hessian(huber, ZERO), EYE)
    assert_array_equal(hessian(lambda x: xp.sum(xp.abs(x) + x * x), ZERO), 2 * EYE)


def test_forward_mode_has_the_subgradient_and_then_nan():
    def tall(f):
        return mx.jacobian(lambda x: xp.tile(f(x), 40))(ZERO)

    assert_array_equal(tall(norm), 0)
    assert np.isnan(tall(mx.grad(lambda x: xp.sum(xp.cos(xp.abs(x)))))[0, 0])
    assert_array_equal(tall(mx.grad(lambda x: norm(x) ** 2))[:2], 2 * EYE)
