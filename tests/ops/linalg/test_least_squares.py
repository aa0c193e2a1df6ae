import itertools
import tracemalloc

import numpy as np
import pytest

import graphlab as mx
from graphlab.errors import ArgumentError, LinAlgError, ShapeError
from tests.slopes import along, array, assert_slopes, draw, inner, symbolic_gradient, with_spectrum

linalg = mx.np.linalg
GRADED = np.stack([np.diag([2, 1e-3, 1e-9]), np.diag([1e-6, 1e-7, 0])])
CUTOFFS = np.array([1e-2, 1e-12])


def converted(options):
    return {k: array(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("options", [{}, {"rcond": 0.01}, {"rtol": None}, {"rcond": CUTOFFS}])
def test_pinv_is_numpys(options, dtype):
    a = GRADED.astype(dtype)
    actual = linalg.pinv(array(a), **converted(options)).asnumpy()
    np.testing.assert_allclose(actual, np.linalg.pinv(a, **options), rtol=1e-6, strict=True)


@pytest.mark.parametrize("options", [{}, {"tol": 1e-4}, {"rtol": 0.01}, {"tol": CUTOFFS}])
def test_matrix_rank_is_numpys(options):
    for a in (GRADED, GRADED.astype("complex64"), np.eye(3, dtype=int), np.zeros(3), np.ones(2)):
        actual = linalg.matrix_rank(array(a), **converted(options)).asnumpy()
        np.testing.assert_array_equal(actual, np.linalg.matrix_rank(a, **options))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("a", "b"), [((5, 3), (5,)), ((5, 3), (5, 2)), ((3, 3), (3,)), ((2, 4), (2, 3)), ((3, 0), (3,))]
)
def test_lstsq_is_numpys(a, b, dtype, rng):
    a, b = draw(rng, a, dtype), draw(rng, b, dtype)
    for got, want in zip(linalg.lstsq(array(a), array(b)), np.linalg.lstsq(a, b), strict=True):
        np.testing.assert_allclose(got.asnumpy(), want, atol=1e-5, strict=True)


def test_lstsq_below_full_rank():
    x, residuals, rank, _ = linalg.lstsq(mx.np.ones((3, 2)), mx.np.array([1, 2, 6]))
    np.testing.assert_allclose(x.asnumpy(), [1.5, 1.5], rtol=1e-6)
    np.testing.assert_allclose(residuals.asnumpy(), [14], rtol=1e-6)
    assert rank.asnumpy() == 1


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(4, 3), (3, 5)])
def test_third_derivatives_at_constant_rank(shape, dtype, rng):
    x = with_spectrum(rng, [2, 2], dtype, (shape[0], 2))
    spread, b = array(draw(rng, (shape[1], shape[0]), dtype)), array(draw(rng, shape[:1], dtype))
    assert_slopes(lambda x: linalg.pinv(x @ (spread @ x).T, 1e-9), x, rng, 3, 2e-4)
    assert_slopes(lambda x: linalg.lstsq(x @ (spread @ x).T, b, 1e-9)[0], x, rng, 3, 2e-4)


@pytest.mark.parametrize("shape", [(4, 2), (2, 4), (2, 2)])
@pytest.mark.parametrize("rcond", [1e-15, 0.99])
def test_pinv_with_symbolic_sizes(shape, rcond, rng):
    x, w = draw(rng, shape), draw(rng, shape[::-1])
    expected = mx.grad(lambda x: inner(w, linalg.pinv(x, rcond)))(x)
    actual = symbolic_gradient(lambda x: mx.sym.np.linalg.pinv(x, rcond), x, w)
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize("shape", [(4000, 3), (3, 4000)])
def test_no_gradient_forms_a_square_of_the_long_side(shape, rng):
    a, b = draw(rng, shape), array(draw(rng, shape[:1]))
    for f in [
        linalg.pinv,
        lambda x: linalg.lstsq(x, b)[0],
        lambda x: linalg.qr(x, "r"),
        lambda x: linalg.polar(x if shape[1] == 3 else x.T)[0],
    ]:
        weights = np.ones(f(array(a)).shape)
        tracemalloc.start()
        along(f, a, weights, [a])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100 * a.nbytes


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int64"])
def test_norm_is_numpys(dtype, rng):
    x = (5 * draw(rng, (3, 2, 4), np.result_type(dtype, 0.0))).astype(dtype) + 20
    vectors = itertools.product([None, 0, 1, 2, 3, -1, 0.5, np.inf, -np.inf], [1, (-1,)])
    matrices = itertools.product([None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf], [(2, 0)])
    for i, (order, axis) in enumerate([(None, None), *vectors, *matrices]):
        actual = linalg.norm(array(x), order, axis, i % 3 == 0).asnumpy()
        expected = np.linalg.norm(x, order, axis, i % 3 == 0)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e30])
