import numpy as np
import pytest
import scipy.spatial
import scipy.special
import scipy.stats

import graphlab as mx
from graphlab.errors import ArgumentError, LinAlgError, ShapeError
from tests.slopes import along, array, assert_slopes, draw, with_spectrum

npx = mx.npx


def test_logsumexp_at_the_extremes(backend):
    x = np.float32([[1e8, 1e8], [-1e4, -np.inf], [-np.inf, -np.inf]])
    values = mx.jit(lambda x: npx.logsumexp(x, -1))(x)
    np.testing.assert_array_equal(values, [1e8, -1e4, -np.inf])
    gradient = mx.grad(lambda x: mx.np.sum(npx.logsumexp(x, -1)))(x)
    np.testing.assert_array_equal(gradient, [[0.5, 0.5], [1, 0], [0, 0]])


def test_logsumexp(rng):
    x = draw(rng, (2, 3, 4))
    actual = npx.logsumexp(array(x), (0, 2), keepdims=True).asnumpy()
    np.testing.assert_allclose(actual, scipy.special.logsumexp(x, (0, 2), keepdims=True))
    assert npx.logsumexp(array(np.zeros(0))).asnumpy() == -np.inf
    assert npx.logsumexp(array([np.inf, 0])).asnumpy() == np.inf
    assert_slopes(npx.logsumexp, np.ones(3), rng, 3)


@pytest.mark.parametrize(
    ("x", "mean", "cov"),
    [((), (), ()), ((5,), (), ()), ((5, 1), (2,), (2,)), ((), (4, 2), (3, 1, 2))],
)
def test_normal_logpdf_broadcasts(x, mean, cov, rng):
    x, mean, root = draw(rng, (*x, 3)), draw(rng, (*mean, 3)), draw(rng, (*cov, 3, 5))
    reference = np.vectorize(scipy.stats.multivariate_normal.logpdf, signature="(d),(d),(d,d)->()")
    actual = npx.multivariate_normal_logpdf(*map(array, (x, mean, root @ root.mT))).asnumpy()
    np.testing.assert_allclose(actual, reference(x, mean, root @ root.mT), strict=True)


def test_normal_logpdf_derivatives_and_errors(rng):
    x, cov = array(draw(rng, (4, 3))), with_spectrum(rng, [2, 2, 3])
    assert_slopes(lambda cov: npx.multivariate_normal_logpdf(x, 0.0, cov), cov, rng, 3)
    with pytest.raises(LinAlgError, match=r"multivariate_normal_logpdf.*not positive definite"):
        npx.multivariate_normal_logpdf(x, 0.0, array(-cov))
    with pytest.raises(ShapeError, match="last axis of x must match the order of cov"):
        npx.multivariate_normal_logpdf(x, 0.0, array(np.eye(2)))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
def test_cdist_far_from_the_origin(metric, rng):
    a, b = 1e8 + draw(rng, (2, 4, 3)), 1e8 + draw(rng, (5, 3))
    expected = [scipy.spatial.distance.cdist(rows, b, metric) for rows in a]
    np.testing.assert_allclose(npx.cdist(array(a), array(b), metric).asnumpy(), expected, 1e-14)


def test_distances_of_points_to_themselves(rng):
    assert_slopes(lambda x: npx.cdist(x, x), 3 * draw(rng, (4, 2)), rng, 3)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_matern_values(nu, backend):
    squares = np.array([1e-9, 0.3, 40])
    r = np.sqrt(2 * nu * squares)
    expected = 2 ** (1 - nu) / scipy.special.gamma(nu) * r**nu * scipy.special.kv(nu, r)
    actual = mx.jit(lambda x: npx.matern(x, nu))(np.array([*squares, 0, -1e-17, np.inf, np.nan]))
    np.testing.assert_allclose(actual, [*expected, 1, 1, 0, np.nan], rtol=1e-12)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_length_scales_with_duplicate_points(nu, rng):
    points = array(draw(rng, (3, 2))[[0, 0, 1, 2]])

    def kernel(scales):
        return npx.matern(npx.cdist(points / scales, points / scales, "sqeuclidean"), nu)

    assert_slopes(kernel, np.array([1.0, 2.0]), rng, 3)


@pytest.mark.parametrize(("nu", "slopes"), [(1.5, [0, -3]), (2.5, [0, -5 / 3, 0, 25])])
def test_derivatives_by_coinciding_points(nu, slopes):
    # In the distance d, the series are 1 - 3 d**2 / 2 + ... and 1 - 5 d**2 / 6 + 25 d**4 / 24 - ...
    def kernel(x):
        return npx.matern(npx.cdist(x, array([[1.0, 2.0]]), "sqeuclidean"), nu)

    unit = np.array([[0.6, 0.8]])
    for order, expected in enumerate(slopes, start=1):
        actual = along(kernel, np.array([[1.0, 2.0]]), np.ones((1, 1)), [unit] * order)
        assert actual == pytest.approx(expected)


def test_matern_takes_three_values_of_nu():
    with pytest.raises(ArgumentError, match=r"npx\.matern.*nu must be 0\.5, 1\.5 or 2\.5"):
        npx.matern(mx.np.ones((2,)), 2)
