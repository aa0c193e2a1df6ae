"""Averages, covariances and quantiles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ShapeError
from graphlab.frontend.numpy.common import (
    Kind,
    as_array,
    as_operand,
    axes_of,
    exported,
    exported_as,
    floating,
    np_call,
)
from graphlab.ir.shape_rules import collapsed, normalize_axis
from graphlab.ops.exported import functions as exported_ops


@exported
def average(kind: Kind, a: Any, axis: Any = None, weights: Any = None) -> Any:
    """The weighted mean. `weights` has the shape of `a`, or is a vector along `axis`."""
    if weights is None:
        return np_call(kind, "mean", a, axis)
    if not hasattr(a := as_operand(kind, a), "shape"):
        return kind._call(exported_ops.average, a, weights, axis=axis)
    if (weights := as_array(kind, weights)).shape != a.shape:
        if not isinstance(axis, int) or weights.shape != (a.shape[normalize_axis(axis, a.ndim)],):
            raise ShapeError(f"np.average: weights {weights.shape} fit no axis given of {a.shape}")
        weights = weights.reshape((-1,) + (1,) * (a.ndim - 1 - axis % a.ndim))
    return (a * weights).sum(axis=axis) / weights.broadcast_to(a.shape).sum(axis=axis)


@exported
def cov(
    kind: Kind, m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None
) -> Any:
    """The covariance of the variables in the rows, or without `rowvar` in the columns."""
    given = [floating(as_array(kind, x)) for x in (m, y) if x is not None]
    rows = np_call(kind, "vstack", [x if rowvar else x.T for x in given])
    rows = rows - rows.mean(axis=1, keepdims=True)
    count = rows.shape[1] - ((not bias) if ddof is None else ddof)
    return (rows @ rows.T.conj() / count).squeeze()


@exported
def corrcoef(kind: Kind, x: Any, y: Any = None, rowvar: bool = True) -> Any:
    """The correlations of the variables that `cov` takes."""
    C = cov(kind, x, y, rowvar)
    scales = C.diagonal().real.sqrt() if C.ndim else C.real.sqrt()
    return C / scales / scales[..., None] if C.ndim else C / scales**2


@exported
def quantile(kind: Kind, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The values below which the fractions `q` lie, by linear interpolation."""
    a, q = floating(as_array(kind, a)), np.asarray(q, np.float64)
    axes = axes_of(a, axis)
    kept = [i for i in range(a.ndim) if i not in axes]
    count = math.prod(a.shape[i] for i in axes)
    if not count or not ((q >= 0) & (q <= 1)).all():
        raise ArgumentError(f"np.quantile needs elements, and fractions from 0 to 1, not {q}")
    lines = a.transpose([*axes, *kept]).reshape((count, *(a.shape[i] for i in kept)))
    lines, place = np_call(kind, "sort", lines, 0), q * (count - 1)
    low, high = (lines.take(np.array(f(place), int), 0) for f in (np.floor, np.ceil))
    weight = np.array(place % 1, a.dtype).reshape(q.shape + (1,) * len(kept))
    result = np_call(kind, "where", low == high, low, low + (high - low) * weight)
    result = np_call(kind, "where", lines[-1] != lines[-1], math.nan, result)  # NaN sorts last
    return result.reshape(q.shape + collapsed(a.shape, axes)) if keepdims else result


@exported
def percentile(kind: Kind, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """`quantile`, with `q` from 0 to 100."""
    return quantile(kind, a, np.asarray(q, np.float64) / 100, axis, keepdims=keepdims)


@exported
def median(kind: Kind, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The middle value, or the mean of the two in the middle."""
    return quantile(kind, a, 0.5, axis, keepdims=keepdims)


@exported
def nansum(kind: Kind, a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    """The sum of all but NaN."""
    return np_call(kind, "sum", a, axis, dtype, keepdims, where=~np_call(kind, "isnan", a))


@exported
def nanmean(kind: Kind, a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    """The mean of all but NaN."""
    return np_call(kind, "mean", a, axis, dtype, keepdims, where=~np_call(kind, "isnan", a))


def _skipping_nan(name: str, neutral: float) -> None:
    @exported_as(f"np.nan{name}", f"The `{name}` of all but NaN.")
    def function(kind: Kind, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        if (a := as_array(kind, a)).dtype.kind != "f":
            return np_call(kind, name, a, axis, keepdims=keepdims)
        peak = np_call(kind, name, a, axis, keepdims=keepdims, where=a == a, initial=neutral)
        return np_call(kind, "where", (a == a).any(axis, keepdims=keepdims), peak, math.nan)


_skipping_nan("max", -math.inf)
_skipping_nan("min", math.inf)


@exported
def ptp(kind: Kind, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The maximum less the minimum."""
    high, low = (np_call(kind, name, a, axis, keepdims=keepdims) for name in ("max", "min"))
    return high - low
