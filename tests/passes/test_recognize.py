import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.ops.linalg import cholesky
from tests.graphs import bind, evaluate, gradients
from tests.plan_checker import check_plan

S = mx.sym
la = S.linalg
K, y = S.var("K", shape=(2, 4, 4)), S.var("y", shape=(2, 4, 3))
L, U = la.potrf(K), la.potrf(K, lower=False)
X, half_log_det = la.trsm(L, y), la.sumlogdiag(L)
yT, V = S.swapaxes(y, 1, 2), la.trsm(L, S.cos(y), alpha=-3)


@pytest.mark.parametrize(
    ("terms", "recognised"),
    [
        ([half_log_det], True),
        ([half_log_det, S.sum(X * X)], True),
        ([S.sum(S.log(la.extractdiag(L) ** 2) - S.sum(X**2, axis=2) / 3)], True),
        ([S.sum(S.square(V), axis=1)], True),
        ([la.gemm2(X, X - V, transpose_a=True)], True),
        ([S.sum(la.gemm2(X, S.slice_axis(y, 1, 0, 3)) * V, axis=1)], True),
        ([la.trsm(L, X * S.mean(y, axis=1, keepdims=True), transpose=True), la.potri(L)], True),
        ([S.sum(la.trsm(L, yT, rightside=True, transpose=True) ** 2, axis=2)], True),
        ([la.trsm(U, la.trsm(U, y, lower=False, transpose=True), lower=False)], True),
        ([la.potri(U, lower=False), S.sum(la.trsm(S.swapaxes(U, 1, 2), y) ** 2)], True),
        ([S.sum(X * la.trsm(S.swapaxes(L, 1, 2), y, lower=False, transpose=True))], True),
        ([half_log_det, S.sum(X * X, axis=2)], False),
        ([half_log_det, S.sum(X * X), X], False),
        ([half_log_det, S.sum(X * y)], False),
        ([half_log_det, L], False),
        ([S.sum(X * X * y)], False),
        ([S.sum(S.log(la.extractdiag(L)) * S.sum(y, axis=2))], False),
        ([S.sum(S.sum(X, axis=0) ** 2)], False),
        ([S.sum(X * S.reshape(S.swapaxes(X, 0, 1), (2, 4, 3)))], False),
        ([S.sum(S.reshape(X, (2, 3, 4)) ** 2, axis=2)], False),
        ([la.gemm2(X, X, transpose_b=True)], False),
        ([S.sum((X + y) ** 2)], False),
        ([S.sum(la.trsm(L, y, transpose=True) ** 2)], False),
        ([S.sum(la.trsm(L, y, lower=False) ** 2)], False),
        ([S.sum(la.trsm(L, X) ** 2)], False),
        ([S.sum(la.trsm(L, L) ** 2)], False),
        ([S.sum(X * la.trsm(la.potrf(K * K), y))], False),
    ],
)
def test_the_gradient_is_that_of_the_general_rule(terms, recognised, monkeypatch, rng):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    root, net = rng.normal(size=(2, 4, 4)), S.Group([S.sin(term) for term in terms])
    values = {"K": root @ root.mT + np.eye(4), "y": rng.normal(size=(2, 4, 3))}
    executor = bind(net, values)
    executor.forward()
    executor.backward()
    for name, found in executor.grad_dict.items():
        assert_allclose(found, evaluate(net.gradient(name), **values), atol=1e-11)
    steps = executor._compiled.program.backward_steps
    assert any(step.nodes[0].op.name == "_linalg_trmm" for step in steps) != recognised


N = mx.np
FORMS = [
    lambda L, y: N.sum(N.linalg.solve_triangular(L, y, lower=True) ** 2),
    lambda L, y: N.dot(v := N.linalg.solve(L, y), v),
    lambda L, y: y @ N.linalg.solve(L.T, N.linalg.solve(L, y)),
    lambda L, y: y @ N.linalg.cho_solve((L, True), y),
    lambda L, y: N.linalg.norm(N.linalg.solve(L, y)) ** 2,
]


@pytest.mark.parametrize("form", FORMS)
def test_functions_have_the_cheap_gradient_and_the_right_hessian(form, monkeypatch, rng):
    def loss(K):
        L = N.linalg.cholesky(K)
        return form(L, N.array(y, dtype="float64")) + 2 * N.log(N.diag(L)).sum()

    def slope(K):
        return np.linalg.inv(K) - np.outer(*[np.linalg.solve(K, y)] * 2)

    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    root, y, turn = rng.normal(size=(3, 3)), rng.normal(size=3), rng.normal(size=(3, 3))
    K, turn = root @ root.T + np.eye(3), turn + turn.T
    with monkeypatch.context() as patch:
        patch.setattr(cholesky, "trmm", None)  # which only the general rule calls
        assert_allclose(mx.grad(loss)(K), slope(K), atol=1e-13)
    expected = (slope(K + 1e-6 * turn) - slope(K - 1e-6 * turn)) / 2e-6
    assert_allclose(mx.hvp(loss)(K, turn), expected, atol=1e-7)


def test_the_gradient_of_a_large_log_determinant_is_the_inverse(backend, rng):
    root = rng.normal(size=(150, 150))
    matrix = root @ root.T + 150 * np.eye(150)
    found = gradients(2 * S.linalg.sumlogdiag(S.linalg.potrf(S.var("K"))), K=matrix)
    assert_allclose(found["K"], np.linalg.inv(matrix), atol=1e-14)


def test_a_process_needs_three_matrices_and_its_backward_can_be_repeated(rng):
    root, scale = rng.normal(size=(90, 90)), S.var("scale")
    factor = la.potrf(S.exp(S.var("root") * scale) + S.eye(90, dtype="float64"))
    loss = la.sumlogdiag(factor) + S.sum(la.trsm(factor, S.var("y")) ** 2)
    values = {"root": root @ root.T / 90, "scale": np.full((1, 1), 0.3), "y": root[:, 1:2]}
    executor = bind(loss, values, "add", start=0)
    assert executor.memory_plan.arena_bytes < 4 * root.nbytes
    check_plan(executor)
    executor.forward()
    executor.backward()
    once = executor.grad_dict["scale"].asnumpy()
    executor.backward()
    assert_array_equal(executor.grad_dict["scale"], 2 * once)
