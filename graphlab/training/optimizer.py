"""Rules that update weights in place from their gradients: `mx.optimizer`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias, TypeVar

from graphlab import ndarray as nd
from graphlab.context import Context
from graphlab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DTypeError,
    FormatError,
    ShapeError,
    within,
)
from graphlab.ir.dtypes import FLOAT16, FLOAT32, FLOATS, common_dtype
from graphlab.ndarray import autograd
from graphlab.ndarray.ndarray import ND_FUNCTIONS, NDArray
from graphlab.ops.optimizers import clipped
from graphlab.training import _states

__all__ = [
    "NAG",
    "SGD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "Adamax",
    "Ftrl",
    "Nadam",
    "Optimizer",
    "RMSProp",
    "Signum",
    "Updater",
    "create",
    "get_updater",
    "register",
]

Index: TypeAlias = int | str
_Settings: TypeAlias = dict[str, float]
_O = TypeVar("_O", bound="type[Optimizer]")


class Optimizer:
    """What all rules share. A subclass defines `update`, and `create_state` if it keeps any.

    Args:
        rescale_grad: multiplies every gradient; often 1 / the batch size.
        param_idx2name: the name of the weight with each index. Of named weights, only those that
            end in `_weight` or `_gamma` decay, unless `set_wd_mult` says otherwise.
        wd: the weight decay, which adds `wd * weight` to the gradient.
        clip_gradient: bounds each element of the rescaled gradient.
        lr_scheduler: gives the learning rate from the number of updates.
        sym: a symbol, whose variables' `lr_mult` and `wd_mult` then apply.
        begin_num_update: the number of updates that have been made already.
        multi_precision: whether float16 weights are updated through a float32 copy.
        param_dict: the Gluon parameter with each index, whose `lr_mult` and `wd_mult` then apply.
    """

    opt_registry: ClassVar[dict[str, type[Optimizer]]] = {}
    _default_rate = 0.01
    _state_count = 0
    param_dict: Mapping[Index, Any] = MappingProxyType({})  # also for old pickles

    def __init__(
        self,
        *,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Index, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Callable[[int], float] | None = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Index, Any] | None = None,
    ) -> None:
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr = self._default_rate if learning_rate is None else learning_rate
        self.lr_scheduler, self.multi_precision = lr_scheduler, multi_precision
        if learning_rate is not None and hasattr(lr_scheduler, "base_lr"):
            setattr(lr_scheduler, "base_lr", learning_rate)  # noqa: B010 - any callable will do
        self.num_update = self.begin_num_update = begin_num_update
        self.idx2name, self.param_dict = dict(param_idx2name or {}), dict(param_dict or {})
        self._index_update_count: dict[Index, int] = {}
        self._attributes = {} if sym is None else sym.attr_dict()
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: _O) -> _O:
        """Let `create` find a subclass by its name, in any case."""
        Optimizer.opt_registry[klass.__name__.lower()] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> Optimizer:
        """The registered optimizer called `name`, with these arguments."""
        klass = Optimizer.opt_registry.get(str(name).lower())
        if klass is None:
            choices = ", ".join(sorted(Optimizer.opt_registry))
            raise ArgumentError(f"there is no optimizer called {name!r}; there are {choices}")
        return klass(**kwargs)

    @property
    def learning_rate(self) -> float:
        """The current rate, before any weight's multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a scheduler sets it."""
        if self.lr_scheduler is not None:
            raise ArgumentError("set_learning_rate: this optimizer's lr_scheduler sets the rate")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Index, float]) -> None:
        """Set multipliers of the learning rate, by name or by index, over those of the symbol."""
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Index, float]) -> None:
        """Set multipliers of the weight decay, by name or by index, over those of the symbol."""
        exempt: dict[Index, float] = {
            name: 0.0 for name in self.idx2name.values() if not name.endswith(("_weight", "_gamma"))
        }
        self.wd_mult = {**exempt, **self._declared("__wd_mult__"), **args_wd_mult}

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """What `update` keeps for this weight from one call to the next."""
        return _zeros(weight, self._state_count) or None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Take one step, in place."""
        with autograd.pause():  # an update is no part of any loss
            settings = self._begin(index, weight, grad)
            self._step(self._index_update_count[index], weight, grad, state, settings)

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        """A built-in rule's update number `t` of this weight."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        """The state, paired with a float32 copy of the weight if `multi_precision` applies."""
        if not self._has_copy(weight):
            return self.create_state(index, weight)
        wide = weight.astype(FLOAT32)
        return wide, self.create_state(index, wide)

    def update_multi_precision(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any
    ) -> None:
        """`update`, with a state from `create_state_multi_precision`."""
        if not self._has_copy(weight):
            self.update(index, weight, grad, state)
            return
        wide, inner = state
        # An element that was set since the last step, as by `set_params`, overrides the copy.
        half, copy = weight.as_nd_ndarray(), wide.as_nd_ndarray()
        wide[...] = nd.where(copy.astype(FLOAT16) == half, copy, half.astype(FLOAT32))
        self.update(index, wide, grad.astype(FLOAT32), inner)
        weight[:] = wide.astype(FLOAT16)

    # Subclasses that were written for MXNet call the next three by these names.

    def _update_count(self, index: Index) -> None:
        count = self._index_update_count.get(index, self.begin_num_update) + 1
        self._index_update_count[index] = count
        self.num_update = max(self.num_update, count)

    def _get_lr(self, index: Index) -> float:
        return self.learning_rate * self._multiplier("lr_mult", index)

    def _get_wd(self, index: Index) -> float:
        return self.wd * self._multiplier("wd_mult", index)

    def _begin(self, index: Index, weight: NDArray, grad: NDArray) -> _Settings:
        """Check and count an update, and give the settings that every rule takes."""
        culprit = f"{type(self).__name__}, weight {self.idx2name.get(index, index)!r}"
        if not (isinstance(weight, NDArray) and isinstance(grad, NDArray)):
            raise ArgumentTypeError(f"{culprit}: the weight and its gradient must be arrays")
        if weight.shape != grad.shape:
            raise ShapeError(f"{culprit}: it has shape {weight.shape}, its gradient {grad.shape}")
        try:
            common_dtype([weight._value.dtype, grad._value.dtype], FLOATS)
        except DTypeError as error:
            raise error._within(culprit) from None
        self._update_count(index)
        return {
            "lr": self._get_lr(index),
            "wd": self._get_wd(index),
            "rescale_grad": self.rescale_grad,
            "clip_gradient": self.clip_gradient or -1,
        }

    def _has_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype == FLOAT16

    def _multiplier(self, kind: str, index: Index) -> float:
        if index in self.param_dict:
            return float(getattr(self.param_dict[index], kind))
        multipliers: Mapping[Index, float] = getattr(self, kind)
        return multipliers.get(index, multipliers.get(self.idx2name.get(index, index), 1.0))

    def _declared(self, key: str) -> dict[Index, float]:
        return {name: float(attrs[key]) for name, attrs in self._attributes.items() if key in attrs}


