"""Whether anything has changed that a function reads besides its traced arguments."""

from __future__ import annotations

import gc
import itertools
import operator
from collections.abc import Callable
from operator import is_
from typing import Any

import numpy as np

from graphlab.ndarray.ndarray import NDArray


class Snapshot:
    """Things as they were just before a function was traced."""

    def __init__(self) -> None:
        self.is_foreseeable = True
        """False if the function reads what cannot be watched, such as a file or an iterator."""
        self.arrays: list[NDArray] = []
        self._probes: list[Callable[[], Any]] = []
        self._holders: list[Any] = []
        self._dicts: list[dict[Any, Any]] = []
        self._states: list[tuple[Callable[[], Any], Any]] = []

    def watch_identity(self, probe: Callable[[], Any]) -> None:
        """It must go on giving the same object."""
        self._probes.append(probe)

    def watch_value(self, state: Callable[[], Any], value: Any) -> None:
        """It must go on giving an equal value."""
        self._states.append((state, value))

    def watch_contents(self, holder: Any) -> None:
        """It must go on referring to the same objects."""
        self._holders.append(holder)
        if isinstance(holder, dict):
            self._dicts.append(holder)
        elif isinstance(holder, list):  # else an item could pass unseen to the next holder
            self.watch_value(holder.__len__, len(holder))

    def watch_elements(self, data: np.ndarray[Any, Any]) -> None:
        """The array must keep its bytes."""
        copy, shape, dtype = bytearray(data.tobytes("A")), data.shape, data.dtype

        def is_same() -> bool:
            flat = np.asarray(data).ravel("A").view(np.uint8)
            return data.shape == shape and data.dtype == dtype and copy == flat.data

        self.watch_value(is_same, True)

    def take(self) -> None:
        """Note the objects that are watched for their identity."""
        self._probed = list(map(operator.call, self._probes))
        self._held = self._contents()

    def holds(self) -> bool:
        """Whether all is as it was."""
        if self._probes and not all(map(is_, map(operator.call, self._probes), self._probed)):
            return False
        if self._holders:
            now = self._contents()
            if len(now) != len(self._held) or not all(map(is_, now, self._held)):
                return False
        for state, value in self._states:
            if state() != value:
                return False
        return self.is_foreseeable

    def _contents(self) -> list[Any]:
        return [*gc.get_referents(*self._holders), *itertools.chain.from_iterable(self._dicts)]
