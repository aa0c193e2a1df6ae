# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import Symbol

def exponential(scale: Any = 1, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Exponentially distributed values with the mean `scale`.'
def gamma(alpha: Any = 1, beta: Any = 1, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Gamma distributed values with the shape `alpha` and the scale `beta`.'
def multinomial(data: Any = None, shape: Any = (), get_prob: Any = False, dtype: Any = 'int32', *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'Indices drawn from each distribution along the last axis of `data`.'
def normal(loc: Any = 0, scale: Any = 1, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Gaussian values with the mean `loc` and the standard deviation `scale`.'
def normal_like(data: Any = None, loc: Any = 0, scale: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`random_normal` with the shape and the dtype of `data`.'
def poisson(lam: Any = 1, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Counts with the mean and the variance `lam`.'
def randint(low: Any, high: Any, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Integers from `low` up to but not including `high`, by default as int32.'
def shuffle(data: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`data` with its first axis in random order.'
def uniform(low: Any = 0, high: Any = 1, shape: Any = None, dtype: Any = None, **options: Any) -> Symbol: 'Values spread evenly from `low` up to `high`.'
def uniform_like(data: Any = None, low: Any = 0, high: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`random_uniform` with the shape and the dtype of `data`.'
