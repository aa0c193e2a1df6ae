"""Losses as blocks. Each gives one value for each example: the mean over its other axes."""

from __future__ import annotations

import math
from typing import Any

from graphlab.errors import one_of
from graphlab.training.gluon._operands import converted, op
from graphlab.training.gluon.block import HybridBlock

__all__ = [
    "CosineEmbeddingLoss", "HingeLoss", "HuberLoss", "KLDivLoss", "L1Loss", "L2Loss",
    "LogisticLoss", "Loss", "PoissonNLLLoss", "SigmoidBCELoss", "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss", "SoftmaxCrossEntropyLoss", "SquaredHingeLoss", "TripletLoss",
]  # fmt: skip

_TINY = 1e-12
"""What MXNet's definitions add to a probability or a norm."""


# Losses that were written for MXNet call the next two by these names.


def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    loss = loss if sample_weight is None else op("broadcast_mul", loss, sample_weight)
    return loss if weight is None or weight == 1 else loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return op("reshape_like", x, y)


def _softplus(F: Any, x: Any) -> Any:
    return F.Activation(x, act_type="softrelu")


class Loss(HybridBlock):
    """The base of losses. `weight` scales the loss, and `batch_axis` holds the examples."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def _settings(self) -> str:
        return f"batch_axis={self._batch_axis}, w={self._weight}"


class _Mean(Loss):
    """`loss(pred, label, sample_weight=None)`, by a formula for `_terms` on classic operands."""

    _reshapes_label = True

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, *more: Any, **named: Any
    ) -> Any:
        x, y = converted(pred, numpy=False), converted(label, numpy=False)
        terms = self._terms(
            F, x, F.reshape_like(y, x) if self._reshapes_label else y, *more, **named
        )
        loss = _apply_weighting(F, terms, self._weight, sample_weight)
        return converted(self._reduced(F, loss), numpy=pred._numpy)

    def _terms(self, F: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def _reduced(self, F: Any, loss: Any) -> Any:
        return F.mean(loss, axis=self._batch_axis, exclude=True)


class L2Loss(_Mean):
    """(pred - label)**2 / 2."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(pred - label) * 0.5


class L1Loss(_Mean):
    """|pred - label|."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(pred - label)


class HuberLoss(_Mean):
    """d**2 / (2 rho) up to d = |pred - label| = rho, and d - rho / 2 beyond."""

    def __init__(self, rho: float = 1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._rho = rho

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        gap = F.abs(pred - label)
        return F.where(gap > self._rho, gap - self._rho / 2, F.square(gap) * (0.5 / self._rho))


class _WithMargin(_Mean):
    def __init__(self, margin: float = 1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._margin = margin


class HingeLoss(_WithMargin):
    """max(0, margin - pred label), for labels of -1 and 1."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(_WithMargin):
    """max(0, margin - pred label)**2, for labels of -1 and 1."""

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(F.relu(self._margin - pred * label))


class TripletLoss(_WithMargin):
    """max(0, |pred - positive|**2 - |pred - negative|**2 + margin)."""

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, pred: Any, positive: Any, negative: Any, sample_weight: Any = None
    ) -> Any:
        x = converted(pred, numpy=False)
        near, far = (F.square(F.reshape_like(y, x) - x) for y in (positive, negative))
        loss = F.relu(F.sum(near - far, axis=self._batch_axis, exclude=True) + self._margin)
        return converted(_apply_weighting(F, loss, self._weight, sample_weight), numpy=pred._numpy)


class LogisticLoss(_Mean):
    """log(1 + exp(-pred label)), for "signed" labels of -1 and 1, or "binary" ones of 0 and 1."""

    def __init__(
        self, weight: Any = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = one_of("label_format", label_format, "signed", "binary")

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        label = (label + 1) / 2 if self._label_format == "signed" else label
        return label * _softplus(F, -pred) + (1 - label) * _softplus(F, pred)


class SigmoidBinaryCrossEntropyLoss(_Mean):
    """-label log(p) pos_weight - (1 - label) log(1 - p), where p = sigmoid(pred).

    With `from_sigmoid`, pred is p itself. `pos_weight` is a fourth input.
    """

    def __init__(self, from_sigmoid: bool = False, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._from_sigmoid = from_sigmoid

    def _terms(self, F: Any, pred: Any, label: Any, pos_weight: Any = None) -> Any:
        if self._from_sigmoid:
            if_one, if_zero = -F.log(pred + _TINY), -F.log(1 - pred + _TINY)
        else:
            if_one, if_zero = _softplus(F, -pred), _softplus(F, pred)
        return _apply_weighting(F, label * if_one, None, pos_weight) + (1 - label) * if_zero


class SoftmaxCrossEntropyLoss(_Mean):
    """-log softmax(pred)[label]; without `sparse_label`, the label is a distribution.

    With `from_logits`, pred holds the logarithms of probabilities already.
    """

    _reshapes_label = False

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            return -F.pick(logs, label, axis=self._axis, keepdims=True)
        return -F.sum(logs * F.reshape_like(label, logs), axis=self._axis, keepdims=True)


class KLDivLoss(_Mean):
    """The sum of label (log(label) - pred). Without `from_logits`, log_softmax(pred) is used."""

    _reshapes_label = False

    def __init__(self, from_logits: bool = True, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def _terms(self, F: Any, pred: Any, label: Any) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        return label * (F.log(label + _TINY) - logs)

    def _reduced(self, F: Any, loss: Any) -> Any:
        return F.sum(loss, axis=self._batch_axis, exclude=True)


class PoissonNLLLoss(_Mean):
    """rate - label log(rate), as one mean over the batch; with `from_logits`, rate = exp(pred).

    `compute_full` adds Stirling's formula for log(label!) where label > 1.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def _terms(self, F: Any, pred: Any, label: Any, epsilon: float = 1e-8) -> Any:
        rate, logs = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        if not self._compute_full:
            return rate - label * logs
        count = F.maximum(label, 1.0)
        stirling = count * F.log(count) - count + 0.5 * F.log(2 * math.pi * count)
        return rate - label * logs + stirling * (label > 1)

    def _reduced(self, F: Any, loss: Any) -> Any:
        return F.mean(loss)


class CosineEmbeddingLoss(Loss):
    """A column of 1 - c where the label is 1, else of max(0, c - margin), for the cosine c."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        a, b = F.reshape_like(input1, input2), converted(input2, numpy=False)
        lengths = F.maximum(F.norm(a, axis=-1) * F.norm(b, axis=-1), _TINY)
        cosine, label = (F.reshape(x, (-1, 1)) for x in (F.sum(a * b, axis=-1) / lengths, label))
        loss = F.where(label == 1, 1 - cosine, F.relu(cosine - self._margin))
        loss = _apply_weighting(F, loss, self._weight, sample_weight)
        return converted(loss, numpy=input1._numpy)


SigmoidBCELoss, SoftmaxCELoss = SigmoidBinaryCrossEntropyLoss, SoftmaxCrossEntropyLoss
