"""Whole training steps in Gluon. graphlab and MXNet run the same code, from the same weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.backends import Step


def resnet18(gluon: Any, scale: float) -> tuple[Any, tuple[int, ...], tuple[int, ...]]:
    """A network, the shape of its input and that of its labels, which are below 10."""
    nn = gluon.nn

    def convolution(width: int, kernel: int, stride: int) -> list[Any]:
        return [nn.Conv2D(width, kernel, stride, kernel // 2, use_bias=False), nn.BatchNorm()]

    class Residual(nn.HybridBlock):
        def __init__(self, width: int, stride: int) -> None:
            super().__init__()
            self.body, self.skip = nn.HybridSequential(), nn.HybridSequential()
            self.body.add(*convolution(width, 3, stride), nn.Activation("relu"))
            self.body.add(*convolution(width, 3, 1))
            self.skip.add(*(convolution(width, 1, stride) if stride > 1 else ()))

        def hybrid_forward(self, F: Any, x: Any) -> Any:
            return F.relu(self.body(x) + self.skip(x))

    net = nn.HybridSequential()
    net.add(*convolution(64, 7, 2), nn.Activation("relu"), nn.MaxPool2D(3, 2, 1))
    for width in (64, 128, 256, 512):
        net.add(Residual(width, 1 if width == 64 else 2), Residual(width, 1))
    net.add(nn.GlobalAvgPool2D(), nn.Dense(10))
    net.hybridize(static_alloc=True, static_shape=True)
    batch = max(round(8 * scale), 2)
    return net, (batch, 3, 224, 224), (batch,)


def lstm(gluon: Any, scale: float) -> tuple[Any, tuple[int, ...], tuple[int, ...]]:
    net, batch = gluon.nn.HybridSequential(), max(round(32 * scale), 1)
    net.add(gluon.rnn.LSTM(256, num_layers=2, input_size=128), gluon.nn.Dense(10, flatten=False))
    net.hybridize(static_alloc=True, static_shape=True)
    return net, (35, batch, 128), (35, batch)


def small_eager(gluon: Any, scale: float) -> tuple[Any, tuple[int, ...], tuple[int, ...]]:
    net, batch = gluon.nn.Sequential(), max(round(64 * scale), 1)
    net.add(gluon.nn.Dense(64, "relu"), gluon.nn.Dense(64, "relu"), gluon.nn.Dense(10))
    return net, (batch, 64), (batch,)


MODELS = {"resnet18": resnet18, "lstm": lstm, "small_eager": small_eager}


def training_step(mx: Any, name: str, scale: float, device: str) -> Step:
    """Forward, backward and SGD with momentum. It gives the losses from before the update."""
    ctx, rng = getattr(mx, device)(), np.random.RandomState(0)
    net, shape, label_shape = MODELS[name](mx.gluon, scale)
    x, labels = (
        mx.nd.array(a, ctx) for a in (rng.randn(*shape), rng.randint(10, size=label_shape))
    )
    net.initialize(ctx=ctx)
    net(x)
    for weight in net.collect_params(".*weight").values():
        values = rng.randn(*weight.shape) / np.sqrt(np.prod(weight.shape[1:]))
        weight.set_data(mx.nd.array(values, ctx))
    settings = {"learning_rate": 0.001, "momentum": 0.9, "wd": 1e-4}
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", settings)
    cross_entropy = mx.gluon.loss.SoftmaxCrossEntropyLoss()

    def step() -> list[Any]:
        with mx.autograd.record():
            losses = cross_entropy(net(x), labels)
        losses.backward()
        trainer.step(len(labels))
        mx.nd.waitall()
        return [losses]

    return step
