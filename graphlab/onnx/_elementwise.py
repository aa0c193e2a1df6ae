"""NumPy formulas as ONNX ops: a formula is traced into the loop language, which a table prints."""

from __future__ import annotations

import ast
import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphlab.ir.dims import Dim
from graphlab.ir.dtypes import BOOL, FLOAT32, FLOAT64, DType
from graphlab.ir.loops import DERIVED, LoopBuilder
from graphlab.ir.value import Value
from graphlab.onnx._tensor import Inexpressible, constant, convert, emit, typed, working_dtype

_SAME_NAME = "add sign sqrt floor ceil exp log sin cos tan sinh cosh tanh erf equal less greater"
_OPS = {
    **{name: name.title() for name in _SAME_NAME.split()},
    **{f"arc{name}": f"A{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"bitwise_{name}": f"Bitwise{name.title()}" for name in ("and", "or", "xor")},
    "invert": "BitwiseNot",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "absolute": "Abs",
    "rint": "Round",
    "maximum": "Max",
    "minimum": "Min",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "where": "Where",
}
_ON_BOOLEANS = {
    **{f"{kind}_{n}": n.title() for kind in ("logical", "bitwise") for n in ("and", "or", "xor")},
    "logical_not": "Not",
    "invert": "Not",
}
_ERF_REACH, _ERF_DEGREE = 6.0, 38
"""Beyond the first, erf is 1 in float64. Up to there, the series has converged at the second."""


def _log1p(x: Any) -> Any:
    # Goldberg, "What Every Computer Scientist Should Know About Floating-Point Arithmetic", thm. 4.
    u = 1 + x
    return np.where((u == 1) | (u == math.inf), x, np.log(u) * (x / (u - 1)))


def _expm1(x: Any) -> Any:
    u = np.exp(x)
    return np.where(u == 1, x, np.where(abs(x) > 1, u - 1, (u - 1) * x / np.log(u)))


def _hypot(a: Any, b: Any) -> Any:
    large, small = np.maximum(abs(a), abs(b)), np.minimum(abs(a), abs(b))
    plain = (large == 0) | (large == math.inf)
    return np.where(plain, large, large * np.sqrt(1 + np.square(small / large)))


def _arctan2(y: Any, x: Any) -> Any:
    slope = np.where(abs(x) == abs(y), np.sign(y) * np.sign(x), y / x)
    angle = abs(np.arctan(slope))
    return np.copysign(np.where(np.signbit(x), math.pi - angle, angle), y)


def _arctan(x: Any) -> Any:
    """One Newton step doubles the digits of the float32 result."""
    guess = np.arctan(x.astype(FLOAT32)).astype(x.dtype)
    x, sin, cos = np.minimum(np.maximum(x, -1e300), 1e300), np.sin(guess), np.cos(guess)
    return guess + (x * cos - sin) / (cos + x * sin)


def _arcsinh(x: Any) -> Any:
    a = abs(x)
    near = np.log1p(a + a * a / (1 + np.sqrt(1 + a * a)))
    return np.sign(x) * np.where(a > 1e9, np.log(a) + math.log(2), near)


def _erf(x: Any) -> Any:
    """x times a Chebyshev series in x^2, by Clenshaw's recurrence."""

    def quotient(u: Any) -> Any:
        points = _ERF_REACH * np.sqrt((u + 1) / 2)
        return np.vectorize(math.erf)(points) / points

    first, *others = np.polynomial.chebyshev.chebinterpolate(quotient, _ERF_DEGREE).tolist()
    twice, last, before = 4 * np.square(x / _ERF_REACH) - 2, 0.0, 0.0
    for coefficient in reversed(others):
        last, before = twice * last + (coefficient - before), last
    return np.where(abs(x) >= _ERF_REACH, np.sign(x), x * (twice / 2 * last + (first - before)))


_FORMULAS: dict[str, Callable[..., Any]] = {
    **DERIVED,
    "multiply_add": lambda a, b, c: a * b + c,
    "not_equal": lambda a, b: ~(a == b),
    "signbit": lambda x: (x < 0) | (1 / x < 0),
    "copysign": lambda a, b: abs(a) * (1 - 2 * np.signbit(b).astype(a.dtype)),
    "logical_and": lambda a, b: (a != 0) & (b != 0),
    "logical_or": lambda a, b: (a != 0) | (b != 0),
    "logical_xor": lambda a, b: (a != 0) ^ (b != 0),
    "logical_not": lambda x: x == 0,
    "trunc": lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "cbrt": lambda x: np.sign(x) * np.power(abs(x), 1 / 3),
    "floor_divide": lambda a, b: np.where(b == 0, a / b, np.rint((a - a % b) / b)),
    "log1p": _log1p,
    "expm1": _expm1,
    "hypot": _hypot,
    "arctan2": _arctan2,
}
# onnxruntime has these ops for float32 only.
_IN_FLOAT64: dict[str, Callable[..., Any]] = {
    "erf": _erf,
    "tan": lambda x: np.sin(x) / np.cos(x),
    "sinh": lambda x: (np.expm1(x) - np.expm1(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "arcsin": lambda x: np.arctan(x / np.sqrt((1 - x) * (1 + x))),
    "arccos": lambda x: 2 * np.arctan(np.sqrt((1 - x) / (1 + x))),
    "arctan": _arctan,
    "arcsinh": _arcsinh,
    "arccosh": lambda x: np.arcsinh(np.sqrt(x - 1) * np.sqrt(x + 1)),
    "arctanh": lambda x: (np.log1p(x) - np.log1p(-x)) / 2,
}


def translate(formula: Callable[..., Any], *inputs: Value) -> Value:
    """The formula's result. Its dtype is right, but its shape is for the caller to declare."""
    builder = LoopBuilder()
    builder.derived = {}  # ONNX has ops for some of them
    try:
        result = formula(*[builder.load(x.dtype) for x in inputs])
        loop = builder.finish((result, None))
    except (TypeError, AttributeError):  # the formula does more than call ufuncs
        raise Inexpressible from None
    values: list[Value] = []
    for function, dtype, operands in loop.instructions:
        if function == "load":
            values.append(inputs[operands[0]])
        elif function == "parameter":
            values.append(constant(builder.parameters[operands[0]], dtype))
        else:
            values.append(_instruction(function, dtype, *[values[i] for i in operands]))
    return values[loop.writes[0].value]


def _instruction(function: str, dtype: DType, *operands: Value) -> Value:
    taken = operands[-1].dtype
    if function == "cast":
        return convert(operands[0], dtype)
    if taken == BOOL and function in _ON_BOOLEANS:
        return emit(_ON_BOOLEANS[function], *operands)
    if taken == FLOAT64 and function in _IN_FLOAT64:
        return translate(_IN_FLOAT64[function], *operands)
    working = working_dtype(taken)
    first = int(function == "where")
    wide = [*operands[:first], *(convert(x, working) for x in operands[first:])]
    if taken.kind != "f" and function in ("floor_divide", "remainder", "fmod"):
        result = _integer_division(function, *wide)
    elif function == "fmod":
        result = emit("Mod", *wide, fmod=1)
    elif function in _OPS:
        result = emit(_OPS[function], *wide)
    elif function in _FORMULAS:
        result = translate(_FORMULAS[function], *wide)
    else:
        raise Inexpressible
    is_test = dtype == BOOL and function not in ("where", "maximum", "minimum", "add", "multiply")
    return convert(typed(result, (), BOOL if is_test else working), dtype)


def _integer_division(function: str, a: Value, b: Value) -> Value:
    """As in NumPy, a divisor of 0 gives 0. In a runtime it could kill the process."""
    zero, one = constant(0, b.dtype), constant(1, b.dtype)
    by_zero = emit("Equal", b, zero)
    divisor = emit("Where", by_zero, one, b)
    if function == "fmod":  # ONNX's Div rounds toward zero
        return emit("Sub", a, emit("Mul", emit("Div", a, divisor), divisor))
    rest = emit("Mod", a, divisor)
    if function == "remainder":
        return rest
    return emit("Where", by_zero, zero, emit("Div", emit("Sub", a, rest), divisor))


_ARITHMETIC: dict[Any, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda a, b: a**b if isinstance(b, int) and b >= 0 else (a * 1.0) ** b,
    "max": np.maximum,
    "min": np.minimum,
    "broadcast": lambda a, b: np.where(a == 1, b, a),
}


def evaluate(size: Dim, known: Mapping[str, Value]) -> Value:
    """A size, computed from the values of its names."""
    names = sorted(size.names)

    def formula(*values: Any) -> Any:
        def read(node: ast.expr) -> Any:
            match node:
                case ast.Name(id=name) if name in names:
                    return values[names.index(name)]
                case ast.UnaryOp(operand=operand):
                    return -read(operand)
                case ast.BinOp(left=left, op=op, right=right):
                    return _ARITHMETIC[type(op)](read(left), read(right))
                case ast.Call(func=ast.Name(id=name), args=args):
                    return functools.reduce(_ARITHMETIC[name], map(read, args))
            return float(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)

        return read(ast.parse(str(size), mode="eval").body)

    return translate(formula, *[known[name] for name in names])
