"""Where the elements of a view lie in its storage."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.ir.dtypes import DType


class Layout(NamedTuple):
    """Strides and offset count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def dense(shape: tuple[Any, ...]) -> Layout:
        """C order from the start of the storage."""
        strides = [1] * len(shape)
        for axis in range(len(shape) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * shape[axis]
        return Layout(shape, tuple(strides))

    @property
    def is_dense(self) -> bool:
        """Whether the elements lie in C order from the start of the storage."""
        if self is Layout.dense(self.shape):
            return True
        pairs = zip(self.shape, self.strides, Layout.dense(self.shape).strides, strict=True)
        return self.offset == 0 and all(size == 1 or a == b for size, a, b in pairs)

    @property
    def span(self) -> range:
        """The stretch of storage that the view can touch."""
        if 0 in self.shape:
            return range(0)
        reach = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        low, high = sum(r for r in reach if r < 0), sum(r for r in reach if r > 0)
        return range(self.offset + low, self.offset + high + 1)

    def reshaped(self, shape: tuple[int, ...]) -> Layout | None:
        """The same elements under another shape, or None if that takes a copy."""
        if 0 in shape:
            return Layout.dense(shape)
        # Split into runs of axes that step evenly. Each new axis must fall inside one run.
        runs: list[tuple[int, int]] = []
        for size, stride in zip(self.shape, self.strides, strict=True):
            if runs and runs[-1][1] == size * stride:
                runs[-1] = (runs[-1][0] * size, stride)
            elif size != 1:
                runs.append((size, stride))
        strides, left, step = [], 1, 1
        for size in reversed(shape):
            if left == 1 and runs:
                left, step = runs.pop()
            if left % size:  # which a named size may only seem to leave
                return Layout.dense(shape) if self.is_dense else None
            strides.append(step)
            left, step = left // size, step * size
        return Layout(shape, tuple(reversed(strides)), self.offset)

    def view(self, storage: Buffer, dtype: DType, start: int = 0) -> Buffer:
        """The array with this layout in a contiguous `storage`, from byte `start` on."""
        strides = tuple(stride * dtype.itemsize for stride in self.strides)
        offset = start + self.offset * dtype.itemsize if math.prod(self.shape) else 0
        if isinstance(storage, np.ndarray):
            return np.ndarray(self.shape, dtype, storage, offset, strides)
        return type(storage)(self.shape, dtype, storage.data + offset, strides)


def merge_axes(
    shape: tuple[int, ...], strides: list[tuple[int, ...]]
) -> tuple[list[int], list[tuple[int, ...]]]:
    """The fewest loops that walk several operands in step: their extents and their strides."""
    extents: list[int] = []
    steps: list[tuple[int, ...]] = []
    for size, step in zip(shape, zip(*strides, strict=True), strict=True):
        if size == 1:
            continue
        if steps and steps[-1] == tuple(stride * size for stride in step):
            extents[-1], steps[-1] = extents[-1] * size, step
        else:
            extents.append(size)
            steps.append(step)
    return extents, steps
