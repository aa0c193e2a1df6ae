"""Orders of the indices of a dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, one_of

__all__ = ["BatchSampler", "FilterSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """An iterable of indices. A subclass defines `__iter__` and `__len__`."""

    _indices: Sequence[int]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class SequentialSampler(Sampler):
    """`length` indices in order, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._indices = range(start, start + length)


class RandomSampler(Sampler):
    """The indices below `length`, in a new order each time. It follows `numpy.random.seed`."""

    def __init__(self, length: int) -> None:
        self._indices = range(length)

    def __iter__(self) -> Iterator[int]:
        return map(int, np.random.permutation(len(self)))


class FilterSampler(Sampler):
    """The indices of the samples for which `fn` is true."""

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]


class BatchSampler(Sampler):
    """Lists of indices. A short `last_batch` is to "keep", "discard" or "rollover" to next time."""

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        one_of("last_batch", last_batch, "keep", "discard", "rollover")
        if batch_size < 1:
            raise ArgumentError(f"batch_size must be positive, not {batch_size}")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._left: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        batch, self._left = self._left, []
        for index in self._sampler:
            batch.append(index)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if batch and self._last_batch == "keep":
            yield batch
        elif self._last_batch == "rollover":
            self._left = batch

    def __len__(self) -> int:
        whole, spare = divmod(len(self._left) + len(self._sampler), self._batch_size)
        return whole + (spare > 0 and self._last_batch == "keep")
