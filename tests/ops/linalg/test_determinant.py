import itertools
import math
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import DTypeError
from tests.graphs import bind

A = mx.sym.var("A")
linalg = mx.np.linalg


def exact_det(M):
    rows = range(len(M))
    return sum(
        (-1) ** sum(a > b for a, b in itertools.combinations(order, 2))
        * math.prod(M[i, order[i]] for i in rows)
        for order in itertools.permutations(rows)
    )


def exact_derivative(X, directions):
    """det is linear in each row, so each direction replaces one, in every possible way."""
    X, *directions = (np.vectorize(Fraction)(M.astype(object)) for M in (X, *directions))
    result = np.zeros(X.shape, object)
    for i, *others in itertools.permutations(range(len(X)), 1 + len(directions)):
        M = X.copy()
        for row, E in zip(others, directions, strict=True):
            M[row] = E[row]
        for j in range(len(X)):
            result[i, j] += (-1) ** (i + j) * exact_det(np.delete(np.delete(M, i, 0), j, 1))
    return result.astype(float)


def derivative(X, directions=()):
    x = mx.np.array(X, dtype=X.dtype)
    x.attach_grad()
    with mx.autograd.record():
        y = linalg.det(x)
        for E in directions:
            (g,) = mx.autograd.grad(y, [x], create_graph=True)
            y = (g * mx.np.array(E, dtype=E.dtype)).sum()
    return mx.autograd.grad(y, [x])[0].asnumpy()


def of_rank(rng, n, rank):
    return (rng.integers(-3, 4, (n, rank)) @ rng.integers(-3, 4, (rank, n))).astype(float)


def det_and_cofactors(X):
    executor = bind(mx.sym.linalg.det(A), {"A": X})
    (value,) = executor.forward(is_train=True)
    executor.backward()
    return value.asnumpy(), executor.grad_dict["A"].asnumpy()


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 4), st.integers(0, 99))
def test_every_derivative_at_every_rank(n, rank, order, seed):
    rng = np.random.default_rng(seed)
    X, directions = of_rank(rng, n, rank), list(rng.standard_normal((order, n, n)))
    scale = max(abs(X).max(), 1) ** max(n - 1 - order, 0)
    assert_allclose(derivative(X, directions), exact_derivative(X, directions), atol=1e-12 * scale)


@pytest.mark.parametrize("copies", [1, 60], ids=["lapack", "compiled"])
def test_mixed_batch(backend, rng, copies):
    X = np.array([of_rank(rng, 4, rank) for rank in range(5)])
    value, cofactors = det_and_cofactors(np.tile(X, (copies, 1, 1, 1)))
    assert_allclose(value[-1], [exact_det(M) for M in X], atol=1e-10)
    assert_allclose(cofactors[-1], [exact_derivative(M, []) for M in X], atol=1e-10)


@pytest.mark.parametrize("copies", [1, 256], ids=["lapack", "compiled"])
@pytest.mark.parametrize(("dtype", "big"), [("float64", 1e200), ("float32", 1e25)])
def test_graded_rows_and_columns(backend, rng, dtype, big, copies):
    scales, M = np.array([big, big, 1 / big, 1 / big]), rng.standard_normal((4, 4))
    X = np.array([M * scales, M * scales[::-1], M * scales[:, None]], dtype)
    value, cofactors = det_and_cofactors(np.tile(X, (copies, 1, 1, 1)))
    rtol = 1e3 * np.finfo(dtype).eps
    assert_allclose(value, np.linalg.det(M), rtol=rtol)
    assert_allclose(cofactors[-1], [exact_derivative(x, []) for x in X], rtol=rtol)
    x = mx.np.array(X, dtype=dtype)
    assert_allclose(linalg.slogdet(x)[1].asnumpy(), np.linalg.slogdet(M)[1], atol=rtol)
    assert_allclose(linalg.inv(x).asnumpy()[2] * scales, np.linalg.inv(M), rtol=rtol)


def test_gradient_survives_a_value_that_does_not(rng):
    X = rng.standard_normal((4, 4))
    for scale, limit in [(1e-97, 0), (1e97, np.inf)]:
        assert abs(linalg.det(mx.np.array(X * scale, dtype="float64")).item()) == limit
        assert_allclose(derivative(X * scale), exact_derivative(X * scale, []), rtol=1e-12)


