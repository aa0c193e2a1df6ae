# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import Symbol

def multinomial(data: Any = None, shape: Any = (), get_prob: Any = False, dtype: Any = 'int32', *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'Indices drawn from each distribution along the last axis of `data`.'
def normal_like(data: Any = None, loc: Any = 0, scale: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`random_normal` with the shape and the dtype of `data`.'
def shuffle(data: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`data` with its first axis in random order.'
def uniform_like(data: Any = None, low: Any = 0, high: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '`random_uniform` with the shape and the dtype of `data`.'
