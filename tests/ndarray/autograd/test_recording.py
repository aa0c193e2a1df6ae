import gc
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import autograd, nd
from graphlab.errors import GradientError
from graphlab.ndarray.autograd import playback


def variable(data, grad_req="write"):
    x = nd.array(data, dtype="float64")
    x.attach_grad(grad_req)
    return x


@pytest.mark.parametrize(("req", "factor"), [("write", 1), ("add", 3), ("null", 0)])
def test_each_grad_req_over_repeated_passes(req, factor, ctx):
    with ctx:
        x = variable([1, 2], req)
        for _ in range(3):
            with autograd.record():
                y = x * x + nd.sum(x)
            y.backward(nd.array([1, 10]))
    assert_array_equal(x.grad.asnumpy(), factor * np.array([2 + 11, 40 + 11]))


def test_mark_variables_writes_into_the_given_arrays():
    x, y, dx, dy = nd.array([2]), nd.array([3]), nd.zeros(1), nd.ones(1)
    autograd.mark_variables([x, y], [dx, dy], ["write", "add"])
    with autograd.record():
        heads = [x * y, x * 5]
    autograd.backward(heads, [None, nd.array([2])])
    assert (dx.item(), dy.item()) == (13, 3)
    assert x.grad is dx


def test_a_gradient_array_may_be_the_head_gradient():
    x, y = variable([1, 2]), variable([3, 4])
    for _ in range(3):
        x.grad[:] = 1
        with autograd.record():
            z = 5 * x + y
        z.backward(x.grad)
        assert_array_equal([x.grad.asnumpy(), y.grad.asnumpy()], [[5, 5], [1, 1]])


def test_derivatives_of_every_order():
    x = variable([0.5, 2])
    with autograd.record():
        y = x**3
        for expected in ([0.75, 12], [3, 12], [6, 6], [0, 0], [0, 0]):
            (y,) = autograd.grad(y, x, create_graph=True)
            assert_allclose(y.asnumpy(), expected)
    assert not x.grad.asnumpy().any()


def test_a_constant_gradient_has_a_gradient_of_zero():
    x = variable([1, 2])
    with autograd.record():
        (g,) = autograd.grad(2 * x, [x], create_graph=True)
    x.grad[:] = 7
    g.backward()
    assert_array_equal(x.grad.asnumpy(), [0, 0])


def test_gradient_by_an_intermediate_array_and_by_a_head_gradient():
    x, head = variable([3]), variable([5])
    with autograd.record():
        h = x * x
        dh, dx = autograd.grad(h * h, [h, x], head, create_graph=True)
    dx.backward()
    assert (dh.item(), dx.item(), head.grad.item()) == (90, 540, 108)


def test_pause_and_detach_make_constants():
    x = variable([3])
    with autograd.record():
        with autograd.pause():
            paused = x * 2
        y = paused * x.detach() * x
    y.backward()
    assert x.grad.item() == 18


def test_scopes_nest_and_belong_to_their_thread():
    def switches():
        return autograd.is_recording(), autograd.is_training()

    seen = []
    with autograd.record():
        thread = threading.Thread(target=lambda: seen.append(switches()))
        thread.start()
        thread.join()
        for scope in (autograd.pause(), autograd.predict_mode(), autograd.pause(train_mode=True)):
            with scope:
                seen.append(switches())
        seen.append(switches())
    assert seen == [(False, False), (False, False), (True, False), (False, True), (True, True)]
    assert switches() == (False, False)


def test_backward_frees_the_recording_unless_it_is_retained():
    x = variable([1])
    with autograd.record():
        y = nd.exp(x)
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(GradientError, match=r"freed what exp recorded.*retain_graph"):
        y.backward()


def test_bad_heads_are_explained():
    x = variable([1, 2])
    with pytest.raises(GradientError, match="not part of a recording"):
        (x * 2).backward()
    with autograd.record():
        y = x * 2
    with pytest.raises(GradientError, match="attach_grad"):
        autograd.grad(y, nd.ones(2))
    with pytest.raises(mx.ShapeError, match=r"\(2,\).*\(3,\)"):
        y.backward(nd.ones(3))
    with pytest.raises(ValueError, match="grad_req"):
        x.attach_grad("replace")


def run_an_executor_into(x):
    executor = (mx.sym.var("a") * 2).bind(mx.cpu(), {"a": x.copy()}, {"a": x})
    executor.forward()
    executor.backward()


@pytest.mark.parametrize("earlier_passes", [0, 3])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.__setitem__(0, 5),
        lambda x: x.__iadd__(1),
        lambda x: x[0:1].__imul__(2),
        lambda x: x.detach().__setitem__(slice(None), 0),
        lambda x: x.as_np_ndarray().__isub__(1),
        lambda x: nd.exp(x, out=x),
        lambda x: nd.ones_like(x).copyto(x),
        run_an_executor_into,
    ],
)
def test_changing_a_saved_input_names_the_op(change, earlier_passes):
    x = variable([1, 2])
    for done in range(earlier_passes + 1):
        with autograd.record():
            y = nd.sin(x) + 1
        if done < earlier_passes:
            y.backward()
    change(x)
    with pytest.raises(GradientError, match=r"gradient of sin.*changed in place"):
        y.backward()


def test_changing_a_saved_output_names_the_op():
    x = variable([1, 2])
    with autograd.record():
        y = nd.exp(x)
        y += 1
    with pytest.raises(GradientError, match=r"gradient of exp.*changed in place"):
        y.backward()


