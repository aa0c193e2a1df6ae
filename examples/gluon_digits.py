"""Read handwritten digits with Gluon: a convolution, and an LSTM over the rows that it gives."""

from pathlib import Path

import numpy as np

import graphlab as mx
from graphlab import autograd, gluon
from graphlab.gluon import nn, rnn


class Reader(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.strokes = nn.Conv1D(16, kernel_size=3, padding=1, activation="relu")
            self.rows = rnn.LSTM(32, layout="NTC")
            self.scores = nn.Dense(10)

    def hybrid_forward(self, F, images):
        features = self.strokes(images.swapaxes(1, 2)).swapaxes(1, 2)
        return self.scores(self.rows(features))


with np.load(Path(__file__).parent / "data/digits.npz") as digits:
    images, labels = (digits["images"] / 16).astype("float32"), digits["labels"]
np.random.seed(0)
training = gluon.data.ArrayDataset(images[:-300], labels[:-300])
batches = gluon.data.DataLoader(training, batch_size=50, shuffle=True, last_batch="discard")

net = Reader()
net.initialize(mx.init.Xavier())
net.hybridize()
trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.02})
cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
for epoch in range(5):
    for x, y in batches:
        with autograd.record():
            loss = cross_entropy(net(x), y)
        loss.backward()
        trainer.step(len(x))
    guesses = net(mx.nd.array(images[-300:])).argmax(axis=1).asnumpy()
    print(f"epoch {epoch}: {np.mean(guesses == labels[-300:]):.0%} of unseen digits are right")
