"""Running scores of predictions against labels: `mx.metric`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy

from graphlab import ndarray as ndarray  # which GluonTS imports from here
from graphlab.errors import ArgumentError, ShapeError, one_of
from graphlab.ndarray.ndarray import NDArray
from graphlab.training._catalog import Catalog

__all__ = [
    "F1",
    "MAE",
    "MCC",
    "MSE",
    "RMSE",
    "Accuracy",
    "CompositeEvalMetric",
    "CrossEntropy",
    "CustomMetric",
    "EvalMetric",
    "Loss",
    "NegativeLogLikelihood",
    "PearsonCorrelation",
    "Perplexity",
    "TopKAccuracy",
    "alias",
    "check_label_shapes",
    "create",
    "np",
    "register",
]

_Names: TypeAlias = Sequence[str] | None
_Tally: TypeAlias = tuple[Any, int]


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Require equal lengths, or equal shapes. With `wrap`, a lone array comes back in a list."""
    left, right = (x.shape if shape else len(x) for x in (labels, preds))
    if left != right:
        raise ShapeError(f"the labels ({left}) do not match the predictions ({right})")
    return (_listed(labels), _listed(preds)) if wrap else (labels, preds)


def _listed(arrays: Any) -> list[Any]:
    return [arrays] if hasattr(arrays, "shape") else list(arrays)


def _host(array: Any) -> Any:
    return array.asnumpy() if isinstance(array, NDArray) else numpy.asarray(array)


def _pairs(names: Any, values: Any) -> list[tuple[str, Any]]:
    names, values = (x if isinstance(x, list) else [x] for x in (names, values))
    return list(zip(names, values, strict=True))


