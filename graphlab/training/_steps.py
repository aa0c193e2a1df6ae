"""One step of an optimizer, on the gradients of all devices of all ranks."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.training._cluster import Cluster
from graphlab.training._replicas import Replicas, total
from graphlab.training.optimizer import Updater


class Stepper:
    """Keeps every copy of the parameters the same. Modules that share parameters share one."""

    def __init__(self, updater: Updater, cluster: Cluster, names: list[str]) -> None:
        self.updater, self.cluster = updater, cluster
        self._indices = {name: index for index, name in enumerate(names)}
        self.is_shared = False
        """Whether the ranks are known to have the same parameters."""

    def share(self, replicas: Replicas) -> None:
        """Take the parameters and the auxiliary states of rank 0, if they may differ."""
        if not self.is_shared and self.cluster.size > 1:
            first = replicas.execs[0]
            arrays = {name: first.arg_dict[name] for name in replicas.param_names} | first.aux_dict
            self.cluster.broadcast("shares new parameters", dict(sorted(arrays.items())))
            replicas.copy_from_first()
        self.is_shared = True

    def step(self, replicas: Replicas) -> None:
        """Update the parameters by the sum of the gradients, and average the auxiliary states."""
        first, working = replicas.execs[0], replicas.working
        sums: dict[str, Any] = {}
        trained = [name for name in replicas.param_names if first.grad_dict[name] is not None]
        for name in trained:
            grads: list[Any] = [executor.grad_dict[name] for executor in working]
            sums[name] = total(grads, first.arg_dict[name].context)
        if len(replicas.execs) * self.cluster.size > 1:
            states = {n: x for n, x in first.aux_dict.items() if np.dtype(x.dtype).kind == "f"}
            for name, state in states.items():
                parts = [executor.aux_dict[name] for executor in working]
                sums[name] = total(parts, state.context) / (len(parts) * self.cluster.size)
            action = f"takes {self.updater._next_step()}"
            sums = self.cluster.sum(action, dict(sorted(sums.items())))
            for name, state in states.items():
                sums[name].copyto(state)
        for name in trained:
            index = self._indices.setdefault(name, len(self._indices))
            self.updater(index, sums[name], first.arg_dict[name])
        replicas.copy_from_first()
