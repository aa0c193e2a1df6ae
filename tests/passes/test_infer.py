import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphlab as mx

S, N, M = mx.sym, mx.Dim("N"), mx.Dim("M")
x, y = S.var("x"), S.var("y")


def arguments(symbol, **shapes):
    return dict(zip(symbol.list_arguments(), symbol.infer_shape_partial(**shapes)[0], strict=True))


def output(symbol, **shapes):
    return symbol.infer_shape_partial(**shapes)[1][0]


def with_output(symbol, shape):
    return S.elemwise_add(symbol, S.var("known", shape=shape))


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        (S.concat(x, y, dim=0), (N + M, 3)),
        (x.reshape((-1,)), (3 * N,)),
        (x.reshape((-1, 6)), (N // 2, 6)),
        (S.slice_axis(x, axis=0, begin=1, end=None), (N - 1, 3)),
        (S.slice(x, begin=(2,), end=(None,)), (N - 2, 3)),
        (S.slice(S.concat(x, y, dim=0), begin=(N,), end=(N + M,)), (M, 3)),
        (S.split(x, num_outputs=2, axis=0)[0], (N // 2, 3)),
        (S.slice(x, begin=(0,), end=(N // 2,)), (N // 2, 3)),
        (S.elemwise_add(x, y), (N, 3)),
        (x @ y.T, (N, M)),
        (S.eye(2 * N) @ S.zeros((2 * N, M)), (2 * N, M)),
        (x + y, (mx.Dim("broadcast(N, M)"), 3)),
    ],
)
def test_sizes_are_formulas(symbol, expected):
    both = S.Group([symbol, x, y])
    assert output(both, x=("N", 3), y=(M, 3)) == expected


def test_weights_follow_from_data():
    net = S.FullyConnected(x, num_hidden=5, name="fc")
    shapes = net.infer_shape(x=("B", 2 * N + 1, 3))
    assert shapes[0][1:] == [(5, 6 * N + 3), (5,)]
    assert shapes[1:] == ([(mx.Dim("B"), 5)], [])


@pytest.mark.parametrize(
    ("symbol", "given", "shape", "expected"),
    [
        (S.exp(x.T), {}, (2, N), (N, 2)),
        (S.linalg.gemm2(x, y), {"y": (3, 4)}, (2, 4), (2, 3)),
        (S.dot(x, y), {"y": (3, 4)}, (2, 4), (2, 3)),
        (S.linalg.potrf(x), {}, (2, 3, 3), (2, 3, 3)),
        (S.concat(x, y, dim=0), {"y": (2, 3)}, (7, 3), (5, 3)),
        (x.reshape((-1, 6)), {"x": (0, 3)}, (4, 6), (8, 3)),
        (S.expand_dims(x, axis=0), {}, (1, 4), (4,)),
    ],
)
def test_inputs_follow_from_a_known_output(symbol, given, shape, expected):
    assert arguments(with_output(symbol, shape), **given)["x"] == expected


def test_equations_are_solved():
    a, b = S.var("a", shape=(2 * N + 1, 3)), S.var("b", shape=(N, "M"))
    assert arguments(S.Group([a, b]), a=(7, 3))["b"] == (3, M)
    for rows in (8, 0):
        with mx.np_shape(True), pytest.raises(mx.ShapeError, match=r"2\*N \+ 1"):
            a.infer_shape(a=(rows, 3))


def test_a_nonlinear_equation_is_checked_once_it_can_be():
    both = S.Group([S.var("a", shape=(N * N,)), S.var("b", shape=(N,))])
    assert arguments(both, a=(9,))["b"] == (N,)
    with pytest.raises(mx.ShapeError):
        both.infer_shape(a=(9,), b=(4,))


def test_what_does_not_follow_stays_unknown():
    assert arguments(S.broadcast_add(x, y), x=(2, 3), y=(0, 3))["y"] == (0, 3)
    assert arguments(with_output(S.concat(x, y, dim=0), (7, 3)))["x"] == (0, 3)
    assert arguments(S.broadcast_add(x, y), x=(2, 3))["y"] == ()
    with mx.np_shape(True):
        assert arguments(S.broadcast_add(x, y), x=(-1, 0)) == {"x": (-1, 0), "y": None}
    with pytest.warns(UserWarning, match="y"):
        assert S.broadcast_add(x, y).infer_shape(x=(2, 3)) == (None, None, None)


def test_operators_broadcast_known_sizes_and_copy_unknown_ones():
    assert output(x * y, x=(N, 1), y=(3,)) == (N, 3)
    assert arguments(S.FullyConnected(x, num_hidden=2) - y, x=(N, 3))["y"] == (N, 2)
    assert arguments(x + y, x=(4, 3), y=(0, 1))["y"] == (4, 1)
    # Whatever else decides y wins over the default, even later in the graph.
    assert arguments(S.Group([x + y, with_output(y, (1, 3))]), x=(4, 3))["y"] == (1, 3)
    with pytest.raises(mx.ShapeError, match="same shape"):
        S.elemwise_add(x, y).infer_shape(x=(4, 3), y=(1, 3))
    with pytest.raises(mx.ShapeError, match="equal or 1"):
        (x + y).infer_shape(x=(4, 3), y=(2, 3))


def test_a_zero_in_zeros_is_inferred():
    state = S.elemwise_add(S.zeros((0, 3)), x)
    assert state.eval(x=mx.nd.ones((2, 3)))[0].shape == (2, 3)


def test_a_given_shape_replaces_numbers_but_not_names():
    assert output(S.var("a", shape=(2, 3)), a=(5, 6)) == (5, 6)
    assert output(S.var("a", shape=("N", 3)), a=("Z", 3)) == (mx.Dim("Z"), 3)
    with pytest.raises(mx.ShapeError, match=r"declared as \(N, 3\) and given as \(5, 6\)"):
        S.var("a", shape=("N", 3)).infer_shape(a=(5, 6))


def test_a_contradiction_names_the_node_the_shapes_and_the_origins():
    data = S.var("data", shape=("B", "N"))
    features = S.concat(data, data, S.ones((mx.Dim("B"), 1)), name="features")
    scores = S.np.dot(features, S.var("weight", shape=(8, 10)), name="scores")
    with pytest.raises(mx.ShapeError) as caught:
        scores.infer_shape(data=("B", 3))
    assert str(caught.value).splitlines() == [
        "np.dot 'scores': axis 1 of a must match axis 0 of b, but they are 7 and 8",
        "  a = 'features', shape (B, 7)",
        "  b = 'weight', shape (8, 10)",
        "  N = 3 comes from axis 1 of 'data', declared as (B, N) and given as (B, 3)",
        "  7 comes from axis 1 of concat 'features'",
        "  8 comes from axis 0 of 'weight', declared as (8, 10)",
    ]


def test_errors_have_the_built_in_classes_too():
    assert issubclass(mx.MXNetError, RuntimeError)
    for error, call in [
        (IndexError, lambda: S.sum(x, axis=2).infer_shape(x=(2, 3))),
        (IndexError, lambda: x[1]),
        (ValueError, lambda: x.infer_shape(z=(2,))),
        (ValueError, lambda: S.var("a", shape=(2, -5))),
        (ValueError, lambda: S.Activation(x, act_type="wiggle")),
        (TypeError, lambda: S.exp(np.ones(2))),
        (TypeError, lambda: S.sum(x, axes=1)),
        (TypeError, lambda: S.var(3)),
    ]:
        with pytest.raises(error) as caught:
            call()
        assert isinstance(caught.value, mx.MXNetError)


def test_dtypes_flow_both_ways():
    assert S.exp(x + y).infer_type(y="float64") == ([np.float64] * 2, [np.float64], [])
    assert (S.cast(x, "float16") + y).infer_type(x="int32")[0] == [np.int32, np.float16]
    with pytest.raises(mx.MXNetError, match=r"(?s)'sum'.*float32 and float64.*lhs = 'x'"):
        S.elemwise_add(x, y, name="sum").infer_type(x="float32", y="float64")


def test_inference_runs_backwards_through_a_deep_graph():
    net = x
    for _ in range(3000):
        net = S.exp(net)
    assert arguments(with_output(net, (N, 2)))["x"] == (N, 2)


ends = st.none() | st.integers(-6, 6)


@settings(max_examples=200)
@given(ends, ends, st.sampled_from([1, 2, 3, -1, -2]), st.integers(1, 8))
def test_the_formula_for_a_slice_agrees_with_python(begin, end, step, n):
    with mx.np_shape(True):
        (size,) = output(S.slice(x, (begin,), (end,), (step,)), x=(N,))
    assert (size.evaluate(N=n) if isinstance(size, mx.Dim) else size) == len(
        range(n)[begin:end:step]
    )


def test_a_cast_and_batch_norm_decide_dtypes_as_in_mxnet():
    net = S.FullyConnected(S.cast(x, "float64"), num_hidden=2)
    assert net.infer_type_partial()[0] == [None, np.float64, np.float64]
    assert S.BatchNorm(x).infer_type(x="float16")[0] == [np.float16, np.float32, np.float32]


def test_nodes_that_look_alike_keep_their_own_unknown_sizes():
    a, b = S.var("a"), S.var("b")
    group = S.Group([S.zeros((0, 2)) + a, S.zeros((0, 2)) + b])
    assert group.infer_shape(a=(3, 2), b=(5, 2))[1] == [(3, 2), (5, 2)]


def test_simple_bind_asks_a_rule_once_for_nodes_that_look_alike(own_ops):
    asked = []

    @mx.ops.primitive("counted", shape=lambda solver, shape: asked.append(shape) or shape)
    def counted(data):
        return data

    y = S.var("x")
    for _ in range(50):
        y = S.counted(y)
    y.simple_bind(mx.cpu(), grad_req="null", x=(3,))
    assert len(asked) == 2  # once to infer, and once for the typed graph


def test_like_layers_infer_their_weights_alike_unless_they_share_one():
    def dense(x, name, **given):
        return mx.sym.FullyConnected(x, num_hidden=3, name=name, **given)

    x, shared = mx.sym.var("x"), mx.sym.var("shared")
    stack = dense(dense(dense(x, "a"), "b"), "c")
    assert stack.infer_shape(x=(2, 5))[0][1:] == [(3, 5), (3,), (3, 3), (3,), (3, 3), (3,)]
    with pytest.raises(mx.ShapeError, match="FullyConnected 'd'"):
        dense(stack, "d", weight=shared, bias=shared).infer_shape(x=(2, 5))
