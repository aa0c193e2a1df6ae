"""Starting values for parameters: `mx.init`. Random ones follow `mx.random.seed`."""

from __future__ import annotations

import json
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError, ArgumentTypeError, ShapeError, one_of
from graphlab.ndarray.ndarray import NDArray
from graphlab.training._catalog import Catalog

__all__ = [
    "Bilinear",
    "Constant",
    "InitDesc",
    "Initializer",
    "LSTMBias",
    "Load",
    "MSRAPrelu",
    "Mixed",
    "Normal",
    "One",
    "Orthogonal",
    "Uniform",
    "Xavier",
    "Zero",
    "alias",
    "create",
    "register",
]

_BY_ENDING = {
    ("weight",): "_init_weight",
    ("bias",): "_init_bias",
    ("gamma",): "_init_gamma",
    ("beta",): "_init_beta",
    ("moving_mean", "running_mean", "moving_inv_var", "moving_avg", "min"): "_init_zero",
    ("moving_var", "running_var", "max"): "_init_one",
}


class InitDesc(str):
    """A variable's name, with its attributes."""

    attrs: Mapping[str, str]
    global_init: Any
    _uniform: Callable[[int], Any] | None = None
    """Gives numbers from 0 to 1, in place of `mx.nd.random`."""

    def __new__(
        cls, name: str, attrs: Mapping[str, str] | None = None, global_init: Any = None
    ) -> Self:
        desc = super().__new__(cls, name)
        desc.attrs, desc.global_init = attrs or {}, global_init
        return desc


class Initializer:
    """`init(name, array)` fills the array. A subclass defines `_init_weight(name, array)`.

    A variable's own `init` comes first. Otherwise the name's ending decides: a weight gets
    `_init_weight`; a bias, beta or moving mean 0; a gamma or moving variance 1.
    """

    _verbose = False
    _print_func: Callable[[NDArray], Any] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], Any] | None = None
    ) -> Self:
        """Log each array that is filled, with `print_func(array)` or its root mean square."""
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """JSON from which `create` makes an equal initializer."""
        spec = [type(self).__name__.lower(), self._kwargs]
        return json.dumps(spec, default=lambda array: np.asarray(array).tolist())

    def __call__(self, desc: str, arr: NDArray) -> None:
        if not (isinstance(desc, str) and isinstance(arr, NDArray)):
            raise ArgumentTypeError("an initializer takes a name and an NDArray")
        if isinstance(desc, InitDesc) and desc.global_init is None:
            desc.global_init = self
        if own := getattr(desc, "attrs", {}).get("__init__"):
            create(own)._init_weight(desc, arr)
        else:
            methods = (method for endings, method in _BY_ENDING.items() if desc.endswith(endings))
            getattr(self, next(methods, "_init_default"))(desc, arr)
        if self._verbose:
            summary = self._print_func or (lambda x: np.sqrt(np.mean(x.asnumpy() ** 2)))
            logging.info("Initialized %s: %s", desc, summary(arr))

    # Subclasses that were written for MXNet override these.

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[...] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[...] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ArgumentError(
            f"{str(name)!r} does not end in weight, bias, gamma or beta, so it needs an "
            "initializer of its own, as in mx.sym.var(name, init=mx.init.Zero()); if it is an "
            "input, list it in the Module's data_names or label_names"
        )


_catalog = Catalog("initializer", Initializer)
register, alias, create = _catalog.register, _catalog.alias, _catalog.create


def _draw(name: str, like: NDArray, scale: float, *, uniform: bool) -> NDArray:
    if uniform and (source := getattr(name, "_uniform", None)):
        return nd.array(source(like.size) * (2 * scale) - scale, like.context, like.dtype)
    sampler = nd.random.uniform if uniform else nd.random.normal
    low = -scale if uniform else 0
    return sampler(low, scale, like.size, dtype=like.dtype, ctx=like.context)


def _fill(arr: NDArray, values: Any) -> None:
    arr[...] = values.reshape(arr.shape) if arr.ndim else values[0]


