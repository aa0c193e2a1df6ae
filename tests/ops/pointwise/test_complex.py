import numpy as np
import pytest

import graphlab as mx


def draw(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def bound(function, *, grad_req="write", **inputs):
    variables = [mx.sym.var(k, dtype=x.dtype).as_np_ndarray() for k, x in inputs.items()]
    args = {k: mx.nd.array(x, dtype=x.dtype) for k, x in inputs.items()}
    grads = {k: mx.nd.array(np.ones_like(x), dtype=x.dtype) for k, x in inputs.items()}
    return function(mx.sym.np, *variables).bind(mx.cpu(), args, grads, grad_req)


def mixture(xp, z, x):
    ratio = (z * x + 2j) / (xp.conj(z) - 3) - z**2
    product = xp.matmul(ratio, z.conj().T)
    return xp.sum(xp.abs(product)) + xp.sum(product.imag * xp.real(xp.sum(xp.sign(z), axis=1)))


def slope(function, x):
    steps = 1e-6 * np.eye(x.size).reshape(x.size, *x.shape)
    rates = [
        unit * np.array([function(x + unit * h) - function(x - unit * h) for h in steps]) / 2e-6
        for unit in ((1, 1j) if x.dtype.kind == "c" else (1,))
    ]
    return sum(rates).reshape(x.shape)


@pytest.mark.parametrize(("dtype", "grad_req"), [("D", "write"), ("F", "add")])
def test_gradient_is_by_real_part_plus_i_by_imaginary_part(backend, rng, dtype, grad_req):
    z, x = draw(rng, 3, 19), rng.standard_normal(19)
    executor = bound(mixture, z=z.astype(dtype), x=x.astype(dtype.lower()), grad_req=grad_req)
    (loss,) = executor.forward(is_train=True)
    executor.backward()
    close = {"rtol": 1e-3, "atol": 1e-3} if dtype == "F" else {"rtol": 1e-6, "atol": 1e-6}
    np.testing.assert_allclose(loss.asnumpy(), mixture(np, z, x), **close)
    dz, dx = (executor.grad_dict[name].asnumpy() - (grad_req == "add") for name in "zx")
    np.testing.assert_allclose(dz, slope(lambda z: mixture(np, z, x), z), **close)
    np.testing.assert_allclose(dx, slope(lambda x: mixture(np, z, x), x), **close)
    assert backend == "interpreter" or not executor.interpreted_ops


@pytest.mark.parametrize("function", [lambda xp, a, b: a / b, lambda xp, a, b: xp.abs(b) + a * 0])
def test_no_square_overflows(backend, function):
    a = np.array([1e300 + 2e300j, 3e-300 - 1e-300j, 1, 1j, 1 + 1j, 1, 1])
    b = np.array([3e300 - 4e300j, 1e-300 + 1e-301j, 2j, -2, 0, np.inf, np.nan])
    (got,) = bound(function, a=a, b=b, grad_req="null").forward()
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(got.asnumpy(), function(np, a, b), rtol=1e-15)


def test_transcendental_functions_are_interpreted(rng):
    z = draw(rng, 5)
    (got,) = bound(lambda xp, z: xp.exp(z) * z, z=z, grad_req="null").forward()
    np.testing.assert_allclose(got.asnumpy(), np.exp(z) * z)


@pytest.mark.parametrize("dtype", ["complex64", "float64", "int32"])
@pytest.mark.parametrize("module", [mx.nd, mx.np])
def test_parts_of_arrays(rng, module, dtype):
    values = (draw(rng, 4) if dtype == "complex64" else 9 * rng.standard_normal(4)).astype(dtype)
    x = module.array(values, dtype=dtype)
    for got, expected in [
        (x.real, values.real),
        (x.imag, values.imag),
        (x.conj(), values.conj()),
        (module.conjugate(x), values.conj()),
        (abs(x), abs(values)),
    ]:
        np.testing.assert_array_equal(got.asnumpy(), expected, strict=True)


def test_a_cast_does_not_drop_the_imaginary_part():
    with pytest.raises(mx.MXNetError, match="use real"):
        mx.np.array([1j], dtype="complex64").astype("float32")
