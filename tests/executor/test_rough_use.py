"""What programs do to an executor besides running it nicely."""

import gc
import signal
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from tests.graphs import bind, nd

S = mx.sym


def product():
    return S.sum(S.dot(S.var("a"), S.tanh(S.var("b"))))


def gradients_of_product(a, b):
    ones = np.ones((len(a), b.shape[1]))
    return ones @ np.tanh(b).T, a.T @ ones / np.cosh(b) ** 2


def test_ctrl_c_stops_a_long_native_loop_and_the_executor_still_works(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")

    def inner(y, state):
        return [], S.linalg.potrf(S.linalg.syrk(state) + y)

    def outer(x, state):
        return [], S.contrib.foreach(inner, S.broadcast_to(x, (10**5, 2, 2)), state)[1]

    steps = S.broadcast_to(S.var("x"), (10**5, 1, 2, 2))  # hours of work
    last = S.contrib.foreach(outer, steps, S.var("start"))[1]
    executor = bind(last, {"x": np.eye(2)[None, None], "start": np.eye(2)}, "null")
    assert not executor.interpreted_ops
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            executor.forward()
    finally:
        signal.signal(signal.SIGALRM, before)
    with pytest.raises(mx.LinAlgError, match=r"turn 0: .*turn 0: .*pivot 1"):
        executor.forward(x=-2 * np.eye(2)[None, None])


def test_threads_share_a_compiled_function(rng):
    step = mx.value_and_grad(lambda a: mx.np.linalg.slogdet(a)[1].sum())
    batches = [rng.normal(size=(40 + n % 2, 3, 3)) for n in range(64)]
    with ThreadPoolExecutor(4) as pool:
        for a, (_, grad) in zip(batches, pool.map(step, batches), strict=True):
            assert_allclose(grad, np.linalg.inv(a).mT, rtol=1e-8)


def test_threads_share_an_executor(backend, rng):
    a, b = rng.normal(size=(2, 30, 30))
    executor = bind(product(), {"a": a, "b": b}, "add", start=0.0)
    executor.forward(is_train=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (executor.forward(is_train=True), executor.backward()), range(40)))
    assert_allclose(executor.grad_dict["b"].asnumpy(), 40 * gradients_of_product(a, b)[1])


@pytest.mark.parametrize("req", ["write", "add"])
def test_one_array_as_two_arguments_and_as_a_gradient(backend, rng, req):
    x = rng.normal(size=(3, 3))
    shared, other = nd(x), nd(np.zeros((3, 3)))
    executor = product().bind(mx.cpu(), [shared, shared], [other, shared], req)
    executor.forward(is_train=True)
    executor.backward()
    da, db = gradients_of_product(x, x)
    assert_allclose(other.asnumpy(), da)
    assert_allclose(shared.asnumpy(), db + x * (req == "add"))


def test_arguments_and_gradients_that_are_strided_views(backend, rng):
    x = rng.normal(size=(6, 6))
    data, grads = (mx.np.array(v, dtype="float64") for v in (x, np.zeros((6, 6))))
    views = [[whole[::2, ::-2], whole[1::2, 3:]] for whole in (data, grads)]
    executor = product().bind(mx.cpu(), *views)
    data[...] = x = x + 1
    executor.forward(is_train=True)
    executor.backward()
    for view, expected in zip(
        views[1], gradients_of_product(x[::2, ::-2], x[1::2, 3:]), strict=True
    ):
        assert_allclose(view.asnumpy(), expected)


@pytest.mark.parametrize(
    ("grad", "message"),
    [(np.zeros((3, 2)), r"'a'.*\(3, 2\)"), (np.zeros((3, 3), "f"), "'a'.*float32")],
)
def test_a_gradient_array_that_does_not_fit_is_refused(grad, message):
    with pytest.raises(mx.MXNetError, match=message):
        product().bind(mx.cpu(), [nd(np.eye(3))] * 2, {"a": nd(grad)})


def test_memory_is_steady_over_steps_and_binds(rng):
    values = {"a": rng.normal(size=(40, 3, 3)), "b": rng.normal(size=(40, 3, 3))}
    symbol = S.linalg.det(S.linalg.gemm2(S.var("a"), S.var("b")))

    def traced_after(binds):
        for _ in range(binds):
            executor = bind(symbol, values)
            for _ in range(20):
                executor.forward(is_train=True)
                executor.backward()
        del executor
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    traced_after(2)
    tracemalloc.start()
    try:
        assert -traced_after(2) + traced_after(10) < 20_000
    finally:
        tracemalloc.stop()


def test_the_arena_goes_with_its_executor_without_the_collector(backend, rng):
    executor = bind(S.linalg.det(S.tanh(S.var("a"))), {"a": rng.normal(size=(40, 3, 3))})
    arena = weakref.ref(executor._wiring.frame.arena.base)
    gc.disable()
    try:
        del executor
        assert arena() is None
    finally:
        gc.enable()
