import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp
from graphlab.errors import GradientError
from graphlab.executor import function

FIRST, REST = np.eye(4)[:-1], np.eye(4)[1:]


def rosenbrock(x):
    return mnp.sum(100 * (REST @ x - (FIRST @ x) ** 2) ** 2 + (1 - FIRST @ x) ** 2)


def test_derivatives_match_scipy(backend, rng):
    x, v = rng.normal(size=(2, 4))
    value, gradient = mx.value_and_grad(rosenbrock)(x)
    assert_allclose(value, scipy.optimize.rosen(x))
    assert_allclose(gradient, scipy.optimize.rosen_der(x))
    assert_allclose(mx.hessian(rosenbrock)(x), scipy.optimize.rosen_hess(x))
    assert_allclose(mx.hvp(rosenbrock)(x, v), scipy.optimize.rosen_hess_prod(x, v))


def test_scipy_minimizes_with_them():
    f, product = mx.value_and_grad(rosenbrock), mx.hvp(rosenbrock)
    for options in ({}, {"method": "trust-ncg", "hessp": product}):
        fit = scipy.optimize.minimize(f, np.zeros(4), jac=True, **options)
        assert_allclose(fit.x, 1, atol=1e-4)


def test_argnums_nesting_and_aux():
    def f(p, unused, scale):
        return mnp.sum(p["w"] ** 2) * p["b"][0] * scale, {"twice": 2 * scale}

    args = {"w": np.float32([1, 2]), "b": (np.float32(3),)}, np.ones(2, "float32"), 2.0
    (value, aux), (dscale, dp, zero) = mx.value_and_grad(f, (-1, 0, 1), has_aux=True)(*args)
    assert (value, aux, dscale, dp["b"]) == (30, {"twice": 4}, 15, (10,))
    assert_array_equal([dp["w"], zero], [[12, 24], [0, 0]])
    assert (dp["w"].dtype, dscale.dtype) == ("float32", "float64")
    assert mx.grad(f, 2, has_aux=True)(*args) == (15, aux)
    assert mx.hessian(f, 2, has_aux=True)(*args) == (0, aux)


def test_blocks_of_nested_jacobians_and_hessians(backend):
    p = {"a": np.array([1.0, 2.0]), "b": 3.0}
    J = mx.jacobian(lambda p: [p["a"] * p["b"], p["b"] ** 2, mnp.ones((0, 3))])(p)
    assert_array_equal(J[0]["a"], 3 * np.eye(2))
    assert_array_equal(J[0]["b"], [1, 2])
    assert_array_equal(J[1]["a"], [0, 0])
    assert (J[1]["b"], J[2]["a"].shape) == (6, (0, 3, 2))

    def f(p):
        return mnp.sum(p["a"] ** 2) * p["b"]

    H = mx.hessian(f)(p)
    assert_array_equal([H["a"]["b"], H["b"]["a"]], [[2, 4], [2, 4]])
    product = mx.hvp(f)(p, {"b": 1.0, "a": np.array([1.0, 0.0])})
    assert_array_equal([*product["a"], product["b"]], [8, 4, 2])


@pytest.mark.parametrize("rows", [2, 300])
def test_wide_and_tall_jacobians(rows, rng):
    A, x = rng.normal(size=(rows, 3)), rng.normal(size=3)
    J = mx.jacobian(lambda x: mnp.sin(A @ x))
    assert_allclose(J(x), np.cos(A @ x)[:, None] * A)
    expected = -A.T @ (np.sin(A @ x) * A.sum(1))
    assert_allclose(mx.grad(lambda x: J(x).sum())(x), expected)


def test_a_tall_jacobian_of_several_arguments_and_results():
    t = np.arange(200.0).reshape(100, 2)
    J = mx.jacobian(lambda a, b: [t * a * b, b, mnp.ones(2)], (0, 1))(np.array([[2.0, 3.0]]), 5.0)
    assert_array_equal(J[0][0], 5 * t[:, :, None, None] * np.eye(2)[:, None])
    assert_array_equal(J[0][1], t * [2, 3])
    assert (J[1][1], J[1][0].tolist(), J[2][1].tolist()) == (1, [[0, 0]], [0, 0])


def test_a_tall_jacobian_needs_only_first_derivatives():
    class Spread(mx.autograd.Function):
        def forward(self, x):
            return x * np.arange(50.0)

        def backward(self, dy):
            return mnp.sum(dy * np.arange(50.0))

    assert_array_equal(mx.jacobian(Spread())(2.0), np.arange(50))


