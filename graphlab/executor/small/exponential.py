"""The exponential of one small matrix, by scaling and squaring in double precision.

Taylor's polynomial takes the place of Padé's quotient, since pivoting is dear in a nest.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from graphlab.executor.small.products import gemm, inner_product
from graphlab.executor.small.tiles import Tile
from graphlab.ir.dtypes import BOOL, FLOAT64
from graphlab.ir.nests import Array, Role

_BLOCK, _BLOCKS = 4, 5
"""The 20 terms are a polynomial in A**4, after Paterson and Stockmeyer."""
_REACH = 1.1
"""If the 5th and 6th roots of the norms of those powers are below this, 20 terms are exact."""
_MAX_HALVINGS = 100


def expm(given: Tile, out: Tile) -> None:
    nest, (n, _) = given.builder, given.shape
    row = nest.declare(Array(Role.LOCAL, FLOAT64, _BLOCK * n * n))
    powers = replace(row, shape=(_BLOCK, n, n), strides=(n * n, n, 1))
    A, X, product = powers.at(0), nest.matrix(n, n, FLOAT64), nest.matrix(n, n, FLOAT64)
    for cell in nest.indices((n, n)):
        X[cell] = abs(given[cell])
    scale = nest.variable(_scale(X), FLOAT64)
    for cell in nest.indices((n, n)):
        A[cell], product[cell] = given[cell] * scale[()], 0
    for i in nest.range(0, _BLOCK - 1):
        gemm(powers.at(i), A, powers.at(i + 1), alpha=1, beta=0)

    terms = np.array([1 / math.factorial(k) for k in range(_BLOCK * _BLOCKS)])
    factors = nest.declare(Array(Role.CONSTANT, FLOAT64, terms.size, terms.tobytes()))
    for block in nest.range(0, _BLOCKS):
        c = [factors[block * -_BLOCK + (terms.size - _BLOCK + k)] for k in range(_BLOCK)]
        for cell in nest.indices((n, n)):
            total = product[cell]
            for k in reversed(range(1, _BLOCK)):
                total = c[k].multiply_add(powers.at(k - 1)[cell], total)
            X[cell] = total
        for i in nest.range(0, n):
            X[i, i] = X[i, i] + c[0]
        gemm(X, powers.at(_BLOCK - 1), product, alpha=1, beta=0)

    is_whole = nest.variable(scale[()] >= 1, BOOL)
    for _ in nest.range(0, _MAX_HALVINGS, done=is_whole):
        gemm(X, X, product, alpha=1, beta=0)
        for cell in nest.indices((n, n)):
            X[cell] = np.where(is_whole[()], X[cell], product[cell])
        scale[()] = scale[()] * 2
        is_whole[()] = scale[()] >= 1
    for cell in nest.indices((n, n)):
        out[cell] = X[cell]


def _scale(sizes: Tile) -> Any:
    """The power of 1/2 that brings a matrix within reach, from the sizes of its elements."""
    nest, (n, _) = sizes.builder, sizes.shape
    sums = nest.matrix(7, n, FLOAT64)  # of the columns of each power
    for j in nest.range(0, n):
        sums[0, j] = 1
    for i, j in nest.indices((6, n)):
        sums[i + 1, j] = inner_product(sums.at(i), sizes.T.at(j), 0, n)
    norms = {k: nest.variable(0, FLOAT64) for k in (1, 5, 6)}
    for j in nest.range(0, n):
        for k, norm in norms.items():
            norm[()] = np.maximum(norm[()], sums[k, j])
    is_moderate = norms[1][()] < 2.0 ** (_MAX_HALVINGS - 1)
    nest.require(is_moderate)
    scale, fits = nest.variable(1, FLOAT64), nest.variable(~is_moderate, BOOL)
    for _ in nest.range(0, _MAX_HALVINGS, done=fits):
        fifth, sixth = (norms[k][()] <= _REACH**k for k in (5, 6))
        fits[()] = fits[()] | (fifth & sixth)
        scale[()] = scale[()] * np.where(fits[()], 1, 0.5)
        for k in (5, 6):
            norms[k][()] = norms[k][()] * 0.5**k
    return scale[()]
