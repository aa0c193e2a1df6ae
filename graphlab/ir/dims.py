"""Symbolic sizes: polynomials over names and a few opaque functions.

Arithmetic keeps a normal form, so sizes that are algebraically equal compare equal, and whatever
is constant is a plain Python number.
"""

from __future__ import annotations

import ast
import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

from graphlab.context import setting
from graphlab.errors import ArgumentError, ShapeError

MAX_TERMS = 256
MAX_DEGREE = 64
MAX_TEXT = 10_000
MAX_NESTING = 64
MAX_BITS = 1000
MAX_SOURCE = 1_000_000

Number: TypeAlias = "int | float | Fraction"
_Monomial: TypeAlias = "tuple[str | _Call, ...]"


@dataclass(frozen=True)
class _Call:
    """A factor that is not a polynomial, such as `N//2`. Its text identifies it."""

    text: str
    function: str = field(compare=False)
    arguments: tuple[Any, ...] = field(compare=False)
    nesting: int = field(compare=False)
    degree: int = field(compare=False)

    def __str__(self) -> str:
        return self.text


class Dim:
    """A size that depends on names: `Dim("N")`, `2 * Dim("N") + 1` or `Dim("2*N + 1")`.

    Supports `+ - * // % **`. With `/` or a float the result can still be a scalar in arithmetic
    on symbols, but no longer a size.
    """

    __slots__ = ("_bare", "_hash", "_terms", "names")
    __array_ufunc__ = None  # so that `numpy.float64(2) * dim` reaches `__rmul__`
    _terms: dict[_Monomial, Number]
    _hash: int
    _bare: str | None
    names: frozenset[str]

    def __new__(cls, expression: str) -> Dim:
        parsed = parse(expression) if isinstance(expression, str) else None
        if not isinstance(parsed, Dim):
            raise ArgumentError(f"a Dim is a name or an expression in names, not {expression!r}")
        return parsed

    def __reduce__(self) -> tuple[type[Dim], tuple[str]]:
        return Dim, (str(self),)

    def evaluate(self, **sizes: Size) -> Any:
        """Substitute for names. The result is a number once every name has a value."""
        result = substitute(self, sizes)
        return float(result) if isinstance(result, Fraction) else result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dim) and self._terms == other._terms

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        ordered = sorted(self._terms.items(), key=lambda t: (t[1] < 0, -len(t[0]), str(t[0])))
        signed = (f"{'-' if c < 0 else '+'} {_term_text(m, max(c, -c))}" for m, c in ordered)
        text = " ".join(signed)
        return text[2:] if text[0] == "+" else "-" + text[2:]

    def __add__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return _collect([*self._terms.items(), *_terms(other).items()])

    def __mul__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return _collect(
            (tuple(sorted(left + right, key=str)), a * b)
            for left, a in self._terms.items()
            for right, b in _terms(other).items()
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if _is_operand(other) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __pow__(self, exponent: Any) -> Any:
        return _power(self, exponent) if _is_operand(exponent) else NotImplemented

    def __floordiv__(self, other: Any) -> Any:
        return _floor_divide(self, other) if _is_operand(other) else NotImplemented

    def __rfloordiv__(self, other: Any) -> Any:
        return _floor_divide(other, self)

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other if _is_operand(other) else NotImplemented

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __truediv__(self, other: Any) -> Any:
        return _divide(self, other) if _is_operand(other) else NotImplemented

    def __rtruediv__(self, other: Any) -> Any:
        return _divide(other, self)

    def __lt__(self, other: Any) -> bool:
        return _excess(self, other) < 0 if _is_operand(other) else NotImplemented

    def __le__(self, other: Any) -> bool:
        return _excess(self, other) <= 0 if _is_operand(other) else NotImplemented

    def __gt__(self, other: Any) -> bool:
        return _excess(self, other) > 0 if _is_operand(other) else NotImplemented

    def __ge__(self, other: Any) -> bool:
        return _excess(self, other) >= 0 if _is_operand(other) else NotImplemented


Size: TypeAlias = int | Dim
Shape: TypeAlias = tuple[Size, ...]
_NESTED = (Dim, tuple)
_NO_NAMES: frozenset[str] = frozenset()
_assumed: ContextVar[int | None] = ContextVar("assumed size", default=None)
_allowance: ContextVar[list[int] | None] = ContextVar("terms left to expand", default=None)


def assuming(size: int) -> AbstractContextManager[None]:
    """A scope in which `<` and its kin take every name to be `size`, where else they raise."""
    return setting(_assumed, size)


def assumed(value: Any) -> Any:
    """The value, with the size that is being assumed for each of its names."""
    size = _assumed.get()
    return value if size is None else substitute(value, dict.fromkeys(names_in(value), size))


def _excess(dim: Dim, other: Any) -> float:
    if _assumed.get() is None:
        raise ShapeError(f"{dim} cannot be compared with {other} until its value is known")
    return float(assumed(dim) - assumed(other))


def named(name: str) -> Dim:
    """The size called `name`, which need not be an identifier."""
    return _new_dim({(name,): 1}, frozenset([name]))


def bare_name(size: Size) -> str | None:
    """The name, if the size is just one."""
    return size._bare if isinstance(size, Dim) else None


def is_user_name(name: str) -> bool:
    """False for the solver's unknowns (`?3`) and for the sizes that a gradient names (`_x_0`)."""
    return name[0] not in "?_"


def is_known(size: Size) -> bool:
    """Whether the size is a number or a formula in the user's own names."""
    return not isinstance(size, Dim) or all(map(is_user_name, size.names))


def is_integral(value: object) -> bool:
    """Whether the value can be a size, as opposed to only a scalar."""
    if not isinstance(value, Dim):
        return isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return all(
        isinstance(coefficient, int) and all(map(_is_integral_factor, monomial))
        for monomial, coefficient in value._terms.items()
    )


def substitute(value: Any, sizes: Mapping[str, Any]) -> Any:
    """Replace names in a Dim, or in the Dims of nested tuples."""
    if isinstance(value, tuple):
        return tuple(substitute(item, sizes) for item in value)
    if not isinstance(value, Dim) or not any(name in sizes for name in value.names):
        return value

    def replace(factor: str | _Call) -> Any:
        if isinstance(factor, str):
            return sizes[factor] if factor in sizes else named(factor)
        return _FUNCTIONS[factor.function](*substitute(factor.arguments, sizes))

    total = sum(math.prod(map(replace, m), start=c) for m, c in value._terms.items())
    return _plain(total)


def names_in(value: Any) -> frozenset[str]:
    """The names in a Dim, or in the Dims of nested tuples."""
    if isinstance(value, tuple):
        names = _NO_NAMES
        for part in value:
            if isinstance(part, _NESTED):
                names |= names_in(part)
        return names
    return value.names if isinstance(value, Dim) else _NO_NAMES


def split_linear(value: Dim, name: str) -> tuple[Any, Any] | None:
    """(a, b) such that value = a*name + b and neither holds `name`, if there are such."""
    slope: list[tuple[_Monomial, Number]] = []
    rest: list[tuple[_Monomial, Number]] = []
    for monomial, coefficient in value._terms.items():
        others = tuple(factor for factor in monomial if factor != name)
        if len(monomial) - len(others) > 1 or any(name in _factor_names(f) for f in others):
            return None
        (rest if others == monomial else slope).append((others, coefficient))
    return _collect(slope), _collect(rest)


def never_negative(value: Any) -> bool:
    """Whether value >= 0 can be shown, taking every name to be at least 1."""
    return bool(_lower_bound(value) >= 0)


def maximum(*values: Any) -> Any:
    """The largest of some sizes."""
    return _extreme("max", values, 1)


def minimum(*values: Any) -> Any:
    """The smallest of some sizes."""
    return _extreme("min", values, -1)


def broadcast(*values: Any) -> Any:
    """The size to which compatible sizes broadcast. Checking that they are is the solver's job."""
    flat = {part for value in values for part in _flatten("broadcast", value, shifted=False)} - {1}
    fixed = [value for value in flat if not isinstance(value, Dim)]
    if fixed or len(flat) <= 1:
        return max(fixed or flat, default=1)
    return _call("broadcast", *sorted(flat, key=str))


def parse(text: str) -> Any:
    """Read numbers, None, sizes and nested tuples or lists of them. Nothing is executed."""
    # Enough for any normal form, and it keeps the time for any text in proportion to its length.
    token = _allowance.set([50_000 + 30 * len(text)])
    try:
        if len(text) > MAX_SOURCE:
            raise ShapeError(f"it may have {MAX_SOURCE:,} characters at most")
        return _evaluate(ast.parse(text.strip(), mode="eval").body, depth=0)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as e:
        cause = f" ({e})" if isinstance(e, ShapeError) else ""
        raise ArgumentError(f"cannot read {text[:80]!r} as a size or a number{cause}") from None
    finally:
        _allowance.reset(token)


def _evaluate(node: ast.expr, depth: int) -> Any:
    if depth > MAX_TERMS + MAX_NESTING:
        raise ShapeError("it is nested too deeply")
    read = functools.partial(_evaluate, depth=depth + 1)

    def scalar(operand: ast.expr) -> Any:
        if not _is_operand(value := read(operand)):
            raise TypeError
        return value

    match node:
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(read, items))
        case ast.Constant(value=None | int() | float() | complex() as value):
            return _bounded(value)
        case ast.Name(id="inf" | "nan" as special):
            return float(special)
        case ast.Name(id=name):
            return named(name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -scalar(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _bounded(_OPERATORS[type(op)](scalar(left), scalar(right)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            if len(args) > MAX_DEGREE:
                raise ShapeError(f"{name} takes at most {MAX_DEGREE} sizes")
            return _FUNCTIONS[name](*map(scalar, args))
    raise ValueError


def _is_operand(value: object) -> bool:
    return isinstance(value, Dim | numbers.Real)


def _is_integral_factor(factor: str | _Call) -> bool:
    if isinstance(factor, str):
        return True
    if factor.function == "//":
        return True
    return factor.function not in ("/", "**") and all(map(is_integral, factor.arguments))


def _bounded(value: Any) -> Any:
    """Powers of powers would otherwise make numbers that take hours to multiply."""
    is_exact = isinstance(value, int | Fraction)
    if is_exact and max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
        raise ShapeError(f"a number in a size may have {MAX_BITS} bits at most")
    return value


def _plain(value: Any) -> Any:
    """A Python number in place of a NumPy one, and an int in place of a whole Fraction."""
    if type(value) is int and value.bit_length() <= MAX_BITS:  # nearly always
        return value
    if isinstance(value, numbers.Rational):
        return _bounded(int(value.numerator) if value.denominator == 1 else value)
    return value if isinstance(value, Dim) else float(value)


def _terms(value: Any) -> dict[_Monomial, Number]:
    return value._terms if isinstance(value, Dim) else {(): _plain(value)}


def _factor_names(factor: str | _Call) -> frozenset[str]:
    return frozenset([factor]) if isinstance(factor, str) else names_in(factor.arguments)


def _degree(monomial: _Monomial) -> int:
    """A call counts with the degree of its arguments, which bounds the work of substituting."""
    return sum([1 if isinstance(factor, str) else factor.degree for factor in monomial])


def _from_terms(terms: dict[_Monomial, Number]) -> Dim:
    if len(terms) > MAX_TERMS or max(map(_degree, terms)) > MAX_DEGREE:
        raise ShapeError(f"a size may have {MAX_TERMS} terms of degree {MAX_DEGREE} at most")
    factors = {factor for monomial in terms for factor in monomial}
    return _new_dim(terms, frozenset().union(*map(_factor_names, factors)))


def _new_dim(terms: dict[_Monomial, Number], names: frozenset[str]) -> Dim:
    dim = object.__new__(Dim)
    dim._terms, dim._hash, dim.names = terms, hash(frozenset(terms.items())), names
    dim._bare = next(iter(names)) if len(names) == 1 and terms == {tuple(names): 1} else None
    return dim


def _collect(terms: Iterable[tuple[_Monomial, Number]]) -> Any:
    totals: dict[_Monomial, Number] = {}
    allowance = _allowance.get()
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
        if allowance:
            allowance[0] -= 1
            if allowance[0] < 0:
                raise ShapeError("it has too many terms to expand")
    totals = {monomial: _plain(total) for monomial, total in totals.items() if total}
    return _from_terms(totals) if totals.keys() - {()} else totals.get((), 0)


def _factors(value: Any) -> list[str | _Call]:
    return [factor for monomial in _terms(value) for factor in monomial]


def _call(function: str, *arguments: Any) -> Dim:
    if function.isidentifier():
        text = f"{function}({', '.join(map(str, arguments))})"
    else:
        text = f"({function.join(a if a.isalnum() else f'({a})' for a in map(str, arguments))})"
    if not names_in(arguments):  # as when NaN keeps `max` from choosing
        raise ShapeError(f"{text:.80} has no value")
    inner = [f.nesting for a in arguments for f in _factors(a) if isinstance(f, _Call)]
    nesting = 1 + max(inner, default=0)
    if len(text) > MAX_TEXT or nesting > MAX_NESTING:
        raise ShapeError(f"a size may have {MAX_TEXT} characters and {MAX_NESTING} levels at most")
    degree = max(_degree(monomial) for argument in arguments for monomial in _terms(argument))
    return _from_terms({(_Call(text, function, arguments, nesting, degree),): 1})


def _term_text(monomial: _Monomial, coefficient: Number) -> str:
    powers = {str(factor): monomial.count(factor) for factor in monomial}
    parts = [text if power == 1 else f"{text}**{power}" for text, power in powers.items()]
    top, bottom = (coefficient, 1)
    if isinstance(coefficient, Fraction):
        top, bottom = coefficient.as_integer_ratio()
    if not parts or top != 1 or isinstance(top, float):
        parts.insert(0, repr(top))
    return "*".join(parts) + (f"/{bottom}" if bottom != 1 else "")


def _as_shifted_call(value: Any, function: str) -> tuple[_Call, Any] | None:
    """(call, c) if the value is one call of `function` plus the constant c."""
    terms = dict(_terms(value))
    shift = terms.pop((), 0)
    match list(terms.items()):
        case [((_Call() as call,), 1)] if call.function == function:
            return call, shift
    return None


def _flatten(function: str, value: Any, *, shifted: bool) -> list[Any]:
    found = _as_shifted_call(value, function)
    if found is None or (found[1] and not shifted):
        return [value]
    return [argument + found[1] for argument in found[0].arguments]


def _extreme(function: str, values: Iterable[Any], sign: int) -> Any:
    kept: list[Any] = []
    for candidate in (p for value in values for p in _flatten(function, value, shifted=True)):
        if not any(never_negative(sign * (other - candidate)) for other in kept):
            kept = [other for other in kept if not never_negative(sign * (candidate - other))]
            kept.append(candidate)
    return kept[0] if len(kept) == 1 else _call(function, *sorted(kept, key=str))


def _lower_bound(value: Any) -> Any:
    total: Any = 0
    for monomial, coefficient in _terms(value).items():
        match monomial:
            case (_Call(function="//", arguments=(top, int(bottom))),) if coefficient < 0:
                # -(p // c) >= -p / c, which may cancel against other terms.
                rounded = _from_terms({monomial: coefficient})
                return _lower_bound(value - rounded + coefficient * top / bottom)
    for monomial, coefficient in _terms(value).items():
        bounds = [_factor_bound(factor) for factor in monomial]
        if monomial and (coefficient < 0 or min(bounds) < 0):
            return -math.inf
        total += coefficient * math.prod(bounds)
    return total


def _factor_bound(factor: str | _Call) -> Any:
    if isinstance(factor, str):
        return 1
    bounds = [_lower_bound(argument) for argument in factor.arguments]
    if factor.function == "max":
        return max(bounds)
    return min(bounds) if factor.function in ("min", "broadcast") else min(0, *bounds)


def _exact_quotient(top: Any, bottom: Dim) -> Any:
    """top / bottom if that is a polynomial with integer coefficients, else None."""

    def leading(value: Any) -> tuple[_Monomial, Number]:
        # Graded lexicographic order, which multiplication preserves.
        return min(_terms(value).items(), key=lambda t: (-len(t[0]), tuple(map(str, t[0]))))

    divisor, scale = leading(bottom)
    quotient = 0
    while top != 0:
        monomial, coefficient = leading(top)
        rest = list(monomial)
        if coefficient % scale or any(rest.count(f) < divisor.count(f) for f in divisor):
            return None
        for factor in divisor:
            rest.remove(factor)
        term = _collect([(tuple(rest), coefficient // scale)])
        quotient, top = quotient + term, top - term * bottom
    return quotient


def _floor_divide(top: Any, bottom: Any) -> Any:
    if bottom == 0:
        raise ShapeError(f"cannot divide {top} by a size of 0")
    if not names_in((top, bottom)):
        if not abs(quotient := top // bottom) < math.inf:
            raise ShapeError(f"{top} // {bottom} is not a whole number")
        return int(quotient)
    if not (is_integral(top) and is_integral(bottom)):
        return _call("//", top, bottom)
    if isinstance(bottom, Dim):
        exact = _exact_quotient(top, bottom)
        return _call("//", top, bottom) if exact is None else exact
    if bottom < 0:
        return _floor_divide(-top, -bottom)
    whole = _collect((m, c // bottom) for m, c in top._terms.items() if not m or c % bottom == 0)
    rest = top - whole * bottom
    if not isinstance(rest, Dim):
        return whole
    common = math.gcd(bottom, *(int(c) for m, c in rest._terms.items() if m))
    rest, bottom = _collect((m, c // common) for m, c in rest._terms.items()), bottom // common
    nested = _as_shifted_call(rest, "//")
    if nested and isinstance(inner := nested[0].arguments[1], int) and inner > 0:
        return whole + _floor_divide(nested[0].arguments[0] + nested[1] * inner, inner * bottom)
    return whole + _call("//", rest, bottom)


def _divide(top: Any, bottom: Any) -> Any:
    if bottom == 0:
        raise ShapeError(f"cannot divide {top} by a size of 0")
    if isinstance(bottom, Dim):
        return _call("/", top, bottom)
    return _plain(top * (Fraction(1) / _plain(bottom)))


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Dim) or abs(exponent) > MAX_DEGREE:
        raise ShapeError(f"an exponent must be a number of at most {MAX_DEGREE}")
    if not isinstance(base, Dim):
        if abs(base) > 2**63:
            raise ShapeError("the base of a power must be at most 2**63")
        return _bounded(base**exponent)
    if is_integral(exponent) and exponent >= 0:
        return math.prod([base] * exponent)
    return _call("**", base, exponent)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": maximum,
    "min": minimum,
    "broadcast": broadcast,
    "//": _floor_divide,
    "/": _divide,
    "**": _power,
}
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.FloorDiv: _floor_divide,
    ast.Div: _divide,
    ast.Pow: _power,
}
