import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.blas import routines
from graphlab.blas.immediate import Immediate
from tests.graphs import evaluate, nd

S = mx.sym
a = S.var("a")


@pytest.fixture(autouse=True)
def _split_from_python_too(monkeypatch):
    monkeypatch.setattr(Immediate, "_largest_whole", 0)


def covariance(rng, *shape):
    root = rng.normal(size=(*shape, shape[-1]))
    return root @ root.mT / shape[-1] + np.eye(shape[-1])


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("shape", [(1,), (17,), (33,), (2, 65), (1, 129), (273,)])
def test_the_factor_and_the_inverse_read_one_triangle(shape, lower, backend, rng):
    K = covariance(rng, *shape)
    unread = np.triu(np.full_like(K, np.nan), 1) if lower else np.tril(np.full_like(K, np.nan), -1)
    factor = np.linalg.cholesky(K, upper=not lower)
    for operand in (a, a * 2 / 2):  # the second is overwritten
        found = evaluate(S.linalg.potrf(operand, lower=lower) + 0, a=K + unread)
        assert_allclose(found, factor, atol=1e-14)
        found = evaluate(S.linalg.potri(operand, lower=lower) + 0, a=factor + unread)
        assert_allclose(found, np.linalg.inv(K), atol=1e-14)
        assert_array_equal(found, found.mT)


def test_an_ill_conditioned_inverse_is_as_good_as_lapacks(rng):
    x = np.sort(rng.uniform(size=200))
    L = np.linalg.cholesky(np.exp(-((x - x[:, None]) ** 2) * 20) + 1e-4 * np.eye(200))
    single = L.astype(np.float32)
    exact = scipy.linalg.cho_solve((single.astype(float), True), np.eye(200))
    lapack_error = np.linalg.norm(np.tril(scipy.linalg.lapack.spotri(single, lower=1)[0] - exact))
    error = np.linalg.norm(np.tril(evaluate(S.linalg.potri(a), a=single) - exact))
    assert error < 10 * lapack_error


@pytest.mark.parametrize("row", [0, 16, 40, 299])
def test_a_failure_names_its_pivot(row, backend):
    K = np.eye(300)
    K[row, row] = 0
    with pytest.raises(mx.LinAlgError, match=f"the matrix is not .* pivot {row + 1} is"):
        evaluate(S.linalg.potrf(a), a=K)
    with pytest.raises(mx.LinAlgError, match=f"the matrix is singular: pivot {row + 1} is"):
        evaluate(S.linalg.potri(a), a=K)


def test_a_failure_names_the_first_matrix_that_has_one(backend):
    K = np.tile(np.eye(40), (3, 1, 1))
    K[1, 39, 39] = K[2, 0, 0] = -1
    with pytest.raises(mx.LinAlgError, match=r"batch index 1 .* pivot 40"):
        evaluate(S.linalg.potrf(a), a=K)


@pytest.mark.parametrize("shape", [(16, 48), (2, 19, 70), (2, 70, 19)])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("float64", 1), ("float64", 1e-305), ("float32", 2e37)]
)
def test_a_long_matrix_is_reduced_first(shape, dtype, scale, backend, rng):
    A, tolerance = (rng.normal(size=shape) * scale).astype(dtype), 50 * np.finfo(dtype).eps
    A[..., 3, :] = A[..., :, 3] = 0
    A[..., 0, 0] = 13 * scale
    U, s, V = evaluate(S.linalg.gesvd(a), a=A)
    scaled, identity = A.astype(float) / scale, np.eye(min(shape[-2:]))
    assert_allclose(s / scale, np.linalg.svdvals(scaled), atol=10 * tolerance)
    assert_allclose(U * (s / scale)[..., None, :] @ V, scaled, atol=10 * tolerance)
    assert abs(U.mT @ U - identity).max() < tolerance > abs(V @ V.mT - identity).max()


@pytest.mark.parametrize("shape", [(2, 75, 230), (130, 41)])
def test_many_reflectors_are_found_in_halves(shape, rng):
    A, identity = rng.normal(size=shape), np.eye(min(shape[-2:]))
    A[..., 3, :] = A[..., :, 3] = 0
    U, s, V = evaluate(S.linalg.gesvd(a), a=A)
    assert_allclose(U * s[..., None, :] @ V, A, atol=1e-13)
    assert abs(U.mT @ U - identity).max() < 1e-14 > abs(V @ V.mT - identity).max()


def test_small_singular_values_survive_the_reduction(rng):
    values = np.logspace(0, -13, 20)
    left, right = (np.linalg.qr(rng.normal(size=(size, 20)))[0] for size in (20, 90))
    found = mx.nd.linalg.gesvd(nd(left * values @ right.T))[1].asnumpy()
    assert_allclose(found, values, rtol=0, atol=2e-15)


def test_compiled_graphs_use_the_blocked_routines(monkeypatch, rng):
    asked, address = set(), routines.address
    monkeypatch.setattr(routines, "address", lambda name: asked.add(name) or address(name))
    evaluate(S.linalg.gesvd(S.slice_axis(S.linalg.potri(a), 0, 0, 20)), a=np.eye(60))
    assert {"dtrti2", "dgeqrt3"} <= asked
