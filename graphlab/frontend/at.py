"""`x.at[key].set(y)` and its kin, which give a changed copy."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.errors import ShapeError, one_of
from graphlab.ir.dtypes import BOOL, INT64
from graphlab.ops.creation import ranges
from graphlab.ops.creation.filled import scalar
from graphlab.ops.index import updates
from graphlab.ops.index.subscript import Key
from graphlab.ops.pointwise import promoting

_MODES = {
    None: "raise",
    "promise_in_bounds": "raise",
    "clip": "clip",
    "drop": "drop",
    "fill": "drop",
}


def _outside(mode: str | None) -> str:
    return _MODES[one_of("x.at[...]: mode", mode, *_MODES)]


class At:
    """What `x.at` gives. It waits for a key."""

    def __init__(self, operand: Any) -> None:
        self._operand = operand

    def __getitem__(self, key: Any) -> Place:
        return Place(self._operand, key if isinstance(key, tuple) else (key,))


def _updating(combine: str, doc: str, prepare: Callable[[Any], Any] = lambda x: x) -> Any:
    def method(
        self: Place,
        values: Any,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | None = None,
    ) -> Any:
        x = self._operand
        values = x._operand(promoting.add, values, [x, values])
        return self._updated(combine, prepare(values), _outside(mode))

    method.__doc__ = doc
    return method


class Place:
    """Some elements of an array. An index that is out of range raises, unless `mode` is given."""

    def __init__(self, operand: Any, items: tuple[Any, ...]) -> None:
        self._operand, self._items = operand, items

    set = _updating("set", "A copy with `values` there. Of repeated indices the last wins.")
    add = _updating("add", "A copy with `values` added there, once for each repeat of an index.")
    subtract = _updating("add", "`add` of the negated values.", lambda x: -x)
    multiply = mul = _updating("multiply", "A copy that is multiplied there by all `values`.")
    min = _updating("minimum", "A copy that holds there the least of itself and `values`.")
    max = _updating("maximum", "A copy that holds there the greatest of itself and `values`.")

    def divide(self, values: Any, **options: Any) -> Any:
        """A copy that is divided there by all `values`."""
        return self._operand / self._factors(values, options)

    def power(self, values: Any, **options: Any) -> Any:
        """A copy that is raised there to each of `values` in turn."""
        return self._operand ** self._factors(values, options)

    def get(
        self,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | None = None,
        fill_value: Any = None,
    ) -> Any:
        """`x[key]`. Out of range, "clip" takes the nearest element and "fill" `fill_value`."""
        x = self._operand
        outside = _outside("fill" if mode is None and fill_value is not None else mode)
        if outside == "raise":
            return x[self._items].copy() if hasattr(x, "shape") else x[self._items]
        key, arrays = self._encoded(outside)
        return x._call(
            updates.index_within, x, *arrays, key=key, mode=outside, fill_value=fill_value
        )

    def _factors(self, values: Any, options: dict[str, Any]) -> Any:
        x = self._operand
        return Place(x._call(ranges.full_like, x, 1), self._items).multiply(values, **options)

    def _encoded(self, outside: str) -> tuple[Key, list[Any]]:
        x = self._operand
        items = self._items
        if outside != "raise":  # only index arrays may be out of range
            items = tuple(
                x._call(scalar, value=i, dtype=INT64) if isinstance(i, numbers.Integral) else i
                for i in items
            )
        encoded: tuple[Key, list[Any]] = x._encode_key(items)
        return encoded

    def _updated(self, combine: str, values: Any, outside: str) -> Any:
        x = self._operand
        if len(self._items) == 1 and getattr(mask := self._items[0], "dtype", None) == BOOL:
            # One value for all that a mask selects needs no count of them, so it may be traced.
            rest = x.ndim - mask.ndim
            if mask.shape != x.shape[: mask.ndim]:
                raise ShapeError(f"x.at[...]: a mask of shape {mask.shape} does not fit {x.shape}")
            if np.prod(values.shape[: max(values.ndim - rest, 0)]) == 1:
                everywhere = Place(x, ())._updated(combine, values, outside)
                return x._call(promoting.where, mask[(..., *[None] * rest)], everywhere, x)
        key, arrays = self._encoded(outside)
        return x._call(updates.update, x, values, *arrays, key=key, combine=combine, mode=outside)
