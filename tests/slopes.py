"""Derivatives of any order along random directions, against differences of the order below."""

import numpy as np

import graphlab as mx


def array(x):
    return mx.np.array(x, dtype=np.asarray(x).dtype)


def draw(rng, shape, dtype="float64"):
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def with_spectrum(rng, values, dtype="float64", shape=None):
    """A Hermitian matrix with these eigenvalues, or one of `shape` with these singular values."""
    k = len(values)
    U, V = (np.linalg.qr(draw(rng, (size, k), dtype))[0] for size in shape or (k, k))
    return (U * values @ (V if shape else U).conj().T).astype(dtype)


def inner(w, y):
    return mx.np.sum(mx.np.real(array(w.conj()) * y))


def along(f, x, weights, directions):
    """The derivative of <weights, f(x)> along each of the directions in turn."""
    x = array(x)
    x.attach_grad()
    with mx.autograd.record():
        y = inner(weights, f(x))
        for direction in directions:
            y = inner(direction, mx.autograd.grad(y, [x], create_graph=True)[0])
    return float(y.asnumpy())


def assert_slopes(f, x, rng, orders, step=1e-3, rtol=1e-7):
    y = f(array(x)).asnumpy()
    weights = draw(rng, y.shape, y.dtype)
    directions = [draw(rng, x.shape, x.dtype) for _ in range(orders)]
    for order, last in enumerate(directions):
        near = [along(f, x + k * step * last, weights, directions[:order]) for k in (-2, -1, 1, 2)]
        expected = np.dot(near, [1, -8, 8, -1]) / (12 * step)
        actual = along(f, x, weights, directions[: order + 1])
        np.testing.assert_allclose(actual, expected, rtol, rtol, err_msg=f"order {order + 1}")


def symbolic_gradient(f, x, weights):
    """The gradient of <weights, f(x)>, derived before any size is known."""
    names = tuple(mx.Dim(f"n{axis}") for axis in range(x.ndim))
    variable = mx.sym.var("x", shape=names, dtype=x.dtype).as_np_ndarray()
    loss = f(variable) * mx.sym.var("w").as_np_ndarray()
    arguments = {"x": array(x), "w": array(weights.conj())}
    return loss.gradient(["x"]).bind(mx.cpu(), arguments).forward()[0].asnumpy()
