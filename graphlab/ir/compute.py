"""Running ops on buffers: the one wrapper that gives every kernel `req`, and eager mode."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

import graphlab.blas as blas
from graphlab.context import Buffer, Context, activate, allocate, array_module, cpu, gpu, to_device
from graphlab.errors import AllocationError, DTypeError, ShapeError
from graphlab.ir.lowering import LibraryCall, View
from graphlab.ir.value import Attrs, Mode, TensorType, Value, as_values, current_mode

if TYPE_CHECKING:
    from graphlab.ir.op import Op


KERNEL_RUNNERS: dict[str, Callable[..., None]] = {}
"""How a device other than the CPU runs a library kernel. Its back end puts that here."""


tick = itertools.count(1).__next__
"""The next time on the clock that orders writes to tensors and recorded calls."""


class Req(enum.StrEnum):
    """What to do with an output buffer."""

    kNullOp = "null"
    """Neither compute nor touch it."""
    kWriteTo = "write"
    """Overwrite it without reading it."""
    kWriteInplace = "inplace"
    """Overwrite it; it is also an input that FInplaceOption allows."""
    kAddTo = "add"
    """Add to it."""


class Tensor(Value):
    """A value that has been computed.

    `version` holds the time of the last write to its memory, in a list that all its views share.
    `history` is what autograd knows of where it came from, if anything.
    """

    __slots__ = ("data", "history", "version")

    def __init__(self, data: Buffer, version: list[int] | None = None, history: Any = None) -> None:
        self.data, self.shape, self.dtype = data, data.shape, data.dtype
        self.version, self.history = version or [0], history


class Eager(Mode):
    """Computes each op as it is called. A result may be a view of an input."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx

    def apply(self, op: Op, inputs: Sequence[Value], attrs: Attrs) -> Sequence[Value]:
        if op.body:
            return as_values(op.body(*inputs, **attrs))
        buffers = [tensor.data for tensor in cast(Sequence[Tensor], inputs)]
        results = evaluate(op, self.ctx, buffers, attrs, op.infer(inputs, attrs))
        return [Tensor(result) for result in results]

    def constant(self, entry: Any) -> Value:
        return Tensor(to_device(self.ctx, entry.node.attrs["data"]))


def evaluate(
    op: Op, ctx: Context, inputs: Sequence[Buffer], attrs: Attrs, types: Sequence[TensorType]
) -> list[Buffer]:
    """The outputs of an op, in buffers of its own choosing. Call it inside `activate(ctx)`."""
    if op.body:
        with Eager(ctx):
            results = as_values(op.body(*map(Tensor, inputs), **attrs))
        return [tensor.data for tensor in cast(Sequence[Tensor], results)]
    if isinstance(op.lowering, LibraryCall):
        outputs = [allocate(ctx, cast(tuple[int, ...], shape), dtype) for shape, dtype in types]
        _run_kernel(op.lowering, ctx, inputs, outputs, attrs)
        return outputs
    token = current_mode.set(None)  # a user's kernel may compute with `mx.nd`
    try:
        raw = op.definition(*inputs, **attrs)
    except MemoryError as error:
        raise AllocationError(f"the result does not fit in memory ({error})") from None
    finally:
        current_mode.reset(token)
    raw = raw if isinstance(raw, tuple) else (raw,)
    if len(raw) != len(types) or raw[0] is None:
        raise ShapeError(f"the kernel must return {len(types)} arrays, in a tuple if several")
    pairs = zip(raw, types, strict=True)
    return [conform(op, ctx, result, inputs, type_) for result, type_ in pairs]


def conform(op: Op, ctx: Context, raw: Any, inputs: Sequence[Buffer], type_: TensorType) -> Buffer:
    """What a kernel returned, as an array of its type that is a view only if the op is one."""
    result = array_module(ctx).asarray(raw, type_.dtype)
    if result.shape != type_.shape:
        raise ShapeError(f"the kernel gave shape {result.shape}, but the rule says {type_.shape}")
    borrowed = result.base is not None or id(result) in map(id, inputs)
    return result.copy() if borrowed and not isinstance(op.lowering, View) else result


def call_kernel(
    call: LibraryCall,
    lib: blas.Library,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    attrs: Attrs,
) -> None:
    """Run a library kernel, which takes one output or a tuple of them."""
    call.kernel(lib, outputs[0] if len(outputs) == 1 else tuple(outputs), *inputs, **attrs)


def _run_kernel(
    call: LibraryCall,
    ctx: Context,
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer],
    attrs: Attrs,
    workspace: Buffer | None = None,
    accumulate: bool = False,
) -> None:
    if ctx.device_type == "cpu":
        call_kernel(call, blas.Immediate(workspace, accumulate=accumulate), inputs, outputs, attrs)
    else:
        KERNEL_RUNNERS[ctx.device_type](call, ctx, inputs, outputs, attrs, accumulate=accumulate)


def compute(
    op: Op,
    device_type: str,
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer],
    reqs: Sequence[Req],
    attrs: Attrs | None = None,
    workspace: Buffer | None = None,
) -> None:
    """FCompute: put the op's results into `outputs`, each as its req says.

    `workspace` is a byte array of the size that FResourceRequest gave; without one, scratch
    space is allocated.
    """
    reqs, attrs = [Req(req) for req in reqs], op.complete(attrs or {})
    live = [(out, req) for out, req in zip(outputs, reqs, strict=True) if req is not Req.kNullOp]
    if not live:
        return
    ctx = cpu() if device_type == "cpu" else gpu(live[0][0].device.id)
    types = op.infer(inputs, attrs)
    for out, req, (shape, dtype) in zip(outputs, reqs, types, strict=True):
        if req is not Req.kNullOp and (out.shape, out.dtype) != (shape, dtype):
            error = ShapeError if out.shape != shape else DTypeError
            raise error(f"the result is {dtype} {shape}, but its buffer is {out.dtype} {out.shape}")
    with activate(ctx):
        if isinstance(op.lowering, LibraryCall) and _can_write_directly(op, inputs, outputs, reqs):
            _run_kernel(op.lowering, ctx, inputs, outputs, attrs, workspace, Req.kAddTo in reqs)
            return
        results = evaluate(op, ctx, inputs, attrs, types)
        for out, req, result in zip(outputs, reqs, results, strict=True):
            if req is Req.kAddTo:
                out += result
            elif req is not Req.kNullOp:
                out[...] = result


def _can_write_directly(
    op: Op, inputs: Sequence[Buffer], outputs: Sequence[Buffer], reqs: Sequence[Req]
) -> bool:
    accumulates = isinstance(op.lowering, LibraryCall) and op.lowering.accumulates
    for position, (out, req) in enumerate(zip(outputs, reqs, strict=True)):
        if req is Req.kNullOp or (req is Req.kAddTo and not accumulates):
            return False
        shared = [i for i, operand in enumerate(inputs) if np.may_share_memory(operand, out)]
        allowed = req is Req.kWriteInplace and all(
            (i, position) in op.FInplaceOption for i in shared
        )
        if not out.flags.c_contiguous or (shared and not allowed):
            return False
    return True
