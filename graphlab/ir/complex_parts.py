"""NumPy's ufuncs on complex numbers, as formulas over their real and imaginary parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Parts: TypeAlias = tuple[Any, Any]


def _multiply(a: Any, b: Any, c: Any, d: Any) -> Parts:
    return a * c - b * d, a * d + b * c


def _ratio(small: Any, large: Any) -> Any:
    return np.where(large == 0, 0, small / large)


def _divide(a: Any, b: Any, c: Any, d: Any) -> Parts:
    # Smith's method never forms c**2 + d**2, which could overflow.
    wide = abs(c) >= abs(d)
    large, small = np.where(wide, c, d), np.where(wide, d, c)
    p, q, ratio = np.where(wide, a, b), np.where(wide, b, a), _ratio(small, large)
    scale = large + small * ratio
    imaginary = (q - p * ratio) / scale
    return (p + q * ratio) / scale, np.where(wide, imaginary, -imaginary)


def _absolute(a: Any, b: Any) -> Any:
    large = np.maximum(abs(a), abs(b))
    ratio = _ratio(np.minimum(abs(a), abs(b)), large)
    return np.where(np.isinf(a) | np.isinf(b), np.inf, large * np.sqrt(1 + ratio * ratio))


def _sign(a: Any, b: Any) -> Parts:
    size = _absolute(a, b)
    return (
        np.where(np.isinf(a) & ~np.isinf(b), np.sign(a), _ratio(a, size)),
        np.where(np.isinf(b) & ~np.isinf(a), np.sign(b), _ratio(b, size)),
    )


FORMULAS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, c, d: (a + c, b + d),
    "subtract": lambda a, b, c, d: (a - c, b - d),
    "multiply": _multiply,
    "divide": _divide,
    "square": lambda a, b: _multiply(a, b, a, b),
    "negative": lambda a, b: (-a, -b),
    "conjugate": lambda a, b: (a, -b),
    "absolute": _absolute,
    "sign": _sign,
    "equal": lambda a, b, c, d: (a == c) & (b == d),
    "not_equal": lambda a, b, c, d: (a != c) | (b != d),
    "isnan": lambda a, b: np.isnan(a) | np.isnan(b),
    "isinf": lambda a, b: np.isinf(a) | np.isinf(b),
    "isfinite": lambda a, b: np.isfinite(a) & np.isfinite(b),
}
"""By the ufunc's name. Each takes the parts of a + bi, and of c + di if there are two operands."""
