"""Nonlinearities as layers."""

from __future__ import annotations

from typing import Any, ClassVar

from graphlab.errors import ArgumentError
from graphlab.training import initializer
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import HybridBlock

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "Swish"]


class Activation(HybridBlock):
    """One of "relu", "sigmoid", "tanh", "softrelu" and "softsign"."""

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    _settings = _alias

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return op("Activation", x, act_type=self._act_type, name="fwd")


class _Leaky(HybridBlock):
    _kind: ClassVar[str]
    _alpha: float | None = None

    def _settings(self) -> str:
        return "" if self._alpha is None else str(self._alpha)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        slope = {} if self._alpha is None else {"slope": self._alpha}
        return op("LeakyReLU", x, act_type=self._kind, name="fwd", **slope)


class LeakyReLU(_Leaky):
    """x where x > 0, and alpha x elsewhere."""

    _kind = "leaky"

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise ArgumentError(f"LeakyReLU: alpha cannot be negative, as {alpha} is")
        super().__init__(**kwargs)
        self._alpha = alpha


class ELU(_Leaky):
    """x where x > 0, and alpha (e**x - 1) elsewhere."""

    _kind = "elu"

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha


class SELU(_Leaky):
    """The ELU whose scale keeps a mean of 0 and a variance of 1."""

    _kind = "selu"


class GELU(_Leaky):
    """x times the normal distribution function of x."""

    _kind = "gelu"


class PReLU(HybridBlock):
    """A leaky rectifier that learns its slope, which starts at 0.25: one, or one per channel."""

    def __init__(self, alpha_initializer: Any = None, in_channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        init = alpha_initializer or initializer.Constant(0.25)
        self.alpha = self.params.get("alpha", shape=(in_channels,), init=init)

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return op("LeakyReLU", x, alpha, act_type="prelu", name="fwd")


class Swish(HybridBlock):
    """x sigmoid(beta x)."""

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * op("sigmoid", self._beta * x, name="fwd")
