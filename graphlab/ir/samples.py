"""Sample inputs, which every op declares so that one test can exercise them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from graphlab.ir.dtypes import BOOL, DType, as_dtype

Array: TypeAlias = np.ndarray[Any, Any]
Sizes: TypeAlias = tuple[int, ...]


def _unchanged(array: Array) -> Array:
    return array


@dataclass(frozen=True)
class Domain:
    """The inputs on which an op is defined and smooth.

    `shaped` maps a standard normal draw into the domain. `tangent` projects any direction onto
    those that stay inside it; it is None where there are none, as for integers.
    """

    shape: Sizes
    shaped: Callable[[Array], Array] = _unchanged
    tangent: Callable[[Array], Array] | None = _unchanged
    dtype: DType | None = None

    def draw(self, rng: np.random.Generator, dtype: DType) -> Array:
        """An input of `dtype`, unless the domain has a dtype of its own."""
        dtype = dtype if self.dtype is None else self.dtype
        values = np.asarray(rng.standard_normal(self.shape))
        if dtype.kind == "c":
            values = values + 1j * rng.standard_normal(self.shape)
        values = np.asarray(self.shaped(values))
        if dtype.kind in "iu" and values.dtype.kind == "f":
            values = np.ceil(3 * np.abs(values)) * (np.sign(values) if dtype.kind == "i" else 1)
        return np.array(values, dtype, order="C")


@dataclass(frozen=True)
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
