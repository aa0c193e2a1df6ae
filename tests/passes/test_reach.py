"""A NaN in one row of a Jacobian stays there."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx

xp, npx = mx.np, mx.npx
W = np.array([[1.0, 2], [3, -1]])
GOOD = np.array([[4.0, 1], [2, 3], [9, 16]])

BY_ROWS = {
    "elementwise": lambda x, w: xp.sqrt(x) * w[0],
    "sum": lambda x, w: xp.sum(xp.log(x * w[0, 0]), axis=1),
    "product": lambda x, w: xp.tanh(xp.sqrt(x) @ w),
    "product by columns": lambda x, w: (w @ xp.sqrt(x).T).T,
    "inner products": lambda x, w: xp.stack([xp.sqrt(row) @ w[0] for row in x]),
    "outer product": lambda x, w: xp.sqrt(x[:, :1]) @ w[:1],
    "softmax": lambda x, w: npx.softmax(xp.sqrt(x) @ w),
    "logsumexp": lambda x, w: npx.logsumexp(xp.sqrt(x) * w[1], axis=1),
    "norm": lambda x, w: xp.linalg.norm(xp.sqrt(x) - w[0], axis=1) ** 2,
    "prod": lambda x, w: xp.prod(xp.sqrt(x) + w[1], axis=1),
    "gather": lambda x, w: xp.sqrt(x * w[0])[np.arange(3), np.zeros(3, int)],
    "stack": lambda x, w: xp.stack([xp.sum(xp.sqrt(x[i]) @ w) for i in range(3)]),
    "determinant": lambda x, w: xp.linalg.det(xp.sqrt(x)[:, None] * w),
}


@pytest.mark.parametrize("name", BY_ROWS)
def test_a_bad_row_spoils_no_other(name):
    jacobian, bad = mx.jacobian(BY_ROWS[name], (0, 1)), GOOD.copy()
    bad[1] = np.nan
    for found, expected in zip(jacobian(bad, W), jacobian(GOOD, W), strict=True):
        assert_allclose(found[[0, 2]], expected[[0, 2]])
        assert np.isnan(found[1]).any()


def test_an_infinite_slope_in_a_hessian():
    H = mx.hessian(lambda x: xp.sum(xp.sqrt(x)))(np.array([0.0, 1]))
    assert not np.isfinite(H[0, 0])
    assert_allclose(H.ravel()[1:], [0, 0, -0.25])


def test_a_jacobian_that_is_computed_by_columns():
    J = mx.jacobian(lambda x: xp.tile(xp.sqrt(x), 20))(np.array([4.0, -1]))
    assert_allclose(J[:2], [[0.25, 0], [0, np.nan]])


def test_a_cotangent_that_only_happens_to_be_zero_hides_nothing():
    J = mx.jacobian(lambda x: xp.cos(xp.sqrt(x)))(np.array([0.0, 1]))
    assert_allclose(J, [[np.nan, 0], [0, -np.sin(1) / 2]])
