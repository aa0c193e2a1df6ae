import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.executor import memory
from tests.graphs import bind, evaluate
from tests.plan_checker import check_plan

S = mx.sym
x, y = S.var("x"), S.var("y")
MATRIX = 32 * 32 * 8


def test_a_chain_reuses_one_buffer(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    net = x
    for _ in range(11):
        net = S.tanh(net)
    plan = bind(net, {"x": np.eye(32)}, "null").memory_plan
    assert (plan.arena_bytes, plan.lower_bound_bytes) == (MATRIX, MATRIX)
    assert plan.unshared_bytes == 10 * MATRIX


def test_terms_of_a_long_sum_are_not_all_alive(backend):
    total = shared = S.exp(x)
    for k in range(60):
        total = S.dot(shared + k, x) + total
    assert bind(total, {"x": np.eye(32)}, "null").memory_plan.arena_bytes <= 9 * MATRIX


@pytest.mark.parametrize(
    "step",
    [
        lambda a: S.linalg.gemm(x, x, a),
        S.linalg.potrf,
        S.linalg.potri,
        lambda a: S.linalg.trsm(x, a),
        lambda a: S.linalg.trmm(x, a),
    ],
)
def test_library_calls_work_in_place(step, backend):
    executor = bind(S.dot(step(S.dot(x, x)), x), {"x": 2 * np.eye(32)}, "null")
    check_plan(executor)
    workspace = max(step.workspace_bytes for step in executor._compiled.program.forward_steps)
    assert executor.memory_plan.arena_bytes == MATRIX + workspace <= 2 * MATRIX


def test_a_transposed_alias_is_not_overwritten(backend, rng):
    value, product = rng.normal(size=(9, 9)), S.dot(x, x)
    expected = (value @ value + (value @ value).T) @ value
    assert_allclose(evaluate(S.dot(product + product.T, x), x=value), expected)


def test_training_plans_are_close_to_the_bound(backend):
    net = x
    for width in (64, 200, 30, 128, 10):
        net = S.relu(S.FullyConnected(net, num_hidden=width))
    plan = S.sum(S.log_softmax(net) * y).simple_bind(mx.cpu(), x=(32, 50)).memory_plan
    assert plan.arena_bytes <= 1.1 * plan.lower_bound_bytes < plan.unshared_bytes


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 20), st.integers(0, 8)), min_size=1))
def test_no_placement_overlaps_blocks_that_live_together(triples):
    blocks = [memory.Block(size, first, first + life) for size, first, life in triples]
    blocks.sort(key=lambda block: block.first)
    for place in (memory._place_in_time_order, memory._place_lowest):
        cells = [
            (time, offset + i)
            for block, offset in place(blocks).items()
            for time in range(block.first, block.last + 1)
            for i in range(block.size)
        ]
        assert len(set(cells)) == len(cells) == sum(s * (life + 1) for s, _, life in triples)


def test_search_reaches_the_bound_where_no_fixed_order_does():
    rng = np.random.default_rng(33)
    spans = zip(*(rng.integers(1, top, 14).tolist() for top in (9, 10, 5)), strict=True)
    blocks = [memory.Block(size, first, first + life) for size, first, life in spans]
    blocks.sort(key=lambda block: block.first)
    bound = max(memory.live_bytes(blocks, 15))
    for key in memory._ORDERS:
        offsets = memory._place_lowest(sorted(blocks, key=key))
        assert max(offset + block.size for block, offset in offsets.items()) > 1.05 * bound
    assert memory._assign_offsets(blocks, bound) == bound
