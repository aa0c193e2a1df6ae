import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import AllocationError, ArgumentError
from graphlab.executor.small.merge import Merged
from tests.graphs import bind, random_graph
from tests.plan_checker import check_plan

S = mx.sym
data = S.var("data")
SHAPE = (16, 8)


def dense(x, *weights):
    return S.FullyConnected(x, *weights, num_hidden=8)


def stack(layer, depth=12):
    x = data
    for _ in range(depth):
        x = layer(x)
    return S.sum(x * x)


def plain(x):
    return S.tanh(dense(x))


def figure_in(attempt):
    with pytest.raises(AllocationError, match="memory_limit") as caught:
        attempt()
    return int(re.search(r"(\d+) bytes", str(caught.value))[1])


def least(net, req="write"):
    return figure_in(lambda: filled(net, 0, req))


def filled(net, limit=None, req="write", **shapes):
    executor = net.simple_bind(mx.cpu(), req, memory_limit=limit, **shapes or {"data": SHAPE})
    rng = np.random.default_rng(0)
    for array in executor.arg_arrays:
        array[:] = rng.uniform(-0.6, 0.6, array.shape)
    for array in executor.aux_arrays:
        array[:] = 0.5
    return executor


def results(executor, is_train=True):
    mx.random.seed(0)
    executor._wiring.frame.arena[...] = 0xFF
    for _ in range(2):
        executor.forward(is_train)
        executor.backward()
    executor.backward()
    arrays = (*executor.outputs, *executor.grad_arrays, *executor.aux_arrays)
    return [array.asnumpy() for array in arrays]


def assert_same(first, second, **options):
    for got, want in zip(results(first, **options), results(second, **options), strict=True):
        assert_array_equal(got, want)


def recurrent(x):
    weight = dense(x)[0].get_children()[1]
    rows, _ = S.contrib.foreach(
        lambda row, h: (S.tanh(row + h), S.tanh(S.dot(S.sin(h), weight) + row)),
        S.reshape(S.FullyConnected(x, weight, no_bias=True, num_hidden=8), (16, 1, 8)),
        S.zeros((1, 8)),
    )
    return S.reshape(rows, SHAPE)


LAYERS = {
    "plain": plain,
    "residual": lambda x: x + dense(S.relu(dense(x))) / 4,
    "shared weights": lambda x, w=S.var("w"), b=S.var("b"): S.tanh(dense(x, w, b)),  # noqa: B008
    "views": lambda x: S.tanh(dense(S.flip(S.reshape(x.T, SHAPE), axis=1))),
    "dropout": lambda x: S.Dropout(plain(x), p=0.2),
    "batch norm": lambda x: S.relu(S.BatchNorm(dense(x), fix_gamma=False)),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_the_least_figure_works_and_changes_no_result(layer):
    net = stack(LAYERS[layer])
    whole, limit = filled(net, req="add"), least(net, "add")
    lean = filled(net, limit, req="add")
    assert lean.memory_plan.arena_bytes <= 0.75 * whole.memory_plan.arena_bytes
    check_plan(lean)
    assert_same(lean, whole)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.floats(0, 1), st.sampled_from(["native", "interpreter"]))
def test_random_graphs_stay_within_any_limit_from_the_least(monkeypatch, seed, share, backend):
    monkeypatch.setenv("GRAPHLAB_BACKEND", backend)
    net, values = random_graph(seed, sizes=(3, 5, 9), length=20)
    reqs = np.random.default_rng(seed).choice(["write", "add", "null"], len(values)).tolist()
    whole = bind(net, values, reqs, start=1.0)
    if size := whole.memory_plan.arena_bytes:
        floor = figure_in(lambda: bind(net, values, reqs, memory_limit=0))
        limit = floor + int(share * (size - floor))
        lean = bind(net, values, reqs, start=1.0, memory_limit=limit)
        assert floor <= size and lean.memory_plan.arena_bytes <= limit
        check_plan(lean)
        assert_same(lean, whole)


def test_the_figure_is_exact_and_grows_as_a_square_root():
    net = stack(lambda x: S.relu(dense(x)), 64)  # which keeps one value for each layer
    limit = least(net)
    assert limit <= (2 * 8 + 3) * 16 * 8 * 4
    assert figure_in(lambda: filled(net, limit - 1)) == limit


