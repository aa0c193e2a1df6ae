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
        x = op("Reshape", x, shape=(0, -4, -1, math.prod(factors), -2))
        for axis, factor in enumerate(factors):
            x = op("Reshape", x, shape=(0, 0, -4, factor, -1, -2))
            order = [0, 1, *range(3, self._rank + 4)]
            order.insert(4 + axis, 2)
            x = op("transpose", x, axes=tuple(order))
            x = op("Reshape", x, shape=(0,) * (3 + axis) + (-3, -2))
        return op("Reshape", x, shape=(0, -3, -2))


PixelShuffle1D, PixelShuffle2D, PixelShuffle3D = by_rank("PixelShuffle{}D", _PixelShuffle)
