"""Learning rates as functions of the number of updates: `mx.lr_scheduler`.

They keep no state, so a resumed run gets the same rates. An optimizer's `learning_rate`, if it is
given, replaces `base_lr`.
"""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Sequence

from graphlab.errors import ArgumentError

__all__ = [
    "CosineScheduler",
    "FactorScheduler",
    "LRScheduler",
    "MultiFactorScheduler",
    "PolyScheduler",
]


class LRScheduler:
    """What schedules share. A subclass defines `__call__(num_update)`.

    For the first `warmup_steps`, the rate rises from `warmup_begin_lr` towards `base_lr`
    ("linear") or stays there ("constant").
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        self.base_lr, self.warmup_steps = base_lr, warmup_steps
        self.warmup_begin_lr, self.warmup_mode = warmup_begin_lr, warmup_mode
        self._require(warmup_steps >= 0, "warmup_steps cannot be negative")
        self._require(warmup_begin_lr <= base_lr, "warmup_begin_lr cannot exceed base_lr")
        self._require(warmup_mode in ("linear", "constant"), "warmup_mode is linear or constant")

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update before `warmup_steps`."""
        done = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + (self.base_lr - self.warmup_begin_lr) * done

    def __call__(self, num_update: int) -> float:
        warming = num_update < self.warmup_steps
        return self.get_warmup_lr(num_update) if warming else self._rate(num_update)

    def _rate(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def _require(self, condition: bool, rule: str) -> None:
        if not condition:
            raise ArgumentError(f"{type(self).__name__}: {rule}")


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(step >= 1 and factor <= 1, "step must be 1 or more, and factor 1 or less")
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def _rate(self, num_update: int) -> float:
        drops = math.ceil(num_update / self.step) - 1
        if drops < 1:
            return self.base_lr
        return max(self.base_lr * self.factor**drops, self.stop_factor_lr)


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the updates listed in `step`."""

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        rising = all(a < b for a, b in itertools.pairwise([0, *step]))
        self._require(rising and factor <= 1, "step must rise from 1, and factor be 1 or less")
        self.step, self.factor = list(step), factor

    def _rate(self, num_update: int) -> float:
        return self.base_lr * self.factor ** bisect.bisect_left(self.step, num_update)


class _Descent(LRScheduler):
    """Goes from `base_lr`, after the warm-up, to `final_lr` at `max_update`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(max_update > warmup_steps, "max_update must exceed 0 and warmup_steps")
        self.max_update, self.final_lr = max_update, final_lr

    def _rate(self, num_update: int) -> float:
        done = (num_update - self.warmup_steps) / (self.max_update - self.warmup_steps)
        return self.final_lr + (self.base_lr - self.final_lr) * self._remaining(min(done, 1))

    def _remaining(self, done: float) -> float:
        raise NotImplementedError


class CosineScheduler(_Descent):
    """Follows half a cosine from `base_lr` to `final_lr`, which it reaches at `max_update`."""

    def _remaining(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2


class PolyScheduler(_Descent):
    """Follows (1 - t)**pwr from `base_lr` to `final_lr`, which it reaches at `max_update`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _remaining(self, done: float) -> float:
        return math.pow(1 - done, self.power)
