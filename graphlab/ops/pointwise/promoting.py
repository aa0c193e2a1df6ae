"""The elementwise ops of `mx.np`: NumPy's names and dtype promotion, over the same primitives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.errors import DTypeError
from graphlab.ir.declare import composite, elementwise
from graphlab.ir.dtypes import BOOL, FLOAT64, NUMBERS, DType, Promoting, is_inexact
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, between, boolean, integer, nonzero, sample
from graphlab.ir.shape_rules import broadcast_shape, same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar
from graphlab.ops.pointwise import binary, logic, unary

_STANDARD_NAMES = {
    "power": "pow",
    "remainder": "mod",
    "trunc": "fix",
    "invert": "bitwise_invert bitwise_not",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "degrees": "rad2deg",
    "radians": "deg2rad",
}


def _resolve(ufunc: np.ufunc, *dtypes: DType) -> tuple[DType, ...]:
    try:
        return ufunc.resolve_dtypes((*dtypes, None))
    except TypeError:
        raise DTypeError(f"it is not defined for {' and '.join(map(str, dtypes))}") from None


def _ufunc_options(name: str) -> dict[str, Any]:
    ufunc = getattr(np, name)
    spellings = [name, ufunc.__name__, name.replace("arc", "a")]
    spellings += _STANDARD_NAMES.get(name, "").split()
    return {
        "name": f"_npi_{name}",
        "inputs": ("x1", "x2") if ufunc.nin == 2 else ("x",),
        "shape": lambda solver, *shapes: solver.broadcast(*shapes, equal_by_default=True),
        "ranks": same_rank if ufunc.nin == 1 else None,
        "default_ranks": same_rank,
        "dtypes": Promoting(lambda *dtypes: _resolve(ufunc, *dtypes)[-1]),
        "paths": dict.fromkeys(f"np.{spelling}" for spelling in spellings),
        "doc": f"NumPy's `{ufunc.__name__}`.",
    }


def _compare_across_signs(ufunc: np.ufunc, op: Op, *operands: Value) -> Value:
    """No dtype holds both uint64 and a signed integer, but a negative one settles the matter."""
    (signed,) = (x for x in operands if x.dtype.kind == "i")
    settled = scalar(value=bool(ufunc(*[x is not signed for x in operands])), dtype=BOOL)
    return logic.where(signed < 0, settled, op(*[x.astype(np.dtype("uint64")) for x in operands]))


def _twin(name: str, op: Op, on_bools: Callable[..., Value] | None = None) -> Op:
    """Declare `np.NAME`, which casts as NumPy does and then calls `op`."""

    def body(x1: Value, x2: Value | None = None) -> Value:
        operands = [x1] if x2 is None else [x1, x2]
        *taken, _ = _resolve(getattr(np, name), *[x.dtype for x in operands])
        if name.startswith("logical"):
            taken = [BOOL] * len(taken)
        if len(set(taken)) > 1:
            return _compare_across_signs(getattr(np, name), op, *operands)
        common = taken[0]
        function = on_bools if on_bools and common == BOOL else op
        return function(*[x.astype(common) for x in operands])

    return composite(samples=op.samples[:1], **_ufunc_options(name))(body)


def _flat(name: str, domain: Callable[..., Domain] = nonzero) -> Op:
    """Declare `np.NAME` for a ufunc whose gradient is zero. It does its own casting."""
    ufunc = getattr(np, name)
    return elementwise(
        constant=True,
        inplace={},
        samples=[sample(*[domain(shape) for shape in [(2, 9), (9,)][: ufunc.nin]])],
        **_ufunc_options(name),
    )(lambda x1, x2=None: ufunc(*(x1, x2)[: ufunc.nin]))


def _unchanged(x: Value) -> Value:
    return x


add = _twin("add", binary.add.broadcast, logic.logical_or)
subtract = _twin("subtract", binary.subtract.broadcast)
multiply = _twin("multiply", binary.multiply.broadcast, logic.logical_and)
true_divide = _twin("true_divide", binary.divide.broadcast)
power = _twin("power", binary.power.broadcast)
maximum = _twin("maximum", binary.maximum.broadcast, logic.logical_or)
minimum = _twin("minimum", binary.minimum.broadcast, logic.logical_and)
remainder = _twin("remainder", binary.remainder.broadcast)
absolute = _twin("abs", unary.absolute, _unchanged)
_twin("positive", unary.copy)
_twin("hypot", binary.hypot.broadcast)
_twin("logical_xor", logic.not_equal)
for _module, _names in {
    unary: "negative sign square sqrt exp expm1 log log1p log2 log10 cbrt reciprocal degrees"
    " radians sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh",
    binary: "arctan2 logaddexp copysign nextafter",
    logic: "logical_and logical_or logical_not",
}.items():
    for _name in _names.split():
        _twin(_name, getattr(_module, _name))
for _name in ("floor", "ceil", "trunc"):
    _twin(_name, getattr(unary, _name), _unchanged)

COMPARISONS = {
    name: _twin(name, getattr(logic, name))
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
}


def _small_integers(shape: tuple[int, ...]) -> Domain:
    return integer(0, 6, shape, "int32")


floor_divide = _flat("floor_divide")
bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift = (
    _flat(name, _small_integers)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift")
)
_rint = _flat("rint", lambda shape: between(1.6, 1.9, shape))
for _name in ("isnan", "isinf", "isfinite", "signbit"):
    _flat(_name)

TAKE_ANY_INTEGER = {true_divide, *COMPARISONS.values()}
"""Ops whose result is right even if a Python integer does not fit the other operand's dtype."""


