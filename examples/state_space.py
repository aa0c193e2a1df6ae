"""Fit 500 local level models at once, through gaps in the data, with standard errors.

Each series is a random walk seen through noise, with two variances of its own. One Kalman filter
runs over all series together. They share no parameter, so the Hessian is block diagonal, and two
Hessian-vector products give every 2 x 2 block.
"""

import numpy as np

import graphlab as mx

STEPS, SERIES = 200, 500

rng = np.random.default_rng(0)
truth = rng.uniform(-0.5, 0.5, (2, SERIES))  # log variances of the walk and of the noise
walk, noise = np.exp(truth[:, None] / 2) * rng.normal(size=(2, STEPS, SERIES))
observed = walk.cumsum(axis=0) + noise
observed[1:][rng.random((STEPS - 1, SERIES)) < 0.1] = np.nan


def losses(log_variances):
    """The negative log likelihood of each series, given its first observation."""
    walk_variance, noise_variance = mx.np.exp(log_variances)

    def step(y, state):
        level, variance = state[0], state[1] + walk_variance
        seen = ~mx.np.isnan(y)
        # Replace the NaN before any arithmetic, so that it reaches no gradient either.
        error, spread = mx.np.where(seen, y, level) - level, variance + noise_variance
        gain = mx.np.where(seen, variance / spread, 0)
        loss = mx.np.where(seen, mx.np.log(spread) + error**2 / spread, 0) / 2
        return loss, [level + gain * error, variance * (1 - gain)]

    data = mx.np.array(observed)
    terms, _ = mx.nd.contrib.foreach(step, data[1:], [data[0], noise_variance])
    return terms.sum(axis=0)


def total(log_variances):
    return losses(log_variances).sum()


gradient, along = mx.grad(total), mx.hvp(total)


def hessian_blocks(point):
    columns = [along(point, np.outer(unit, np.ones(SERIES))) for unit in np.eye(2)]
    return np.transpose(columns, (2, 0, 1))


# Newton's method for every series at once. Far from the optimum, shift the curvature and
# limit the step.
estimate = np.zeros((2, SERIES))
for _ in range(50):
    blocks = hessian_blocks(estimate)
    shift = np.maximum(1 - np.linalg.eigvalsh(blocks)[:, 0], 0)[:, None, None] * np.eye(2)
    step = np.linalg.solve(blocks + shift, gradient(estimate).T[..., None])[..., 0].T
    estimate -= step / np.maximum(1, 4 * np.linalg.norm(step, axis=0))
    if abs(step).max() < 1e-6:
        break

errors = np.sqrt(np.linalg.inv(hessian_blocks(estimate)).diagonal(0, 1, 2)).T
for name, fit, error, true in zip(("walk", "noise"), estimate, errors, truth, strict=True):
    covered = np.mean(abs(fit - true) < 1.96 * error)
    print(
        f"log variance of the {name}: series 0 has {fit[0]:.2f} +- {error[0]:.2f} "
        f"(truth {true[0]:.2f}); {covered:.0%} of the 95% intervals hold the truth"
    )
