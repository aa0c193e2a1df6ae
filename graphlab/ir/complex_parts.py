"""NumPy's ufuncs on complex numbers, as formulas over their real and imaginary parts."""

from __future__ import annotations

import math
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


def _times(size: Any, factor: Any) -> Any:
    """Their product, in which a factor of 0 wins over a size that has overflowed."""
    return np.where(factor == 0, factor, size * factor)


def _exp(a: Any, b: Any) -> Parts:
    # A large e**a comes as two factors, because it may overflow where the parts do not.
    first = np.exp(np.where(a > 80, a * 0.5, a))
    second, b = np.where(a > 80, first, 1), np.where((first == 0) & ~np.isfinite(b), 0, b)
    return first * np.cos(b) * second, _times(second, _times(first, np.sin(b)))


def _expm1(a: Any, b: Any) -> Parts:
    return np.expm1(a) * np.cos(b) - 2 * np.square(np.sin(b * 0.5)), _exp(a, b)[1]


def _log(a: Any, b: Any, less_one: Any = None, base: float = math.e) -> Parts:
    """`less_one` is a - 1, where that is known better."""
    size, less_one = np.hypot(a, b), a - 1 if less_one is None else less_one
    near_one = np.log1p(less_one * (a + 1) + b * b) * 0.5
    real = np.where(abs(size - 1) < 0.25, near_one, np.log(size))
    return real / math.log(base), np.arctan2(b, a) / math.log(base)


def _power(a: Any, b: Any, c: Any, d: Any) -> Parts:
    real, imaginary = _exp(*_multiply(*_log(a, b), c, d))
    is_one, is_zero = (c == 0) & (d == 0), (a == 0) & (b == 0) & (c > 0)
    return np.where(is_one, 1, np.where(is_zero, 0, real)), np.where(is_one | is_zero, 0, imaginary)


def _sqrt(a: Any, b: Any) -> Parts:
    large = np.sqrt(abs(a) * 0.5 + np.hypot(a * 0.5, b * 0.5))
    small = np.where(np.isinf(b), np.inf, _ratio(abs(b), large + large))
    large = np.where(np.isinf(b), np.inf, large)
    return np.where(a < 0, small, large), np.copysign(np.where(a < 0, large, small), b)


def _sinh(a: Any, b: Any) -> Parts:
    return np.sinh(a) * np.cos(b), _times(np.cosh(a), np.sin(b))


def _cosh(a: Any, b: Any) -> Parts:
    return np.cosh(a) * np.cos(b), _times(np.sinh(a), np.sin(b))


# The next four follow Kahan, "Branch cuts for complex elementary functions" (1987).


def _tanh(a: Any, b: Any) -> Parts:
    t, s = np.tan(b), np.sinh(a)
    secant_squared, is_far = 1 + t * t, abs(a) > 20
    scale = 1 + secant_squared * s * s
    return np.where(is_far, np.sign(a), secant_squared * np.sqrt(1 + s * s) * s / scale), t / scale


def _arcsin(a: Any, b: Any) -> Parts:
    (p, q), (r, s) = _sqrt(1 - a, -b), _sqrt(1 + a, b)
    return np.arctan2(a, p * r - q * s), np.arcsinh(p * s - q * r)


def _arccos(a: Any, b: Any) -> Parts:
    (p, q), (r, s) = _sqrt(1 - a, -b), _sqrt(1 + a, b)
    return 2 * np.arctan2(p, r), np.arcsinh(r * q - s * p)


def _arctanh(a: Any, b: Any) -> Parts:
    real = np.log1p(4 * abs(a) / (np.square(1 - abs(a)) + b * b)) * 0.25
    return np.copysign(real, a), np.arctan2(b + b, (1 - a) * (1 + a) - b * b) * 0.5


def _arccosh(a: Any, b: Any) -> Parts:
    angle, size = _arccos(a, b)
    return abs(size), np.copysign(angle, b)


def _mirrored(function: Callable[[Any, Any], Parts]) -> Callable[[Any, Any], Parts]:
    """f(iz) / i, for an odd function: sin from sinh, and so on."""
    return lambda a, b: function(b, a)[::-1]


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
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": lambda a, b: _log(1 + a, b, less_one=a),
    "log2": lambda a, b: _log(a, b, base=2),
    "log10": lambda a, b: _log(a, b, base=10),
    "power": _power,
    "sqrt": _sqrt,
    "sin": _mirrored(_sinh),
    "cos": lambda a, b: _cosh(-b, a),
    "tan": _mirrored(_tanh),
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _mirrored(_arctanh),
    "arcsinh": _mirrored(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "equal": lambda a, b, c, d: (a == c) & (b == d),
    "not_equal": lambda a, b, c, d: (a != c) | (b != d),
    "isnan": lambda a, b: np.isnan(a) | np.isnan(b),
    "isinf": lambda a, b: np.isinf(a) | np.isinf(b),
    "isfinite": lambda a, b: np.isfinite(a) & np.isfinite(b),
}
"""By the ufunc's name. Each takes the parts of a + bi, and of c + di if there are two operands."""
