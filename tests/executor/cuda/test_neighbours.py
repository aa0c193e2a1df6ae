"""What CuPy, NumPy, DLPack and cuSOLVER require of arrays on a GPU."""

import gc
import tracemalloc

import numpy as np
import pytest

import graphlab as mx
from graphlab.executor.cuda import routines


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_an_array_comes_back_from_its_capsule(gpu, version):
    last = mx.gpu(mx.context.num_gpus() - 1)
    x = mx.nd.array([1, 2], last)
    y = mx.nd.from_dlpack(capsule := x.__dlpack__(max_version=version))
    y[:] = 7
    assert (y.context, x.asnumpy().tolist()) == (last, [7, 7])
    with pytest.raises(mx.MXNetError, match="consumed"):
        mx.nd.from_dlpack(capsule)


def test_numpy_gets_no_copy_that_it_forbade(gpu):
    x = mx.nd.array([1, 2], gpu)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(x, copy=False)
    assert np.asarray(x).tolist() == [1, 2]


def use(ctx):
    A = mx.np.array(np.eye(20) * 4, ctx=ctx)
    A[0] *= 4
    B = A.copy().T.reshape(-1).reshape(20, 20).astype("float32")
    B[1, 1] = 9
    with mx.autograd.record():
        B.attach_grad()
        loss = mx.jit(lambda B: mx.np.sort(mx.np.linalg.cholesky(B) @ B).sum())(B) + (B @ B).sum()
    loss.backward()
    return [loss.item(), *B.grad[[0, 1], [0, 1]].tolist(), B[B > 5].sum().item()]


def test_results_inside_a_stream_of_the_users(gpu):
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as own:
        assert use(gpu) == pytest.approx(use(mx.cpu()))
        assert cupy.cuda.get_current_stream() is own


def test_work_stays_on_the_default_stream_in_the_order_of_the_users(gpu, simulation, monkeypatch):
    import cupy

    history, submit = [], simulation.submit
    monkeypatch.setattr(simulation, "submit", lambda s, work: history.append(s) or submit(s, work))
    monkeypatch.setattr(simulation, "order", lambda *streams: history.append(streams))
    with cupy.cuda.Stream(non_blocking=True) as own:
        use(gpu)
    is_inside = False
    assert own.ptr and 0 in history
    for entry in history:
        if isinstance(entry, tuple):
            assert entry == ((0, own.ptr) if is_inside else (own.ptr, 0))
            is_inside = not is_inside
        else:
            assert is_inside and entry != own.ptr
    assert not is_inside


@pytest.mark.parametrize("name", ["eigvalsh", "svdvals"])
def test_a_long_batch_is_split_for_cusolver(gpu, name, rng, monkeypatch):
    counts, solver = [], routines.Routines._solver
    monkeypatch.setattr(routines, "_MAX_JACOBI_COUNT", 4)
    monkeypatch.setattr(routines.Routines, "_solver", lambda *a: counts.append(a[-1]) or solver(*a))
    A = rng.normal(size=(2, 5, 13, 13))
    got = getattr(mx.np.linalg, name)(mx.np.array(A, ctx=gpu))
    np.testing.assert_allclose(got.asnumpy(), getattr(np.linalg, name)(A), atol=1e-12)
    assert counts == [4, 4, 2]


@pytest.mark.parametrize("shape", [(700, 700), (30_000, 2, 2)])
def test_eager_calls_keep_no_host_memory_of_their_operands_size(gpu, simulation, shape):
    with simulation.changed(runs_kernels=False):
        mx.nd.linalg.potrf(mx.nd.empty((*shape[:-2], 3, 3), gpu))
        tracemalloc.start()
        mx.nd.linalg.potrf(mx.nd.empty(shape, gpu))
        gc.collect()
        traces = tracemalloc.take_snapshot().traces
        tracemalloc.stop()
    assert sum(x.size for x in traces if x.domain == np.lib.tracemalloc_domain) < 50_000
