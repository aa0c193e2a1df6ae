import decimal
import math

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import graphlab as mx
from graphlab.errors import ArgumentError, LinAlgError
from graphlab.ops.linalg import hermitian_functions
from graphlab.ops.linalg.divided_differences import divided_difference
from tests.slopes import along, array, assert_slopes, draw, inner, symbolic_gradient, with_spectrum

linalg = mx.np.linalg


def exact_difference(function, points):
    """Newton's recurrence in 250 digits, with ties opened by a relative 1e-50."""
    with decimal.localcontext(prec=250):
        xs = [decimal.Decimal(x) * (1 + i * decimal.Decimal("1e-50")) for i, x in enumerate(points)]
        named = {"exp": decimal.Decimal.exp, "log": decimal.Decimal.ln}
        table = list(map(named.get(function, lambda x: x ** decimal.Decimal(function)), xs))
        for k in range(1, len(xs)):
            table = [(table[i + 1] - table[i]) / (xs[i + k] - xs[i]) for i in range(len(xs) - k)]
        return float(table[0])


@given(
    st.sampled_from(["exp", "log", 0.5, -0.5, -3.0, 7.5, 40.5]),
    st.floats(0.01, 30),
    st.lists(st.sampled_from([0, 1e-14, 1e-8, 1e-3, 0.05, 0.12, 0.3, 2]), min_size=1, max_size=3),
)
def test_divided_differences_are_accurate_at_any_gap(function, first, gaps):
    points = first * (1 + np.cumsum([0, *gaps]))
    with np.errstate(all="ignore"):
        (actual,) = divided_difference(function, list(points[:, None]))
    assert actual == pytest.approx(exact_difference(function, points), rel=1e-11, abs=0)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_values(dtype, rng):
    a = np.stack([with_spectrum(rng, [0.5, 2, 2, 9], dtype) for _ in range(2)])
    root = np.stack([scipy.linalg.sqrtm(x) for x in a]).astype(dtype)
    for actual, expected in [
        (linalg.sqrtm(array(a)), root),
        (linalg.invsqrtm(array(a)), np.linalg.inv(root)),
        (linalg.sym_funm(linalg.logm(array(a)), name="exp"), a),
        (linalg.sym_funm(array(a), 1.5), a @ root),
        (linalg.sym_funm(array(-a), -1), -np.linalg.inv(a)),
    ]:
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual.asnumpy(), expected, atol=500 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("name", "values", "dtype"),
    [
        ("sqrt", [2, 2, 2], "float64"),
        ("log", [2, 2 + 1e-9, 5], "complex128"),
        ("exp", [-1, 0, 0], "complex128"),
        (-0.3, [3, 3, 4], "float64"),
        (3, [-1, 0, 0], "float64"),
    ],
)
def test_sym_funm_to_the_fourth_order_at_ties(name, values, dtype, rng):
    assert_slopes(lambda x: linalg.sym_funm(x, name), with_spectrum(rng, values, dtype), rng, 4)


def test_a_polynomial_at_zero(rng):
    assert_slopes(lambda x: linalg.sym_funm(x, 2), np.zeros((2, 2)), rng, 3)


def test_blocks_of_rows_change_nothing(rng, monkeypatch):
    a, (w, *directions) = with_spectrum(rng, [1, 1, 2, 3, 3]), draw(rng, (3, 5, 5))
    whole = along(linalg.logm, a, w, directions)
    monkeypatch.setattr(hermitian_functions, "_BLOCK_ELEMENTS", 50)
    assert along(linalg.logm, a, w, directions) == pytest.approx(whole, rel=1e-13)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale, rng):
    a, w = with_spectrum(rng, [1, 1, 4]), draw(rng, (3, 3))
    for f, degree in [(linalg.sqrtm, 0.5), (linalg.logm, 0), (lambda x: linalg.polar(x)[0], 0)]:
        expected = along(f, a, w, [w]) * scale ** (degree - 1)
        assert along(f, a * scale, w, [w]) == pytest.approx(expected, rel=1e-10, abs=0)


