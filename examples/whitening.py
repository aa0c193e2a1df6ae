"""Train a digit classifier through a whitening layer, in float32.

A batch has 32 rows and 64 features, so at least 33 eigenvalues of its covariance equal the ridge.
The usual gradient of eigh divides by the gaps between them. That of `invsqrtm` does not.

    python examples/whitening.py [--picture whitening.png]
"""

import argparse
from pathlib import Path

import numpy as np

import graphlab as mx

BATCH, RIDGE, STEPS, RATE = 32, 0.01, 300, 0.2


def whiten(x):
    """ZCA: of all ways to decorrelate the features, the one that changes them least."""
    centred = x - mx.np.mean(x, axis=0)
    covariance = centred.T @ centred / len(x) + RIDGE * mx.np.eye(x.shape[1], dtype=x.dtype)
    return centred @ mx.np.linalg.invsqrtm(covariance)


def scores(params, pixels):
    return whiten(pixels @ params["mix"]) @ params["readout"]


def loss(params, pixels, targets):
    logits = scores(params, pixels)
    return mx.np.mean(mx.npx.logsumexp(logits, axis=1) - mx.np.sum(logits * targets, axis=1))


def draw(path, pixels, history):
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("no picture: matplotlib is missing; install graphlab with its extra 'plot'")
        return
    figure = Figure(figsize=(9, 2.7), layout="constrained")
    images, spectrum, curve = figure.subplots(1, 3)
    rows = [x[:4].reshape(4, 8, 8) for x in (pixels, mx.jit(whiten)(pixels))]
    images.imshow(np.block([list((x - x.min()) / np.ptp(x)) for x in rows]), cmap="gray_r")
    images.set(title="Digits, and whitened", xticks=[], yticks=[])
    spectrum.semilogy(np.linalg.eigvalsh(np.cov(pixels.T, bias=True))[::-1] + RIDGE, ".")
    spectrum.set(title="Eigenvalues tie at the ridge", xlabel="index")
    curve.plot(history, linewidth=0.8)
    curve.set(title="Training loss", xlabel="step")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--picture", type=Path, help="where to save a picture")
    picture = parser.parse_args().picture

    rng = np.random.default_rng(0)
    with np.load(Path(__file__).parent / "data" / "digits.npz") as digits:
        pixels, labels = digits["images"].reshape(-1, 64).astype("float32") / 16, digits["labels"]
    targets = np.eye(10, dtype="float32")[labels]
    held_out, training = np.split(rng.permutation(len(pixels)), [10 * BATCH])

    params = {"mix": np.eye(64, dtype="float32"), "readout": np.zeros((64, 10), "float32")}
    step, history = mx.value_and_grad(loss), []
    for _ in range(STEPS):
        rows = rng.choice(training, BATCH, replace=False)
        value, gradient = step(params, pixels[rows], targets[rows])
        params = {name: params[name] - RATE * gradient[name] for name in params}
        history.append(float(value))

    predict = mx.jit(scores)
    guesses = [predict(params, pixels[rows]).argmax(1) for rows in held_out.reshape(-1, BATCH)]
    print(f"loss {history[0]:.3f} -> {np.mean(history[-20:]):.3f}")
    print(f"held-out accuracy {np.mean(np.concatenate(guesses) == labels[held_out]):.1%}")

    double = {name: value.astype("float64") for name, value in params.items()}
    single = step(params, pixels[rows], targets[rows])[1]["mix"]
    exact = step(double, pixels[rows].astype("float64"), targets[rows].astype("float64"))[1]["mix"]
    error = abs(single - exact).max() / abs(exact).max()
    print(f"the float32 gradient through the ties is within {error:.0e} of float64's")
    if picture:
        draw(picture, pixels[:BATCH], history)


if __name__ == "__main__":
    main()
