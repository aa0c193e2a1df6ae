"""MXNet's uniform numbers, so that a network starts from the same weights for the same seed."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphlab.ndarray import keys

_STREAMS, _LEAST_RUN, _SEED_FACTOR = 1024, 64, 127


@functools.lru_cache(1)
def _twisters(seeding: tuple[int, int]) -> dict[int | None, np.random.RandomState]:
    """The Mersenne twisters that have been used since this seeding."""
    return {}


def uniform(count: int, *, numpy: bool) -> np.ndarray[Any, Any]:
    """Numbers from 0 to 1: in NumPy mode from one stream, and else a run from each of many."""
    seeding = keys.seeding[0]
    twisters = _twisters(seeding)

    def draw(stream: int | None, size: int) -> Any:
        if stream not in twisters:
            seed = (seeding[0] * _SEED_FACTOR + (stream or 0)) % 2**32
            twisters[stream] = np.random.RandomState(seed)
        return twisters[stream].randint(2**32, size=size, dtype=np.uint32)

    if numpy or not count:
        bits = draw(None, count)
    else:
        run = -(-count // min(-(-count // _LEAST_RUN), _STREAMS))
        starts = enumerate(range(0, count, run))
        bits = np.concatenate([draw(stream, min(run, count - start)) for stream, start in starts])
    unit: np.ndarray[Any, Any] = bits.astype(np.float32) / np.float32(2**32)
    return unit
