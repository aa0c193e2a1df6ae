"""The classic distributions that `mx.nd.random` and `mx.sym.random` make their functions from."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphlab.errors import ArgumentTypeError

_REQUIRED = inspect.Parameter.empty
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
        {"low": _REQUIRED, "high": _REQUIRED},
        "Integers from `low` up to but not including `high`, by default as int32.",
    ),
}
"""The defaults of each one's parameters, and its docstring."""


def sampler(name: str, draw: Callable[..., Any]) -> Callable[..., Any]:
    """The function that takes a distribution's parameters, and then the other arguments of `draw`.

    It calls `draw(name, parameters, ...)`.
    """
    defaults, doc = DISTRIBUTIONS[name]
    by_position = inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = [inspect.Parameter(key, by_position, default=value) for key, value in defaults.items()]
    _, _, *others = inspect.signature(draw).parameters.values()
    signature = inspect.Signature([*own, *others])

    @functools.cache
    def check(positions: int, *keywords: str) -> None:
        """Once for each form of call, since `bind` is slow."""
        try:
            signature.bind(*range(positions), **dict.fromkeys(keywords))
        except TypeError as error:
            raise ArgumentTypeError(f"random.{name}: {error}") from None

    def sample(*args: Any, **kwargs: Any) -> Any:
        check(len(args), *kwargs)
        named = [kwargs.pop(p.name, p.default) for p in own[len(args) :]]
        return draw(name, [*args[: len(own)], *named], *args[len(own) :], **kwargs)

    sample.__name__ = sample.__qualname__ = name
    sample.__module__, sample.__doc__ = draw.__module__, doc
    vars(sample)["__signature__"] = signature
    return sample
