"""Batches of small matrices, and tiny loop bodies, against the interpreter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphlab as mx
from graphlab.executor.native import jit
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.small import merge
from tests.graphs import bind, random_graph

S, linalg = mx.sym, mx.sym.np.linalg
BATCH = 37  # leaves some lanes over


pytestmark = pytest.mark.usefixtures("native")


def merged_steps(executor):
    program = executor._compiled.program
    steps = program.forward_steps + program.backward_steps
    return [step for step in steps if isinstance(step, merge.Merged)]


def run(symbol, values, req="write"):
    executor = bind(symbol, values, req, start=1.0)
    results = [out.asnumpy() for out in executor.forward(is_train=True)]
    if req != "null":
        heads = [np.cos(np.arange(x.size)).reshape(x.shape).astype(x.dtype) for x in results]
        executor.backward([mx.nd.array(head, dtype=head.dtype) for head in heads])
        results += [g.asnumpy() for g in executor.grad_arrays if g is not None]
    return executor, results


def reference(symbol, values, req="write"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_BACKEND", "interpreter")
        return run(symbol, values, req)[1]


def agree(symbol, values, req="write", tolerance=1e-10):
    executor, results = run(symbol, values, req)
    for got, expected in zip(results, reference(symbol, values, req), strict=True):
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)
    return executor


def positive(rng, n, batch=(BATCH,)):
    root = rng.normal(size=(*batch, n, n))
    return root @ root.mT + np.eye(n)


def numpy_op(function):
    def apply(*operands):
        result = function(*(x.as_np_ndarray() for x in operands))
        return S.Group([x.as_nd_ndarray() for x in result]) if len(result) > 1 else result

    return apply


def test_a_likelihood_is_one_kernel_each_way(rng):
    L = S.linalg.potrf(S.broadcast_add(S.linalg.syrk(S.var("root")), S.BlockGrad(S.var("noise"))))
    white = S.linalg.trsm(L, S.var("x"))
    loss = S.sum(white * white, axis=(1, 2)) + S.linalg.sumlogdiag(L)
    values = {"root": rng.normal(size=(BATCH, 5, 7)), "x": rng.normal(size=(BATCH, 5, 1))}
    executor = agree(loss, values | {"noise": np.eye(5)[None]})
    assert len(merged_steps(executor)) == 2
    assert len(executor._compiled.program.forward_steps) == 1


@pytest.mark.parametrize("op", [S.linalg.trsm, S.linalg.trmm])
def test_every_triangular_variant(rng, op):
    A, B = S.var("A"), S.var("B")
    flags = [{"lower": k & 1, "transpose": k >> 1 & 1, "rightside": k >> 2} for k in range(8)]
    symbol = S.Group([op(A, B, alpha=0.5 * k, **flags[k]) for k in range(8)])
    values = {"A": positive(rng, 3), "B": rng.normal(size=(BATCH, 3, 3))}
    assert merged_steps(agree(symbol, values, "null"))


@pytest.mark.parametrize(("n", "dtype"), [(1, "float64"), (3, "float32"), (13, "float64")])
def test_factorisations_and_their_gradients(rng, n, dtype):
    A, B = S.var("A"), S.var("B")
    symbol = S.Group(
        [
            S.linalg.potri(S.linalg.potrf(A, lower=False), lower=False),
            S.linalg.det(B),
            S.linalg.slogdet(B)[1],
            numpy_op(linalg.solve)(B, A).as_nd_ndarray(),
        ]
    )
    shuffled = rng.permuted(np.tile(np.arange(n), (BATCH, 1)), axis=1)
    values = {"A": positive(rng, n), "B": (np.eye(n) * 4)[shuffled] + rng.random((BATCH, n, n))}
    values = {name: value.astype(dtype) for name, value in values.items()}
    assert merged_steps(agree(symbol, values, tolerance=1e4 * np.finfo(dtype).eps))


@pytest.mark.parametrize("shape", [(4, 6), (5, 2), (1, 1)])
def test_svd_and_its_gradient(rng, shape):
    symbol = numpy_op(linalg.svd)(S.var("A"))
    assert merged_steps(agree(symbol, {"A": rng.normal(size=(BATCH, *shape))}))


def test_eigh_and_its_gradient(rng):
    assert merged_steps(agree(S.linalg.syevd(S.var("A")), {"A": rng.normal(size=(BATCH, 5, 5))}))


def awkward_matrices(rng, n, dtype):
    limits, A = np.finfo(dtype), rng.normal(size=(BATCH, n, n))
    A = A + A.mT
    A[0], A[1], A[2], A[3, 1], A[3, :, 1] = 0, np.eye(n), 1, 0, 0
    A[4] *= np.outer(*[np.logspace(0, -6, n)] * 2)
    A[5:11] *= np.array([limits.max**p for p in (-0.9, -0.4, -0.2, 0.2, 0.4, 0.9)])[:, None, None]
    return A.astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_decompositions_are_accurate_at_any_rank_and_scale(rng, dtype):
    A = awkward_matrices(rng, 4, dtype)
    symbol = S.Group([numpy_op(linalg.svd)(S.var("A")), S.linalg.syevd(S.var("A"))])
    executor, results = run(symbol, {"A": A}, "null")
    assert merged_steps(executor)
    U, s, V, Q, w = (x.astype(float) for x in results)
    size = np.maximum(abs(A).max(axis=(1, 2), keepdims=True), np.finfo(dtype).tiny).astype(float)
    residuals = [(U * s[:, None] @ V - A) / size, (Q.mT * w[:, None] @ Q - A) / size]
    residuals += [X @ X.mT - np.eye(4) for X in (U, V, Q)]
    assert abs(np.array(residuals)).max() < 30 * np.finfo(dtype).eps
    assert (np.diff(s) <= 0).all() and (np.diff(w) >= 0).all()


def test_a_bad_matrix_changes_no_other(rng):
    symbol, A = numpy_op(linalg.svd)(S.var("A")), rng.normal(size=(BATCH, 4, 6))
    _, before = run(symbol, {"A": A}, "null")
    A[3, 0, 0], A[4, 1] = np.inf, 0
    _, after = run(symbol, {"A": A}, "null")
    for old, new in zip(before, after, strict=True):
        assert np.isnan(new[3]).all() and np.isfinite(new[4]).all()
        np.testing.assert_array_equal(np.delete(old, [3, 4], 0), np.delete(new, [3, 4], 0))


@pytest.mark.parametrize("req", ["write", "add"])
def test_singular_determinants_keep_their_gradients(rng, req):
    A = rng.normal(size=(BATCH, 3, 3))
    A[5, 0], A[36], A[7] = A[5, 1], 0, np.diag([1e200, 1e-200, 3])
    assert merged_steps(agree(S.linalg.det(S.var("A")), {"A": A}, req))


def test_a_failure_names_the_node_the_matrix_and_the_pivot(rng):
    A = positive(rng, 3, (2, 20))
    A[1, 17, 1, 1] = -1
    symbol = S.linalg.potri(S.linalg.potrf(S.var("A") * 2, name="factor"))
    executor = bind(symbol, {"A": A}, "null")
    assert merged_steps(executor)
    message = r"^linalg.potrf 'factor': the matrix at batch index \(1, 17\) .* pivot 2 is not"
    with pytest.raises(mx.LinAlgError, match=message):
        executor.forward()
    (inverse,) = executor.forward(A=mx.nd.array(A := positive(rng, 3, (2, 20)), dtype=A.dtype))
    np.testing.assert_allclose(inverse.asnumpy(), np.linalg.inv(2 * A), atol=1e-12)


def test_cholesky_ex_reports_each_failure(rng):
    A = positive(rng, 4)
    A[2, 3, 3], A[9, 1, 0], A[36, 0, 0] = -1, np.nan, 0
    assert merged_steps(agree(numpy_op(linalg.cholesky_ex)(S.var("A")), {"A": A}, "null"))


def test_views_and_shared_operands(rng):
    A, W = S.var("A"), S.var("W")
    corner = S.slice(A, (None, 1, None), (None, 4, None), (-1, 1, -2))
    product = numpy_op(S.np.matmul)(corner, W).as_nd_ndarray()
    first = S.slice_axis(product, axis=0, begin=0, end=1)
    symbol = S.linalg.gemm2(S.broadcast_mul(product, first), product, transpose_a=True)
    assert merged_steps(agree(symbol, {"A": rng.normal(size=(BATCH, 5, 4)), "W": np.eye(2) + 1}))


def test_threads_share_a_large_batch(rng):
    A = rng.normal(size=(3001, 3, 3))
    A[2999] = 0
    assert merged_steps(agree(S.linalg.det(S.var("A")), {"A": A}))


def test_a_new_batch_size_compiles_nothing(rng):
    symbol = S.linalg.inverse(S.var("A"))
    bind(symbol, {"A": positive(rng, 3)})
    loaded = len(jit._modules)
    assert merged_steps(bind(symbol, {"A": positive(rng, 3, (50,))}))
    assert len(jit._modules) == loaded


def filter_over(steps):
    def step(y, state):
        L = S.linalg.potrf(S.linalg.gemm2(S.var("H"), state) + y, name="factor")
        return S.linalg.sumlogdiag(L), S.linalg.potri(L)

    return S.Group(list(S.contrib.foreach(step, S.var("ys"), S.var("start")))), {
        "ys": np.eye(3) * np.linspace(1, 2, steps)[:, None, None],
        "start": np.eye(3),
        "H": np.eye(3) / 2,
    }


def test_the_body_of_a_long_loop_is_one_kernel():
    executor = agree(*filter_over(40))
    flows = executor._compiled.program._backend._flows.values()
    bodies = [body.program for flow in flows for body in flow.bodies]
    assert [[type(step) for step in body.forward_steps] for body in bodies] == [[merge.Merged]] * 2


@pytest.mark.parametrize("req", ["write", "add"])
def test_a_tiny_recursion_is_one_kernel_for_all_its_turns(rng, monkeypatch, req):
    def step(x, states):
        level, spread = states
        moved = S.dot(S.var("A"), level) + S.tanh(x * spread)
        return [S.sum(moved * moved), spread], [
            moved,
            S.broadcast_add(level, S.ones(1, dtype="f8")),
        ]

    backwards = S.slice(S.var("xs").T, (None, None), (None, None), (-1, -2))
    stacks, lasts = S.contrib.foreach(step, backwards, [S.var("start"), S.var("start") * 2])
    values = {"xs": rng.normal(size=(4, 50)), "A": np.eye(2) / 4 + 0.1, "start": np.ones(2)}
    monkeypatch.delattr(Recorder, "repeat")
    agree(S.Group([*stacks, *lasts]), values, req)


def test_a_failure_in_a_loop_names_the_turn():
    symbol, values = filter_over(40)
    values["ys"][33, 2, 2] = -5
    with pytest.raises(mx.LinAlgError, match=r"turn 33: linalg.potrf 'factor': .* pivot 3"):
        run(symbol, values)


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), req=st.sampled_from(["write", "add"]))
def test_random_graphs_as_nests(seed, req):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "MIN_RUNS", 1)
        agree(*random_graph(seed, sizes=(1, 2, 3, 5), length=6), req)


@pytest.mark.parametrize("req", ["write", "add"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_loops_over_short_axes_merge_with_what_joins_their_results(rng, req, dtype):
    x, y = S.var("x"), S.var("y")
    outer = S.broadcast_mul(S.expand_dims(x, 2), S.expand_dims(y, 1))
    joined = S.concat(S.slice_axis(outer, 2, 1, None), S.tanh(S.slice_axis(outer, 2, 0, 2)), dim=2)
    symbol = S.broadcast_mul(joined, S.expand_dims(x, 2))
    values = {"x": rng.normal(size=(601, 5)), "y": rng.normal(size=(601, 3))}
    executor = agree(symbol, {k: v.astype(dtype) for k, v in values.items()}, req, 1e-5)
    assert len(merged_steps(executor)) == 2
    assert len(executor._compiled.program.forward_steps) == 1
