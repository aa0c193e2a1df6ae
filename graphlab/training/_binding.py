"""A module's executors: one for each shape of batch, all on the same parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphlab.context import Context
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol
from graphlab.training.io import DataDesc

_KEPT = 4
"""Enough for training and validation, each with a short last batch. Each holds memory."""


def describe(shapes: Any) -> list[DataDesc]:
    """From descriptions or pairs. A pair has no dtype, so that its variable's own applies."""
    pairs = list(shapes.items() if isinstance(shapes, Mapping) else shapes or ())
    if not all(isinstance(x, tuple | list) and len(x) > 1 and np.iterable(x[1]) for x in pairs):
        raise ArgumentTypeError(f"shapes are given as in [('data', (32, 784))], not {shapes!r}")
    return [
        with_shape(x, x[1])
        if isinstance(x, DataDesc)
        else DataDesc(x[0], tuple(x[1]), *x[2:] or [None])
        for x in pairs
    ]


def with_shape(desc: DataDesc, shape: Sequence[int]) -> DataDesc:
    return DataDesc(desc.name, tuple(shape), desc.dtype, desc.layout)


def batch_axis(desc: DataDesc) -> int | None:
    axis = DataDesc.get_batch_axis(desc.layout)
    return axis if 0 <= axis < len(desc.shape) else None


class Binding:
    """`executor` fits `data` and `labels`. Labels that the symbol lacks serve only metrics."""

    def __init__(
        self,
        symbol: Symbol,
        ctx: Context,
        reqs: dict[str, str],
        params: list[str],
        donor: Executor | None,
    ) -> None:
        self._symbol, self._ctx, self._reqs, self._params = symbol, ctx, reqs, params
        self._donor = donor
        self._executors: dict[Any, Executor] = {}
        self._monitors: list[Any] = []

    def reshape(self, data: list[DataDesc], labels: list[DataDesc]) -> None:
        inputs = [desc for desc in data + labels if desc.name in self._reqs]
        key = tuple((*desc, desc.dtype) for desc in inputs)
        executor = self._executors.pop(key, None) or self._bind(inputs)
        self._executors[key] = self.executor = self._donor = executor
        if len(self._executors) > _KEPT:
            del self._executors[next(iter(self._executors))]
        self.data, self.labels = data, labels

    @property
    def batch_size(self) -> int:
        sizes = (x.shape[axis] for x in self.data if (axis := batch_axis(x)) is not None)
        return int(next(sizes, 1))

    def feed(self, data: Sequence[Any], labels: Sequence[Any] | None) -> dict[str, Any]:
        """Switch to an executor that fits these arrays, and give them by name."""
        labels = (labels or ()) if self.labels else ()
        if len(data) != len(self.data) or len(labels) not in (0, len(self.labels)):
            names = [desc.name for desc in self.data + self.labels]
            raise ArgumentError(f"the batch has {len(data) + len(labels)} arrays for {names}")
        given = {
            x.name: array
            for x, array in zip(self.data + self.labels, [*data, *labels], strict=False)
        }
        if not all(hasattr(array, "shape") for array in given.values()):
            raise ArgumentTypeError("a batch's data and label must be lists of arrays")

        def fitted(desc: DataDesc) -> DataDesc:
            if desc.name in given:
                return with_shape(desc, given[desc.name].shape)
            shape, axis, source = list(desc.shape), batch_axis(desc), batch_axis(self.data[0])
            if axis is not None and source is not None and source < data[0].ndim:
                shape[axis] = data[0].shape[source]
            return with_shape(desc, shape)

        if any(x.name in given and given[x.name].shape != x.shape for x in self.data + self.labels):
            self.reshape(list(map(fitted, self.data)), list(map(fitted, self.labels)))
        return {name: array for name, array in given.items() if name in self._reqs}

    def install(self, monitor: Any) -> None:
        self._monitors.append(monitor)
        for executor in self._executors.values():
            monitor.install(executor)

    def _bind(self, inputs: list[DataDesc]) -> Executor:
        executor = self._symbol.simple_bind(
            self._ctx,
            grad_req=self._reqs,
            type_dict={desc.name: desc.dtype for desc in inputs if desc.dtype is not None},
            shared_arg_names=self._params,
            shared_exec=self._donor,
            **dict(inputs),
        )
        for monitor in self._monitors:
            monitor.install(executor)
        return executor
