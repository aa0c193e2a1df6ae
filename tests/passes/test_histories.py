import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx

SIZE = 2000


def filled(x, upper):
    def step(i, y):
        return y.at[i].set(mx.np.sin(y[i - 1]) + y[i])

    return mx.fori_loop(1, upper, step, x).sum()


@pytest.mark.parametrize("upper", [SIZE, np.array(SIZE)], ids=["scan", "while"])
def test_the_gradient_of_filling_an_array_keeps_only_the_elements_that_it_reads(rng, upper):
    x = rng.normal(size=SIZE)
    y, expected = x.copy(), np.ones(SIZE)
    for i in range(1, SIZE):
        y[i] += np.sin(y[i - 1])
    for i in range(SIZE - 1, 0, -1):
        expected[i - 1] += np.cos(y[i - 1]) * expected[i]
    mx.grad(filled)(x[:3], 3)  # it loads the compiler
    tracemalloc.start()
    found = mx.grad(filled)(x, upper)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    assert peak < SIZE * x.nbytes / 4


def test_a_carry_that_backward_reads_whole_keeps_its_history(rng):
    x = rng.uniform(0.5, 1, size=SIZE)
    y, expected = x, 1
    for _ in range(600):
        y, expected = np.sin(y), expected * np.cos(y)
    found = mx.grad(lambda x: mx.fori_loop(0, 600, lambda _, y: mx.np.sin(y), x).sum())(x)
    assert_allclose(found, expected, rtol=1e-9)
