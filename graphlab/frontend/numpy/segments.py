"""Totals by group: `bincount`, and `segment_sum` with its kin."""

from __future__ import annotations

from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from graphlab.frontend.numpy.common import Kind, as_operand, exported, exported_as, np_call
from graphlab.ir.dtypes import INT64
from graphlab.ops.creation.ranges import full_like
from graphlab.ops.index.updates import segments


def _group_count(title: str, ids: Any, parameter: str) -> int:
    if getattr(ids, "_is_traced", True):
        raise ArgumentTypeError(f"{title}: the ids have no values yet, so it needs {parameter}")
    return int(ids.asnumpy().astype(INT64).max(initial=-1)) + 1


def _by_segment(name: str, combine: str, meaning: str) -> None:
    @exported_as(
        f"npx.{name}",
        f"The {meaning} of the rows of `data` for each id. Ids out of range are left out.",
    )
    def function(
        kind: Kind,
        data: Any,
        segment_ids: Any,
        num_segments: Any = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
    ) -> Any:
        ids = as_operand(kind, segment_ids)
        if num_segments is None:
            num_segments = _group_count(f"npx.{name}", ids, "num_segments")
        return kind._call(segments, data, ids, num_segments, combine)


_by_segment("segment_sum", "add", "sum")
_by_segment("segment_prod", "multiply", "product")
_by_segment("segment_max", "maximum", "maximum")
_by_segment("segment_min", "minimum", "minimum")


@exported
def bincount(
    kind: Kind, x: Any, weights: Any = None, minlength: int = 0, *, length: Any = None
) -> Any:
    """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`.

    With `length` it can be traced. Then larger values are left out, and negative ones count as 0.
    """
    x = as_operand(kind, x)
    if hasattr(x, "shape") and x.ndim != 1:
        raise ShapeError(f"np.bincount takes a vector, not an array of shape {x.shape}")
    if hasattr(x, "shape") and x.size and x.dtype.kind not in "biu":
        raise DTypeError(f"np.bincount counts integers, not {x.dtype}")
    x = x.astype(INT64)
    if length is None:
        length = max(_group_count("np.bincount", x, "length"), minlength)
        if (x.asnumpy() < 0).any():
            raise ArgumentError("np.bincount cannot count negative values")
    weights = kind._call(full_like, x, 1) if weights is None else as_operand(kind, weights) * 1
    return kind._call(segments, weights, np_call(kind, "maximum", x, 0), length)
