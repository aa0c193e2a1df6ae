"""Layers that standardise their input, then scale it by gamma and shift it by beta."""

from __future__ import annotations

from typing import Any

from graphlab.ir.dtypes import FLOAT16, as_dtype
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import HybridBlock
from graphlab.training.gluon.parameter import Parameter

__all__ = ["BatchNorm", "BatchNormReLU", "GroupNorm", "InstanceNorm", "LayerNorm"]


class _Norm(HybridBlock):
    """Without `scale` or `center`, gamma or beta stays as it starts."""

    _kwargs: dict[str, Any]

    def _vector(self, name: str, size: int, init: Any, *, is_learned: bool) -> Parameter:
        req = "write" if is_learned else "null"
        param = self.params.get(name, grad_req=req, shape=size, init=init, allow_deferred_init=True)
        param._differentiable = is_learned
        return param

    def _declare(self, size: int, center: bool, scale: bool, beta: Any, gamma: Any) -> None:
        self.gamma = self._vector("gamma", size, gamma, is_learned=scale)
        self.beta = self._vector("beta", size, beta, is_learned=center)

    def _settings(self) -> str:
        settings = {**self._kwargs, "in_channels": self.gamma.shape[0] or None}
        return ", ".join(f"{key}={value}" for key, value in settings.items())


class BatchNorm(_Norm):
    """Standardises each channel: in training over the batch, else by running statistics."""

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"axis": axis, "eps": epsilon, "momentum": momentum, "fix_gamma": not scale}
        self._kwargs["use_global_stats"], self.in_channels = use_global_stats, in_channels
        self._declare(in_channels, center, scale, beta_initializer, gamma_initializer)
        mean, variance = running_mean_initializer, running_variance_initializer
        self.running_mean = self._vector("running_mean", in_channels, mean, is_learned=False)
        self.running_var = self._vector("running_var", in_channels, variance, is_learned=False)

    def cast(self, dtype: Any) -> None:
        """For float16 data the parameters are float32."""
        super().cast("float32" if as_dtype(dtype) == FLOAT16 else dtype)

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        statistics = running_mean, running_var
        return self._memo.op("BatchNorm", x, gamma, beta, *statistics, **self._kwargs)


class BatchNormReLU(BatchNorm):
    """`BatchNorm`, and then a rectifier."""

    def hybrid_forward(self, F: Any, *args: Any, **params: Any) -> Any:
        return op("relu", super().hybrid_forward(F, *args, **params))


class LayerNorm(_Norm):
    """Standardises along one axis."""

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs, self._axis, self._epsilon = {"axis": axis, "eps": epsilon}, axis, epsilon
        self._declare(in_channels, center, scale, beta_initializer, gamma_initializer)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return op("LayerNorm", x, gamma, beta, **self._kwargs)


class InstanceNorm(LayerNorm):
    """Standardises each channel of each example. The other arguments are those of `LayerNorm`."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, epsilon, center, scale, *args, **kwargs)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def swapped(y: Any) -> Any:
            return y if self._axis == 1 else op("SwapAxis", y, dim1=1, dim2=self._axis)

        return swapped(op("InstanceNorm", swapped(x), gamma, beta, eps=self._epsilon, name="fwd"))


class GroupNorm(_Norm):
    """Standardises each group of channels of each example. A group has one gamma and one beta."""

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"num_groups": num_groups, "eps": epsilon}
        self._declare(num_groups, center, scale, beta_initializer, gamma_initializer)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return op("GroupNorm", x, gamma, beta, **self._kwargs)
