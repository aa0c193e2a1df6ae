"""What programs of MXNet's time call. The numbers are those that MXNet 1.9.1 gave."""

import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphlab as mx

nd = mx.nd
X = [[0.3125, 0.8125, 0.5625, 0.0625], [0.8125, 0.9375, 0.625, 0.9375]]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda x: nd.split_v2(x, (1, 3), axis=1)[1], np.array(X)[:, 1:3]),
        (lambda x: x.split_v2(2, squeeze_axis=True)[0], X[0]),
        (lambda x: mx.sym.split_v2(mx.sym.var("x"), 2, 1).eval(x=x)[1], np.array(X)[:, 2:]),
        (lambda x: nd.moments(x, axes=1)[1], [0.078, 0.016]),
        (lambda x: nd.choose_element_0index(x, nd.array([0, 1])), [0.312, 0.938]),
        (lambda x: nd.contrib.arange_like(x, start=1, step=2, axis=1), [1, 3, 5, 7]),
        (lambda x: nd.contrib.isinf(1 / (x - 0.625)), [[0, 0, 0, 0], [0, 0, 1, 0]]),
        (
            lambda x: nd.GroupNorm(x.reshape(2, 2, 2), nd.array([1, 2]), nd.array([0, 1]), 2),
            [[[-1, 1], [3, -1]], [[-0.999, 0.999], [-1, 3]]],
        ),
        (
            lambda x: nd.softmax(x * 0, nd.array([0, 2], dtype="int32"), use_length=True),
            [[0, 0, 0, 0], [0.5, 0.5, 0, 0]],
        ),
    ],
)
def test_ops(compute, expected):
    assert_allclose(compute(nd.array(X)), expected, atol=1e-3)


def test_softmax_computes_in_its_dtype():
    x = nd.array([0, -200])
    assert_allclose(nd.softmax(x, dtype="float64"), [1, np.exp(-200)], rtol=1e-14)


@pytest.mark.parametrize(
    ("old", "codes", "reverse", "new"),
    [
        ((2, 3, 8), (-2, -2, 2, -1), False, (2, 3, 2, 4)),
        ((8, 1, 3), (-6, 2, -1, -3, -2), False, (2, 4, 3)),
        ((2, 3, 2, 4, 8), (-4, -1, 2, -6), True, (2, 3, 2, 4, 4, 2)),
        ((2, 3, 0), (-5, 0), False, (6, 0)),
    ],
)
def test_npx_reshape(old, codes, reverse, new):
    assert mx.npx.reshape(mx.np.ones(old), codes, reverse=reverse).shape == new


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "adadelta": [53.187, -113.245, 172.877],
        "adamax": [99.163, -199.046, 299.0],
        "nadam": [99.538, -199.579, 299.595],
        "signum": [95.0, -195.0, 295.0],
        "ftrl": [19.986, -77.698, 157.142],
    }.items(),
)
def test_optimizers_with_a_restart_at_every_step(name, expected):
    weight, saved = nd.array([1, -2, 3]), None
    for step in range(1, 6):
        optimizer = mx.optimizer.create(name, wd=0.1, rescale_grad=0.5, clip_gradient=1.5)
        updater = mx.optimizer.get_updater(optimizer)
        if saved:
            updater.set_states(saved)
        updater(0, weight * step, weight)
        saved = updater.get_states()
    assert_allclose(weight * 100, expected, atol=1e-3)


def test_csv_files(tmp_path):
    np.savetxt(data := tmp_path / "x.csv", np.arange(20).reshape(5, 4), delimiter=",")
    np.savetxt(label := tmp_path / "y.csv", np.arange(5))
    batches = mx.io.CSVIter(data_csv=data, data_shape=(2, 2), label_csv=label, batch_size=3)
    assert batches.provide_data + batches.provide_label == [
        ("data", (3, 2, 2)),
        ("softmax_label", (3,)),
    ]
    assert [(b.pad, b.label[0].asnumpy().tolist()) for b in batches] == [
        (0, [0, 1, 2]),
        (1, [3, 4, 0]),
    ]
    with pytest.raises(mx.MXNetError, match=r"x\.csv: each line"):
        mx.io.CSVIter(data_csv=data, data_shape=(3,))


def test_mnist_files(tmp_path):
    files = {"image": tmp_path / "images.gz", "label": tmp_path / "labels"}
    files["image"].write_bytes(gzip.compress(struct.pack(">4i", 2051, 7, 1, 2) + bytes(range(14))))
    files["label"].write_bytes(struct.pack(">2i", 2049, 7) + bytes(range(7)))
    shard = mx.io.MNISTIter(**files, batch_size=3, flat=True, num_parts=2, part_index=1)
    (batch,) = ahead = mx.io.PrefetchingIter(shard, rename_data=[{"data": "x"}])
    assert ahead.provide_data == [("x", (3, 2))] and batch.label[0].min() >= 3
    assert_allclose(batch.data[0][:, 0] * 128, batch.label[0])
    files["label"].write_bytes(struct.pack(">2i", 2049, 7) + bytes(6))
    with pytest.raises(mx.MXNetError, match="no whole IDX file"):
        mx.io.MNISTIter(**files)


@pytest.mark.parametrize(
    ("path", "advice"),
    {
        "image": "another library",
        "io.ImageRecordIter": "NDArrayIter",
        "model.FeedForward": "mx.mod.Module",
        "mod.SequentialModule": "compose",
        "test_utils.get_mnist": "downloads nothing",
        **dict.fromkeys(["sym.CTCLoss", "np.random.pareto", "optimizer.LAMB"], "leaves it out"),
    }.items(),
)
def test_what_is_left_out_says_what_to_do(path, advice):
    with pytest.raises(AttributeError, match=rf"{advice}.*docs/from-mxnet\.md"):
        eval(f"mx.{path}")
