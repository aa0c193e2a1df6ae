"""Small Fourier transforms as matrix products, which compile, where a library needs Python."""

from typing import Any

import numpy as np

from graphlab.ir.graph import constant
from graphlab.ir.value import Value

_MAX_ELEMENTS = 2048
"""For more, the products' extra arithmetic costs more than a call through Python."""
_RADIX, _MAX_DIRECT = 16, 32


def suits(data: Value, n: Any) -> bool:
    """Whether transforms of this length are few, and split into small factors."""
    if not (isinstance(data.size, int) and isinstance(n, int) and data.size and n):
        return False
    is_small = data.size // data.shape[-1] * n <= _MAX_ELEMENTS
    while is_small and n > _MAX_DIRECT and _factor(n) > 1:
        n //= _factor(n)
    return is_small and n <= _MAX_DIRECT


def by_products(x: Value, *, inverse: bool) -> Value:
    """The transform of the last axis, by Cooley and Tukey's splitting."""
    *batch, n = shape = tuple[Any, ...](x.shape)
    roots = np.fft.fft(np.arange(n) == 1 % n)  # of unity, and exact where they can be
    roots = (roots.conj() if inverse else roots).astype(x.dtype)

    def powers(rows: int, columns: int, step: int) -> Value:
        return constant(roots[np.outer(range(rows), range(columns)) * step % n])

    if n <= _MAX_DIRECT:
        return (x.reshape((x.size // n, n)) @ powers(n, n, 1)).reshape(shape)
    rest = n // (radix := _factor(n))
    turned = powers(radix, radix, rest) @ x.reshape((*batch, radix, rest)) * powers(radix, rest, 1)
    return by_products(turned, inverse=inverse).mT.reshape(shape)


def _factor(n: int) -> int:
    return next(factor for factor in range(_RADIX, 0, -1) if n % factor == 0)
