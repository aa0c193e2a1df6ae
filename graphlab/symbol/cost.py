"""What a graph costs, as formulas in its named sizes."""

from __future__ import annotations

import bisect
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphlab.context import cpu
from graphlab.errors import ArgumentError, MXNetError, ShapeError
from graphlab.executor.compile import forward_job, with_backward
from graphlab.executor.footprint import TYPICAL_SIZE, peak_bytes
from graphlab.ir import dims
from graphlab.ir.compute import Req
from graphlab.ir.dims import Dim
from graphlab.ir.dtypes import as_dtype, is_inexact
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, Node, bulk_allocation, named_inputs, topological
from graphlab.ops.control.outline import outlines
from graphlab.passes.expand import Effects, expand
from graphlab.passes.infer import ShapeInference, TypeInference
from graphlab.passes.simplify import simplify
from graphlab.symbol.arguments import by_name, list_variables, read_size, shapes_and_sizes
from graphlab.symbol.binding import read_bytes, read_reqs

_TOTALS = ("parameters", "flops", "peak_bytes", "total_bytes")
_WEIGHT = re.compile(r"(.*_)?(weight|bias|gamma|beta)", re.DOTALL)
_DATA = re.compile(r"data|(.*_)?label", re.DOTALL)


@dataclass(frozen=True)
class Cost:
    """Each figure is an int, or a `Dim` if it depends on a named size."""

    parameters: Any
    """The elements of the arguments that are not data. A shared weight counts once."""
    flops: Any
    """The floating-point operations. A multiplication and an addition are two."""
    peak_bytes: Any
    """The peak of the intermediates and workspaces: a memory plan's `lower_bound_bytes`."""
    total_bytes: Any
    """`peak_bytes`, with the arguments, auxiliary states, outputs and gradient arrays."""
    node_flops: Mapping[str, Any] = field(repr=False)
    """`flops` by the name of the node, which includes its gradient."""

    @property
    def names(self) -> list[str]:
        """The sizes that the figures depend on."""
        return sorted(dims.names_in(tuple(getattr(self, name) for name in _TOTALS)))

    def evaluate(self, /, **sizes: int) -> Cost:
        """The cost with values for some or all of the named sizes."""
        values = {name: read_size(name, size) for name, size in sizes.items()}
        totals = [_whole(dims.substitute(getattr(self, name), values)) for name in _TOTALS]
        nodes = {n: _whole(dims.substitute(flops, values)) for n, flops in self.node_flops.items()}
        return Cost(**dict(zip(_TOTALS, totals, strict=True)), node_flops=nodes)

    def largest(self, name: str, memory: int | str, /, **sizes: int) -> int:
        """The largest value of a size for which `total_bytes` fits in `memory`; 0 if none does.

        `memory` is a number of bytes, or text such as "8GiB". `sizes` fixes the other names.
        """
        limit, total = read_bytes(memory), self.evaluate(**sizes).total_bytes
        if name not in dims.names_in(total):
            raise ArgumentError(f"the memory does not depend on a size called {name!r}")
        if others := sorted(total.names - {name}):
            raise ArgumentError(f"the largest {name} depends on {', '.join(others)}: give a value")
        return bisect.bisect(range(1, 2**62), limit, key=lambda n: total.evaluate(**{name: n}))


def infer_shapes(label: str, outputs: Sequence[Entry], given: Mapping[str, Any]) -> ShapeInference:
    """The shapes that follow from those `given` for variables, and from values for named sizes."""
    with bulk_allocation():
        return ShapeInference(outputs, *shapes_and_sizes(label, topological(outputs), given))


def unknown_variables(shapes: ShapeInference) -> list[str]:
    """The variables whose shapes are not formulas in the user's names."""
    known = {n: shapes.known_shape(shapes.variable(n)) for n in shapes.variables}
    return [name for name, shape in known.items() if shape is None or None in shape]


