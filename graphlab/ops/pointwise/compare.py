"""MXNet's classic comparisons, which give 0 or 1 in the dtype of their operands."""

import dataclasses
from typing import Any

import numpy as np

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, BOOL, REALS, DType, Promoting, common_dtype
from graphlab.ir.params import Scalar
from graphlab.ir.samples import integer, nonzero, sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import number
from graphlab.ops.pointwise import logic
from graphlab.ops.pointwise.binary import Family, binary
from graphlab.ops.pointwise.unary import unary


def _untruncated(value: Scalar, dtype: DType) -> Any:
    """An integer is not equal to 1.5, nor an int8 to 257."""
    element = number(value, dtype)
    return element if dtype.kind in "fc" or element.item() == value else np.array(value, float)[()]


def _family(name: str, meaning: str, test: Any, dtypes: Any) -> Family:
    camel = name.title()
    return binary(
        f"broadcast_{name} _{name}|_{camel} _{name}_scalar|_{camel.replace('_', '')}Scalar",
        f"1 if {meaning}, else 0",
        lambda a, b: test(a, b).astype(a.dtype),
        None,
        dtypes=dtypes,
        read=_untruncated,
    )


_ORDERED = (*REALS, BOOL)
FAMILIES = {
    name: _family(name, meaning, test, dtypes)
    for name, meaning, test, dtypes in [
        ("equal", "a == b", np.equal, ALL_TYPES),
        ("not_equal", "a != b", np.not_equal, ALL_TYPES),
        ("lesser", "a < b", np.less, _ORDERED),
        ("greater", "a > b", np.greater, _ORDERED),
        ("lesser_equal", "a <= b", np.less_equal, _ORDERED),
        ("greater_equal", "a >= b", np.greater_equal, _ORDERED),
        ("logical_and", "neither a nor b is 0", lambda a, b: (a != 0) & (b != 0), _ORDERED),
        ("logical_or", "a or b is not 0", lambda a, b: (a != 0) | (b != 0), _ORDERED),
        ("logical_xor", "just one of a and b is 0", lambda a, b: (a != 0) ^ (b != 0), _ORDERED),
    ]
}
for _pair in [("lesser", "greater"), ("lesser_equal", "greater_equal")]:
    for _name, _mirror in (_pair, _pair[::-1]):
        _reflected = FAMILIES[_mirror].with_scalar
        FAMILIES[_name] = dataclasses.replace(FAMILIES[_name], after_scalar=_reflected)


@composite(
    "where",
    dtypes=Promoting(lambda condition, x, y: common_dtype([x, y])),
    samples=[sample(integer(0, 2, shape), (2, 3), (2, 3)) for shape in [(2, 3), (2,)]],
)
def where(condition: Value, x: Value, y: Value) -> Value:
    """`x` where `condition` is not 0, else `y`. A vector as the condition chooses whole rows."""
    chosen = condition.astype(BOOL).reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return logic.where(chosen, x, y)


@where.shape
def _where_shape(solver: Solver, condition: Shape, x: Shape, y: Shape) -> Shape:
    solver.equal_shapes(x, y, "the shapes of x and y must match")
    if len(condition) not in (min(len(x), 1), len(x)):
        raise ShapeError("the condition must be a vector or have the rank of x")
    solver.equal_shapes(condition, x[: len(condition)], "the shape of the condition must match x")
    return x


unary(
    "logical_not",
    "1 if x is 0, else 0",
    lambda x: (x == 0).astype(x.dtype),
    None,
    nonzero,
    ALL_TYPES,
)
