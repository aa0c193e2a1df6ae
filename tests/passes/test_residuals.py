import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.ir.subgraph import Subgraph

xp = mx.np
N = 24


def shrunk(X, rows, reverse=False):
    def step(X, row):
        U, s, V = xp.linalg.svd(X + row)
        return (U * xp.tanh(s)) @ V, s[0]

    last, tops = mx.scan(step, X, rows, reverse=reverse)
    return xp.sum(last * X) + xp.sum(tops**2)


def unrolled(X, rows, reverse=False):
    last, total = X, 0
    for turn in range(len(rows))[:: -1 if reverse else 1]:
        U, s, V = xp.linalg.svd(last + rows[turn])
        last, total = (U * xp.tanh(s)) @ V, total + s[0] ** 2
    return xp.sum(last * X) + total


def factorisations(f, *args):
    steps = mx.as_executor(f, *args)._compiled.program.forward_steps
    bodies = [x for s in steps for x in s.nodes[0].attrs.values() if isinstance(x, Subgraph)]
    return sum(x.op.name == "_linalg_gesvd" for body in bodies for x in body.nodes if x.op)


@pytest.mark.parametrize("reverse", [False, True])
def test_derivatives_of_two_orders_are_those_of_the_unrolled_loop(reverse, backend, rng):
    X, rows = rng.normal(size=(N, N)), rng.normal(size=(3, N))

    def both(f):
        slope = mx.grad(f, 1)
        return mx.value_and_grad(lambda X, rows: xp.sum(slope(X, rows, reverse) ** 2), 1)(X, rows)

    for got, want in zip(both(shrunk), both(unrolled), strict=True):
        assert_allclose(got, want, 1e-7)


def test_backward_repeats_a_factorisation_only_under_a_limit(rng):
    arguments = rng.normal(size=(N, N)), rng.normal(size=(3, N))
    assert factorisations(mx.grad(shrunk), *arguments) == 1
    assert factorisations(mx.jit(mx.grad(shrunk), memory_limit=1 << 30), *arguments) == 2


def test_results_far_larger_than_the_carry_are_not_kept():
    def loss(W):
        return mx.fori_loop(0, 4000, lambda _, x: W @ xp.tanh(W.T @ x), W[:, 0]).sum()

    W = np.ones((16, 4096))
    assert mx.as_executor(mx.grad(loss), W).memory_plan.arena_bytes < 10 * W.nbytes


def test_backward_reads_the_results_of_an_inner_scan(rng):
    def loss(table):
        def cell(left, above):
            return (xp.tanh(left * above + 1) + xp.sin(above) * left / 2,) * 2

        return mx.scan(lambda row, x: (mx.scan(cell, x[0], row + x)[1], None), table[0], table)[0]

    table, slope = rng.normal(size=(3, 200)), mx.grad(lambda table: loss(table).sum())
    frugal = mx.jit(slope, memory_limit=1 << 30)
    assert_allclose(slope(table), frugal(table))
    sizes = [mx.as_executor(f, table).memory_plan.arena_bytes for f in (slope, frugal)]
    assert sizes[0] > sizes[1]


@pytest.mark.parametrize(("size", "count"), [(8, 1), (1 << 16, 2)])
def test_an_exponential_is_repeated_only_if_its_results_are_many(size, count, rng):
    def loss(rows):
        return mx.scan(lambda x, row: (x * xp.exp(row - x), None), rows[0], rows)[0].sum()

    flows = mx.as_executor(mx.grad(loss), np.ones((40, size)))._compiled.program._backend._flows
    steps = [x for flow in flows.values() for x in flow.bodies[0].program.forward_steps]
    assert sum(node.op.name == "exp" for step in steps for node in step.nodes) == count
