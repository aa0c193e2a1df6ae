"""Fit a Weibull survival model to censored times, with standard errors from the Hessian.

The data are simulated, so the estimates can be compared with the truth.
"""

import numpy as np
import scipy.optimize

import graphlab as mx

NAMES = ["intercept", "dose", "age", "log shape"]
TRUTH = np.array([1.0, 0.5, -0.3, np.log(1.5)])
END_OF_STUDY = 5.0


def simulate(count, rng):
    """Covariates, times, and whether each time is a failure rather than the end of the study."""
    X = np.column_stack([np.ones(count), rng.integers(2, size=count), rng.normal(size=count)])
    lifetime = np.exp(X @ TRUTH[:-1]) * rng.weibull(np.exp(TRUTH[-1]), count)
    return X, np.minimum(lifetime, END_OF_STUDY), lifetime < END_OF_STUDY


def negative_log_likelihood(theta, X, time, failed):
    """A failure contributes its density, and a survivor the chance of lasting that long."""
    coefficients, log_shape = theta[:-1], theta[-1]
    z = mx.np.exp(log_shape) * (mx.np.log(time) - X @ coefficients)
    log_hazard = log_shape + z - mx.np.log(time)
    return mx.np.sum(mx.np.exp(z) - failed * log_hazard)


def main():
    data = simulate(1000, np.random.default_rng(0))
    objective = mx.value_and_grad(negative_log_likelihood)
    hessian = mx.hessian(negative_log_likelihood)
    fit = scipy.optimize.minimize(
        objective, np.zeros(len(TRUTH)), args=data, jac=True, hess=hessian, method="trust-exact"
    )
    if not fit.success:
        raise SystemExit(fit.message)

    # At the optimum the Hessian is the observed information, whose inverse is the covariance.
    errors = np.sqrt(np.diag(np.linalg.inv(hessian(fit.x, *data))))
    print(f"{np.sum(data[2])} failures among {len(data[2])}; log likelihood {-fit.fun:.2f}")
    print(f"{'':10} {'estimate':>9} {'std. error':>11} {'truth':>7}")
    for name, estimate, error, truth in zip(NAMES, fit.x, errors, TRUTH, strict=True):
        print(f"{name:10} {estimate:9.3f} {error:11.3f} {truth:7.3f}")


if __name__ == "__main__":
    main()
