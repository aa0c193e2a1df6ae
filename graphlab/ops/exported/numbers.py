"""Elementwise ops that hold a Python number as a parameter."""

from typing import Any

from graphlab.ir.declare import composite
from graphlab.ir.dtypes import DType, Promoting
from graphlab.ir.op import Op
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.samples import between, integer, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.pointwise.promoting import TAKE_ANY_INTEGER

WITH_NUMBER: dict[tuple[str, tuple[bool, ...]], str] = {}
"""For an op's name and which of its operands is a number, the name of the op that holds it."""

_COMMUTING = "add multiply equal not_equal maximum minimum hypot bitwise_and bitwise_or bitwise_xor"
_ORDERED = "subtract true_divide power mod arctan2 copysign"
_MIRRORED = {"less": "greater", "less_equal": "greater_equal"}
_CLASSIC = {name: f"_{name}_scalar" for name in ("maximum", "minimum", "hypot")}


def _declare(name: str, op: Op, *, is_first: bool = False) -> str:
    def number(scalar: float, is_int: bool) -> dict[str, Any]:
        value = int(scalar) if is_int and scalar % 1 == 0 else scalar
        return {"value": value, "widen": isinstance(value, int) and op in TAKE_ANY_INTEGER}

    def result_type(data: DType, *, scalar: float, is_int: bool) -> Any:
        (other,) = scalar_like.FInferType([data], number(scalar, is_int))
        return op.FInferType([other, data] if is_first else [data, other], {})

    domain = integer(1, 6, (3,), "int32") if "bitwise" in name else between(1.1, 1.4, (3,))

    @composite(
        f"_npi_{name}_scalar",
        doc=f"`{op.title}` with `scalar` as its {'first' if is_first else 'second'} operand.",
        paths=(),
        shape=same_shape,
        dtypes=Promoting(result_type),
        samples=[sample(domain, scalar=3, is_int=True)],
    )
    def body(data: Value, *, scalar: float = 1.0, is_int: bool = False) -> Value:
        other = scalar_like(data, **number(scalar, is_int))
        return op(other, data) if is_first else op(data, other)

    return body.name


def _declare_all() -> None:
    mirrored = _MIRRORED | {b: a for a, b in _MIRRORED.items()}
    for name in (*_COMMUTING.split(), *_ORDERED.split(), *mirrored):
        op = FUNCTIONS[f"np.{name}"]
        second = first = _CLASSIC.get(name) or _declare(name, op)
        if name in _ORDERED.split():
            first = _declare(f"r{name}", op, is_first=True)
        elif name in mirrored:
            first = f"_npi_{mirrored[name]}_scalar"
        WITH_NUMBER[op.name, (False, True)], WITH_NUMBER[op.name, (True, False)] = second, first


_declare_all()