class EvalMetric:
    """The ratio `sum_metric / num_inst`. A subclass defines `update`, which adds to both.

    `output_names` and `label_names` choose among a module's arrays. The global score goes on
    through `reset_local`, for a metric that has `has_global_stats`.
    """

    def __init__(
        self, name: str, output_names: _Names = None, label_names: _Names = None, **kwargs: Any
    ) -> None:
        self.name, self.output_names, self.label_names = str(name), output_names, label_names
        self._has_global_stats, self._kwargs = kwargs.pop("has_global_stats", False), kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """Settings from which `create` makes the same metric."""
        names = {key: getattr(self, key) for key in ("name", "output_names", "label_names")}
        return {**self._kwargs, "metric": type(self).__name__, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Count a batch: a list of labels, and a prediction for each."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, from arrays by name."""
        labels, preds = self._chosen(label, self.label_names), self._chosen(pred, self.output_names)
        self.update(list(labels.values()), list(preds.values()))

    def reset(self) -> None:
        """Forget every batch."""
        self.global_sum_metric: Any = 0.0
        self.global_num_inst = 0
        EvalMetric.reset_local(self)

    def reset_local(self) -> None:
        """Forget every batch, except in the global score."""
        self.sum_metric: Any = 0.0
        self.num_inst = 0

    def get(self) -> tuple[Any, Any]:
        """The name and the score, which is NaN before any batch."""
        return self.name, self._score(self.sum_metric, self.num_inst) if self.num_inst else math.nan

    def get_global(self) -> tuple[Any, Any]:
        """Like `get`, over every batch since `reset`."""
        if not self._has_global_stats:
            return self.get()
        count = self.global_num_inst
        return self.name, self._score(self.global_sum_metric, count) if count else math.nan

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get`, as a list of pairs."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global`, as a list of pairs."""
        return _pairs(*self.get_global())

    def _score(self, total: Any, count: int) -> Any:
        return total / count

    def _chosen(self, arrays: Mapping[str, Any], names: _Names) -> Mapping[str, Any]:
        if missing := [name for name in names or () if name not in arrays]:
            raise ArgumentError(f"{self.name}: there is no {missing[0]!r}, only {list(arrays)}")
        return arrays if names is None else {name: arrays[name] for name in names}


_catalog = Catalog("metric", EvalMetric)
register, alias = _catalog.register, _catalog.alias


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """A metric from its name, its config, a function of NumPy arrays, or a list of these."""
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(part, *args, **kwargs) for part in metric])
    if callable(metric) and not isinstance(metric, EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return _catalog.create(metric, *args, **kwargs)


@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics at once. `get` gives a list of names and a list of scores."""

    def __init__(
        self,
        metrics: Any = None,
        name: str = "composite",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        self.metrics = [create(metric) for metric in metrics or ()]
        super().__init__(name, output_names, label_names)

    def add(self, metric: Any) -> None:
        """Add anything that `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        return self.metrics[index]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [part.get_config() for part in self.metrics]}

    def update(self, labels: Any, preds: Any) -> None:
        for part in self.metrics:
            part.update(labels, preds)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        label, pred = self._chosen(label, self.label_names), self._chosen(pred, self.output_names)
        for part in self.metrics:
            part.update_dict(label, pred)

    def reset(self) -> None:
        for part in self.metrics:
            part.reset()

    def reset_local(self) -> None:
        for part in self.metrics:
            part.reset_local()

    def get(self) -> tuple[Any, Any]:
        pairs = [pair for part in self.metrics for pair in part.get_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_global(self) -> tuple[Any, Any]:
        pairs = [pair for part in self.metrics for pair in part.get_global_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]


class _Summed(EvalMetric):
    """A metric that `_tally` defines, for one label and one prediction as NumPy arrays."""

    _name = ""

    def __init__(
        self,
        name: str | None = None,
        output_names: _Names = None,
        label_names: _Names = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name or self._name, output_names, label_names, **kwargs)
        self._has_global_stats = True
        vars(self).update(kwargs)

    def update(self, labels: Any, preds: Any) -> None:
        try:
            for label, pred in zip(
                *check_label_shapes(_listed(labels), _listed(preds)), strict=True
            ):
                self._add(*self._tally(_host(label), _host(pred)))
        except (ArgumentError, ShapeError) as error:
            raise error._within(self.name) from None

    def _add(self, total: Any, count: int) -> None:
        total = total.item() if isinstance(total, numpy.generic) else total
        self.sum_metric, self.num_inst = self.sum_metric + total, self.num_inst + count
        self.global_sum_metric = self.global_sum_metric + total
        self.global_num_inst += count

    def _tally(self, label: Any, pred: Any) -> _Tally:
        raise NotImplementedError


def _flat(label: Any, pred: Any) -> tuple[Any, Any]:
    return check_label_shapes(label.ravel(), pred.ravel())


def _rows(label: Any, pred: Any, axis: int, ignored: int | None = None) -> tuple[Any, Any]:
    """Each example's class, and a row of its scores."""
    if not -pred.ndim <= axis < pred.ndim:
        raise ShapeError(f"predictions of shape {pred.shape} have no axis {axis} of classes")
    rows = numpy.moveaxis(pred, axis, -1).reshape(-1, pred.shape[axis])
    label, rows = check_label_shapes(label.ravel(), rows)
    if ignored is not None:
        label, rows = label[label != ignored], rows[label != ignored]
    if not (valid := (label >= 0) & (label < rows.shape[1])).all():
        raise ArgumentError(f"the label {label[~valid][0]} is none of {rows.shape[1]} classes")
    return label.astype(int), rows


def _likelihoods(label: Any, pred: Any, axis: int, ignored: int | None = None) -> Any:
    label, rows = _rows(label, pred, axis, ignored)
    return rows[numpy.arange(len(label)), label].astype(float)


@alias("acc")
class Accuracy(_Summed):
    """The share of labels that have the top score along `axis`. Predictions may be classes too."""

    axis: int

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis)

    def _tally(self, label: Any, pred: Any) -> _Tally:
        label, pred = _flat(label, pred if pred.shape == label.shape else pred.argmax(self.axis))
        return (label.astype(int) == pred.astype(int)).sum(), len(label)


@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_Summed):
    """The share of labels that are among the `top_k` highest scores."""

    top_k: int

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        if top_k < 1:
            raise ArgumentError(f"{name}: top_k must be 1 or more, not {top_k}")
        super().__init__(
            name.removesuffix(f"_{top_k}") + f"_{top_k}", output_names, label_names, top_k=top_k
        )

    def _tally(self, label: Any, pred: Any) -> _Tally:
        best = pred.reshape(-1, pred.shape[-1]).argsort(kind="stable")[:, -self.top_k :]
        label, best = check_label_shapes(label.reshape(-1, 1).astype(int), best)
        return (best == label).sum(), len(label)


@alias("ce")
class CrossEntropy(_Summed):
    """The mean of -log(p + eps), where p is the probability given to the label."""

    _name = "cross-entropy"
    eps: float

    def __init__(
        self,
        eps: float = 1e-12,
        name: str | None = None,
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps)

    def _tally(self, label: Any, pred: Any) -> _Tally:
        return -numpy.log(_likelihoods(label, pred, 1) + self.eps).sum(), label.size


@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """`CrossEntropy` under another name."""

    _name = "nll-loss"


