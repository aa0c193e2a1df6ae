"""The promises that an op makes as a node: symbolic shapes, JSON, back ends and `grad_req`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from graphlab.ir import dims
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ir.graph import Node
from graphlab.ir.samples import Array
from graphlab.passes.infer import ShapeInference
from graphlab.symbol.create import load_json, var
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol
from graphlab.test_utils.settings import environment
from graphlab.test_utils.trial import Trial, garbage, require


def check_symbolic_shapes(trial: Trial) -> None:
    """Name the sizes, first alike where they are equal and then one by one."""
    by_axis = [
        tuple(dims.named(f"n{size}_{i}_{axis}") for axis, size in enumerate(x.shape))
        for i, x in enumerate(trial.inputs)
    ]
    for shapes in (_named_sizes(trial), by_axis):
        with trial.promise(f"its shape rule takes named sizes, such as {shapes}"):
            sizes = {name: int(name[1:].split("_")[0]) for name in dims.names_in(tuple(shapes))}
            inferred = _infer(trial, shapes)
            for label, shape, (actual, _) in zip(trial.labels, inferred, trial.types, strict=True):
                if shape is not None and dims.names_in(shape) <= sizes.keys():
                    value = tuple(dims.substitute(size, sizes) for size in shape)
                    require(value == actual, f"{label} is inferred as {shape}, but it is {actual}")


def check_executor(trial: Trial, backend: str, req: str) -> None:
    """Bind the op, after a trip through JSON, and compare with FCompute and FGradient.

    "null" applies to the first input only, so that the other gradients show no harm from it.
    """
    with trial.promise(f"the {backend} back end agrees with its kernel, under grad_req={req!r}"):
        wrt = [trial.names[i] for i in trial.varied]
        reqs = {name: "write" if req == "null" and i else req for i, name in enumerate(wrt)}
        starts = [
            garbage(g.shape, g.dtype) if reqs[name] == "write" else trial.random_like(g)
            for name, g in zip(wrt, trial.gradients, strict=True)
        ]
        grads = dict(zip(wrt, trial.wrapped(starts), strict=True))
        arrays = dict(zip(trial.names, trial.wrapped(trial.inputs), strict=True))
        symbol = load_json(_node(trial, [var(name) for name in trial.names]).tojson())
        with environment("GRAPHLAB_BACKEND", backend):
            executor = symbol.bind(trial.ctx, arrays, grads, reqs, arrays)
        for out in executor.outputs:
            out[...] = garbage(out.shape, np.dtype(out.dtype))
        trial.compare_outputs([out.asnumpy() for out in executor.forward(is_train=True)])
        if wrt:
            executor.backward(trial.wrapped(trial.heads))
        for name, start, gradient in zip(wrt, starts, trial.gradients, strict=True):
            with np.errstate(all="ignore"):
                expected = {"null": start, "write": gradient, "add": start + gradient}[reqs[name]]
            trial.compare(f"the gradient of {name!r}", grads[name].asnumpy(), np.asarray(expected))


def symbolic(trial: Trial) -> Symbol:
    """The op on variables that declare as little as `Symbol.gradient` needs."""
    shapes = _named_sizes(trial)
    if None in _infer(trial, shapes):  # the rank depends on the sizes
        shapes = [x.shape for x in trial.inputs]
    dtypes = [x.dtype for x in trial.inputs]
    default = [FLOAT32 if dtype == FLOAT64 else dtype for dtype in dtypes]
    try:
        trial.op.FInferType(default, trial.attrs)
    except TypeError:
        default = dtypes
    declared = zip(trial.names, shapes, default, strict=True)
    return _node(trial, [var(name, shape=shape, dtype=dtype) for name, shape, dtype in declared])


def bound(trial: Trial, symbol: Symbol, values: Mapping[str, Array]) -> Executor:
    """An executor that compiles nothing."""
    arrays = dict(zip(values, trial.wrapped(list(values.values())), strict=True))
    with environment("GRAPHLAB_BACKEND", "interpreter"):
        return symbol.bind(trial.ctx, arrays, None, "null", arrays)


def _named_sizes(trial: Trial) -> list[Shape]:
    return [tuple(dims.named(f"n{n}") if n > 1 else n for n in x.shape) for x in trial.inputs]


def _node(trial: Trial, inputs: Sequence[Symbol]) -> Symbol:
    entries = [symbol._outputs[0] for symbol in inputs]
    return Symbol(Node(trial.op, entries, trial.attrs, name="op").outputs)


def _infer(trial: Trial, shapes: Sequence[Shape]) -> list[Shape | None]:
    outputs = _node(trial, [var(name) for name in trial.names])._outputs
    inference = ShapeInference(outputs, dict(zip(trial.names, shapes, strict=True)))
    return [inference.shape(entry) for entry in outputs]