def test_compiled_hessians_at_the_identity(backend):
    # tr(log(x)) is log det, and tr(p) the nuclear norm.
    pairs = np.eye(4).reshape(2, 2, 2, 2)
    swapped = pairs.transpose(0, 1, 3, 2)
    logdet = mx.hessian(lambda x: mx.np.trace(linalg.logm(x)))(np.eye(2))
    nuclear = mx.hessian(lambda x: mx.np.trace(linalg.polar(x)[1]))(np.eye(2))
    np.testing.assert_allclose(logdet, -swapped, atol=1e-14)
    np.testing.assert_allclose(nuclear, (pairs - swapped) / 2, atol=1e-14)


def test_domain_errors():
    batch = array(np.stack([np.eye(2), np.diag([1.0, 0])]))
    with pytest.raises(LinAlgError, match=r"np\.linalg\.sym_funm.*batch index 1 is not positive"):
        linalg.sym_funm(batch, "log")
    with pytest.raises(LinAlgError, match="batch index 1 is singular"):
        linalg.sym_funm(batch, -2)
    for name in ("cos", math.inf):
        with pytest.raises(ArgumentError, match="must be"):
            linalg.sym_funm(batch, name)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(4, 3), (3, 3), (3, 4)])
def test_polar_to_the_third_order_at_ties(shape, dtype, rng):
    a = with_spectrum(rng, [3, 2, 2], dtype, shape)
    for actual, expected in zip(linalg.polar(array(a)), scipy.linalg.polar(a), strict=True):
        np.testing.assert_allclose(actual.asnumpy(), expected, atol=1e-13)
    assert_slopes(lambda x: (lambda q, p: q + (q * q) @ p)(*linalg.polar(x)), a, rng, 3)


@pytest.mark.parametrize("x", [np.eye(3, 2), np.eye(2, 3), np.diag([2.0, 1, 0])], ids=np.shape)
def test_polar_with_symbolic_sizes(x, rng):
    w = draw(rng, x.shape)
    expected = mx.grad(lambda x: inner(w, linalg.polar(x)[0]))(x)
    actual = symbolic_gradient(lambda x: mx.sym.np.linalg.polar(x)[0], x, w)
    np.testing.assert_allclose(actual, expected, atol=1e-14, equal_nan=False)


@pytest.mark.parametrize(("values", "shape"), [([1, 0], (3, 2)), ([1, 0, 0], (3, 3))])
def test_polar_has_no_derivative_below_full_rank(values, shape, rng):
    a = with_spectrum(rng, values, shape=shape)
    with pytest.raises(LinAlgError, match=r"np\.linalg\.polar.*rank deficient"):
        along(lambda x: linalg.polar(x)[0], a, a, [a])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_expm_scales_each_matrix_on_its_own(dtype, rng):
    a = draw(rng, (5, 4, 4), dtype) * np.array([0, 1e-9, 1, 5, 60])[:, None, None]
    for actual, expected in zip(linalg.expm(array(a)).asnumpy(), scipy.linalg.expm(a), strict=True):
        np.testing.assert_allclose(actual, expected, 0, 1e-11 * abs(expected).max())


def test_expm_far_from_normal():
    actual = linalg.expm(array([[1, 1e17], [0, 1 + 1e-13]])).asnumpy()
    np.testing.assert_allclose(actual, math.e * np.array([[1, 1e17], [0, 1]]), rtol=1e-12)


@pytest.mark.parametrize("a", [np.zeros((2, 2)), np.eye(3, k=1) + 0.5j * np.eye(3)], ids=np.shape)
def test_expm_derivatives_at_defective_matrices(a, rng):
    assert_slopes(linalg.expm, a, rng, 3)


@pytest.mark.parametrize("size", [1e-250, 1e250])
def test_expm_gradient_is_linear_in_a_head_of_any_size(size, rng):
    a, w, v = draw(rng, (3, 3, 3))
    expected = (w * scipy.linalg.expm_frechet(a, v, compute_expm=False)).sum() * size
    assert along(linalg.expm, a, w * size, [v]) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["expm", "sqrtm", "polar", "pinv", "qr"])
def test_a_bad_matrix_spoils_only_itself(name, bad, rng):
    a = np.stack([with_spectrum(rng, [1, 2, 3])] * 2)
    a[0, 1, 0] = bad
    x = array(a)
    x.attach_grad()
    with mx.autograd.record():
        y = getattr(linalg, name)(x)
        y = y[0] if name in ("polar", "qr") else y
    y.backward()
    for result in (y.asnumpy(), x.grad.asnumpy()):
        assert np.isnan(result[0]).any()
        assert np.isfinite(result[1]).all()
