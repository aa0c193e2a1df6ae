"""Applies an optimizer to the parameters of blocks."""

from __future__ import annotations

import pathlib
import pickle
from collections.abc import Mapping
from typing import Any

from graphlab._names.missing import no_attribute
from graphlab.errors import ArgumentError, ArgumentTypeError, FormatError, GradientError, within
from graphlab.formats.atomic import write_atomically
from graphlab.ndarray import autograd
from graphlab.training import _states
from graphlab.training._replicas import total
from graphlab.training.gluon import _pickled
from graphlab.training.gluon.parameter import Parameter, ParameterDict, Path
from graphlab.training.kvstore import KVStore
from graphlab.training.optimizer import Optimizer, Updater, create

__all__ = ["Trainer"]


class _StaleGradient(GradientError, UserWarning):
    """Programs catch it as a UserWarning."""


class Trainer:
    """Updates `params` from their gradients, summed over devices and over a kvstore's ranks.

    `optimizer` is an Optimizer, or the name of one to make with `optimizer_params`. Every rank
    takes the same step, so `update_on_kvstore` changes nothing.
    """

    def __init__(
        self,
        params: Any,
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | KVStore | None = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if isinstance(params, ParameterDict | Mapping):
            params = [params[name] for name in sorted(params)]
        if not isinstance(params, list | tuple) or not all(
            isinstance(param, Parameter) for param in params
        ):
            raise ArgumentTypeError("Trainer takes a dict or a list of Parameters")
        if compression_params:
            no_attribute("Trainer", "set_gradient_compression")
        if not isinstance(optimizer, Optimizer):
            optimizer = create(optimizer, **(optimizer_params or {}))
        elif optimizer_params:
            raise ArgumentError("optimizer_params go with an optimizer's name, not an Optimizer")
        self._params: list[Parameter] = list(dict.fromkeys(params))
        optimizer.param_dict = dict(enumerate(self._params))
        self._optimizer, self._updater = optimizer, Updater(optimizer)
        self._scale = optimizer.rescale_grad
        store = kvstore if isinstance(kvstore, KVStore) else KVStore(kvstore or "local")
        self._cluster, self._shared = store._cluster, set[Parameter]()
        self._share()

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a scheduler sets it."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """`allreduce_grads`, and then `update`."""
        self._optimizer.rescale_grad = self._scale / batch_size
        self.allreduce_grads()
        self.update(batch_size, ignore_stale_grad)

    def allreduce_grads(self) -> None:
        """Replace each gradient by its sum over all devices and ranks."""
        self._share()
        least = 1 if self._cluster.size > 1 else 2
        params = [p for p in self._params if len(p._arrays) >= least and p.grad_req != "null"]
        if not params:
            return
        with autograd.pause():
            sums = {}
            for index, param in enumerate(params):
                grads = param.list_grad()
                fresh = [grad for grad in grads if _is_fresh(grad)] or [grads[0] * 0]
                sums[index] = total(fresh, grads[0].context)
            sums = self._cluster.sum(f"takes {self._updater._next_step()}", sums)
            for index, param in enumerate(params):
                grads = param.list_grad()
                is_fresh = self._cluster.size > 1 or any(map(_is_fresh, grads))
                for grad in grads if is_fresh else ():
                    sums[index].copyto(grad)._is_fresh = True

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Take a step with the gradients divided by `batch_size`.

        A gradient that no backward has written since the last step is an error, or with
        `ignore_stale_grad` its parameter is left alone.
        """
        self._optimizer.rescale_grad = self._scale / batch_size
        indices, grads, weights = [], [], []
        for index, param in enumerate(self._params):
            if param.grad_req == "null" or (ignore_stale_grad and param._deferred):
                continue
            weight = param.list_data()[0]
            if _is_fresh(grad := weight.grad):
                indices.append(index)
                grads.append(grad)
                weights.append(weight)
            elif not ignore_stale_grad:
                raise _StaleGradient(
                    f"no backward has reached {param.name!r} since the last step: if the model "
                    "uses only some of its parameters, pass ignore_stale_grad=True"
                )
        self._updater(indices, grads, weights)
        for index in indices:
            first, *others = arrays = self._params[index]._arrays
            for array in arrays:
                array.grad._is_fresh = False
            for other in others:
                with autograd.pause():
                    first.copyto(other)

    def save_states(self, fname: Path) -> None:
        """Write the optimizer's states, counts and numeric settings, atomically."""
        settings = {k: v for k, v in vars(self._optimizer).items() if isinstance(v, int | float)}
        write_atomically(fname, _states.dumps((settings, self._updater._contents())))

    def load_states(self, fname: Path) -> None:
        """Resume from what `save_states`, or MXNet's, wrote. This runs no code from the file."""
        with within(fname):
            data = pathlib.Path(fname).read_bytes()
            match _pickled.read(data) if data.startswith(pickle.PROTO) else _states.loads(data):
                case (dict(settings), contents):
                    self._updater._restore(contents)
                case _:
                    raise FormatError("these are not the states of a Trainer")
        own = vars(self._optimizer)
        own.update({k: v for k, v in settings.items() if k in own and isinstance(v, int | float)})

    def _share(self) -> None:
        """Take rank 0's values of the parameters that have come to exist since the last time."""
        if self._cluster.size > 1:
            new = [p for p in self._params if p._arrays and p not in self._shared]
            if new:
                with autograd.pause():
                    arrays = {index: param._arrays[0] for index, param in enumerate(new)}
                    self._cluster.broadcast("shares new parameters", arrays)
                for param in new:
                    param.set_data(param._arrays[0])
                self._shared.update(new)


def _is_fresh(grad: Any) -> bool:
    return getattr(grad, "_is_fresh", False)
