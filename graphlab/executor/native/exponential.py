"""`expm` as library calls, by the method of its NumPy kernel."""

from __future__ import annotations

import functools
import math
from typing import Any, cast

import numpy as np

from graphlab.blas.decompose import screen
from graphlab.blas.fortran import Array
from graphlab.executor.native.recorder import Recorder
from graphlab.ir.dtypes import BOOL, FLOAT64
from graphlab.ops.linalg.expm import PADE, REACH, TINY
from graphlab.ops.linalg.solve import solve


def record_expm(lib: Recorder, given: Array, out: Array, *, of_blocks: bool) -> None:
    """Record that `out` gets the exponential of each matrix.

    For one `of_blocks` [[A, G], [0, A]], and all functions of it, the upper half stands.
    """
    if not out.size:
        return
    A = lib.scratch(given.shape, np.promote_types(given.dtype, FLOAT64))
    poison = screen(lib, given, A, spare=A)[..., None]
    halvings = _halvings(lib, A)
    rows = A.shape[-1] // (2 if of_blocks else 1)
    A = A[..., :rows, :]
    lib.map(lambda x, count: x * np.power(0.5, count), A, A, halvings)
    X = _approximant(lib, A)

    most, is_pending = lib.fold(np.maximum, lib.copied(halvings).reshape(-1)), lib.scratch((), BOOL)

    def square() -> None:
        _multiply(lib, X, X, A, beta=0)
        lib.map(lambda count, new, old: np.where(count > 0, new, old), X, halvings, A, X)
        for count in (halvings, most):
            lib.map(lambda x: x - 1, count, count)
        lib.map(lambda x: x > 0, is_pending, most)

    lib.map(lambda x: x > 0, is_pending, most)
    lib.repeat_while(is_pending, square)
    lib.map(lambda x, poison: np.where(poison == 0, x, np.nan), out[..., :rows, :], X, poison)
    if of_blocks:
        lib.copy(poison, out[..., rows:, :rows])
        lib.copy(out[..., :rows, :rows], out[..., rows:, rows:])


def _multiply(lib: Recorder, A: Array, B: Array, C: Array, *, beta: float) -> None:
    """C = A B + beta C."""
    n = B.shape[-2]
    lib.gemm(A[..., :n], B, C, alpha=1, beta=beta)
    if n < B.shape[-1]:
        lib.gemm(A[..., n:], B[..., :n], C[..., n:], alpha=1, beta=1)


def _product(lib: Recorder, A: Array, B: Array) -> Array:
    C: Array = lib.scratch(A.shape, A.dtype)
    _multiply(lib, A, B, C, beta=0)
    return C


def _halvings(lib: Recorder, A: Array) -> Array:
    n, batch = A.shape[-1], A.shape[:-2]
    size, row = (lib.scratch((*batch, rows, n), FLOAT64) for rows in (n, 1))
    lib.map(lambda x: abs(x * (1 / n)), size, A)
    lib.fill(row, 1)
    norms = lib.scratch((6, *batch, 1, 1), FLOAT64)
    for norm in norms:
        row = _product(lib, row, size)
        largest = lib.fold(np.maximum, lib.copied(row), -1)[..., None]
        lib.map(lambda x: np.maximum(x, TINY), norm, largest)
        lib.map(np.divide, row, row, norm)

    def count(*logs: Any) -> Any:
        root = np.maximum(sum(logs[:5]) / 5, sum(logs) / 6)
        return np.ceil(np.maximum(root + math.log2(n / REACH), 0))

    lib.map(np.log2, norms, norms)
    halvings: Array = lib.scratch(norms.shape[1:], FLOAT64)
    lib.map(count, halvings, *norms)
    return halvings


def _weighted(factors: list[float], *terms: Any) -> Any:
    return sum(factor * term for factor, term in zip(factors, terms, strict=True))


def _approximant(lib: Recorder, A: Array) -> Array:
    identity = lib.constant(np.eye(*A.shape[-2:], dtype=A.dtype))
    A2 = _product(lib, A, A)
    A4 = _product(lib, A2, A2)
    A6 = _product(lib, A2, A4)

    def in_squares(c: list[float]) -> Array:
        high, low = (cast(Array, lib.scratch(A.shape, A.dtype)) for _ in range(2))
        lib.map(functools.partial(_weighted, [0.0, *c[4:]]), high, identity, A2, A4, A6)
        lib.map(functools.partial(_weighted, c[:4]), low, identity, A2, A4, A6)
        _multiply(lib, A6, high, low, beta=1)
        return low

    even, odd = in_squares(PADE[::2]), _product(lib, A, in_squares(PADE[1::2]))
    lib.map(np.subtract, A2, even, odd)
    lib.map(np.add, A4, even, odd)
    n = A.shape[-2]
    solve.definition(lib, A6[..., :n], A2[..., :n], A4[..., :n])
    if n < A.shape[-1]:
        lib.gemm(A2[..., n:], A6[..., :n], A4[..., n:], alpha=-1, beta=1)
        solve.definition(lib, A6[..., n:], A2[..., :n], A4[..., n:])
    return A6