def _require_axes(owner: object, name: str, arr: NDArray, count: int) -> None:
    if arr.ndim < count:
        kind = type(owner).__name__
        raise ShapeError(f"{kind} needs {count} axes or more, but {str(name)!r} is {arr.shape}")


@alias("zeros")
class Zero(Initializer):
    """Weights of 0."""

    _init_weight = Initializer._init_zero


@alias("ones")
class One(Initializer):
    """Weights of 1."""

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """Weights of `value`: a number, or an array that broadcasts."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = self.value


@register
class Uniform(Initializer):
    """Weights that are uniform between -scale and scale."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill(arr, _draw(name, arr, self.scale, uniform=True))


@register
class Normal(Initializer):
    """Normal weights, with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill(arr, _draw(name, arr, self.sigma, uniform=False))


@register
class Orthogonal(Initializer):
    """`scale` times a matrix with orthonormal rows or columns. Later axes count as columns."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale, self.rand_type = scale, one_of("rand_type", rand_type, "uniform", "normal")

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _require_axes(self, name, arr, 1)
        draw = _draw(name, arr, 1, uniform=self.rand_type == "uniform").asnumpy()
        U, _, Vh = np.linalg.svd(draw.reshape(len(arr), -1).astype(float), full_matrices=False)
        _fill(arr, self.scale * U @ Vh)


@register
class Xavier(Initializer):
    """Glorot and Bengio's weights, whose bound or deviation is sqrt(magnitude / fan).

    The fan is the number of inputs to a unit ("in"), of outputs ("out"), or their mean ("avg").
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = one_of("rnd_type", rnd_type, "uniform", "gaussian")
        self.factor_type = one_of("factor_type", factor_type, "avg", "in", "out")
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _require_axes(self, name, arr, 2)
        outputs, inputs, *window = arr.shape
        units = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}[self.factor_type]
        scale = math.sqrt(self.magnitude / (units * math.prod(window) or 1))
        _fill(arr, _draw(name, arr, scale, uniform=self.rnd_type == "uniform"))


@register
class MSRAPrelu(Xavier):
    """He et al.'s normal weights, for rectifiers with this `slope` below 0."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """Kernels with which a deconvolution interpolates linearly along the last two axes."""

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _require_axes(self, name, arr, 2)

        def tent(size: int) -> Any:
            half = (size + 1) // 2
            return 1 - abs(np.arange(size) - (2 * half - 1 - half % 2) / 2) / half

        arr[...] = np.outer(*map(tent, arr.shape[-2:]))


@register
class LSTMBias(Initializer):
    """Zeros, but `forget_bias` in the second quarter, which is an LSTM's forget gate."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = 0
        arr[len(arr) // 4 : len(arr) // 4 * 2] = self.forget_bias


class Mixed:
    """Uses the initializer of the first regular expression that matches the name's start."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        if len(patterns) != len(initializers):
            raise ArgumentError("Mixed takes one initializer for each pattern")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, initializer in self.map:
            if pattern.match(name):
                initializer(name, arr)
                return
        raise ArgumentError(f"Mixed: no pattern matches {str(name)!r}; '.*' would match any name")


class Load:
    """Takes values from a .params file or a dict, and from `default_init` for other names."""

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        arrays = nd.load(param) if isinstance(param, str | os.PathLike) else param
        if not isinstance(arrays, Mapping):
            raise ArgumentTypeError("Load takes arrays by name: a dict, or a file of one")
        self.param = {re.sub("^(arg|aux):", "", name): x for name, x in arrays.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            if (shape := self.param[name].shape) != arr.shape:
                raise ShapeError(f"Load: {str(name)!r} must have shape {arr.shape}, not {shape}")
            arr[...] = self.param[name]
        elif self.default_init is None:
            raise ArgumentError(f"Load: there is no array for {str(name)!r}, and no default_init")
        else:
            self.default_init(name, arr)
        if self.verbose:
            logging.info(
                "Initialized %s by %s", name, "loading" if name in self.param else "default"
            )
