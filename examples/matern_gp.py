"""Fit a Matern Gaussian process to replicated measurements, with standard errors.

Each input occurs three times, so many distances are exactly 0. There the square root in the usual
spelling of the kernel makes the gradient and the Hessian NaN. `npx.matern` keeps both right.

    python examples/matern_gp.py [--picture matern_gp.png]
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.optimize

import graphlab as mx

TRUTH = {"amplitude": 1.0, "length": 1.2, "noise": 0.25}


def covariance(logs, a, b):
    """`logs` holds the logarithms of the three parameters."""
    amplitude, length = mx.np.exp(logs[0]), mx.np.exp(logs[1])
    squares = mx.npx.cdist(a / length, b / length, "sqeuclidean")
    return amplitude**2 * mx.npx.matern(squares, nu=1.5)


def noisy_covariance(logs, x):
    return covariance(logs, x, x) + mx.np.exp(2 * logs[2]) * mx.np.eye(len(x), dtype=x.dtype)


def loss(logs, x, y):
    return -mx.npx.multivariate_normal_logpdf(y, 0.0, noisy_covariance(logs, x))


@mx.jit
def predict(logs, x, y, grid):
    """The mean and the standard deviation of the function on the grid."""
    cross = covariance(logs, x, grid)
    weights = mx.np.linalg.solve(noisy_covariance(logs, x), cross)
    return y @ weights, mx.np.sqrt(
        mx.np.exp(2 * logs[0]) - mx.np.einsum("ij,ij->j", cross, weights)
    )


def draw(path, logs, x, y):
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("no picture: matplotlib is missing; install graphlab with its extra 'plot'")
        return
    grid = np.linspace(x.min() - 1, x.max() + 1, 400)
    mean, spread = predict(logs, x, y, grid[:, None])
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(grid, mean - 2 * spread, mean + 2 * spread, alpha=0.25, label="± 2 s.d.")
    axes.plot(grid, mean, label="mean")
    axes.plot(x, y, "k.", markersize=4, label="measurements")
    axes.set(title="A Matern 3/2 process, measured three times at each input", xlabel="x")
    figure.legend(loc="outside right center")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--picture", type=Path, help="where to save a picture")
    picture = parser.parse_args().picture

    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, 40).repeat(3)[:, None]
    true_covariance = mx.jit(noisy_covariance)(np.log(list(TRUTH.values())), x)
    y = np.linalg.cholesky(true_covariance) @ rng.standard_normal(len(x))

    objective = mx.value_and_grad(loss, on_failure="inf")
    logs = scipy.optimize.minimize(objective, np.zeros(3), (x, y), "L-BFGS-B", jac=True).x
    # The inverse Hessian is the covariance of the logarithms, and so gives relative errors.
    relative_errors = np.sqrt(np.diag(np.linalg.inv(mx.hessian(loss)(logs, x, y))))
    for (name, truth), value, error in zip(
        TRUTH.items(), np.exp(logs), relative_errors, strict=True
    ):
        print(f"{name:9}  {value:.3f} +- {value * error:.3f}   (simulated with {truth})")
    if picture:
        draw(picture, logs, x, y)


if __name__ == "__main__":
    main()
