"""Modes that turn op calls into the nodes of a typed graph."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, cast

from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, DType, SameType
from graphlab.ir.graph import Entry, Node
from graphlab.ir.patterns import Build, Pattern, find_pattern, is_plain
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import TYPE_OF, Attrs, Mode, Value, as_values, attrs_key

if TYPE_CHECKING:
    from graphlab.ir.op import Op

_CALLS_BEFORE_COPYING = 2
"""Finding a pattern costs about as much as so many calls."""


class Tracer(Mode):
    """Builds primitives, by running the bodies of composites.

    While `differentiable`, a composite that has a gradient rule of its own stays one node.
    """

    def __init__(self, *, differentiable: bool) -> None:
        self.differentiable = differentiable
        self._calls: dict[Hashable, int] = {}
        self._patterns: dict[Hashable, Pattern | None] = {}

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Entry]:
        if op.body and not (self.differentiable and op.has_gradient_rule):
            return self.expanded(op, inputs, attrs, (op, attrs_key(attrs)))
        entries = cast("Sequence[Entry]", inputs)
        return Node(op, entries, attrs, types=op.infer(inputs, attrs), origin=self.origin).outputs

    def copy(self, node: Node, inputs: tuple[Entry, ...]) -> Sequence[Entry]:
        """The results of a call like the node's, on other inputs of the same types."""
        return node.clone(inputs, self.origin).outputs

    def expanded(
        self, op: Op, inputs: Sequence[Value], attrs: Attrs, key: Hashable
    ) -> Sequence[Entry]:
        """The results of a composite's body. `key` is what the call's node would have."""
        body = op.body
        assert body
        return self.built(op, attrs, key, inputs, lambda *x: as_values(body(*x, **attrs)))

    def built(
        self, op: Op, attrs: Attrs, kind: Hashable, operands: Sequence[Value], build: Build
    ) -> Sequence[Any]:
        """`build(*operands)`, which runs a rule of the op that its `kind` determines.

        Once a call has been repeated, its nodes are copied from a pattern.
        """
        key = (kind, is_np_shape(), *map(TYPE_OF, operands))
        if (pattern := self._patterns.get(key)) is None:
            calls = self._calls[key] = self._calls.get(key, 0) + 1
            if calls == _CALLS_BEFORE_COPYING + 1 and op.is_builtin and is_plain(attrs):
                pattern = self._patterns[key] = self._pattern(build, operands)
        if pattern and len(set(operands)) == len(operands):
            return pattern.copied(operands, self.copy)
        return build(*operands)

    def _pattern(self, build: Build, operands: Sequence[Value]) -> Pattern | None:
        return find_pattern(build, operands, self)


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
