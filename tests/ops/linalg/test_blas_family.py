import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import bind, evaluate, gradients

S, L = mx.sym, mx.sym.linalg
A, B = S.var("A"), S.var("B")
FLAGS = list(itertools.product([True, False], repeat=3))


def triangles(rng, lower):
    """Triangular matrices, and the same with NaN in the other triangle."""
    keep = np.tri(4, dtype=bool) if lower else np.tri(4, dtype=bool).T
    T = (rng.uniform(-0.5, 0.5, (2, 3, 4, 4)) + 2 * np.eye(4)) * keep
    return T, np.where(keep, T, np.nan)


@pytest.mark.parametrize(("lower", "transpose", "rightside"), FLAGS)
@pytest.mark.parametrize("name", ["trmm", "trsm"])
@pytest.mark.parametrize("width", [1, 5])
def test_triangular_ops_read_one_triangle(name, lower, transpose, rightside, width, backend, rng):
    T, dirty = triangles(rng, lower)
    X = rng.normal(size=(2, 3, width, 4) if rightside else (2, 3, 4, width))
    factor = T.mT if transpose else T
    factor = np.linalg.inv(factor) if name == "trsm" else factor
    net = getattr(L, name)(A, B, transpose, rightside, lower)
    assert_allclose(evaluate(net, A=dirty, B=X), X @ factor if rightside else factor @ X)
    clean, found = gradients(net, A=T, B=X), gradients(net, A=dirty, B=X)
    assert_allclose(found["A"], clean["A"] * (T != 0))
    assert_allclose(found["B"], clean["B"])


@pytest.mark.parametrize("lower", [True, False])
def test_potrf_and_potri_read_one_triangle(lower, backend, rng):
    T, dirty = triangles(rng, lower)
    matrix = T @ T.mT if lower else T.mT @ T
    assert_allclose(evaluate(L.potrf(A, lower), A=matrix + 0 * dirty), T)
    assert_allclose(evaluate(L.potri(A, lower), A=dirty), np.linalg.inv(matrix))
    assert_allclose(
        gradients(L.potri(A, lower), A=dirty)["A"], gradients(L.potri(A, lower), A=T)["A"]
    )


def test_a_factor_of_zero_reads_nothing(backend):
    nan, ones = np.full((2, 2), np.nan), np.ones((2, 2))
    assert_array_equal(evaluate(L.gemm(A, A, B, alpha=0, beta=2), A=nan, B=ones), 2 * ones)
    assert_array_equal(evaluate(L.gemm(A, A, B, beta=0), A=ones, B=nan), 2 * ones)


@pytest.mark.parametrize("op", [L.potrf, L.potri, L.sumlogdiag, L.extractdiag])
def test_integer_and_oblong_input_is_refused(op):
    with pytest.raises(mx.ShapeError, match="square"):
        op(A).infer_shape(A=(2, 3))
    with pytest.raises(mx.MXNetError, match="not int32"):
        op(A).infer_type(A="int32")


def test_a_failed_factorisation_says_where_and_can_be_retried(backend):
    good = np.tile(np.eye(4), (2, 3, 1, 1))
    bad = good.copy()
    bad[1, 2, 2, 2] = -1
    executor = bind(L.sumlogdiag(L.potrf(A * 4, name="chol")), {"A": bad})
    message = r"linalg.potrf 'chol': .* index \(1, 2\) is not positive definite: pivot 3"
    with pytest.raises(np.linalg.LinAlgError, match=message) as caught:
        executor.forward()
    assert isinstance(caught.value, mx.LinAlgError)
    assert_allclose(executor.forward(A=good)[0], np.full((2, 3), 4 * np.log(2)))
    executor.backward()
    assert_allclose(executor.grad_dict["A"], good / 2)


@pytest.mark.parametrize("net", [L.potri(A), L.trsm(A, A)])
def test_a_singular_triangle_is_reported(net, backend):
    with pytest.raises(mx.LinAlgError, match="index 1 is singular: pivot 2"):
        evaluate(net, A=np.array([np.eye(2), np.diag([1.0, 0])]))


@pytest.mark.parametrize(("lower", "transpose", "rightside"), FLAGS)
def test_large_solves_are_split_into_blocks(lower, transpose, rightside, backend, rng):
    keep = np.tri(277, dtype=bool) if lower else np.tri(277, dtype=bool).T
    T = (rng.normal(size=(2, 277, 277)) / 50 + np.eye(277)) * keep
    X = rng.normal(size=(2, 150, 277) if rightside else (2, 277, 150))
    factor = T.mT if transpose else T
    values = {"A": np.where(keep, T, np.nan), "B": X @ factor if rightside else factor @ X}
    solved = evaluate(L.trsm(A, B, transpose, rightside, lower, alpha=-2), **values)
    assert_allclose(solved, -2 * X, atol=1e-12)
