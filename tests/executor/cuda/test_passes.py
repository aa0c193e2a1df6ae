import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.errors import DeviceError, LinAlgError
from graphlab.executor.small.merge import Merged

S = mx.sym
A, x = S.var("A"), S.var("x")


def likelihood(A, x):
    factor = S.linalg.potrf(A)
    return S.sum(S.tanh(S.linalg.trsm(factor, x))) + S.sum(S.linalg.sumlogdiag(factor))


def problem(rng, batch, n):
    X = rng.normal(size=(*batch, n, n))
    return {"A": X @ X.mT + np.eye(n), "x": rng.normal(size=(*batch, n, 1))}


def filtered(turns):
    def step(row, states):
        (P,) = states
        return likelihood(P, row), [P * 0.5 + S.linalg.syrk(row) + A * S.sum(row) ** 2]

    return S.contrib.foreach(step, x, [A])[0]


def steps_of(executor):
    program = executor._compiled.program
    return program.forward_steps + program.backward_steps


def message(symbol, ctx, values):
    executor = symbol.bind(ctx, {name: mx.nd.array(v, ctx, v.dtype) for name, v in values.items()})
    for _ in range(2):  # the second run has graphs
        with pytest.raises(LinAlgError) as caught:
            executor.forward()
    return str(caught.value)


def test_a_pass_is_one_graph_and_never_waits(counted, compare, rng):
    net = S.FullyConnected(
        S.relu(S.FullyConnected(x, A, num_hidden=6, no_bias=True)), A, num_hidden=6, no_bias=True
    )
    executor = compare(S.log_softmax(net), {"x": rng.normal(size=(5, 6)), "A": np.eye(6)})
    with counted(graphs=2, launches=0, gemm=0, waits=0):
        executor.forward(is_train=True)
        executor.backward()


def test_a_pass_that_can_fail_waits_once(counted, compare, rng):
    executor = compare(likelihood(A, x) + likelihood(A * 2, x), problem(rng, (), 5))
    with counted(potrf=2, waits=1):
        executor.forward(is_train=True)


def test_it_runs_without_graphs_if_cuda_refuses_them(simulation, compare, rng):
    with simulation.changed(captures=False):
        compare(likelihood(A, x), problem(rng, (), 5), runs=3)
    assert not simulation.counts["graphs"]


@pytest.mark.parametrize(("batch", "n"), [((), 5), ((2, 20), 3), ((2, 20), 14)])
def test_a_failure_is_the_one_that_the_cpu_reports(gpu, rng, batch, n):
    values = problem(rng, batch, n)
    values["A"][(*[1] * len(batch), 2, 2)] = -1
    symbol = likelihood(A, x)
    assert message(symbol, gpu, values) == message(symbol, mx.cpu(), values)


@pytest.mark.parametrize("batch", [2, 40])
def test_a_repair_does_not_add_twice(compare, rng, batch):
    matrices = rng.normal(size=(batch, 3, 3))
    matrices[1, 1] = 0
    compare(S.linalg.det(S.sin(A)), {"A": matrices}, "add")


def test_a_repair_finds_the_values_that_later_steps_have_overwritten(compare, rng):
    matrices = rng.normal(size=(2, 3, 3))
    matrices[1, 1] = 0
    after_cupy = S.cumsum(A, axis=2)
    compare(S.sum(S.linalg.det(S.sin(after_cupy)) + 1), {"A": matrices}, "null")


def test_small_matrices_get_a_thread_each(compare, rng):
    U, s, V = S.linalg.gesvd(A * A)
    executor = compare(likelihood(A, x) + S.sum(U * V * U) + S.sum(s), problem(rng, (45,), 3))
    assert any(isinstance(step, Merged) for step in steps_of(executor))


def test_larger_ones_go_to_the_libraries(compare, rng):
    executor = compare(likelihood(A, x), problem(rng, (40,), 14), "null")
    assert not any(isinstance(step, Merged) for step in steps_of(executor))


@pytest.mark.parametrize(("turns", "n"), [(40, 2), (3, 5)])
def test_scans_agree(compare, rng, turns, n):
    compare(filtered(turns), {"A": np.eye(n), "x": rng.normal(size=(turns, n, 1))}, "add")


def test_a_scan_over_small_matrices_is_one_kernel(simulation, compare, rng):
    executor = compare(filtered(40), {"A": np.eye(2), "x": rng.normal(size=(40, 2, 1))}, "add")
    simulation.counts.clear()
    executor.forward(is_train=True)
    executor.backward()
    assert simulation.counts["kernels"] < 40


def test_a_failure_in_a_scan_names_its_turn(gpu):
    symbol = S.contrib.foreach(lambda row, _: (S.linalg.potrf(row * 2), []), A, [])[0]
    values = {"A": np.zeros((40, 2, 2)) + np.eye(2)}
    values["A"][33] *= -1
    assert "turn 33" in message(symbol, gpu, values) == message(symbol, mx.cpu(), values)


def test_a_convolution_with_pooling(compare, rng):
    features = S.Convolution(x, A, kernel=(3, 3), pad=(1, 1), num_filter=2, no_bias=True)
    pooled = S.Pooling(S.relu(features), kernel=(2, 2), stride=(2, 2), pool_type="max")
    compare(pooled, {"x": rng.normal(size=(2, 3, 4, 6)), "A": rng.normal(size=(2, 3, 3, 3))})