@register
class Perplexity(_Summed):
    """e to the cross-entropy, over the labels other than `ignore_label`."""

    ignore_label: int | None
    axis: int

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, ignore_label=ignore_label, axis=axis)

    def _tally(self, label: Any, pred: Any) -> _Tally:
        p = _likelihoods(label, pred, self.axis, self.ignore_label)
        return -numpy.log(numpy.maximum(p, 1e-10)).sum(), len(p)

    def _score(self, total: Any, count: int) -> float:
        return math.exp(total / count)


def _errors(label: Any, pred: Any) -> Any:
    label, pred = _flat(label, pred)
    return label.astype(float) - pred


@register
class MAE(_Summed):
    """The mean absolute error."""

    _name = "mae"

    def _tally(self, label: Any, pred: Any) -> _Tally:
        return abs(_errors(label, pred)).sum(), label.size


@register
class MSE(_Summed):
    """The mean squared error."""

    _name = "mse"

    def _tally(self, label: Any, pred: Any) -> _Tally:
        return (_errors(label, pred) ** 2).sum(), label.size


@register
class RMSE(MSE):
    """Each batch's root mean squared error, averaged in proportion to the batches' sizes."""

    _name = "rmse"

    def _tally(self, label: Any, pred: Any) -> _Tally:
        squares, count = super()._tally(label, pred)
        return math.sqrt(squares * count), count


class _Pooled(_Summed):
    """A function of sums: the mean of its values on batches ("macro"), or of all sums ("micro")."""

    average: str

    def __init__(
        self,
        name: str | None = None,
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        one_of("average", average, "macro", "micro")
        super().__init__(name, output_names, label_names, average=average)

    def _tally(self, label: Any, pred: Any) -> _Tally:
        sums = numpy.array(self._sums(label, pred), float)
        return (self._of(*sums), 1) if self.average == "macro" else (sums, label.size)

    def _score(self, total: Any, count: int) -> float:
        return float(total / count if self.average == "macro" else self._of(*total))

    def _sums(self, label: Any, pred: Any) -> Any:
        """The counts of true and false negatives and positives, for two classes."""
        label, rows = _rows(label, pred, 1)
        if label.max(initial=0) > 1:
            raise ArgumentError(f"the labels must be 0 or 1, not {label.max()}")
        return numpy.bincount(2 * label + (rows.argmax(1) == 1), minlength=4)

    def _of(self, *sums: float) -> float:
        raise NotImplementedError


@register
class F1(_Pooled):
    """The harmonic mean of precision and recall, for two classes."""

    _name = "f1"

    def _of(self, *sums: float) -> float:
        _, fp, fn, tp = sums
        return 2 * tp / (2 * tp + fp + fn or 1)


@register
class MCC(_Pooled):
    """Matthews's correlation coefficient, for two classes."""

    _name = "mcc"

    def _of(self, *sums: float) -> float:
        tn, fp, fn, tp = sums
        return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn) or 1)


@alias("pearsonr")
class PearsonCorrelation(_Pooled):
    """The correlation of predictions with labels; NaN if either is constant."""

    _name = "pearsonr"

    def reset(self) -> None:
        super().reset()
        self._origin: Any = None

    def _sums(self, label: Any, pred: Any) -> Any:
        both = numpy.array(_flat(label, pred), float)
        if self._origin is None:  # sums about a point among the data do not cancel
            self._origin = both[:, :1]
        x, y = both - self._origin
        return len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y

    def _of(self, *sums: float) -> float:
        n, x, y, xx, yy, xy = sums
        spread = (n * xx - x * x) * (n * yy - y * y)
        return (n * xy - x * y) / math.sqrt(spread) if spread > 0 else math.nan


@register
class Loss(_Summed):
    """The mean of the outputs themselves. Labels are ignored."""

    _name = "loss"

    def update(self, labels: Any, preds: Any) -> None:
        for pred in _listed(preds):
            self._add(_host(pred).sum(dtype=float), pred.size)


@register
class CustomMetric(_Summed):
    """The mean of `feval(label, pred)` on NumPy arrays, which may also give a sum and a count."""

    feval: Callable[[Any, Any], Any]
    allow_extra_outputs: bool

    def __init__(
        self,
        feval: Callable[[Any, Any], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        own = getattr(feval, "__name__", "custom")
        name = name or (f"custom({own})" if "<" in own else own)
        super().__init__(
            name, output_names, label_names, feval=feval, allow_extra_outputs=allow_extra_outputs
        )

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = _listed(labels), _listed(preds)
        if self.allow_extra_outputs:
            labels, preds = labels[: len(preds)], preds[: len(labels)]
        super().update(labels, preds)

    def _tally(self, label: Any, pred: Any) -> _Tally:
        result = self.feval(label, pred)
        return result if isinstance(result, tuple) else (result, 1)


np = CustomMetric
