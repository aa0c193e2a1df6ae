"""The copy of a graph that parting runs near a tie: in double precision, and open to nudges."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import cast

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.errors import DTypeError
from graphlab.ir import dims
from graphlab.ir.dtypes import FLOAT64, DType, is_inexact
from graphlab.ir.graph import Entry, Node, constant, is_control, topological, typed_variable
from graphlab.ir.lowering import Pointwise
from graphlab.ir.op import Op
from graphlab.ir.registry import OPS
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, TensorType, Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg.eigh import syevd
from graphlab.ops.linalg.ties.fractions import limits, peak, typed_like
from graphlab.ops.linalg.ties.gaps import crowding, spectrum_of, yardstick
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.logic import where
from graphlab.ops.random.draws import draw
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.passes.tallies import CROWDING, Tally, downstream, holds

_STEPS = {OPS[name] for name in ("sign", "floor", "ceil", "rint", "trunc")}
_CAUTIOUS = "crowding by the yardstick"


class Probe(NamedTuple):
    """`graph` maps the inputs, two nudges and a floor to the outputs, two crowdings and choices.

    Each nudge moves the operand of every decomposition along a fixed direction, in proportion to
    its norm plus the floor. The crowdings are by the largest value and by its `yardstick`. A choice
    is the sum of what one comparison or rounding has given, so it changes at a corner of the loss.
    """

    graph: Subgraph
    leading: list[bool]
    """For each input, whether it leads to a fraction's decomposition. Then its type is wide."""
    precision: float
    """That of the narrowest op that could not be widened."""
    is_pure: bool
    """Whether it runs none of the user's Python, which might give something else each time."""


def widened(dtype: DType) -> DType:
    return np.result_type(dtype, FLOAT64) if is_inexact(dtype) else dtype


def _wide(x: Value) -> Value:
    return x.astype(widened(x.dtype))


def make_probe(graph: Subgraph) -> Probe:
    graph = _expanded(graph, graph.inputs)
    holders = [node for node in graph.nodes if holds(node.op, node.attrs, {limits})]
    before = set(topological(x for n in holders for x in n.inputs[: 1 if n.op is limits else None]))
    leading = [x.node in before and is_inexact(x.dtype) for x in graph.inputs]
    inputs = [
        typed_variable("input", TensorType(x.shape, widened(x.dtype))) if leads else x
        for x, leads in zip(graph.inputs, leading, strict=True)
    ]
    nudges = [typed_variable("nudge", TensorType((), FLOAT64)) for _ in range(3)]
    tally = _Widening(nudges, set(graph.nodes) - downstream(graph.nodes, before))
    outputs = tally.walk(graph.outputs, dict(zip(graph.inputs, inputs, strict=True)))
    with Tracer(differentiable=True):
        totals = tally.totals()
        found = [totals.pop(key, nudges[0] * 0) for key in (CROWDING, _CAUTIOUS)]
        found += totals.values()
    graph = Subgraph(inputs + nudges, outputs + cast(list[Entry], found))
    return Probe(graph, leading, tally.precision, tally.is_pure)


class _Expanding(Tracer):
    """Composites expand at the user's dtypes, on which their thresholds and draws depend."""

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        self.differentiable = op in (limits, draw) or any(dims.names_in(x.shape) for x in inputs)
        return super().apply(op, inputs, attrs)


def _expanded(body: Subgraph, inputs: Sequence[Entry]) -> Subgraph:
    with _Expanding(differentiable=False):
        return Subgraph(inputs, cast(list[Entry], body(*inputs)))


class _Widening(Tally):
    def __init__(self, nudges: Sequence[Value], untouched: set[Node]) -> None:
        super().__init__(nudges)
        self._untouched = untouched
        self.precision, self.is_pure = float(np.finfo(FLOAT64).eps), True

    def open(self, body: Subgraph, inputs: Sequence[Entry]) -> Subgraph:
        return _expanded(body, inputs)

    def step(self, node: Node, inputs: list[Entry]) -> Sequence[Value]:
        if node in self._untouched:
            return node.outputs
        if node.op is None:
            return list(map(_wide, node.outputs))
        operands = cast(list[Entry], list(map(_wide, inputs)))
        if is_control(node):
            return self.through(node, operands)
        if node.op in DECOMPOSITIONS:
            operands = [self._nudged(*operands, is_hermitian=node.op is syevd)]
        results = list(map(_wide, self._call(node, operands)))
        if node.op is limits:
            s, at_zero = operands[0], spectrum_of(node)[1]
            largest = peak(s, axes=(-1,))
            for key, size in [(CROWDING, largest), (_CAUTIOUS, yardstick(largest))]:
                self.terms.append((key, crowding(s, size, at_zero=at_zero)))
        elif _is_choice(node):
            chosen = results[0].real.astype(FLOAT64)
            self.terms.append(
                (node, reduce_sum(chosen, axes=tuple(range(chosen.ndim))).reshape(()))
            )
        return results

    def _call(self, node: Node, operands: Sequence[Value]) -> Sequence[Value]:
        """The node on wide operands. Constants and draws keep their values, and so their types."""
        op = cast(Op, node.op)
        self.is_pure &= not op.effects.stateful
        if operands and op is not draw:
            attrs = {k: widened(x) if isinstance(x, np.dtype) else x for k, x in node.attrs.items()}
            with contextlib.suppress(DTypeError):
                if not _runs_python(node):
                    return op.all(*operands, **attrs)
            units = [float(np.finfo(y.dtype).eps) for y in node.outputs if is_inexact(y.dtype)]
            self.precision = max([self.precision, *units])
        narrow = [x.astype(old.dtype) for x, old in zip(operands, node.inputs, strict=True)]
        return op.all(*narrow, **node.attrs)

    def _nudged(self, A: Value, *, is_hermitian: bool) -> Entry:
        """The move depends on A alone, so that a loop's gradient repeats the same decomposition."""
        if not A.size:
            return cast(Entry, A)
        *nudges, floor = self.shared
        largest, one = peak(A, axes=(-2, -1)), scalar_like(floor, value=1)
        scaled = unary.absolute(A) / largest
        norm = largest * unary.sqrt(reduce_sum(scaled * scaled, axes=(A.ndim - 2, A.ndim - 1)))
        size = where(largest > 0, norm + floor, one)  # unlike the largest entry, a norm is smooth
        # The second is out of proportion, so that decompositions which belong together disagree.
        sizes = size, size * (unary.sin(unary.log(size) * 2) * 0.3 + 0.7)
        for seed, (nudge, size) in enumerate(zip(nudges, sizes, strict=True)):
            E = np.random.default_rng(seed).normal(size=(*cast(Entry, A).sizes[-2:], 2)) @ [1, 1j]
            E = E + E.conj().T if is_hermitian else E
            E = E if A.dtype.kind == "c" else E.real
            A = A + constant(E / np.linalg.norm(E)) * typed_like(size * nudge, A)
        return cast(Entry, A)


def _runs_python(node: Node) -> bool:
    """Whether it is the user's code, which has a state or takes the handle of one."""
    makers = [node, *(x.node for x in node.inputs if not is_inexact(x.dtype))]
    return any(maker.op and maker.op.effects.stateful for maker in makers)


def _is_choice(node: Node) -> bool:
    assert node.op
    rounds = not is_inexact(node.outputs[0].dtype) and isinstance(node.op.lowering, Pointwise)
    return (rounds or node.op in _STEPS) and any(is_inexact(x.dtype) for x in node.inputs)
