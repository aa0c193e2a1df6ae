"""What the ops that hold subgraphs share: typing a body, running it op by op, and its gradient."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from graphlab.context import Buffer, Context, allocate
from graphlab.errors import ArgumentError
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.dims import Size
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, typed_variable
from graphlab.ir.reverse import backpropagate
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value, current_mode
from graphlab.ops.creation.filled import zeros_like

_T = TypeVar("_T")


def split(items: Sequence[_T], *counts: int) -> list[list[_T]]:
    """Consecutive parts of the given lengths, and then the rest."""
    if min(counts) < 0 or sum(counts) > len(items):
        raise ArgumentError(f"the counts {counts} do not fit a loop's {len(items)} values")
    parts, start = [], 0
    for count in (*counts, len(items)):
        parts.append(list(items[start : start + count]))
        start += count
    return parts


def check_count(operands: Sequence[Any], body: Subgraph) -> None:
    if len(operands) != len(body.inputs):
        raise ArgumentError(f"the body takes {len(body.inputs)} values, not {len(operands)}")


def numbered(count: int, body: Subgraph) -> list[str]:
    if not 0 < count <= len(body.inputs) + len(body.outputs):
        raise ArgumentError(f"an op with this body cannot have {count} outputs")
    return [f"output{i}" for i in range(count)] if count > 1 else ["output"]


def row_of(value: Value) -> Entry:
    """A new variable with the type of one step of `value`."""
    return typed_variable("row", TensorType(value.shape[1:], value.dtype))


def like(value: Value) -> Entry:
    """A new variable with the type of `value`."""
    return typed_variable("value", TensorType(value.shape, value.dtype))


def turn_inputs(operands: Sequence[Value], num_data: int) -> list[Entry]:
    """New variables for one turn of a loop: a row of each datum, and the other operands whole."""
    return [*map(row_of, operands[:num_data]), *map(like, operands[num_data:])]


def inner_tracer() -> Tracer:
    """One whose own nodes belong to the user's node that is being worked on."""
    tracer = Tracer(differentiable=True)
    if mode := current_mode.get():
        tracer.origin = mode.origin
    return tracer


def traced(function: Callable[..., Sequence[Value]], inputs: Sequence[Entry]) -> Subgraph:
    """The typed graph of a function of values, which may be another subgraph."""
    with inner_tracer():
        return Subgraph(inputs, cast(list[Entry], function(*inputs)))


def in_primitives(body: Subgraph, inputs: Sequence[Entry]) -> Subgraph:
    """The typed body with every composite expanded, which is not to be differentiated."""
    with Tracer(differentiable=False):
        return Subgraph(inputs, cast(list[Entry], body(*inputs)))


def flops_of(body: Subgraph, inputs: Sequence[Entry]) -> Any:
    return sum(map(count_flops, in_primitives(body, inputs).nodes))


def pulled_back(
    bodies: Sequence[Subgraph], operands: Sequence[Value], grad: Any, needed: Sequence[bool]
) -> tuple[list[Subgraph], list[Value], list[int]]:
    """The gradients of bodies of one signature, again of one signature.

    Also gives their operands, and the positions of the `operands` whose cotangents they return.
    """
    grads = grad if isinstance(grad, tuple) else (grad,)
    given = {index: g for index, g in enumerate(grads) if g is not None}
    inputs, heads = list(map(like, operands)), {i: like(g) for i, g in given.items()}
    wanted = [position for position, need in enumerate(needed) if need]
    found = []
    with inner_tracer():
        for body in bodies:
            outputs = cast(list[Entry], body(*inputs))
            seeds = [(outputs[index], head) for index, head in heads.items()]
            cotangents = backpropagate(seeds, [inputs[position] for position in wanted])
            found.append({i: g for i, g in zip(wanted, cotangents, strict=True) if g is not None})
        reached = sorted(set().union(*found))
        results = [[x[i] if i in x else zeros_like(inputs[i]) for i in reached] for x in found]
    graphs = [Subgraph([*inputs, *heads.values()], cast(list[Entry], x)) for x in results]
    return graphs, [*operands, *given.values()], reached


class Routine(NamedTuple):
    """A typed body. Its last `num_sums` outputs are added to their buffers."""

    graph: Subgraph
    num_sums: int = 0
    turns: Size = 1
    """About how often one run of its op calls it."""
    num_rows: int = 0
    """The first inputs, which are filled anew for each turn."""


class Body:
    """A routine with a buffer for each input and output. This one runs op by op."""

    def __init__(self, routine: Routine, ctx: Context) -> None:
        self.routine, self.ctx, graph = routine, ctx, routine.graph
        self.inputs, self.outputs = (
            [allocate(ctx, entry.sizes, entry.dtype) for entry in entries]
            for entries in (graph.inputs, graph.outputs)
        )

    def run(self, operands: Sequence[Buffer]) -> None:
        """Run on the inputs and then the outputs, which need not be its own."""
        inputs, outputs = split(operands, len(self.inputs))
        with Eager(self.ctx):
            results = [cast(Tensor, y).data for y in self.routine.graph(*map(Tensor, inputs))]
        written = len(outputs) - self.routine.num_sums
        for position, (out, result) in enumerate(zip(outputs, results, strict=True)):
            out[...] = result if position < written else out + result
