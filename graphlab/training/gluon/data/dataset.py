"""Samples by index."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from graphlab.errors import ArgumentError
from graphlab.ndarray.ndarray import NDArray
from graphlab.training.gluon.data.sampler import FilterSampler

__all__ = ["ArrayDataset", "Dataset", "SimpleDataset"]


class Dataset:
    """The base of datasets. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def sample(self, sampler: Iterable[int]) -> Dataset:
        """The samples at these indices."""
        return _Mapped(list(sampler), self.__getitem__)

    def filter(self, fn: Callable[[Any], Any]) -> Dataset:
        """The samples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def take(self, count: int | None) -> Dataset:
        """The first `count` samples at most."""
        return self.sample(range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> Dataset:
        """One of so many consecutive parts, of which the first ones may be longer by one."""
        if not 0 <= index < num_shards:
            raise ArgumentError(f"there is no shard {index} among {num_shards}")
        each, spare = divmod(len(self), num_shards)
        return self.sample(range(*(i * each + min(i, spare) for i in (index, index + 1))))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
        """`fn` of each sample, whose parts are its arguments: at each reading if `lazy`."""
        mapped = _Mapped(self, functools.partial(_spread, fn))
        return mapped if lazy else SimpleDataset([mapped[i] for i in range(len(self))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
        """Like `transform`, for the first part of each sample only."""
        return self.transform(functools.partial(_on_first, fn), lazy)


def _spread(fn: Callable[..., Any], sample: Any) -> Any:
    return fn(*sample) if isinstance(sample, tuple) else fn(sample)


def _on_first(fn: Callable[[Any], Any], first: Any, *others: Any) -> Any:
    return (fn(first), *others) if others else fn(first)


class SimpleDataset(Dataset):
    """A list, or anything else with a length and items."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, idx: int) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)


class _Mapped(SimpleDataset):
    def __init__(self, data: Any, fn: Callable[[Any], Any]) -> None:
        super().__init__(data)
        self._fn = fn

    def __getitem__(self, idx: int) -> Any:
        return self._fn(self._data[idx])


class ArrayDataset(Dataset):
    """Arrays or lists of one length. A sample is the tuple of their items, or the only item."""

    def __init__(self, *args: Any) -> None:
        if len(lengths := {len(x) for x in args}) != 1:
            raise ArgumentError(f"ArrayDataset takes arrays of one length, not {sorted(lengths)}")
        # An item of a classic vector would have shape (1,).
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __getitem__(self, idx: Any) -> Any:
        items = tuple(x[idx] for x in self._data)
        return items if len(items) > 1 else items[0]

    def __len__(self) -> int:
        return len(self._data[0])
