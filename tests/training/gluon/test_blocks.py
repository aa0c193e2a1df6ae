import copy
import json
import os
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx
from graphlab import autograd, gluon, nd
from graphlab.gluon import nn, rnn

SAVED = Path(mx.__file__).parents[1] / "tests/data/gluon"
X = nd.array(np.random.default_rng(0).normal(size=(4, 3)))


def network(prefix="net_", *, hybrid=False):
    mx.random.seed(0)
    net = nn.HybridSequential(prefix=prefix)
    with net.name_scope():
        net.add(nn.Dense(5, "tanh"), nn.BatchNorm(), nn.Dense(2))
    net.initialize(mx.init.Uniform(1))
    net(X)
    net.hybridize(hybrid)
    return net


def values(net):
    return [param.data().asnumpy() for param in net.collect_params().values()]


def train(net, trainer, steps=2):
    for _ in range(steps):
        with autograd.record():
            loss = gluon.loss.L2Loss()(net(X), X[:, :2])
        loss.backward()
        trainer.step(len(X))


def assert_same(first, second):
    for a, b in zip(values(first), values(second), strict=True):
        assert_allclose(a, b, atol=1e-5)


def test_names_follow_scopes_and_shapes_follow_the_first_input():
    net = nn.Sequential(prefix="a_")
    with net.name_scope():
        net.add(nn.Dense(3), nn.Dense(3, use_bias=False))
        net.add(nn.Dense(3, use_bias=False, params=net[1].params))
    net.initialize()
    assert list(net.collect_params()) == ["a_dense0_weight", "a_dense0_bias", "a_dense1_weight"]
    assert net[1].weight is net[2].weight and net[0].weight.shape == (3, 0)
    with pytest.raises(gluon.DeferredInitializationError, match="a_dense0_weight"):
        net[0].weight.data()
    net(nd.ones((1, 2, 4)))
    assert net[0].weight.shape == (3, 8)


def test_hybridized_training_is_the_same_with_its_running_statistics():
    nets = network(), network(hybrid=True)
    for net in nets:
        train(net, gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9}))
    assert_same(*nets)
    assert nets[1][1].running_mean.data().asnumpy().any()


def test_each_call_of_a_graph_draws_anew():
    layer = nn.Dropout(0.5)
    layer.hybridize()
    with autograd.train_mode():
        first, second = (layer(nd.ones(64)).asnumpy() for _ in range(2))
    assert set(first) == {0, 2} and (first != second).any()
    assert layer(nd.ones(64)).asnumpy().all()


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_wrong_size_names_the_block_the_parameter_and_its_source(hybrid):
    with pytest.raises(mx.ShapeError) as caught:
        network(hybrid=hybrid)(nd.ones((4, 7)))
    for part in ("'net_dense0", "'net_dense0_weight' has shape (5, 3)", "first input of (4, 3)"):
        assert part in str(caught.value)


@pytest.mark.parametrize("hybrid", [False, True])
def test_blocks_work_under_jit_and_grad(hybrid):
    net, twin, traces = network(hybrid=hybrid), network(), []

    def loss(x):
        traces.append(x.shape)
        return (net(x) ** 2).sum()

    gradient, x = mx.grad(loss), X.copy()
    x.attach_grad()
    for scale in (1, 2):
        for each in (net, twin):
            each[0].weight.set_data(each[0].weight.data() * scale)
        with autograd.record():
            total = (twin(x) ** 2).sum()
        total.backward()
        with autograd.train_mode():
            assert_allclose(gradient(X).asnumpy(), x.grad.asnumpy(), atol=1e-3)
    assert_same(net, twin)
    assert len(traces) == 1