register, create = Optimizer.register, Optimizer.create_optimizer


def _zeros(weight: NDArray, count: int) -> tuple[NDArray, ...]:
    return tuple(nd.zeros_like(weight.as_nd_ndarray()) for _ in range(count))


def _prepared(grad: Any, settings: _Settings, decayed: Any = None) -> Any:
    """The gradient rescaled and clipped, after the decay of a weight if one is given."""
    grad = grad.as_np_ndarray() * settings["rescale_grad"]
    grad = grad if decayed is None else grad + settings["wd"] * decayed.as_np_ndarray()
    return clipped(grad, settings["clip_gradient"]).as_nd_ndarray()


@register
class SGD(Optimizer):
    """step = momentum * step - lr * (clip(rescale_grad * grad) + wd * weight); weight += step.

    `lazy_update` concerns sparse arrays only, and is ignored.
    """

    _rule = "sgd_mom_update"

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return _zeros(weight, 1)[0] if self.momentum else None

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        if state is None:
            ND_FUNCTIONS["sgd_update"](weight, grad, out=weight, **settings)
        else:
            ND_FUNCTIONS[self._rule](
                weight, grad, state, out=weight, momentum=self.momentum, **settings
            )


@register
class NAG(SGD):
    """SGD with Nesterov's momentum: see `mx.nd.nag_mom_update`."""

    _rule = "nag_mom_update"


