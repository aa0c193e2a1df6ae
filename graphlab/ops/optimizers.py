"""The optimizers' steps. Each rule is a formula that works on buffers, arrays and values alike."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.lowering import Expansion
from graphlab.ir.registry import register
from graphlab.ir.samples import between, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.value import Value
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.binary import maximum, minimum

Rule: TypeAlias = Callable[..., tuple[Any, ...]]
"""From the weight, the gradient and the states to the new weight and the new states."""
RULES: dict[str, Rule] = {}

_ON_VALUES = SimpleNamespace(
    sqrt=unary.sqrt,
    sign=unary.sign,
    maximum=lambda x, low: maximum.with_scalar(x, scalar=low),
    clip=lambda x, low, high: minimum.with_scalar(maximum.with_scalar(x, scalar=low), scalar=high),
)


def _update(rule: Rule) -> Rule:
    """Declare the op whose output is the new weight, and whose auxiliary states are the rest."""
    name, code = rule.__name__, rule.__code__
    states = code.co_varnames[2 : code.co_argcount]
    small = between(0.1, 0.9, (3,))
    domains = [small, small, between(1, 2, (3,)), small, small]
    op = make_op(
        name,
        rule,
        Expansion(lambda *inputs, **attrs: rule(*inputs, **attrs)[0]),
        shape=same_shape,
        dtypes=FLOATS,
        auxiliary=states,
        ignored=["lazy_update"],
        samples=[sample(*domains[: code.co_argcount], lr=0.1, wd=0.01)],
    )
    if states:
        results = ("output", *states)
        whole = make_op(name, rule, Expansion(rule), outputs=results, dtypes=FLOATS, paths=())
        op.effects.variant = lambda is_train, attrs: (whole, attrs)
    register(op)
    RULES[name] = rule
    return rule


def clipped(x: Any, bound: float) -> Any:
    """Each element within ±bound, unless that is negative."""
    return x if bound < 0 else _library(x).clip(x, -bound, bound)


def _library(x: Any) -> Any:
    """NumPy's functions take CuPy's arrays too, but not values or traced arrays."""
    if isinstance(x, Value):
        return _ON_VALUES
    return x.__array_namespace__() if hasattr(x, "__array_namespace__") else np


def _sqrt(x: Any) -> Any:
    return _library(x).sqrt(x)


def _sign(x: Any) -> Any:
    return _library(x).sign(x)


# fmt: off
@_update
def sgd_update(
    weight: Any, grad: Any,
    *, lr: float, wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight - lr (clip(rescale_grad grad) + wd weight)."""
    return (weight - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight),)


@_update
def sgd_mom_update(
    weight: Any, grad: Any, mom: Any,
    *, lr: float, momentum: float = 0,
    wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight + mom, after mom = momentum mom - lr (clip(rescale_grad grad) + wd weight)."""
    mom = momentum * mom - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    return weight + mom, mom


@_update
def nag_mom_update(
    weight: Any, grad: Any, mom: Any,
    *, lr: float, momentum: float = 0,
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
    *, lr: float, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8,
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
    *, lr: float, gamma1: float = 0.95, epsilon: float = 1e-8,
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
    *, lr: float, gamma1: float = 0.95, gamma2: float = 0.9, epsilon: float = 1e-8,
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
    *, lr: float, wd: float = 0, rescale_grad: float = 1, clip_gradient: float = -1,
) -> tuple[Any, ...]:
    """weight - lr (sign(grad) + wd weight)."""
    return (weight - lr * (_sign(grad) + wd * weight),)


@_update
def signum_update(
    weight: Any, grad: Any, mom: Any,
    *, lr: float, momentum: float = 0,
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
    *, lr: float, lamda1: float = 0.01, beta: float = 1,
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
    *, lr: float, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, t: float = 1,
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
