"""A `CustomOpProp`, read as the rules of an op."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from graphlab.ir import dims
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import DType, as_dtype
from graphlab.ir.params import REQUIRED, Param, reader_for
from graphlab.ir.shape_mode import read_unknowns
from graphlab.ir.solver import Solver, Undecided
from graphlab.ir.value import Attrs
from graphlab.ndarray.custom.classes import PROPS, CustomOpProp

_SHAPE = Param("each shape from infer_shape", Shape, REQUIRED, reader_for(Shape))


@dataclass(frozen=True)
class OpType:
    """The parameter `op_type`. It holds the class, so no cache confuses two of one name."""

    name: str
    prop: type[CustomOpProp]

    def __str__(self) -> str:
        return self.name


def read_attrs(given: Attrs) -> dict[str, Any]:
    """`op_type` looked up, and every other parameter as a string."""
    op_type = given.get("op_type")
    if not isinstance(op_type, OpType):
        if not isinstance(op_type, str) or op_type not in PROPS:
            known = ", ".join(repr(name) for name in PROPS if name[:1] != "_") or "none"
            raise ArgumentError(
                f"op_type must be a name given to mx.operator.register ({known}), not {op_type!r}"
            )
        op_type = OpType(op_type, PROPS[op_type])
    return {key: str(value) for key, value in given.items()} | {"op_type": op_type}


class Declaration:
    """The inputs are the arguments and then the auxiliary states."""

    def __init__(self, op_type: OpType, keywords: dict[str, str]) -> None:
        try:
            inspect.signature(op_type.prop).bind(**keywords)
        except TypeError as error:
            raise ArgumentTypeError(f"{op_type.prop.__name__}: {error}") from None
        self.prop: CustomOpProp = op_type.prop(**keywords)  # type: ignore[arg-type]
        self.arguments = tuple(self.prop.list_arguments())
        self.auxiliary = tuple(self.prop.list_auxiliary_states())
        self.inputs, self.outputs = self.arguments + self.auxiliary, tuple(self.prop.list_outputs())

    def input_shapes(self, shapes: Sequence[Shape | None]) -> list[Shape | None]:
        """What follows for the inputs, while some have no known rank."""
        try:
            inferred = [read_unknowns(shape) for shape in self._infer_shape(shapes)[0]]
        except Undecided:
            return [None] * len(shapes)
        return [None if shape is None or None in shape else shape for shape in inferred]  # type: ignore[misc]

    def output_shapes(self, solver: Solver, shapes: Sequence[Shape]) -> list[Shape]:
        inputs, outputs = self._infer_shape(shapes)
        for name, actual, stated in zip(self.inputs, shapes, inputs, strict=True):
            if stated or not actual:
                if len(stated) == len(actual):  # 0 and -1 leave a size open
                    pairs = zip(stated, actual, strict=True)
                    stated = tuple(size if s in (0, -1) else s for s, size in pairs)
                solver.equal_shapes(actual, stated, f"{name} must match what infer_shape says")
        return outputs

    def output_dtypes(self, dtypes: Sequence[DType]) -> list[DType]:
        result = self.prop.infer_type([dtype.type for dtype in dtypes[: len(self.arguments)]])
        inputs, outputs = self._read("infer_type", result, as_dtype, DTypeError)
        for name, actual, stated in zip(self.inputs, dtypes, inputs, strict=True):
            if actual != stated:
                raise DTypeError(f"{name} is {actual}, but infer_type says {stated}")
        return outputs

    def _infer_shape(self, shapes: Sequence[Shape | None]) -> tuple[list[Shape], list[Shape]]:
        given = shapes[: len(self.arguments)]
        try:
            result = self.prop.infer_shape([list(shape or ()) for shape in given])
        except Exception as error:
            # Code written for MXNet expects numbers, and the shape of the first argument.
            if dims.names_in(tuple(given)) or (given and given[0] is None):
                raise Undecided(f"infer_shape needs more sizes: {error}") from error
            raise
        return self._read("infer_shape", result, _SHAPE.read, ShapeError)

    def _read(
        self, method: str, result: Any, read: Callable[[Any], Any], error: type[Exception]
    ) -> tuple[list[Any], list[Any]]:
        """The answers for the inputs, and those for the outputs."""
        counts = [len(self.arguments), len(self.outputs), len(self.auxiliary)]
        try:
            parts = [list(part) for part in (*result, ())[: max(len(result), 3)]]
        except TypeError:
            parts = []
        if list(map(len, parts)) != counts:
            raise error(
                f"{type(self.prop).__name__}.{method} must return lists for the {counts[0]} "
                f"arguments, {counts[1]} outputs and {counts[2]} auxiliary states, not {result!r}"
            )
        return list(map(read, parts[0] + parts[2])), list(map(read, parts[1]))


def declaration_for(attrs: Attrs) -> Declaration:
    """The one declaration for these parameters."""
    return _declaration(tuple(sorted(attrs.items())))


@functools.lru_cache(maxsize=1024)
def _declaration(items: tuple[tuple[str, Any], ...]) -> Declaration:
    keywords = dict(items)
    return Declaration(keywords.pop("op_type"), keywords)