@register
class Adam(Optimizer):
    """Kingma and Ba's rule, on g = clip(rescale_grad * grad + wd * weight).

    m and v are running means of g and g**2, and at update t
    weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + epsilon).
    `lazy_update` concerns sparse arrays only, and is ignored.
    """

    _default_rate = 0.001
    _state_count = 2

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        if not (0 <= beta1 < 1 and 0 <= beta2 < 1):
            raise ArgumentError(f"Adam: beta1 and beta2 must be in [0, 1), not {beta1} and {beta2}")
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        settings["lr"] *= math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        # MXNet's op holds the decays in float32, which float64 weights show in the sixth digit.
        beta1, beta2 = (float(FLOAT32.type(beta)) for beta in (self.beta1, self.beta2))
        settings |= {"beta1": beta1, "beta2": beta2, "epsilon": self.epsilon}
        ND_FUNCTIONS["adam_update"](weight, grad, *state, out=weight, **settings)


@register
class RMSProp(Optimizer):
    """See `mx.nd.rmsprop_update`, or if `centered`, `mx.nd.rmspropalex_update`."""

    _default_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return _zeros(weight, 3 if self.centered else 1)

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        settings |= {"gamma1": self.gamma1, "epsilon": self.epsilon}
        settings["clip_weights"] = self.clip_weights or -1
        if self.centered:
            settings["gamma2"] = self.gamma2
        rule = ND_FUNCTIONS["rmspropalex_update" if self.centered else "rmsprop_update"]
        rule(weight, grad, *state, out=weight, **settings)


@register
class AdaGrad(Optimizer):
    """weight -= lr * (g / sqrt(h + eps) + wd * weight), with g = clip(rescale_grad * grad).

    h is the sum of every g**2 so far.
    """

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return _zeros(weight, 1)[0]

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        grad = _prepared(grad, settings)
        state += grad * grad
        scaled = grad / nd.sqrt(state + self.float_stable_eps)
        ND_FUNCTIONS["sgd_update"](weight, scaled, settings["lr"], settings["wd"], out=weight)


@register
class AdaDelta(Optimizer):
    """Zeiler's rule, which has no learning rate: weight -= d + wd * weight.

    d = g * sqrt((u + epsilon) / (v + epsilon)), where u and v are running means of d**2 and g**2.
    """

    _state_count = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        v, u = state
        grad = _prepared(grad, settings)
        v += (1 - self.rho) * (grad * grad - v)
        step = grad * nd.sqrt((u + self.epsilon) / (v + self.epsilon))
        u += (1 - self.rho) * (step * step - u)
        ND_FUNCTIONS["sgd_update"](weight, step, 1, settings["wd"], out=weight)


@register
class Adamax(Adam):
    """Adam with u = max(beta2 * u, |g|) for sqrt(v): weight -= lr / (1 - beta1**t) * m / u."""

    _default_rate = 0.002

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        m, u = state
        grad = _prepared(grad, settings, weight)
        m += (1 - self.beta1) * (grad - m)
        u[...] = nd.maximum(self.beta2 * u, abs(grad))
        rate = settings["lr"] / (1 - self.beta1**t)
        ND_FUNCTIONS["sgd_update"](
            weight, m / (u + (u == 0)), rate, out=weight
        )  # m is 0 where u is


