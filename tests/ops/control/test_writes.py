"""Changes to a few elements of a large array are made in place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab import errors


def set_rows(x, i, j):
    x[i] = x[j] / 2
    x[j, i] = 7


def set_columns(x, i, j):
    x[:, i] += x[:, j]


def set_repeats(x, i, j):
    x[mx.np.stack([i, j, i]) if isinstance(x, mx.np.ndarray) else [i, j, i]] = x[:3]


def set_parts(x, i, j):
    x[i, 0] = x[j, -1]
    x[..., j, None, 3:9:2] += x[i, :3]
    x[2, 5:1:-1] = x[i, :4]


def own_bytes(executor):
    """What the loops' bodies write in each turn."""
    flows = executor._compiled.program._backend._flows.values()
    return sum(x.nbytes for flow in flows for body in flow.bodies for x in body.outputs)


@pytest.mark.parametrize("change", [set_rows, set_columns, set_repeats, set_parts])
def test_assignments_to_a_carry(backend, rng, change):
    def f(x, pairs):
        def step(x, pair):
            before = x[5, 3] + 0
            change(x, *pair)
            return x, before

        return mx.scan(step, x, pairs)

    x, pairs = rng.normal(size=(40, 40)), rng.integers(-40, 40, (50, 2))
    expected, seen = x.copy(), []
    for pair in pairs:
        seen.append(expected[5, 3])
        change(expected, *pair)
    last, found = mx.jit(f)(x, pairs)
    assert_allclose(last, expected)
    assert_allclose(found, seen)
    assert own_bytes(mx.as_executor(f, x, pairs)) < x.nbytes / 4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("turns", [50, 2000])
def test_the_gradient_of_a_lookup_adds_in_place(backend, rng, dtype, turns):
    def f(table, picks):
        return mx.scan(
            lambda total, i: (total + table[:, i].sum() * table[i % 2, i], None), 0, picks
        )[0]

    table, picks = rng.normal(size=(2, 900)).astype(dtype), rng.integers(9, size=turns)
    expected = mx.grad(lambda table: (table[:, picks].sum(0) * table[picks % 2, picks]).sum())(
        table
    )
    assert_allclose(mx.grad(f)(table, picks), expected, rtol=1e-4)
    assert own_bytes(mx.as_executor(mx.grad(f), table, picks)) < table.nbytes / 4


@pytest.mark.parametrize("shape", [(3000,), (60, 60), (1, 3000)])
@pytest.mark.parametrize("is_column", [False, True])
def test_the_gradient_of_an_assignment_touches_one_row(shape, is_column, rng, monkeypatch):
    def loss(x):
        def step(i, y):
            here, before = ((..., j) if is_column else j % len(y) for j in (i, i - 1))
            return y.at[here].set(mx.np.sin(y[before]) * y[here])

        return mx.np.sum(mx.fori_loop(0, 9, step, x) ** 2)

    def slopes(backend):
        monkeypatch.setenv("GRAPHLAB_BACKEND", backend)
        return mx.grad(loss)(x), mx.grad(lambda x: mx.np.sum(mx.grad(loss)(x) ** 2))(x)

    x = rng.normal(size=shape)
    np.testing.assert_allclose(*map(slopes, ("interpreter", "native")), 1e-12, 1e-12)
    program = mx.as_executor(mx.grad(loss), x)._compiled.program
    *_, backward = program._backend._flows.values()
    sizes = [y.size for step in backward.bodies[0].program.forward_steps for y in step.outputs]
    assert max(sizes) < x.size or (len(x) == 1 and not is_column)


def test_every_kind_of_update_is_made_in_place(backend, rng):
    def step(i, x):
        x = x.at[i].multiply(1.5).at[i, 1:].max(x[i - 1, 0])
        return x.at[i, -1].add(x[0, 1]).at[0].add(x[i])

    def f(x):
        return mx.fori_loop(1, 40, step, x)

    x = rng.normal(size=(500, 3))
    expected = mx.np.array(x)
    expected.attach_grad()
    with mx.autograd.record():
        y = expected
        for i in range(1, 40):
            y = step(i, y)
        loss = mx.np.sin(y).sum()
    loss.backward()
    assert_allclose(mx.jit(f)(x), y.asnumpy())
    assert_allclose(mx.grad(lambda x: mx.np.sin(f(x)).sum())(x), expected.grad.asnumpy())
    assert own_bytes(mx.as_executor(f, x)) < x.nbytes / 4


def test_at_updates_a_carry_in_a_while_loop(backend):
    def f(x, n):
        return mx.fori_loop(1, n, lambda i, x: x.at[i].set(2 * x[i - 1]).at[-i].add(i), x)

    x = np.ones(2000, "int32")
    assert mx.jit(f)(x, np.array(4))[np.r_[-4:5]].tolist() == [1, 4, 3, 2, 1, 2, 4, 8, 1]
    assert own_bytes(mx.as_executor(f, x, np.array(4))) < 100


