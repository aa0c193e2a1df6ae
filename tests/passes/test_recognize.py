import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from tests.graphs import bind, evaluate, gradients

S = mx.sym
K, y = S.var("K", shape=(2, 4, 4)), S.var("y", shape=(2, 4, 3))
L = S.linalg.potrf(K)
X, half_log_det = S.linalg.trsm(L, y), S.linalg.sumlogdiag(L)


@pytest.mark.parametrize(
    ("terms", "recognised"),
    [
        ([half_log_det], True),
        ([half_log_det, S.sum(X * X)], True),
        ([half_log_det, S.sum(X**2, axis=1)], True),
        ([S.sum(S.square(X), axis=(1, 2))], True),
        ([half_log_det, S.sum(X * X, axis=2)], False),
        ([half_log_det, S.sum(X * X), X], False),
        ([half_log_det, S.sum(X * y)], False),
        ([half_log_det, L], False),
        ([S.sum(S.linalg.trsm(L, y, alpha=2) ** 2)], False),
        ([S.sum(S.linalg.trsm(L, L) ** 2)], False),
    ],
)
def test_the_shortcut_gives_the_gradient_of_the_general_rule(terms, recognised, backend, rng):
    root, net = rng.normal(size=(2, 4, 4)), S.Group([S.sin(term) for term in terms])
    values = {"K": root @ root.mT + np.eye(4), "y": rng.normal(size=(2, 4, 3))}
    executor = bind(net, values)
    executor.forward()
    executor.backward()
    for name, found in executor.grad_dict.items():
        assert_allclose(found, evaluate(net.gradient(name), **values), atol=1e-11)
    steps = executor._compiled.program.backward_steps
    assert any(step.nodes[0].op.name == "_linalg_trmm" for step in steps) != recognised


def test_the_gradient_of_a_large_log_determinant_is_the_inverse(backend, rng):
    root = rng.normal(size=(150, 150))
    matrix = root @ root.T + 150 * np.eye(150)
    found = gradients(2 * S.linalg.sumlogdiag(S.linalg.potrf(S.var("K"))), K=matrix)
    assert_allclose(found["K"], np.linalg.inv(matrix), atol=1e-14)
