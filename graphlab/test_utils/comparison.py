"""Comparing arrays: NumPy's, graphlab's on any device, lists and numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from graphlab.ir.dtypes import FLOAT64, DType, is_inexact
from graphlab.ir.samples import Array
from graphlab.ndarray.ndarray import NDArray
from graphlab.test_utils.settings import default_atols, default_rtols

Tolerance: TypeAlias = float | Mapping[Any, float] | None
"""A number, or numbers by dtype. What is left out comes from the defaults."""


def as_numpy(value: Any) -> Array:
    return value.asnumpy() if isinstance(value, NDArray) else np.asarray(value)


def for_dtypes(given: Tolerance, defaults: Mapping[DType, float], *dtypes: DType) -> float:
    """The loosest tolerance among those for these dtypes."""
    if given is not None and not isinstance(given, Mapping):
        return float(given)
    table = {**defaults, **{np.dtype(dtype): value for dtype, value in (given or {}).items()}}
    return max(table.get(dtype, defaults[FLOAT64]) for dtype in dtypes)


def same(a: Any, b: Any) -> bool:
    """Whether the shapes and all elements are equal."""
    return np.array_equal(as_numpy(a), as_numpy(b))


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol |b|` everywhere. By default rtol is 1e-5 and atol 1e-20."""
    a, b = _aligned(a, b, ("a", "b"), use_broadcast)
    rtol, atol = 1e-5 if rtol is None else rtol, 1e-20 if atol is None else atol
    return bool(np.allclose(_widened(a), _widened(b), rtol, atol, equal_nan))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: tuple[str, str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Assert that `|a - b| <= atol + rtol |b|` everywhere, by default for the coarser dtype.

    The message lists the worst elements, up to `mismatches[0]` of them.
    """
    a, b = _aligned(a, b, names, use_broadcast)
    rtol = for_dtypes(rtol, default_rtols(), a.dtype, b.dtype)
    atol = for_dtypes(atol, default_atols(), a.dtype, b.dtype)
    with np.errstate(all="ignore"):
        if is_inexact(a.dtype) or is_inexact(b.dtype) or rtol or atol:
            wrong = ~np.isclose(_widened(a), _widened(b), rtol, atol, equal_nan)
        else:
            wrong = np.asarray(a != b)  # large integers do not survive as floats
        if not wrong.any():
            return
        excess = abs(_widened(a) - _widened(b)) / (atol + rtol * abs(_widened(b)))
    worst = np.argsort(-np.nan_to_num(np.asarray(excess)[wrong], nan=np.inf), kind="stable")
    lines = [
        f"  at {index}: {names[0]} = {a[index]}, {names[1]} = {b[index]}"
        for index in map(tuple, np.argwhere(wrong)[worst[: mismatches[0]]].tolist())
    ]
    head = f"{names[0]} and {names[1]} differ in {wrong.sum()} of {wrong.size} elements"
    raise AssertionError(
        "\n".join([f"{head} (rtol={rtol:g}, atol={atol:g}); worst first:", *lines])
    )


def assert_almost_equal_ignore_nan(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: tuple[str, str] = ("a", "b"),
) -> None:
    """Like `assert_almost_equal`, but skip each place at which either array has a NaN."""
    a, b = _aligned(a, b, names, True)
    skipped = np.isnan(a) | np.isnan(b)
    a, b = (np.where(skipped, x.dtype.type(0), x) for x in (a, b))
    assert_almost_equal(a, b, rtol, atol, names)


def assert_allclose(
    a: Any, b: Any, rtol: Tolerance = 1e-07, atol: Tolerance = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal` with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_exception(
    f: Callable[..., Any], exception_type: type[BaseException], *args: Any, **kwargs: Any
) -> None:
    """Assert that `f(*args, **kwargs)` raises an exception of this type."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{getattr(f, '__name__', f)} did not raise {exception_type}")


def _aligned(a: Any, b: Any, names: tuple[str, str], broadcast: bool) -> tuple[Array, ...]:
    a, b = as_numpy(a), as_numpy(b)
    try:
        if broadcast or a.shape == b.shape:
            return tuple(np.broadcast_arrays(a, b))
    except ValueError:
        pass
    raise AssertionError(f"{names[0]} has the shape {a.shape}, but {names[1]} has {b.shape}")


def _widened(x: Array) -> Array:
    return x.astype(np.promote_types(x.dtype, FLOAT64))
