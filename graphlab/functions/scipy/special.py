"""Special functions of real numbers. Integers count as floats, and arguments broadcast."""

from __future__ import annotations

import math
from typing import Any

from graphlab.functions.scipy._calls import call, numpy_for
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.nn.smooth import log_sigmoid
from graphlab.ops.pointwise import scientific, special, unary
from graphlab.ops.reduce import statistics

__all__ = [
    "betaln",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gamma",
    "gammaln",
    "i0e",
    "i1e",
    "log_expit",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "softmax",
    "xlog1py",
    "xlogy",
]


def _floats(x: Any) -> Any:
    return call(scientific.as_float, x)


def gamma(x: Any) -> Any:
    """The gamma function."""
    return call(special.gamma, _floats(x))


def gammaln(x: Any) -> Any:
    """log |gamma(x)|."""
    return call(special.gammaln, _floats(x))


def digamma(x: Any) -> Any:
    """The derivative of `gammaln`."""
    return polygamma(0, x)


psi = digamma


def polygamma(n: int, x: Any) -> Any:
    """The n-th derivative of `digamma`, for one whole number n."""
    return call(special.polygamma, _floats(x), n=n)


def betaln(a: Any, b: Any) -> Any:
    """log |gamma(a) gamma(b) / gamma(a + b)|, without cancellation if one is large."""
    return call(scientific.betaln, a, b)


def erf(x: Any) -> Any:
    """The error function."""
    return call(special.erf, _floats(x))


def erfc(x: Any) -> Any:
    """1 - erf(x), accurate for large x."""
    return call(scientific.erfc, x)


def erfinv(y: Any) -> Any:
    """The inverse of `erf`."""
    return call(special.erfinv, _floats(y))


def ndtr(x: Any) -> Any:
    """The standard normal distribution function."""
    return call(scientific.ndtr, x)


def log_ndtr(x: Any) -> Any:
    """log(ndtr(x)), without underflow."""
    return call(scientific.log_ndtr, x)


def ndtri(p: Any) -> Any:
    """The inverse of `ndtr`."""
    return call(special.normal_quantile, _floats(p))


def expit(x: Any) -> Any:
    """1 / (1 + e**-x)."""
    return call(unary.sigmoid, _floats(x))


def log_expit(x: Any) -> Any:
    """log(expit(x)), without underflow."""
    return call(log_sigmoid, x)


def logit(p: Any) -> Any:
    """log(p / (1 - p)), the inverse of `expit`."""
    return call(scientific.logit, p)


def xlogy(x: Any, y: Any) -> Any:
    """x log(y), which is 0 where x is 0, unless y is NaN."""
    return call(scientific.xlogy, x, y)


def xlog1py(x: Any, y: Any) -> Any:
    """x log(1 + y), which is 0 where x is 0, unless y is NaN."""
    return call(scientific.xlog1py, x, y)


def entr(x: Any) -> Any:
    """-x log(x), which is 0 at 0 and -inf below."""
    x = _floats(x)
    return numpy_for(x).where(x < 0, -math.inf, -xlogy(x, x))


def multigammaln(a: Any, d: int) -> Any:
    """The logarithm of the multivariate gamma function in `d` dimensions."""
    return sum(gammaln(_floats(a) - j / 2) for j in range(d)) + d * (d - 1) / 4 * math.log(math.pi)


def i0e(x: Any) -> Any:
    """e**-|x| times the modified Bessel function of the first kind and order 0."""
    return call(scientific.i0e, x)


def i1e(x: Any) -> Any:
    """e**-|x| times the modified Bessel function of the first kind and order 1."""
    return call(scientific.i1e, x)


def logsumexp(
    a: Any,
    axis: Any = None,
    b: Any = None,
    keepdims: bool = False,
    return_sign: bool = False,
    where: Any = None,
) -> Any:
    """log(sum(b exp(a))) over `axis`, without overflow, of the elements `where` a mask holds.

    With `return_sign` it gives the logarithm of the sum's size, and the sum's sign.
    """
    np, a = numpy_for(a, b, where), _floats(a)
    a = a if where is None else np.where(where, a, -math.inf)
    if b is None and not return_sign:
        return call(statistics.logsumexp, a, axis=axis, keepdims=keepdims)
    b = 1 if b is None else b
    # A term whose weight is 0 must not set the scale, but keeps its derivative by that weight.
    weighted = np.where(np.not_equal(b, 0), a, -math.inf)
    shift = call(block_grad, weighted.max(axis, keepdims=True, initial=-math.inf))
    shift = np.where(np.isfinite(shift), shift, 0)
    harmful = np.equal(b, 0) & ~np.isfinite(np.exp(a - shift))
    total = (np.exp(np.where(harmful, -math.inf, a - shift)) * b).sum(axis, keepdims=keepdims)
    shift = shift if keepdims else shift.sum(axis)
    if return_sign:
        return np.log(total * np.sign(total)) + shift, np.sign(total)
    return np.log(total) + shift


def log_softmax(x: Any, axis: Any = None) -> Any:
    """x - logsumexp(x) over `axis`, by default all axes."""
    x = _floats(x)
    x = x - call(block_grad, x.max(axis, keepdims=True))
    return x - logsumexp(x, axis, keepdims=True)


def softmax(x: Any, axis: Any = None) -> Any:
    """exp(x) / sum(exp(x)) over `axis`, by default all axes."""
    return log_softmax(x, axis).exp()
