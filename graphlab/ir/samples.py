"""Sample inputs, which every op declares so that one test can exercise them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.ir.dtypes import BOOL, DType, as_dtype

__all__ = [
    "Domain", "Sample", "between", "boolean", "distinct_eigenvalues", "distinct_singular_values",
    "integer", "nonzero", "of_rank", "positive", "positive_definite", "sample", "symmetric",
    "triangular",
]  # fmt: skip

Array: TypeAlias = np.ndarray[Any, Any]
Sizes: TypeAlias = tuple[int, ...]


def _unchanged(array: Array) -> Array:
    return array


@dataclass(eq=False)
class Domain:
    """The inputs on which an op is defined and smooth.

    `shaped` maps a standard normal draw into the domain. `tangent` projects any direction onto
    those that stay inside it; it is None where there are none, as for integers. A curved domain
    also has `nearest`, which takes a point that has moved a little back into it.
    """

    shape: Sizes
    shaped: Callable[[Array], Array] = _unchanged
    tangent: Callable[[Array], Array] | None = _unchanged
    dtype: DType | None = None
    nearest: Callable[[Array], Array] = _unchanged

    def draw(self, rng: np.random.Generator | int | None = None, dtype: Any = "float64") -> Array:
        """An input of `dtype`, unless the domain has a dtype of its own. `rng` may be a seed."""
        rng = np.random.default_rng(rng)
        dtype = as_dtype(dtype) if self.dtype is None else self.dtype
        values = np.asarray(rng.standard_normal(self.shape))
        if dtype.kind == "c":
            values = values + 1j * rng.standard_normal(self.shape)
        values = np.asarray(self.shaped(values))
        if dtype.kind in "iu" and values.dtype.kind == "f":
            values = np.ceil(3 * np.abs(values)) * (np.sign(values) if dtype.kind == "i" else 1)
        return np.array(values, dtype, order="C")


@dataclass(eq=False)
class Sample:
    """The domain of each input, and the parameters."""

    inputs: tuple[Domain, ...]
    attrs: dict[str, Any]


def sample(*inputs: Domain | Sizes, **attrs: Any) -> Sample:
    """A sample. A bare shape stands for standard normal values."""
    return Sample(tuple(x if isinstance(x, Domain) else Domain(x) for x in inputs), attrs)


def between(low: float, high: float, shape: Sizes) -> Domain:
    """Values whose real parts lie strictly between two bounds."""
    return Domain(shape, lambda x: x - x.real + low + (high - low) / (1 + np.exp(-x.real)))


def positive(shape: Sizes) -> Domain:
    """Values well above 0."""
    return between(0.3, 3, shape)


def inside_unit(shape: Sizes) -> Domain:
    """Well within (-1, 1)."""
    return between(-0.8, 0.8, shape)


def nonzero(shape: Sizes) -> Domain:
    """Values of either sign, well away from 0."""
    return Domain(shape, lambda x: x + 0.3 * np.sign(x))


def integer(low: int, high: int, shape: Sizes, dtype: Any = None) -> Domain:
    """Whole numbers in `range(low, high)`."""
    fixed = None if dtype is None else as_dtype(dtype)
    return Domain(shape, lambda x: (1e3 * x.real).astype(int) % (high - low) + low, None, fixed)


def boolean(shape: Sizes) -> Domain:
    """True and false."""
    return Domain(shape, lambda x: x > 0, None, BOOL)


def _hermitian(x: Array) -> Array:
    return np.asarray((x + x.conj().mT) / 2)


def symmetric(n: int, batch: Sizes = ()) -> Domain:
    """Symmetric matrices; Hermitian ones if complex."""
    return Domain((*batch, n, n), _hermitian, _hermitian)


def positive_definite(n: int, batch: Sizes = ()) -> Domain:
    """Well-conditioned positive definite matrices."""
    return Domain((*batch, n, n), lambda x: x @ x.conj().mT / max(n, 1) + np.eye(n), _hermitian)


def triangular(n: int, batch: Sizes = (), *, lower: bool = True) -> Domain:
    """Well-conditioned triangular matrices with a positive diagonal."""
    keep, eye = np.tril if lower else np.triu, np.eye(n)

    def tangent(x: Array) -> Array:
        return np.asarray(keep(x) * (1 - eye) + x.real * eye)

    return Domain((*batch, n, n), lambda x: keep(x) * (1 - eye) / 2 + (1 + abs(x)) * eye, tangent)


def _with_spectrum(x: Array, rank: int) -> Array:
    U, s, Vh = np.linalg.svd(x, full_matrices=False)
    gaps = np.arange(s.shape[-1], 0, -1) / max(s.shape[-1], 1)
    spectrum = (0.5 + 2 * gaps + np.tanh(s) / 4) * (np.arange(s.shape[-1]) < rank)
    return np.asarray(U * spectrum[..., None, :] @ Vh)


def distinct_singular_values(m: int, n: int, batch: Sizes = ()) -> Domain:
    """Matrices whose singular values lie between 0.5 and 3, at least 2 / min(m, n) apart."""
    return Domain((*batch, m, n), lambda x: _with_spectrum(x, min(m, n)))


def distinct_eigenvalues(n: int, batch: Sizes = ()) -> Domain:
    """Symmetric (Hermitian) matrices whose eigenvalues have both signs, and lie 1 or more apart."""

    def shaped(x: Array) -> Array:
        w, V = np.linalg.eigh(_hermitian(x))
        spectrum = np.arange(n) - n // 2 + 0.5 + np.tanh(w) / 4
        return _hermitian(V * spectrum[..., None, :] @ V.conj().mT)

    return Domain((*batch, n, n), shaped, _hermitian)


def of_rank(m: int, n: int, rank: int, batch: Sizes = ()) -> Domain:
    """Matrices of a given rank, which finite differences keep."""
    if not 0 <= rank <= min(m, n):
        raise ArgumentError(f"a {m} x {n} matrix cannot have the rank {rank}")

    def truncated(x: Array) -> Array:
        U, s, Vh = np.linalg.svd(x, full_matrices=False)
        return np.asarray(U[..., :rank] * s[..., None, :rank] @ Vh[..., :rank, :])

    return Domain((*batch, m, n), lambda x: _with_spectrum(x, rank), nearest=truncated)
