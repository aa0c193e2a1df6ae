"""Batches of examples, and iterators over them: `mx.io`."""

from __future__ import annotations

import collections
import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError, one_of
from graphlab.ndarray.conversion import refuse_masked
from graphlab.ndarray.ndarray import NDArray
from graphlab.training._files import read_csv, read_idx

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "MNISTIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]


class DataDesc(collections.namedtuple("DataDesc", ["name", "shape"])):
    """An input's name and shape. It also has a `dtype`, and a `layout` whose N is the batch."""

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Sequence[int], dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> Self:
        desc = super().__new__(cls, name, shape)
        desc.dtype, desc.layout = dtype, layout
        return desc

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The position of N: 0 without a layout, and -1 if the layout has none."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Any, types: Any) -> list[DataDesc]:
        """From pairs (name, shape), and pairs (name, dtype) or None."""
        dtypes = dict(types or ())
        return [DataDesc(name, shape, dtypes.get(name, np.float32)) for name, shape in shapes]


class DataBatch:
    """Lists of arrays for a module's inputs and labels. The last `pad` examples are filler."""

    _rolled_over = False
    """Whether `pad` instead counts examples held over from the last epoch, which are real."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        if not all(x is None or isinstance(x, list | tuple) for x in (data, label)):
            raise ArgumentTypeError("DataBatch: data and label must be lists of arrays")
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key = bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data, label = ([x.shape for x in xs] if xs else None for xs in (self.data, self.label))
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """The base of iterators. A subclass has `provide_data` and `provide_label`, and defines
    `reset` and either `next`, or `iter_next` and the getters."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch, or StopIteration."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Start the next epoch."""

    def iter_next(self) -> bool:
        """Move to the next batch, and say whether there is one."""
        return False

    def getdata(self) -> Any:
        """The inputs of the current batch."""

    def getlabel(self) -> Any:
        """The labels of the current batch."""

    def getpad(self) -> Any:
        """The amount of filler in the current batch."""

    def getindex(self) -> Any:
        """The indices of the current batch's examples, if they are known."""


