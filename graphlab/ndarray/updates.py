"""The optimizers' steps as functions on arrays: `mx.nd.sgd_update` and its kin.

They compute on the buffers, not through ops: the rate may change at every step, and an op is
planned anew for each value of a parameter.
"""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from graphlab.context import activate
from graphlab.errors import ArgumentTypeError, DTypeError, MXNetError, ShapeError
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT32, FLOATS, as_dtype, common_dtype
from graphlab.ndarray.ndarray import NDArray, common_context, ndarray
from graphlab.ndarray.state import is_recording

Rule: TypeAlias = Callable[..., tuple[Any, ...]]
"""From the weight, the gradient and the states to the new weight and the new states."""
UPDATES: dict[str, Callable[..., NDArray]] = {}

_CONTRACT = (
    "Gives the new weight, in `out` if that is given, and changes the other states in place. "
    "A negative bound clips nothing."
)


def _declare(name: str, rule: Rule, *, with_copy: bool = False) -> None:
    parameters = list(inspect.signature(rule).parameters.values())
    count = [parameter.name for parameter in parameters].index("lr")
    if with_copy:
        parameters.insert(count, parameters[0].replace(name="weight32"))
    signature = inspect.Signature(parameters)

    def update(*args: Any, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
        kwargs.pop("lazy_update", None)  # which concerns sparse arrays only
        try:
            given = list(signature.bind(*args, **kwargs).arguments.items())
        except TypeError as error:
            raise ArgumentTypeError(f"{update.__name__}: {error}") from None
        arrays, settings = dict(given[: count + with_copy]), dict(given[count + with_copy :])
        try:
            _check(arrays if out is None else arrays | {"out": out}, settings)
            scalars = {key: float(value) for key, value in settings.items()}
            return _step(functools.partial(rule, **scalars), arrays, out)
        except MXNetError as error:
            raise error.within(update.__name__) from None

    update.__name__ = update.__qualname__ = name
    precision = "\n\nThe step is taken in float32, on `weight32`." * with_copy
    update.__doc__ = f"{inspect.getdoc(rule)}{precision}\n\n{_CONTRACT}"
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    vars(update)["__signature__"] = inspect.Signature([*parameters, out])
    UPDATES[name] = update


def _check(arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if not isinstance(value, numbers.Real):
            raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    weight = arrays["weight"]
    for name, array in arrays.items():
        if not isinstance(array, NDArray):
            raise ArgumentTypeError(f"{name} must be an NDArray, not {type(array).__name__}")
        if array.shape != weight.shape:
            raise ShapeError(f"weight has shape {weight.shape}, but {name} {array.shape}")
        is_wide = "weight32" in arrays and name not in ("weight", "grad", "out")
        wanted = FLOAT32 if is_wide else common_dtype([as_dtype(weight.dtype)], FLOATS)
        if array.dtype != wanted:
            raise DTypeError(f"{name} must be {wanted}, not {as_dtype(array.dtype)}")


def _step(rule: Rule, arrays: dict[str, NDArray], out: NDArray | None) -> NDArray:
    weight, grad, *states = arrays.values()
    ctx = common_context([*arrays.values(), weight if out is None else out])
    plain = not is_recording() and all(isinstance(x._value, Tensor) for x in arrays.values())
    w, g, *old = (x._data if plain else x.as_np_ndarray() for x in (weight, grad, *states))
    with activate(ctx), np.errstate(all="ignore"):
        if "weight32" in arrays:
            wide, *new = rule(old[-1], g.astype(FLOAT32), *old[:-1])
            results = [wide, *new, wide]
        else:
            results = list(rule(w, g, *old))
    out = weight.copy() if out is None else out
    for target, result in zip([out, *states], results, strict=True):
        target._assign(NDArray(result[...], ctx) if plain else result)
    return out


def _update(rule: Rule) -> Rule:
    _declare(rule.__name__, rule)
    return rule


def clipped(x: Any, bound: float) -> Any:
    """Each element within ±bound, unless that is negative."""
    return x if bound < 0 else _library(x).clip(x, -bound, bound)


def _library(x: Any) -> Any:
    """NumPy's functions take CuPy's arrays too, but not traced ones."""
    return x.__array_namespace__() if isinstance(x, ndarray) else np


def _sqrt(x: Any) -> Any:
    return _library(x).sqrt(x)


def _sign(x: Any) -> Any:
    return _library(x).sign(x)


# fmt: off
@_update
def sgd_update(
    weight: Any, grad: Any,
    lr: float, wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight - lr (clip(rescale_grad grad) + wd weight)."""
    return (weight - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight),)


@_update
def sgd_mom_update(
    weight: Any, grad: Any, mom: Any,
    lr: float, momentum: float = 0,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight + mom, after mom = momentum mom - lr (clip(rescale_grad grad) + wd weight)."""
    mom = momentum * mom - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    return weight + mom, mom


@_update
def nag_mom_update(
    weight: Any, grad: Any, mom: Any,
    lr: float, momentum: float = 0,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """Nesterov's rule: weight + momentum mom - s, after mom = momentum mom - s.

    s is lr (clip(rescale_grad grad) + wd weight).
    """
    step = lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    mom = momentum * mom - step
    return weight + (momentum * mom - step), mom


@_update
def adam_update(
    weight: Any, grad: Any, mean: Any, var: Any,
    lr: float, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight - lr mean / (sqrt(var) + epsilon), with no correction for bias.

    mean and var are running means of clip(rescale_grad grad + wd weight) and of its square.
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, var = _blend(mean, grad, beta1), _blend(var, grad * grad, beta2)
    return weight - lr * mean / (_sqrt(var) + epsilon), mean, var


@_update
def rmsprop_update(
    weight: Any, grad: Any, n: Any,
    lr: float, gamma1: float = 0.95, epsilon: float = 1e-8,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1, clip_weights: float = -1,
) -> tuple[Any, ...]:
    """weight - lr d / sqrt(n + epsilon), where n is a running mean of d**2.

    d is clip(rescale_grad grad + wd weight).
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    n = _blend(n, grad * grad, gamma1)
    return clipped(weight - lr * grad / _sqrt(n + epsilon), clip_weights), n


@_update
def rmspropalex_update(
    weight: Any, grad: Any, n: Any, g: Any, delta: Any,
    lr: float, gamma1: float = 0.95, gamma2: float = 0.9, epsilon: float = 1e-8,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1, clip_weights: float = -1,
) -> tuple[Any, ...]:
    """Graves's rule: weight + delta, after delta = gamma2 delta - lr d / sqrt(n - g**2 + epsilon).

    g and n are running means of d = clip(rescale_grad grad + wd weight) and of its square.
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    n, g = _blend(n, grad * grad, gamma1), _blend(g, grad, gamma1)
    variance = _library(n).maximum(n - g * g, 0)  # with a steady gradient, it may round below 0
    delta = gamma2 * delta - lr * grad / _sqrt(variance + epsilon)
    return clipped(weight + delta, clip_weights), n, g, delta


@_update
def signsgd_update(
    weight: Any, grad: Any,
    lr: float, wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight - lr (sign(grad) + wd weight)."""
    return (weight - lr * (_sign(grad) + wd * weight),)


@_update
def signum_update(
    weight: Any, grad: Any, mom: Any,
    lr: float, momentum: float = 0,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1, wd_lh: float = 0,
) -> tuple[Any, ...]:
    """weight + lr (sign(mom) - wd_lh weight).

    mom is a running mean of -(clip(rescale_grad grad) + wd weight).
    """
    mom = _blend(mom, -(clipped(rescale_grad * grad, clip_gradient) + wd * weight), momentum)
    return weight + lr * (_sign(mom) - wd_lh * weight), mom


@_update
def ftrl_update(
    weight: Any, grad: Any, z: Any, n: Any,
    lr: float, lamda1: float = 0.01, beta: float = 1,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """Follow the regularised leader (McMahan et al., 2013), with the L1 penalty `lamda1`."""
    grad = clipped(rescale_grad * grad, clip_gradient)
    total = n + grad * grad
    z = z + grad - (_sqrt(total) - _sqrt(n)) * weight / lr
    return (clipped(z, lamda1) - z) / ((beta + _sqrt(total)) / lr + wd), z, total


@_update
def ftml_update(
    weight: Any, grad: Any, d: Any, v: Any, z: Any,
    lr: float, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, t: float = 1,
    wd: float = 0, rescale_grad: float = 1, clip_grad: float = -1,
) -> tuple[Any, ...]:
    """Follow the moving leader (Zheng and Kwok, 2017), at update number `t`."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_grad)
    v = _blend(v, grad * grad, beta2)
    scale = (_sqrt(v / (1 - beta2**t)) + epsilon) * (1 - beta1**t) / lr
    z = _blend(z, grad, beta1) - (scale - beta1 * d) * weight
    return -z / scale, scale, v, z
# fmt: on


def _blend(mean: Any, new: Any, kept: float) -> Any:
    return kept * mean + (1 - kept) * new


for _rule in (sgd_update, sgd_mom_update, nag_mom_update):
    _declare(f"mp_{_rule.__name__}", _rule, with_copy=True)
