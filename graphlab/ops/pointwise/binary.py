"""Functions of two elements. Each row of the table gives MXNet's family of ops for one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import DTypeError
from graphlab.ir.declare import composite, elementwise
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, FLOATS, NUMBERS, REALS, DType, SameType
from graphlab.ir.lowering import Pointwise
from graphlab.ir.op import Op
from graphlab.ir.params import Scalar
from graphlab.ir.samples import Domain, Sizes, nonzero, positive, sample
from graphlab.ir.shape_rules import Ranks, same_rank, same_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import check_number, number, one_for_zero, scalar_like
from graphlab.ops.pointwise.kinks import at_kinks, subgradient
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute, at_least_float32, floor, log, sigmoid, sign

Chain: TypeAlias = Callable[[Value, Value, Any, Any], Value]
"""The cotangent of one operand from (g, y, a, b). The other operand may be a number."""

BROADCAST_MARK = "__broadcast__"
"""The parameter that Python's operators set on an elemwise node, to make it broadcast."""


@dataclass(eq=False, repr=False)
class Family:
    """The ops for one function."""

    broadcast: Op
    elemwise: Op
    with_scalar: Op
    after_scalar: Op


def binary(
    names: str,
    meaning: str,
    formula: Callable[[Any, Any], Buffer],
    chains: tuple[Chain, Chain] | None,
    domain: Callable[[Sizes], Domain] = Domain,
    dtypes: Sequence[DType] = NUMBERS,
    read: Callable[[Scalar, DType], Any] = number,
) -> Family:
    """Declare y = formula(a, b), whose gradients are `chains`, or zero if that is None.

    `names` lists the broadcast op, the elemwise one, the one with a scalar b and, unless the
    function commutes, the one with a scalar a. `read` converts the scalar.
    """
    spellings = names.split()

    def options(position: int, doc: str) -> dict[str, Any]:
        return {"name": spellings[position], "doc": doc, "dtypes": dtypes}

    broadcast = elementwise(
        **options(0, f"{meaning}, for elements a of `lhs` and b of `rhs`, which broadcast."),
        constant=chains is None,
        samples=[sample(domain((2, 1, 5)), domain((3, 1))), sample(domain((19,)), domain((19,)))],
    )(lambda lhs, rhs: formula(lhs, rhs))
    broadcast.lowering = Pointwise(formula)  # as in `unary`
    for name, chain in zip(broadcast.signature.inputs, chains or (), strict=False):
        broadcast.gradient(name)(_conjugated(chain))

    @composite(
        **options(1, f"{meaning}, for elements a of `lhs` and b of `rhs`, of the same shape."),
        shape=_elemwise_shape,
        ranks=_elemwise_ranks,
        default_ranks=same_rank,
        inplace={"lhs": 0, "rhs": 0},
        samples=[sample(domain((2, 3)), domain((2, 3)))],
    )
    def elemwise(lhs: Value, rhs: Value, *, __broadcast__: bool = False) -> Value:
        return broadcast(lhs, rhs)

    def with_scalar(position: int, order: int) -> Op:
        def kernel(data: Buffer, *, scalar: Scalar) -> Buffer:
            return formula(*(data, read(scalar, data.dtype))[::order])

        def gradient(grad: Value, out: Value, data: Value, *, scalar: Scalar) -> Value:
            assert chains
            return _conjugated(chains[order < 0])(grad, out, *(data, scalar)[::order])

        a, b = ("each element of `data`", "`scalar`")[::order]
        op = elementwise(
            **options(position, f"{meaning}, where a is {a} and b is {b}."),
            ignored=["is_int"],
            constant=chains is None,
            samples=[sample(domain((3, 7)), scalar=scalar) for scalar in (1.5, 2)],
        )(kernel)
        op.type_rule = (_WithElement if read is number else _WithScalar)(tuple(dtypes))
        if chains:
            op.gradient("data")(gradient)
        return op

    right = with_scalar(2, 1)
    return Family(broadcast, elemwise, right, with_scalar(3, -1) if spellings[3:] else right)


class _WithScalar(SameType):
    def __call__(self, *dtypes: DType, **attrs: Any) -> DType:
        return check_number(attrs["scalar"], super().__call__(*dtypes))


