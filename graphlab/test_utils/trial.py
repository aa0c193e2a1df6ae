"""One op on one set of inputs: the ways to run it, and how to compare what they give."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from graphlab.context import Buffer, Context, activate, to_device, to_host
from graphlab.ir.compute import Eager, Req, Tensor
from graphlab.ir.dtypes import FLOAT64, DType, is_inexact
from graphlab.ir.op import Op
from graphlab.ir.samples import Array, Domain
from graphlab.ir.value import Attrs, TensorType, Value, as_values
from graphlab.ndarray.ndarray import NDArray


class BrokenPromise(AssertionError):
    """An op does not do what its declaration says."""


def require(condition: object, complaint: str) -> None:
    """Like `assert`, but also under `python -O`."""
    if not condition:
        raise AssertionError(complaint)


def garbage(shape: Any, dtype: DType) -> Array:
    """An array that spoils whatever reads it."""
    return np.full(shape, np.nan if is_inexact(dtype) else 85, dtype)


def epsilon(*dtypes: DType) -> float:
    """The rounding unit of the coarsest type."""
    return max(float(np.finfo(t).eps) for t in (FLOAT64, *dtypes) if is_inexact(t))


@dataclass(frozen=True)
class Trial:
    """An op, its parameters, and inputs on the host. Results come back to the host too."""

    op: Op
    attrs: Attrs
    domains: Sequence[Domain]
    inputs: Sequence[Array]
    ctx: Context
    rng: np.random.Generator

    def __str__(self) -> str:
        lines = [f"{name} = {value!r}" for name, value in self.attrs.items()]
        for name, x in zip(self.names, self.inputs, strict=True):
            values = np.array2string(x, precision=4, threshold=24, separator=", ")
            lines.append(f"{name}: {x.dtype} {x.shape} = {' '.join(values.split())}")
        return "\n".join(f"    {line}" for line in lines)

    @functools.cached_property
    def names(self) -> Sequence[str]:
        return self.op.signature.input_names(self.attrs, len(self.inputs))

    @functools.cached_property
    def labels(self) -> list[str]:
        """The outputs, as messages name them."""
        return [f"the output {name!r}" for name in self.op.signature.output_names(self.attrs)]

    @functools.cached_property
    def types(self) -> Sequence[TensorType]:
        return self.op.infer(self.inputs, self.attrs)

    @functools.cached_property
    def outputs(self) -> list[Array]:
        """The results with which all others are compared."""
        return self.compute(self.inputs)

    @functools.cached_property
    def epsilon(self) -> float:
        return epsilon(*(x.dtype for x in self.inputs), *(dtype for _, dtype in self.types))

    @functools.cached_property
    def varied(self) -> list[int]:
        """The positions of the inputs that have a gradient to check."""
        has_gradient = self.op.has_gradient_rule or self.op.body
        if not has_gradient or not any(is_inexact(dtype) for _, dtype in self.types):
            return []
        return [
            position
            for position, (x, domain) in enumerate(zip(self.inputs, self.domains, strict=True))
            if is_inexact(x.dtype)
            and domain.tangent
            and self.names[position] not in self.op.signature.auxiliary_inputs(self.attrs)
        ]

    @functools.cached_property
    def heads(self) -> list[Array]:
        """A head gradient for each output."""
        if self.op.derivative.convention:
            return [np.ones_like(out) for out in self.outputs]
        return [self.random_like(out) for out in self.outputs]

    @functools.cached_property
    def gradients(self) -> list[Array]:
        """Those of the `varied` inputs under `heads`, with which all others are compared."""
        return self.differentiate(self.placed(self.inputs), self.placed(self.heads))

    def random_like(self, x: Array) -> Array:
        return Domain(x.shape).draw(self.rng, x.dtype)

    def placed(self, arrays: Sequence[Array]) -> list[Buffer]:
        """Copies on the device."""
        return [to_device(self.ctx, x.copy()) for x in arrays]

    def wrapped(self, arrays: Sequence[Array]) -> list[NDArray]:
        return [NDArray(buffer, self.ctx) for buffer in self.placed(arrays)]

    def call(self, arrays: Sequence[NDArray]) -> list[NDArray]:
        """Call the op as `mx.nd` does."""
        results = NDArray._invoke(self.op, arrays, dict(self.attrs), {"ctx": self.ctx})
        return results if isinstance(results, list) else [results]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        """Run FCompute into zeros, in a workspace of zeros: stale NaN would excuse a fault."""
        types = self.op.infer(inputs, self.attrs)
        outputs = self.placed([np.zeros(cast(Any, shape), dtype) for shape, dtype in types])
        compute, operands = self.op.FCompute[self.ctx.device_type], self.placed(inputs)
        workspace = None
        if self.ctx.device_type == "cpu":
            workspace = np.zeros(self.op.FResourceRequest(operands, outputs, self.attrs), np.uint8)
        compute(operands, outputs, [Req.kWriteTo] * len(outputs), self.attrs, workspace)
        return list(map(to_host, outputs))

    def differentiated(self, inputs: Sequence[Array]) -> list[Array]:
        """The values of the function whose gradient the op's is."""
        if self.op.derivative.convention is None:
            return self.compute(inputs)
        with activate(self.ctx), Eager(self.ctx):
            results = self.op.derivative.convention(*map(Tensor, self.placed(inputs)), **self.attrs)
        return list(map(_on_host, as_values(results)))

    def differentiate(
        self, inputs: Sequence[Buffer], heads: Sequence[Buffer | None]
    ) -> list[Array]:
        """Run FGradient at once, for the `varied` inputs."""
        if not self.varied:
            return []
        needed = [position in self.varied for position in range(len(inputs))]
        grads = [
            Tensor(h) if h is not None and is_inexact(h.dtype) else None  # as in a graph
            for h in heads
        ]
        outputs, values = list(map(Tensor, self.placed(self.outputs))), list(map(Tensor, inputs))
        with activate(self.ctx), Eager(self.ctx):
            found = self.op.FGradient(grads, outputs, values, self.attrs, needed)
        return [
            np.zeros_like(self.inputs[i]) if (grad := found[i]) is None else _on_host(grad)
            for i in self.varied
        ]

    def compare(self, label: str, actual: Buffer, expected: Array, epsilon: float = 0) -> None:
        """Require the same type, and the same values up to rounding."""
        if self.op.effects.stateful and label == self.labels[-1]:
            return  # each call has a handle of its own
        actual = to_host(actual)
        require(
            (actual.shape, actual.dtype) == (expected.shape, expected.dtype),
            f"{label} is {actual.dtype} {actual.shape}, not {expected.dtype} {expected.shape}",
        )
        with np.errstate(all="ignore"):
            close = np.asarray(actual == expected)
            if is_inexact(expected.dtype) and not close.all():
                scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
                allowed = scale * max(max(epsilon, self.epsilon) ** 0.6, self.op.checks.tolerance)
                close = close | (abs(actual - expected) <= allowed)
                close = close | (np.isnan(actual) & np.isnan(expected))
        if not close.all():
            index = tuple(np.argwhere(~close)[0].tolist())
            raise AssertionError(
                f"{label} has {actual[index]} at {index}, where {expected[index]} is expected "
                f"({(~close).sum()} of {close.size} elements differ)"
            )

    def compare_outputs(self, outputs: Sequence[Buffer]) -> None:
        for label, actual, expected in zip(self.labels, outputs, self.outputs, strict=True):
            self.compare(label, actual, expected)

    def compare_gradients(self, gradients: Sequence[Buffer]) -> None:
        for i, actual, expected in zip(self.varied, gradients, self.gradients, strict=True):
            self.compare(f"the gradient of {self.names[i]!r}", actual, expected)

    @contextlib.contextmanager
    def promise(self, text: str) -> Iterator[None]:
        """A scope in which any error is reported as a breach of this promise."""
        try:
            yield
        except BrokenPromise:
            raise
        except Exception as error:
            ours = type(error) is AssertionError
            detail = str(error) if ours else f"{type(error).__name__}: {error}"
            if not self.op.is_builtin and any(x.dtype.kind == "c" for x in self.inputs):
                detail += "\n  (to refuse complex numbers, declare dtypes=mx.ops.FLOATS)"
            raise BrokenPromise(
                f"{self.op.name} breaks the promise that {text}:\n  {detail}\n"
                f"  on {self.ctx}, with\n{self}"
            ) from (None if ours else error)


def _on_host(value: Value) -> Array:
    return to_host(cast(Tensor, value).data)
