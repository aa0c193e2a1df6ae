import numpy as np
import pytest
import scipy.stats

import graphlab as mx

stats = mx.scipy.stats
POINTS = np.array([-1e200, -3, 0, 0.2, 0.7, 1, 2, 2.5, 7, 400, 1e12, np.nan])
PARAMETERS = {
    "norm": (0.5, 2.0),
    "t": (3.5, 0.5, 2.0),
    "gamma": (2.5, -0.5, 2.0),
    "beta": (2.5, 0.7, -0.5, 2.0),
    "expon": (-0.5, 2.0),
    "cauchy": (0.5, 2.0),
    "uniform": (-0.5, 2.0),
    "laplace": (0.5, 2e10),
    "poisson": (3.5,),
    "bernoulli": (0.3,),
    "binom": (7, 0.3),
    "nbinom": (2.5, 0.3),
}


def log_p(module, name):
    distribution = getattr(module, name)
    return getattr(distribution, "logpmf", None) or distribution.logpdf


@pytest.mark.parametrize("name", PARAMETERS)
def test_values_and_slopes(name):
    ours, theirs, given = log_p(stats, name), log_p(scipy.stats, name), PARAMETERS[name]
    x = POINTS[name in ("norm", "t", "laplace") :]  # SciPy overflows
    np.testing.assert_allclose(ours(x, *given).asnumpy(), theirs(x, *given), rtol=1e-12)
    invalid = (*given[:-1], -1.0)
    assert np.isnan(ours(x, *invalid).asnumpy()).all()

    x = POINTS[1:-2]
    inside = np.isfinite(theirs(x, *given))
    for i, value in enumerate(given):
        if isinstance(value, int):
            continue

        def varied(function, p, i=i):
            return function(x, *given[:i], p, *given[i + 1 :])

        step = 1e-6 * value
        ends = [varied(theirs, value + h)[inside].sum() for h in (step, -step)]
        actual = mx.grad(lambda p: varied(ours, p).sum())(np.array(value))
        np.testing.assert_allclose(actual, (ends[0] - ends[1]) / (2 * step), rtol=1e-6, atol=1e-7)


def test_limits():
    normal = scipy.stats.norm.logpdf(1.5)
    np.testing.assert_allclose(stats.t.logpdf(1.5, [1e14, np.inf]).asnumpy(), normal, rtol=1e-13)
    assert stats.poisson.logpmf(0, 0.0) == stats.binom.logpmf(5, 5, 1.0) == 0
    for name in ("cdf", "logcdf", "sf", "logsf", "ppf", "pdf"):
        x = [-60.0, 0.3, 9.0]
        expected = getattr(scipy.stats.norm, name)(x, 1, 2)
        np.testing.assert_allclose(getattr(stats.norm, name)(x, 1, 2).asnumpy(), expected, 1e-12)


def test_vectors(rng):
    x, alpha = rng.dirichlet([1, 1, 1], 4).T, [0.5, 2, 3]
    for given in (x, x[:2]):
        actual = stats.dirichlet.logpdf(given, alpha).asnumpy()
        np.testing.assert_allclose(actual, scipy.stats.dirichlet.logpdf(x, alpha))
    for cov in (2.0, alpha, np.eye(3, dtype=int) + 1):
        actual = stats.multivariate_normal.logpdf(x.T, alpha, cov).asnumpy()
        np.testing.assert_allclose(actual, scipy.stats.multivariate_normal.logpdf(x.T, alpha, cov))


def test_numbers_and_counts_keep_float32():
    x = np.float32([0.5, 0.25])

    def densities(x, scale):
        return (
            stats.t.logpdf(x, 4, scale=scale),
            stats.beta.logpdf(x, 2, 3.0, scale=scale),
            stats.norm.logcdf(x, 0.0, scale),
            stats.poisson.logpmf(np.array([1, 2]), x),
        )

    assert {y.dtype.name for y in (*densities(x, 2.0), *mx.jit(densities)(x, 2.0))} == {"float32"}


def test_symbols_and_errors():
    x = mx.sym.var("x", shape=("N", 1))
    net = stats.gamma.logpdf(x, mx.sym.var("a", shape=(3,)), scale=2.0)
    assert net.infer_shape()[1] == [(mx.Dim("N"), 3)]
    with pytest.raises(mx.ShapeError, match=r"norm\.logpdf"):
        stats.norm.logpdf(np.ones(2), np.ones(3))
