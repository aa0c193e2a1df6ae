"""A compiled function under autograd."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp
from graphlab.ndarray import tape


def variable(values):
    x = mnp.array(values, dtype="float64")
    x.attach_grad()
    return x


def test_it_is_one_entry_of_the_tape_and_calls_do_not_share_their_arena(backend):
    f = mx.jit(lambda x: mnp.sin(mnp.exp(x) @ mnp.exp(x).T).sum())
    x, y = variable([[0.1], [0.2]]), variable([[0.3], [0.5]])
    for _ in range(3):
        with mx.autograd.record():
            first, second = f(x), f(y)
            total = first + second
        assert len(tape.records_behind([first._value])) == 1
        total.backward()
        for z in (x, y):
            assert_allclose(z.grad.asnumpy(), mx.grad(f)(z.asnumpy()))
    assert len(f._arenas) <= 3


def test_gradients_reach_what_it_closes_over_through_views():
    w = variable([[1, 2], [3, 4]])
    f = mx.jit(lambda x: mnp.sum((2 * w).T[0] * x) + w[1, 1] ** 2)
    for _ in range(2):
        with mx.autograd.record():
            y = f(np.array([1.0, 10.0]))
        y.backward()
        assert_array_equal(w.grad.asnumpy(), [[2, 0], [20, 2 * w[1, 1].item()]])
        w += 1


def test_an_unused_output_adds_no_nan():
    f, x = mx.jit(lambda x: (x * x, mnp.sqrt(x))), variable([0, 4])
    for used, expected in ((0, [0, 8]), (0, [0, 8]), (1, [np.inf, 0.25]), (0, [0, 8])):
        with mx.autograd.record():
            y = f(x)[used]
        y.backward()
        assert_array_equal(x.grad.asnumpy(), expected)


def test_only_a_change_that_backward_reads_is_refused():
    f, x = mx.jit(lambda x, a, b: x * a + b), variable([1, 2])
    for _ in range(3):
        a, b = mnp.full(2, 3, "float64"), mnp.ones(2, "float64")
        with mx.autograd.record():
            y = f(x, a, b)
        b += 1
        y.backward(retain_graph=True)
        assert_array_equal(x.grad.asnumpy(), [3, 3])
        a += 1
        with pytest.raises(mx.MXNetError, match="changed in place"):
            y.backward()


def test_a_second_derivative_sees_the_same_draws():
    f, x = mx.jit(lambda x: mx.npx.dropout(x, 0.5) * x), variable(np.ones(50))
    with mx.autograd.record():
        y = f(x)
        (slope,) = mx.autograd.grad(y, x, create_graph=True)
    slope.backward()
    assert_array_equal(x.grad.asnumpy(), 2 * y.asnumpy())


@pytest.mark.parametrize("spectrum", [[1, 2, 3], [1, 1, 1]])
def test_a_tie_is_resolved_across_the_end_of_the_call(spectrum, rng):
    A, head = variable(np.diag(spectrum)), rng.normal(size=(3, 3))
    with mx.autograd.record():
        U, s, Vh = mx.jit(lambda A: tuple(mnp.linalg.svd(A)))(A)
        y = mx.jit(lambda U, s, Vh: (U * s) @ Vh)(U, s, Vh)
    y.backward(mnp.array(head))
    assert_allclose(A.grad.asnumpy(), head, atol=1e-9)


@pytest.mark.parametrize("as_arguments", [True, False])
def test_batch_norm_updates_its_statistics_once_for_each_use(as_arguments, rng):
    def run(wrap):
        states = mnp.zeros(2, "float64"), mnp.ones(2, "float64")
        gamma, x = variable([1, 2]), mnp.array(data)

        def twice(x, *given):
            for _ in range(2):
                x = mx.npx.batch_norm(x, gamma, gamma, *(given or states), fix_gamma=False) ** 2
            return x

        f = wrap(twice)
        for _ in range(3):
            with mx.autograd.record():
                y = f(x, *states[: 2 * as_arguments])
            y.backward()
        return [array.asnumpy() for array in (*states, gamma.grad)]

    data = rng.normal(size=(4, 2))
    assert_allclose(run(mx.jit), run(lambda f: f))


def test_a_memory_limit_holds_for_both_passes(rng):
    def deep(x, w):
        for _ in range(24):
            x = mnp.tanh(x @ w)
        return x.sum()

    x, w = mnp.array(rng.normal(size=(64, 16))), variable(rng.normal(size=(16, 16)) / 4)
    expected, limit = mx.grad(deep, 1)(x, w).asnumpy(), 14 * x.nbytes
    lean, lean_gradient = (mx.jit(f, memory_limit=limit) for f in (deep, mx.grad(deep, 1)))
    with mx.autograd.record():
        y = lean(x, w)
    y.backward()
    assert_allclose([w.grad.asnumpy(), lean_gradient(x, w).asnumpy()], [expected] * 2)
    assert max(map(len, lean._arenas + lean_gradient._arenas)) <= limit
    with pytest.raises(MemoryError, match="memory_limit"):
        mx.jit(mx.grad(deep, 1), memory_limit=64)(x, w)