def test_the_interpreter_runs_a_scan_on_cupy(gpu, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    sums = S.contrib.foreach(lambda row, total: [row + total] * 2, x, A)[0]
    executor = sums.bind(gpu, {"x": mx.nd.array([[1], [2]], gpu), "A": mx.nd.array([4], gpu)})
    assert executor.forward()[0].asnumpy().tolist() == [[5], [7]]


def test_gradients_at_ties(compare):
    U, w = S.linalg.syevd(A)
    compare(S.dot(U.T * S.log(w).reshape((1, 3)), U), {"A": np.eye(3) * 2})


def test_a_second_derivative_at_a_tie_in_a_loop(gpu):
    def root(a, _):
        w, v = mx.np.linalg.eigh(a)
        return (v * mx.np.sqrt(w)) @ v.T, None

    def corner(t):
        return mx.scan(root, mx.np.eye(2, dtype="float64", ctx=gpu) + t, length=2)[0][0, 1]

    curvature = mx.grad(mx.grad(corner))(mx.np.array(0, "float64", gpu))
    assert curvature.context == gpu
    assert_allclose(curvature.item(), -3 / 8)  # the corner is ((1 + 2 t)^(1/4) - 1) / 2


def test_jit_and_autograd(gpu, rng):
    def loss(A):
        return mx.np.linalg.slogdet(A @ A.T)[1]

    value = rng.normal(size=(3, 3))
    array = mx.np.array(value, "float64", gpu)
    array.attach_grad()
    with mx.autograd.record():
        result = loss(array)
    result.backward()
    for gradient in (array.grad, mx.jit(mx.grad(loss))(array)):
        assert gradient.context == gpu
        assert_allclose(gradient.asnumpy(), 2 * np.linalg.inv(value).T)


@pytest.mark.parametrize("number", [0, 1])
def test_a_module_learns_what_it_learns_on_the_cpu(gpu, rng, number):
    if number >= mx.context.num_gpus():
        pytest.skip("needs two GPUs")
    data, labels = rng.normal(size=(16, 4)).astype("float32"), rng.integers(3, size=16)
    hidden = S.BatchNorm(S.FullyConnected(S.var("data"), num_hidden=3, name="dense"), name="norm")
    weights = []
    for ctx in (mx.gpu(number), mx.cpu()):
        mx.random.seed(0)
        module = mx.mod.Module(S.SoftmaxOutput(hidden, name="softmax"), context=ctx)
        module.fit(mx.io.NDArrayIter(data, labels, 8), num_epoch=2)
        weights.append(module.get_params()[0]["dense_weight"].asnumpy())
    assert_allclose(*weights, atol=1e-5)


def test_another_thread_can_run_an_executor(gpu):
    executor = (x * 2).bind(gpu, [mx.nd.array([1, 2], gpu)])
    thread = threading.Thread(target=executor.forward)
    thread.start()
    thread.join()
    assert executor.outputs[0].asnumpy().tolist() == [2, 4]


def test_devices_are_not_mixed(gpu):
    here, there = mx.nd.ones(2), mx.nd.array([1, 2], gpu)
    with pytest.raises(DeviceError, match=r"cpu\(0\) and gpu\(0\) are mixed"):
        there + here
    with pytest.raises(DeviceError, match="mixed"):
        (x * 2).bind(gpu, [here])
    assert (there.as_in_context(mx.cpu()) + here).asnumpy().tolist() == [2, 3]


def test_recomputation_gives_the_same_gradients(gpu, rng):
    net, weight = mx.sym.var("x"), mx.sym.var("w")
    for _ in range(12):
        net = mx.sym.tanh(mx.sym.dot(net, weight))
    whole = net.simple_bind(gpu, x=(16, 4), w=(4, 4))
    limit = whole.memory_plan.arena_bytes * 2 // 3
    lean = net.simple_bind(gpu, x=(16, 4), w=(4, 4), memory_limit=limit)
    assert lean.memory_plan.arena_bytes <= limit
    values = {"x": rng.normal(size=(16, 4)), "w": rng.normal(size=(4, 4)) / 2}
    for executor in (whole, lean):
        executor.forward(is_train=True, **values)
        executor.backward()
    for got, want in zip(lean.grad_arrays, whole.grad_arrays, strict=True):
        np.testing.assert_array_equal(got.asnumpy(), want.asnumpy())


def test_loops_and_branches_under_transformations(gpu):
    def root(a):
        def newton():
            return mx.while_loop(lambda x: abs(x * x - a) > 1e-9, lambda x: (x + a / x) / 2, a)

        return mx.scan(lambda c, _: (c + mx.cond(a > 0, newton, lambda: a), None), 0, length=2)[0]

    a = mx.np.array([4, -1], "float64", gpu)
    slopes, curvature = mx.vmap(mx.grad(root))(a), mx.grad(mx.grad(root))(a[0])
    assert slopes.context == gpu
    assert_allclose([*slopes.asnumpy(), curvature.item()], [1 / 2, 2, -1 / 16], rtol=1e-6)
