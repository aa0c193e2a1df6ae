"""A family of graphs on one set of parameters, such as a network unrolled to several lengths."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable
from typing import Any

from graphlab.errors import ArgumentError
from graphlab.frontend.name import NameManager
from graphlab.training._cluster import Cluster
from graphlab.training._loops import BaseModule
from graphlab.training._module import Module
from graphlab.training.io import DataBatch

_OF_THE_WHOLE = ("_params", "_optimizer", "_optimizer_states", "_checkpoint")
"""The endings of the methods that concern all parameters, which only the default bucket has."""


class BucketingModule(BaseModule):
    """A `Module` for each `bucket_key` that batches have. It has the methods of `Module`.

    `sym_gen(key)` gives (symbol, data_names, label_names). The symbol for `default_bucket_key`
    must have every parameter, and is the one that `save_checkpoint` writes. The other arguments are
    those of `Module`.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], tuple[Any, Any, Any]],
        default_bucket_key: Hashable = None,
        logger: Any = logging,
        context: Any = None,
        work_load_list: Any = None,
        fixed_param_names: Any = None,
        state_names: Any = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        if default_bucket_key is None:
            raise ArgumentError("BucketingModule needs a default_bucket_key")
        self._sym_gen, self._default_key = sym_gen, default_bucket_key
        self._options = logger, context, work_load_list
        self._fixed, self._states = fixed_param_names or [], state_names
        self._default = self._curr_module = self._generate(default_bucket_key)
        self._buckets = {default_bucket_key: self._default}
        self._monitors: list[Any] = []

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Bind the default bucket. Each of the others is bound when its first batch comes."""
        if force_rebind or not self._default.binded:
            self._buckets, self._curr_module = {self._default_key: self._default}, self._default
            self._grad_req = grad_req
        donor = getattr(shared_module, "_default", shared_module)
        flags = for_training, inputs_need_grad, force_rebind
        self._default.bind(data_shapes, label_shapes, *flags, donor, grad_req)

    def switch_bucket(
        self, bucket_key: Hashable, data_shapes: Any, label_shapes: Any = None
    ) -> None:
        """Make this bucket the current one."""
        default = self._default
        if bucket_key not in self._buckets:
            module = self._generate(bucket_key)
            if own := sorted(set(module._param_names) - set(default._ready.param_names)):
                raise ArgumentError(
                    f"bucket {bucket_key!r} has the parameter {own[0]!r}, which the default "
                    f"bucket {self._default_key!r} lacks"
                )
            flags = default.for_training, default.inputs_need_grad, False
            module.bind(data_shapes, label_shapes, *flags, default, self._grad_req)
            for monitor in self._monitors:
                module.install_monitor(monitor)
            self._buckets[bucket_key] = module
        self._curr_module = self._buckets[bucket_key]

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        """Compute the outputs of the batch's bucket. A new one needs the batch's `provide_data`."""
        key = self._default_key if data_batch.bucket_key is None else data_batch.bucket_key
        self.switch_bucket(key, data_batch.provide_data, data_batch.provide_label)
        if self._default._stepper and (self.for_training if is_train is None else is_train):
            self._default._stepper.share(self._default._bound)
        self._curr_module.forward(data_batch, is_train)

    def update(self) -> None:
        """Take one step on the parameters of the current bucket."""
        self._curr_module.borrow_optimizer(self._default)
        self._curr_module.update()

    def install_monitor(self, mon: Any) -> None:
        """Let an `mx.monitor.Monitor` watch every bucket."""
        self._monitors.append(mon)
        for module in self._buckets.values():
            module.install_monitor(mon)

    def __getattr__(self, name: str) -> Any:
        if "_default" not in vars(self):  # while it is being copied or unpickled
            raise AttributeError(name)
        is_whole = name.endswith((*_OF_THE_WHOLE, "_initialized"))
        return getattr(self._default if is_whole else self._curr_module, name)

    @property
    def _cluster(self) -> Cluster:
        return self._default._cluster

    def _measure(self, eval_metric: Any, labels: Any, outputs: list[Any]) -> None:
        self._curr_module._measure(eval_metric, labels, outputs)

    def _generate(self, key: Hashable) -> Module:
        # A manager of its own gives the unnamed layers of every bucket the same names.
        with NameManager():
            symbol, data_names, label_names = self._sym_gen(key)
        known = symbol.list_arguments()
        fixed = [name for name in self._fixed if name in known or key == self._default_key]
        return Module(symbol, data_names, label_names, *self._options, fixed, self._states)
