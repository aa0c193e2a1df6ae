"""NumPy's named results."""

from __future__ import annotations

from collections import namedtuple
from typing import Any

EigResult = namedtuple("EigResult", "eigenvalues eigenvectors")
EighResult = namedtuple("EighResult", "eigenvalues eigenvectors")
QRResult = namedtuple("QRResult", "Q R")
SlogdetResult = namedtuple("SlogdetResult", "sign logabsdet")
SVDResult = namedtuple("SVDResult", "U S Vh")
UniqueAllResult = namedtuple("UniqueAllResult", "values indices inverse_indices counts")
UniqueCountsResult = namedtuple("UniqueCountsResult", "values counts")
UniqueInverseResult = namedtuple("UniqueInverseResult", "values inverse_indices")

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
