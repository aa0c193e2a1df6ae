import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.errors import LinAlgError
from graphlab.executor.cuda import routines
from tests import simulated_gpu

L = mx.nd.linalg
FLAGS = list(itertools.product([False, True], repeat=3))


def draw(rng, shape, dtype):
    imaginary = 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0
    return (rng.normal(size=shape) + imaginary).astype(dtype)


def on(ctx, function, *arrays):
    results = function(*(mx.nd.array(a, ctx, a.dtype) for a in arrays))
    return [x.asnumpy() for x in (results if isinstance(results, list | tuple) else [results])]


def agree(gpu, function, *arrays):
    for got, want in zip(on(gpu, function, *arrays), on(mx.cpu(), function, *arrays), strict=True):
        tolerance = 3e3 * np.finfo(arrays[0].dtype).eps
        assert_allclose(got, want, tolerance, tolerance, strict=True)


def numpy_style(name, *options):
    return lambda *arrays: getattr(mx.np.linalg, name)(
        *(a.as_np_ndarray() for a in arrays), *options
    )


@pytest.fixture(params=["one", "batched", "looped"])
def batch(request, monkeypatch):
    if request.param == "looped":
        monkeypatch.setattr(routines, "_MAX_BATCHED", 0)
        monkeypatch.setattr(routines, "_MAX_JACOBI_BATCHED", 0)
    return {"one": (), "batched": (2, 3), "looped": (2,)}[request.param]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_triangular_routines_agree_with_the_cpu(gpu, rng, batch, dtype):
    X, B = draw(rng, (*batch, 4, 4), dtype), draw(rng, (*batch, 4, 3), dtype)
    A = X @ X.conj().mT + 4 * np.eye(4, dtype=dtype)
    for lower in (True, False):
        agree(gpu, lambda A, lower=lower: L.potri(L.potrf(A, lower=lower), lower=lower), A)
    for function, (transpose, rightside, lower) in itertools.product([L.trsm, L.trmm], FLAGS):
        options = (transpose, rightside, lower, -2)
        agree(gpu, lambda A, B, f=function, o=options: f(A, B, *o), A, B.mT if rightside else B)
    agree(gpu, L.syrk, B)
    agree(gpu, lambda A: [L.inverse(A), L.det(A), *L.slogdet(A)], A)
    agree(gpu, numpy_style("solve"), A, B)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_decompositions_agree_with_the_cpu(gpu, rng, batch, dtype):
    X = draw(rng, (*batch, 4, 3), dtype)
    agree(gpu, L.syevd, X.conj().mT @ X)
    for A in (X, X.mT):
        agree(gpu, numpy_style("svd"), A)
        agree(gpu, numpy_style("qr", "complete"), A)
        agree(gpu, numpy_style("qr", "reduced"), A)


def test_the_full_factors_of_an_svd_are_unitary(gpu, rng, batch):
    A = mx.np.array(draw(rng, (*batch, 2, 5), "float32"), ctx=gpu)
    V = mx.np.linalg.svd(A, full_matrices=True)[2].asnumpy()
    assert_allclose(V @ V.mT - np.eye(5), 0, atol=1e-5)


@pytest.mark.parametrize(
    ("a", "b"),
    [((3, 1, 2, 4), (5, 4, 3)), ((2, 4), (5, 4, 1)), ((5, 1, 4), (4, 3)), ((2, 0), (0, 3))],
)
def test_products_broadcast_and_take_any_strides(compare, rng, a, b):
    x, y = mx.sym.var("x").as_np_ndarray(), mx.sym.var("y").as_np_ndarray()
    with mx.np_shape():
        values = {"x": rng.normal(size=a), "y": rng.normal(size=b)}
        compare(mx.sym.np.matmul(mx.sym.np.flip(x, 0), y), values, "add")


def test_dot_takes_float16(gpu, compare, rng):
    a, b = (rng.normal(size=shape).astype("float16") for shape in [(2, 3, 600), (2, 600, 4)])
    got = mx.np.dot(*(mx.np.array(v, "float16", gpu) for v in (a, b))).asnumpy()
    assert_allclose(got, np.dot(a.astype(float), b).astype("float16"), 2e-3, 1e-3, strict=True)
    x, y = mx.sym.var("x").as_np_ndarray(), mx.sym.var("y").as_np_ndarray()
    compare(mx.sym.np.dot(x, y), {"x": a, "y": b}, tolerance=4e-3)


@pytest.mark.parametrize(
    "function",
    [L.potrf, L.potri, L.inverse, lambda A: L.trsm(A, A), lambda A: numpy_style("solve")(A, A)],
)
def test_failures_raise_what_the_cpu_raises(gpu, batch, function):
    A = np.zeros((*batch, 4, 4), "float32") + np.eye(4, dtype="float32")
    A[(*[1] * len(batch), 2, 2)] = 0
    messages = []
    for ctx in (gpu, mx.cpu()):
        with pytest.raises(LinAlgError) as caught:
            on(ctx, function, A)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 1e30, 1e-30])
def test_awkward_matrices_give_what_the_cpu_gives(gpu, rng, value):
    X = draw(rng, (2, 3, 3, 3), "float32")
    A = X @ X.mT + np.eye(3, dtype="float32")
    A[1, 1] *= np.float32(value)
    for function in (L.det, L.syevd, L.gesvd, *[L.potrf] * (0 < value < np.inf)):
        for got, want in zip(on(gpu, function, A), on(mx.cpu(), function, A), strict=True):
            assert_allclose(got[1, 1], want[1, 1], 1e-4)


@pytest.mark.parametrize("shape", [(20, 20), (3, 20, 20)])
def test_potrf_raises_at_a_nan(gpu, shape):
    A = np.zeros(shape, "float32") + np.eye(20, dtype="float32")
    A[..., 4, 1] = np.nan
    with pytest.raises(LinAlgError, match="pivot 5 is not positive"):
        on(gpu, L.potrf, A)


def test_the_cpu_takes_over_from_an_iteration_that_fails(gpu, simulation, rng, monkeypatch):
    monkeypatch.setattr(simulated_gpu.libraries.settings, "converges", False)
    X = draw(rng, (3, 3), "float32")
    agree(gpu, lambda A: [*L.gesvd(A), *L.syevd(A)], X + X.T)


def test_a_batch_takes_one_call(gpu, simulation, rng):
    X = draw(rng, (50, 20, 20), "float32")
    on(gpu, lambda A: L.trsm(L.potrf(L.syrk(A)), A), X + 9 * np.eye(20, dtype="float32"))
    calls = {"gemm_strided_batched": 1, "potrf_batched": 1, "trsm_batched": 1, "gemm": 0, "trsm": 0}
    assert {name: simulation.counts[name] for name in calls} == calls
