"""Batches of branches and of while loops, whose items may go different ways.

An item that should sit idle repeats the work of one that should not, and its results are dropped.
So it raises nothing, makes no NaN that a gradient could meet, and never loops for ever.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphlab.ir.dims import Size
from graphlab.ir.dtypes import INT64
from graphlab.ir.graph import Entry, types_of
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import like, traced
from graphlab.ops.control.cond import cond
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.control.while_loop import sized, while_loop
from graphlab.ops.creation.filled import integer_range, zeros
from graphlab.ops.index.gather import gather
from graphlab.ops.pointwise.logic import where
from graphlab.ops.reduce.totals import reduce_max
from graphlab.passes.batching.loops import batch_subgraph
from graphlab.passes.batching.rewrite import Call, Items, batches

_Batched = tuple[list[Entry], list[Items]]


def _closed(body: _Batched, vary: Sequence[bool], size: Size) -> Subgraph:
    """The body, with a batch axis on the outputs that are to `vary`."""
    inputs, outputs = body
    pairs = list(zip(outputs, vary, strict=True))
    return traced(
        lambda *_: [y.stacked(size) if varies else y.value for y, varies in pairs], inputs
    )


def _largest(x: Value) -> Value:
    """Over the batch; zero if that is empty."""
    if x.shape == (0,):
        return zeros(shape=(), dtype=x.dtype)
    return reduce_max(x, axes=(0,)).reshape(())


def _select(flags: Value, x: Value, y: Value) -> Value:
    return where(flags.reshape(flags.shape + (1,) * (x.ndim - 1)), x, y)


def _all_busy(flags: Value, values: Sequence[Value], vary: Sequence[bool]) -> list[Value]:
    """The values, with those of an item whose flag is up in place of any whose flag is down."""
    busy = _largest(integer_range(start=0, stop=flags.shape[0]) * flags.astype(INT64))
    pairs = zip(values, vary, strict=True)
    return [_select(flags, x, block_grad(gather(x, busy))) if varies else x for x, varies in pairs]


def _bodies(call: Call, *names: str) -> list[_Batched]:
    """For an op whose bodies take all its operands but the first."""
    types, vary = types_of(call.node.inputs[1:]), [x.vary for x in call.inputs[1:]]
    return [batch_subgraph(call.attrs[name], types, vary, call.size) for name in names]


@batches(cond)
def _cond(call: Call) -> Sequence[Value | Items]:
    (pred, *operands), arms = (x.value for x in call.inputs), _bodies(call, "body", "body1")
    is_split, vary = call.inputs[0].vary, [x.vary for x in call.inputs[1:]]
    varying = [is_split or x.vary or y.vary for x, y in zip(arms[0][1], arms[1][1], strict=True)]
    then, otherwise = (_closed(arm, varying, call.size) for arm in arms)
    if not is_split:
        return list(map(Items, cond.all(pred, *operands, body=then, body1=otherwise), varying))

    def if_any(flags: Value, arm: Subgraph) -> Sequence[Value]:
        inputs = list(map(like, [flags, *operands]))
        busy = traced(lambda up, *values: arm(*_all_busy(up, values, vary)), inputs)
        idle = traced(
            lambda *_: [zeros(shape=y.shape, dtype=y.dtype) for y in busy.outputs], inputs
        )
        return cond.all(_largest(flags), flags, *operands, body=busy, body1=idle)

    results = zip(if_any(pred, then), if_any(~pred, otherwise), strict=True)
    return [_select(pred, x, y) for x, y in results]


@batches(while_loop)
def _while_loop(call: Call) -> Sequence[Value | Items]:
    count, types = call.attrs["num_states"], types_of(call.node.inputs)
    vary = [x.vary for x in call.inputs]
    while True:  # as for a scan; but once the flag varies, all states do
        body = batch_subgraph(call.attrs["body"], types, vary, call.size)
        settled = [vary[0] or old or new.vary for old, new in zip(vary, body[1], strict=False)]
        if settled == vary[:count]:
            break
        vary[:count] = settled
    step = _closed(body, settled, call.size)
    operands = [
        x.stacked(call.size) if v else x.value for x, v in zip(call.inputs, vary, strict=True)
    ]
    if not vary[0]:
        return list(map(Items, call.again(operands, body=step), [*settled, False]))

    def turn(_: Value, turns: Value, *values: Value) -> list[Value]:
        flags = values[0]
        pairs = zip(step(*_all_busy(flags, values, vary)), values, strict=False)
        states = [_select(flags, new, old) for new, old in pairs]
        return [_largest(states[0]), turns + flags.astype(INT64), *states]

    operands = [_largest(operands[0]), zeros(shape=(call.size,), dtype=INT64), *operands]
    masked = traced(turn, list(map(like, operands)))
    _, turns, *states, _ = call.again(operands, body=masked, num_states=count + 2)
    return [*states, turns]


@batches(sized)
def _sized(call: Call) -> list[Items]:
    (turns, *operands), (body,) = (x.value for x in call.inputs), _bodies(call, "body")
    varying = [y.vary for y in body[1]]
    most = _largest(turns) if call.inputs[0].vary else turns
    results = call.again([most, *operands], body=_closed(body, varying, call.size))
    return list(map(Items, results, varying))
