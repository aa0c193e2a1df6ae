"""Functions for `Module.fit` to call after a batch or an epoch: `mx.callback`.

Log lines have MXNet's layout, because people's tools parse them.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graphlab.training.model import BatchEndParam, _Prefix, save_checkpoint

__all__ = [
    "LogValidationMetricsCallback",
    "ProgressBar",
    "Speedometer",
    "do_checkpoint",
    "log_train_metric",
    "module_checkpoint",
]


def _every(period: int, action: Callable[..., None]) -> Callable[..., None]:
    def callback(epoch: int, *state: Any) -> None:
        if (epoch + 1) % max(1, int(period)) == 0:
            action(epoch + 1, *state)

    return callback


def do_checkpoint(prefix: _Prefix, period: int = 1) -> Callable[..., None]:
    """Save a checkpoint every `period` epochs, numbered by the epochs that are done."""
    return _every(period, lambda done, *state: save_checkpoint(prefix, done, *state))


def module_checkpoint(
    mod: Any, prefix: _Prefix, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """Like `do_checkpoint`, through the module, which can save its optimizer's states too."""
    return _every(period, lambda done, *_: mod.save_checkpoint(prefix, done, save_optimizer_states))


def _scores(param: BatchEndParam, *, reset: bool = False) -> list[tuple[str, float]]:
    if param.eval_metric is None:
        return []
    scores = list(param.eval_metric.get_name_value())
    if reset:
        param.eval_metric.reset_local()
    return scores


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """Log the metric every `period` batches; with `auto_reset`, that of those batches alone."""

    def callback(param: BatchEndParam) -> None:
        if param.nbatch % period == 0:
            for score in _scores(param, reset=auto_reset):
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, *score)

    return callback


class Speedometer:
    """Logs the speed and the metric every `frequent` batches."""

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self._since: tuple[int, int, float] | None = None

    def __call__(self, param: BatchEndParam) -> None:
        epoch, batch, now = param.epoch, param.nbatch, time.perf_counter()
        if self._since and self._since[0] == epoch and self._since[1] < batch:
            if batch % self.frequent:
                return
            _, first, start = self._since
            speed = (batch - first) * self.batch_size / max(now - start, 1e-9)
            scores = "".join(f"\t{n}={v:f}" for n, v in _scores(param, reset=self.auto_reset))
            span = (first if self.auto_reset else 0, batch)
            logging.info(
                "Epoch[%d] Batch [%d-%d]\tSpeed: %.2f samples/sec%s", epoch, *span, speed, scores
            )
        self._since = epoch, batch, now


@dataclass
class ProgressBar:
    """Logs a bar of `length` characters after each of `total` batches."""

    total: int
    length: int = 80

    def __call__(self, param: BatchEndParam) -> None:
        done = min(param.nbatch / self.total, 1)
        bar = "=" * round(done * self.length)
        logging.info("[%s] %.0f%%", bar.ljust(self.length, "-"), 100 * done)


class LogValidationMetricsCallback:
    """Logs the metric, as an `eval_end_callback`."""

    def __call__(self, param: BatchEndParam) -> None:
        for score in _scores(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, *score)
