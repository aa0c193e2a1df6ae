import tracemalloc

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.blas import immediate, routines
from graphlab.blas.fortran import Fortran
from graphlab.errors import DTypeError, LinAlgError, ShapeError
from graphlab.ir.caches import Cache
from graphlab.ir.recipe import recipes
from graphlab.ops.linalg.svd import gesvd, transform
from tests.graphs import bind, evaluate, finite_differences, gradients, nd
from tests.plan_checker import check_plan

S = mx.sym
a = S.var("a")
DTYPES = ["float32", "float64", "complex64", "complex128"]
sizes = st.integers(0, 6)


def draw(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def call(function, x, **attrs):
    results = function(mx.np.array(x, dtype=x.dtype), **attrs)
    return (
        [y.asnumpy() for y in results] if isinstance(results, list | tuple) else results.asnumpy()
    )


def assert_rows_are_normalised(V):
    assert_allclose(V @ V.conj().mT - np.eye(V.shape[-2]), 0, atol=1e-5)
    if V.size:
        pivots = np.take_along_axis(V, abs(V).argmax(-1, keepdims=True), -1)
        assert (pivots.real > 0).all() and (pivots.imag == 0).all()


@given(st.integers(0, 2), sizes, sizes, st.sampled_from(DTYPES), st.booleans())
def test_svd_rebuilds_any_shape(batch, m, n, dtype, full):
    A, k = draw((batch, m, n), dtype), min(m, n)
    U, s, V = call(mx.np.linalg.svd, A, full_matrices=full)
    assert [x.shape for x in (U, s, V)] == [x.shape for x in np.linalg.svd(A, full)]
    assert (U.dtype, s.dtype, V.dtype) == (A.dtype, A.real.dtype, A.dtype)
    assert_allclose(U[..., :k] * s[:, None] @ V[:, :k], A, atol=1e-5)
    assert_allclose(U.conj().mT @ U - np.eye(U.shape[-1]), 0, atol=1e-5)
    assert_rows_are_normalised(V)
    assert_allclose(call(mx.np.linalg.svdvals, A), np.linalg.svdvals(A), atol=1e-5)
    assert_allclose(call(mx.np.linalg.svd, A, compute_uv=False), s, atol=1e-5)


@given(st.integers(0, 2), sizes, st.sampled_from(DTYPES), st.sampled_from("LU"))
def test_eigh_reads_one_triangle(batch, n, dtype, triangle):
    A = draw((batch, n, n), dtype)
    A = A + A.conj().mT
    half = np.where(np.tri(n, dtype=bool), A, np.nan)
    half = half if triangle == "L" else half.conj().mT
    w, V = call(mx.np.linalg.eigh, half, UPLO=triangle)
    assert_allclose(V * w[:, None] @ V.conj().mT, A, atol=1e-5)
    assert_rows_are_normalised(V.conj().mT)
    assert_allclose(
        call(mx.np.linalg.eigvalsh, half, UPLO=triangle), np.linalg.eigvalsh(A), atol=1e-5
    )


def test_the_first_of_equal_entries_is_positive(backend):
    V = evaluate(S.linalg.gesvd(a)[2], a=np.array([[[0.0, -3, 3, 3, -3]], [[0, 3, -3, 3, -3]]]))
    assert_array_equal(np.sign(V[:, 0]), [[0, 1, -1, -1, 1], [0, 1, -1, 1, -1]])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("op", [S.linalg.gesvd, S.linalg.syevd])
def test_a_matrix_that_is_not_finite_gives_nan_and_spares_its_batch(op, bad, backend):
    A = draw((3, 5, 5), "float64")
    clean = evaluate(op(a), a=A)
    A[1, 3, 2] = bad
    for got, want in zip(evaluate(op(a), a=A), clean, strict=True):
        assert np.isnan(got[1]).all()
        assert_array_equal(got[::2], want[::2])


def test_no_convergence_is_an_error(monkeypatch):
    def stalled(*pointers):
        immediate.ctypes.c_int.from_address(pointers[-1]).value = 1

    monkeypatch.setattr(immediate.routines, "function", lambda *_: stalled)
    monkeypatch.setitem(recipes, mx.ops.get("linalg.syevd"), Cache(8))  # recipes keep routines
    with pytest.raises(LinAlgError, match=r"syevd.*batch index 0 did not converge"):
        mx.nd.linalg.syevd(nd(np.ones((2, 3, 3))))


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    routines.thread_switch()  # loads SciPy's BLAS, so that the limit reaches it
    with threadpoolctl.threadpool_limits(2):
        yield


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_threads_share_a_batch_of_small_matrices(dtype, two_threads):
    A = draw((33, 2, 3, 4), dtype)
    for got, want in zip(evaluate(S.linalg.gesvd(a), a=A), mx.nd.linalg.gesvd(nd(A)), strict=True):
        assert_allclose(got, want.asnumpy(), atol=1e-12)


def test_a_failure_on_another_thread_names_its_matrix(two_threads, monkeypatch):
    def cholesky(lib, A, *factors):  # gesdd cannot be made to fail
        lib.share_out(A.shape[:-2], lambda part: lib.potrf(A[part], lower=True))

    monkeypatch.setattr(Fortran, "gesvd", cholesky)
    A = np.tile(np.eye(2), (33, 2, 1, 1))
    A[30, 1] = -1
    with pytest.raises(LinAlgError, match=r"batch index \(30, 1\)"):
        evaluate(S.linalg.gesvd(a), a=A)


def test_bad_input_is_named():
    with pytest.raises(ShapeError, match=r"syevd.*must be square"):
        mx.nd.linalg.syevd(mx.nd.ones((2, 3)))
    with pytest.raises(ShapeError, match=r"gesvd.*must have a shape like"):
        mx.nd.linalg.gesvd(mx.nd.ones((3,)))
    with pytest.raises(DTypeError, match=r"gesvd.*not int32"):
        mx.nd.linalg.gesvd(mx.nd.ones((3, 3), dtype="int32"))


def steps_of(executor, op):
    program = executor._compiled.program
    return [s for s in program.forward_steps + program.backward_steps if s.nodes[0].op is op]


def test_v_reuses_a_and_da_reuses_dv(backend):
    B, C = S.var("B"), S.var("C")
    V = S.linalg.gesvd(S.dot(a, B))[2]
    values = {"a": draw((3, 3), "float64"), "B": draw((3, 600), "float64")}
    values["C"] = draw((600, 2), "float64")
    executor = bind(S.dot(V, C), values)
    check_plan(executor)
    blocks = executor._compiled.program.bindings.blocks
    (forward,), (backward,) = steps_of(executor, gesvd), steps_of(executor, transform)
    assert blocks[forward.outputs[2]] is blocks[forward.inputs[0]]
    assert blocks[forward].size == forward.workspace_bytes > 0
    dV = blocks[backward.outputs[0]].values[0]
    assert dV.node.origin.title == "dot" and dV.node.origin.backward

    def loss(x):
        V = np.linalg.svd(x @ values["B"], full_matrices=False)[2]
        return np.sum(V * np.sign(V.max(1) + V.min(1))[:, None] @ values["C"])

    executor.forward(is_train=True)
    executor.backward()
    assert_allclose(
        executor.grad_dict["a"].asnumpy(), finite_differences(loss, values["a"]), atol=1e-6
    )


def test_absent_cotangents_cost_nothing(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    U, s, V = S.linalg.gesvd(a)

    def products(*outputs):
        program = bind(S.Group(outputs), {"a": draw((3, 5), "float64")})._compiled.program
        return sum(
            step.nodes[0].op.name in ("_gl_matmul", "_gl_gemm", "_gl_transform")
            for step in program.backward_steps
        )

    assert 1 == products(s) < products(U) < products(U, s, V)


@pytest.mark.parametrize("shape", [(20_000, 4), (4, 20_000)])
def test_memory_is_in_proportion_to_the_matrix(shape):
    A = draw(shape, "float64")
    x = nd(A)
    x.attach_grad()
    tracemalloc.start()
    with mx.autograd.record():
        U, _, V = mx.nd.linalg.gesvd(x)
        y = mx.nd.dot(U, V)
    y.backward(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * A.nbytes
    assert_allclose(x.grad.asnumpy(), 0, atol=1e-12)  # the polar factor is the nearest to A


@pytest.mark.parametrize("shape", [(2, 4), (3, 3), (4, 2)])
def test_one_symbolic_gradient_serves_wide_and_tall(shape, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    U, s, V = S.linalg.gesvd(S.var("a", shape=("M", "N")))
    loss, A = S.sum(S.sin(U)) + S.sum(s * s) + S.sum(S.exp(V)), draw(shape, "float64")
    assert_allclose(evaluate(loss.gradient("a"), a=A), gradients(loss, a=A)["a"], atol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_extra_vectors_have_a_derivative_only_as_a_space(dtype):
    def null_space(x):
        return mx.np.linalg.svd(x, full_matrices=True)[0][:, 2:]

    def projector(x):
        U = null_space(x)
        return mx.np.real(U @ mx.np.conj(U).T)[0, 1]

    def complement(x):
        U = mx.np.linalg.svd(x)[0]
        return -mx.np.real(U @ mx.np.conj(U).T)[0, 1]

    def gradient(f):
        x = mx.np.array(draw((5, 2), dtype), dtype=dtype)
        x.attach_grad()
        with mx.autograd.record():
            return mx.autograd.grad(f(x), [x])[0].asnumpy()

    with pytest.raises(LinAlgError, match="extra vectors"):
        gradient(lambda x: mx.np.real(null_space(x))[0, 0])
    assert_allclose(gradient(projector), gradient(complement), atol=1e-12)
