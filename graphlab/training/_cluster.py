"""The processes that train together, over MPI.

An MPI call waits for ever for a process that never makes it. So before any data moves, all ranks
state what they are about to do, and a rank that fails or ends states that instead. Whenever the
statements differ, every rank learns all of them and raises the same error.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import importlib
import itertools
import math
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Any

import numpy as np

from graphlab.context import to_device, to_host
from graphlab.errors import ArgumentError, DistributedError
from graphlab.ndarray.ndarray import NDArray

_BUCKET_BYTES = 8 << 20
"""Enough that a message's latency is nothing, and little enough that MPI's copies stay small."""
_GRACE_SECONDS = 5.0
"""How long a rank that has failed waits to tell the others, before it has them killed."""
_SPIN_SECONDS = 0.002
_LAUNCHED_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_WIDENED = {"e": np.float32, "?": np.int32}
"""MPI cannot add float16 or bool."""
_ENDED = "has ended"
_WATCHDOG = """
import os, signal, sys, time
time.sleep(float(sys.argv[1]))
if os.getppid() == int(sys.argv[2]):
    print(sys.argv[3], file=sys.stderr, flush=True)
    os.kill(os.getppid(), signal.SIGTERM)
"""


class Cluster:
    """One process, which has nobody to agree or to share with."""

    rank, size = 0, 1

    def agree(self, action: str, arrays: dict[Any, NDArray] | None = None) -> None:
        """Wait for the other ranks, and raise unless all state this action on such arrays."""

    def sum(self, action: str, arrays: dict[Any, NDArray]) -> dict[Any, NDArray]:
        """The sum of each array over all ranks, for reading until the next call."""
        return arrays

    def broadcast(self, action: str, arrays: dict[Any, NDArray]) -> None:
        """Overwrite the arrays with those of rank 0."""


class _MpiCluster(Cluster):
    def __init__(self, mpi: Any) -> None:
        self._mpi, self._comm = mpi, mpi.COMM_WORLD.Dup()  # apart from the script's own messages
        self.rank, self.size = self._comm.rank, self._comm.size
        self._pid = os.getpid()
        self._buffers: dict[int, Any] = {}
        self._verdict: str | None = None
        self._excepthook, sys.excepthook = sys.excepthook, self._fail
        atexit.register(self._leave, _ENDED)
        # MPI deletes this attribute first, if the script itself calls Finalize.
        key = mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave(_ENDED))
        mpi.COMM_SELF.Set_attr(key, True)

    def agree(self, action: str, arrays: dict[Any, NDArray] | None = None) -> None:
        if self._verdict is None:
            listed = [(key, x.shape, x._data.dtype.char) for key, x in (arrays or {}).items()]
            self._verdict = self._compare(action, listed)
        if self._verdict:
            raise DistributedError(self._verdict)

    def sum(self, action: str, arrays: dict[Any, NDArray]) -> dict[Any, NDArray]:
        self.agree(action, arrays)
        sums: dict[Any, Any] = {}
        for bucket, parts in _buckets(arrays, self._buffers):
            self._comm.Allreduce(self._mpi.IN_PLACE, bucket)
            sums |= parts
        return {key: _like(array, sums[key]) for key, array in arrays.items()}

    def broadcast(self, action: str, arrays: dict[Any, NDArray]) -> None:
        self.agree(action, arrays)
        for bucket, parts in _buckets(arrays, {}):
            self._comm.Bcast(bucket)
            for key, part in parts.items():
                arrays[key][...] = _like(arrays[key], part)

    def _compare(self, action: str, arrays: list[Any], patience: float = math.inf) -> str | None:
        """None if all ranks state the same, which costs one all-reduce of 16 bytes."""
        digest = hashlib.blake2b(repr((action, arrays)).encode(), digest_size=7).digest()
        bounds = np.array([1, -1], np.int64) * int.from_bytes(digest)
        try:
            self._wait(self._comm.Iallreduce(self._mpi.IN_PLACE, bounds, self._mpi.MAX), patience)
        except BaseException as error:  # the call is still pending, so no other can follow it
            self._abort(action if isinstance(error, TimeoutError) else f"failed: {error!r}")
            raise
        return None if bounds[0] == -bounds[1] else _explain(self._comm.allgather((action, arrays)))

    def _wait(self, request: Any, patience: float) -> None:
        """MPI's own wait spins, which would starve a rank on the same core, and ignores Ctrl-C."""
        start = time.monotonic()
        while not request.Test():
            if (waited := time.monotonic() - start) > patience:
                raise TimeoutError
            if waited > _SPIN_SECONDS:
                time.sleep(waited / 100 if waited < 1 else 0.01)
            elif hasattr(os, "sched_yield"):
                os.sched_yield()

    def _fail(
        self, kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        self._excepthook(kind, error, frames)
        message = "".join(traceback.format_exception_only(error)).strip()
        self._leave(f"failed: {message}", _GRACE_SECONDS)

    def _leave(self, reason: str, patience: float = math.inf) -> None:
        if self._verdict is None and os.getpid() == self._pid:
            _flush()  # the launcher may kill this process as soon as another has ended
            self._verdict = self._compare(reason, [], patience) or f"every rank {reason}"

    def _abort(self, reason: str) -> None:
        print(f"graphlab: ending all ranks, because rank {self.rank} {reason}", file=sys.stderr)
        _flush()
        time.sleep(0.2)  # the launcher drops output that it has not yet passed on
        self._mpi.COMM_WORLD.Abort(1)


@functools.cache
def world() -> Cluster:
    """All processes that the launcher started. Each must call this."""
    launched = [n for name in _LAUNCHED_SIZES if (n := os.environ.get(name, "1")) != "1"]
    try:
        with _time_limit() if launched else contextlib.nullcontext():
            mpi = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise DistributedError(
            f"a distributed kvstore needs mpi4py and MPI: install graphlab's extra 'mpi' ({error})"
        ) from None
    if mpi.COMM_WORLD.size > 1:
        cluster = _MpiCluster(mpi)
        _share_cores(mpi.COMM_WORLD.Split_type(mpi.COMM_TYPE_SHARED).size)
        return cluster
    if launched:
        raise DistributedError(
            f"{launched[0]} processes were launched, but MPI sees each alone: "
            "use the mpiexec of the MPI library that mpi4py loads"
        )
    return Cluster()


def _share_cores(neighbours: int) -> None:
    """Threads spin, so the ranks of one host must not all take every core, unless the user asks."""
    if neighbours > 1 and not any(name.endswith("_NUM_THREADS") for name in os.environ):
        cores = os.cpu_count() or 1
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
        threads = max(1, min(allowed, cores // neighbours))  # the launcher may have pinned them
        os.environ["OMP_NUM_THREADS"] = str(threads)  # for libraries that are still to be loaded
        importlib.import_module("threadpoolctl").threadpool_limits(threads)


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """MPICH never learns of a rank that ends before it joins, and waits for it holding the GIL.

    So only another process can end the wait.
    """
    seconds = os.environ.get("GRAPHLAB_MPI_TIMEOUT", "60")
    if not seconds.isdecimal():
        raise ArgumentError(f"GRAPHLAB_MPI_TIMEOUT must be a count of seconds, not {seconds!r}")
    message = (
        f"graphlab: not every rank created its kvstore within {seconds} s. One has ended, or is "
        "slow: then create the kvstore earlier, or raise GRAPHLAB_MPI_TIMEOUT"
    )
    command = [sys.executable, "-ISc", _WATCHDOG, seconds, str(os.getpid()), message]
    with subprocess.Popen(command) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _buckets(
    arrays: dict[Any, NDArray], buffers: dict[int, Any]
) -> Iterator[tuple[Any, dict[Any, Any]]]:
    """Flat copies on the host, each of several arrays of one dtype, with its part for each key.

    They reuse `buffers`, because the first touch of new memory takes longer than the all-reduce.
    """
    groups: list[list[Any]] = []
    filling: dict[Any, tuple[list[Any], int]] = {}
    for key, array in arrays.items():
        keys, used = filling.get(array._data.dtype, ([], 0))
        if not keys or used + array.nbytes > _BUCKET_BYTES:
            groups.append(keys := [])
            used = 0
        keys.append(key)
        filling[array._data.dtype] = keys, used + array.nbytes
    for index, keys in enumerate(groups):
        flat = [to_host(arrays[key]._data).ravel() for key in keys]
        dtype = np.dtype(_WIDENED.get(flat[0].dtype.char, flat[0].dtype))
        ends = [0, *itertools.accumulate(x.size for x in flat)]
        size = ends[-1] * dtype.itemsize
        if index not in buffers or len(buffers[index]) < size:
            buffers[index] = np.empty(size, np.uint8)
        bucket = np.concatenate(flat, out=buffers[index][:size].view(dtype))
        yield bucket, {key: bucket[ends[i] : ends[i + 1]] for i, key in enumerate(keys)}


def _like(array: NDArray, flat: Any) -> NDArray:
    values = flat.reshape(array.shape)
    if values.dtype != array._data.dtype:
        with np.errstate(over="ignore"):
            values = values.astype(array._data.dtype)
    return type(array)(to_device(array.context, values), array.context)


def _explain(statements: Sequence[tuple[str, list[Any]]]) -> str:
    for rank, (action, _) in enumerate(statements):
        if action.startswith("failed"):
            return f"rank {rank} {action}"
    other = next(rank for rank, stated in enumerate(statements) if stated != statements[0])
    (first, ours), (second, theirs) = statements[0], statements[other]
    if first != second:
        return (
            f"rank 0 {first}, but rank {other} {second}. All ranks must make the same calls in "
            "the same order, so their shards must have the same number of batches"
        )
    pairs = zip([*ours, None], [*theirs, None], strict=False)
    one, another = map(_described, next(pair for pair in pairs if pair[0] != pair[1]))
    return f"every rank {first}, but rank 0 has {one} where rank {other} has {another}"


def _described(array: Any) -> str:
    return f"{array[0]!r} ({np.dtype(array[2])}, shape {array[1]})" if array else "no more arrays"


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
