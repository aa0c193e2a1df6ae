"""Tracing loops and branches on flat lists of arrays, for `mx.scan`, `contrib` and their kin."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from graphlab.errors import ArgumentTypeError, within
from graphlab.frontend.nesting import inside
from graphlab.ir.graph import Entry, next_serial
from graphlab.ir.subgraph import Subgraph, cut
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, Value
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.control import cond, scan, while_loop
from graphlab.ops.control.bodies import like, row_of, split
from graphlab.ops.control.keys import first_key, key_per_step

Arrays = Sequence[NDArray]
Step = Callable[[Arrays, Arrays], tuple[Arrays, Arrays]]
"""From the rows and the states to the rows to stack and the new states, which must fit the old."""


class _Scope:
    """The part of a trace from here on."""

    def __init__(self, origin: Origin) -> None:
        self._trace, self._origin, self.since = state.require_trace(), origin, next_serial()
        self._first_key, self._updates = len(self._trace.keys), dict(self._trace.updates)
        self._first_write = len(self._trace.written)

    def entries(self, arrays: Arrays) -> list[Entry]:
        return [self._trace.entry(array._followable()) for array in arrays]

    @property
    def keys(self) -> list[Entry]:
        return self._trace.keys[self._first_key :]

    @contextlib.contextmanager
    def conditional(self) -> Iterator[None]:
        before, self._trace.is_conditional = self._trace.is_conditional, True
        try:
            yield
        finally:
            self._trace.is_conditional = before

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """A scope for the ops that stand for all that has been traced."""
        if self._trace.updates != self._updates:
            raise ArgumentTypeError(f"{self._origin}: {state.ESCAPED}")
        written = self._trace.written[self._first_write :]
        self._trace.expired.update(x for x in written if x.node.op and x.node.serial > self.since)
        with within(self._origin), Tracer(differentiable=True) as tracer:
            tracer.origin = self._origin
            yield


def _arrays(values: Sequence[Value], models: Arrays) -> list[NDArray]:
    return [type(x)(value, x.context) for x, value in zip(models, values, strict=False)]


def traced_scan(
    step: Step, data: Arrays, states: Arrays, origin: Origin, length: int, *, reverse: bool = False
) -> list[NDArray]:
    """The stacks and the last states. What depends on no row or state stays outside the loop."""
    scope = _Scope(origin)
    wholes, starts = scope.entries(data), scope.entries(states)
    rows, carried = list(map(row_of, wholes)), list(map(like, starts))
    with inside(origin):
        outputs, updated = step(_arrays(rows, data), _arrays(carried, states))
    results, keys = [*outputs, *updated], scope.keys
    heads = scope.entries(results)
    with scope.building():
        blank = [] if data else [scan.blank_rows(length)]
        body, closed = cut([*map(row_of, blank), *keys, *rows, *carried], heads, like)
        stacked = [*blank, *(key_per_step(key, length) for key in keys), *wholes]
        counts = {"num_data": len(stacked), "num_states": len(states), "num_stacked": len(outputs)}
        operands = [*stacked, *starts, *closed]
        values = scan.scan.all(*operands, body=body, **counts, reverse=reverse) if results else ()
    return _arrays(values, results)


def traced_while(
    test: Callable[[Arrays], NDArray],
    step: Step,
    states: Arrays,
    origin: Origin,
    limit: int | None = None,
) -> list[NDArray]:
    """The stacks, which need a `limit` on the turns, and the last states.

    Nothing leaves the body, since there may be no turn at all.
    """
    outer = _Scope(origin)
    starts, (first,) = outer.entries(states), outer.entries([test(states)])
    scope, carried = _Scope(origin), list(map(like, starts))
    with scope.conditional(), inside(origin):
        outputs, updated = step([], _arrays(carried, states))
    *heads, answer = scope.entries(
        [*updated, *outputs, test(_arrays(scope.entries(updated), updated))]
    )
    with outer.building():
        flag, keys = cond.truth(first), scope.keys
        results = [cond.truth(answer), *(key + 1 for key in keys), *heads]
        inputs = [like(flag), *keys, *carried]
        body, closed = cut(inputs, cast(list[Entry], results), like, since=scope.since)
        operands = [flag, *map(first_key, keys), *starts, *closed]
        if limit is None:
            values = while_loop.while_loop.all(*operands, body=body, num_states=len(inputs))
        else:
            values = while_loop.bounded_loop(body, operands, len(inputs), limit)
    _, lasts, stacks = split(values, 1 + len(keys), len(states))
    return _arrays(stacks, outputs) + _arrays(lasts, updated)


def traced_cond(
    pred: NDArray, arms: Callable[[], tuple[Arrays, Arrays]], origin: Origin
) -> list[NDArray]:
    """The results of one arm. `arms` gives those of both, which must fit each other."""
    scope = _Scope(origin)
    (answer,) = scope.entries([pred])
    with scope.conditional(), inside(origin):
        then, otherwise = arms()
    both, closed = cut([], scope.entries([*then, *otherwise]), like, since=scope.since)
    body, body1 = (Subgraph(both.inputs, x) for x in split(both.outputs, len(then)))
    with scope.building():
        flag = cond.truth(answer)
        values = cond.cond.all(flag, *closed, body=body, body1=body1) if then else ()
    return _arrays(values, then)
