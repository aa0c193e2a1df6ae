"""Modes that turn op calls into the nodes of a typed graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, DType, SameType
from graphlab.ir.graph import Entry, Node
from graphlab.ir.solver import Solver
from graphlab.ir.value import Attrs, Mode, Value, as_values

if TYPE_CHECKING:
    from graphlab.ir.op import Op


class Tracer(Mode):
    """Builds primitives, by running the bodies of composites.

    While `differentiable`, a composite that has a gradient rule of its own stays one node.
    """

    def __init__(self, *, differentiable: bool) -> None:
        self.differentiable = differentiable

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        if op.body and not (self.differentiable and op.has_gradient_rule):
            return cast("Sequence[Entry]", as_values(op.body(*inputs, **attrs)))
        entries = cast("Sequence[Entry]", inputs)
        return Node(op, entries, attrs, types=op.infer(inputs, attrs), origin=self.origin).outputs


class _Typed(Value):
    """A value of which only the type is known."""

    __slots__ = ()

    def __init__(self, shape: Shape, dtype: DType) -> None:
        self.shape, self.dtype = shape, dtype


class _ShapeTracer(Mode):
    """Hands the equations of every op that is called to one solver."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        shapes = op.FInferShape(self.solver, [value.shape for value in inputs], attrs)
        dtypes = op.FInferType([value.dtype for value in inputs], attrs)
        return list(map(_Typed, shapes, dtypes))


def shapes_from_body(op: Op, solver: Solver, *shapes: Shape, **attrs: Any) -> list[Shape]:
    """The shape rule of a composite that declares none."""
    assert op.body
    # Shapes are inferred without dtypes, so any that the op takes will do.
    dtype = op.type_rule.allowed[0] if isinstance(op.type_rule, SameType) else FLOAT32
    inputs = [_Typed(shape, dtype) for shape in shapes]
    with _ShapeTracer(solver):
        return [result.shape for result in as_values(op.body(*inputs, **attrs))]
