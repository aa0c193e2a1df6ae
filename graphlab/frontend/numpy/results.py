"""NumPy's named results."""

from __future__ import annotations

from typing import Any, NamedTuple


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class UniqueAllResult(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCountsResult(NamedTuple):
    values: Any
    counts: Any


class UniqueInverseResult(NamedTuple):
    values: Any
    inverse_indices: Any


_NAMED = {
    "eig": EigResult,
    "eigh": EighResult,
    "qr": QRResult,
    "slogdet": SlogdetResult,
    "svd": SVDResult,
}


def as_numpy_gives(name: str, results: Any) -> Any:
    """What an op gave, as `numpy.linalg`'s function of this name would give it."""
    if not isinstance(results, list):
        return results
    return _NAMED[name](*results) if name in _NAMED else tuple(results)
