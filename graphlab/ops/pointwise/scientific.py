"""SciPy's special functions that are formulas in other ops.

Where a formula has pieces, each gets a harmless argument outside its range, so that no derivative
is NaN for the sake of a piece that was not chosen.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from graphlab.errors import DTypeError
from graphlab.ir.declare import composite
from graphlab.ir.dtypes import FLOAT64, DType, Promoting
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, Sizes, between, inside_unit, nonzero, positive, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.series import power_series
from graphlab.ops.pointwise.special import STIRLING_FROM, STIRLING_SERIES, gammaln, normal_cdf
from graphlab.ops.pointwise.unary import absolute, at_least_float32, exp, log, log1p, rsqrt, sign

HALF_LOG_TAU = math.log(2 * math.pi) / 2
probability = partial(between, 0.1, 0.9)


def float_type(*dtypes: DType, **_: Any) -> DType:
    """The widest floating dtype among these. Integers take that one, or else float64."""
    if wrong := [dtype for dtype in dtypes if dtype.kind == "c"]:
        raise DTypeError(f"it takes real numbers, not {wrong[0]}")
    return np.result_type(*[dtype for dtype in dtypes if dtype.kind == "f"] or [FLOAT64])


def real_function(
    title: str, *domains: Callable[[Sizes], Domain], **options: Any
) -> Callable[[Callable[..., Value]], Op]:
    """Declare a function of up to five real arrays, which broadcast and promote to floats."""

    def declare(formula: Callable[..., Value]) -> Op:
        def body(a: Value, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Value:
            operands = [a, b, c, d, e][: len(domains)]
            dtype = float_type(*(x.dtype for x in operands))
            return formula(*(at_least_float32(x.astype(dtype)) for x in operands)).astype(dtype)

        op = composite(
            "_gl_" + title.replace(".", "_"),
            inputs=formula.__code__.co_varnames[: len(domains)],
            shape=lambda solver, *shapes: solver.broadcast(*shapes, equal_by_default=True),
            ranks=same_rank if len(domains) == 1 else None,
            default_ranks=same_rank,
            dtypes=Promoting(float_type),
            doc=formula.__doc__ or f"SciPy's `{title}`.",
            samples=[sample(*(f((3,) if i else (2, 3)) for i, f in enumerate(domains)))],
            **options,
        )(body)
        op.title = title
        return op

    return declare


def unless(condition: Value, value: float, x: Value) -> Value:
    """`x`, but `value` where the condition holds."""
    return where(condition, scalar_like(x, value=value), x)


@composite("_gl_as_float", ranks=same_rank, dtypes=Promoting(float_type), samples=[sample((3,))])
def as_float(x: Value) -> Value:
    """Floats as they are, and integers as float64."""
    return x.astype(float_type(x.dtype))


@real_function("special.erfc", inside_unit)
def erfc(x: Value) -> Value:
    return normal_cdf(x.astype(FLOAT64) * -math.sqrt(2)) * 2


@real_function("special.ndtr", Domain)
def ndtr(x: Value) -> Value:
    return normal_cdf(x)


_NORMAL_FAR = -15.0
_MILLS = tuple((-1.0) ** k * math.prod(range(1, 2 * k, 2)) for k in range(14))
"""|x| ndtr(x) / pdf(x) in powers of 1 / x**2, beyond `_NORMAL_FAR` (DLMF 7.12.1)."""


@real_function("special.log_ndtr", Domain)
def log_ndtr(x: Value) -> Value:
    x = x.astype(FLOAT64)
    is_far, is_left = x < _NORMAL_FAR, x < 0
    far, near = unless(~is_far, _NORMAL_FAR, x), mask(~is_far, x)
    series = power_series((1 / far) ** 2, coefficients=_MILLS)
    asymptote = far * (far * -0.5) - log(-far) - HALF_LOG_TAU + log(series)
    tail = normal_cdf(where(is_left, near, -near))
    return where(is_far, asymptote, where(is_left, log(unless(~is_left, 1, tail)), log1p(-tail)))


@real_function("special.logit", probability)
def logit(p: Value) -> Value:
    is_small = p < 0.25
    small, large = unless(~is_small, 0.5, p), unless(is_small, 0.5, p)
    return where(is_small, log(small) - log1p(-small), log1p((large * 2 - 1) / (1 - large)))


@real_function("special.xlogy", Domain, positive)
def xlogy(x: Value, y: Value) -> Value:
    return x * log(unless(x.equal(0) & ((y <= 0) | y.equal(math.inf)), 1, y))


@real_function("special.xlog1py", Domain, positive)
def xlog1py(x: Value, y: Value) -> Value:
    return x * log1p(mask(~(x.equal(0) & ((y <= -1) | y.equal(math.inf))), y))


def _stirling_error(x: Value) -> Value:
    """gammaln(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2)."""
    return power_series((1 / x) ** 2, coefficients=STIRLING_SERIES) / x


def log_rising(x: Value, step: Value) -> Value:
    """gammaln(x + step) - gammaln(x), without the cancellation at a large x."""
    is_large = (x >= STIRLING_FROM) & (x + step >= STIRLING_FROM)
    start, rise = unless(~is_large, STIRLING_FROM, x), mask(is_large, step)
    leading = (start - 0.5) * log1p(rise / start) + rise * (log(start + rise) - 1)
    stirling = leading + (_stirling_error(start + rise) - _stirling_error(start))
    return where(is_large, stirling, gammaln(x + step) - gammaln(x))


@real_function("special.betaln", positive, positive)
def betaln(a: Value, b: Value) -> Value:
    small, large = where(a < b, a, b), where(a < b, b, a)
    result = gammaln(small) - log_rising(large, small)
    return unless(large.equal(math.inf) & (small > 0), -math.inf, result)


_BESSEL_FAR = 22.0


def _scaled_bessel(x: Value, order: int) -> Value:
    """e**-|x| I(x), from the power series and the asymptotic one (DLMF 10.25.2 and 10.40.1)."""
    x = x.astype(FLOAT64)
    is_far = (x > _BESSEL_FAR) | (x < -_BESSEL_FAR)
    near, far = mask(~is_far, x), unless(~is_far, _BESSEL_FAR, x)
    rising = tuple(1 / (math.factorial(k) * math.factorial(k + order)) for k in range(40))
    inner = power_series(near * near * 0.25, coefficients=rising) * exp(-absolute(near))
    falling = tuple(
        math.prod(((2 * j - 1) ** 2 - 4 * order**2) / (8 * j) for j in range(1, k + 1))
        / math.sqrt(2 * math.pi)
        for k in range(24)
    )
    size = far * sign(far)
    outer = power_series(1 / size, coefficients=falling) * rsqrt(size)
    if order:
        inner, outer = inner * near * 0.5, outer * sign(far)
    return where(is_far, outer, inner)


@real_function("special.i0e", nonzero)
def i0e(x: Value) -> Value:
    return _scaled_bessel(x, 0)


@real_function("special.i1e", nonzero)
def i1e(x: Value) -> Value:
    return _scaled_bessel(x, 1)
