import math

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import graphlab as mx

pytestmark = pytest.mark.usefixtures("native")


def in_a_nest(f, A):
    executor = mx.as_executor(f, A)
    assert executor.interpreted_ops == []
    assert any(
        getattr(step, "batch", 0) == len(A) for step in executor._compiled.program.forward_steps
    )
    return [x.asnumpy() for x in executor.forward()]


@pytest.mark.parametrize(
    ("shape", "mode", "dtype"),
    [
        ((1, 1), "reduced", "float64"),
        ((5, 5), "reduced", "float32"),
        ((6, 3), "complete", "float64"),
        ((6, 3), "raw", "float64"),
        ((2, 5), "reduced", "float64"),
    ],
)
def test_qr_has_lapacks_signs_at_any_scale(shape, mode, dtype, rng):
    A, limits = rng.normal(size=(37, *shape)).astype(dtype), np.finfo(dtype)
    A[0], A[1], A[2, 0, 0] = 0, np.triu(A[1]), 0
    A[3] *= limits.tiny**0.7
    A[4] *= limits.max**0.7
    results = in_a_nest(lambda A: tuple(mx.np.linalg.qr(A, mode=mode)), A)
    for got, want in zip(results, np.linalg.qr(A, mode), strict=True):
        scale = np.maximum(abs(want).max(tuple(range(1, want.ndim)), keepdims=True), limits.tiny)
        assert_allclose(got / scale, want / scale, rtol=0, atol=100 * limits.eps)


@pytest.mark.parametrize(("n", "dtype"), [(1, "float64"), (2, "float32"), (5, "float64")])
def test_expm_squares_each_item_as_often_as_it_needs(n, dtype, rng):
    A = (rng.normal(size=(37, n, n)) * np.geomspace(1e-6, 15, 37)[:, None, None]).astype(dtype)
    A[0], A[1], A[2] = 0, np.triu(np.ones((n, n)), 1) * 1e4 - np.eye(n), -1e35 * np.eye(n)
    want = scipy.linalg.expm(A.astype(float))
    N = A[1].astype(float) + np.eye(n)  # SciPy loses digits here, but the series is finite
    want[1] = sum(np.linalg.matrix_power(N, k) / math.factorial(k) for k in range(n)) / math.e
    A[3, 0, 0], want[3] = np.inf, np.nan
    (got,) = in_a_nest(mx.np.linalg.expm, A)
    scale = np.maximum(abs(want).max((1, 2), keepdims=True), 1e-300)
    assert_allclose(got / scale, want / scale, rtol=0, atol=max(np.finfo(dtype).eps, 3e-13))
