import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.passes import products
from tests.graphs import bind, evaluate, gradients
from tests.passes.test_simplify import ops_run

S = mx.sym
a, b, c = S.var("a"), S.var("b"), S.var("c")
ab = S.dot(a, b)


@pytest.fixture(autouse=True)
def _on_the_interpreter(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")


@pytest.mark.parametrize(
    ("symbol", "expected", "ops"),
    [
        (-S.dot(a * 3, (b / 2).T) * 5, lambda a, b, c: -7.5 * a @ b.T, {"_gl_matmul": 1}),
        (c - 2 * ab, lambda a, b, c: c - 2 * a @ b, {"_gl_gemm": 1}),
        (
            (ab - c) / 4,
            lambda a, b, c: (a @ b - c) / 4,
            {"_gl_matmul": 1, "broadcast_sub": 1, "_div_scalar": 1},
        ),
        (ab - S.dot(c, a), lambda a, b, c: a @ b - c @ a, {"_gl_matmul": 1, "_gl_gemm": 1}),
        (ab - S.dot(c, b), lambda a, b, c: (a - c) @ b, {"_gl_matmul": 1, "broadcast_sub": 1}),
        (
            S.exp(c) + ab + S.dot(a, c),
            lambda a, b, c: np.exp(c) + a @ (b + c),
            {"_gl_matmul": 1, "broadcast_add": 2, "exp": 1},
        ),
        (
            ab * 2 * ab,
            lambda a, b, c: 2 * (a @ b) ** 2,
            {"_gl_matmul": 1, "_mul_scalar": 1, "broadcast_mul": 1},
        ),
    ],
)
def test_scales_and_sums_fold(symbol, expected, ops, rng):
    values = {name: rng.normal(size=(16, 16)) for name in "abc"}
    assert_allclose(evaluate(symbol, **values), expected(**values), atol=1e-11)
    assert ops_run(symbol, **values)[0] == ops


def test_extreme_scales_stay_where_they_are():
    huge = np.full((2, 2), 1e200)
    assert_allclose(evaluate(S.dot(a * 1e-200, b), a=huge, b=huge), 2 * huge)
    assert np.isnan(evaluate(ab * 0, a=huge, b=huge)).all()


@pytest.mark.parametrize(("size", "scale"), [(1e18, 1 / 256), (1e-18, 256)])
def test_moderate_scales_do_not_pile_up_to_an_extreme_one(size, scale):
    net, x = ab, np.full((2, 2), size, np.float32)
    for _ in range(20):
        net = net * scale
    assert_allclose(evaluate(net, a=x, b=x), 2 * size**2 * scale**20, rtol=1e-6)


def test_an_extreme_alpha_takes_no_more_scales():
    x = np.full((2, 2), 1e-10, np.float32)
    found = evaluate(S.linalg.gemm2(a * 256, b, alpha=1e37), a=x, b=x)
    assert_allclose(found, 512e17, rtol=1e-6)


def test_a_gram_matrix_takes_half_a_product_and_its_gradient_one(monkeypatch, rng):
    monkeypatch.setattr(products, "_MIN_GRAM", 16)
    gram, A = S.dot(a, a, transpose_b=True), rng.normal(size=(20, 16))
    assert ops_run(gram, "write", a=A)[0] == {
        "_linalg_syrk": 1,
        "broadcast_add": 1,
        "_gl_matmul": 1,
    }
    assert_allclose(evaluate(gram, a=A), A @ A.T, atol=1e-13)
    assert_allclose(gradients(gram, a=A)["a"], 2 * np.ones((20, 20)) @ A, atol=1e-13)


def test_a_sum_of_products_adds_to_the_gradient_without_a_copy(backend, rng):
    A = rng.normal(size=(9, 9))
    executor = bind(S.dot(a, a) * 3, {"a": A}, "add", start=1)
    executor.forward()
    executor.backward()
    assert_allclose(executor.grad_dict["a"], 1 + 3 * (A.sum(axis=1) + A.sum(axis=0)[:, None]))
    assert "_copy" not in ops_run(S.dot(a, a) * 3, "add", a=A)[0]


def test_the_gradient_of_a_wide_svd_has_three_long_products(rng):
    loss = S.sum(S.linalg.gesvd(a)[2] ** 3)
    steps = bind(loss, {"a": rng.normal(size=(3, 7))})._compiled.program.backward_steps
    calls = [s for s in steps if s.nodes[0].op.name in ("_gl_matmul", "_gl_gemm", "_gl_transform")]
    assert len(calls) == 3
