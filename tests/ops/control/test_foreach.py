import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from tests.graphs import bind, evaluate, finite_differences, gradients, nd

S = mx.sym


def recurrence(F, xs, h, w):
    def step(x, state):
        new = F.tanh(F.dot(state, w) + x)
        return [new * x, F.sum(w)], new

    (ys, sums), last = F.contrib.foreach(step, xs, h)
    return F.sum(ys * ys) + F.sum(last) + F.sum(sums)


def by_hand(xs, h, w):
    total = 0
    for x in xs:
        h = np.tanh(h @ w + x)
        total += ((h * x) ** 2).sum() + w.sum()
    return total + h.sum()


@pytest.fixture
def values(rng):
    return {"xs": rng.normal(size=(4, 2)), "h": rng.normal(size=2), "w": rng.normal(size=(2, 2))}


def symbolic():
    shapes = {"xs": ("T", 0), "h": (0,), "w": (0, 0)}
    return recurrence(S, *(S.var(name, shape=shape) for name, shape in shapes.items()))


def test_gradients_reach_data_states_and_closed_over_values(values, backend):
    net = S.load_json(symbolic().tojson())
    assert_allclose(evaluate(net, **values), by_hand(**values))
    arrays = {name: nd(value) for name, value in values.items()}
    for array in arrays.values():
        array.attach_grad()
    with mx.autograd.record():
        recurrence(mx.nd, **arrays).backward()
    for name, found in gradients(net, **values).items():
        expected = finite_differences(lambda v, n=name: by_hand(**values | {n: v}), values[name])
        assert_allclose(found, expected, atol=1e-7)
        assert_allclose(arrays[name].grad, expected, atol=1e-7)


def test_a_saved_gradient_has_gradients(values, backend):
    net = symbolic()
    for name in ("w", "xs", "h"):
        result = S.load_json(net.gradient(name).tojson())
        expected = finite_differences(
            lambda v, n=name, f=net: evaluate(f, **values | {n: v}).sum(), values[name], 1e-5
        )
        assert_allclose(evaluate(result, **values), expected, rtol=1e-5, atol=1e-6)
        net = S.sin(result)


def test_it_works_under_jit_grad_and_hessian(values):
    def loss(w):
        return recurrence(mx.nd, nd(values["xs"]), nd(values["h"]), w.as_nd_ndarray()).sum()

    w, slope = values["w"], mx.grad(loss)
    assert_allclose(mx.jit(loss)(w), by_hand(**values))
    assert_allclose(slope(w), gradients(symbolic(), **values)["w"])
    assert_allclose(
        mx.hessian(loss)(w)[0, 1], finite_differences(lambda v: slope(v)[0, 1], w), 1e-5
    )


def test_the_body_is_compiled_once_whatever_the_length(values):
    executor = bind(symbolic(), values)
    steps = len(executor._compiled.program.backward_steps)
    values["xs"] = np.ones((5000, 2))
    assert_allclose(executor.forward(xs=values["xs"])[0], by_hand(**values))
    assert len(executor._compiled.program.backward_steps) == steps
    assert executor.interpreted_ops == [] or executor.backend == "interpreter"


def test_shapes_are_formulas_and_weights_are_inferred():
    def step(x, h):
        new = S.FullyConnected(S.concat(x, h), num_hidden=4, name="cell")
        return new, new

    ys, _ = S.contrib.foreach(step, S.var("xs", shape=("T", "B", 3)), S.zeros((mx.Dim("B"), 4)))
    T, B = mx.Dim("T"), mx.Dim("B")
    assert ys.infer_shape()[:2] == ([(T, B, 3), (4, 7), (4,)], [(T, B, 4)])
    assert json.loads(ys.tojson())["nodes"][-1]["op"] == "_foreach"


def test_no_steps_unused_values_and_integer_states(backend):
    def step(x, states):
        return x[0] * 2, [states[0] + 1, x[0]]

    xs, count, last = S.var("xs"), S.var("count"), S.var("last")
    ys, states = S.contrib.foreach(step, [xs, xs], [count, last])
    for steps in (0, 3):
        given = {"xs": np.ones((steps, 2)), "count": np.zeros(1, np.int32), "last": np.zeros(2)}
        results = evaluate(S.Group([ys, *states]), **given)
        assert_array_equal(results[0], np.full((steps, 2), 2))
        assert results[1] == steps
        assert_array_equal(gradients(states[1], **given)["last"], [steps == 0] * 2)


def test_rows_of_a_classic_vector_have_one_element():
    def step(x, _):
        return x + 1, []

    assert S.contrib.foreach(step, S.var("x", shape=(3,)), [])[0].infer_shape()[1] == [(3, 1)]
    assert mx.nd.contrib.foreach(step, mx.nd.ones(3), [])[0].shape == (3, 1)
    assert mx.nd.contrib.foreach(step, mx.np.ones(3), [])[0].shape == (3,)


