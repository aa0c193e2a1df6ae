"""Interpolation and integration of sampled curves."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.frontend.numpy.common import (
    Kind,
    as_array,
    as_operand,
    axes_of,
    exported,
    floating,
    np_call,
)
from graphlab.frontend.operand import SCALARS
from graphlab.ops import curves
from graphlab.ops.pointwise import promoting


@exported
def interp(
    kind: Kind, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    """The broken line through the points (xp, fp), at x. `xp` ascends, unless there is a period.

    Beyond the ends it is `left` and `right`: by default the first and the last of `fp`.
    """
    xp, fp = as_operand(kind, xp), as_operand(kind, fp)
    x = kind._operand(promoting.add, x, [xp, x])
    if period is not None:
        if isinstance(period, SCALARS) and period == 0:
            raise ArgumentError("np.interp: period cannot be 0")
        period, left, right = abs(period), None, None
        order = (xp % period).argsort()
        x, xp, fp = x % period, (xp % period)[order], fp[order]
        xp = np_call(kind, "concatenate", [xp[-1:] - period, xp, xp[:1] + period])
        fp = np_call(kind, "concatenate", [fp[-1:], fp, fp[:1]])
    result = kind._call(curves.interp, x, xp, fp)
    if left is not None:
        result = np_call(kind, "where", x < xp[0], left, result)
    return result if right is None else np_call(kind, "where", x > xp[-1], right, result)


@exported
def trapezoid(kind: Kind, y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    """The integral along an axis by the trapezoidal rule, over the points `x` or steps of `dx`."""
    y = np_call(kind, "moveaxis", y, axis, -1)
    if x is not None:
        x = as_array(kind, x)
        dx = (x if x.ndim == 1 else x.moveaxis(axis, -1)).diff()
    return ((y[..., 1:] + y[..., :-1]) * dx).sum(-1) / 2


@exported
def gradient(kind: Kind, f: Any, *steps: Any, axis: Any = None) -> Any:
    """Central differences along each axis, one-sided at the ends. Each step is one number."""
    f = floating(as_array(kind, f))
    axes = axes_of(f, axis)
    steps = steps if len(steps) > 1 else (steps or (1,)) * len(axes)
    if len(steps) != len(axes) or any(map(np.ndim, steps)) or any(f.shape[i] < 2 for i in axes):
        raise ArgumentError("np.gradient takes axes of 2 or more, and one number for each step")
    slopes = []
    for along, step in zip(axes, steps, strict=True):
        y = f.moveaxis(along, 0)
        parts = [y[1:2] - y[:1], (y[2:] - y[:-2]) / 2, y[-1:] - y[-2:-1]]
        slopes.append(np_call(kind, "concatenate", parts).moveaxis(0, along) / step)
    return tuple(slopes) if len(slopes) > 1 else slopes[0]
