"""Convolution and pooling over one, two or three axes. One size serves all of them."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from graphlab.errors import ArgumentError, one_of
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import HybridBlock
from graphlab.training.gluon.nn.basic import Affine

__all__ = [
    "AvgPool1D", "AvgPool2D", "AvgPool3D", "Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose",
    "Conv3D", "Conv3DTranspose", "GlobalAvgPool1D", "GlobalAvgPool2D", "GlobalAvgPool3D",
    "GlobalMaxPool1D", "GlobalMaxPool2D", "GlobalMaxPool3D", "MaxPool1D", "MaxPool2D", "MaxPool3D",
    "ReflectionPad2D",
]  # fmt: skip


class Spatial(HybridBlock):
    """A layer of a family that has a member for each number of spatial axes."""

    _rank: ClassVar[int]
    _kwargs: dict[str, Any]

    def _sizes(self, **given: Any) -> dict[str, Any]:
        found = {k: tuple(v) if np.iterable(v) else (v,) * self._rank for k, v in given.items()}
        for key, sizes in found.items():
            if len(sizes) != self._rank:
                raise ArgumentError(f"{self.name!r}: {key} needs {self._rank} sizes, not {sizes}")
        return found

    def _layout(self, layout: str | None) -> str:
        space = "DHW"[-self._rank :]
        return one_of(f"{self.name!r}: layout", layout or f"NC{space}", f"NC{space}", f"N{space}C")

    def _settings(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self._kwargs.items())


def by_rank(pattern: str, base: type[Spatial]) -> list[Any]:
    """The family's classes for one, two and three axes."""
    shared = {"__doc__": base.__doc__, "__module__": base.__module__}
    return [type(pattern.format(rank), (base,), {"_rank": rank, **shared}) for rank in (1, 2, 3)]


class _Conv(Spatial, Affine):
    """activation(the convolution with `channels` filters + bias). See `mx.nd.Convolution`."""

    _op_name = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if groups < 1 or channels % groups or in_channels % groups:
            raise ArgumentError(f"{self.name!r}: {groups} groups do not divide the channels")
        self._channels, self._in_channels, layout = channels, in_channels, self._layout(layout)
        self._kwargs = self._sizes(kernel=kernel_size, stride=strides, dilate=dilation, pad=padding)
        self._kwargs |= {"num_filter": channels, "num_group": groups, "no_bias": not use_bias}
        self._kwargs["layout"], kernel = layout, self._kwargs["kernel"]
        is_plain = self._op_name == "Convolution"
        outer, inner = (channels, in_channels) if is_plain else (in_channels, channels)
        inner //= groups
        shape = (outer, inner, *kernel) if layout[1] == "C" else (outer, *kernel, inner)
        inits = weight_initializer, bias_initializer
        self._declare(shape, channels, use_bias, activation, inits, np.float32)

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = self._memo.op(self._op_name, x, weight, *[bias] * (bias is not None), **self._kwargs)
        return y if self.act is None else self.act(y)


class _ConvTranspose(_Conv):
    """A transposed convolution, whose other arguments are a plain one's. See `Deconvolution`."""

    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(channels, kernel_size, strides, padding, *args, **kwargs)
        self._kwargs |= self._sizes(adj=output_padding)


class _MaxPool(Spatial):
    """The maximum of each window. `strides` default to `pool_size`; `ceil_mode` rounds up."""

    _kind, _is_global = "max", False

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        layout: Any = None,
        ceil_mode: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if isinstance(layout, bool) or isinstance(ceil_mode, str):  # MXNet has both orders
            layout, ceil_mode = ceil_mode, layout
        strides = pool_size if strides is None else strides
        self._kwargs = self._sizes(kernel=pool_size, stride=strides, pad=padding) | {
            "global_pool": self._is_global,
            "pool_type": self._kind,
            "layout": self._layout(layout),
            "pooling_convention": "full" if ceil_mode else "valid",
        }

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._memo.op("Pooling", x, **self._kwargs)


class _AvgPool(_MaxPool):
    """The mean of each window, with the arguments of max pooling."""

    _kind = "avg"

    def __init__(self, *args: Any, count_include_pad: bool = True, **kwargs: Any) -> None:
        super().__init__(*args[:5], **kwargs)
        self._kwargs["count_include_pad"] = args[5] if args[5:] else count_include_pad


class _GlobalMaxPool(_MaxPool):
    """The maximum of each channel."""

    _is_global = True

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, layout=layout, ceil_mode=True, **kwargs)


class _GlobalAvgPool(_GlobalMaxPool):
    """The mean of each channel."""

    _kind = "avg"


Conv1D, Conv2D, Conv3D = by_rank("Conv{}D", _Conv)
Conv1DTranspose, Conv2DTranspose, Conv3DTranspose = by_rank("Conv{}DTranspose", _ConvTranspose)
MaxPool1D, MaxPool2D, MaxPool3D = by_rank("MaxPool{}D", _MaxPool)
AvgPool1D, AvgPool2D, AvgPool3D = by_rank("AvgPool{}D", _AvgPool)
GlobalMaxPool1D, GlobalMaxPool2D, GlobalMaxPool3D = by_rank("GlobalMaxPool{}D", _GlobalMaxPool)
GlobalAvgPool1D, GlobalAvgPool2D, GlobalAvgPool3D = by_rank("GlobalAvgPool{}D", _GlobalAvgPool)


class ReflectionPad2D(HybridBlock):
    """Pads images with their mirror images: by one width, or by a pair for each of four axes."""

    def __init__(self, padding: Any = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = tuple(padding) if np.iterable(padding) else (0,) * 4 + (padding,) * 4

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return op("Pad", x, mode="reflect", pad_width=self._padding)
