"""Random arrays in NumPy's conventions. Under `mx.jit` they are drawn afresh at each call."""

from graphlab.ndarray.keys import seed
from graphlab.ndarray.sampling import (
    beta,
    choice,
    exponential,
    gamma,
    lognormal,
    multivariate_normal,
    negative_binomial,
    normal,
    permutation,
    poisson,
    rand,
    randint,
    randn,
    random_sample,
    shuffle,
    standard_normal,
    uniform,
)

random = random_sample

__all__ = [
    "beta", "choice", "exponential", "gamma", "lognormal", "multivariate_normal",
    "negative_binomial", "normal", "permutation", "poisson", "rand", "randint", "randn", "random",
    "random_sample", "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip
