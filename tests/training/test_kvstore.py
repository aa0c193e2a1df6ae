"""The store in one process, and modules on several devices or graphs."""

import sys

import numpy as np
import pytest

import graphlab as mx
from graphlab.errors import DistributedError
from graphlab.training import _cluster


def full(value):
    return mx.nd.full(2, value)


def pulled(kv, key):
    kv.pull(key, out=(out := full(0)))
    return out[0].item()


@pytest.mark.parametrize("kind", ["local", "device"])
def test_the_store_gives_what_mxnet_gives(kind, tmp_path):
    kv = mx.kv.create(kind)
    assert (kv.type, kv.rank, kv.num_workers) == (kind, 0, 1)
    kv.init([3, 4], [first := full(2), full(9)])
    kv.push(3, full(5))
    assert (pulled(kv, 3), pulled(kv, 4), first[0]) == (5, 9, 2)
    kv.push([3, 3], [[full(1), full(2)], full(7)])
    assert pulled(kv, 3) == 10
    kv._set_updater(lambda key, grad, stored: stored.__iadd__(grad.__imul__(key)))
    kv.push(3, first)
    assert (pulled(kv, 3), first[0]) == (16, 2)
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5, momentum=0.5))
    kv.pushpull(3, first)
    assert first[0] == 15
    kv.save_optimizer_states(tmp_path / "states")
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5, momentum=0.5))
    kv.load_optimizer_states(tmp_path / "states")
    kv.pushpull(3, full(0), out=[first, second := full(0)])
    assert first[0] == second[0] == 14.5


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda kv: kv.init("w", full(0)), "only one value"),
        (lambda kv: kv.push("v", full(0)), "'v' is unknown"),
        (lambda kv: kv.push("w", mx.nd.ones(1)), r"shape \(2,\), not \(1,\)"),
        (lambda kv: kv.push("w", full(0).astype("int32")), "not int32"),
        (lambda kv: kv.push(["w", "w"], full(0)), "2 keys"),
        (lambda kv: kv.pull("w"), "needs an NDArray"),
        (lambda kv: kv.pull(1.5, full(0)), "an int or a string"),
        (lambda kv: kv.save_optimizer_states("states"), "no optimizer"),
        (lambda kv: mx.kv.create("dist_async"), "'dist_sync'"),
    ],
)
def test_misuse(act, message):
    kv = mx.kv.create()
    kv.init("w", full(0))
    with pytest.raises(mx.MXNetError, match=message):
        act(kv)


def test_without_mpi4py(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", None)
    with pytest.raises(DistributedError, match="extra 'mpi'"):
        _cluster.world.__wrapped__()


def test_buckets_are_bounded_and_of_one_dtype(monkeypatch):
    monkeypatch.setattr(_cluster, "_BUCKET_BYTES", 32)
    arrays = dict(enumerate([*map(mx.nd.ones, (3, 5, 1, 20)), mx.nd.ones(2, dtype="float64")]))
    assert [list(parts) for _, parts in _cluster._buckets(arrays, {})] == [[0, 1], [2], [3], [4]]


def classifier(net):
    net = mx.sym.FullyConnected(net, num_hidden=2, name="fc")
    return mx.sym.SoftmaxOutput(net, name="softmax")


def test_devices_share_each_batch(rng):
    X = rng.normal(size=(20, 3))
    data, results = mx.io.NDArrayIter(X, X[:, 0] > 0, 8), []
    for devices in ({}, {"context": [mx.cpu(0), mx.cpu(1)], "work_load_list": [1, 3]}):
        module = mx.mod.Module(classifier(mx.sym.var("data")), **devices)
        mx.random.seed(0)
        data.reset()
        module.fit(data, num_epoch=2, optimizer="adam")
        results.append(
            [module.predict(X[:1]), module.predict(data), *module.get_params()[0].values()]
        )
    for one, two in zip(*results, strict=True):
        np.testing.assert_allclose(one.asnumpy(), two.asnumpy(), atol=1e-6)
    assert [len(x) for x in module.get_outputs(merge_multi_context=False)[0]] == [2, 6]


def test_devices_split_heads_and_states_and_average_statistics(rng):
    net = mx.sym.Group(
        [
            mx.sym.var("data") * mx.sym.var("state", shape=(2, 3)),
            mx.sym.BatchNorm(mx.sym.var("data"), name="bn"),
        ]
    )
    module = mx.mod.Module(net, label_names=None, state_names=["state"], context=[mx.cpu()] * 2)
    module.bind([("data", (4, 3))], inputs_need_grad=True)
    module.init_params()
    module.init_optimizer()
    x, state, head = (mx.nd.array(rng.normal(size=(4, 3))) for _ in range(3))
    module.set_states([state])
    module.forward(mx.io.DataBatch([x]))
    module.backward([head, 0 * head])
    module.update()
    np.testing.assert_allclose(module.get_input_grads()[0], head * state, rtol=1e-6)
    np.testing.assert_array_equal(module.get_states()[0], state)
    for mean in module._exec_group.aux_arrays[0]:
        np.testing.assert_allclose(mean, 0.1 * x.mean(axis=0), rtol=1e-5)


def test_buckets_train_one_set_of_parameters(tmp_path):
    def generate(length):
        data = mx.sym.var("data")
        a, b = (mx.sym.var(name, shape=(1,), init=mx.init.One()) for name in "ab")
        scale = {3: a + b, 2: b, 1: mx.sym.var("c", shape=(1,))}[length]
        return mx.sym.MakeLoss(scale * mx.sym.sum(data)), ["data"], None

    def batch(length):
        shapes = [("data", (1, length))]
        return mx.io.DataBatch([mx.nd.ones((1, length))], bucket_key=length, provide_data=shapes)

    module = mx.mod.BucketingModule(generate, default_bucket_key=3)
    module.bind(batch(3).provide_data)
    module.init_params()
    module.forward(batch(2))
    module.init_optimizer(optimizer_params={"learning_rate": 1, "momentum": 0.5})
    for length in (2, 3):
        module.forward_backward(batch(length))
        module.update()
    module.forward(batch(2))
    assert module.get_outputs()[0].item() == 2 * (1 - 2 - (1 + 3))
    module.save_checkpoint(tmp_path / "net", 0)
    assert mx.model.load_params(tmp_path / "net", 0)[0]["a"].item() == 1 - 3
    with pytest.raises(mx.MXNetError, match="bucket 1 has the parameter 'c'"):
        module.forward(batch(1))
