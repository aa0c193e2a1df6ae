from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import bind, nd

S = mx.sym
x, y = S.var("x"), S.var("y")
ONES = np.ones((2, 2))


def dense(shape):
    return S.FullyConnected(S.var("x", shape=shape), num_hidden=2, no_bias=True, name="fc")


def test_each_argument_has_its_own_req(backend):
    values = {"x": 2 * ONES, "y": 3 * ONES, "z": ONES}
    executor = bind(x * y + S.var("z"), values, {"x": "add", "y": "write"}, start=10)
    executor.forward(is_train=False)
    executor.backward()
    executor.backward(nd(2 * ONES))
    assert_array_equal(executor.grad_arrays, [19 * ONES, 4 * ONES, 10 * ONES])


def test_a_missing_head_gradient_is_ones(backend):
    executor = bind(S.Group([x * 2, S.square(x, name="s")]), {"x": ONES})
    executor.forward()
    for heads, total in [([nd(5 * ONES)], 12), (None, 4), ({"s_output": 3 * ONES}, 8)]:
        executor.backward(heads)
        assert_array_equal(executor.grad_dict["x"], total * ONES)


def test_outputs_may_be_arguments_or_repeats(backend):
    doubled = x * 2
    executor = bind(S.Group([x, doubled, doubled, doubled.T]), {"x": np.triu(ONES)})
    assert_array_equal(executor.forward()[3], 2 * np.tril(ONES))
    executor.backward()
    assert_array_equal(executor.grad_dict["x"], 7 * ONES)


def test_unused_and_integer_arguments_get_zeros(backend):
    executor = (S.BlockGrad(x) + S.cast(y, "float32")).simple_bind(type_dict={"y": "int32"}, x=(2,))
    for grad in executor.grad_arrays:
        grad[:] = 7
    executor.forward()
    executor.backward()
    assert_array_equal(executor.grad_arrays, np.zeros((2, 2)))


def test_arrays_may_be_strided_shared_or_their_own_gradient(backend):
    wide = mx.np.array(np.arange(8.0).reshape(2, 4))
    part, value = wide[:, ::2], np.array([[0.0, 2], [4, 6]])
    executor = S.dot(x, y).bind(mx.cpu(), [part, part], [wide[:, 1::2], None])
    assert_array_equal(executor.forward()[0], value @ value)
    executor.backward()
    assert_array_equal(wide.asnumpy()[:, 1::2], ONES @ value.T)

    a, b = nd(value), nd(value + 1)
    executor = S.dot(x, y).bind(mx.cpu(), [a, b], [a, b])
    executor.forward()
    executor.backward()
    assert_array_equal([a, b], [ONES @ (value + 1).T, value.T @ ONES])


def test_named_sizes_follow_the_data_and_weights_stay(backend):
    executor = (dense(("N", 3)) / mx.Dim("N")).simple_bind(mx.cpu(), x=(4, 3))
    weight = executor.arg_dict["fc_weight"]
    weight[:] = 2
    for rows in (4, 1, 9):
        assert_allclose(executor.forward(x=np.ones((rows, 3)))[0], np.full((rows, 2), 6 / rows))
        executor.backward()
        assert executor.grad_dict["x"].shape == (rows, 3)
        assert_allclose(executor.grad_dict["fc_weight"], np.ones((2, 3)), rtol=1e-6)
    assert executor.arg_dict["fc_weight"] is weight
    with pytest.raises(mx.ShapeError, match=r"\(N, 3\)"):
        executor.forward(x=np.ones((4, 5)))
    assert executor.forward()[0].shape == (9, 2)


def test_sizes_may_be_named_or_given_in_simple_bind():
    executor = dense(None).simple_bind(mx.cpu(), x=("N", 3))
    assert executor.forward(x=np.ones((7, 3)))[0].shape == (7, 2)
    assert dense(("N", 3)).simple_bind(N=5).outputs[0].shape == (5, 2)
    with pytest.raises(mx.ShapeError, match=r"'x' \(\(N, 3\)\)"):
        dense(("N", 3)).simple_bind()
    with pytest.raises(mx.ShapeError, match="nothing gives a value to K"):
        S.eye("K").simple_bind()


def test_all_arguments_that_share_a_size_must_change_together():
    a, b = (S.var(name, shape=("N",)) for name in "ab")
    executor = (a + b).simple_bind(N=2)
    with pytest.raises(mx.ShapeError, match="'b'"):
        executor.forward(a=np.ones(3))
    assert_array_equal(executor.forward(a=np.ones(3), b=np.ones(3))[0], [2, 2, 2])


