"""Arrays by key, summed over devices and over processes: `mx.kv`."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from graphlab._names.missing import no_attribute
from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, MXNetError, ShapeError
from graphlab.formats.atomic import write_atomically
from graphlab.ndarray import autograd
from graphlab.ndarray.ndarray import NDArray
from graphlab.training._cluster import Cluster, world
from graphlab.training._replicas import total
from graphlab.training.model import _Prefix
from graphlab.training.optimizer import Index, Optimizer, Updater

__all__ = ["KVStore", "create"]

_LOCAL = ("local", "device", "nccl")
_DISTRIBUTED = ("dist_sync", "dist_device_sync", "dist_sync_device", "dist")


class KVStore:
    """A store of arrays. Make one with `mx.kv.create`.

    A key is an int or a string, or a list of them with a list of values. A value is an array, or
    a list with one array for each device. In a distributed store every rank holds every array, and
    all ranks must call `init`, `push`, `pushpull` and `broadcast` together. `priority` is ignored.
    """

    def __init__(self, name: str = "local") -> None:
        if not isinstance(name, str):
            raise ArgumentTypeError(f"a kvstore's type is a string, not {name!r}")
        self.type = name.lower()
        if self.type not in _DISTRIBUTED and not self.type.startswith(_LOCAL):
            raise ArgumentError(
                f"there is no kvstore {name!r}; there are 'local', 'device' and 'dist_sync'; "
                "see docs/from-mxnet.md"
            )
        self._cluster = world() if self.type in _DISTRIBUTED else Cluster()
        self._stored: dict[Index, NDArray] = {}
        self._updater: Callable[[Index, NDArray, NDArray], object] | None = None

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._cluster.rank

    @property
    def num_workers(self) -> int:
        """The number of processes."""
        return self._cluster.size

    def init(self, key: Any, value: Any) -> None:
        """Store a copy of rank 0's value under each new key."""
        new = {}
        for name, arrays in _grouped("init", key, value).items():
            if name in self._stored or len(arrays) > 1:
                raise ArgumentError(f"init: the key {name!r} can be given only one value, once")
            new[name] = arrays[0].detach().copy()
        self._cluster.broadcast("calls init", new)
        self._stored |= new

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's values over devices and ranks, in as few messages as possible.

        The sum replaces the stored array or, after `set_optimizer`, is its gradient.
        """
        with autograd.pause():
            sums = {}
            for name, arrays in self._checked("push", key, value).items():
                stored = self._stored[name]
                if wrong := [x._data.dtype for x in arrays if x.dtype != stored.dtype]:
                    raise DTypeError(f"push: {name!r} is {stored._data.dtype}, not {wrong[0]}")
                sums[name] = total(arrays, stored.context)
            action = "pushes"
            if isinstance(self._updater, Updater):
                action += f" for {self._updater._next_step()}"
            for name, summed in self._cluster.sum(action, sums).items():
                if self._updater is None:
                    summed.copyto(self._stored[name])
                elif isinstance(self._updater, Updater):
                    self._updater(name, summed, self._stored[name])
                else:  # a function of the user's, which may scale its argument in place
                    self._updater(name, summed.copy(), self._stored[name])

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copy the stored arrays into `out`. This involves no other rank."""
        with autograd.pause():
            for name, arrays in self._checked("pull", key, out).items():
                for array in arrays:
                    self._stored[name].copyto(array)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, then `pull` into `out`, which defaults to `value`."""
        self.push(key, value)
        self.pull(key, value if out is None else out)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, then `pull`."""
        self.init(key, value)
        self.pull(key, out)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """Make each `push` a step of this optimizer. Every rank takes the same step."""
        self._updater = Updater(optimizer)

    @staticmethod
    def is_capable(capability: str) -> bool:
        """Whether the store has this feature. The only one is "optimizer"."""
        return capability.lower() == "optimizer"

    def save_optimizer_states(self, fname: _Prefix, dump_optimizer: bool = False) -> None:
        """Write the states of the optimizer, as `Module.save_optimizer_states` does."""
        write_atomically(fname, self._stepper.get_states())

    def load_optimizer_states(self, fname: _Prefix) -> None:
        """Read what `save_optimizer_states` wrote."""
        self._stepper._load(fname)

    def __getattr__(self, name: str) -> Any:
        no_attribute("KVStore", name)

    # MXNet's tutorials call the next two by these names.

    def _set_updater(self, updater: Callable[[Index, NDArray, NDArray], object]) -> None:
        self._updater = updater

    def _barrier(self) -> None:
        self._cluster.agree("waits at a barrier")

    @property
    def _stepper(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise MXNetError("the kvstore has no optimizer: call set_optimizer first")
        return self._updater

    def _checked(self, action: str, key: Any, value: Any) -> dict[Index, list[NDArray]]:
        groups = _grouped(action, key, value)
        for name, arrays in groups.items():
            if name not in self._stored:
                raise ArgumentError(f"{action}: the key {name!r} is unknown; call init first")
            shape = self._stored[name].shape
            if wrong := [x.shape for x in arrays if x.shape != shape]:
                raise ShapeError(f"{action}: {name!r} has shape {shape}, not {wrong[0]}")
        return groups


def create(name: str = "local") -> KVStore:
    """A new store: "local" or "device" in one process, or "dist_sync" over MPI."""
    return KVStore(name)


def _grouped(action: str, key: Any, value: Any) -> dict[Index, list[NDArray]]:
    """The arrays of each key, in an order that is the same on every rank."""
    keys, values = (key, value) if isinstance(key, list | tuple) else ([key], [value])
    if not isinstance(values, list | tuple) or len(keys) != len(values):
        raise ArgumentError(f"{action}: {len(keys)} keys need a list of {len(keys)} values")
    groups: dict[Index, list[NDArray]] = {}
    for name, given in zip(keys, values, strict=True):
        if not isinstance(name, str | numbers.Integral):
            raise ArgumentTypeError(f"{action}: a key is an int or a string, not {name!r}")
        arrays = given if isinstance(given, list | tuple) else [given]
        if not arrays or not all(isinstance(x, NDArray) for x in arrays):
            raise ArgumentTypeError(f"{action}: {name!r} needs an NDArray or a list of them")
        groups.setdefault(str(name) if isinstance(name, str) else int(name), []).extend(arrays)
    return {name: groups[name] for name in sorted(groups, key=repr)}
