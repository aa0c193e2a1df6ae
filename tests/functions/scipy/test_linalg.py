import numpy as np
import pytest
import scipy.linalg

import graphlab as mx

A = np.array([[4.0, 1, 0.5], [2, 5, 1], [0.2, 0.3, 3]])  # its triangles differ
B = np.array([[1, 2], [3, 4], [5, 7]])
CALLS = [
    lambda la: la.cholesky(A),
    lambda la: la.cho_solve(la.cho_factor(A, lower=True, check_finite=False), B),
    lambda la: la.solve_triangular(A, B, trans="T"),
    *(
        lambda la, kind=kind, lower=lower: la.solve(A, B, lower, assume_a=kind)
        for kind in ("gen", "sym", "her", "pos", "upper triangular")
        for lower in (False, True)
    ),
    lambda la: la.solve(A, B, transposed=True),
    lambda la: la.eigh(A, A @ A.T, lower=False, eigvals_only=True),
    lambda la: abs(la.eigh(A, A @ A.T)[1]),
    lambda la: abs(la.svd(B)[0]),
    lambda la: la.qr(B)[0],
    lambda la: la.qr(B, mode="r")[0],
    lambda la: la.polar(A, "left")[1],
    lambda la: la.pinv(B),
    lambda la: la.det(B[:2]),
    lambda la: la.expm(B[:2]),
    lambda la: la.block_diag(A, 2, [1, 2], B),
    lambda la: la.toeplitz([1, 2j, 3]),
    lambda la: la.toeplitz(A[0], [7, 8]),
]


@pytest.mark.parametrize("call", CALLS)
def test_as_scipy(call):
    actual = call(mx.scipy.linalg).asnumpy()
    np.testing.assert_allclose(actual, call(scipy.linalg), atol=1e-12, strict=True)


def test_an_option_that_is_missing_is_refused():
    with pytest.raises(mx.MXNetError, match="pivoting"):
        mx.scipy.linalg.qr(A, pivoting=True)
