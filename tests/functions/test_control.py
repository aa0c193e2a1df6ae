"""mx.scan, cond, while_loop and fori_loop."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import errors

xp = mx.np


def newton_root(a):
    return mx.while_loop(lambda x: abs(x * x - a) > 1e-14 * a, lambda x: (x + a / x) / 2, a)


def triple(x):
    return 3 * x


def power(x, n):
    return mx.fori_loop(0, n, lambda i, y: y * x, 1.0)


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_takes_and_gives_nested_values(backend, rng, reverse):
    xs = {"a": rng.normal(size=(5, 2)), "none": None, "b": [np.arange(5)]}

    def step(carry, x):
        assert x["none"] is None and carry["skip"] is None
        total = carry["total"] / 2 + x["a"] * x["b"][0]
        return {"n": carry["n"] + 1, "skip": None, "total": total}, (total, None)

    init = {"total": np.zeros(2), "skip": None, "n": 0}
    last, (totals, nothing) = mx.scan(step, init, xs, reverse=reverse)
    total = np.zeros(2)
    for t in range(5)[:: -1 if reverse else 1]:
        total = total / 2 + xs["a"][t] * t
        assert_allclose(totals[t], total)
    assert_allclose(last["total"], total)
    assert (last["n"], last["n"].dtype, nothing, type(totals)) == (5, np.int64, None, np.ndarray)


def test_scan_without_data_or_turns_or_results(backend):
    last, ys = mx.scan(lambda c, _: (2 * c, c), np.float32(1), None, length=4)
    assert (last, ys.tolist(), ys.dtype) == (16, [1, 2, 4, 8], np.float32)
    last, ys = mx.scan(lambda c, x: (c + x, c), np.ones(2), np.zeros((0, 2)))
    assert (last.tolist(), ys.shape) == ([1, 1], (0, 2))
    assert mx.scan(lambda c, x: (None, None), None, np.ones(3)) == (None, None)
    assert mx.scan(lambda c, x: ((c[1], c[0]), None), (1.0, 2.0), length=3)[0] == (2, 1)


@pytest.mark.parametrize("start", [0, 0.0])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_python_number_takes_the_dtype_that_the_body_gives_it(start, dtype):
    last, ys = mx.scan(lambda c, x: (c + x, c), start, np.arange(4, dtype=dtype))
    assert (last, last.dtype, ys.dtype) == (6, dtype, dtype)


def test_the_index_of_a_loop_is_like_a_python_int(backend):
    x = np.arange(5, dtype="float16")

    @mx.jit
    def weighted(x, n):
        return mx.fori_loop(1, n, lambda i, total: total + i * x[i] + x[i - 1] / (i + 1), 0)

    expected = sum(i * i + (i - 1) / (i + 1) for i in range(1, 5))
    assert_allclose(weighted(x, 5), expected, rtol=2e-3)
    assert weighted(x, 5).dtype == np.float16 and weighted(x, -3) == 0
    far = mx.jit(lambda x: mx.fori_loop(4097, 4098, lambda i, _: x[i], 0))
    assert far((np.arange(5000) % 2).astype("float16")) == 1


@pytest.mark.parametrize("n", [3, np.array(3), np.array(3, "int32")])
def test_fori_loop_has_derivatives_for_any_bounds(backend, n):
    assert_allclose(mx.value_and_grad(power)(2.0, n), (8, 12))


def test_while_loop_has_derivatives_of_any_order(backend):
    first = mx.grad(newton_root)
    second = mx.grad(first)
    assert_allclose([newton_root(4.0), first(4.0), second(4.0)], [2, 1 / 4, -1 / 32])
    if backend == "native":
        assert_allclose(mx.grad(second)(4.0), 3 / 256)


def test_one_gradient_serves_any_number_of_turns():
    slope = mx.grad(power)
    for n in (0, 1, 8, 9, 100_000, 2):
        assert_allclose(slope(1.00001, np.array(n)), n * 1.00001 ** (n - 1))


def test_a_state_that_only_ends_the_loop_spoils_no_gradient():
    def halve(x):
        def step(state):
            new = xp.maximum(state[0] / 2, x / 4)
            return new, xp.sqrt((new - state[0]) ** 2)  # whose slope is infinite in the end

        return mx.while_loop(lambda state: state[1] > 0, step, (x, np.inf))[0]

    assert_allclose(mx.grad(halve)(3.0), 1 / 4)


def test_the_arm_not_taken_raises_nothing(backend):
    fixed = xp.array(-np.eye(2))

    def f(A, i):
        def risky():
            return xp.linalg.cholesky(A).sum() + A[i, 0] + xp.linalg.cholesky(fixed * A[0, 0]).sum()

        return mx.cond(i == 7, risky, lambda: 0) + mx.cond(i == 8, constant, A.sum)

    def constant():
        return xp.linalg.cholesky(fixed).sum().astype("float64")

    assert_allclose(mx.grad(f)(-np.eye(2), np.array(5)), np.ones((2, 2)))
    with pytest.raises(errors.IndexingError, match=r"cond.*index 7"):
        mx.jit(lambda A, i: mx.cond(i == 7, lambda: A[i, 0], A.sum))(np.eye(2), np.array(7))
    with pytest.raises(mx.LinAlgError, match=r"cond.*cholesky"):
        mx.jit(f)(-np.eye(2), np.array(8))


def test_a_loop_without_turns_runs_nothing_of_its_body():
    def f(A):
        return mx.while_loop(lambda x: x < 0, lambda x: x + xp.linalg.cholesky(A).sum(), A[0, 1])

    assert_array_equal(mx.grad(f)(-np.eye(2)), [[0, 1], [0, 0]])


def test_idle_items_raise_nothing_and_leak_no_nan(backend):
    def f(x, w):
        def factor(x):
            return w * xp.linalg.cholesky(x.reshape(1, 1))[0, 0]

        return mx.cond(x > 0, factor, lambda x: w * xp.log(1 - x), x)

    slopes = mx.grad(lambda x, w: mx.vmap(f, (0, None))(x, w).sum(), (0, 1))
    dx, dw = slopes(np.array([-1.0, 4.0, 0.0]), 2.0)
    assert_allclose([*dx, dw], [-1, 0.5, -2, np.log(2) + 2])
    assert_allclose(slopes(np.array([-1.0, -3.0, 0.0]), 2.0)[0], [-1, -0.5, -2])
    assert mx.vmap(f, (0, None))(np.zeros(0), 2.0).shape == (0,)


def test_items_loop_for_as_long_as_each_needs(backend):
    def total(x, n):  # one more turn would index out of range
        return mx.fori_loop(n, 3, lambda i, s: s + x[i], 0.0)

    x, n = np.array([1.0, 2, 4]), np.array([0, 3, 2])
    assert_allclose(mx.vmap(total, (None, 0))(x, n), [7, 0, 4])
    assert_allclose(mx.grad(lambda x: mx.vmap(total, (None, 0))(x, n).sum())(x), [1, 1, 2])
    a = np.array([1.0, 4.0, 1e6])
    assert_allclose(mx.vmap(mx.grad(newton_root))(a[1:]), 0.5 / np.sqrt(a[1:]))


def test_calls_under_record_reach_closed_over_arrays(ctx):
    w, x = xp.array([2.0], ctx=ctx), xp.array([3.0], ctx=ctx)
    w.attach_grad()
    x.attach_grad()
    with mx.autograd.record():
        y = mx.while_loop(lambda y: y < 20, lambda y: y * w, x)  # x w^3
        z = mx.cond(y > 0, lambda y: y * w, lambda y: -y, y)
        last, _ = mx.scan(lambda c, _: (c * w, None), z, length=2)
        (slope,) = mx.autograd.grad(last, [w], create_graph=True)
    slope.backward()
    assert_allclose([last.item(), slope.item()], [3 * 2**6, 18 * 2**5])
    assert_allclose([w.grad.item(), x.grad.item()], [90 * 2**4, 6 * 2**5])


def test_every_turn_and_item_draws_afresh():
    def draws(_):
        def inner(state):
            return state[0] + 1, xp.where(xp.arange(3) == state[0], xp.random.uniform(), state[1])

        def outer(carry, _):
            row = mx.while_loop(lambda state: state[0] < 3, inner, (0, xp.zeros(3)))[1]
            return carry, mx.cond(row[0] > 0.5, lambda: row, lambda: xp.random.uniform(size=3))

        return mx.scan(outer, None, length=4)[1]

    batch = mx.vmap(draws)
    assert len(np.unique([batch(np.zeros(3)), batch(np.zeros(3))])) == 2 * 3 * 4 * 3


def test_a_function_is_traced_again_when_what_it_reads_changes():
    w = np.array(2.0)

    def step(i, x):
        return x * w

    assert mx.fori_loop(0, 3, step, 1.0) == 8
    w[...] = 3
    assert mx.fori_loop(0, 3, step, 1.0) == 27

    def is_small(x):
        return x < end

    for end, expected in [(5, 9), (10, 27)]:  # noqa: B007 - `is_small` reads it
        assert mx.while_loop(is_small, triple, 1.0) == expected


def test_large_operands_are_used_where_they_lie(backend, rng):
    def f(xs, w):
        def step(c, x):
            y = mx.cond(x[0] > 0, lambda: x * w, lambda: x + c)
            return y, y[::-1]

        return mx.scan(step, w, xs, reverse=True)[1]

    compiled = mx.jit(f)
    for _ in range(2):
        xs, w = rng.normal(size=(6, 1500)), rng.normal(size=1500)
        c, found = w, compiled(xs, w)
        for x, y in zip(xs[::-1], found[::-1], strict=True):
            c = x * w if x[0] > 0 else x + c
            assert_allclose(y, c[::-1])


def test_loops_and_branches_run_inside_the_native_pass(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")

    def f(x):
        return mx.scan(lambda c, x: (mx.cond(x > 1, newton_root, xp.sin, x + c), c), 0.0, x)[0]

    assert mx.as_executor(mx.grad(f), np.ones(3)).interpreted_ops == []


def test_a_history_is_kept_only_if_backward_reads_it():
    def f(x, fixed):
        def step(_, carry):
            return xp.sin(carry[0]) * carry[1][0], carry[1], carry[2] + 1

        x, _, counts = mx.fori_loop(0, 1000, step, (x, fixed, fixed))
        return x + counts[0]

    for function in (f, mx.grad(f)):
        plan = mx.as_executor(function, 1.0, np.ones(1000)).memory_plan
        assert plan.arena_bytes < 100_000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_an_interrupt_stops_an_endless_loop():
    spin = mx.jit(lambda x: mx.while_loop(lambda x: x > 0, lambda x: x, x))
    assert spin(-1.0) == -1
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            spin(1.0)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert spin(-2.0) == -2


def grow(carry, x=None):
    return {"a": carry["a"] * xp.ones(2)}, None


ONE = np.ones(())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: mx.scan(grow, {"a": ONE}, length=2),
            r"scan\(grow\): carry\['a'\] starts as float64 \(\), but .* \(2,\)",
        ),
        (lambda: mx.scan(grow, {"a": ONE, "b": 1}, length=2), r"the carry starts as .*'b': int64"),
        (lambda: mx.scan(grow, ONE, (np.ones(2), np.ones(3))), r"2 for xs\[0\], 3 for xs\[1\]"),
        (lambda: mx.scan(grow, ONE), "needs a length"),
        (lambda: mx.scan(grow, ONE, ONE), "xs is 0-d"),
        (lambda: mx.scan(grow, "a", length=1), "carry must be an array or a number, not str"),
        (lambda: mx.scan(lambda c, x: c, ONE, length=1), r"a pair \(carry, y\)"),
        (lambda: mx.scan(3, ONE, length=1), "takes a function, not int"),
        (lambda: mx.while_loop(xp.sin, lambda x: x / 2, np.array(3)), "int64 .* makes it float64"),
        (lambda: mx.while_loop(xp.sin, xp.sin, np.ones(2)), "cond_fun must be one number"),
        (lambda: mx.fori_loop(0, 2.5, lambda i, x: x, ONE), "upper must be an integer"),
        (lambda: mx.cond(True, lambda x: [x], lambda x: [x[0]], np.ones(2)), r"result\[0\] is"),
        (lambda: mx.cond(True, lambda x: (x, x), lambda x: x, ONE), "but false_fun returns"),
        (lambda: mx.cond(np.ones(2), xp.sin, xp.cos, ONE), r"cond\(sin\): pred must be one"),
    ],
)
def test_errors_name_the_function_and_the_leaf(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


@pytest.mark.parametrize(
    "control",
    [lambda f: mx.cond(False, f, lambda: 0), lambda f: mx.fori_loop(0, 3, lambda *_: f(), 0)],
)
def test_a_write_to_an_array_from_outside_is_refused(control):
    def f(x):
        def change():
            x[0] += 1
            return 0

        control(change)
        return x

    with pytest.raises(errors.ArgumentTypeError, match="cannot write to an array from outside"):
        mx.jit(f)(np.ones(2))


def test_an_error_names_the_turn(backend):
    with pytest.raises(errors.IndexingError, match=r"while_loop.*turn 3.*index 3"):
        mx.jit(lambda x: mx.while_loop(lambda i: i >= 0, lambda i: i + x[i], 0))(np.ones(3, int))