@pytest.mark.parametrize(
    "make", [lambda x: nd.transpose(x), lambda x: nd.negative(x, out=nd.zeros_like(x)), nd.exp]
)
def test_an_unrecorded_change_between_two_ops_is_noticed(make):
    x = variable([[1, 2], [3, 4]])
    for _ in range(3):
        with autograd.record():
            y = make(x)
            with autograd.pause():
                y += 1
            z = y * y
        with pytest.raises(GradientError, match="changed in place"):
            z.backward()


def test_changing_what_backward_does_not_need_is_harmless():
    x, c = variable([1, 2]), nd.ones(2, dtype="float64")
    with autograd.record():
        y = x * 3 + c
    c += 1
    x += 1
    y.backward()
    assert_array_equal(x.grad.asnumpy(), [3, 3])


def test_writes_are_recorded():
    x = variable([1, 2])
    with autograd.record():
        total = nd.zeros(2, dtype="float64")
        total += x * x
        total -= x
        total *= 3
        y = nd.negative(total, out=nd.zeros_like(total))
        with pytest.raises(GradientError, match="attach_grad cannot change in place"):
            x += 1
    y.backward()
    assert_array_equal(x.grad.asnumpy(), [-3, -9])


def test_a_buffer_can_be_reused_from_step_to_step():
    x, total = variable([1, 2]), nd.zeros(2, dtype="float64")
    for _ in range(3):
        total[:] = 0
        with autograd.record():
            total += x * x
        total.backward()
        assert_array_equal(x.grad.asnumpy(), [2, 4])


def test_a_recorded_write_through_a_view_is_never_lost_silently():
    x, total = variable([1]), nd.zeros(2, dtype="float64")
    with autograd.record():
        part = total[0:1]
        part += x
        with pytest.raises(GradientError, match="shares its memory"):
            nd.sum(total)


def test_a_repeated_tape_gives_the_same_bits_and_follows_its_wiring(rng):
    a, b = variable(rng.normal(size=3)), variable(rng.normal(size=3))

    def gradients(first, second):
        with autograd.record():
            y = nd.sum(nd.tanh(first * second) * a)
        return [g.asnumpy() for g in autograd.grad(y, [a, b])]

    wirings = [(a, b), (a, a), (b, b), (b.detach(), b)]
    first = [gradients(*wiring) for wiring in wirings]
    for _ in range(3):
        assert_array_equal([gradients(*wiring) for wiring in wirings], first)
    assert not first[1][1].any()
    assert not np.allclose(first[2][1], first[3][1])


def test_a_change_that_backward_does_not_read_keeps_the_repeated_pass(monkeypatch):
    x, states = variable([[1.0], [3.0], [4.0]]), [nd.ones(1, dtype="float64") for _ in range(4)]

    def gradient():
        with autograd.record():
            y = nd.BatchNorm(x, *states) ** 3  # which updates its moving statistics
        return autograd.grad(y, x)[0].asnumpy()

    first, _ = gradient(), gradient()
    monkeypatch.delattr(playback, "_Graph")
    assert_array_equal(gradient(), first)


def test_repeated_calls_tell_scalars_apart():
    x = mx.np.array([1], dtype="int32")
    for _ in range(2):
        assert [(x * s).dtype for s in (1, 1.0, True)] == ["int32", "float64", "int32"]
        assert [np.signbit((x * s).item()) for s in (0.0, -0.0)] == [False, True]


def test_results_never_share_memory_with_cached_constants():
    x = nd.ones(1)
    for _ in range(3):
        zeros = nd.zeros_like(x)
        assert zeros.item() == 0
        zeros += 1


def test_a_deep_tape_needs_no_recursion():
    x = variable([1])
    with autograd.record():
        y = x
        for _ in range(3000):
            y = y + x
    y.backward()
    assert x.grad.item() == 3001


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_training_loop_holds_steady_memory_without_the_cycle_collector(create_graph, rng):
    data, w = nd.array(rng.normal(size=(50, 40)), dtype="float64"), variable(np.zeros((1, 40)))

    def train(steps):
        for step in steps:
            with autograd.record():
                loss = nd.sum(nd.tanh(nd.FullyConnected(data, w, num_hidden=1, no_bias=True) - 1))
                if create_graph:
                    loss = nd.sum(autograd.grad(loss, w, create_graph=True)[0])
                unused = loss * 2  # noqa: F841 - a recording that no backward frees
            loss.backward()
            w[:] = w - w.grad * (1e-3 / (step + 1))

    gc.collect()
    gc.disable()
    try:
        train(range(140))
        tracemalloc.start()
        train(range(140, 200))
        used, _ = tracemalloc.get_traced_memory()
        assert gc.collect() == 0
    finally:
        tracemalloc.stop()
        gc.enable()
    # What is left is in bounded caches, for the scalar that is new at each step.
    assert used < 60 * data.size * 8 / 2


def test_get_symbol_computes_what_was_recorded():
    x, c = variable([1, 2]), nd.array([3, 4], dtype="float64")
    for _ in range(2):
        with autograd.record():
            y = nd.log_softmax(x * c + x)
            (g,) = autograd.grad(y * y, x, create_graph=True)
            z = mx.np.exp(y.as_np_ndarray()) * 2.5
        for array in (y, z):
            symbol = mx.sym.load_json(autograd.get_symbol(array).tojson())
            assert symbol.list_arguments() == ["var0", "var1"]
            assert_allclose(symbol.eval(var0=x, var1=c)[0].asnumpy(), array.asnumpy())
        result = autograd.get_symbol(g).eval(var0=x, var1=c, var2=nd.ones_like(x))
        assert_allclose(result[0].asnumpy(), g.asnumpy())