def test_reshape_shares_weights(backend):
    first = dense(None).simple_bind(mx.cpu(), x=(4, 3))
    with pytest.raises(mx.ShapeError, match="allow_up_sizing"):
        first.reshape(x=(9, 3))
    with pytest.raises(mx.ShapeError, match="partial_shaping"):
        first.reshape(x=(4, 2))
    second = first.reshape(allow_up_sizing=True, x=(9, 3))
    first.arg_dict["fc_weight"][:] = 2
    assert_array_equal(second.forward(x=np.ones((9, 3)))[0], np.full((9, 2), 6))
    assert first.reshape(True, x=(4, 2)).arg_dict["fc_weight"].shape == (2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: (x + y).bind(mx.cpu(), {"x": nd(ONES)}), "no array for 'y'"),
        (lambda: x.bind(mx.cpu(), [ONES]), "'x' must be an NDArray"),
        (lambda: x.bind("cpu", [nd(ONES)]), "must be a Context"),
        (lambda: x.bind(mx.cpu(), [nd(ONES)], [nd(ONES[0])]), "its gradient"),
        (lambda: x.bind(mx.cpu(), [nd(ONES)], [mx.nd.ones((2, 2))]), "its gradient float32"),
        (lambda: x.bind(mx.cpu(), [nd(ONES)], grad_req="plus"), "'plus'"),
        (lambda: x.simple_bind(z=(2,)), "no argument 'z'"),
        (lambda: x.simple_bind(x=(2**40, 2**40)), "does not fit"),
        (lambda: bind(x, {"x": ONES}).backward(), "needs a forward pass"),
        (lambda: bind(x, {"x": ONES}).forward(x=ONES[0]), "name the sizes"),
        (lambda: bind(x, {"x": ONES}).forward(z=ONES), "no argument 'z'"),
        (lambda: bind(x, {"x": ONES}).forward(x=1j * ONES), "complex128"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_the_back_end_is_chosen_by_the_environment(monkeypatch):
    monkeypatch.delenv("GRAPHLAB_BACKEND", raising=False)
    assert bind(S.exp(x), {"x": ONES}).backend == "native"
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    assert bind(S.exp(x), {"x": ONES}, "null").interpreted_ops == ["exp"]
    monkeypatch.setenv("GRAPHLAB_BACKEND", "fast")
    with pytest.raises(ValueError, match="GRAPHLAB_BACKEND"):
        bind(x, {"x": ONES})


def test_a_missing_gpu_is_reported():
    with pytest.raises(mx.MXNetError, match="CuPy"):
        x.simple_bind(mx.gpu(99), x=(2,))


def test_executors_run_side_by_side_in_threads():
    def work(k):
        executor = bind(S.sum(S.tanh(x * k)), {"x": np.ones((300, 300))})
        return [executor.forward()[0].item() for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(work, range(2, 10)))
    assert_allclose(totals, [[90_000 * np.tanh(k)] * 5 for k in range(2, 10)])


def test_a_deep_chain_needs_no_recursion(backend):
    net = x
    for _ in range(1500):
        net = net * 1.001 + 0.001
    executor = bind(S.load_json(net.tojson()), {"x": np.ones(2)})
    assert_allclose(executor.forward()[0], 2 * 1.001**1500 - 1)
    executor.backward()
    assert_allclose(executor.grad_dict["x"], 1.001**1500)


def test_it_describes_itself():
    executor = bind(S.exp(x, name="e"), {"x": ONES})
    assert isinstance(executor, mx.executor.Executor)
    assert executor.debug_str().splitlines()[:2] == ["exp 'e'", "the gradient of exp 'e'"]


def test_simple_bind_takes_a_size_that_only_a_loop_names():
    def step(row, _):
        return mx.sym.sum(mx.sym.broadcast_to(row, shape=("M",))), []

    loop, _ = mx.sym.contrib.foreach(step, mx.sym.var("rows"), [])
    (sums,) = loop.simple_bind(rows=(2, 1), M=3).forward(rows=np.ones((2, 1)))
    assert_array_equal(sums, [[3], [3]])


def test_backward_refuses_a_change_only_to_what_it_reads(backend):
    x, a, b = map(mx.sym.var, "xab")
    executor = (mx.sym.exp(x) * a + b).simple_bind(mx.cpu(), {"x": "write"}, x=(2,), a=(2,), b=(2,))
    executor.forward(is_train=True, a=np.full(2, 3.0))
    executor.arg_dict["b"][:] = executor.outputs[0][:] = 7
    executor.backward()
    assert executor.grad_dict["x"].asnumpy().tolist() == [3, 3]
    executor.arg_dict["a"][:] = 10
    with pytest.raises(mx.MXNetError, match="the argument 'a', which has changed"):
        executor.backward()

    executor = mx.sym.exp(x, name="e").simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True)[0][:] = 5
    with pytest.raises(mx.MXNetError, match="the output 'e_output'"):
        executor.backward()


def test_a_size_that_was_seen_before_is_not_compiled_again(backend):
    executor = mx.sym.tanh(mx.sym.var("x", shape=("N",)) * 2).simple_bind(mx.cpu(), N=2)
    programs, outputs = [], []
    for size in (2, 3, 2):
        outputs += executor.forward(x=np.full(size, len(outputs) / 2))
        programs.append(executor._compiled.program)
    assert programs[0] is programs[2] is not programs[1]
    np.testing.assert_allclose([y.asnumpy()[0] for y in outputs], np.tanh([0, 1, 2]), rtol=1e-6)
