"""Writes the files beside it. Run it with MXNet 1.9.1, never with graphlab."""

from pathlib import Path

import mxnet as mx
from mxnet.gluon import nn, rnn

HERE = Path(__file__).parent

mx.random.seed(1)
net = nn.HybridSequential(prefix="net_")
with net.name_scope():
    net.add(rnn.LSTM(2, bidirectional=True), rnn.GRU(2), nn.BatchNorm(axis=2), nn.Dense(1))
net.initialize(mx.init.Uniform(1))
net.hybridize()
x = mx.nd.arange(12).reshape((3, 2, 2)) / 6
mx.nd.save(str(HERE / "recurrent-results.params"), [x, net(x)])
net.save_parameters(str(HERE / "recurrent.params"))
net.export(str(HERE / "recurrent"))
