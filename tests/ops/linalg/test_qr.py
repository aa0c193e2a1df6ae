import numpy as np
import pytest

import graphlab as mx
from graphlab.errors import GradientError, LinAlgError, ShapeError
from tests.slopes import array, assert_slopes, draw, inner, symbolic_gradient

SHAPES = [(2, 5, 3), (3, 5), (4, 4), (1, 1), (3, 0), (0, 3), (0, 2, 2), (70, 66)]


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_qr_is_numpys(mode, dtype, rng):
    for shape in SHAPES:
        a = draw(rng, shape, dtype)
        actual, expected = mx.np.linalg.qr(array(a), mode), np.linalg.qr(a, mode)
        pairs = [(actual, expected)] if mode == "r" else zip(actual, expected, strict=True)
        for got, want in pairs:
            tolerance = 1e3 * np.finfo(dtype).eps
            np.testing.assert_allclose(got.asnumpy(), want, 0, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("shape", "mode"), [((4, 2), "complete"), ((2, 3), "reduced")])
def test_third_derivatives(shape, mode, dtype, rng):
    def both(x):
        Q, R = mx.np.linalg.qr(x, mode)
        return (Q * Q) @ R + mx.np.sum(Q)

    assert_slopes(both, draw(rng, shape, dtype) + 3 * np.eye(*shape), rng, 3)


def test_null_space_where_no_reflector_is_needed(rng):
    def projector(x):
        rest = mx.np.linalg.qr(x, "complete")[0] @ array(np.eye(4, 2, -2))
        return rest @ rest.T

    assert_slopes(projector, np.triu(draw(rng, (4, 2))) + 3 * np.eye(4, 2), rng, 2)


@pytest.mark.parametrize("mode", ["reduced", "complete"])
@pytest.mark.parametrize("shape", [(4, 2), (2, 4), (3, 3)])
def test_one_symbolic_gradient_serves_every_shape(shape, mode, rng):
    def f(np_, x):
        Q, R = np_.linalg.qr(x, mode)
        return (Q * Q) @ R + np_.sum(Q)

    x, w = draw(rng, shape), draw(rng, shape)
    expected = mx.grad(lambda x: inner(w, f(mx.np, x)))(x)
    actual = symbolic_gradient(lambda x: f(mx.sym.np, x), x, w)
    np.testing.assert_allclose(actual, expected, atol=1e-11)


def test_errors():
    with pytest.raises(ShapeError, match=r"linalg\.gelqf.*np\.linalg\.qr takes any"):
        mx.nd.linalg.gelqf(mx.nd.ones((3, 2)))
    with pytest.raises(ShapeError, match=r"np\.linalg\.qr.*rank 1"):
        mx.np.linalg.qr(mx.np.ones((3,)))
    with pytest.raises(GradientError, match=r"use np\.linalg\.qr"):
        mx.sym.linalg.geqrf(mx.sym.var("a", shape=(3, 2)))[0].gradient(["a"])
    with pytest.raises(LinAlgError, match="singular"):
        mx.grad(lambda x: mx.np.sum(mx.np.linalg.qr(x)[0]))(np.zeros((3, 2)))
