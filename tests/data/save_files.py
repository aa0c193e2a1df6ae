"""Save one small file of each kind: `python tests/data/save_files.py FOLDER`.

Each folder here holds what one version saved, and is never changed: tests/formats/
test_saved_files.py reads them all. Add a folder for a version that writes anything new.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import graphlab as mx
from graphlab.formats.attributes import FLAG_OF
from graphlab.ir.params import to_text

S = mx.sym
LAYERS_INPUT = np.arange(24, dtype="float32").reshape(4, 1, 2, 3) / 10 - 1
RECURRENT = {"mode": "rnn_tanh", "state_size": 1, "num_layers": 1}
LABELS = np.array([0, 1, 1, 0], "float32")


def layers():
    net = S.Convolution(S.var("data", shape=("B", 1, 2, 3)), kernel=(2, 2), num_filter=2, name="c")
    net = S.Activation(S.BatchNorm(net, name="norm"), act_type="tanh")
    return S.SoftmaxOutput(S.FullyConnected(net, num_hidden=2, name="fc"), name="softmax")


def objects():
    """Things that programs pickle. Each names the module of its class."""
    return {
        "arrays": [mx.nd.array([1, 2]), mx.np.array([1, 2])],
        "symbols": [layers(), S.var("x").as_np_ndarray() * 2],
        "optimizer": mx.optimizer.Adam(lr_scheduler=mx.lr_scheduler.FactorScheduler(2, 0.5)),
        "metric": mx.metric.create(["accuracy", "mse"]),
        "iterator": mx.io.NDArrayIter(LAYERS_INPUT, LABELS, 2),
        "others": [mx.cpu(), mx.Dim("N") + 1, mx.init.Xavier(), mx.ShapeError("text")],
        "scopes": [mx.AttrScope(group="a"), mx.name.Prefix("a"), mx.operator.CustomOp()],
        "function": [mx.nd.relu, mx.np.linalg.inv, mx.npx.softmax, mx.grad, mx.autograd.grad],
    }


def control_flow(x, w):
    """The gradients hold the ops that stand for loops and branches once they are expanded."""

    def halved(h):
        new = S.contrib.cond(S.max(h) > 1, lambda: h / 2, lambda: S.sin(h) * w)
        return new, [new]

    def is_large(h):
        return S.sum(h * h) > 0.1

    rows, (last,) = S.contrib.while_loop(is_large, halved, [S.sum(S.exp(x), axis=0)], 6)
    (only,) = S.contrib.while_loop(is_large, lambda h: ([], halved(h)[1]), [last + 3], 50)[1]
    branches = S.sum(rows, axis=0) + only
    states = S.RNN(x.reshape((-1, 2, 1)), S.tile(w, 2), w.reshape((1, 2, 1)), **RECURRENT)
    return {
        "branches": branches,
        "branches-gradient": branches.gradient(["x", "w"]),
        "recurrent": states,
        "recurrent-gradient": states.gradient(["x", "w"]),
    }


def graphs():
    x = S.var("x", shape=("N", 2), dtype="float64")
    w = S.var("w", shape=(2,), dtype="float64")
    K = S.dot(x, x.T) + S.eye(mx.Dim("N"), dtype="float64")
    logdet = S.linalg.sumlogdiag(S.linalg.potrf(K))
    _, last = S.contrib.foreach(lambda row, h: [S.tanh(w * h + row)] * 2, x, S.zeros_like(w))
    mixed = S.sum(S.linalg.syevd(K)[1] ** 2) + S.max(S.slice_axis(x, 0, 1, None) * w) / mx.Dim("N")
    return {
        **control_flow(x, w),
        "logdet": logdet,
        "logdet-gradient": logdet.gradient(["x"]),
        "loop": last,
        "loop-gradient": last.gradient(["x", "w"]),
        "mixed": mixed,
        "mixed-gradient": mixed.gradient(["x", "w"]),
    }


def arrays(*shapes):
    return {
        f"{dtype} {shape}": np.arange(np.prod(shape)).reshape(shape).astype(dtype)
        * dtype.type(1 - 2j if dtype.kind == "c" else 3)
        for dtype in FLAG_OF
        for shape in shapes
    }


def train(module, epochs):
    module.fit(
        mx.io.NDArrayIter(LAYERS_INPUT, LABELS, batch_size=4),
        optimizer="adam",
        optimizer_params={"learning_rate": 0.1},
        initializer=mx.init.Normal(1),
        begin_epoch=epochs.start,
        num_epoch=epochs.stop,
    )
    return module.predict(mx.io.NDArrayIter(LAYERS_INPUT, batch_size=4)).asnumpy()


def save_files(folder):
    folder.mkdir()
    (folder / "objects.pickle").write_bytes(pickle.dumps(objects(), 4))
    for name, graph in graphs().items():
        graph.save(folder / f"{name}.json")
    for name in ("classic.params", "classic.npz", "classic.safetensors", "numpy.params"):
        chosen = arrays((), (0, 2)) if name.startswith("numpy") else arrays((2, 3))
        if name.endswith("safetensors"):
            chosen = {key: x for key, x in chosen.items() if x.dtype.kind != "c"}
        mx.nd.save(folder / name, {key: mx.np.array(x, x.dtype) for key, x in chosen.items()})
    mx.random.seed(0)
    module = mx.mod.Module(layers())
    before = train(module, range(2))
    module.save_checkpoint(folder / "layers", 2, save_optimizer_states=True)
    np.savetxt(
        folder / "layers-predictions.txt", [before.ravel(), train(module, range(2, 4)).ravel()]
    )
    save_network(folder)


def save_network(folder):
    network = mx.gluon.nn.HybridSequential()
    network.add(mx.gluon.nn.Conv2D(2, 1), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(3, "tanh"))
    network.initialize(mx.init.Normal(0.5))
    network.hybridize()
    trainer = mx.gluon.Trainer(network.collect_params(), "adam")
    with mx.autograd.record():
        loss = network(mx.nd.array(LAYERS_INPUT)) ** 2
    loss.backward()
    trainer.step(len(LAYERS_INPUT))
    network.export(str(folder / "network"))
    np.savetxt(folder / "network-predictions.txt", network(mx.nd.array(LAYERS_INPUT)).asnumpy())


def signatures():
    """Each op's names, inputs, parameters and defaults, the last since files leave them out."""
    lines = []
    for op in filter(lambda op: op.is_builtin, map(mx.ops.get, mx.ops.list_ops())):
        params = [
            f"{key}={to_text(op.signature.defaults.get(key, '?'))}" for key in sorted(op.params)
        ]
        inputs = [*op.signature.inputs, *["..."] * op.signature.variadic]
        lines.append(f"{' '.join([op.name, *op.aliases])}({', '.join(inputs + params)})")
    return lines


if __name__ == "__main__":
    if sys.argv[1] == "--ops":
        print(*signatures(), sep="\n")
    else:
        save_files(Path(sys.argv[1]))