def test_a_failure_names_the_turn_and_the_node(backend):
    ys, _ = S.contrib.foreach(lambda x, _: (S.linalg.potrf(x, name="c"), []), S.var("x"), [], "f")
    with pytest.raises(mx.LinAlgError, match=r"'f': turn 2: linalg.potrf 'c': .* pivot 1"):
        evaluate(ys, x=np.array([1.0, 1, -1, 1]).reshape(4, 1, 1))


@pytest.mark.parametrize("F", [mx.nd, S])
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda F, x, h: (x, F.concat(h, h, dim=0)), "state"),
        (lambda F, x, h: (x, F.cast(h, "float64")), "state"),
        (lambda F, x, h: (x, [h, h]), "1 states into 2"),
        (lambda F, x, h: x, "must return"),
        (lambda F, x, h: ("1.5", h), "the body's outputs"),
    ],
)
def test_a_bad_body_is_explained(F, step, message):
    with pytest.raises(mx.MXNetError, match=message):
        F.contrib.foreach(lambda x, h: step(F, x, h), F.ones((3, 2)), F.ones(2))[0].eval()


def test_a_tie_inside_a_loop_has_its_gradient(backend):
    def step(x, _):
        w, V = mx.np.linalg.eigh(x)
        return ((V * mx.np.log(w)) @ V.T)[0, 1], []

    slope = mx.grad(lambda xs: mx.nd.contrib.foreach(step, xs, [])[0].sum())
    assert_allclose(slope(np.eye(2)[None])[0], [[0, 0.5], [0.5, 0]], atol=1e-9)
    assert_allclose(slope(np.diag([1.0, 2])[None])[0].sum(), np.log(2))


def test_a_loop_that_could_meet_a_tie_still_runs_natively(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    firsts, _ = mx.sym.contrib.foreach(
        lambda x, _: (mx.sym.linalg.syevd(x)[0], []), mx.sym.var("x"), []
    )
    assert not firsts.simple_bind(mx.cpu(), x=(3, 2, 2)).interpreted_ops


def test_a_tie_inside_a_loop_has_its_gradient_under_autograd_too():
    @mx.jit
    def f(matrices):
        def step(A, _):
            w, V = mx.np.linalg.eigh(A)
            return (V * mx.np.log(w)) @ V.T, []

        return mx.nd.contrib.foreach(step, matrices, [])[0].sum()

    def gradient(A):
        x = mx.np.array(A[None])
        x.attach_grad()
        with mx.autograd.record():
            y = f(x)
        y.backward()
        return x.grad.asnumpy()

    apart = np.diag([1.0, 2.0])
    assert_allclose(gradient(apart), mx.grad(f)(apart[None]))
    assert_allclose(gradient(np.eye(2)), np.ones((1, 2, 2)))


@pytest.mark.parametrize("wrap", [mx.jit, lambda f: f])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_numpy_data_and_numbers_as_states(wrap, dtype):
    data = np.array([1, 2, 3], dtype)

    def f(decay):
        def step(x, state):
            assert x.shape == ()
            return 1.0, (decay * state[0] + x, state[1] + 1)

        return mx.nd.contrib.foreach(step, data, (0.1, 0))

    ones, (total, count) = wrap(f)(mx.np.array(0.5, dtype))
    assert (ones.tolist(), count.item(), total.dtype, ones.dtype) == ([1] * 3, 3, dtype, dtype)
    assert_allclose(total.item(), 4.2625, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("wrap", [mx.jit, lambda f: f])
def test_states_pair_up_by_key(wrap):
    def run(step):
        loop = wrap(lambda x: mx.nd.contrib.foreach(step, x, [{"sum": x[0], "product": x[0]}]))
        return loop(mx.np.array([1, 3, 5]))[1][0]

    last = run(lambda x, s: ([], [{"product": s[0]["product"] * x, "sum": s[0]["sum"] + x}]))
    assert (last["sum"].item(), last["product"].item()) == (10, 15)
    with pytest.raises(mx.MXNetError, match=r"keys \['sum', 'product'\]"):
        run(lambda x, s: ([], [{"sum": x, "other": x}]))
    with pytest.raises(mx.ShapeError, match=r"float32 \(\) into float32 \(1,\)"):
        run(lambda x, s: ([], [{"sum": x, "product": x[None]}]))


def test_a_traced_body_cannot_update_an_array_from_outside():
    def f(xs):
        parameters = [mx.nd.ones(4) for _ in range(4)]
        ys, _ = mx.nd.contrib.foreach(lambda x, _: (mx.nd.BatchNorm(x, *parameters), []), xs, [])
        return ys, parameters

    with mx.autograd.train_mode(), pytest.raises(mx.MXNetError, match="a loop or a branch"):
        mx.jit(f)(mx.nd.ones((2, 3, 4)))
