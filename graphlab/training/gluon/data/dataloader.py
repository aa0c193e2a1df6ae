"""Batches of a dataset's samples."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError, ShapeError
from graphlab.frontend.util import is_np_array
from graphlab.ndarray.ndarray import NDArray
from graphlab.training.gluon._operands import converted
from graphlab.training.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader", "default_batchify_fn"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """The samples stacked, in their own dtype. Tuples give a list, with a stack for each part."""
    first = data[0]
    if isinstance(first, tuple):
        return [default_batchify_fn(part) for part in zip(*data, strict=True)]
    if isinstance(first, NDArray):
        return converted(nd.stack(*data), numpy=first._numpy or is_np_array())
    try:
        stacked = np.asarray(data)
    except ValueError:
        raise ShapeError("the samples of a batch differ in shape: pass a batchify_fn") from None
    return converted(nd.array(stacked, dtype=stacked.dtype), numpy=is_np_array())


class DataLoader:
    """Iterates over batches, each of which `batchify_fn` makes from a list of samples.

    The caller's thread reads them, so `num_workers` and the arguments after it change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is None:
            if batch_size is None or (shuffle and sampler is not None):
                raise ArgumentError("DataLoader needs batch_size, and takes shuffle or a sampler")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(x is not None for x in (batch_size, sampler, last_batch)):
            raise ArgumentError("batch_sampler replaces batch_size, shuffle, sampler, last_batch")
        self._dataset, self._batch_sampler = dataset, batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn

    def __iter__(self) -> Iterator[Any]:
        for batch in self._batch_sampler:
            yield self._batchify_fn([self._dataset[index] for index in batch])

    def __len__(self) -> int:
        return len(self._batch_sampler)
