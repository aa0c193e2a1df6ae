"""`mx.np` as the namespace of the Python array API standard."""

import numpy as np
import pytest

import graphlab as mx

X = np.array([[[3, 1, 3], [0, 5, 1]], [[2, 2, 7], [1, 0, 4]]])


def test_the_version_is_stated_and_checked():
    x = mx.np.ones(1)
    assert x.__array_namespace__(api_version="2023.12").__array_api_version__ == "2024.12"
    with pytest.raises(ValueError, match=r"1999\.01"):
        x.__array_namespace__(api_version="1999.01")


def test_inspection_tells_the_truth():
    info = mx.np.__array_namespace_info__()
    assert info.default_device() == mx.np.ones(1).device == info.devices()[0]
    most = info.capabilities()["max dimensions"]
    assert mx.np.ones((1,) * most).ndim == most
    with pytest.raises(mx.MXNetError):
        mx.np.ones((1,) * (most + 1))
    defaults, x = info.default_dtypes(), mx.np.ones(2)
    assert [defaults[kind] for kind in ("real floating", "complex floating", "indexing")] == [
        x.dtype,
        (x * 1j).dtype,
        x.argmax().dtype,
    ]
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert all(mx.np.ones(1, dtype=dtype).dtype == dtype for dtype in info.dtypes().values())


@pytest.mark.parametrize(
    "expression",
    [
        "xp.linalg.diagonal(x, offset=1), xp.linalg.trace(x), xp.linalg.matrix_transpose(x)",
        "xp.linalg.matmul(x, x.mT), xp.linalg.outer(v, v), xp.linalg.vecdot(x, x, axis=-2)",
        "xp.linalg.tensordot(x, v, axes=1), xp.linalg.matrix_norm(x, ord=1, keepdims=True)",
        "xp.linalg.vector_norm(x), xp.linalg.vector_norm(x, axis=(2, 0), ord=1, keepdims=True)",
        "*xp.unique_all(x), xp.unique_counts(x).counts, xp.unique_inverse(x).inverse_indices",
        "xp.unique_values(xp.asarray([xp.nan, xp.nan])),",
        "xp.searchsorted(v, x, side='right', sorter=xp.argsort(v, stable=True)),",
        "xp.clip(x, min=1, max=3), xp.sort(x, stable=True), xp.concat([x, x], axis=None)",
        "xp.from_dlpack(x, device=x.device, copy=True), xp.ones_like(x, device=x.device)",
    ],
)
def test_calls_in_the_standards_form(expression):
    def run(xp):
        x = xp.asarray(X)
        return eval(f"[{expression}]", {"xp": xp, "x": x, "v": x[1, 1]})

    for got, want in zip(run(mx.np), run(np), strict=True):
        np.testing.assert_allclose(got.asnumpy(), want, strict=True)