def test_a_tall_jacobian_is_right_at_a_tie():
    weights = np.arange(100.0).reshape(-1, 1, 1)

    def f(t):
        w, U = mnp.linalg.eigh(mnp.eye(2) + t * np.array([[1.0, 2.0], [2.0, 0.0]]))
        return weights * ((U * mnp.log(w)) @ U.T)

    assert_allclose(mx.jacobian(f)(0.0), weights * [[1, 2], [2, 0]], atol=1e-10)


def test_they_nest(backend):
    def f(x):
        return mnp.sum(x**5)

    x, diagonal = np.array([1.0, 2.0]), (np.arange(2),)
    fourth = mx.hessian(lambda x: mnp.sum(mx.hessian(f)(x)))(x)
    assert_allclose(fourth, np.diag(120 * x))
    third = mx.jit(lambda x: 2 * mx.jacobian(mx.hessian(f))(x))(x)
    assert_allclose(third[diagonal * 3], 120 * x**2)
    assert np.count_nonzero(third) == 2


def test_an_inner_derivative_treats_what_it_closes_over_as_constant():
    assert mx.grad(lambda x: x * mx.grad(lambda y: x + y)(x))(3.0) == 1
    assert mx.grad(lambda x: mx.grad(lambda y: x * y * y)(x))(3.0) == 12


def test_autograd_records_through_a_hessian():
    x = mnp.array([1, 2], dtype="float64")
    x.attach_grad()
    hessian = mx.hessian(lambda x: mnp.sum(x**4))
    for _ in range(3):
        with mx.autograd.record():
            y = hessian(x).sum()
        y.backward()
        assert_allclose(x.grad.asnumpy(), [24, 48])


def test_the_graph_does_not_grow_with_the_number_of_parameters(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    programs, build = [], function.compile_job
    monkeypatch.setattr(
        function, "compile_job", lambda j: programs.append(build(j)) or programs[-1]
    )

    def steps(n):
        programs.clear()
        assert mx.hessian(lambda x: mnp.sum(mnp.exp(x)) ** 2)(np.zeros(n))[0, 0] == 2 * n + 2
        return sum(len(program.forward_steps) for program in programs)

    assert steps(300) == steps(400) < 50


def test_stop_gradient():
    assert mx.grad(lambda x: x * mx.npx.stop_gradient(x) * x.detach())(3.0) == 9


def test_a_complex_argument_has_the_gradient_of_its_parts():
    assert mx.grad(lambda z: 2 * z.real + 3 * z.imag)(1 + 1j) == 2 + 3j


def test_failure_gives_infinity_and_a_zero_gradient(backend):
    def f(A):
        return mx.nd.linalg.sumlogdiag(mx.nd.linalg.potrf(A)).sum(), (A, "text")

    safe = mx.jit(mx.value_and_grad(f, has_aux=True, on_failure="inf"))
    (value, (aux, text)), gradient = safe(-np.eye(2, dtype="float32"))
    assert (value, text, gradient.dtype) == (np.inf, "text", "float32")
    assert np.isnan(aux).all()
    assert_array_equal(gradient, np.zeros((2, 2)))
    assert_array_equal(safe(np.eye(2, dtype="float32"))[1], np.eye(2) / 2)
    with pytest.raises(mx.LinAlgError):
        mx.value_and_grad(f, has_aux=True)(-np.eye(2))
    with pytest.raises(TypeError, match="outermost"):
        mx.jit(lambda A: safe(A))(np.eye(2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mx.grad(mnp.exp)(np.ones(2)), GradientError, r"one number, not shape \(2,\)"),
        (lambda: mx.grad(lambda x: (x, x))(1.0), GradientError, "has_aux"),
        (lambda: mx.grad(mnp.exp)(1), GradientError, "pass floats"),
        (lambda: mx.grad(mnp.sum)(np.arange(2)), GradientError, "int64 has no gradient"),
        (lambda: mx.grad(mnp.exp)(1j), GradientError, "must be real"),
        (lambda: mx.grad(lambda x: None)(1.0), GradientError, "must return arrays"),
        (lambda: mx.grad(mnp.exp, 1)(1.0), ValueError, "argnums is 1"),
        (lambda: mx.grad(mnp.exp, (0, -1))(1.0), ValueError, "twice"),
        (lambda: mx.grad(mnp.exp, has_aux=True)(1.0), ValueError, "pair"),
        (lambda: mx.hvp(mnp.sum)(np.ones(2), np.ones(3)), mx.ShapeError, "the vector is"),
        (lambda: mx.hvp(mnp.sum)(np.ones(2), [1.0, 1.0]), ValueError, "nested"),
        (lambda: mx.hvp(mnp.sum)(np.ones(2)), ValueError, "besides the vector"),
        (lambda: mx.value_and_grad(mnp.sum, on_failure="nan"), ValueError, "on_failure"),
    ],
)
def test_misuse_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
