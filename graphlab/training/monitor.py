"""Statistics of a graph's values during training: `mx.mon`."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.executor import Executor

__all__ = ["Monitor"]


class Monitor:
    """Every `interval` batches, takes `stat_func` of each value whose name matches `pattern`.

    The values are the nodes' outputs, the variables and their gradients. The default statistic is
    the root mean square. `monitor_all` is ignored: the variables are always included.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.sort, self.step = interval, sort, 0
        self.stat_func = stat_func or (lambda x: np.sqrt(np.mean(x.asnumpy().astype(float) ** 2)))
        self._pattern, self._is_active = re.compile(pattern), False
        self._rows: list[tuple[int, str, str]] = []

    def install(self, exe: Executor) -> None:
        """Watch an executor."""
        exe.set_monitor_callback(self._note, monitor_all=True)

    def tic(self) -> None:
        """Call before a batch."""
        self._is_active, self._rows = self.step % self.interval == 0, []
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Call after a batch, for its rows (step, name, statistic)."""
        rows, self._rows, self._is_active = self._rows, [], False
        return sorted(rows) if self.sort else rows

    def toc_print(self) -> None:
        """Log what `toc` gives."""
        for row in self.toc():
            logging.info("Batch: %7d %-30s %s", *row)

    def _note(self, name: str, array: NDArray) -> None:
        if self._is_active and self._pattern.match(name):
            result = self.stat_func(array)
            parts = map(np.asarray, result if isinstance(result, list) else [result])
            self._rows.append((self.step, name, "\t".join(str(x.squeeze()) for x in parts)))