class _WithElement(_WithScalar):
    """For arithmetic, whose scalar becomes an element. MXNet would truncate it silently."""

    def __call__(self, *dtypes: DType, **attrs: Any) -> DType:
        dtype, scalar = super().__call__(*dtypes, **attrs), attrs["scalar"]
        if dtype.kind in "iu" and scalar % 1:
            raise DTypeError(
                f"it would truncate {scalar} to the data's dtype, {dtype}: "
                "cast the data with astype, or the number with int"
            )
        return dtype


def _elemwise_shape(solver: Solver, lhs: Shape, rhs: Shape, *, __broadcast__: bool) -> Shape:
    if __broadcast__:
        return solver.broadcast(lhs, rhs, equal_by_default=True)
    return same_shape(solver, lhs, rhs)


def _elemwise_ranks(ranks: Ranks, *, __broadcast__: bool) -> Ranks:
    return ranks if __broadcast__ else same_rank(ranks)


def _conjugated(chain: Chain) -> Chain:
    def conj(x: Any) -> Any:
        return x.conj() if isinstance(x, Value) else x.conjugate() if isinstance(x, complex) else x

    return lambda grad, out, a, b: chain(grad, out.conj(), conj(a), conj(b))


def _divide(a: Any, b: Any) -> Buffer:
    if a.dtype.kind in "iu":  # MXNet rounds toward zero
        return np.floor_divide(a - np.fmod(a, b), b)
    return a / b


_MAX_MULTIPLIED = 12
"""Whole and half powers up to this are products, which are off by half as many ulps at most."""


