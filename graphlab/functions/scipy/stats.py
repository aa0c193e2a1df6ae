"""Distributions, with SciPy's parameters. Arguments broadcast, and all may be differentiated."""

from __future__ import annotations

from functools import partial
from typing import Any, TypeVar

from graphlab.frontend.namespace import positional, with_signature
from graphlab.functions.scipy import special
from graphlab.functions.scipy._calls import call, numpy_for, operand
from graphlab.ir.op import Op
from graphlab.ir.params import REQUIRED
from graphlab.ops.pointwise import densities
from graphlab.ops.pointwise.scientific import as_float
from graphlab.ops.reduce.statistics import multivariate_normal_logpdf

__all__ = [
    "bernoulli",
    "beta",
    "binom",
    "cauchy",
    "dirichlet",
    "expon",
    "gamma",
    "laplace",
    "multivariate_normal",
    "nbinom",
    "norm",
    "poisson",
    "t",
    "uniform",
]


_D = TypeVar("_D")
_DEFAULTS = {"loc": 0, "scale": 1}


class _Continuous:
    logpdf: Any

    @classmethod
    def pdf(cls, *args: Any, **kwargs: Any) -> Any:
        """The density. It takes what `logpdf` takes."""
        return cls.logpdf(*args, **kwargs).exp()


class _Discrete:
    logpmf: Any

    @classmethod
    def pmf(cls, *args: Any, **kwargs: Any) -> Any:
        """The probability. It takes what `logpmf` takes."""
        return cls.logpmf(*args, **kwargs).exp()


def _standardized(x: Any, loc: Any, scale: Any) -> Any:
    np = numpy_for(x, loc, scale)
    return np.where(np.greater(scale, 0), np.subtract(x, loc) / scale, np.nan)


class norm(_Continuous):
    """The normal distribution."""

    @staticmethod
    def logpdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.norm, x, loc, scale)

    @staticmethod
    def cdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The probability of at most x."""
        return special.ndtr(_standardized(x, loc, scale))

    @staticmethod
    def logcdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of `cdf`, without underflow."""
        return special.log_ndtr(_standardized(x, loc, scale))

    @staticmethod
    def sf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The probability of more than x."""
        return special.ndtr(-_standardized(x, loc, scale))

    @staticmethod
    def logsf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of `sf`, without underflow."""
        return special.log_ndtr(-_standardized(x, loc, scale))

    @staticmethod
    def ppf(q: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The inverse of `cdf`."""
        np = numpy_for(q, loc, scale)
        return np.where(np.greater(scale, 0), special.ndtri(q) * scale + loc, np.nan)


class multivariate_normal(_Continuous):
    """The normal distribution along the last axis. `cov` may be a number or a diagonal."""

    @staticmethod
    def logpdf(x: Any, mean: Any = None, cov: Any = 1) -> Any:
        """The logarithm of the density."""
        np, mean = numpy_for(x, mean, cov), 0 if mean is None else mean
        residual = call(as_float, np.subtract(x, mean))
        if np is numpy_for() and np.ndim(cov) < 2:
            terms = norm.logpdf(residual, 0, operand(cov).sqrt() if np.ndim(cov) else cov**0.5)
            return terms.sum(-1) if np.ndim(mean) or np.ndim(cov) else terms
        return call(multivariate_normal_logpdf, residual, 0, cov)


def _distribution(base: type[_D], op: Op, doc: str) -> type[_D]:
    """The class whose one method of its own calls the op, such as "t.logpdf"."""
    (name, method), inputs = op.title.split("."), op.signature.inputs
    parameters = [positional(x, _DEFAULTS.get(x, REQUIRED)) for x in inputs]

    def evaluate(given: dict[str, Any]) -> Any:
        return call(op, *map((_DEFAULTS | given).get, inputs))

    noun = "density" if base is _Continuous else "probability"
    function = with_signature(op.title, parameters, f"The logarithm of the {noun}.", evaluate)
    function.__qualname__ = op.title
    return type(name, (base,), {method: staticmethod(function), "__doc__": doc})


_continuous, _discrete = partial(_distribution, _Continuous), partial(_distribution, _Discrete)

t = _continuous(densities.t, "Student's t distribution with `df` degrees of freedom.")
cauchy = _continuous(densities.cauchy, "The Cauchy distribution.")
laplace = _continuous(densities.laplace, "The Laplace distribution.")
expon = _continuous(densities.expon, "The exponential distribution, whose mean is `loc + scale`.")
uniform = _continuous(densities.uniform, "The uniform distribution from `loc` to `loc + scale`.")
gamma = _continuous(densities.gamma, "The gamma distribution with the shape `a`.")
beta = _continuous(densities.beta, "The beta distribution.")
dirichlet = _continuous(
    densities.dirichlet, "The Dirichlet distribution. The components lie along the first axis of x."
)
poisson = _discrete(densities.poisson, "The Poisson distribution with the mean `mu`.")
bernoulli = _discrete(densities.bernoulli, "1 with the probability p, and else 0.")
binom = _discrete(densities.binom, "The number of successes in n trials.")
nbinom = _discrete(
    densities.nbinom, "The number of failures before the n-th success. n need not be whole."
)
