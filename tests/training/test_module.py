import io
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import ArgumentError, FormatError, MXNetError

X = np.random.default_rng(0).normal(size=(22, 3)).astype("float32")
Y = (X[:, 0] > 0).astype("float32")
ADAM = {"optimizer": "adam", "optimizer_params": {"learning_rate": 0.1}}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    mx.random.seed(0)


def classifier():
    net = mx.sym.BatchNorm(mx.sym.var("data"), momentum=0.5, name="bn")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=2, name="fc"), name="softmax")


def batches(size=8):
    return mx.io.NDArrayIter(X, Y, size)


def trained(epochs=1, **options):
    module = mx.mod.Module(classifier(), **options)
    module.fit(batches(), num_epoch=epochs, **ADAM)
    return module


def test_fit_learns_and_padding_never_counts(backend):
    module = trained(6)
    p = module.predict(X).asnumpy()
    assert (p.argmax(1) == Y).mean() > 0.9
    assert_allclose(module.predict(batches()).asnumpy(), p, atol=1e-6)
    loss = -np.log(p[np.arange(22), Y.astype(int)]).mean()
    for size in (8, 11, 50):
        assert module.score(batches(size), "ce") == [("cross-entropy", pytest.approx(loss, 1e-5))]


def test_outputs_without_a_batch_axis():
    data = mx.sym.var("data")
    module = mx.mod.Module(mx.sym.Group([data.transpose(), data.sum()]), label_names=None)
    module.bind([("data", (8, 3))], for_training=False)
    module.init_params()
    assert [shape for _, shape in module.output_shapes] == [(3, 8), (1,)]
    *_, ((last, total), _, _) = module.iter_predict(batches())
    assert_array_equal(last.asnumpy(), X[16:].T)
    assert total.asscalar() == pytest.approx(X[16:].sum(), 1e-5)


def test_a_step_by_hand_at_a_new_batch_size():
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
    module = mx.mod.Module(net, label_names=None, fixed_param_names=["fc_bias"])
    module.bind([("data", (4, 3))], inputs_need_grad=True)
    module.init_params(mx.init.Constant(2))
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    module.forward_backward(mx.io.DataBatch([mx.nd.array(X)]))
    module.update()
    params, _ = module.get_params()
    assert_allclose(params["fc_weight"].asnumpy()[0], 2 - X.sum(0) / 4, rtol=1e-5)
    assert params["fc_bias"].asscalar() == 0
    assert_array_equal(module.get_input_grads()[0].asnumpy(), np.full((22, 3), 2))


def test_resuming_is_exact(tmp_path):
    whole, prefix = mx.mod.Module(classifier()), tmp_path / "net"
    save = mx.callback.module_checkpoint(whole, prefix, period=2, save_optimizer_states=True)
    whole.fit(batches(), num_epoch=3, epoch_end_callback=save, **ADAM)
    resumed = mx.mod.Module.load(prefix, 2, load_optimizer_states=True)
    resumed.fit(batches(), begin_epoch=2, num_epoch=3, **ADAM)
    for expected, found in zip(whole.get_params(), resumed.get_params(), strict=True):
        for name, array in expected.items():
            assert_array_equal(found[name].asnumpy(), array.asnumpy())


def test_bad_states_are_refused(tmp_path):
    module, path = trained(), tmp_path / "net.states"
    module.save_optimizer_states(path)
    good = path.read_bytes()
    for bad in (pickle.dumps({}), good[:-9], good.replace(b"dict", b"eval"), b""):
        path.write_bytes(bad)
        with pytest.raises(FormatError, match=r"net\.states"):
            module.load_optimizer_states(path)
    with pytest.raises(ArgumentError, match="Adam's, not SGD's"):
        mx.optimizer.get_updater(mx.optimizer.SGD()).set_states(good)


def test_a_cut_graph_takes_the_parameters_that_it_needs():
    source = trained()
    args, aux = source.get_params()
    for net in (source.symbol.get_internals()["bn_output"], source.symbol):
        module = mx.mod.Module(net, label_names=None)
        module.bind([("data", (1, 3))], module._label_shapes, for_training=False)
        module.set_params(args, aux)
        assert len(module.predict(X)) == 22
    assert_array_equal(module.predict(X).asnumpy(), source.predict(X).asnumpy())


def test_a_bar_shows_only_on_a_terminal(monkeypatch):
    for is_terminal in (False, True):
        stream = io.StringIO()
        stream.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", stream)
        trained()
        assert ("3/3" in stream.getvalue() and "accuracy" in stream.getvalue()) == is_terminal


def test_speedometer_leaves_the_epochs_score_whole(caplog):
    caplog.set_level("INFO")
    metric, speed = mx.metric.Accuracy(), mx.callback.Speedometer(8, 2)
    mx.mod.Module(classifier()).fit(batches(), None, metric, None, speed, num_epoch=1)
    assert "Epoch[0] Batch [0-2]\tSpeed" in caplog.text
    assert (metric.num_inst, metric.global_num_inst) == (0, 24)


def test_misuse_is_explained():
    module = mx.mod.Module(classifier())
    with pytest.raises(MXNetError, match="call bind"):
        module.init_params()
    with pytest.raises(ArgumentError, match="label_names"):
        module.bind([("data", (8, 3))], [("y", (8,))])
    module.bind([("data", (8, 3))], [("softmax_label", (8,))])
    with pytest.raises(MXNetError, match="call init_params"):
        module.predict(X)
    with pytest.raises(ArgumentError, match="'fc_weight'"):
        module.set_params({}, {})
    module.init_params()
    with pytest.raises(mx.ShapeError, match="bn_gamma"):
        module.predict(X[:, :2])
    with pytest.raises(ArgumentError, match="fixed_param_names"):
        mx.mod.Module(classifier(), fixed_param_names=["fc"])


def test_a_monitor_sees_the_chosen_values(caplog):
    caplog.set_level("INFO")
    monitor = mx.mon.Monitor(2, lambda x: x.size, "fc_(output|bias_grad)", sort=True)
    mx.mod.Module(classifier()).fit(batches(), monitor=monitor, num_epoch=1)
    rows = [" ".join(line.split()[1:]) for line in caplog.messages if line.startswith("Batch")]
    assert rows == ["1 fc_bias_grad 2", "1 fc_output 16", "3 fc_bias_grad 2", "3 fc_output 16"]
