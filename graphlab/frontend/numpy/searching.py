"""Functions whose result has a size that depends on the elements. They run NumPy on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.frontend.numpy.common import Kind, as_array, exported, exported_as
from graphlab.frontend.numpy.results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult


def _on_host(kind: Kind, name: str, a: Any, *args: Any, **kwargs: Any) -> Any:
    a = as_array(kind, a)
    results = getattr(np, name)(a.asnumpy(), *args, **kwargs)
    with a.context:
        if isinstance(results, tuple):
            return tuple(kind._coerce(np.asarray(x)) for x in results)
        return kind._coerce(results)


def _counting(name: str) -> None:
    @exported_as(f"np.{name}", f"NumPy's `{name}`, computed on the host. It cannot be traced.")
    def function(kind: Kind, a: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(kwargs.get("weights"), "_is_followed", False):
            raise ArgumentError(f"np.{name}: no gradient reaches the weights; detach them")
        return _on_host(kind, name, a, *args, **kwargs)


for _name in ("nonzero", "flatnonzero", "argwhere", "histogram", "unravel_index"):
    _counting(_name)


@exported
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
    values = as_array(kind, ar).take(first, axis)
    return (values, *[first] * return_index, *more) if return_index or more else values


@exported
def unique_all(kind: Kind, x: Any) -> UniqueAllResult:
    """`unique` with all its results, and with each NaN distinct. It cannot be traced."""
    _, first, inverse, counts = _on_host(kind, "unique_all", x)
    return UniqueAllResult(as_array(kind, x).take(first), first, inverse, counts)


@exported
def unique_counts(kind: Kind, x: Any) -> UniqueCountsResult:
    """The values and counts of `unique_all`."""
    found = unique_all(kind, x)
    return UniqueCountsResult(found.values, found.counts)


@exported
def unique_inverse(kind: Kind, x: Any) -> UniqueInverseResult:
    """The values and inverse indices of `unique_all`."""
    found = unique_all(kind, x)
    return UniqueInverseResult(found.values, found.inverse_indices)


@exported
def unique_values(kind: Kind, x: Any) -> Any:
    """The values of `unique_all`."""
    return unique_all(kind, x).values
