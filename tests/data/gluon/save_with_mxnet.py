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


def step(trainer, weight):
    with mx.autograd.record():
        loss = weight.data() ** 2
    loss.backward()
    trainer.step(1)


weight = mx.gluon.Parameter("weight", shape=(2,))
weight.initialize(mx.init.Uniform(1))
trainer = mx.gluon.Trainer([weight], "adam", {"learning_rate": 0.3})
step(trainer, weight)
trainer.save_states(str(HERE / "adam.states"))
before = weight.data().copy()
step(trainer, weight)
mx.nd.save(str(HERE / "adam.params"), [before, weight.data()])