def test_jit_sees_a_changed_attribute():
    class Scale(gluon.Block):
        def forward(self, x):
            return x * self.factor

    block = Scale()
    f = mx.jit(lambda x: block(x))
    for block.factor in (2, 3):
        assert f(nd.ones(1)).asscalar() == block.factor


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"2.bias": None}, "'2.bias' is missing"),
        ({"3.bias": nd.ones(1)}, "'3.bias' is extra"),
        ({"2.bias": nd.ones(9)}, r"'2.bias' has shape \(9,\)"),
        ({"2.bias": nd.ones(2, dtype="float64")}, "'2.bias' is float64"),
    ],
)
def test_a_faulty_file_loads_nothing(tmp_path, change, message):
    net, file = network(), tmp_path / "net.params"
    net.save_parameters(file)
    arrays = {name: x + 1 for name, x in nd.load(file).items()} | change
    nd.save(file, {name: x for name, x in arrays.items() if x is not None})
    with pytest.raises(mx.MXNetError, match=message):
        net.load_parameters(file)
    assert_same(net, network())


def test_training_resumes_from_files_and_from_a_copy(tmp_path):
    net, resumed = network(hybrid=True), network("other_")
    trainer, second = (gluon.Trainer(x.collect_params(), "rmsprop") for x in (net, resumed))
    trainer.set_learning_rate(0.05)
    train(net, trainer)
    net.save_parameters(tmp_path / "params")
    trainer.save_states(tmp_path / "states")
    resumed.load_parameters(tmp_path / "params")
    copied = copy.deepcopy(net)
    third = gluon.Trainer(copied.collect_params(), "rmsprop")
    train(net, trainer)
    for block, each in ((resumed, second), (copied, third)):
        each.load_states(tmp_path / "states")
        train(block, each)
        assert_same(net, block)


def test_a_stale_gradient_is_refused_or_skipped():
    net = network()
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    train(net, trainer, 1)
    before = copy.deepcopy(net)
    with pytest.raises(UserWarning, match="no backward has reached"):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert_same(net, before)


def test_two_devices_take_the_step_of_one():
    devices, layers = [mx.cpu(0), mx.cpu(1)], [nn.Dense(1, in_units=3) for _ in range(2)]
    for layer, contexts in zip(layers, (devices, devices[:1]), strict=True):
        layer.initialize(mx.init.One(), contexts)
        with autograd.record():
            losses = [layer(x) ** 2 for x in gluon.utils.split_and_load(X, contexts)]
        autograd.backward(losses)
        gluon.Trainer(layer.collect_params(), "sgd").step(4)
    for array in layers[0].weight.list_data():
        assert_allclose(array.asnumpy(), layers[1].weight.data().asnumpy(), rtol=1e-6)


def test_hooks_and_summary(capsys):
    net, seen = network(), []
    with net[0].register_forward_hook(lambda block, x, y: seen.append(y.shape)):
        net(X)
    net.summary(X)
    assert seen == [(4, 5)]
    assert "Total params: 52\nTrainable params: 42" in capsys.readouterr().out


def test_the_files_and_the_starting_weights_are_those_of_mxnet(tmp_path):
    def build():
        net = nn.HybridSequential(prefix="net_")
        with net.name_scope():
            net.add(rnn.LSTM(2, bidirectional=True), rnn.GRU(2), nn.BatchNorm(axis=2), nn.Dense(1))
        net.hybridize()
        return net

    def imported(stem):
        return gluon.SymbolBlock.imports(f"{stem}-symbol.json", "data", f"{stem}-0000.params")

    x, y = nd.load(SAVED / "recurrent-results.params")
    loaded, seeded = build(), build()
    loaded.load_parameters(SAVED / "recurrent.params")
    mx.random.seed(1)
    seeded.initialize(mx.init.Uniform(1))
    loaded(x)
    loaded.export(tmp_path / "recurrent")
    loaded.save_parameters(tmp_path / "recurrent.params")
    for net in (loaded, seeded, imported(SAVED / "recurrent"), imported(tmp_path / "recurrent")):
        assert_allclose(net(x).asnumpy(), y.asnumpy(), atol=1e-6)
    for name in ("recurrent.params", "recurrent-0000.params"):
        assert list(nd.load(tmp_path / name)) == list(nd.load(SAVED / name))


