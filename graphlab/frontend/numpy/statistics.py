"""NumPy's conveniences for `mx.np` arrays. Each is a few calls of ops, so gradients pass through.

Those whose result has a size that depends on the elements run NumPy on the host, and give indices.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, ShapeError
from graphlab.frontend.numpy.shapes import NUMPY_FUNCTIONS, Kind, _exported, _np, _operand, split
from graphlab.frontend.operand import SCALARS
from graphlab.ir.shape_rules import normalize_axes, normalize_axis
from graphlab.ops.elementwise import promoting


def _array(kind: Kind, x: Any) -> Any:
    if not hasattr(x := _operand(kind, x), "shape"):
        raise ArgumentTypeError("this function is for arrays, as it needs the shape of its input")
    return x


def _floating(x: Any) -> Any:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


@_exported
def append(kind: Kind, arr: Any, values: Any, axis: int | None = None) -> Any:
    """`values` joined to the end of an axis; without one, of all elements."""
    parts = [_np(kind, "ravel", x) if axis is None else x for x in (arr, values)]
    return _np(kind, "concatenate", parts, axis or 0)


@_exported
def block(kind: Kind, arrays: Any) -> Any:
    """One array from nested lists of blocks. The innermost lists are joined along the last axis."""

    def leaves(tree: Any, depth: int) -> list[tuple[Any, int]]:
        if not isinstance(tree, list):
            return [(tree, depth)]
        return [leaf for part in tree for leaf in leaves(part, depth + 1)] or [(None, -1)]

    def join(tree: Any, axis: int) -> Any:
        if isinstance(tree, list):
            return _np(kind, "concatenate", [join(part, axis + 1) for part in tree], axis)
        x = next(blocks)
        return x.reshape((1,) * (rank - x.ndim) + x.shape)

    parts, depths = zip(*leaves(arrays, 0), strict=True)
    if len(set(depths)) > 1 or depths[0] < 0:
        raise ArgumentError("np.block: the lists must be nested equally deep, and none be empty")
    like = [_array(kind, x) for x in parts if not isinstance(x, SCALARS)][-1:]
    found = [_array(kind, kind._operand(promoting.add, x, like)) for x in parts]
    rank, blocks = max(depths[0], *(x.ndim for x in found)), iter(found)
    return join(arrays, -depths[0])


@_exported
def delete(kind: Kind, arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Without the given indices or slice of an axis; without one, of all elements."""
    arr = _array(kind, arr)
    arr, axis = (arr.ravel(), 0) if axis is None else (arr, normalize_axis(axis, arr.ndim))
    return arr.take(np.delete(np.arange(arr.shape[axis]), obj), axis)


