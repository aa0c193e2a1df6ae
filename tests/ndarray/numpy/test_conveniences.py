"""Small functions that are written in terms of others, against NumPy and SciPy."""

from operator import add, attrgetter

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import graphlab as mx

x = np.array([[0, -0.3, 2.5], [1e-9, 0.31, -7.0], [4, 1, 0.5]])
gaps = np.array([[np.nan, np.nan], [1, np.nan], [-np.inf, 3]])


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize(
    ("name", "array", "args"),
    [
        ("sinc", x, ()),
        ("heaviside", x, (0.25,)),
        ("nanmax", gaps, (1,)),
        ("nanmin", gaps, (0,)),
        ("ptp", x, (1,)),
        ("gradient", x, ()),
        ("gradient", x[0], (0.5,)),
        ("linalg.cond", x, ()),
        ("linalg.cond", np.stack([x, x.T]), (1,)),
    ],
)
def test_as_numpy(name, array, args):
    ours, theirs = map(attrgetter(name), (mx.np, np))
    assert_allclose(mx.jit(lambda x: ours(x, *args))(array), theirs(array, *args), atol=1e-15)


def test_grids():
    assert mx.np.indices((2, 3)).tolist() == np.indices((2, 3)).tolist()
    assert_allclose(mx.np.geomspace(-1, -1000, 4), [-1, -10, -100, -1000], rtol=1e-6)


def test_sinc_has_its_curvature_at_zero():
    assert mx.hessian(mx.np.sinc)(0.0) == pytest.approx(-(np.pi**2) / 3)


def test_special_functions():
    assert_allclose(mx.scipy.special.entr(x), scipy.special.entr(x))
    assert_allclose(mx.scipy.special.multigammaln(x + 9, 3), scipy.special.multigammaln(x + 9, 3))


def test_tree_reduce_and_static_arguments():
    total = mx.jit(lambda tree, n: mx.tree.reduce(add, tree, n), static_argnums=1)
    assert total({"a": 1.0, "b": [2.0, None]}, 4) == 7


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("size", [90, 403])
def test_a_long_convolution(mode, size, rng):
    a, v = rng.normal(size=size), rng.normal(size=41)
    assert_allclose(mx.jit(mx.np.convolve)(a, v, mode), np.convolve(a, v, mode), atol=1e-12)
    assert_allclose(mx.np.correlate(v, a, mode), np.correlate(v, a, mode), atol=1e-12)


def test_isin_among_many(rng):
    elements = np.array([[np.nan, -1, 3], [3.5, 200, 99]])
    for tests in (np.append(rng.permutation(100), np.nan), np.arange(100)):
        assert mx.np.isin(elements, tests).tolist() == np.isin(elements, tests).tolist()
