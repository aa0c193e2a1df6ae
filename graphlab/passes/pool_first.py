"""Take the maximum of each window before a ReLU rather than after it.

The ReLU then runs on far fewer elements, and backward needs nothing of the full-sized images.
Values and gradients are the same: both orders pick the same element if the maximum is positive,
and give 0 and no gradient if it is not.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab.ir.graph import Entry
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.nn import pooling
from graphlab.ops.pointwise.unary import relu


class PoolingFirst(Tracer):
    """A tracer that swaps the two as it meets them."""

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        if op.name != "Pooling" or not _commute(data := cast(Entry, inputs[0]), attrs):
            return super().apply(op, inputs, attrs)
        maxima = super().apply(op, data.node.inputs, attrs)
        own, self.origin = self.origin, data.node.origin
        results = super().apply(relu, maxima, {})
        self.origin = own
        return results


def _commute(data: Entry, attrs: Attrs) -> bool:
    """No window may miss the data, since its maximum is -inf even after a ReLU."""
    if data.node.op is not relu or attrs["pool_type"] != "max" or 0 in data.shape:
        return False
    geometry = (attrs[key] for key in ("kernel", "stride", "pad", "pooling_convention"))
    return not pooling.may_miss_the_data(*geometry)
