"""The loops over batches that a module offers: fit, score and predict."""

from __future__ import annotations

import contextlib
import itertools
import operator
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ndarray.ndarray import NDArray
from graphlab.training import metric
from graphlab.training._cluster import Cluster
from graphlab.training.initializer import Uniform
from graphlab.training.io import DataBatch
from graphlab.training.kvstore import KVStore
from graphlab.training.model import BatchEndParam

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_SETTINGS = (("learning_rate", 0.01),)


class BaseModule:
    """Loops over an iterator, in terms of a subclass's `bind`, `forward`, `update` and so on."""

    @property
    def _cluster(self) -> Cluster:
        return Cluster()

    def forward_backward(self: Any, data_batch: DataBatch) -> None:
        """Compute the outputs in training mode, then the gradients."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def fit(
        self: Any,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_SETTINGS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Train from `begin_epoch` up to `num_epoch`, after whatever setting up is still needed.

        Each callback may be a list. `epoch_end_callback` gets (epoch, symbol, arg_params,
        aux_params), and the others a `BatchEndParam`. A terminal shows a progress bar.
        """
        if num_epoch is None:
            raise ArgumentError("fit needs num_epoch")
        if isinstance(kvstore, str) and not self.optimizer_initialized:
            kvstore = KVStore(kvstore)  # before binding, which takes the threads that this leaves
        if force_rebind or not self.binded:
            self.bind(train_data.provide_data, train_data.provide_label, force_rebind=force_rebind)
        if monitor is not None:
            self.install_monitor(monitor)
        if force_init or not self.params_initialized or arg_params or aux_params:
            self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        if not self.optimizer_initialized:
            self.init_optimizer(kvstore, optimizer, optimizer_params)
        eval_metric = metric.create(eval_metric)
        validation_metric = metric.create(validation_metric or eval_metric)

        for epoch in range(begin_epoch, num_epoch):
            start = time.perf_counter()
            eval_metric.reset()
            with _progress(train_data, f"Epoch {epoch}", eval_metric) as batches:
                for nbatch, data_batch in enumerate(batches):
                    if monitor is not None:
                        monitor.tic()
                    self.forward_backward(data_batch)
                    self.update()
                    self.update_metric(eval_metric, data_batch.label)
                    if monitor is not None:
                        monitor.toc_print()
                    _call(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            self._cluster.agree(f"has finished epoch {epoch}")
            for score in eval_metric.get_global_name_value():
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, *score)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - start)
            if epoch_end_callback:
                _call(epoch_end_callback, epoch, self.symbol, *self.get_params())
            if eval_data is not None:
                callbacks = eval_batch_end_callback, eval_end_callback
                for score in self.score(
                    eval_data, validation_metric, None, *callbacks, epoch=epoch
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, *score)
            train_data.reset()

    def score(
        self: Any,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """Pairs (name, score) in inference mode. A batch's padding does not count."""
        eval_metric, nbatch = metric.create(eval_metric), -1
        eval_metric.reset()
        for nbatch, eval_batch in _batches(eval_data, num_batch, reset):
            self._measure(eval_metric, *self._infer(eval_batch))
            _call(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        _call(score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return list(eval_metric.get_global_name_value())

    def iter_predict(
        self: Any,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Any = None,
    ) -> Iterator[tuple[list[NDArray], int, DataBatch]]:
        """For each batch: copies of the outputs without padding, its number, and the batch."""
        for nbatch, batch in _batches(eval_data, num_batch, reset):
            yield [output.copy() for output in self._infer(batch)[1]], nbatch, batch

    def predict(
        self: Any,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator's examples, or the first output for one array.

        Without `merge_batches`, there is a list of outputs for each batch.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            return self._infer(DataBatch([eval_data]))[1][0].copy()
        batches = [outputs for outputs, *_ in self.iter_predict(eval_data, num_batch, reset)]
        if not (batches and merge_batches):
            return batches
        merged = [nd.concatenate(list(parts)) for parts in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def _measure(self: Any, eval_metric: Any, labels: Any, outputs: list[NDArray]) -> None:
        self.update_metric(eval_metric, labels)

    def _infer(self: Any, batch: DataBatch) -> tuple[Any, list[NDArray]]:
        """The labels and the outputs, for the batch's real examples."""
        self.forward(batch, is_train=False)
        outputs, labels = self.get_outputs(), getattr(batch, "label", None)
        if not getattr(batch, "pad", 0) or getattr(batch, "_rolled_over", False):
            return labels, outputs
        size = len(batch.data[0])
        kept = size - (batch.pad or 0)

        def real(arrays: Any) -> list[Any]:
            return [
                x[: len(x) // size * kept] if x.ndim and len(x) % size == 0 else x
                for x in arrays or ()
            ]

        if any(output.shape[:1] != (size,) for output in outputs):
            # Such an output may mix the examples. Only a graph of one batch size has to guess.
            with contextlib.suppress(ShapeError):
                short = DataBatch(real(batch.data), real(labels))
                short.bucket_key = getattr(batch, "bucket_key", None)
                return self._infer(short)  # type: ignore[no-any-return]
        return real(labels), real(outputs)


def _batches(data: Any, count: int | None, reset: bool) -> Iterator[tuple[int, DataBatch]]:
    if reset:
        data.reset()
    return enumerate(itertools.islice(data, count))


def _call(callbacks: Any, *args: Any) -> None:
    for callback in [callbacks] if callable(callbacks) else callbacks or ():
        callback(*args)


@contextlib.contextmanager
def _progress(batches: Any, title: str, eval_metric: metric.EvalMetric) -> Iterator[Any]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield batches
        return
    from tqdm import tqdm

    def counted() -> Iterator[DataBatch]:
        for batch in batches:
            yield batch
            bar.set_postfix(dict(eval_metric.get_global_name_value()), refresh=False)
            bar.update()

    with tqdm(desc=title, total=operator.length_hint(batches) or None, unit="batch") as bar:
        yield counted()
