import numpy as np
import pytest

import graphlab as mx
from graphlab.cli.demo.model import HYPERPARAMETERS, build
from graphlab.cli.reference import all_ops
from graphlab.ir.lowering import LibraryCall
from graphlab.symbol.binding import read_bytes
from tests.graphs import random_graph

S = mx.sym
B, M, N = map(mx.Dim, "BMN")
MARGIN = 0.05


def perceptron():
    hidden = S.tanh(S.FullyConnected(S.var("data"), num_hidden=64, name="fc1"), name="act")
    return S.FullyConnected(hidden, num_hidden=10, name="fc2")


def test_a_perceptron_matches_hand_counts():
    cost = perceptron().cost(data=("N", 100))
    first, second = 2 * N * 100 * 64, 2 * N * 64 * 10
    assert cost.parameters == 101 * 64 + 65 * 10
    assert cost.node_flops == {"fc1": first + 64 * N, "act": 64 * N, "fc2": second + 10 * N}
    assert cost.flops == first + second + 138 * N
    assert cost.peak_bytes == 4 * (64 + 10) * N  # the second product, before its bias
    assert cost.total_bytes == 4 * (cost.parameters + (100 + 64 + 10 + 10) * N)

    # No gradient for the data; a sum for each bias; and grad times the slope of tanh.
    backward = first + 2 * second + (64 + 10) * N + 2 * 64 * N
    assert perceptron().cost(is_train=True, data=("N", 100)).flops == cost.flops + backward
    everything = perceptron().cost(is_train=True, grad_req="write", data=("N", 100))
    assert everything.flops == cost.flops + backward + first
    assert everything.parameters == cost.parameters


