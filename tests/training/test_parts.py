import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab.errors import ArgumentError, ShapeError


@given(st.integers(1, 9), st.integers(1, 12), st.sampled_from(["pad", "discard", "roll_over"]))
def test_epochs_hold_every_example_that_they_should(count, size, handle):
    data = mx.io.NDArrayIter(np.arange(count), -np.arange(count), size, last_batch_handle=handle)
    seen = []
    for _ in range(3):
        promised, epoch = data.__length_hint__(), list(data)
        assert len(epoch) == promised
        for batch in epoch:
            x = batch.data[0].asnumpy()
            assert_allclose(batch.label[0].asnumpy(), -x)
            assert len(x) == size
            seen += list(x[: size - batch.pad] if handle == "pad" else x)
        data.reset()
    each = list(range(count - count % size if handle == "discard" else count))
    assert seen == (each * 3)[: 3 * count // size * size if handle == "roll_over" else None]


def test_shuffling_keeps_rows_together():
    data = mx.io.NDArrayIter({"b": np.arange(40), "a": np.arange(40)}, None, 40, shuffle=True)
    a, b = (x.asnumpy().tolist() for x in next(data).data)
    assert a == b != sorted(a) == list(range(40))
    assert data.provide_data == [("a", (40,)), ("b", (40,))]
    with pytest.raises(ShapeError, match="one length"):
        mx.io.NDArrayIter(np.ones(3), np.ones(4))


def filled(init, name, shape, attrs=None):
    array = mx.nd.full(shape, 9)
    init(mx.init.InitDesc(name, attrs), array)
    return array.asnumpy()


def test_initializers():
    mx.random.seed(0)
    xavier = mx.init.create(mx.init.Xavier("gaussian", "in", 2).dumps())
    assert filled(xavier, "w_weight", (90, 8, 5, 5)).std() == pytest.approx(0.1, 0.03)
    assert [filled(xavier, name, 1)[0] for name in ("a_bias", "a_gamma")] == [0, 1]
    own = mx.sym.var("v", init=mx.init.Constant(mx.nd.array([1, 2]))).attr_dict()["v"]
    assert filled(xavier, "v", 2, own).tolist() == [1, 2]
    Q = filled(mx.init.Orthogonal(2), "weight", (3, 5))
    assert_allclose(Q @ Q.T, 4 * np.eye(3), atol=1e-5)
    assert_allclose(filled(mx.init.Bilinear(), "weight", (4, 4))[0] * 16, [1, 3, 3, 1])
    mixed = mx.init.Mixed(["a", ".*"], [mx.init.One(), mx.init.Load({"arg:b": mx.nd.full(1, 5)})])
    assert [filled(mixed, name, 1)[0] for name in ("a_weight", "b")] == [1, 5]
    with pytest.raises(ArgumentError, match="'v' does not end"):
        filled(xavier, "v", 2)


CLASSES = [0, 1, 1, 1], [[0.5, 0.25], [0.25, 0.5], [0.25, 0.5], [0.5, 0.25]]
NUMBERS = [1, 2, 3, 6], [[2], [2], [4], [4]]


@pytest.mark.parametrize(
    ("name", "options", "batch", "expected"),
    [
        ("acc", {}, CLASSES, 0.75),
        ("top_k_acc", {"top_k": 2}, CLASSES, 1),
        ("ce", {}, CLASSES, 1.25 * math.log(2)),
        ("perplexity", {"ignore_label": 0}, CLASSES, 2 ** (4 / 3)),
        ("f1", {}, CLASSES, 0.8),
        ("mcc", {"average": "micro"}, CLASSES, 3**-0.5),
        ("mae", {}, NUMBERS, 1),
        ("mse", {}, NUMBERS, 1.5),
        ("rmse", {}, NUMBERS, 1.5**0.5),
        ("pearsonr", {"average": "micro"}, NUMBERS, 3 / 14**0.5),
        ("loss", {}, NUMBERS, 3),
        (lambda label, pred: label.max(), {}, NUMBERS, 6),
    ],
)
def test_metrics(name, options, batch, expected):
    metric = mx.metric.create(mx.metric.create(name, **options).get_config())
    for _ in range(2):
        metric.update(*map(mx.nd.array, batch))
    assert metric.get()[1] == pytest.approx(expected)
    metric.reset_local()
    assert math.isnan(metric.get()[1])
    assert metric.get_global()[1] == pytest.approx(expected)


def test_a_label_must_be_a_class():
    with pytest.raises(ArgumentError, match="cross-entropy: the label -1"):
        mx.metric.CrossEntropy().update([mx.nd.array([-1])], [mx.nd.ones((1, 2))])


@pytest.mark.parametrize(
    ("kind", "args", "expected"),
    [
        ("Factor", (2, 0.5, 3), [0, 4, 8, 4, 4, 3, 3]),
        ("MultiFactor", ([3, 5], 0.5), [0, 4, 8, 8, 4, 4, 2]),
        ("Poly", (4,), [0, 4, 8, 2, 0, 0, 0]),
        ("Cosine", (5,), [0, 4, 8, 6, 2, 0, 0]),
    ],
)
def test_schedules(kind, args, expected):
    schedule = getattr(mx.lr_scheduler, f"{kind}Scheduler")(*args, warmup_steps=2)
    mx.optimizer.SGD(learning_rate=8, lr_scheduler=schedule)
    assert [schedule(n) for n in range(6, -1, -1)] == pytest.approx(expected[::-1])


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("nag", {"momentum": 0.5}, -3 - 3.5),
        ("adagrad", {}, -1 - 0.5**0.5),
        ("rmsprop", {"gamma1": 0.75}, -2 - 4 / 7**0.5),
        ("rmsprop", {"gamma1": 0.5, "gamma2": 0.5, "centered": True}, -3 - 4 / 3**0.5),
    ],
)
@pytest.mark.parametrize("zeros", [lambda: mx.nd.zeros(1), lambda: mx.np.zeros(())])
def test_two_steps_down_a_slope_of_two(name, options, expected, zeros):
    updater = mx.optimizer.get_updater(mx.optimizer.create(name, learning_rate=1, **options))
    weight = zeros()
    for _ in range(2):
        updater(0, zeros() + 2, weight)
        updater.set_states(updater.get_states())
    assert weight.asnumpy().item() == pytest.approx(expected, 1e-5)


def test_update_functions_change_their_states_and_out():
    weight, grad, mom = mx.nd.ones(2), mx.nd.array([1, 9]), mx.nd.ones(2)
    new = mx.nd.sgd_mom_update(weight, grad, mom, lr=1, momentum=0.5, clip_gradient=2)
    assert [x.asnumpy().tolist() for x in (weight, mom, new)] == [[1, 1], [-0.5, -1.5], [0.5, -0.5]]
    half = weight.astype("float16")
    assert mx.nd.mp_sgd_update(half, half, weight, lr=1e-4, out=half) is half
    assert_allclose(weight.asnumpy(), 0.9999)
    with pytest.raises(ShapeError, match=r"sgd_update: .* grad \(1,\)"):
        mx.nd.sgd_update(weight, mx.nd.ones(1), lr=1)


def test_update_functions_can_be_traced():
    step = mx.jit(lambda weight, grad: mx.nd.sgd_update(weight, grad, lr=0.5, clip_gradient=2))
    assert step(mx.nd.ones(2), mx.nd.array([1, 9])).asnumpy().tolist() == [0.5, 0]
