"""Squares of lengths, spelled so that their derivatives are right where the length is 0.

A length r = |x| has a kink at 0 and its square has none, which the chain rule cannot see. So
`backpropagate` differentiates an equal expression instead. Let f and g scale r and move its
elements alike, and let u be a constant of the size of r, which keeps everything in range. Then

    f(r) g(r) = f(u) g(r**2 / u),   and r**2 / u is a sum of squares of x.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import cast

from graphlab._tuples import NamedTuple
from graphlab.context import Buffer
from graphlab.ir.compute import Tensor
from graphlab.ir.declare import elementwise
from graphlab.ir.dtypes import INEXACT
from graphlab.ir.graph import Entry, Node, topological
from graphlab.ir.lowering import View
from graphlab.ir.reverse import SMOOTHINGS, StandIns
from graphlab.ir.samples import positive, sample
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value, attrs_key
from graphlab.ops.control import gradients
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.index import gather
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.binary import divide, hypot, multiply, power
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import floor
from graphlab.ops.reduce.totals import reduce_sum

_ValueOf = Callable[[Entry], Value]

_LENGTHS = {
    unary.absolute.name,
    hypot.broadcast.name,
    hypot.with_scalar.name,
    "_gl_length",
    "_gl_p_norm",
}
_SCALINGS = {
    *(unary.copy, unary.negative, unary.cast, unary.cast_like),
    *(multiply.with_scalar, multiply.broadcast, divide.with_scalar, divide.broadcast),
}


@elementwise("_gl_square_over", dtypes=INEXACT, samples=[sample((2, 3), positive((2, 1)))])
def _square_over(data: Buffer, unit: Buffer) -> Buffer:
    """data**2 / unit, without forming the square, which may be out of range."""
    return data * (data / unit)


_square_over.gradient("data")(lambda grad, out, data, unit: grad * ((data / unit).conj() * 2))
_square_over.gradient("unit")(lambda grad, out, data, unit: -grad * (out / unit).conj())


class _Multiple(NamedTuple):
    """A value of which each element is a multiple of one element of a length."""

    route: int
    """Equal for two values whose elements come from the same places of the same length."""
    position: int | None
    """The input of its node that leads to the length; None for the length itself."""


class _Squares:
    """Follows the lengths through a graph, and through the stand-ins that it adds."""

    def __init__(self, active: set[Entry], wanted: set[Entry], value_of: _ValueOf) -> None:
        self._active, self._wanted, self._value_of = set(active), wanted, value_of
        self._routes: dict[Hashable, int] = {}
        self._multiples: dict[Entry, _Multiple] = {}
        self._factors: dict[Entry, tuple[Value, Value]] = {}

    def follow(self, node: Node) -> None:
        """Note whether the node's result is a multiple of a length."""
        op, out = node.op, node.outputs[0]
        if op is None or self._active.isdisjoint(node.inputs) or out.dtype.kind not in "fc":
            return
        self._active.add(out)
        if out in self._wanted:  # a stand-in would take its cotangent past it
            return
        position = int(op is multiply.broadcast and node.inputs[0] not in self._multiples)
        source = self._multiples.get(node.inputs[position])
        if op.name in _LENGTHS and node.attrs.get("p", 2) == 2:
            self._multiples[out] = _Multiple(self._route(node, *node.inputs), None)
        elif source and op in _SCALINGS:
            self._multiples[out] = _Multiple(source.route, position)
        elif source and (op is gather.gather or isinstance(op.lowering, View)):
            route = self._route(node, source.route, node.inputs[0].shape, *node.inputs[1:])
            self._multiples[out] = _Multiple(route, 0)

    def _route(self, node: Node, *operands: Hashable) -> int:
        key = (node.op, attrs_key(node.attrs), operands)
        return self._routes.setdefault(key, len(self._routes))

    def stand_in(self, node: Node) -> Value | None:
        """A smooth expression for the node's result, if that is a power of a length."""
        if not node.inputs or not (multiple := self._multiples.get(a := node.inputs[0])):
            return None
        op, b = node.op, node.inputs[-1]
        if op is unary.square:
            return self._product(a, a)
        if op is _square_over:
            return self._split(a)[0] / b * self._split(a)[1]
        if op is multiply.broadcast and b in self._multiples:
            return self._product(a, b) if self._multiples[b].route == multiple.route else None
        if op is power.with_scalar:
            return self._fixed_power(a, node.attrs["scalar"])
        if op is not power.broadcast or b.dtype.kind != "f":
            return None
        exponent = self._number(b)
        return self._power(a, b) if exponent is None else self._fixed_power(a, exponent)

    def _number(self, entry: Entry) -> object:
        """The entry's value, if it is one number that no derivative can vary."""
        if entry.node.op is scalar_like:
            return entry.node.attrs["value"]
        value = None if entry.node.op or entry.shape else self._value_of(entry)
        return value.data.item() if isinstance(value, Tensor) and not value.history else None

    def _fixed_power(self, a: Entry, exponent: object) -> Value | None:
        if not isinstance(exponent, int | float) or not exponent >= 2:
            return None
        if exponent % 2:  # it is flat at 0, as far as it has derivatives
            return mask(a.not_equal(0), a) ** exponent
        return self._product(a, a) if exponent == 2 else self._product(a, a) ** (exponent // 2)

    def _power(self, a: Entry, exponent: Value) -> Value:
        """`_fixed_power` for an exponent that is known only when the graph runs."""
        smooth, half = a.equal(0) & (exponent >= 2), floor(exponent / 2)
        even = smooth & exponent.equal(half * 2)
        of_square = mask(even, self._product(a, a)) ** mask(even, half)
        return where(even, of_square, mask(~smooth, a) ** exponent)

    def _product(self, a: Entry, b: Entry) -> Value:
        return self._split(a)[0] * self._split(b)[1]

    def _split(self, entry: Entry) -> tuple[Value, Value]:
        """For the multiple f(r), the values f(u) and f(r**2 / u)."""
        path, step = [], entry
        while step not in self._factors:
            position = self._multiples[step].position
            if position is None:
                self._factors[step] = _split_length(step.node)
            else:
                path.append((step, position))
                step = step.node.inputs[position]
        for step, position in reversed(path):
            node = step.node
            assert node.op
            before = node.inputs[:position]
            source = node.inputs[position]
            after = node.inputs[position + 1 :]
            unit, rest = (node.op(*before, x, *after, **node.attrs) for x in self._factors[source])
            self._factors[step] = unit, rest
        return self._factors[entry]


def _split_length(node: Node) -> tuple[Value, Value]:
    """u and r**2 / u, for the length r that the node gives."""
    # The rule of abs does not read its result, so eager code may have overwritten that.
    r = unary.absolute(*node.inputs) if node.op is unary.absolute else node.outputs[0]
    unit = gradients.block_grad(where((r > 0) & (r < math.inf), r, scalar_like(r, value=1)))
    legs: list[Value] = list(node.inputs)
    if node.op is hypot.with_scalar:
        legs.append(scalar_like(r, value=node.attrs["scalar"]))
    parts = [part for x in legs for part in ((x.real, x.imag) if x.dtype.kind == "c" else (x,))]
    first, *others = (_square_over(part, unit) for part in parts)
    total = sum(others, first)
    return unit, reduce_sum(total, axes=node.attrs["axes"]) if "axes" in node.attrs else total


def _stand_ins(
    nodes: Sequence[Node], active: set[Entry], wanted: set[Entry], value_of: _ValueOf
) -> StandIns:
    if not any(node.op and node.op.name in _LENGTHS for node in nodes):
        return {}
    squares, found = _Squares(active, wanted, value_of), StandIns()
    known, pending = set(nodes), list(reversed(nodes))
    with Tracer(differentiable=True) as tracer:
        while pending:
            node = pending.pop()
            tracer.origin = node.origin
            squares.follow(node)
            if (stand_in := squares.stand_in(node)) is not None:
                found[node] = cast(Entry, stand_in)
                added = topological([found[node]], beyond=known)
                known.update(added)
                pending += reversed(added)
    return found


SMOOTHINGS.append(_stand_ins)
