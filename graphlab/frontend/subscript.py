"""From what stands between square brackets to the key and the arrays of the indexing ops."""

from __future__ import annotations

import operator
from typing import Any

from graphlab.errors import IndexingError
from graphlab.ir.dims import Dim
from graphlab.ops.index.subscript import ELLIPSIS, Item, Key


def encode(items: tuple[Any, ...], array_type: type) -> tuple[Key, list[Any]]:
    """The key, and the items that are index arrays."""
    key: list[Item] = []
    arrays: list[Any] = []
    for item in items:
        if isinstance(item, array_type):
            key.append((len(arrays),))
            # A traced Python number would take the dtype of the array that it indexes.
            index: Any = item
            arrays.append(index.reshape(()) if getattr(type(item), "_is_number", False) else item)
        elif isinstance(item, slice):
            key.append((_integer(item.start), _integer(item.stop), _integer(item.step)))
        else:
            key.append(ELLIPSIS if item is ... else _integer(item))
    return tuple(key), arrays


def _integer(item: Any) -> int | Dim | None:
    if item is None or isinstance(item, Dim):
        return item
    if not hasattr(type(item), "__index__"):
        raise IndexingError(
            f"an index is an integer, a slice of integers, ..., None or an array, not {item!r:.80}"
        )
    return max(min(operator.index(item), 2**62), -(2**62))
