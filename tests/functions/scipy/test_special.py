"""Values against SciPy, and slopes against mpmath, far into the tails."""

import mpmath as mp
import numpy as np
import pytest
import scipy.special

import graphlab as mx

special = mx.scipy.special
WIDE = [-1e6 - 0.25, -30.5, -2.3, -1e-9, 1e-12, 0.3, 2.0, 9.9, 21.9, 22.1, 1e3, 1e12]
UNIT = [1e-100, 1e-20, 1e-5, 0.01, 0.24, 0.26, 0.5 + 1e-9, 0.9, 1 - 1e-12]
EDGES = [0.0, 1.0, -1.0, 2.0, np.inf, np.nan]


def mp_ndtri(p):
    return mp.sqrt(2) * mp.erfinv(2 * p - 1)


CASES = {
    "gammaln": (lambda x: mp.re(mp.loggamma(x)), WIDE[1:]),
    "digamma": (mp.digamma, WIDE[1:]),
    "erf": (mp.erf, [-6, -1e-9, 0.5, 3]),
    "erfc": (mp.erfc, [-3, 1e-9, 0.5, 5, 26]),
    "erfinv": (mp.erfinv, [-1 + 1e-15, -0.99, 1e-30, 0.5, 0.9908, 0.9909, 1 - 1e-10]),
    "ndtr": (mp.ncdf, [-37, -8, -0.1, 0, 2, 8]),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)), [-1e10, -1e3, -15.1, -14.9, -3, 0, 2, 20]),
    "ndtri": (mp_ndtri, UNIT[1:]),
    "expit": (lambda x: 1 / (1 + mp.exp(-x)), [-700, -30, 0.1, 30]),
    "logit": (lambda p: mp.log(p / (1 - p)), UNIT[:6] + UNIT[7:]),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), WIDE),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), WIDE),
}


def slope(function):
    return mx.grad(lambda x: function(x).sum())


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    x = np.array([*CASES[name][1], *EDGES, *UNIT, 1e-300])
    function, expected = getattr(special, name), getattr(scipy.special, name)(x)
    floor = 1e-15 if name == "gammaln" else 1e-320  # SciPy's loses digits near its zeros
    for actual in (function(x).asnumpy(), mx.jit(function)(x)):
        np.testing.assert_allclose(actual, expected, rtol=3e-13, atol=floor)
    assert function(x.astype("float32")).dtype == "float32"


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_slopes(name):
    exact, points = CASES[name]
    function = getattr(special, name)
    for order, tolerance in [(1, 1e-11), (2, 1e-9)]:
        function = slope(function)
        with mp.workdps(130):
            steps = [mp.mpf(10) ** -20 * (min(abs(x), 1) or 1) * 1e-10 for x in points]
            pairs = zip(points, steps, strict=True)
            expected = [float(mp.diff(exact, mp.mpf(x), order, h=h)) for x, h in pairs]
        actual = function(np.array(points, float))
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=1e-60)


@pytest.mark.parametrize("n", [1, 2, 5, 20])
def test_polygamma(n):
    with mp.workdps(60):
        expected = [float(mp.polygamma(n, x)) for x in WIDE[2:]]
    np.testing.assert_allclose(special.polygamma(n, WIDE[2:]).asnumpy(), expected, rtol=1e-13)


def test_betaln_does_not_cancel():
    a, b = np.array([[1e-8, 0.5, 3, 12, 1e5, 2], [2, 1e15, 9.9, 1e9, 3e5, 10]])
    with mp.workdps(60):
        pairs = [(mp.mpf(x), mp.mpf(y)) for x, y in zip(a, b, strict=True)]
        values = [float(mp.log(mp.beta(x, y))) for x, y in pairs]
        slopes = [float(mp.digamma(y) - mp.digamma(x + y)) for x, y in pairs]
    np.testing.assert_allclose(special.betaln(a, b).asnumpy(), values, rtol=1e-13)
    actual = slope(lambda b: special.betaln(a, b))(b)
    np.testing.assert_allclose(actual, slopes, rtol=1e-11, atol=1e-16 * (b[0] < 10) * 10)


@pytest.mark.parametrize("name", ["xlogy", "xlog1py"])
def test_zero_times_a_logarithm(name):
    x, y = np.array([[0.0], [2.0]]), np.array([*EDGES, -2.0])
    function = getattr(special, name)
    np.testing.assert_allclose(function(x, y).asnumpy(), getattr(scipy.special, name)(x, y))
    assert not slope(lambda y: function(0, y))(np.array([-1.0, 0.0, 3.0])).any()


@pytest.mark.parametrize("axis", [None, 1, (0, 1)])
def test_logsumexp_with_weights(axis):
    a, b = np.array([[1e3, 999, 2e3], [-5, -np.inf, 1]]), np.array([1.0, -4.0, 0.0])
    expected = scipy.special.logsumexp(a, axis, b, return_sign=True)
    actual = special.logsumexp(a, axis, b, return_sign=True)
    np.testing.assert_allclose([x.asnumpy() for x in actual], expected)
    np.testing.assert_allclose(special.softmax(a, axis).asnumpy(), scipy.special.softmax(a, axis))