@mx.use_np
def test_numpy_mode_exports_numbers_as_mxnet_does(tmp_path):
    net = nn.HybridLambda(lambda F, x: F.np.maximum(2 - x, 0.5) / 4 * (x > 1))
    net.hybridize()
    x = mx.np.arange(3.0)
    assert isinstance(net(x), mx.np.ndarray)
    graph, _ = net.export(tmp_path / "net")
    ops = {node["op"] for node in json.loads(Path(graph).read_text())["nodes"]}
    assert "_npi_rsubtract_scalar" in ops and not any(op.startswith("_gl_") for op in ops)
    assert gluon.SymbolBlock.imports(graph, "data")(x).tolist() == [0, 0, 0.125]


@mx.use_np
@pytest.mark.parametrize(
    "function",
    [
        lambda np, x: x[None, -1, ::-1],
        lambda np, x: x[..., 1:, 0, None],
        lambda np, x: np.where(x > 3, x, 0.5).swapaxes(0, 2).ravel(),
        lambda np, x: np.linalg.norm(x % 5, axis=1),
        lambda np, x: np.outer(np.flip(x), np.nan_to_num(x)),
        lambda np, x: np.average(x, 0, x + 1) + np.indices((3, 2)),
    ],
)
def test_an_exported_graph_has_none_of_our_own_ops(tmp_path, function):
    net, x = nn.HybridLambda(lambda F, x: function(F.np, x)), np.arange(12.0).reshape(2, 3, 2)
    net.hybridize()
    net(mx.np.array(x))
    graph, _ = net.export(tmp_path / "net")
    assert "_gl_" not in Path(graph).read_text()
    result = gluon.SymbolBlock.imports(graph, "data")(mx.np.array(x))
    assert_allclose(result.asnumpy(), function(np, x), rtol=1e-6)


@mx.use_np
def test_export_warns_of_an_op_that_mxnet_lacks(tmp_path):
    net = nn.HybridLambda(lambda F, x: F.np.kron(x, x))
    net.hybridize()
    net(mx.np.ones(2))
    with pytest.warns(UserWarning, match="only graphlab can load a graph with _npi_kron"):
        net.export(tmp_path / "net")


def test_a_graph_draws_with_numpy_conventions():
    net, mean = nn.HybridLambda(lambda F, x: F.np.random.normal(x, 2.0)), mx.np.full(4000, 5.0)
    net.hybridize()
    mx.random.seed(0)
    assert_allclose([net(mean).mean().item(), net(mean).std().item()], [5, 2], atol=0.15)


def test_recurrent_layers_reach_onnx(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    files = SAVED / "recurrent-symbol.json", SAVED / "recurrent-0000.params"
    x, y = nd.load(SAVED / "recurrent-results.params")
    model = mx.onnx.export_model(*files, [x.shape], ["float32"], tmp_path / "model.onnx")
    (result,) = runtime.InferenceSession(str(model)).run(None, {"data": x.asnumpy()})
    assert_allclose(result, y.asnumpy(), atol=1e-5)


def test_training_resumes_from_the_states_of_mxnet_and_runs_no_code(tmp_path):
    before, after = nd.load(SAVED / "adam.params")
    weight = gluon.Parameter("weight", shape=(2,))
    weight.initialize(mx.init.Constant(before))
    trainer = gluon.Trainer([weight], "adam")
    trainer.load_states(SAVED / "adam.states")
    with autograd.record():
        loss = weight.data() ** 2
    loss.backward()
    trainer.step(1)
    assert_allclose(weight.data().asnumpy(), after.asnumpy(), atol=1e-6)

    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "states").write_bytes(pickle.dumps(({}, Maker())))
    with pytest.raises(mx.MXNetError, match="not the states"):
        trainer.load_states(tmp_path / "states")
    assert not (tmp_path / "made").exists()


def test_layers_import_from_the_modules_that_mxnet_has():
    assert import_module("graphlab.gluon.nn.basic_layers").BatchNorm is nn.BatchNorm
    assert import_module("graphlab.gluon.rnn.rnn_cell").ZoneoutCell is rnn.ZoneoutCell


def test_a_hybridized_block_keeps_the_backward_of_a_function():
    class Reverse(autograd.Function):
        def forward(self, x):
            return x * 1

        def backward(self, grad):
            return -grad

    net, x = nn.HybridLambda(lambda F, x: Reverse()(x)), nd.ones(1)
    net.hybridize()
    net(x)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    assert x.grad.asscalar() == -1
