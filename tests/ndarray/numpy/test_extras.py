import numpy as np
import pytest

import graphlab as mx

CALLS = """
np.append(x, x[0]); np.append(x, x, axis=1); np.delete(x, 1, axis=-1); np.delete(x, slice(2, 7))
np.array_split(x, 3, axis=1); np.array_split(x, 5); np.hsplit(x, 2); np.hsplit(x[0], [1])
np.vsplit(x, 3); np.inner(x, x); np.inner(x, x[0]); np.vdot(x * 1j, x); np.logspace(0, 2, 3)
np.linalg.multi_dot([x[0], x.T, x]); np.nan_to_num(x / 0); np.nan_to_num(x / 0, nan=1, posinf=2)
np.average(x); np.average(x, weights=x * x); np.average(x, 0, x[:, 0]); np.average(x, -1, x[0])
np.cov(x); np.cov(x[0], x[1], bias=True); np.cov(x, rowvar=False, ddof=2); np.cov(x[0])
np.corrcoef(x); np.corrcoef(x[0]); np.median(x); np.median(x, axis=0, keepdims=True)
np.median(x * x / x, axis=1); np.quantile(x, [0, 0.3, 1], axis=-1); np.percentile(x, 40, (0, 1))
np.nonzero(x > 1); np.flatnonzero(x); np.argwhere(x); np.histogram(x, 3, (0, 4))
np.bincount(abs(x[0]).astype(int), weights=x[1]); np.unravel_index(np.argmax(x), x.shape)
np.unique(x); np.unique(x, True, True, True); np.unique(x > 1, return_counts=True, axis=1)
"""
X = np.array([[1, 0, 2.5, -3], [4, 2.5, 1, 1], [0.5, 3, -1, 2]])


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
def test_as_numpy(call):
    with np.errstate(all="ignore"):
        expected = eval(call, {"np": np, "x": X})
    result = eval(call, {"np": mx.np, "x": mx.np.array(X, "float64")})
    several = isinstance(expected, list | tuple)
    for got, wanted in zip(result, expected, strict=True) if several else [(result, expected)]:
        assert isinstance(got, mx.np.ndarray) and got.shape == np.shape(wanted)
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_gradients_pass_through():
    slope = mx.grad(mx.np.median)(mx.np.array([5.0, 1, 3, 9]))
    assert slope.tolist() == [0.5, 0, 0.5, 0]


def test_correlated_draws():
    mx.random.seed(0)
    cov = [[2, 1], [1, 1.0]]
    drawn = mx.np.random.multivariate_normal([1, -1.0], cov, 20000)
    np.testing.assert_allclose(mx.np.cov(drawn.T), cov, atol=0.06)
    np.testing.assert_allclose(drawn.mean(axis=0), [1, -1], atol=0.03)
    assert mx.np.median(mx.np.random.lognormal(1, 0.1, 2000)).item() == pytest.approx(np.e, 0.02)