class NDArrayIter(DataIter):
    """Batches from arrays in memory, along their first axis.

    `data` and `label` are each an array, a list of them or a dict by name. NumPy's real arrays
    become float32, and integers that this would round are refused. A short last batch is filled
    from the start ("pad"), dropped ("discard") or held over to the next epoch ("roll_over").
    Shuffling follows `numpy.random.seed`.
    """

    _queue: Any
    _rows: Any
    _cursor: int
    _pad: int

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ArgumentError(f"NDArrayIter: batch_size must be 1 or more, not {batch_size!r}")
        one_of("NDArrayIter: last_batch_handle", last_batch_handle, "pad", "discard", "roll_over")
        super().__init__(int(batch_size))
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        lengths = {name: len(array) for name, array in self.data + self.label}
        if not self.data or len(set(lengths.values())) != 1 or 0 in lengths.values():
            raise ShapeError(f"NDArrayIter needs data, all of one length above 0, not {lengths}")
        self.num_data = len(self.data[0][1])
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self._permutation, self._order = np.arange(self.num_data), np.arange(self.num_data)
        self.hard_reset()

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._describe(self.label)

    def hard_reset(self) -> None:
        """Start the next epoch, without anything held over."""
        self._start(np.arange(0))

    def reset(self) -> None:
        rest = self._queue[max(self._cursor, 0) :]
        is_short = self.last_batch_handle == "roll_over" and len(rest) < self.batch_size
        self._start(rest if is_short else rest[:0])

    def iter_next(self) -> bool:
        if self._cursor + self._least > len(self._queue):
            return False
        self._rows = self._queue[self._cursor : self._cursor + self.batch_size]
        self._pad = self.batch_size - len(self._rows)
        self._rows = np.concatenate([self._rows, np.resize(self._order, self._pad)])
        if self._cursor == 0:
            self._pad += len(self._queue) - self.num_data
        self._cursor += self.batch_size
        return True

    def next(self) -> DataBatch:
        batch = super().next()
        batch._rolled_over = self.last_batch_handle == "roll_over"
        return batch

    def getdata(self) -> list[NDArray]:
        return [nd.array(x[self._rows], dtype=x.dtype) for _, x in self.data]

    def getlabel(self) -> list[NDArray]:
        return [nd.array(x[self._rows], dtype=x.dtype) for _, x in self.label]

    def getpad(self) -> int:
        return self._pad

    def __length_hint__(self) -> int:
        return max(0, (len(self._queue) - self._cursor - self._least) // self.batch_size + 1)

    @property
    def _least(self) -> int:
        """The fewest examples that make a batch."""
        return 1 if self.last_batch_handle == "pad" else self.batch_size

    def _start(self, held_over: Any) -> None:
        if self.shuffle:  # in two steps, so that a seed gives the order that it gives in MXNet
            np.random.shuffle(self._permutation)
            self._order = self._order[self._permutation]
        self._queue = np.concatenate([held_over, self._order])
        self._rows = self._queue[:0]
        self._cursor = self._pad = 0

    def _describe(self, arrays: list[tuple[str, Any]]) -> list[DataDesc]:
        return [
            DataDesc(name, (self.batch_size, *x.shape[1:]), x.dtype.type, self.layout)
            for name, x in arrays
        ]


def _named(given: Any, default: str) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        named = {name: given[name] for name in sorted(given)}
    else:
        arrays = [] if given is None else given if isinstance(given, list | tuple) else [given]
        named = {
            default if len(arrays) == 1 else f"_{i}_{default}": x for i, x in enumerate(arrays)
        }
    for name, x in named.items():
        if not np.ndim(x):
            raise ArgumentTypeError(f"NDArrayIter: {name!r} must be an array with an axis or more")
    return [(name, _on_host(name, x)) for name, x in named.items()]


def _on_host(name: str, given: Any) -> Any:
    if isinstance(given, NDArray):
        return given.asnumpy()
    refuse_masked(f"NDArrayIter, {name!r}", given)
    data = np.asarray(given)
    if data.dtype.kind == "c":
        return data
    floats = data.astype(np.float32, copy=False)
    if data.dtype.kind in "iu" and data.itemsize > 2 and (rounded := floats != data).any():
        raise DTypeError(
            f"NDArrayIter: float32 would round the integer {data[rounded][0]} in {name!r}: "
            "pass mx.nd.array(x, dtype='int64') for ids, or x.astype('float32') for measurements"
        )
    return floats


class CSVIter(NDArrayIter):
    """Batches from files with one example a line, which are read whole. Labels default to 0.

    Cells are separated by commas, semicolons or tabs. A header and empty rows are left out.
    A short last batch is filled from the start, whatever `round_batch` is. MXNet's options for its
    buffers and threads are ignored.
    """

    def __init__(
        self,
        data_csv: Any,
        data_shape: Any,
        label_csv: Any = None,
        label_shape: Any = (1,),
        batch_size: int = 1,
        dtype: Any = "float32",
        data_name: str = "data",
        label_name: str = "softmax_label",
        **_: Any,
    ) -> None:
        data = read_csv(data_csv, np.broadcast_shapes(data_shape), dtype)
        shape = () if (shape := np.broadcast_shapes(label_shape)) == (1,) else shape
        label = read_csv(label_csv, shape, dtype) if label_csv else np.zeros((len(data), *shape))
        named = [
            {data_name: nd.array(data, dtype=dtype)},
            {label_name: nd.array(label, dtype=dtype)},
        ]
        super().__init__(named[0], named[1], batch_size)


class MNISTIter(NDArrayIter):
    """Whole batches from MNIST's two files, with pixels divided by 256.

    `seed` fixes the one order of all epochs. Of `num_parts` shards, it reads `part_index`.
    """

    def __init__(
        self,
        image: Any = "./train-images-idx3-ubyte",
        label: Any = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        num_parts: int = 1,
        part_index: int = 0,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **_: Any,
    ) -> None:
        images, labels = read_idx(image, 3), read_idx(label, 1)
        if len(images) != len(labels):
            raise ShapeError(f"MNISTIter: there are {len(images)} images for {len(labels)} labels")
        if not 0 <= part_index < num_parts:
            raise ArgumentError(f"MNISTIter: {num_parts} parts have none at {part_index}")
        rows = np.arange(*(len(images) * i // num_parts for i in (part_index, part_index + 1)))
        rows = np.random.default_rng(seed).permutation(rows) if shuffle else rows
        images = images.reshape(len(images), -1) if flat else images[:, None]
        data = {data_name: images[rows] / np.float32(256)}
        super().__init__(data, {label_name: labels[rows]}, batch_size, last_batch_handle="discard")


class PrefetchingIter(DataIter):
    """The batches of one iterator, or of several side by side. Nothing is read ahead.

    `rename_data` and `rename_label` have a dict from old names to new for each iterator.
    """

    def __init__(self, iters: Any, rename_data: Any = None, rename_label: Any = None) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        self.provide_data = self._renamed("provide_data", rename_data)
        self.provide_label = self._renamed("provide_label", rename_label)
        super().__init__(self.provide_data[0][1][0])

    def reset(self) -> None:
        for source in self.iters:
            source.reset()

    def next(self) -> DataBatch:
        batches = [next(source) for source in self.iters]
        joined = copy.copy(batches[0])
        joined.data = [x for batch in batches for x in batch.data]
        joined.label = [x for batch in batches for x in batch.label or ()]
        return joined  # type: ignore[no-any-return]

    def _renamed(self, kind: str, names: Any) -> list[DataDesc]:
        return [
            DataDesc(
                names[i][x[0]] if names else x[0],
                x[1],
                getattr(x, "dtype", np.float32),
                getattr(x, "layout", "NCHW"),
            )
            for i, source in enumerate(self.iters)
            for x in getattr(source, kind) or ()
        ]


class ResizeIter(DataIter):
    """Epochs of exactly `size` batches from another iterator, which restarts when it runs out."""

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        self._count = 0

    def reset(self) -> None:
        self._count = 0
        if self.reset_internal:
            self.data_iter.reset()

    def next(self) -> DataBatch:
        if self._count >= self.size:
            raise StopIteration
        self._count += 1
        batch: DataBatch | None = next(self.data_iter, None)
        if batch is None:
            self.data_iter.reset()
        return batch or next(self.data_iter)