def product_of(a: Any, halves: int) -> Any:
    """`a ** (halves / 2)`, by squaring."""
    if halves % 2:
        a = a + 0  # which makes -0.0 positive
        root = np.sqrt(a)
        return root if halves == 1 else root * product_of(a, halves - 1)
    if halves % 4:
        return a if halves == 2 else product_of(a, halves - 2) * a
    half = product_of(a, halves // 2)
    return half * half


def _power(a: Any, b: Any) -> Buffer:
    if isinstance(b, np.generic):
        n: Any = b.item()
        is_small = a.dtype.char in "fd" and 0 < abs(n) <= _MAX_MULTIPLIED and n % 0.5 == 0
        if is_small or n in (1, 2, 3):
            product = product_of(a, round(2 * abs(n)))
            return 1 / product if n.real < 0 else product
    if a.dtype.kind == "i":  # NumPy refuses negative powers, which truncate to 0 unless |a| = 1
        return np.where((b < 0) & (np.absolute(a) != 1), 0, np.power(a, np.absolute(b)))
    return np.power(a, b)


def _base_gradient(g: Value, y: Value, a: Value, b: Value | Scalar) -> Value:
    # a**0 is flat, even at a = 0, where the formula gives 0 * inf.
    if not isinstance(b, Value):
        return g * 0 if b == 0 else g * (b * a ** (b - 1))
    return g * (b * where(a.equal(0) & b.equal(0), scalar_like(a, value=1), a) ** (b - 1))


def _exponent_gradient(g: Value, y: Value, a: Value | Scalar, b: Value) -> Value:
    # 0**b is flat for b > 0, where the formula gives 0 * -inf.
    base = a if isinstance(a, Value) else scalar_like(b, value=a)
    return g * (y * log(one_for_zero(base)))


add = binary(
    "broadcast_add|broadcast_plus elemwise_add|_plus|_Plus|_add _plus_scalar|_PlusScalar",
    "a + b",
    np.add,
    (lambda g, y, a, b: g, lambda g, y, a, b: g),
    dtypes=ALL_TYPES,
)
subtract = binary(
    "broadcast_sub|broadcast_minus elemwise_sub|_minus|_Minus|_sub"
    " _minus_scalar|_MinusScalar _rminus_scalar|_RMinusScalar",
    "a - b",
    np.subtract,
    (lambda g, y, a, b: g, lambda g, y, a, b: -g),
)
multiply = binary(
    "broadcast_mul elemwise_mul|_mul|_Mul _mul_scalar|_MulScalar",
    "a * b",
    np.multiply,
    (lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    dtypes=ALL_TYPES,
)
divide = binary(
    "broadcast_div elemwise_div|_div|_Div _div_scalar|_DivScalar _rdiv_scalar|_RDivScalar",
    "a / b (for integers rounded toward zero, and 0 if b is 0)",
    _divide,
    (lambda g, y, a, b: g / b, lambda g, y, a, b: -(g / b) * y),
    nonzero,
)
power = binary(
    "broadcast_power _power|_Power _power_scalar|_PowerScalar _rpower_scalar|_RPowerScalar",
    "a ** b",
    _power,
    (_base_gradient, _exponent_gradient),
    positive,
)
maximum = binary(
    "broadcast_maximum _maximum|_Maximum _maximum_scalar|_MaximumScalar",
    "max(a, b), whose gradient at a tie goes to a",
    np.maximum,
    (lambda g, y, a, b: mask(a >= b, g), lambda g, y, a, b: mask(b > a, g)),
    dtypes=REALS,
)
minimum = binary(
    "broadcast_minimum _minimum|_Minimum _minimum_scalar|_MinimumScalar",
    "min(a, b), whose gradient at a tie goes to a",
    np.minimum,
    (lambda g, y, a, b: mask(a <= b, g), lambda g, y, a, b: mask(b < a, g)),
    dtypes=REALS,
)


@composite(
    "add_n",
    aliases=["ElementWiseSum"],
    shape=same_shape,
    dtypes=NUMBERS,
    samples=[sample((2, 3), (2, 3), (2, 3)), sample((4,))],
)
def add_n(*args: Value) -> Value:
    """The sum of any number of arrays of the same shape."""
    first, *others = map(at_least_float32, args)
    return sum(others, start=first).astype(args[0].dtype)


def _leg_gradient(g: Value, length: Value, leg: Value) -> Value:
    kinks = length.equal(0)
    return subgradient(g, at_kinks(leg / one_for_zero(length), kinks), leg, kinks)


def _wraps(y: Value, a: Any, b: Any) -> Value:
    """a // b, consistent with the remainder y."""
    return floor((a - y) / b + 0.5)


hypot = binary(
    "broadcast_hypot _hypot|_Hypot _hypot_scalar|_HypotScalar",
    "sqrt(a**2 + b**2), without overflow",
    np.hypot,
    (lambda g, y, a, b: _leg_gradient(g, y, a), lambda g, y, a, b: _leg_gradient(g, y, b)),
    dtypes=FLOATS,
)
remainder = binary(
    "broadcast_mod _mod|_Mod _mod_scalar|_ModScalar _rmod_scalar|_RModScalar",
    "a % b, which has the sign of b",
    np.remainder,
    (lambda g, y, a, b: g, lambda g, y, a, b: -g * _wraps(y, a, b)),
    nonzero,
    REALS,
)


def _of_two(ufunc: np.ufunc, *chains: Callable[[Value, Value, Value, Value], Value]) -> Op:
    op = elementwise(
        f"_gl_{ufunc.__name__}",
        dtypes=FLOATS,
        doc=f"NumPy's `{ufunc.__name__}`.",
        samples=[sample(nonzero((2, 9)), nonzero((9,)))],
    )(lambda lhs, rhs: ufunc(lhs, rhs))
    for name, chain in zip(op.signature.inputs, chains, strict=False):
        op.gradient(name)(chain)
    return op


def _turn(g: Value, across: Value, along: Value) -> Value:
    length = hypot.broadcast(across, along)
    return g * (across / length / length)


def _share(g: Value, a: Value, b: Value) -> Value:
    # Equal infinities share like other ties, though their difference is NaN.
    return g * sigmoid(mask(a.not_equal(b) | (absolute(a) < math.inf), a - b))


arctan2 = _of_two(np.arctan2, lambda g, y, a, b: _turn(g, b, a), lambda g, y, a, b: -_turn(g, a, b))
logaddexp = _of_two(
    np.logaddexp, lambda g, y, a, b: _share(g, a, b), lambda g, y, a, b: _share(g, b, a)
)
copysign = _of_two(np.copysign, lambda g, y, a, b: subgradient(g, sign(a) * sign(y), a, a.equal(0)))
nextafter = _of_two(np.nextafter, lambda g, y, a, b: g)
