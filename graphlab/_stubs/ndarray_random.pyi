# Written by `make generate`.
from typing import Any
from graphlab.ndarray.ndarray import NDArray

def exponential(scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Exponentially distributed values with the mean `scale`.'
def gamma(alpha: Any = 1, beta: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Gamma distributed values with the shape `alpha` and the scale `beta`.'
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Counts with the mean `mu` and the variance `mu + alpha * mu**2`.'
def negative_binomial(k: Any = 1, p: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'The number of failures before `k` successes, each of which has the probability `p`.'
def normal(loc: Any = 0, scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Gaussian values with the mean `loc` and the standard deviation `scale`.'
def poisson(lam: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Counts with the mean and the variance `lam`.'
def randint(low: Any, high: Any, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Integers from `low` up to but not including `high`, by default as int32.'
def uniform(low: Any = 0, high: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **options: Any) -> NDArray: 'Values spread evenly from `low` up to `high`.'
