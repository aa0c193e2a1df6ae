"""NumPy's windows, with which a series is tapered."""

import math
from collections.abc import Callable

from graphlab.ir.declare import composite
from graphlab.ir.dims import Size, maximum
from graphlab.ir.dtypes import FLOAT32, FLOAT64, DType
from graphlab.ir.samples import sample
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import FROM_PARAMETERS, integer_range, scalar
from graphlab.ops.pointwise.scientific import i0e
from graphlab.ops.pointwise.unary import absolute, cos, exp, sqrt


def _span(M: Size) -> Value:
    """M points from -1 to 1. A single one is 0."""
    steps = integer_range(start=0, stop=maximum(M, 0)) * 2 - (M - 1)
    intervals: Size = maximum(M - 1, 1)
    return steps.astype(FLOAT64) / intervals


def _window(name: str, profile: Callable[[Value], Value]) -> None:
    @composite(
        f"_npi_{name}", doc=f"NumPy's `{name}` window.", samples=[sample(M=5)], **FROM_PARAMETERS
    )
    def body(*, M: Size, dtype: DType = FLOAT32) -> Value:
        return profile(_span(M)).astype(dtype)


_window("hanning", lambda x: 0.5 + 0.5 * cos(x * math.pi))
_window("hamming", lambda x: 0.54 + 0.46 * cos(x * math.pi))
_window("blackman", lambda x: 0.42 + 0.5 * cos(x * math.pi) + 0.08 * cos(x * math.tau))
_window("bartlett", lambda x: 1 - absolute(x))


@composite("_npi_kaiser", samples=[sample(M=5, beta=3.0)], **FROM_PARAMETERS)
def kaiser(*, M: Size, beta: float, dtype: DType = FLOAT32) -> Value:
    """NumPy's `kaiser` window."""
    peak = scalar(value=abs(beta), dtype=FLOAT64)
    x = sqrt(1 - _span(M) ** 2) * peak
    return (i0e(x) / i0e(peak) * exp(x - peak)).astype(dtype)
