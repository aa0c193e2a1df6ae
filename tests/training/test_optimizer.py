import numpy as np
import pytest

import graphlab as mx
from graphlab.errors import ArgumentError, DTypeError, ShapeError

CARE = {"clip_gradient": 0.5, "rescale_grad": 0.5, "learning_rate": 0.25}


@pytest.mark.parametrize("module", [mx.nd, mx.np])
@pytest.mark.parametrize(
    ("name", "options", "from_mxnet"),
    [
        ("sgd", {}, [1.00039406, -2.09453193, 0.52247444]),
        ("SGD", {"momentum": 0.9, "wd": 0.1, **CARE}, [0.72582032, -2.41179686, 0.66021545]),
        ("adam", {}, [0.99841946, -2.00292573, 0.5002341]),
        ("Adam", {"wd": 0.3, "begin_num_update": 3, **CARE}, [0.70050018, -2.53287888, 0.49490294]),
    ],
)
def test_steps_match_mxnet(module, name, options, from_mxnet):
    updater = mx.optimizer.get_updater(mx.optimizer.create(name, **options))
    weight = module.array([1, -2, 0.5], dtype="float64")
    for t in range(3):
        updater(0, weight * weight - t, weight)
    # MXNet rounds its hyperparameters to float32.
    np.testing.assert_allclose(weight.asnumpy(), from_mxnet, atol=1e-5)


def test_multipliers_come_from_names_the_symbol_and_setters():
    names = ["a_weight", "a_bias", "b_weight", "c_weight"]
    net = mx.sym.var("b_weight", lr_mult=0.5) + mx.sym.var("c_weight", wd_mult=3)
    optimizer = mx.optimizer.SGD(
        learning_rate=0.1, wd=1, param_idx2name=dict(enumerate(names)), sym=net
    )
    optimizer.set_lr_mult({3: 2})
    weights = [mx.nd.ones(1) for _ in names]
    mx.optimizer.get_updater(optimizer)([0, 1, 2, 3], [mx.nd.ones(1)] * 4, weights)
    np.testing.assert_allclose([w.asscalar() for w in weights], [0.8, 0.9, 0.9, 0.2], rtol=1e-6)


def test_scheduler_sees_the_number_of_updates():
    optimizer = mx.optimizer.SGD(lr_scheduler=lambda count: 10.0**-count)
    updater, weight = mx.optimizer.get_updater(optimizer), mx.nd.zeros(1)
    for _ in range(3):
        updater("w", mx.nd.ones(1), weight)
    assert weight.asscalar() == pytest.approx(-0.111)
    with pytest.raises(ArgumentError, match="lr_scheduler"):
        optimizer.set_learning_rate(1)


@pytest.mark.parametrize(("multi_precision", "expected"), [(False, 1), (True, 0.998)])
def test_float32_copy_keeps_small_steps(multi_precision, expected):
    optimizer = mx.optimizer.SGD(learning_rate=1e-4, multi_precision=multi_precision)
    updater, weight = mx.optimizer.get_updater(optimizer), mx.nd.ones(1, dtype="float16")
    for _ in range(20):
        updater(0, mx.nd.ones(1, dtype="float16"), weight)
    assert weight.asscalar() == np.float16(expected)


def test_subclass_is_found_by_name_and_updates_while_recording(monkeypatch):
    monkeypatch.setattr(mx.optimizer.Optimizer, "opt_registry", {})

    @mx.optimizer.register
    class Signs(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            weight -= self._get_lr(index) * grad.sign()

    updater = mx.optimizer.get_updater(mx.optimizer.create("signs", learning_rate=1))
    weight = mx.nd.array([3, -3])
    weight.attach_grad()
    with mx.autograd.record():
        (weight * weight).backward()
        updater(0, weight.grad, weight)
    assert weight.asnumpy().tolist() == [2, -2]


def test_bad_input():
    updater = mx.optimizer.get_updater(mx.optimizer.Adam(param_idx2name={0: "w"}))
    with pytest.raises(ShapeError, match=r"Adam, weight 'w'.*\(3,\).*\(1,\)"):
        updater(0, mx.nd.ones(1), mx.nd.ones(3))
    with pytest.raises(DTypeError, match="float32 and float64"):
        updater(0, mx.nd.ones(3, dtype="float64"), mx.nd.ones(3))
    with pytest.raises(ArgumentError, match="adam, nag, rmsprop, sgd"):
        mx.optimizer.create("adma")
    with pytest.raises(ArgumentError, match="beta1"):
        mx.optimizer.Adam(beta1=1)


@pytest.mark.parametrize("name", ["nag", "adam", "rmsprop"])
def test_blocks_change_nothing(name, monkeypatch, rng):
    start, grad, results = *rng.normal(size=(2, 7, 5)), []
    for size in (1, 50, 1000):
        monkeypatch.setattr("graphlab.ndarray.updates._BLOCK_BYTES", size)
        updater, weight = mx.optimizer.get_updater(mx.optimizer.create(name)), mx.nd.array(start)
        for _ in range(2):
            updater(0, mx.nd.array(grad), weight)
        results.append(weight.asnumpy().tolist())
    assert results[0] == results[1] == results[2] != start.tolist()


@pytest.mark.parametrize("module", [mx.nd, mx.np])
def test_a_weight_that_is_set_between_steps_overrides_its_float32_copy(module):
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=2**-13, multi_precision=True))
    weight, grad = module.ones(2, dtype="float16"), module.ones(2, dtype="float16")
    for step in range(4):  # each is too small for float16
        if step == 2:
            weight[0] = 5
        updater(0, grad, weight)
    assert weight.tolist() == [5, 1 - 2**-11]
