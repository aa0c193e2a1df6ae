"""Rewrites that programs written as in JAX rely on: each keeps the values and saves the work."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx

xp = mx.np
rng = np.random.default_rng(0)


def steps(f, *args):
    program = mx.as_executor(f, *args)._compiled.program
    return program.forward_steps


def ops(f, *args):
    return Counter(node.op.name for step in steps(f, *args) for node in step.nodes)


def check(f, *args, rtol=1e-10):
    """The compiled value and gradients against those of the eager tape."""
    arrays = [xp.array(x, dtype=x.dtype) for x in args]
    for array in arrays:
        array.attach_grad()
    with mx.autograd.record():
        loss = f(*arrays)
    loss.backward()
    value, grads = mx.value_and_grad(f, tuple(range(len(args))))(*args)
    assert_allclose(value, loss.asnumpy(), rtol=rtol)
    for grad, array in zip(grads, arrays, strict=True):
        assert_allclose(grad, array.grad.asnumpy(), rtol=rtol, atol=rtol)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("exponent", [-12, -3, -1.5, -1, -0.5, 0.5, 2.5, 5, 12])
def test_small_powers_are_numpys(dtype, exponent):
    x = np.array([0.0, -0.0, 0.3, -0.7, 1, 17.5, 1e30, 1e-30, np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.longdouble), exponent).astype(dtype)
    limits = np.finfo(dtype)
    assert_allclose(mx.jit(lambda x: x**exponent)(x), expected, 12 * limits.eps, limits.tiny)


cuts = st.builds(slice, st.integers(0, 9), st.integers(10, 20), st.integers(1, 3))


@given(st.lists(st.tuples(cuts, cuts, st.booleans()), min_size=1, max_size=3))
def test_writes_to_slices(writes):
    def f(x):
        y = x * 2
        for rows, columns, is_read in writes:
            old, y = y, y.at[rows, columns].set(xp.sin(y[rows, columns][::-1]))
            y = y + old if is_read else y
        return xp.sum(y * y[::-1])

    check(f, rng.normal(size=(20, 21)))


def test_a_chain_of_writes_works_in_the_result(backend):
    def f(M):
        for k in range(8):
            M = M.at[k].set(M[k + 1] * 2)
        return M

    M = rng.normal(size=(100, 100))
    assert ops(mx.jit(f), M)["_gl_overlay"] == 8
    assert mx.as_executor(mx.jit(f), M).memory_plan.arena_bytes < 0.1 * M.nbytes
    assert_allclose(mx.jit(f)(M), np.vstack([2 * M[1:9], M[8:]]))


def potential(x, y):
    squares = xp.sum((x[:, None] - y) ** 2, axis=-1)
    return xp.sum((squares + 0.1) ** -1.5)


def two_stages(x, y):
    d = x[:, None] - y
    weights = xp.exp(-xp.sum(d * d, axis=-1, keepdims=True))
    return xp.sum(xp.sum(weights / weights.sum(0) * d, axis=1) ** 2) + xp.max(d, axis=(0, 2)).sum()


def needed_whole(x, y):
    d = x[:, None] - y
    return xp.sum((d @ x[0]) ** 2) + xp.sum(abs(d).min(-1))


@pytest.mark.parametrize("f", [potential, two_stages, needed_whole])
@pytest.mark.parametrize("width", [2, 5])
def test_pairwise_code(f, width):
    check(f, rng.normal(size=(200, width)), rng.normal(size=(190, width)))


def test_pairwise_code_stores_no_pair(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    x = rng.normal(size=(300, 3))
    plan = mx.as_executor(mx.value_and_grad(potential), x, x).memory_plan
    assert plan.arena_bytes < 300 * 300


@pytest.mark.parametrize("turns", [0, 3])
def test_a_loop_computes_once_what_does_not_change(turns, backend):
    def f(A, x):
        def step(state):
            return state[0] + 1, xp.tanh(xp.exp(A @ A.T).T @ state[1])

        return mx.while_loop(lambda state: state[0] < turns, step, (0, x))[1]

    A, x = rng.normal(size=(4, 4)) / 4, rng.normal(size=4)
    expected = x
    for _ in range(turns):
        expected = np.tanh(np.exp(A @ A.T) @ expected)
    assert_allclose(mx.jit(f)(A, x), expected)
    assert ops(mx.jit(f), A, x)["exp"] == 1


def test_a_loop_that_is_traced_twice_runs_once():
    def f(x):
        first, second = (mx.fori_loop(0, 5, lambda i, x: xp.sin(x) + i, x) for _ in range(2))
        return first * second

    assert ops(mx.jit(f), np.ones(3))["_gl_scan"] == 1


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32"])
@pytest.mark.parametrize("name", ["any", "all", "max", "min", "sum"])
def test_a_short_axis_is_reduced_in_every_dtype(name, dtype):
    def pairs(points):
        return getattr(points[:, None] * points, name)(axis=-1)

    points = rng.integers(0, 3, (100, 3)).astype(dtype)
    np.testing.assert_array_equal(mx.jit(pairs)(points), pairs(points))


def test_a_slice_is_not_taken_for_one_whose_start_and_count_are_swapped():
    def f(x, update):
        y = x.at[1:3].set(update)
        return xp.sin(y).sum() + xp.exp(x)[2:3].sum()

    x, update = rng.normal(size=300), rng.normal(size=2)
    value, slope = mx.value_and_grad(f, 1)(x, update)
    assert_allclose(value, np.sin([x[0], *update, *x[3:]]).sum() + np.exp(x[2]))
    assert_allclose(slope, np.cos(update))


def test_the_steady_parts_of_a_composite_leave_a_loop(backend):
    def f(w, xs):
        return mx.scan(lambda s, x: (s * x + mx.npx.softmax(w), None), w, xs)[0]

    w, xs = rng.normal(size=5), rng.normal(size=(3, 5))
    assert "_gl_sum" in ops(f, w, xs)
    check(lambda w, xs: f(w, xs).sum(), w, xs)
