"""MXNet's contrib.cond and contrib.while_loop."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx

S = mx.sym
X, W = np.array([1.0, 2.0], "float32"), np.array([2.0, 1.5], "float32")
SAVED_BY_MXNET = Path(__file__).parents[2] / "data" / "mxnet-control-flow.json"


def model(F, x, w):
    """Multiplies by w until the sum passes 20, and then takes one of two ways."""

    def step(y, count):
        return [y * y], [y * w, count + 1]

    start = [x, F.zeros_like(F.sum(x))]
    (squares,), (y, count) = F.contrib.while_loop(lambda y, _: F.sum(y) < 20, step, start, 6)
    last = F.contrib.cond(count > 3, lambda: y * w, lambda: F.sqrt(y))
    return F.sum(squares) + F.sum(last)


def unrolled(x, w):
    return sum(((x * w**k) ** 2).sum() for k in range(4)) + (x * w**5).sum()


EXPECTED = mx.value_and_grad(unrolled, (0, 1))(X, W)


def check(symbol, ctx=None):
    executor = symbol.simple_bind(ctx, x=(2,), w=(2,))
    assert_allclose(executor.forward(True, x=X, w=W)[0].asnumpy(), [EXPECTED[0]], 1e-6)
    executor.backward(mx.nd.ones(1, ctx))
    assert_allclose([executor.grad_dict[name].asnumpy() for name in "xw"], EXPECTED[1], 1e-6)


def test_symbols_run_and_have_gradients(backend, ctx):
    check(S.load_json(model(S, S.var("x"), S.var("w")).tojson()), ctx)


def test_files_are_mxnets():
    theirs = S.load(str(SAVED_BY_MXNET))
    check(theirs)

    def outline(symbol):
        nodes = [node for node in json.loads(symbol.tojson())["nodes"] if "subgraphs" in node]
        return [(node["op"], len(node["subgraphs"]), sorted(node["attrs"])) for node in nodes]

    assert outline(model(S, S.var("x"), S.var("w"))) == outline(theirs)


def test_arrays_run_eagerly_and_traced():
    x, w = mx.nd.array(X), mx.nd.array(W)
    w.attach_grad()
    with mx.autograd.record():
        loss = model(mx.nd, x, w)
    loss.backward()
    assert_allclose(w.grad.asnumpy(), EXPECTED[1][1], 1e-6)
    value, slope = mx.value_and_grad(lambda w: model(mx.nd, x, w))(w.copy())
    assert_allclose([*value.asnumpy(), *slope.asnumpy()], [EXPECTED[0], *EXPECTED[1][1]], 1e-6)


@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit])
def test_stacks_are_padded_and_the_limit_holds(wrap):
    def count(x, limit, *, stacks):
        def step(i):
            return (i if stacks else None), [i + 1]

        return mx.nd.contrib.while_loop(lambda i: i < 4, step, x, limit)

    one = mx.nd.ones(1)
    rows, last = wrap(count)(one, 5, stacks=True)
    assert (rows.asnumpy().tolist(), last.asscalar()) == ([[1], [2], [3], [0], [0]], 4)
    lasts = [wrap(count)(one, limit, stacks=False)[1].asscalar() for limit in (0, 2, 10**12)]
    assert lasts == [1, 3, 4]


def test_sizes_stay_named_and_weights_are_inferred():
    x = S.var("x", shape=("B", 4))

    def step(h):
        new = S.FullyConnected(h, num_hidden=4, name="fc")
        return new, [new]

    rows, (h,) = S.contrib.while_loop(lambda h: S.sum(h) < 1, step, [x], max_iterations=7)
    y = S.contrib.cond(S.sum(h), lambda: S.FullyConnected(h, num_hidden=4, name="top"), lambda: x)
    both, B = S.Group([rows, y]), mx.Dim("B")
    shapes, outputs, _ = both.infer_shape()
    assert outputs == [(7, B, 4), (B, 4)]
    assert dict(zip(both.list_arguments(), shapes, strict=True))["top_weight"] == (4, 4)
    cost = both.cost()
    assert cost.parameters == 40 and cost.evaluate(B=1).flops >= 8 * 2 * 4 * 4


def test_a_saved_gradient_has_gradients():
    x = S.var("x", shape=("N",))
    _, (y,) = S.contrib.while_loop(lambda y: S.sum(y) < 10, lambda y: ([], [y * x]), [x], 10**9)
    y = S.contrib.cond(S.sum(y) > 0, lambda: y * x, lambda: y)  # x^5
    second = S.load_json(S.load_json(y.gradient(["x"]).tojson()).gradient(["x"]).tojson())
    assert_allclose(second.eval(x=mx.nd.array([2], dtype="float64"))[0].asnumpy(), [160])


def test_an_arm_keeps_ops_on_values_from_outside():
    A = S.var("A")
    y = S.contrib.cond(S.sum(A) > 0, lambda: S.linalg.potrf(A), lambda: A)
    assert_array_equal(y.eval(A=-mx.nd.eye(2))[0].asnumpy(), -np.eye(2))


def test_draws_are_fresh_and_follow_the_mode():
    def step(i):
        noise = S.contrib.cond(i, lambda: S.random.uniform(shape=2), lambda: S.zeros(2))
        return [noise, S.Dropout(S.ones(50))], [i + 1]

    stacks, _ = S.contrib.while_loop(lambda i: i < 9, step, [S.ones(1)], max_iterations=4)
    executor = S.Group(stacks).bind(mx.cpu(), {})
    noise, kept = (y.asnumpy() for y in executor.forward(is_train=True))
    assert len(np.unique(noise)) == 8 and len(np.unique(kept, axis=0)) == 4
    assert_array_equal(executor.forward()[1].asnumpy(), np.ones((4, 50)))


def test_drawings_open_every_subgraph(tmp_path):
    symbol = model(S, S.var("x", shape=(2,)), S.var("w"))
    mx.viz.export(symbol, tmp_path / "graph.mmd")
    text = (tmp_path / "graph.mmd").read_text(encoding="utf-8")
    assert all(f'["{title}"]' in text for title in ("6 steps at most", "then", "else"))
    assert "sqrt" in text


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: S.contrib.cond(S.sum(x), lambda: x, lambda: S.sum(x)), "output 0 .* both arms"),
        (lambda x: S.contrib.cond(S.sum(x), lambda: x, lambda: x.astype("int32")), "one arm"),
        (lambda x: S.contrib.cond(x, lambda: x, lambda: x), "one number"),
        (lambda x: S.contrib.cond(x, lambda: [x, x], lambda: x), "then_func has 2 outputs"),
        (lambda x: S.contrib.while_loop(S.sum, lambda y: ([], [y]), [x]), "max_iterations"),
        (lambda x: S.contrib.while_loop(S.sum, lambda y: (y, [y.sum()]), [x], 2)[0], "state 0"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(mx.MXNetError, match=message):
        build(S.var("x", dtype="float32")).simple_bind(x=(2,))