@pytest.mark.parametrize(
    ("function", "shapes", "flops"),
    [
        (S.dot, [(M, N), (N, 5)], 10 * M * N),
        (S.batch_dot, [(B, M, N), (B, N, N)], 2 * B * M * N**2),
        (S.linalg.gemm, [(M, N), (N, M), (M, M)], 2 * M**2 * N + M**2),
        (S.linalg.potrf, [(B, N, N)], B * N**3 / 3),
        (S.linalg.potri, [(N, N)], 2 * N**3 / 3),
        (S.linalg.trsm, [(N, N), (N, M)], N**2 * M),
        (lambda A, X: S.linalg.trmm(A, X, rightside=True), [(N, N), (M, N)], N**2 * M),
        (S.linalg.syrk, [(N, M)], N**2 * M),
        (S.linalg.det, [(N, N)], 2 * N**3 / 3),
        (S.linalg.geqrf, [(6, 3)], 2 * 6 * 3**2 - 2 * 3**3 // 3),
        (S.linalg.syevd, [(B, 4, 4)], 9 * 64 * B),
        (lambda x: S.sum(x.T * 2), [(M, N)], 2 * M * N),
        (lambda x: S.exp(x) + S.exp(x), [(N,)], 2 * N),
        (lambda x: S.concat(x, x, dim=0).astype("float64"), [(N, 2)], 0),
    ],
)
def test_flops_match_hand_counts(function, shapes, flops):
    symbol = function(*(S.var(f"x{i}", shape=shape) for i, shape in enumerate(shapes)))
    cost = symbol.cost()
    assert cost.flops == flops
    sizes = {name: {"B": 2, "M": 6, "N": 9}[name] for name in cost.names}
    assert symbol.cost(**sizes).flops == cost.evaluate(**sizes).flops


def test_a_loop_counts_its_body_once_for_each_turn():
    x, start, W = S.var("x", shape=("N", 1, 8)), S.var("h", shape=(1, 8)), S.var("W", shape=(8, 8))
    _, last = S.contrib.foreach(lambda row, h: ([], S.dot(h, W) + row), x, start)
    assert last.cost().flops == (2 * 64 + 8) * N


def test_every_library_call_counts_its_flops():
    calls = [op for op in all_ops() if isinstance(op.lowering, LibraryCall)]
    own = [op for op in calls if op.definition.__module__.startswith("graphlab.")]
    assert len(own) > 10
    assert [op.name for op in own if op.work.flops is None] == []


def test_a_gaussian_process_is_cubic_in_time_and_quadratic_in_memory():
    loss, _ = build()
    inference, training = loss.cost(), loss.cost(is_train=True)
    assert inference.parameters == len(HYPERPARAMETERS)
    assert inference.flops.evaluate(N=10**6) == pytest.approx(1e18 / 3, rel=1e-3)
    assert inference.peak_bytes.evaluate(N=10**6) == pytest.approx(8e12, rel=1e-3)
    assert training.flops.evaluate(N=2e6) / training.flops.evaluate(N=1e6) == pytest.approx(8, 1e-3)
    beyond_any_machine = loss.cost(is_train=True, N=10**7)
    assert beyond_any_machine.peak_bytes == pytest.approx(training.peak_bytes.evaluate(N=1e7), 1e-3)


def _spectral(function, shape):
    return S.sum(function(S.var("A", shape=shape))[0] ** 3)


def _recurrence():
    def step(row, state):
        return row, S.tanh(S.dot(state, S.var("W", shape=(64, 64))) + row)

    return S.contrib.foreach(step, S.var("x", shape=(N, B, 64)), S.var("start", shape=(B, 64)))[1]


def _exponential():
    return S.np.linalg.expm(S.var("A", shape=(N, N)).as_np_ndarray()).as_nd_ndarray()


MODELS = {
    "recurrence": (_recurrence, [{"B": 300, "N": 50}]),
    "expm": (_exponential, [{"N": 200}]),
    "process": (lambda: build()[0], [{"N": 100}, {"N": 300}]),
    "perceptron": (lambda: perceptron()(data=S.var("x", shape=("N", 100))), [{"N": 300}]),
    "eigh": (lambda: _spectral(S.linalg.syevd, (B, N, N)), [{"B": 1, "N": 200}, {"B": 9, "N": 60}]),
    "svd": (lambda: _spectral(S.linalg.gesvd, (M, N)), [{"M": 90, "N": 400}, {"M": 300, "N": 99}]),
}


@pytest.mark.parametrize("is_train", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_peak_bytes_match_real_plans(model, is_train, backend):
    make, points = MODELS[model]
    symbol = make()
    formula = symbol.cost(is_train=is_train, grad_req="write")
    for sizes in points:
        executor = symbol.simple_bind(grad_req="write" if is_train else "null", **sizes)
        real = pytest.approx(executor.memory_plan.lower_bound_bytes, rel=MARGIN)
        assert formula.evaluate(**sizes).peak_bytes == real
        assert symbol.cost(is_train=is_train, grad_req="write", **sizes).peak_bytes == real


@pytest.mark.parametrize("seed", range(12))
def test_peak_bytes_are_exact_for_numbers_on_the_interpreter(seed, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    symbol, _ = random_graph(seed)
    req = ("write", "add")[seed % 2]
    real = symbol.simple_bind(grad_req=req).memory_plan.lower_bound_bytes
    assert symbol.cost(is_train=True, grad_req=req).peak_bytes == real


@pytest.mark.parametrize("batch", [20_000, N])
def test_peak_bytes_know_of_merged_kernels(backend, batch):
    A = S.var("A", shape=(batch, 4, 4))
    symbol = S.sum(S.linalg.sumlogdiag(S.linalg.potrf(S.linalg.syrk(A) + S.eye(4))))
    real = symbol.simple_bind(A=(20_000, 4, 4)).memory_plan.lower_bound_bytes
    cost = symbol.cost(is_train=True, grad_req="write").evaluate(
        **{"N": 20_000} if batch is N else {}
    )
    assert cost.peak_bytes == pytest.approx(real, MARGIN)


def test_a_rounded_size_errs_on_the_safe_side():
    # 2*(N//2) is not N for every N, so the formula forgoes an update in place.
    symbol = S.exp(S.var("x", shape=(N,))).reshape((-1, 2)).T.sum(0)
    real = symbol.simple_bind(N=40_000).memory_plan.lower_bound_bytes
    assert real <= symbol.cost(is_train=True).peak_bytes.evaluate(N=40_000) <= 2 * real
    assert symbol.cost(is_train=True, N=40_000).peak_bytes == real


def test_dtypes_scale_memory():
    single = perceptron().cost(data=("N", 100))
    double = perceptron().cost(data=("N", 100), type_dict={"data": np.float64})
    assert (double.peak_bytes, double.flops) == (2 * single.peak_bytes, single.flops)


def test_which_arguments_are_parameters():
    shared = S.var("shared")
    first = S.FullyConnected(S.var("x", shape=(2, 3)), shared, num_hidden=3, no_bias=True)
    net = S.FullyConnected(first, shared, num_hidden=3, no_bias=True) - S.var("y_label")
    assert net.cost().parameters == net.cost(shared=(3, 3)).parameters == 9
    assert perceptron().cost(data=("N", "D")).parameters == 64 * mx.Dim("D") + 64 + 650
    product = S.dot(S.var("X", shape=("N", "M")), S.var("w", shape=("M", 1)))
    assert product.cost(grad_req={"w": "write"}).parameters == M


def test_the_largest_size_that_fits():
    cost = S.linalg.potrf(S.var("K", shape=("B", "N", "N"))).cost()
    assert cost.total_bytes == 8 * B * N**2
    assert cost.largest("N", 8 * 100**2, B=1) == 100
    assert cost.largest("N", 8 * 100**2 - 1, B=1) == 99
    assert cost.largest("B", "1MiB", N=32) == 128
    assert cost.largest("N", 7, B=1) == 0
    with pytest.raises(mx.MXNetError, match="depends on B"):
        cost.largest("N", "1GB")
    with pytest.raises(mx.MXNetError, match="'Q'"):
        cost.largest("Q", "1GB")


def test_amounts_of_memory():
    amounts = [12, 8e9, "12", "12B", "2kB", "1.5 GiB", "3M"]
    assert list(map(read_bytes, amounts)) == [12, 8 * 10**9, 12, 12, 2000, 3 * 2**29, 3 * 10**6]
    for bad in (-1, float("nan"), "lots", "1,5GB", None):
        with pytest.raises(mx.MXNetError, match="memory must be"):
            read_bytes(bad)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "needs the shape of 'data'"),
        ({"dta": (1, 2)}, "no argument 'dta'"),
        ({"data": ("N", 3), "N": -1}, "whole number"),
        ({"data": ("N", 3), "fc1_weight": (64, 4)}, "fc1"),
    ],
)
def test_bad_shapes(given, message):
    with pytest.raises(mx.MXNetError, match=message):
        perceptron().cost(**given)


def test_sizes_are_not_comparable_afterwards():
    perceptron().cost(data=("N", 100))
    with pytest.raises(mx.ShapeError, match="cannot be compared"):
        max(N, 3)
