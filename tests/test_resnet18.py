"""The example's network, with random weights, since the real ones need a download."""

import math
import runpy
from pathlib import Path

import numpy as np
import onnxruntime

import graphlab as mx

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/resnet18.py"))


def test_network(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    network = EXAMPLE["resnet18"]()
    args, outputs, states = network.infer_shape(data=(2, 3, 40, 32))
    assert outputs == [(2, 1000)]
    assert sum(map(math.prod, args[1:])) == 11_689_512
    names = network.list_arguments()[1:] + network.list_auxiliary_states()
    shapes = dict(zip(names, args[1:] + states, strict=True))
    assert shapes["layer4.0.downsample.1.running_var"] == (512,)

    def draw(shape):
        values = rng.random(shape, "float32")
        return values + 0.5 if len(shape) == 1 else (values - 0.5) / math.prod(shape[1:]) ** 0.5

    weights = {name: mx.nd.array(draw(shape)) for name, shape in shapes.items()}
    images = rng.standard_normal((2, 3, 40, 32), "float32")
    path = mx.onnx.export_model(network, weights, onnx_file_path=tmp_path / "resnet18.onnx")
    (logits,) = onnxruntime.InferenceSession(path).run(None, {"data": images})
    expected = EXAMPLE["predict"](network, weights, images).asnumpy()
    np.testing.assert_allclose(logits, expected, atol=1e-4)
