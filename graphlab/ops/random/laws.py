"""The distributions whose parameters are values. Each takes a seed for each element."""

import math
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ArgumentError
from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import FLOAT32, INT64, INTEGERS, DType, common_dtype
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import exp, sigmoid
from graphlab.ops.random.counters import between
from graphlab.ops.random.rejection import by_rejection


def _require(lib: Library, out: Buffer, data: Buffer, holds: Buffer, *, rule: str) -> None:
    """`data`, if the condition holds everywhere."""

    def refuse(_: Buffer) -> None:
        raise ArgumentError(f"the distribution's parameters are invalid: {rule}")

    lib.map(lambda x: np.where(x, 0, math.nan), alarm := lib.scratch(holds.shape, FLOAT32), holds)
    lib.repair(refuse, alarm)
    lib.copy(data, out)


_required = make_op(
    "_gl_required",
    _require,
    LibraryCall(_require),
    shape=lambda solver, data, holds: data,
    dtypes=lambda data, holds: data,
    constant=True,
    paths=(),
)


def _finite(name: str, x: Value, *, or_zero: bool) -> Value:
    rule = f"{name} must be finite and {'not negative' if or_zero else 'positive'}"
    return _required(x, (x >= 0 if or_zero else x > 0) & (x < math.inf), rule=rule)


def _second(seeds: Value) -> Value:
    """Seeds for another draw. Any offset with well mixed bits would do."""
    return seeds + 0x3C6EF372FE94F82B


def standard_gamma(seeds: Value, dtype: DType, shape: Value) -> Value:
    shape = _finite("the shape", shape, or_zero=True)
    return exp(by_rejection(seeds, shape, law="log_gamma")).astype(dtype)


def beta(seeds: Value, dtype: DType, a: Value, b: Value) -> Value:
    a, b = _finite("a", a, or_zero=False), _finite("b", b, or_zero=False)
    # For two tiny parameters both logarithms would be -inf, and only their ratio matters.
    are_tiny = a + b < 1e-300
    x = by_rejection(seeds, where(are_tiny, a * 1e100, a), law="log_gamma")
    y = by_rejection(_second(seeds), where(are_tiny, b * 1e100, b), law="log_gamma")
    return sigmoid(x - y).astype(dtype)


def poisson(seeds: Value, dtype: DType, rate: Value) -> Value:
    counts = by_rejection(seeds, _finite("the rate", rate, or_zero=True), law="poisson")
    if dtype.kind in "iu":
        fits = counts < float(np.iinfo(dtype).max + 1)
        counts = _required(counts, fits, rule=f"a count is too large for {dtype}")
    return counts.astype(dtype)


def negative_binomial(seeds: Value, dtype: DType, n: Value, p: Value) -> Value:
    p = _required(p, (p > 0) & (p <= 1), rule="p must be above 0 and at most 1")
    rate = standard_gamma(_second(seeds), p.dtype, _finite("n", n, or_zero=False)) * ((1 - p) / p)
    return poisson(seeds, dtype, rate)


def integers(seeds: Value, dtype: DType, low: Any, high: Any) -> Value:
    """The bounds are two values, or two numbers that are known to make a range of the dtype."""
    if not isinstance(low, Value):
        return between(seeds, scalar(value=low, dtype=dtype), scalar(value=high - 1, dtype=dtype))
    limits, rule = np.iinfo(common_dtype([dtype], INTEGERS)), f"they make no range of {dtype}"

    def narrowed(bound: Value, less: int) -> Value:
        bound = bound if bound.dtype.kind in "iu" else bound.astype(INT64)
        own = np.iinfo(bound.dtype)
        least, most = max(limits.min, own.min) + less, min(limits.max + less, own.max)
        return _required(bound - less, (bound >= least) & (bound <= most), rule=rule).astype(dtype)

    low, top = narrowed(low, 0), narrowed(high, 1)
    return between(seeds, _required(low, low <= top, rule=rule), top)