@composite(
    "_npi_around",
    paths=["np.round", "np.around"],
    ranks=same_rank,
    dtypes=NUMBERS,
    constant=True,
    samples=[sample(between(1.6, 1.9, (2, 3))), sample(between(1.61, 1.64, (4,)), decimals=1)],
)
def around(a: Value, *, decimals: int = 0) -> Value:
    """The nearest number with so many decimals. Ties go to the even digit."""
    if decimals >= 0 and not is_inexact(a.dtype):
        return a
    if decimals == 0:
        return _rint(a)
    x, scale = a.astype(np.result_type(a.dtype, FLOAT64)), 10.0 ** min(abs(decimals), 308)
    rounded = _rint(x * scale) / scale if decimals > 0 else _rint(x / scale) * scale
    # What overflows on the way is too large to have such digits.
    return logic.where(unary.absolute(rounded) < np.inf, rounded, x).astype(a.dtype)


@composite(
    "_npi_where",
    shape=broadcast_shape,
    dtypes=Promoting(lambda condition, x, y: np.result_type(x, y)),
    samples=[sample(boolean((2, 3)), (2, 1), (3,))],
)
def where(condition: Value, x: Value, y: Value) -> Value:
    """`x` where the condition holds and `y` elsewhere. All three broadcast."""
    dtype = np.result_type(x.dtype, y.dtype)
    return logic.where(condition.astype(BOOL), x.astype(dtype), y.astype(dtype))


@composite(
    "_npi_isclose",
    shape=broadcast_shape,
    dtypes=Promoting(lambda a, b, **_: BOOL),
    constant=True,
    samples=[sample((2, 3), (3,), atol=1)],
)
def isclose(
    a: Value, b: Value, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Value:
    """Whether `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself."""
    dtype = np.result_type(a.dtype, b.dtype, 0.0)
    a, b = a.astype(dtype), b.astype(dtype)
    scale = unary.absolute(b)
    close = a.equal(b) | ((unary.absolute(a - b) <= scale * rtol + atol) & (scale < np.inf))
    return close | (a.not_equal(a) & b.not_equal(b) & scalar(value=equal_nan, dtype=BOOL))