@_exported
def array_split(kind: Kind, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """`split`, whose parts may differ in size by one."""
    ary, cuts = _array(kind, ary), indices_or_sections
    if isinstance(cuts, numbers.Integral) and int(cuts) > 0:
        size, longer = divmod(ary.shape[normalize_axis(axis, ary.ndim)], int(cuts))
        cuts = [i * size + min(i, longer) for i in range(1, int(cuts))]
    return split(kind, ary, cuts, axis)


@_exported
def vsplit(kind: Kind, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` into rows."""
    return split(kind, ary, indices_or_sections, 0)


@_exported
def hsplit(kind: Kind, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` into columns; of a vector, into pieces."""
    return split(kind, ary, indices_or_sections, min(_array(kind, ary).ndim - 1, 1))


@_exported
def inner(kind: Kind, a: Any, b: Any) -> Any:
    """The sums of products over the last axis of each."""
    a, b = _array(kind, a), _array(kind, b)
    return _np(kind, "dot", a, b.mT if a.ndim and b.ndim > 1 else b)


@_exported
def vdot(kind: Kind, a: Any, b: Any) -> Any:
    """The sum of conj(a) * b over all elements."""
    return _np(kind, "vecdot", _np(kind, "ravel", a), _np(kind, "ravel", b))


def _multi_dot(kind: Kind, arrays: Sequence[Any]) -> Any:
    """The product of the matrices, from left to right."""
    return functools.reduce(functools.partial(_np, kind, "dot"), arrays)


NUMPY_FUNCTIONS["np.linalg.multi_dot"] = _multi_dot


@_exported
def logspace(
    kind: Kind,
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    **options: Any,
) -> Any:
    """`base` to the powers that `linspace` gives."""
    return base ** _np(kind, "linspace", start, stop, num, endpoint=endpoint, **options)


@_exported
def nan_to_num(
    kind: Kind, x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    """With numbers in place of NaN and of the infinities, by default the largest there are."""
    x = result = _array(kind, x)
    if x.dtype.kind == "c":
        raise ArgumentTypeError("np.nan_to_num takes real arrays")
    if x.dtype.kind == "f":
        most = float(np.finfo(x.dtype).max)
        result = _np(kind, "where", x != x, nan, x)
        for old, new in ((math.inf, posinf), (-math.inf, neginf)):
            new = math.copysign(most, old) if new is None else new
            result = _np(kind, "where", x == old, new, result)
    return result.copy() if copy else x._assign(result)


@_exported
def average(kind: Kind, a: Any, axis: Any = None, weights: Any = None) -> Any:
    """The weighted mean. `weights` has the shape of `a`, or is a vector along `axis`."""
    a = _array(kind, a)
    if weights is None:
        return a.mean(axis=axis)
    if (weights := _array(kind, weights)).shape != a.shape:
        if not isinstance(axis, int) or weights.shape != (a.shape[normalize_axis(axis, a.ndim)],):
            raise ShapeError(f"np.average: weights {weights.shape} fit no axis given of {a.shape}")
        weights = weights.reshape((-1,) + (1,) * (a.ndim - 1 - axis % a.ndim))
    return (a * weights).sum(axis=axis) / weights.broadcast_to(a.shape).sum(axis=axis)


@_exported
def cov(
    kind: Kind, m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None
) -> Any:
    """The covariance of the variables in the rows, or without `rowvar` in the columns."""
    given = [_floating(_array(kind, x)) for x in (m, y) if x is not None]
    rows = _np(kind, "vstack", [x if rowvar else x.T for x in given])
    rows = rows - rows.mean(axis=1, keepdims=True)
    count = rows.shape[1] - ((not bias) if ddof is None else ddof)
    return (rows @ rows.T.conj() / count).squeeze()


@_exported
def corrcoef(kind: Kind, x: Any, y: Any = None, rowvar: bool = True) -> Any:
    """The correlations of the variables that `cov` takes."""
    C = cov(kind, x, y, rowvar)
    scales = C.diagonal().real.sqrt() if C.ndim else C.real.sqrt()
    return C / scales / scales[..., None] if C.ndim else C / scales**2


@_exported
def quantile(kind: Kind, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The values below which the fractions `q` lie, by linear interpolation."""
    a, q = _floating(_array(kind, a)), np.asarray(q, np.float64)
    axes = normalize_axes(range(a.ndim) if axis is None else np.ravel(axis).tolist(), a.ndim)
    kept = [i for i in range(a.ndim) if i not in axes]
    count = math.prod(a.shape[i] for i in axes)
    if not count or not ((q >= 0) & (q <= 1)).all():
        raise ArgumentError(f"np.quantile needs elements, and fractions from 0 to 1, not {q}")
    lines = a.transpose([*axes, *kept]).reshape((count, *(a.shape[i] for i in kept)))
    lines, place = _np(kind, "sort", lines, 0), q * (count - 1)
    low, high = (lines.take(np.array(f(place), int), 0) for f in (np.floor, np.ceil))
    weight = np.array(place % 1, a.dtype).reshape(q.shape + (1,) * len(kept))
    result = _np(kind, "where", low == high, low, low + (high - low) * weight)
    result = _np(kind, "where", lines[-1] != lines[-1], math.nan, result)  # NaN sorts last
    ones = tuple(1 if i in axes else size for i, size in enumerate(a.shape))
    return result.reshape(q.shape + ones) if keepdims else result


@_exported
def percentile(kind: Kind, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """`quantile`, with `q` from 0 to 100."""
    return quantile(kind, a, np.asarray(q, np.float64) / 100, axis, keepdims=keepdims)


@_exported
def median(kind: Kind, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The middle value, or the mean of the two in the middle."""
    return quantile(kind, a, 0.5, axis, keepdims=keepdims)


def _on_host(kind: Kind, name: str, a: Any, *args: Any, **kwargs: Any) -> Any:
    a = _array(kind, a)
    results = getattr(np, name)(a.asnumpy(), *args, **kwargs)
    with a.context:
        if isinstance(results, tuple):
            return tuple(kind._coerce(np.asarray(x)) for x in results)
        return kind._coerce(results)


def _counting(name: str) -> None:
    def function(kind: Kind, a: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(kwargs.get("weights"), "_is_followed", False):
            raise ArgumentError(f"np.{name}: no gradient reaches the weights; detach them")
        return _on_host(kind, name, a, *args, **kwargs)

    function.__doc__ = f"NumPy's `{name}`, computed on the host. It cannot be traced."
    NUMPY_FUNCTIONS[f"np.{name}"] = function


for _name in ("nonzero", "flatnonzero", "argwhere", "bincount", "histogram", "unravel_index"):
    _counting(_name)


def _indexing(name: str) -> None:
    def function(kind: Kind, *args: Any, **kwargs: Any) -> Any:
        return tuple(_array(kind, x) for x in getattr(np, name)(*args, **kwargs))

    function.__doc__ = f"NumPy's `{name}`."
    NUMPY_FUNCTIONS[f"np.{name}"] = function


for _name in ("diag_indices", "tril_indices", "triu_indices"):
    _indexing(_name)


@_exported
def unique(
    kind: Kind,
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements, or slices of an axis, in order. It cannot be traced."""
    _, first, *more = _on_host(kind, "unique", ar, True, return_inverse, return_counts, axis)
    values = _array(kind, ar).take(first, axis)
    return (values, *[first] * return_index, *more) if return_index or more else values
