import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax

import graphlab as mx
from graphlab import autograd, gluon, nd
from graphlab.gluon import contrib, data, loss, nn, rnn

RNG = np.random.default_rng(0)
P, Q = RNG.normal(size=(2, 4, 3))
SIGNS, BITS, GAP = np.sign(Q), 1.0 * (Q > 0), abs(P - Q)


@pytest.mark.parametrize(
    ("block", "label", "terms"),
    [
        (loss.L1Loss(2), Q, 2 * GAP),
        (loss.L2Loss(), Q, GAP**2 / 2),
        (loss.HuberLoss(), Q, np.where(GAP > 1, GAP - 0.5, GAP**2 / 2)),
        (loss.HingeLoss(), SIGNS, np.maximum(1 - P * SIGNS, 0)),
        (loss.SquaredHingeLoss(), SIGNS, np.maximum(1 - P * SIGNS, 0) ** 2),
        (loss.LogisticLoss(), SIGNS, -np.log(expit(P * SIGNS))),
        (loss.SigmoidBCELoss(), BITS, -np.log(expit(P * SIGNS))),
        (loss.SoftmaxCELoss(), np.ones(4), -log_softmax(P, 1)[:, 1:2]),
        (loss.KLDivLoss(False), BITS, -3 * BITS * log_softmax(P, 1)),
    ],
)
@pytest.mark.parametrize("array", [nd.array, mx.np.array])
def test_losses(block, label, terms, array):
    result = block(array(P), array(label))
    assert type(result) is type(array(P))
    assert_allclose(result.asnumpy(), terms.mean(1), atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "given", "wanted"),
    [
        (nn.Conv1D(4, 3, groups=2), (1, 2, 5), (1, 4, 3)),
        (nn.Conv2DTranspose(3, 3, 2, 1, 1), (1, 2, 2, 2), (1, 3, 4, 4)),
        (nn.Conv2D(3, 1, layout="NHWC"), (1, 4, 4, 2), (1, 4, 4, 3)),
        (nn.MaxPool3D(ceil_mode=True), (1, 1, 3, 3, 3), (1, 1, 2, 2, 2)),
        (nn.GlobalAvgPool2D(), (1, 2, 3, 3), (1, 2, 1, 1)),
        (nn.InstanceNorm(axis=2), (2, 3, 4), (2, 3, 4)),
        (rnn.LSTM(4, projection_size=2, layout="NTC"), (2, 3, 1), (2, 3, 2)),
    ],
)
def test_shapes(layer, given, wanted):
    layer.initialize()
    assert layer(nd.ones(given)).shape == wanted


def test_pixel_shuffle():
    x = np.arange(48.0).reshape(1, 12, 2, 2)
    wanted = x.reshape(1, 2, 2, 3, 2, 2).transpose(0, 1, 4, 2, 5, 3).reshape(1, 2, 4, 6)
    assert_allclose(contrib.nn.PixelShuffle2D((2, 3))(nd.array(x)).asnumpy(), wanted)


@pytest.mark.parametrize(("fused", "cell"), [(rnn.LSTM, rnn.LSTMCell), (rnn.GRU, rnn.GRUCell)])
def test_a_fused_layer_is_its_cells_on_ragged_sequences(fused, cell):
    layer = fused(2, layout="NTC", bidirectional=True, use_sequence_length=True, prefix="")
    pair = rnn.BidirectionalCell(*(cell(2, prefix=f"{side}0_") for side in "lr"))
    x, lengths = nd.array(RNG.normal(size=(2, 3, 4))), nd.array([3, 1])
    layer.initialize(mx.init.Uniform(1))
    results = []
    for block in (layer, pair):
        with autograd.record():
            if block is layer:
                y, last = layer(x, layer.begin_state(2), lengths)
            else:
                y, last = pair.unroll(3, x, valid_length=lengths)
            total = (y * y).sum() + sum((state * state).sum() for state in last)
        total.backward()
        results.append([y, *(param.grad() for param in block.collect_params().values())])
        if block is layer:
            pair.collect_params().load_dict({k: p.data() for k, p in layer.params.items()})
    for a, b in zip(*results, strict=True):
        assert_allclose(a.asnumpy(), b.asnumpy(), atol=1e-5)


def test_dropout_between_layers_applies_in_training_only():
    layer, x = rnn.RNN(8, 2, "tanh", dropout=0.5), nd.ones((2, 2, 2))
    layer.initialize()
    assert (layer(x) == layer(x)).asnumpy().all()
    with autograd.train_mode():
        assert (layer(x) != layer(x)).asnumpy().any()


def test_variational_dropout_keeps_its_mask():
    cell = contrib.rnn.VariationalDropoutCell(rnn.GRUCell(32), drop_outputs=0.5)
    cell.initialize()
    with autograd.train_mode():
        dropped = cell.unroll(3, nd.ones((1, 3, 2)))[0].asnumpy()[0] == 0
    assert dropped.any() and not dropped.all() and (dropped == dropped[0]).all()


@pytest.mark.parametrize(
    ("last_batch", "sizes"), [("keep", [2, 2, 1] * 2), ("discard", [2] * 4), ("rollover", [2] * 5)]
)
def test_the_last_batch(last_batch, sizes):
    samples = data.ArrayDataset(np.ones((5, 2), "float32"), nd.arange(5)).transform_first(
        np.negative
    )
    loader = data.DataLoader(samples, 2, shuffle=True, last_batch=last_batch)
    batches = [*loader, *loader]
    assert [(x.shape, y.shape) for x, y in batches] == [((n, 2), (n,)) for n in sizes]
    assert batches[0][0].asnumpy().max() == -1


def test_transforms():
    transforms = data.vision.transforms
    steps = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0, 1), (1, 2))])
    assert steps(nd.array([[[255, 0]]], dtype="uint8")).asnumpy().tolist() == [[[1]], [[-0.5]]]


def test_clipping_survives_squares_that_overflow():
    arrays = [nd.array([3e30]), nd.array([4e30])]
    assert gluon.utils.clip_global_norm(arrays, 1) == pytest.approx(5e30)
    assert [x.asscalar() for x in arrays] == pytest.approx([0.6, 0.8])


def test_large_layers_train_alike_when_they_compile_by_themselves(monkeypatch):
    x, results = nd.array(RNG.normal(size=(2, 2, 6))), []
    for least in (1, 1000):
        monkeypatch.setattr("graphlab.training.gluon._graph._LEAST_COMPILED", least)
        net = nn.Sequential()
        net.add(nn.Conv1D(2, 3, use_bias=False), nn.BatchNorm(), nn.MaxPool1D())
        mx.random.seed(0)
        net.initialize(mx.init.Uniform(1))
        with autograd.record():
            y = net(x)
        y.backward()
        assert bool(net[0]._memo._single_ops) == (least == 1)
        results.append([y, net[0].weight.grad(), net[1].running_var.data()])
    for a, b in zip(*results, strict=True):
        assert_allclose(a.asnumpy(), b.asnumpy(), atol=1e-5)
