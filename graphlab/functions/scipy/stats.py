"""Distributions, with SciPy's parameters. Arguments broadcast, and all may be differentiated."""

from __future__ import annotations

from typing import Any

from graphlab.functions.scipy import special
from graphlab.functions.scipy._calls import call, numpy_for, operand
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


class t(_Continuous):
    """Student's t distribution with `df` degrees of freedom."""

    @staticmethod
    def logpdf(x: Any, df: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.t, x, df, loc, scale)


class cauchy(_Continuous):
    """The Cauchy distribution."""

    @staticmethod
    def logpdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.cauchy, x, loc, scale)


class laplace(_Continuous):
    """The Laplace distribution."""

    @staticmethod
    def logpdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.laplace, x, loc, scale)


class expon(_Continuous):
    """The exponential distribution, whose mean is `loc + scale`."""

    @staticmethod
    def logpdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.expon, x, loc, scale)


class uniform(_Continuous):
    """The uniform distribution from `loc` to `loc + scale`."""

    @staticmethod
    def logpdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.uniform, x, loc, scale)


class gamma(_Continuous):
    """The gamma distribution with the shape `a`."""

    @staticmethod
    def logpdf(x: Any, a: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.gamma, x, a, loc, scale)


class beta(_Continuous):
    """The beta distribution."""

    @staticmethod
    def logpdf(x: Any, a: Any, b: Any, loc: Any = 0, scale: Any = 1) -> Any:
        """The logarithm of the density."""
        return call(densities.beta, x, a, b, loc, scale)


class dirichlet(_Continuous):
    """The Dirichlet distribution. The components lie along the first axis of x."""

    @staticmethod
    def logpdf(x: Any, alpha: Any) -> Any:
        """The logarithm of the density."""
        return call(densities.dirichlet, x, alpha)


class poisson(_Discrete):
    """The Poisson distribution with the mean `mu`."""

    @staticmethod
    def logpmf(k: Any, mu: Any, loc: Any = 0) -> Any:
        """The logarithm of the probability."""
        return call(densities.poisson, k, mu, loc)


class bernoulli(_Discrete):
    """1 with the probability p, and else 0."""

    @staticmethod
    def logpmf(k: Any, p: Any, loc: Any = 0) -> Any:
        """The logarithm of the probability."""
        return call(densities.bernoulli, k, p, loc)


class binom(_Discrete):
    """The number of successes in n trials."""

    @staticmethod
    def logpmf(k: Any, n: Any, p: Any, loc: Any = 0) -> Any:
        """The logarithm of the probability."""
        return call(densities.binom, k, n, p, loc)


class nbinom(_Discrete):
    """The number of failures before the n-th success. n need not be whole."""

    @staticmethod
    def logpmf(k: Any, n: Any, p: Any, loc: Any = 0) -> Any:
        """The logarithm of the probability."""
        return call(densities.nbinom, k, n, p, loc)
