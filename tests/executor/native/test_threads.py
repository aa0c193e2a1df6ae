import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl

import graphlab as mx
from graphlab.blas import routines
from graphlab.executor.native import codegen, jit, recorder
from graphlab.executor.native.recorder import Recorder
from tests import tangles

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and pthreads")


@pytest.fixture
def splits(monkeypatch):
    """Allows three threads, and lists into how many tasks each parallel step is split."""
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    counts, parallel = [], Recorder._parallel
    monkeypatch.setattr(Recorder, "_parallel", lambda s, t: counts.append(len(t)) or parallel(s, t))
    monkeypatch.setattr(routines, "allowed_cores", lambda: 3)  # for a BLAS other than OpenBLAS
    routines.thread_switch()  # loads SciPy's BLAS, so that the limit reaches it
    with threadpoolctl.threadpool_limits(3):
        yield counts


def bound(seed, n=1024):
    """An executor with a large loop and a large product, and the answer."""
    x = np.random.default_rng(seed).standard_normal((n, n))
    data = mx.sym.var("x")
    loss = mx.sym.sum(mx.sym.tanh(data)) + mx.sym.sum(mx.sym.dot(data.slice_axis(0, 0, 64), data))
    executor = loss.bind(mx.cpu(), {"x": mx.nd.array(x, dtype="float64")})
    return executor, np.tanh(x).sum() + x[:64].sum(0) @ x.sum(1)


def run(script, **environment):
    env = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")} | environment
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    return subprocess.check_output(command, text=True, timeout=120, env=env).split()


@posix_only
@pytest.mark.parametrize("is_openblas", [True, False])
def test_python_threads_get_the_same_results_each_time(splits, monkeypatch, is_openblas):
    if not is_openblas:
        monkeypatch.setattr(routines, "thread_switch", lambda: None)

    def work(seed):
        executor, expected = bound(seed)
        (result,) = {executor.forward()[0].asscalar() for _ in range(4)}
        assert result == pytest.approx(expected)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert max(splits) == routines.threads_for(3) > 1
    assert routines.threads_for(9) == 3


@posix_only
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_products_and_solves_are_shared_out(splits, dtype, batch):
    def f(A, B):
        K = A @ A.conj().mT + mx.np.eye(301, dtype=dtype)
        L = mx.np.linalg.cholesky(K)
        solved = mx.np.linalg.solve_triangular(L, B, lower=True)
        gram = mx.nd.linalg.syrk(B.as_nd_ndarray())
        right = mx.nd.linalg.trmm(L.as_nd_ndarray(), B.mT.as_nd_ndarray(), rightside=True)
        return K, L, solved, gram, right, mx.np.linalg.inv(K), A @ A[..., :1]

    rng = np.random.default_rng(0)
    A, B = ((rng.normal(size=(*batch, 301, n)) / 17).astype(dtype) for n in (301, 277))
    arrays = [mx.np.array(x, dtype=dtype) for x in (A, B)]
    with threadpoolctl.threadpool_limits(1):
        expected = f(*arrays)
    for got, want in zip(mx.jit(f)(*arrays), expected, strict=True):
        np.testing.assert_allclose(got.asnumpy(), want.asnumpy(), atol=1e3 * np.finfo(dtype).eps)
    assert max(splits) == 3


def test_small_loops_stay_on_the_calling_thread(splits):
    executor, expected = bound(0, n=64)
    assert executor.forward()[0].asscalar() == pytest.approx(expected)
    assert not splits


@pytest.mark.skipif(sys.platform != "linux", reason="needs an affinity mask")
def test_the_limit_and_the_affinity_mask_are_honoured():
    report = "from graphlab.blas.routines import *; print(threads_for(99), allowed_cores())"
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run(report, OMP_NUM_THREADS="1") == ["1", "1"]
    assert run(pin + report, OMP_NUM_THREADS="8") == ["1", "1"]


@pytest.mark.parametrize("value", ["", "0", "many", "-1", "9999,2"])
def test_a_useless_limit_leaves_all_cores(monkeypatch, value):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = routines.allowed_cores()
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert routines.allowed_cores() == cores


@pytest.mark.parametrize("cores", [1, 4])
def test_modules_that_compile_together_keep_their_own_code(monkeypatch, cores):
    monkeypatch.setattr(codegen, "allowed_cores", lambda: cores)
    answers = range(100 * cores, 100 * cores + 20)
    started = [jit.define(f"define i64 @f() {{ ret i64 {n} }}", "f")[0] for n in answers]
    for address in started:
        address.request()
    function = ctypes.CFUNCTYPE(ctypes.c_int64)
    assert [function(int(address))() for address in started[::-1]] == list(answers[::-1])


@posix_only
def test_a_child_works_whatever_other_threads_were_doing():
    script = """if True:
        import gc, itertools, os, signal, threading
        import numpy as np, graphlab as mx

        def bind(depth):
            y = mx.sym.var("x")
            for _ in range(depth):
                y = mx.sym.abs(y) + 1
            return mx.sym.sum(y).bind(mx.cpu(), {"x": mx.nd.zeros((2**20,))})

        def trace(depth):
            return mx.jit(lambda x: sum(mx.np.abs(x + n) for n in range(depth)))(1.0).item()

        def until_done(work):
            for depth in itertools.takewhile(lambda _: not done, itertools.count(3)):
                work(depth)

        shared, done = bind(1), False
        jobs = [lambda _: shared.forward(), bind, trace]
        threads = [threading.Thread(target=until_done, args=[job]) for job in jobs]
        for thread in threads:
            thread.start()
        for _ in range(6):
            shared.forward()
            if not os.fork():
                signal.alarm(30)
                sums = [executor.forward()[0].asscalar() for executor in (shared, bind(2))]
                os._exit(sums != [2**20, 2**21] or trace(2) != 3 or not gc.isenabled())
            print(os.wait()[1])
        done = True
    """
    assert run(script, OMP_NUM_THREADS="2") == ["0"] * 6


def test_windows_never_links_the_pool_of_pthreads(splits, monkeypatch):
    monkeypatch.setattr(routines, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(routines, "thread_switch", routines.thread_switch.__wrapped__)
    monkeypatch.setattr(recorder, "pool", pytest.fail)
    executor, answer = bound(0)
    assert executor.forward()[0].asscalar() == pytest.approx(answer)
    tangles.compare(*tangles.one_of_each())
    assert splits == []


@posix_only
def test_eager_and_compiled_calls_side_by_side_leave_the_threads_as_they_were(splits):
    executor, _ = bound(0, n=512)
    A = mx.np.array(np.eye(64))
    jobs = [(executor.forward, 100), (lambda: mx.np.linalg.cholesky(A), 2000)]
    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(lambda f, n: [f() for _ in range(n)], *job) for job in jobs]:
            done.result()
    with pytest.raises(mx.LinAlgError):
        mx.np.linalg.cholesky(-A)
    assert routines.threads_for(8) == 3
