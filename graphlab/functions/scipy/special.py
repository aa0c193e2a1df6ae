"""Special functions of real numbers. Integers count as floats, and arguments broadcast."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from graphlab.frontend.namespace import positional, with_signature
from graphlab.functions.scipy._calls import call, numpy_for
from graphlab.ir.op import Op
from graphlab.ops.control import gradients
from graphlab.ops.nn import layers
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


def _calling(op: Op, doc: str, name: str = "", inputs: str = "x") -> Callable[..., Any]:
    """The function that is one op, by default under its name. A primitive takes one float array."""

    def function(given: dict[str, Any]) -> Any:
        if op.body:
            return call(op, *map(given.get, inputs))
        return call(op, _floats(given[inputs]))

    return with_signature(name or op.title, map(positional, inputs), doc, function)


gamma = _calling(special.gamma, "The gamma function.")
gammaln = _calling(special.gammaln, "log |gamma(x)|.")
betaln = _calling(
    scientific.betaln,
    "log |gamma(a) gamma(b) / gamma(a + b)|, without cancellation if one is large.",
    inputs="ab",
)
erf = _calling(special.erf, "The error function.")
erfc = _calling(scientific.erfc, "1 - erf(x), accurate for large x.")
erfinv = _calling(special.erfinv, "The inverse of `erf`.", inputs="y")
ndtr = _calling(scientific.ndtr, "The standard normal distribution function.")
log_ndtr = _calling(scientific.log_ndtr, "log(ndtr(x)), without underflow.")
ndtri = _calling(special.normal_quantile, "The inverse of `ndtr`.", "ndtri", inputs="p")
expit = _calling(unary.sigmoid, "1 / (1 + e**-x).", "expit")
log_expit = _calling(layers.log_sigmoid, "log(expit(x)), without underflow.", "log_expit")
logit = _calling(scientific.logit, "log(p / (1 - p)), the inverse of `expit`.", inputs="p")
_ZERO = "which is 0 where x is 0, unless y is NaN."
xlogy = _calling(scientific.xlogy, f"x log(y), {_ZERO}", inputs="xy")
xlog1py = _calling(scientific.xlog1py, f"x log(1 + y), {_ZERO}", inputs="xy")
_BESSEL = "e**-|x| times the modified Bessel function of the first kind and order"
i0e = _calling(scientific.i0e, f"{_BESSEL} 0.")
i1e = _calling(scientific.i1e, f"{_BESSEL} 1.")


def digamma(x: Any) -> Any:
    """The derivative of `gammaln`."""
    return polygamma(0, x)


psi = digamma


def polygamma(n: int, x: Any) -> Any:
    """The n-th derivative of `digamma`, for one whole number n."""
    return call(special.polygamma, _floats(x), n=n)


def entr(x: Any) -> Any:
    """-x log(x), which is 0 at 0 and -inf below."""
    x = _floats(x)
    return numpy_for(x).where(x < 0, -math.inf, -xlogy(x, x))


def multigammaln(a: Any, d: int) -> Any:
    """The logarithm of the multivariate gamma function in `d` dimensions."""
    return sum(gammaln(_floats(a) - j / 2) for j in range(d)) + d * (d - 1) / 4 * math.log(math.pi)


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
    shift = call(gradients.block_grad, weighted.max(axis, keepdims=True, initial=-math.inf))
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
    x = x - call(gradients.block_grad, x.max(axis, keepdims=True))
    return x - logsumexp(x, axis, keepdims=True)


def softmax(x: Any, axis: Any = None) -> Any:
    """exp(x) / sum(exp(x)) over `axis`, by default all axes."""
    return log_softmax(x, axis).exp()