@register
class Nadam(Adam):
    """Adam with Nesterov's momentum, which warms up by `schedule_decay` (Dozat, 2016)."""

    def __init__(self, *args: Any, schedule_decay: float = 0.004, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.schedule_decay = schedule_decay

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return *_zeros(weight, 2), [1.0]  # the product of all momenta so far

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        m, v, product = state
        grad = _prepared(grad, settings, weight)
        now, then = (self.beta1 * (1 - 0.96 ** (i * self.schedule_decay) / 2) for i in (t, t + 1))
        product[0] *= now
        m += (1 - self.beta1) * (grad - m)
        v += (1 - self.beta2) * (grad * grad - v)
        ahead = grad * ((1 - now) / (1 - product[0])) + m * (then / (1 - product[0] * then))
        step = ahead / (nd.sqrt(v / (1 - self.beta2**t)) + self.epsilon)
        ND_FUNCTIONS["sgd_update"](weight, step, settings["lr"], out=weight)


@register
class Signum(SGD):
    """See `mx.nd.signum_update`, or without momentum, `mx.nd.signsgd_update`."""

    def __init__(
        self, learning_rate: Any = None, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(momentum, learning_rate=learning_rate, **kwargs)
        self.wd_lh = wd_lh

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        if state is None:
            ND_FUNCTIONS["signsgd_update"](weight, grad, out=weight, **settings)
        else:
            settings |= {"momentum": self.momentum, "wd_lh": self.wd_lh}
            ND_FUNCTIONS["signum_update"](weight, grad, state, out=weight, **settings)


@register
class Ftrl(Optimizer):
    """See `mx.nd.ftrl_update`."""

    _default_rate = 0.1
    _state_count = 2

    def __init__(
        self, lamda1: float = 0.01, learning_rate: Any = None, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1, self.beta = lamda1, beta

    def _step(self, t: int, weight: Any, grad: Any, state: Any, settings: _Settings) -> None:
        settings |= {"lamda1": self.lamda1, "beta": self.beta}
        ND_FUNCTIONS["ftrl_update"](weight, grad, *state, out=weight, **settings)


class Updater:
    """Keeps each weight's state: `updater(index, grad, weight)` takes a step. Lists work too."""

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise ArgumentTypeError(f"an updater takes an Optimizer, not {optimizer!r}")
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}
        self._on_cpu: set[Index] = set()  # loaded, and not yet moved to their weight's device

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        if not isinstance(index, list | tuple):
            index, grad, weight = [index], [grad], [weight]
        with autograd.pause():
            for i, g, w in zip(index, grad, weight, strict=True):
                if i not in self.states:
                    self.states[i] = self.optimizer.create_state_multi_precision(i, w)
                elif i in self._on_cpu:
                    self._on_cpu.remove(i)
                    self.states[i] = _moved(self.states[i], w.context)
                self.optimizer.update_multi_precision(i, w, g, self.states[i])

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states and the counts of updates. The optimizer's own settings are never saved."""
        return _states.dumps(self._contents())

    def set_states(self, states: bytes) -> None:
        """Resume from what `get_states` gave. This runs no code from the bytes."""
        self._restore(_states.loads(states))

    def _contents(self) -> Any:
        return type(self.optimizer).__name__, self.optimizer._index_update_count, self.states

    def _restore(self, contents: Any) -> None:
        optimizer = self.optimizer
        match contents:
            case (str(kind), dict(counts), dict(loaded)) if {*map(type, counts.values())} <= {int}:
                if kind != type(optimizer).__name__:
                    raise ArgumentError(
                        f"the states are {kind}'s, not {type(optimizer).__name__}'s"
                    )
                self.states, self._on_cpu = loaded, set(loaded)
                optimizer._index_update_count = counts
                optimizer.num_update = max([optimizer.begin_num_update, *counts.values()])
            case _:
                raise FormatError("the optimizer states are corrupt")

    def _load(self, path: str | os.PathLike[str]) -> None:
        with within(path):
            self.set_states(Path(path).read_bytes())

    def _next_step(self) -> str:
        """What ranks must have in common, or else their weights would silently drift apart."""
        rule = self.optimizer
        return (
            f"step {rule.num_update + 1} of {type(rule).__name__} (learning_rate "
            f"{rule.learning_rate:.12g}, rescale_grad {rule.rescale_grad:.12g}, wd {rule.wd:.12g})"
        )


def _moved(state: Any, ctx: Context) -> Any:
    if isinstance(state, dict):
        return {key: _moved(part, ctx) for key, part in state.items()}
    if isinstance(state, tuple | list):
        return type(state)(_moved(part, ctx) for part in state)
    return state.as_in_context(ctx) if isinstance(state, NDArray) else state


def get_updater(optimizer: Optimizer) -> Updater:
    """The function `updater(index, grad, weight)` that applies the optimizer."""
    return Updater(optimizer)
