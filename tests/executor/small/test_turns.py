"""Tiny loops whose branches and inner while loops are part of their one kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.executor.native.machine import NativeMachine

xp = mx.np


@pytest.fixture
def nests(monkeypatch):
    """The numbers of items of the loops that become kernels."""
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    counts, run = [], NativeMachine._run_nest

    def counted(self, count, *traced):
        counts.append(count)
        run(self, count, *traced)

    monkeypatch.setattr(NativeMachine, "_run_nest", counted)
    return counts


def collatz(n):
    def step(state):
        n, length = state
        return mx.cond(n % 2, lambda: 3 * n + 1, lambda: n // 2), length + 1

    return mx.while_loop(lambda state: state[0] > 1, step, (n, 0))[1]


def test_branches_in_a_while_loop_in_a_scan(nests):
    def f(starts):
        return mx.scan(lambda best, n: (xp.maximum(best, k := collatz(n)), k), 0, starts)

    compiled = mx.jit(f)
    for _ in range(2):
        longest, lengths = compiled(np.arange(1, 41))
        assert (longest, lengths[:7].tolist()) == (111, [0, 1, 7, 2, 5, 8, 16])
    assert 40 in nests


def test_a_long_while_loop_goes_on_after_it_has_let_python_run(nests):
    assert mx.while_loop(lambda x: x < 600_000, lambda x: x + 1, np.array(0.0)) == 600_000
    assert nests == [1]


def test_a_branch_reads_and_writes_a_large_state(nests, rng):
    def step(x, i):
        return mx.cond(i < 3000, lambda: x.at[i].add(x[i - 1]), lambda: x), None

    f = mx.jit(lambda x, indices: mx.scan(step, x, indices)[0])
    x, indices = rng.normal(size=2000), np.append(rng.integers(9, size=40), 3000)
    expected = x.copy()
    for i in indices[:-1]:
        expected[i] += expected[i - 1]
    assert_allclose(f(x, indices), expected)
    assert nests == [41]
    indices[7] = 2001
    with pytest.raises(mx.errors.IndexingError, match=r"turn 7: .*the index 2000 is out of range"):
        f(x, indices)
