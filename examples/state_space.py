"""The level of the Nile, 1871 to 1970: a random walk that is seen through noise.

One Kalman filter is all that is written. Its derivatives give the fit, the standard errors and the
smoothed level, and `vmap` runs it on 1,000 simulated rivers. The plot needs matplotlib.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import graphlab as mx
from graphlab.scipy import stats

years, flow = np.loadtxt(Path(__file__).parent / "data/nile.csv", delimiter=",", skiprows=1).T


def loss(log_variances, ys):
    """The negative log likelihood, given the first year."""
    noise, drift = mx.np.exp(log_variances)

    def step(belief, y):
        mean, variance = belief[0], belief[1] + drift
        gain = variance / (variance + noise)
        log_p = stats.norm.logpdf(y, mean, mx.np.sqrt(variance + noise))
        return (mean + gain * (y - mean), gain * noise), log_p

    return -mx.scan(step, (ys[0], noise), ys[1:])[1].sum()


best = minimize(mx.value_and_grad(loss), np.log([flow.var()] * 2), (flow,), jac=True).x
errors = np.sqrt(np.diag(np.linalg.inv(mx.hessian(loss)(best, flow))))
noise, drift = variances = np.exp(best)
for name, variance, error in zip(("noise", "drift"), variances, errors, strict=True):
    print(
        f"variance of the {name}: {variance:.0f}, with a standard error of {variance * error:.0f}"
    )

# In a Gaussian model, the derivatives by the data are the smoother.
level = flow - noise * mx.grad(loss, 1)(best, flow)
spread = np.sqrt(noise - noise**2 * np.diag(mx.hessian(loss, 1)(best, flow)))

# The expected information is the covariance of the scores of simulated series.
shocks = np.random.default_rng(0).normal(size=(2, 1000, len(flow)))
rivers = np.sqrt(noise) * shocks[0] + np.sqrt(drift) * shocks[1].cumsum(axis=1)
scores = mx.vmap(mx.grad(loss), in_axes=(None, 0))(best, rivers)
simulated = variances * np.sqrt(np.diag(np.linalg.inv(np.cov(scores.T))))
print("from the expected information, in 1,000 simulations: {:.0f} and {:.0f}".format(*simulated))

figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
axes.fill_between(years, level - 1.96 * spread, level + 1.96 * spread, alpha=0.25, label="95% band")
axes.plot(years, level, label="level")
axes.plot(years, flow, ".", color="0.3", label="measured")
axes.set(xlabel="year", ylabel="flow at Aswan, 10⁸ m³")
axes.legend(frameon=False, ncols=3)
figure.savefig("nile.svg")
print("wrote nile.svg")
