"""Containers, and the layers without a window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import Block, HybridBlock
from graphlab.training.gluon.nn.activations import Activation
from graphlab.training.gluon.parameter import Parameter

__all__ = [
    "Dense", "Dropout", "Embedding", "Flatten", "HybridLambda", "HybridSequential", "Lambda",
    "Sequential",
]  # fmt: skip


class Stack(Block):
    """A block whose children form a list."""

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part

    def _chain(self, *args: Any) -> Any:
        result = args[0] if len(args) == 1 else args
        for block in self._children.values():
            result = block(*args)
            args = tuple(result) if isinstance(result, list | tuple) else (result,)
        return result


class Sequential(Stack):
    """Blocks that run one after the other. Several outputs are the next block's inputs."""

    def forward(self, *args: Any) -> Any:
        return self._chain(*args)


class HybridSequential(Stack, HybridBlock):
    """A `Sequential` of HybridBlocks, which hybridizes as one graph."""

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        return self._chain(*args)


class Affine(HybridBlock):
    """A layer with a weight, and perhaps a bias and an activation."""

    weight: Parameter

    def _declare(
        self, shape: Any, units: int, use_bias: bool, activation: Any, inits: Any, dtype: Any
    ) -> None:
        options = {"dtype": dtype, "allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=shape, init=inits[0], **options)
        self.bias = (
            self.params.get("bias", shape=(units,), init=inits[1], **options) if use_bias else None
        )
        with self.name_scope():
            self.act = Activation(activation, prefix=f"{activation}_") if activation else None


class Dense(Affine):
    """activation(x weight^T + bias). With `flatten` all axes but the first are the features."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        inits = weight_initializer, bias_initializer
        self._declare((units, in_units), units, use_bias, activation, inits, dtype)

    def _settings(self) -> str:
        return f"{self.weight.shape[1] or None} -> {self._units}, {self.act or 'linear'}"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        attrs: Any = {"num_hidden": self._units, "no_bias": bias is None, "flatten": self._flatten}
        y = op("FullyConnected", x, weight, *[bias] * (bias is not None), name="fwd", **attrs)
        return y if self.act is None else self.act(y)


class Dropout(HybridBlock):
    """In training, zeroes elements at this `rate` and scales the rest. `axes` share their fate."""

    def __init__(self, rate: float, axes: Any = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def _settings(self) -> str:
        return f"p = {self._rate}, axes={self._axes}"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return op("Dropout", x, p=self._rate, axes=self._axes, name="fwd")


class Embedding(HybridBlock):
    """A learned vector for each index below `input_dim`. Its gradient is always dense."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: Any = {"input_dim": input_dim, "output_dim": output_dim, "dtype": dtype}
        options = {"init": weight_initializer, "dtype": dtype, "allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=(input_dim, output_dim), **options)

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._kwargs["dtype"] = dtype

    def _settings(self) -> str:
        return "{input_dim} -> {output_dim}, {dtype}".format(**self._kwargs)

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return op("Embedding", x, weight, name="fwd", **self._kwargs)


class Flatten(HybridBlock):
    """A matrix with a row for each example."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return op("Flatten", x)


class _Function(Block):
    def __init__(self, function: Any, prefix: str | None = None) -> None:
        super().__init__(prefix)
        if not (hasattr(nd, function) if isinstance(function, str) else callable(function)):
            raise ArgumentError(f"{function!r} is no function, nor the name of one in mx.nd")
        self._func = function

    def _settings(self) -> str:
        return str(getattr(self._func, "__name__", self._func))

    def _named(self, F: Any, *args: Any) -> Any:
        result = getattr(F, self._func)(*args)
        return result.as_np_ndarray() if args[0]._numpy else result


class Lambda(_Function):
    """A function of arrays as a block, or the function of that name in `mx.nd`."""

    def forward(self, *args: Any) -> Any:
        return self._named(nd, *args) if isinstance(self._func, str) else self._func(*args)


class HybridLambda(_Function, HybridBlock):
    """A `function(F, x, ...)` as a block, or the function of that name in `F`."""

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        return (self._named if isinstance(self._func, str) else self._func)(F, *args)