def test_a_write_out_of_range_is_an_error(backend):
    def fill(i, x):
        x[i] = 1
        return x

    with pytest.raises(
        errors.IndexingError, match=r"turn 2: .*test_writes.py.*: the index 2000 is"
    ):
        mx.fori_loop(1998, np.array(2005), fill, np.zeros(2000))


def test_tiny_turns_read_a_large_state_that_they_leave_alone(rng):
    compiled = mx.jit(lambda s, xs: mx.scan(lambda s, x: (s, s[1] * x + s[-1]), s, xs))
    for s, xs in rng.normal(size=(2, 2, 2000)):
        assert_allclose(compiled(s, xs), [s, s[1] * xs + s[-1]])


@pytest.mark.parametrize("turns", range(4))
def test_large_states_that_are_replaced_whole(backend, rng, turns):
    def step(i, states):
        a, b, small = states
        return b, a - b[::-1] * small, small + i

    expected = starts = (*rng.normal(size=(2, 1500)), np.array(0.5))
    for i in range(turns):
        expected = step(i, expected)
    for count in (turns, np.array(turns)):  # a scan, and a while loop
        compiled = mx.jit(lambda states, count=count: mx.fori_loop(0, count, step, states))
        for found in (compiled(starts), compiled(starts)):
            mx.tree.map(assert_allclose, found, expected)


def choose(x, i, j):
    def inner():
        return mx.cond(j % 2, lambda: x.at[:, j].add(x[i]).at[0, :5].set(3), lambda: x)

    return mx.cond(i > j, lambda: x.at[i].set(x[j] / 2).at[j, i].add(1), inner)


def test_writes_in_branches(backend, rng):
    def f(x, pairs):
        return mx.scan(lambda x, pair: (choose(x, *pair), None), x, pairs)[0]

    x, pairs = rng.normal(size=(40, 40)), rng.integers(-40, 40, (50, 2))
    expected = x.copy()
    for i, j in pairs:
        if i > j:
            expected[i] = expected[j] / 2
            expected[j, i] += 1
        elif j % 2:
            expected[:, j] += expected[i].copy()
            expected[0, :5] = 3
    assert_allclose(mx.jit(f)(x, pairs), expected)
    assert own_bytes(mx.as_executor(f, x, pairs)) < x.nbytes / 4
    assert_allclose(mx.jit(choose)(x, *pairs[0]), mx.jit(f)(x, pairs[:1]))


def test_the_arm_that_is_not_taken_checks_no_index(backend):
    f = mx.jit(lambda x, i: mx.cond(i < len(x), lambda: x.at[i].set(1), lambda: x))
    assert [f(np.zeros(2000), np.array(i)).sum() for i in (5, 2000)] == [1, 0]
    with pytest.raises(errors.IndexingError, match=r"x\.at.*: the index -2001 is out of range"):
        f(np.zeros(2000), np.array(-2001))


@given(
    st.lists(st.tuples(st.sampled_from(["set", "add"]), st.booleans(), st.booleans()), max_size=3),
    st.sampled_from(["float32", "float64", "int64"]),
    st.sampled_from([1, 3, 20]),
)
@settings(max_examples=20)
def test_writes_outside_loops(writes, dtype, count):
    def f(x, index):
        y = x * 2
        for move, by_columns, is_read in writes:
            key = np.s_[:, index] if by_columns else index
            old, y = y, getattr(y.at[key], move)(x[key] + 1)
            y = y - old if is_read else y
        return y

    rng = np.random.default_rng(count)
    x, index = rng.integers(-9, 9, (170, 180)).astype(dtype), rng.integers(-4, 4, count)
    assert_allclose(mx.jit(f)(x, index), f(mx.np.array(x, dtype=dtype), index).asnumpy())


def test_they_need_no_second_array_and_round_once():
    def f(x, index):
        return (x * 2).at[index].add(1e-4).at[index[:2] + 1].set(5)

    x, index = np.full(100_000, 4096, "float32"), np.zeros(5000, int)
    assert mx.jit(f)(x, index)[:3].tolist() == [8192.5, 5, 8192]
    assert mx.as_executor(f, x, index).memory_plan.arena_bytes < x.nbytes / 2


@pytest.mark.parametrize("loop", ["while", "fori"])
def test_a_slice_that_all_items_of_a_batch_set_alike(loop, backend, rng):
    def f(x, y):
        def body(x):
            return x.at[4:1:-1, 1:6:2].set(mx.np.sin(y[:3, :3]))

        if loop == "fori":
            return mx.fori_loop(0, 3, lambda _, x: body(x), x)
        return mx.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, body(s[1])), (0, x))[1]

    x, y = rng.normal(size=(5, 90, 90)), rng.normal(size=(90, 90))
    found = mx.vmap(f, (0, None))(x, y)
    x[:, 4:1:-1, 1:6:2] = np.sin(y[:3, :3])
    assert_allclose(np.asarray(found), x)
