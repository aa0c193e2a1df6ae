"""A module's executors: one for each device and each shape of batch."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphlab import ndarray as nd
from graphlab.context import Context
from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ndarray.ndarray import NDArray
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


def total(arrays: Iterable[NDArray], ctx: Context) -> NDArray:
    """The sum on one device. A single array that is there already is not copied."""
    return functools.reduce(operator.add, (array.as_in_context(ctx) for array in arrays))


class _Replica:
    """The executors of one device, all on the same parameters. `executor` is the current one."""

    def __init__(self, ctx: Context, donor: Executor | None) -> None:
        self.ctx, self.executor = ctx, donor
        self.by_inputs: dict[Any, Executor] = {}


class Replicas:
    """A copy of the graph on each device, which takes its share of every batch.

    `execs` fit `data` and `labels`. Labels that the symbol lacks serve only metrics. Scripts know
    this object as `module._exec_group`, and use `execs`, `param_names` and the `*_arrays`.
    """

    execs: list[Executor]

    def __init__(
        self,
        symbol: Symbol,
        devices: Sequence[Context],
        loads: Sequence[float],
        reqs: dict[str, str],
        params: list[str],
        donor: Replicas | None,
    ) -> None:
        self._symbol, self._reqs, self.param_names = symbol, reqs, params
        self._ends = np.cumsum([0, *loads]) / sum(loads)
        if donor and len(donor.execs) != len(devices):
            raise ArgumentError("bind: shared_module has another number of devices")
        donors = donor.execs if donor else [None] * len(devices)
        self._replicas = list(map(_Replica, devices, donors))
        self._monitors: list[Any] = []

    def reshape(self, data: list[DataDesc], labels: list[DataDesc]) -> None:
        sizes = (x.shape[axis] for x in data if (axis := batch_axis(x)) is not None)
        size = int(next(sizes, 1))
        ends = [round(end * size) for end in self._ends]
        shares = list(map(range, ends, ends[1:]))
        inputs = [desc for desc in data + labels if desc.name in self._reqs]
        # An input whose batch axis has another size, such as a table, goes whole to every device.
        axes = {
            x.name: axis
            for x in inputs
            if len(shares) > 1 and (axis := batch_axis(x)) is not None and x.shape[axis] == size
        }

        def part(desc: DataDesc, count: int) -> DataDesc:
            axis = axes.get(desc.name)
            return with_shape(desc, [count if i == axis else n for i, n in enumerate(desc.shape)])

        self.execs = [
            self._switch(replica, [part(desc, len(share) or 1) for desc in inputs])
            for replica, share in zip(self._replicas, shares, strict=True)
        ]
        pairs = zip(self.execs, shares, strict=True)
        self._shares = {x: share for x, share in pairs if share} or {self.execs[0]: shares[0]}
        self.data, self.labels, self.batch_size, self._axes = data, labels, size, axes

    @property
    def working(self) -> list[Executor]:
        """Those of `execs` that have examples, which in a very small batch is not all."""
        return list(self._shares)

    @property
    def param_arrays(self) -> list[list[NDArray]]:
        return [[x.arg_dict[name] for x in self.execs] for name in self.param_names]

    @property
    def grad_arrays(self) -> list[list[NDArray | None]]:
        return [[x.grad_dict[name] for x in self.execs] for name in self.param_names]

    @property
    def aux_arrays(self) -> list[list[NDArray]]:
        return [[x.aux_dict[name] for x in self.execs] for name in self.execs[0].aux_dict]

    def forward(self, data: Sequence[Any], labels: Sequence[Any] | None, is_train: bool) -> None:
        given = self._fit_to(data, labels)
        for executor, share in self._shares.items():
            executor.copy_params_from(
                {name: _cut(x, self._axes.get(name), share) for name, x in given.items()}
            )
            executor.forward(is_train)

    def backward(self, out_grads: Any) -> None:
        if len(self._shares) == 1 or out_grads is None:
            for executor in self._shares:
                executor.backward(out_grads)
            return
        heads = out_grads if isinstance(out_grads, list | tuple) else [out_grads]
        start = [0] * len(heads)
        for executor in self._shares:
            parts = []
            for i, (head, output) in enumerate(zip(heads, executor.outputs, strict=False)):
                rows = range(start[i], start[i] + (len(output) if output.ndim else 1))
                parts.append(None if head is None else _cut(head, 0, rows))
                start[i] = rows.stop
            executor.backward(parts)

    def merged(self, parts: Sequence[NDArray], name: str = "") -> NDArray:
        """The devices' parts as one array: along the batch axis of an input, else the first."""
        if len(parts) == 1:
            return parts[0]
        here = [x.as_in_context(parts[0].context).reshape(x.shape or (1,)) for x in parts]
        return nd.concatenate(here, axis=self._axes.get(name, 0))

    def spread(self, name: str, whole: Any) -> None:
        """Fill an argument from a number, a list of parts, or what `merged` would give."""
        start = 0
        for i, executor in enumerate(self._shares):
            array = executor.arg_dict[name]
            if isinstance(whole, list):
                array[...] = whole[i]
            elif len(self._shares) > 1 and np.ndim(whole):
                array[...], start = whole[start : start + len(array)], start + len(array)
            else:
                array[...] = whole

    def copy_from_first(self) -> None:
        """Give every device the parameters and the auxiliary states of the first."""
        for first, *others in self.param_arrays + self.aux_arrays if len(self.execs) > 1 else ():
            for other in others:
                first.copyto(other)

    def install(self, monitor: Any) -> None:
        self._monitors.append(monitor)
        for replica in self._replicas:
            for executor in replica.by_inputs.values():
                monitor.install(executor)

    def _fit_to(self, data: Sequence[Any], labels: Sequence[Any] | None) -> dict[str, Any]:
        """Switch to executors that fit these arrays, and give them by name."""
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

    def _switch(self, replica: _Replica, inputs: list[DataDesc]) -> Executor:
        key = tuple((*desc, desc.dtype) for desc in inputs)
        executor = replica.by_inputs.pop(key, None) or self._bind(replica, inputs)
        replica.by_inputs[key] = replica.executor = executor
        if len(replica.by_inputs) > _KEPT:
            del replica.by_inputs[next(iter(replica.by_inputs))]
        return executor

    def _bind(self, replica: _Replica, inputs: list[DataDesc]) -> Executor:
        executor = self._symbol.simple_bind(
            replica.ctx,
            grad_req=self._reqs,
            type_dict={desc.name: desc.dtype for desc in inputs if desc.dtype is not None},
            shared_arg_names=self.param_names,
            shared_exec=replica.executor,
            **dict(inputs),
        )
        for monitor in self._monitors:
            monitor.install(executor)
        return executor


def _cut(array: Any, axis: int | None, share: range) -> Any:
    return array if axis is None else array[(*[slice(None)] * axis, slice(share.start, share.stop))]
