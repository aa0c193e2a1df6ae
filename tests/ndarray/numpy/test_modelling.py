"""Signals, curves, masked reductions and general eigenvalues, against NumPy."""

import numpy as np
import pytest

import graphlab as mx

X = np.random.default_rng(0).normal(size=(3, 4))
LONG, WHOLE = np.linspace(-1, 2, 40) ** 3, np.array([[2, 1], [1, 3]])
CALLS = [
    *(
        f"np.pad(x, {widths}, '{mode}')"
        for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
        for widths in (2, ((0, 7), (9, 1)))
    ),
    "np.pad(x, (1, 2), constant_values=((1, 2), (3, 4)))",
    "np.pad(x[0], 1, constant_values=x[1, 0])",
    "np.interp(x, [-1, 0, 0.5], x[0, :3], right=7)",
    "np.interp(x * 3, LONG, LONG**2, left=-1)",
    "np.interp(x, [5.5, 1, 2], x[0, :3], period=3)",
    "np.interp(x, [0], [3])",
    "np.cross(x, x[::-1] ** 2, axis=0)",
    "np.polyval(x[0], x * 1j)",
    "np.polyval([1, 2], 3)",
    "np.angle(x + 1j, True) + np.exp2(x) + np.flipud(x) + np.fliplr(x) * np.tri(3, 4, -1)",
    "np.select([x > 0, x > -1], [x, 2], 7)[np.ix_([0, 2], [1, 1, 3])]",
    "np.nansum(np.where(x > 1, np.nan, x)) + np.nanmean(np.where(x > 1, np.nan, x), 0)",
    "np.vander(x[0], 3)",
    "np.trapezoid(x, x[0])",
    *(
        f"np.{name}({operands}, '{mode}')"
        for name in ("convolve", "correlate")
        for mode in ("full", "same", "valid")
        for operands in ("x[0] * 1j, LONG[:7]", "LONG, LONG[:36]")
    ),
    *(f"np.{name}(6)" for name in ("hanning", "hamming", "blackman", "bartlett")),
    "np.kaiser(5, 30.0)",
    "np.hanning(1)",
    *(f"np.fft.{name}(x, 5, 0, 'ortho')" for name in ("fft", "irfft", "rfft", "hfft", "ihfft")),
    *(f"np.fft.{name}(x)" for name in ("ifft", "fft2", "rfft2", "irfft2", "ifftn", "fftshift")),
    "np.fft.irfftn(x * (1 + 2j), (2, 5), (1, 0), 'forward')",
    "np.fft.ifftshift(x, 0)",
    "np.fft.fftfreq(5, 0.1)",
    "np.fft.rfftfreq(4, d=x[0, 0])",
    *(f"np.{name}(x, 1, where=x > -1)" for name in ("sum", "prod", "mean", "any", "all")),
    "x.std(axis=1, ddof=1, keepdims=True, where=X[0] > 0)",
    "x.max(0, where=x < 0, initial=-np.inf)",
    "np.min(x[:0], axis=0, initial=2)",
    "np.sum(WHOLE, initial=2, where=WHOLE > 1)",
    "np.linspace(x[0], 2, 3, axis=1)",
    "np.linspace(0, x[0, 0], 4, endpoint=False, retstep=True)[1]",
    "np.roll(x, x[0].argmax() - 7, 1)",
    "np.roll(x, x[0].argmax())",
    "np.bincount([1, 3, 1], x[:, 0], 6)",
    "np.dot(WHOLE, x[:2].astype('float32'))",
    "np.matmul(WHOLE * 2**30 + 1, WHOLE[None] * 2**28 + 1)",
    "np.tensordot(WHOLE > 1, WHOLE > 2, 1)",
    *(f"np.linalg.{name}(WHOLE)" for name in ("det", "eigvalsh", "svdvals", "norm", "pinv")),
    *(f"abs(np.linalg.{name}(WHOLE)[1])" for name in ("slogdet", "eigh", "qr", "svd")),
    "np.linalg.eig(x[:, :3] - x[:, 1:].T).eigenvectors + 0j",
]


@pytest.mark.parametrize("call", CALLS)
def test_as_numpy(call, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    expected = eval(call, globals() | {"x": X})

    def ours(x):
        return eval(call, globals() | {"np": mx.np, "x": x})

    np.testing.assert_allclose(ours(mx.np.array(X)).asnumpy(), expected, rtol=1e-6, atol=1e-12)
    traced = mx.jit(ours)(X)
    np.testing.assert_allclose(traced, expected, rtol=1e-12, atol=1e-12, strict=True)
    assert traced.dtype.kind != "i" or (traced == expected).all()


def test_symbolic_sizes():
    x, N = mx.sym.var("x", shape=("N",)).as_np_ndarray(), mx.Dim("N")
    sym = mx.sym.np
    for net, size in [
        (sym.fft.rfft(x), N // 2 + 1),
        (sym.pad(x, 2, "reflect"), N + 4),
        (sym.convolve(x, x), 2 * N - 1),
        (sym.interp(x, x, x), N),
        (x.at[1:].multiply(2), N),
        (x.at[x.argsort()].max(x), N),
    ]:
        assert net.infer_shape()[1] == [(size,)]


def test_activations():
    x = np.array([-800.0, -1, 0.5, 800])
    with np.errstate(over="ignore"):
        sigmoid = 1 / (1 + np.exp(-x))
    tanh_form = x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    np.testing.assert_allclose(mx.npx.softplus(x).asnumpy(), np.logaddexp(x, 0))
    np.testing.assert_allclose(mx.npx.silu(x).asnumpy(), x * sigmoid)
    np.testing.assert_allclose(mx.npx.gelu(x).asnumpy(), tanh_form)
    assert mx.npx.softmax(np.ones(3), -1, where=np.array([1, 0, 1], bool)).tolist() == [0.5, 0, 0.5]
