"""The classic distributions that `mx.nd.random` and `mx.sym.random` make their functions from."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

from graphlab.frontend.namespace import positional, with_signature
from graphlab.ir.params import REQUIRED

DISTRIBUTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "uniform": ({"low": 0, "high": 1}, "Values spread evenly from `low` up to `high`."),
    "normal": (
        {"loc": 0, "scale": 1},
        "Gaussian values with the mean `loc` and the standard deviation `scale`.",
    ),
    "exponential": ({"scale": 1}, "Exponentially distributed values with the mean `scale`."),
    "gamma": (
        {"alpha": 1, "beta": 1},
        "Gamma distributed values with the shape `alpha` and the scale `beta`.",
    ),
    "poisson": ({"lam": 1}, "Counts with the mean and the variance `lam`."),
    "negative_binomial": (
        {"k": 1, "p": 1},
        "The number of failures before `k` successes, each of which has the probability `p`.",
    ),
    "generalized_negative_binomial": (
        {"mu": 1, "alpha": 1},
        "Counts with the mean `mu` and the variance `mu + alpha * mu**2`.",
    ),
    "randint": (
        {"low": REQUIRED, "high": REQUIRED},
        "Integers from `low` up to but not including `high`, by default as int32.",
    ),
}
"""The defaults of each one's parameters, and its docstring."""


def sampler(name: str, draw: Callable[..., Any]) -> Callable[..., Any]:
    """The function that takes a distribution's parameters, and then the other arguments of `draw`.

    It calls `draw(name, parameters, ...)`.
    """
    defaults, doc = DISTRIBUTIONS[name]
    _, _, *others = inspect.signature(draw).parameters.values()

    def sample(given: dict[str, Any]) -> Any:
        parameters = [given.pop(key, default) for key, default in defaults.items()]
        return draw(name, parameters, **given)

    sample.__module__ = draw.__module__
    own = itertools.starmap(positional, defaults.items())
    return with_signature(f"random.{name}", [*own, *others], doc, sample)