def find_parameters(outputs: Sequence[Entry], shapes: ShapeInference) -> list[str]:
    """The arguments that are not data. A graph does not say which those are, so this guesses."""
    uses = [(entry.node.name, role) for entry, role in _uses(shapes.nodes) if not entry.node.op]
    weights = {name for name, role in uses if role == "weight"}
    data = {name for name, role in uses if role == "data"} | {
        node.name
        for node in shapes.nodes
        if not node.op and (node.name in shapes.given or dims.names_in(node.attrs.get("shape")))
    }
    return [
        name
        for name in list_variables(outputs)[0]
        if name in weights or _WEIGHT.fullmatch(name) or not (name in data or _DATA.fullmatch(name))
    ]


def _uses(nodes: Sequence[Node]) -> Iterator[tuple[Entry, str]]:
    """The values that are used as a "weight" or as "data", here or in the body of a loop."""
    for node in nodes:
        for body, operands, _, _, num_data, _ in outlines(node):
            outside = {e: node.inputs[i] for e, i in zip(body.inputs, operands, strict=True)}
            yield from ((entry, "data") for entry in node.inputs[:num_data])
            yield from ((outside[e], use) for e, use in _uses(body.nodes) if e in outside)
        if node.op and not node.op.signature.variadic:
            roles = dict(named_inputs(node))
            for role, entry in roles.items():
                if _WEIGHT.fullmatch(role):
                    yield entry, "weight"
                elif role == "label" or "weight" in roles or role in node.op.signature.auxiliary:
                    yield entry, "data"


def cost_of(
    outputs: Sequence[Entry],
    shapes: ShapeInference,
    *,
    is_train: bool,
    grad_req: Any = None,
    type_dict: Mapping[str, Any] | None = None,
) -> Cost:
    """See `Symbol.cost`."""
    if unknown := unknown_variables(shapes):
        raise ShapeError(f"cost needs the shape of {', '.join(map(repr, unknown[:20]))}")
    arguments, _ = list_variables(outputs)
    parameters = find_parameters(outputs, shapes)
    if grad_req is None:
        reqs = dict.fromkeys(parameters or arguments, Req.kWriteTo)
    else:
        reqs = {n: r for n, r in read_reqs(arguments, grad_req).items() if r is not Req.kNullOp}
        parameters = parameters if isinstance(grad_req, str) else list(reqs)
    given = by_name("type_dict", [*shapes.variables], type_dict or {})
    dtypes = TypeInference(outputs, {n: as_dtype(t) for n, t in given.items()}, default=True)

    with _typical_sizes(), bulk_allocation():
        effects = Effects(is_train)
        typed = expand(outputs, shapes, dtypes, concrete=False, effects=effects)
        variables = {n: typed[shapes.variable(n)] for n in shapes.variables}
        results = [typed[entry] for entry in outputs]
        wanted = {n: variables[n] for n in reqs if is_train and is_inexact(variables[n].dtype)}
        forward = [*results, *effects.updates.values()]
        job = with_backward(
            forward_job(cpu(), [], forward),
            results if wanted else [],
            {variable: reqs[name] for name, variable in wanted.items()},
        )
        peak, found = peak_bytes(job.forward, job.backward), [s.entry for s in job.backward]
        flops: dict[str, Any] = defaultdict(int)
        for node in topological(simplify([*forward, *found], for_fusion=False)):
            if node.op:
                flops[node.origin.name] += count_flops(node)
    arrays = [*variables.values(), *results, *job.heads, *wanted.values()]
    return Cost(
        parameters=sum(variables[name].size for name in parameters),
        flops=_whole(sum(flops.values())),
        peak_bytes=peak,
        total_bytes=peak + sum(entry.nbytes for entry in arrays),
        node_flops={name: _whole(count) for name, count in flops.items()},
    )


@contextlib.contextmanager
def _typical_sizes() -> Iterator[None]:
    try:
        with dims.assuming(TYPICAL_SIZE):
            yield
    except TypeError as error:
        if isinstance(error, MXNetError) or "Dim" not in str(error):
            raise
        raise ShapeError(f"cost: an op here needs numbers for its sizes ({error})") from error


def _whole(count: Any) -> Any:
    return count if isinstance(count, Dim) else round(count)