def test_more_room_means_less_work_and_enough_room_none():
    net = stack(plain, 32)
    whole = filled(net)
    size = whole.memory_plan.arena_bytes
    limited = [filled(net, limit) for limit in (least(net), size * 2 // 3, size - 1, size)]
    counts = [len(e._compiled.program.backward_steps) for e in (*limited, whole)]
    assert counts[0] > counts[1] > counts[2] > counts[3] == counts[4]


def test_branches_are_recomputed_one_at_a_time():
    net = S.add_n(*(stack(plain, 4) for _ in range(8)))
    assert least(net) <= filled(net).memory_plan.arena_bytes / 4


def test_a_saved_gradient_is_recomputed_within_its_one_pass():
    x = S.var("data", shape=SHAPE)
    for _ in range(25):
        x = plain(x)
    net = S.sum(x).gradient(x.list_arguments())
    whole, lean = filled(net, req="null"), filled(net, least(net, "null"), "null")
    assert lean.memory_plan.arena_bytes <= whole.memory_plan.arena_bytes / 2
    check_plan(lean)
    for got, want in zip(lean.forward(), whole.forward(), strict=True):
        assert_array_equal(got.asnumpy(), want.asnumpy())


def test_small_matrices_stay_merged_where_there_is_room():
    net = stack(lambda x: S.tanh(S.linalg.gemm2(x, data)), 8)
    whole = filled(net, data=(64, 2, 2))
    size = whole.memory_plan.arena_bytes
    assert figure_in(lambda: filled(net, 0, data=(64, 2, 2))) < size
    lean = filled(net, size - 1, data=(64, 2, 2))
    assert lean.memory_plan.arena_bytes < size
    assert any(isinstance(step, Merged) for step in lean._compiled.program.backward_steps)
    check_plan(lean)
    assert_allclose(results(lean)[1], results(whole)[1], rtol=1e-4, atol=1e-9)


def test_loops_are_recomputed():
    net = stack(recurrent, 6)
    whole, lean = filled(net), filled(net, least(net))
    assert lean.memory_plan.arena_bytes < whole.memory_plan.arena_bytes
    check_plan(lean)
    assert_same(lean, whole)


def test_the_arena_of_a_body_counts():
    weight = S.var("w", shape=(100, 100))
    rows, _ = S.contrib.foreach(lambda x, _: (S.dot(S.dot(x, weight), weight), []), data, [])
    plan = rows.simple_bind(mx.cpu(), "null", data=(3, 100, 100)).memory_plan
    assert plan.arena_bytes >= plan.lower_bound_bytes >= 100 * 100 * 4
    assert rows.cost(data=(3, 100, 100)).peak_bytes == plan.lower_bound_bytes


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_a_custom_op_runs_once(in_a_loop):
    calls = []

    class Counted(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            calls.append(is_train)
            self.assign(out_data[0], req[0], in_data[0] * 0.9)

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], out_grad[0] * 0.9)

    @mx.operator.register("counted")
    class CountedProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Counted()

    def counted(x, states=()):
        return S.Custom(x, op_type="counted"), []

    def layer(x):
        x = plain(plain(plain(plain(x))))
        return (S.contrib.foreach(counted, x, []) if in_a_loop else counted(x))[0]

    net = stack(layer, 4)
    whole, lean = filled(net), filled(net, least(net))
    assert lean.memory_plan.arena_bytes < whole.memory_plan.arena_bytes
    results(whole)
    expected = len(calls)
    assert_same(lean, whole)
    assert len(calls) == 3 * expected


def test_a_repeated_step_sees_auxiliary_states_as_forward_did():
    mean = S.var("mean", shape=(8,))
    net = stack(lambda x: plain(S.broadcast_add(x, S.reshape(mean, (1, 8)))))
    net = net + S.sum(S.BatchNorm(data, moving_mean=mean) * data)
    assert_same(filled(net, least(net)), filled(net))


@pytest.mark.parametrize("req", ["write", "null"])
def test_both_modes_fit_the_figure_and_share_the_arena(req):
    net = stack(LAYERS["dropout"], 8)
    limit = least(net, req)
    whole, lean = filled(net, req=req), filled(net, limit, req)
    for is_train in (True, False, True):
        for executor in (whole, lean):
            mx.random.seed(0)
            executor.forward(is_train)
        assert_array_equal(lean.outputs[0].asnumpy(), whole.outputs[0].asnumpy())
        assert lean.memory_plan.arena_bytes <= limit
    first, second = (wiring.frame.arena for wiring in lean._by_mode.values())
    assert first is second


def test_the_figure_holds_at_a_tie():
    U, w = S.linalg.syevd(S.var("A", shape=(8, 8)))
    root = S.dot(U.T * S.sqrt(w), U)
    net = stack(lambda x: S.tanh(S.dot(x, root)), 12)
    limit = least(net)
    whole, lean = filled(net), filled(net, limit)
    for spectrum in (np.arange(1.0, 9), np.ones(8), np.arange(2.0, 10), np.arange(2.0, 10)):
        for executor in (whole, lean):
            executor.arg_dict["A"][:] = np.diag(spectrum)
        assert_same(lean, whole)
        assert np.isfinite(lean.grad_dict["A"].asnumpy()).all()
    assert lean._wiring.frame.arena.size <= limit


def test_the_limit_carries_over_to_other_sizes():
    net = stack(plain)
    limit = least(net)
    small = filled(net, limit, data=("N", 8), N=2)
    large = small.reshape(data=SHAPE)
    assert large.memory_plan.arena_bytes <= limit
    large.copy_params_from(filled(net).arg_dict)
    assert_same(large, filled(net))
    assert figure_in(lambda: small.forward(data=np.zeros((99, 8)))) > limit
    small.forward(data=np.zeros(SHAPE))
    assert small.memory_plan.arena_bytes <= limit


def test_tools_follow_repeated_steps(tmp_path):
    net = stack(LAYERS["views"], 6)
    lean = filled(net, least(net))
    with mx.debug_nans():
        assert_same(lean, filled(net))
    for view in ("optimised", "memory"):
        mx.viz.export(lean, tmp_path / "plan.svg", view=view)
        assert "fullyconnected" in (tmp_path / "plan.svg").read_text()


def test_a_limit_may_be_text_and_nothing_else():
    assert filled(stack(plain), "5KiB").memory_plan.arena_bytes <= 5 * 1024
    for bad in (-1, "lots", float("nan"), [1]):
        with pytest.raises(ArgumentError, match="memory_limit"):
            filled(stack(plain), bad)


def test_the_error_survives_pickling():
    with pytest.raises(MemoryError) as caught:
        filled(stack(plain, 3), 1)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
