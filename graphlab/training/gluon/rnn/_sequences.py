"""Sequences, which are one array with an axis of steps or a list of the steps, and their states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab import ndarray as nd
from graphlab import symbol as sym
from graphlab.errors import ArgumentError, ShapeError
from graphlab.frontend.util import is_np_array
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.symbol import Symbol
from graphlab.training.gluon._operands import converted, op


def time_axis(layout: str) -> int:
    if layout[:2] not in ("NT", "TN"):
        raise ArgumentError(f"layout must be 'NTC' or 'TNC', not {layout!r}")
    return layout.index("T")


def parts(x: Any) -> list[Any]:
    """The outputs of an op, each on its own."""
    if isinstance(x, Symbol):
        return [type(x)([entry]) for entry in x._outputs]
    return x if isinstance(x, list) else [x]


def steps_of(sequence: Any, length: int, axis: int) -> list[Any]:
    if not isinstance(sequence, Symbol):
        count = sequence.shape[axis] if isinstance(sequence, NDArray) else len(sequence)
        if length not in (None, count):
            raise ShapeError(f"unroll: the length is {length}, but the input has {count} steps")
        length = count
    if isinstance(sequence, list | tuple):
        return list(sequence)
    return parts(op("SliceChannel", sequence, num_outputs=length, axis=axis, squeeze_axis=True))


def merged(sequence: Any, axis: int) -> Any:
    return op("stack", *sequence, axis=axis) if isinstance(sequence, list | tuple) else sequence


def masked(sequence: Any, valid_length: Any, axis: int) -> Any:
    """One array, with zeros past the end of each sequence."""
    sequence = merged(sequence, axis)
    if valid_length is None:
        return sequence
    return op("SequenceMask", sequence, valid_length, use_sequence_length=True, axis=axis)


def backwards(steps: Sequence[Any], valid_length: Any) -> list[Any]:
    """The steps of each sequence in reverse, with its padding left at the end."""
    if valid_length is None:
        return list(steps)[::-1]
    turned = op("SequenceReverse", merged(steps, 0), valid_length, use_sequence_length=True)
    return steps_of(turned, len(steps), 0)


def new_states(block: Any, batch_size: int, func: Any, kwargs: dict[str, Any]) -> list[Any]:
    """What `func(shape=..., **kwargs)` makes for each state; by default zeros like the weights."""
    func, states = func or nd.zeros, []
    is_symbolic = getattr(func, "__module__", "").startswith(sym.__name__)
    if func in (nd.zeros, sym.zeros) and (params := list(block.collect_params().values())):
        kwargs = {"dtype": params[0].dtype, **kwargs}
    for index, info in enumerate(block.state_info(batch_size)):
        options = {key: value for key, value in (info or {}).items() if key != "__layout__"}
        if is_symbolic:
            options["name"] = f"{block.prefix}begin_state_{index}"
            options["shape"] = tuple(size or -is_np_shape() for size in options["shape"])
        state = func(**options | kwargs)
        states.append(state.as_np_ndarray() if is_np_array() else state)
    return states


def zero_states(block: Any, x: Any, batch_axis: int) -> list[Any]:
    """The states to start from for the input `x`. A symbol's batch size is inferred."""
    if isinstance(x, Symbol):
        states = block.begin_state(batch_size=0, func=sym.zeros)
    else:
        states = block.begin_state(batch_size=x.shape[batch_axis], func=nd.zeros, ctx=x.context)
    return [converted(state, numpy=x._numpy) for state in states]
