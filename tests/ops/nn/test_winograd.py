import numpy as np
import pytest

import graphlab as mx
from graphlab.ops.nn import winograd


@pytest.mark.parametrize(
    ("shape", "filters", "pad"),
    [
        ((9, 64, 7, 8), 70, (1, 1)),
        ((11, 32, 12, 8), 35, (1, 1)),
        ((7, 67, 24, 30), 64, (2, 0)),
        ((1, 64, 32, 16), 130, (1, 1)),
    ],
)
def test_wide_convolutions_agree_with_float64(rng, monkeypatch, shape, filters, pad):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    verdicts, pays = [], winograd.pays
    monkeypatch.setattr(winograd, "pays", lambda *a: verdicts.append(pays(*a)) or verdicts[-1])
    options = {"kernel": (3, 3), "pad": pad, "num_filter": filters, "no_bias": True}
    x, w = rng.normal(size=shape), rng.normal(size=(filters, shape[1], 3, 3))

    def loss(x, w):
        y = mx.npx.convolution(x, w, **options)
        return (y * y).sum(), y

    both, results = mx.value_and_grad(loss, argnums=(0, 1), has_aux=True), []
    for dtype in ("float32", "float64"):
        (_, y), grads = both(x.astype(dtype), w.astype(dtype))
        results.append([y, *grads])
    assert any(verdicts)
    for narrow, wide in zip(*results, strict=True):
        np.testing.assert_allclose(narrow, wide, atol=1e-5 * abs(wide).max())