def test_long_product_of_moderate_pivots():
    X = np.diag(np.repeat([1e60, 1e-60], 20))
    assert_allclose(linalg.det(mx.np.array(X, dtype="float64")).item(), 1)
    assert_allclose(derivative(X), np.linalg.inv(X))


@pytest.mark.parametrize("scales", [[1, 1, 1, 1e-14], [1e50, 1e50, 1e-50, 1e-50], [1, 1, 1, 0]])
@pytest.mark.parametrize("graded_alike", [False, True])
def test_second_derivative_of_a_graded_matrix(rng, scales, graded_alike):
    X, E = rng.standard_normal((2, 4, 4))
    X, E = X * scales, E * scales if graded_alike else E
    expected = exact_derivative(X, [E])
    column_scales = (
        abs(expected).max(axis=0) if graded_alike and all(scales) else abs(expected).max()
    )
    assert_allclose((derivative(X, [E]) - expected) / column_scales, 0, atol=1e-12)


def test_zero_row_of_a_tiny_matrix(rng):
    X = rng.standard_normal((3, 3)) * [[1e-100], [0], [1e-100]]
    assert_allclose(derivative(X), exact_derivative(X, []), atol=1e-213)


def test_complex_gradient_is_the_conjugate_cofactor(backend):
    value, cofactors = det_and_cofactors(np.array([[1 + 1j, 2], [1j, 1 + 1j]]))
    assert_allclose(value, 0, atol=1e-15)
    assert_allclose(cofactors, [[1 - 1j, 1j], [-2, 1 - 1j]], atol=1e-14)


def test_symbolic_second_derivative_at_rank_n_minus_2(backend, rng):
    X, E = of_rank(rng, 4, 2), rng.standard_normal((4, 4))
    second = mx.hvp(linalg.det)(X, E)
    assert_allclose(second, exact_derivative(X, [E]), atol=1e-12)


def test_regular_matrices_run_without_python(rng, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    executor = bind(mx.sym.linalg.det(A), {"A": rng.standard_normal((5, 4, 4))})

    def careful_calls():
        files = set()
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        try:
            executor.forward(is_train=True)
            executor.backward()
        finally:
            sys.setprofile(None)
        return [name for name in files if "linalg" in name and name != __file__]

    assert not careful_calls()
    executor.arg_dict["A"][2] = 0
    assert careful_calls()
    executor.arg_dict["A"][2] = np.eye(4)
    assert not careful_calls()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_matrix_spoils_only_itself(backend, bad):
    X = np.array([np.eye(3), np.eye(3), np.zeros((3, 3))])
    X[1, 0, 2] = bad
    value, cofactors = det_and_cofactors(X)
    assert_array_equal(value, [1, np.nan, 0])
    assert_array_equal(cofactors[::2], X[::2])
    assert np.isnan(derivative(X, [X])).any(axis=(1, 2)).tolist() == [False, True, False]


def test_slogdet_of_a_singular_matrix(backend):
    X = np.array([[[0.0, 2], [3, 0]], [[1, 2], [2, 4]]])
    executor = bind(mx.sym.linalg.slogdet(A, name="volume"), {"A": X})
    sign, logabsdet = executor.forward(is_train=True)
    assert_array_equal(sign.asnumpy(), [-1, 0])
    assert_allclose(logabsdet.asnumpy(), [np.log(6), -np.inf])
    with pytest.raises(mx.LinAlgError, match=r"slogdet 'volume'.* index 1 is singular: pivot 2"):
        executor.backward()


def test_spellings_and_shapes():
    X = [[1.0, 2], [3, 4]]
    assert mx.nd.array(X).det().asnumpy().tolist() == [pytest.approx(-2)]
    assert mx.np.array(X).det().shape == ()
    with mx.np_shape():
        assert mx.nd.linalg_det(mx.nd.array(X)).shape == ()
    assert linalg.det(mx.np.zeros((2, 0, 0))).asnumpy().tolist() == [1, 1]
    assert A.det().infer_shape(A=(5, 3, 3))[1] == [(5,)]


@pytest.mark.parametrize("function", [linalg.det, linalg.slogdet])
def test_bad_input(function):
    with pytest.raises(mx.ShapeError, match=r"det.* must be square"):
        function(mx.np.ones((2, 3)))
    with pytest.raises(DTypeError, match=r"det.* not float16"):
        function(mx.np.ones((2, 2), dtype="float16"))
