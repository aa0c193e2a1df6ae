"""The promises of FInferType, FCompute, FInplaceOption and FResourceRequest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphlab.context import Buffer, activate, cpu, to_host
from graphlab.ir.compute import Req, evaluate
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.samples import Array
from graphlab.test_utils.trial import Trial, garbage, require

_GUARD_BYTES = 64


def check_types(trial: Trial) -> None:
    with trial.promise("its results have the inferred shapes and dtypes"), activate(trial.ctx):
        inputs = trial.placed(trial.inputs)
        results = evaluate(trial.op, trial.ctx, inputs, trial.attrs, trial.types)
        require(
            len(results) == len(trial.types) == len(trial.labels),
            f"it gave {len(results)} results for {len(trial.labels)} outputs",
        )
        for label, result, (shape, dtype) in zip(trial.labels, results, trial.types, strict=True):
            require(
                (result.shape, result.dtype) == (shape, dtype),
                f"{label} is {result.dtype} {result.shape}, but the rules say {dtype} {shape}",
            )
    with trial.promise("it leaves its inputs as they are"):
        _require_unchanged(trial, inputs)


def check_write(trial: Trial) -> None:
    with trial.promise("kWriteTo never reads its destination, nor a workspace that it did not set"):
        _check_reqs(trial, [Req.kWriteTo] * len(trial.types))


def check_eager(trial: Trial) -> None:
    with trial.promise("a call on arrays agrees with its kernel, and gives new arrays"):
        arrays = trial.wrapped(trial.inputs)
        results = [out._data for out in trial.call(arrays)]
        trial.compare_outputs(results)
        for label, result in zip(trial.labels, results, strict=True):
            shared = any(np.may_share_memory(result, x._data) for x in arrays)
            require(not shared, f"{label} shares memory with an input")


def check_reqs(trial: Trial) -> None:
    count = len(trial.types)
    with trial.promise("kAddTo adds to its destination"):
        _check_reqs(trial, [Req.kAddTo] * count)
    for position in range(count):
        for req in (Req.kNullOp, Req.kAddTo)[: 1 + (count > 1)]:
            with trial.promise(f"{req.name} applies to {trial.labels[position]} alone"):
                _check_reqs(trial, [req if i == position else Req.kWriteTo for i in range(count)])


def check_inplace(trial: Trial) -> None:
    for source, target in trial.op.FInplaceOption:
        inputs, outputs = trial.placed(trial.inputs), _spoiled(trial)
        if source >= len(inputs) or trial.types[target] != _type_of(inputs[source]):
            continue
        with trial.promise(f"{trial.labels[target]} may overwrite {trial.names[source]!r}"):
            outputs[target], reqs = inputs[source], [Req.kWriteTo] * len(outputs)
            reqs[target] = Req.kWriteInplace
            _compute(trial, inputs, outputs, reqs)
            trial.compare_outputs(outputs)


def check_layouts(trial: Trial) -> None:
    reqs = [Req.kWriteTo] * len(trial.types)
    for layout in (_transposed, _strided):
        inputs = [layout(trial, x) for x in trial.inputs]
        with trial.promise("its inputs and outputs need not be contiguous"):
            for outputs in (_spoiled(trial), [layout(trial, to_host(x)) for x in _spoiled(trial)]):
                _compute(trial, inputs, outputs, reqs)
                trial.compare_outputs(outputs)
        with trial.promise("its head gradients need not be contiguous"):
            heads = [layout(trial, head) for head in trial.heads]
            trial.compare_gradients(trial.differentiate(inputs, heads))


def check_precision(trial: Trial) -> None:
    """Compare with double precision, on the same rounded inputs."""
    with trial.promise("its dtypes agree with one another"):
        wide = replace(
            trial,
            inputs=[
                x.astype(np.promote_types(x.dtype, "float64")) if domain.dtype is None else x
                for x, domain in zip(trial.inputs, trial.domains, strict=True)
            ],
        )
        for label, actual, expected in zip(trial.labels, trial.outputs, wide.outputs, strict=True):
            trial.compare(label, actual, _rounded(expected, actual))
        heads = [h.astype(out.dtype) for h, out in zip(trial.heads, wide.outputs, strict=True)]
        exact = wide.differentiate(wide.placed(wide.inputs), wide.placed(heads))
        for i, actual, expected in zip(trial.varied, trial.gradients, exact, strict=True):
            label = f"the gradient of {trial.names[i]!r}"
            trial.compare(label, actual, _rounded(expected, trial.inputs[i]))


def check_devices(trial: Trial) -> None:
    if trial.ctx.device_type != "cpu":
        with trial.promise("its devices agree with one another"):
            host = replace(trial, ctx=cpu())
            trial.compare_outputs(host.outputs)
            trial.compare_gradients(host.differentiate(trial.inputs, trial.heads))


def _check_reqs(trial: Trial, reqs: Sequence[Req]) -> None:
    starts = [
        garbage(out.shape, out.dtype) if req is Req.kWriteTo else trial.random_like(out)
        for out, req in zip(trial.outputs, reqs, strict=True)
    ]
    inputs, outputs = trial.placed(trial.inputs), trial.placed(starts)
    _compute(trial, inputs, outputs, reqs)
    for i, (start, result) in enumerate(zip(starts, trial.outputs, strict=True)):
        with np.errstate(all="ignore"):
            expected = {Req.kNullOp: start, Req.kWriteTo: result}.get(reqs[i], start + result)
        trial.compare(trial.labels[i], outputs[i], np.asarray(expected))
    _require_unchanged(trial, inputs)


def _compute(
    trial: Trial, inputs: Sequence[Buffer], outputs: Sequence[Buffer], reqs: Sequence[Req]
) -> None:
    """Run FCompute in a workspace of exactly the size that the op asks for, full of NaN."""
    workspace = None
    if trial.ctx.device_type == "cpu" and Req.kAddTo not in reqs:
        size = trial.op.FResourceRequest(inputs, outputs, trial.attrs)
        guarded = np.full(size + _GUARD_BYTES, 0xFF, np.uint8)
        workspace = guarded[:size]
    trial.op.FCompute[trial.ctx.device_type](inputs, outputs, reqs, trial.attrs, workspace)
    if workspace is not None:
        require((guarded[size:] == 0xFF).all(), f"it wrote beyond its {size} bytes of workspace")


def _require_unchanged(trial: Trial, inputs: Sequence[Buffer]) -> None:
    for name, after, before in zip(trial.names, inputs, trial.inputs, strict=True):
        same = to_host(after).tobytes() == before.tobytes()
        require(
            same or name in trial.op.signature.auxiliary_inputs(trial.attrs),
            f"it changed its input {name!r}",
        )


def _spoiled(trial: Trial) -> list[Buffer]:
    return trial.placed([garbage(shape, dtype) for shape, dtype in trial.types])


def _type_of(buffer: Buffer) -> tuple[object, object]:
    return buffer.shape, buffer.dtype


def _rounded(exact: Array, like: Array) -> Array:
    with np.errstate(all="ignore"):
        return exact.astype(like.dtype) if is_inexact(exact.dtype) else exact


def _transposed(trial: Trial, x: Array) -> Buffer:
    return trial.placed([x.T])[0].T


def _strided(trial: Trial, x: Array) -> Buffer:
    """Every other element of a larger array, backwards."""
    whole = garbage([2 * size for size in x.shape], x.dtype)
    key: Any = (*[slice(None, None, -2)] * x.ndim, ...)
    whole[key] = x
    return trial.placed([whole])[0][key]
