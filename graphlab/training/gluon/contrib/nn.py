"""Branches, and layers that only move elements."""

from __future__ import annotations

import math
from typing import Any

from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import HybridBlock
from graphlab.training.gluon.nn.basic import HybridSequential, Sequential, Stack
from graphlab.training.gluon.nn.conv_layers import Spatial, by_rank

__all__ = [
    "Concurrent", "HybridConcurrent", "Identity", "PixelShuffle1D", "PixelShuffle2D",
    "PixelShuffle3D",
]  # fmt: skip


class _Branches(Stack):
    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def _chain(self, *args: Any) -> Any:
        return op("Concat", *[block(*args) for block in self._children.values()], dim=self.axis)


class Concurrent(_Branches, Sequential):
    """Gives its input to each child, and joins their outputs along `axis`."""


class HybridConcurrent(_Branches, HybridSequential):
    """A `Concurrent` of HybridBlocks."""


class Identity(HybridBlock):
    """Gives its input, as the branch that skips."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class _PixelShuffle(Spatial):
    """Moves channels into space, which grows by `factor` along each axis."""

    def __init__(self, factor: Any) -> None:
        super().__init__()
        self._kwargs = self._sizes(factor=factor)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # In these shapes 0 keeps an axis, -2 keeps the rest, -3 joins two axes and -4 splits one.
        factors = self._kwargs["factor"]
        # The batch and the channels go as one axis, since MXNet transposes six at most.
        y = op("Reshape", x, shape=(0, -4, -1, math.prod(factors), -2))
        y = op("Reshape", y, shape=(-3, -2))
        for axis, factor in enumerate(factors):
            y = op("Reshape", y, shape=(0, -4, factor, -1, -2))
            order = [0, *range(2, self._rank + 3)]
            order.insert(3 + axis, 1)
            y = op("transpose", y, axes=tuple(order))
            y = op("Reshape", y, shape=(0,) * (2 + axis) + (-3, -2))
        y = op("Reshape", y, shape=(-3, -2))
        grouped = op("Reshape", x, shape=(0, -4, -1, math.prod(factors), -2))
        return op("reshape_like", y, grouped, lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=2)


PixelShuffle1D, PixelShuffle2D, PixelShuffle3D = by_rank("PixelShuffle{}D", _PixelShuffle)
