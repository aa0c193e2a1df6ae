import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from tests import tangles
from tests.graphs import bind, evaluate, gradients, random_graph
from tests.plan_checker import check_plan

seeds = st.integers(0, 2**32)


def run(symbol, values, reqs, backend):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_BACKEND", backend)
        executor = bind(symbol, values, reqs, start=1.0)
    assert executor.backend == backend
    check_plan(executor)
    outputs = executor.forward(is_train=True)
    heads = [np.cos(np.arange(out.size)).reshape(out.shape) for out in outputs]
    executor.backward(heads)
    executor.backward(heads)
    return [array.asnumpy() for array in (*outputs, *executor.grad_arrays)]


def compare_back_ends(seed, **options):
    symbol, values = random_graph(seed, **options)
    choices = np.random.default_rng(seed).choice(["write", "add", "null"], len(values)).tolist()
    native, reference = (run(symbol, values, choices, b) for b in ("native", "interpreter"))
    for got, want in zip(native, reference, strict=True):
        assert_allclose(got, want, rtol=1e-9, atol=1e-9, equal_nan=False)


@settings(max_examples=30)
@given(seeds)
def test_back_ends_agree_and_their_plans_are_sound(seed):
    compare_back_ends(seed)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_they_agree_on_batches_loops_gathers_and_windows(first):
    for seed in range(first, first + 50):
        tangles.check(seed)


@pytest.mark.parametrize("seed", range(3))
def test_they_agree_at_sizes_that_use_threads_and_recomputation(seed):
    compare_back_ends(seed, sizes=(131, 160), length=7)


@given(seeds)
def test_optimised_graphs_compute_what_their_ops_do_one_by_one(monkeypatch, seed):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    symbol, values = random_graph(seed)
    computed = {}

    def unoptimised(entry):
        node = entry.node
        if node.op is None:
            return values[node.name]
        if node not in computed:
            inputs, attrs = list(map(unoptimised, node.inputs)), node.op.complete(node.attrs)
            computed[node] = [np.empty(*type_) for type_ in node.op.infer(inputs, attrs)]
            node.op.FCompute["cpu"](inputs, computed[node], ["write"] * len(node.outputs), attrs)
        return computed[node][entry.index]

    outputs = bind(symbol, values, "null").forward()
    for got, entry in zip(outputs, symbol._outputs, strict=True):
        assert_allclose(got.asnumpy(), unoptimised(entry), rtol=1e-10, atol=1e-12)


@settings(max_examples=30)
@given(seeds)
def test_gradients_match_finite_differences_and_saved_gradients(monkeypatch, seed):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    symbol, values = random_graph(seed, sizes=(1, 2, 3), length=8)
    found = gradients(symbol, **values)
    rng = np.random.default_rng(seed)
    direction = {name: rng.normal(size=value.shape) for name, value in values.items()}

    def total(t):
        moved = {name: value + t * direction[name] for name, value in values.items()}
        return sum(out.asnumpy().sum() for out in bind(symbol, moved, "null").forward())

    slope = sum((found[name] * direction[name]).sum() for name in values)
    assert_allclose(slope, (total(1e-6) - total(-1e-6)) / 2e-6, rtol=1e-5, atol=1e-6)
    saved = mx.sym.load_json(symbol.gradient(list(values)).tojson())
    for name, output in zip(values, saved, strict=True):
        assert_allclose(evaluate(output, **values), found[name], rtol=1e-10, atol=1e-12)


def test_the_checker_rejects_overlapping_blocks(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    x = mx.sym.var("x")
    executor = bind(mx.sym.dot(mx.sym.exp(x), mx.sym.sin(x)), {"x": np.eye(4)})
    check_plan(executor)
    for block in executor._compiled.program.bindings.blocks.values():
        block.offset = 0
    with pytest.raises(AssertionError, match="overwritten"):
        check_plan(executor)
