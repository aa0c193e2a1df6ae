"""The reverse pass over a tape that has a small gap in it: as a graph, to resolve or to part."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Container, Sequence
from typing import Any, cast

from graphlab.context import Buffer, Context
from graphlab.errors import GradientError, LinAlgError
from graphlab.executor.parting import Parting
from graphlab.ir.caches import Cache
from graphlab.ir.declare import transient
from graphlab.ir.graph import Entry, Node, is_constant, topological, typed_variable, types_of
from graphlab.ir.lowering import Unchecked
from graphlab.ir.reverse import DECOMPOSITIONS, backpropagate
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ndarray import tape
from graphlab.ops.control.bodies import like
from graphlab.passes import limits
from graphlab.passes.tallies import downstream, holds

_partings: Cache[Parting] = Cache(16)

_ValueOf = Callable[[Entry], Value]


def _run_parting(*inputs: Buffer, parting: Parting) -> Any:
    results = parting(inputs)
    return results if len(results) > 1 else results[0]


_parted = transient("backward", _run_parting, Unchecked(), lambda *, parting: parting.types)


def backpropagate_at_ties(
    seeds: Sequence[tuple[Entry, Value]],
    wanted: Sequence[Entry],
    value_of: _ValueOf,
    variables: Container[Entry],
    ctx: Context,
) -> list[Value | None]:
    """Like `backpropagate`, for a mode that builds no graph. Parting may move the `variables`."""
    heads = [head for head, _ in seeds]
    values = {typed_variable("head", *types_of([seed])): seed for _, seed in seeds}
    with Tracer(differentiable=True):
        found = backpropagate(zip(heads, values, strict=True), wanted)
    results, recorded = [x for x in found if isinstance(x, Entry)], set(topological(heads))

    def fetch(entry: Entry) -> Value:
        if entry in values:
            return values[entry]
        return entry if is_constant(entry) else value_of(entry)

    computed = None
    with contextlib.suppress(GradientError, LinAlgError):  # then it is for parting to say
        if limits.reaches(results):
            resolved = limits.resolve(results, beyond=recorded)
            for node in topological(resolved, beyond=recorded):
                if node.op:
                    outputs = node.op.all(*map(fetch, node.inputs), **node.attrs)
                    values.update(zip(node.outputs, outputs, strict=True))
            computed = iter(list(map(fetch, resolved)))
    if computed is None:
        graph, leaves = _from_leaves(results, recorded, fetch)
        key = (graph, tuple([leaf in variables for leaf in leaves]), ctx, is_np_shape())
        parting = _partings.get(key) or _partings.put(key, Parting(ctx, graph, key[1]))
        computed = iter(_parted.all(*map(fetch, leaves), parting=parting))
    return [None if x is None else next(computed) for x in found]


def _from_leaves(
    results: Sequence[Entry], recorded: Container[Node], fetch: _ValueOf
) -> tuple[Subgraph, list[Entry]]:
    """A graph of its own that repeats the recording too, and the entries that are its inputs."""
    nodes = topological(results)
    repeated = downstream(nodes, {x for x in nodes if holds(x.op, x.attrs, DECOMPOSITIONS)})
    leaves: dict[Entry, Entry] = {}
    mapped: dict[Entry, Value] = {}
    lost: set[Entry] = set()
    with Tracer(differentiable=True):
        for node in nodes:
            # Where an input has been overwritten, the recorded result must do.
            is_cut = node in recorded and node not in repeated and not lost.isdisjoint(node.inputs)
            if is_cut or not (node.op or is_constant(node.outputs[0])):
                outputs: Sequence[Value] = list(map(like, node.outputs))
                leaves.update(zip(cast(list[Entry], outputs), node.outputs, strict=True))
                lost.update(x for x in node.outputs if isinstance(fetch(x), tape.Changed))
            else:
                inputs = cast(list[Entry], [mapped.get(entry, entry) for entry in node.inputs])
                replay = tape.REPLAYS.get(node.op)
                outputs = replay(*inputs, **node.attrs) if replay else node.clone(inputs).outputs
            mapped.update(zip(node.outputs, outputs, strict=False))
    ends = cast(list[Entry], [mapped[entry] for entry in results])
    read = [node.outputs[0] for node in topological(ends) if node.outputs[0] in leaves]
    return Subgraph(read, ends), [leaves[entry] for entry in read]
