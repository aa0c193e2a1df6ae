"""Classify a photograph with ResNet-18, built as a symbol and filled with weights from timm.

    pip install huggingface_hub pillow safetensors
    python examples/resnet18.py photo.jpg [--labels names.txt] [--onnx resnet18.onnx]

The network is from He et al., "Deep Residual Learning for Image Recognition", arXiv:1512.03385.
The weights, timm/resnet18.a1_in1k (Apache 2.0, 47 MB), are from Wightman et al., "ResNet strikes
back", arXiv:2110.00476. They are downloaded from Hugging Face on the first run.

On one photograph, the logits (up to 14.4 in size) differed from those of PyTorch 2.13 by 8.6e-6
at most.
"""

import argparse
from pathlib import Path

import numpy as np

import graphlab as mx

MODEL = "timm/resnet18.a1_in1k"
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
SIDE, CROP_SHARE = 224, 0.95


def conv_norm(x, conv, norm, filters, kernel, stride):
    """A convolution and its normalisation. The variables have timm's names."""
    x = mx.sym.Convolution(
        x,
        mx.sym.var(f"{conv}.weight"),
        kernel=(kernel, kernel),
        stride=(stride, stride),
        pad=(kernel // 2, kernel // 2),
        num_filter=filters,
        no_bias=True,
        name=conv,
    )
    roles = ["weight", "bias", "running_mean", "running_var"]
    parameters = [mx.sym.var(f"{norm}.{role}") for role in roles]
    return mx.sym.BatchNorm(x, *parameters, eps=1e-5, fix_gamma=False, name=norm)


def block(x, name, filters, stride):
    y = mx.sym.relu(conv_norm(x, f"{name}.conv1", f"{name}.bn1", filters, 3, stride))
    y = conv_norm(y, f"{name}.conv2", f"{name}.bn2", filters, 3, 1)
    if stride > 1:
        x = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", filters, 1, stride)
    return mx.sym.relu(x + y, name=name)


def resnet18():
    """The logits of ImageNet's 1000 classes, for images of any size."""
    x = mx.sym.var("data", shape=("N", 3, "H", "W"))
    x = mx.sym.relu(conv_norm(x, "conv1", "bn1", 64, 7, 2))
    x = mx.sym.Pooling(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type="max")
    for layer, filters in enumerate([64, 128, 256, 512], start=1):
        x = block(x, f"layer{layer}.0", filters, 1 if layer == 1 else 2)
        x = block(x, f"layer{layer}.1", filters, 1)
    x = mx.sym.Pooling(x, global_pool=True, pool_type="avg", name="features")
    weight, bias = mx.sym.var("fc.weight"), mx.sym.var("fc.bias")
    return mx.sym.FullyConnected(x, weight, bias, num_hidden=1000, name="logits")


def read_photograph(path):
    """The middle of the picture, scaled and standardised as in training."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    outer = int(SIDE / CROP_SHARE)
    image = ImageOps.fit(image, (outer, outer), Image.Resampling.BICUBIC)
    margin = (outer - SIDE) // 2
    pixels = np.asarray(image)[margin : margin + SIDE, margin : margin + SIDE] / 255
    return ((pixels - MEAN) / STD).transpose(2, 0, 1)[None].astype("float32")


def predict(network, weights, images):
    arrays = weights | {"data": mx.nd.array(images)}
    return network.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays).forward()[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photograph", type=Path)
    parser.add_argument("--labels", type=Path, help="the 1000 names of the classes, one a line")
    parser.add_argument("--onnx", type=Path, help="also export the model to this file")
    args = parser.parse_args()
    image = read_photograph(args.photograph)
    names = args.labels.read_text(encoding="utf-8").splitlines() if args.labels else None

    from huggingface_hub import hf_hub_download

    network, weights = resnet18(), mx.nd.load(hf_hub_download(MODEL, "model.safetensors"))
    probabilities = mx.nd.softmax(predict(network, weights, image)).asnumpy()[0]
    for index in np.argsort(-probabilities)[:5]:
        print(f"{probabilities[index]:6.1%}  {names[index] if names else f'class {index}'}")
    if args.onnx:
        mx.onnx.export_model(network, weights, onnx_file_path=args.onnx)


if __name__ == "__main__":
    main()