def test_norm_and_its_gradient_at_any_scale(scale, backend):
    value, gradient = mx.value_and_grad(linalg.norm)(np.float32([3 * scale, -4 * scale]))
    np.testing.assert_allclose(value, 5 * scale, rtol=1e-6)
    np.testing.assert_allclose(gradient, np.array([0.6, -0.8]) * bool(scale), rtol=1e-6)


@pytest.mark.parametrize("order", [2, 4])
def test_norm_is_smooth_at_a_zero_element(order, rng):
    assert_slopes(lambda x: linalg.norm(x, order), np.array([1.0, 0, -2]), rng, 4)


def test_errors():
    a = mx.np.ones((3, 2))
    with pytest.raises(ShapeError, match=r"np\.linalg\.lstsq.*rows of a must match"):
        linalg.lstsq(a, mx.np.ones((2,)))
    with pytest.raises(ArgumentError, match="not both"):
        linalg.pinv(a, 0.1, rtol=0.1)
    with pytest.raises(LinAlgError, match=r"np\.linalg\.matrix_rank.*NaN or inf"):
        linalg.matrix_rank(a * np.inf)
    for order, axis in [(3, None), ("fro", 0)]:
        with pytest.raises(ArgumentError, match=r"np\.linalg\.norm.*ord is"):
            linalg.norm(a, order, axis)


@pytest.mark.parametrize("spare_rows", [0, 2])
def test_higher_derivatives_do_not_square_the_condition_number(spare_rows, rng):
    # Along directions that keep its range, pinv(U a) is inv(a) U^T.
    a, U = with_spectrum(rng, [1, 1e-3, 1e-7], shape=(3, 3)), np.eye(3 + spare_rows, 3)
    w, *directions = draw(rng, (4, 3, 3))
    U, b = array(U), array(draw(rng, (3, 3)))
    for f, reference in [
        (lambda x: linalg.pinv(U @ x) @ U, linalg.inv),
        (lambda x: linalg.lstsq(U @ x, U @ b)[0], lambda x: linalg.solve(x, b)),
    ]:
        for order in (2, 3):
            expected = along(reference, a, w, directions[:order])
            assert along(f, a, w, directions[:order]) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 4), "float64"), ((4, 4), "float64"), ((4, 6), "complex128")]
)
def test_third_derivatives_with_real_values_cut_off(shape, dtype, rng):
    x = with_spectrum(rng, [3, 3, 1, 1], dtype, shape)  # tied on both sides of the cut
    b = array(draw(rng, (2, shape[0], 1), dtype))

    def fit(x):
        solution, residuals, *_ = linalg.lstsq(x, b, 0.5)
        return solution + residuals.sum()

    assert_slopes(lambda x: linalg.pinv(x, 0.5), x, rng, 3, 2e-4)
    assert_slopes(fit, x, rng, 3, 2e-4)


def test_each_matrix_has_its_own_cut(backend, rng):
    a, w = np.stack([with_spectrum(rng, [4, 2, 1], shape=(4, 3))] * 3), draw(rng, (3, 4))

    def truncated(a, k):
        U, s, Vh = linalg.svd(a)
        return inner(w, (Vh[:k].T / s[:k]) @ U[:, :k].T)

    actual = mx.grad(lambda a: inner(w, linalg.pinv(a, array([0.7, 0.4, 0.1]))))(a)
    expected = [mx.grad(truncated)(a[0], k) for k in (1, 2, 3)]
    np.testing.assert_allclose(actual, expected, atol=1e-13)
