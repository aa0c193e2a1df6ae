"""The stream of keys for random ops, which are pure functions of a key."""

from __future__ import annotations

import functools
import numbers

import numpy as np

from graphlab.context import Buffer, Context, to_device
from graphlab.errors import ArgumentTypeError
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import INT64
from graphlab.ir.graph import typed_variable
from graphlab.ir.value import Value
from graphlab.ndarray import state
from graphlab.ops.random import draws

seeding = [(0, 0)]
"""The last seed and the number of seeds so far, for streams that are kept elsewhere."""


@functools.cache
def _stream() -> np.random.PCG64:
    """Made on first use, because `numpy.random` is slow to import."""
    return np.random.PCG64()


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restart the random numbers. One stream serves every device, so `ctx` changes nothing."""
    if not isinstance(seed_state, numbers.Integral):
        raise ArgumentTypeError(f"the seed must be an integer, not {seed_state!r}")
    _stream().state = np.random.PCG64(int(seed_state) % 2**64).state
    seeding[0] = int(seed_state), seeding[0][1] + 1


def draw_key(ctx: Context) -> Buffer:
    """The next key, as a buffer."""
    return to_device(ctx, _stream().random_raw(2).view(INT64))


def next_key(ctx: Context) -> Value:
    """The next key. In a traced function it is a hidden argument, which is new at each call."""
    if (trace := state.current_trace.get()) is None:
        return Tensor(draw_key(ctx))
    trace.keys.append(typed_variable("key", draws.KEY))
    return trace.keys[-1]
