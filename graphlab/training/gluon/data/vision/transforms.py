"""Blocks for `Dataset.transform_first`. Before `ToTensor`, an image's last axis is its channels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from graphlab import ndarray as nd
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import Block, HybridBlock
from graphlab.training.gluon.nn.basic import Sequential

__all__ = ["Cast", "Compose", "Normalize", "RandomFlipLeftRight", "RandomFlipTopBottom", "ToTensor"]


class Compose(Sequential):
    """The transforms, one after the other."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)


class Cast(HybridBlock):
    """The elements as another dtype."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return op("Cast", x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """From (..., height, width, channels) up to 255, to (..., channels, height, width) up to 1."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = op("SwapAxis", op("SwapAxis", x, dim1=-1, dim2=-3), dim1=-1, dim2=-2)
        return op("Cast", x, dtype="float32") / 255


class Normalize(HybridBlock):
    """(x - mean) / std after `ToTensor`, with one number or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = np.ravel(mean).tolist(), np.ravel(std).tolist()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        def by_channel(values: list[float]) -> Any:
            return F.concat(*(F.full((1, 1, 1), value) for value in values), dim=0)

        centred = op("broadcast_sub", x, by_channel(self._mean))
        return op("broadcast_div", centred, by_channel(self._std))


class RandomFlipLeftRight(Block):
    """Mirrors the image from left to right, half of the time."""

    _axis = -2

    def forward(self, x: Any) -> Any:
        return op("reverse", x, axis=self._axis) if nd.random.uniform().asscalar() < 0.5 else x


class RandomFlipTopBottom(RandomFlipLeftRight):
    """Turns the image upside down, half of the time."""

    _axis = -3
