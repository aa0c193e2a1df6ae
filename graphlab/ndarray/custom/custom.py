"""The op `Custom` and its gradient, which run a `CustomOp`.

An instance may keep state from `forward` for `backward`. Graphs are pure, so that state is an edge:
`Custom` has a hidden last output, a handle, by which its gradient finds the instance. An instance
lives as long as the buffer of its handle, which an executor keeps and an eager call makes anew.
"""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphlab.context import (
    Buffer,
    Context,
    activate,
    allocate,
    context_of,
    current_context,
    setting,
    to_host,
)
from graphlab.errors import ArgumentTypeError, GradientError
from graphlab.frontend.util import is_np_array
from graphlab.ir.compute import Req
from graphlab.ir.declare import primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import INT64, DType, Promoting
from graphlab.ir.params import REQUIRED, Param, reader_for
from graphlab.ir.samples import integer, sample
from graphlab.ir.signature import Rule, Signature
from graphlab.ir.solver import Solver
from graphlab.ir.value import Attrs, TensorType, Value, current_mode
from graphlab.ndarray import state
from graphlab.ndarray.custom import classes
from graphlab.ndarray.custom.classes import Arrays, CustomOp, CustomOpProp
from graphlab.ndarray.custom.declaration import Declaration, declaration_for, read_attrs
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ops.creation.filled import zeros_like

_NEEDED = "_needed"
"""The parameter of the gradient that has a digit for each argument: 1 if it needs a gradient."""

_instances: dict[int, CustomOp] = {}
_handles: dict[int, int] = {}
"""By the `id` of the buffer that holds each."""
_counter = itertools.count(1)


class _Declared(Signature):
    """The inputs and other parameters are those of the `CustomOpProp` in `op_type`."""

    def __init__(self, definition: Rule, **options: Any) -> None:
        super().__init__(definition, **options)
        self.variadic = False
        self.params = {"op_type": Param("op_type", str, REQUIRED, reader_for(str))}

    def read_attrs(self, given: Attrs) -> dict[str, Any]:
        return read_attrs(given)


class _DeclaredForward(_Declared):
    def auxiliary_inputs(self, attrs: Attrs) -> Sequence[str]:
        return declaration_for(attrs).auxiliary

    def input_shapes(self, shapes: Iterable[Shape | None], attrs: Attrs) -> Sequence[Shape | None]:
        return declaration_for(attrs).input_shapes(list(shapes))


def _forward_shapes(solver: Solver, /, *shapes: Shape, **attrs: Any) -> list[Shape]:
    return [*declaration_for(attrs).output_shapes(solver, shapes), (1,)]


def _forward_dtypes(*dtypes: DType, **attrs: Any) -> Any:
    return [*declaration_for(attrs).output_dtypes(dtypes), INT64]


def _forward(*inputs: Buffer, **attrs: Any) -> tuple[Buffer, ...]:
    """Run the `CustomOp` that was registered as `op_type`."""
    handle = allocate(_context(inputs), (1,), INT64)
    return (*_run_forward(inputs, handle, attrs), handle)


def _forward_into(
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer],
    reqs: Sequence[Req],
    attrs: Attrs,
    workspace: Buffer | None = None,
) -> None:
    """FCompute, which unlike the usual one can see the buffer of the handle."""
    if all(req == Req.kNullOp for req in reqs):
        return
    with activate(_context(outputs)):
        handle = outputs[-1] if reqs[-1] != Req.kNullOp else outputs[-1].copy()
        results = _run_forward(inputs, handle, attrs)
        for out, req, result in zip(outputs, reqs, results, strict=False):
            if req != Req.kNullOp:
                out[...] = out + result if req == Req.kAddTo else result


def _run_forward(inputs: Sequence[Buffer], handle: Buffer, attrs: Attrs) -> list[Buffer]:
    declared, ctx = declaration_for(attrs), _context([handle])
    count, types = len(declared.arguments), custom.infer(inputs, attrs)[:-1]
    with _user_code(ctx):
        if id(handle) not in _handles:
            instance = _create(declared, ctx, inputs[:count])
            number = _handles[id(handle)] = next(_counter)
            _instances[number] = instance
            weakref.finalize(handle, _forget, id(handle))
        handle[...] = number = _handles[id(handle)]
        outputs = _zeros(ctx, types)
        arrays = _copies(ctx, inputs[:count]), _arrays(ctx, outputs), _arrays(ctx, inputs[count:])
        _instances[number].forward(state.is_training(), ["write"] * len(outputs), *arrays)
    return outputs


def _create(declared: Declaration, ctx: Context, arguments: Sequence[Buffer]) -> CustomOp:
    shapes, dtypes = [list(x.shape) for x in arguments], [x.dtype.type for x in arguments]
    instance = declared.prop.create_operator(ctx, shapes, dtypes)
    if not isinstance(instance, CustomOp):
        raise ArgumentTypeError(f"create_operator must return a CustomOp, not {instance!r}")
    return instance


def _forget(key: int) -> None:
    del _instances[_handles.pop(key)]


def _gradient(
    needed: Sequence[bool],
    grads: Sequence[Value | None],
    outputs: Sequence[Value],
    /,
    *inputs: Value,
    **attrs: Any,
) -> list[Value | None]:
    count = len(declaration_for(attrs).arguments)
    if not any(needed[:count]):
        return [None] * len(inputs)
    *results, handle = outputs
    heads = [zeros_like(y) if g is None else g for g, y in zip(grads, results, strict=False)]
    flags = {_NEEDED: "".join("01"[need] for need in needed[:count])}
    found = backward.all(*inputs, *results, *heads, handle, **attrs, **flags)
    return [*found, *[None] * (len(inputs) - count)]


def _declared(attrs: Attrs) -> Declaration:
    return declaration_for({key: value for key, value in attrs.items() if key != _NEEDED})


def _backward_inputs(**attrs: Any) -> list[str]:
    inputs, outputs = _declared(attrs).inputs, _declared(attrs).outputs
    return [
        *inputs,
        *(f"{name}_{role}" for role in ("value", "head") for name in outputs),
        "handle",
    ]


def _of_arguments(facts: Sequence[Any], attrs: Attrs) -> list[Any]:
    return list(facts[: len(_declared(attrs).arguments)])


def _backward(*buffers: Buffer, **attrs: Any) -> tuple[Buffer, ...]:
    """The gradient of `Custom`, from its inputs, its outputs, their heads and its handle."""
    reqs = ["write" if flag == "1" else "null" for flag in attrs.pop(_NEEDED)]
    declared, ctx, (*arrays, handle) = declaration_for(attrs), _context(buffers), buffers
    inputs, rest = arrays[: len(declared.inputs)], arrays[len(declared.inputs) :]
    arguments, aux = inputs[: len(declared.arguments)], inputs[len(declared.arguments) :]
    outputs, heads = rest[: len(declared.outputs)], rest[len(declared.outputs) :]
    if not handle.size or to_host(handle).item(0) not in _instances:  # it has outlived its executor
        *_, handle = _forward(*arguments, *(x.copy() for x in aux), **attrs)
    grads = _zeros(ctx, [TensorType(x.shape, x.dtype) for x in arguments])
    with _user_code(ctx):
        given = [_copies(ctx, part) for part in (heads, arguments, outputs)]
        instance = _instances[to_host(handle).item(0)]
        instance.backward(reqs, *given, _arrays(ctx, grads), _arrays(ctx, aux))  # type: ignore[call-arg]
    return tuple(grads)


@contextlib.contextmanager
def _user_code(ctx: Context) -> Iterator[None]:
    """A scope in which `mx.nd` computes at once on `ctx`, whatever goes on outside."""
    with setting(state.recording, False), state.untraced(), setting(current_mode, None), ctx:
        yield


def _context(buffers: Sequence[Buffer]) -> Context:
    return context_of(buffers[0]) if buffers else current_context()


def _zeros(ctx: Context, types: Sequence[Any]) -> list[Buffer]:
    return [allocate(ctx, shape, dtype, zeroed=True) for shape, dtype in types]


def _arrays(ctx: Context, buffers: Sequence[Buffer]) -> Arrays:
    return [(ndarray if is_np_array() else NDArray)(buffer, ctx) for buffer in buffers]


def _copies(ctx: Context, buffers: Sequence[Buffer]) -> Arrays:
    """User code may keep or change what it gets, and an executor reuses its memory."""
    return _arrays(ctx, [buffer.copy(order="C") for buffer in buffers])


class _Cube(CustomOp):
    def forward(self, is_train: bool, req: list[str], *arrays: Arrays) -> None:
        (x,), (y,), _ = arrays
        self.square = x * x
        self.assign(y, req[0], self.square * x)

    def backward(self, req: list[str], out_grad: Arrays, *arrays: Arrays) -> None:
        self.assign(arrays[2][0], req[0], 3 * self.square * out_grad[0])


@classes.register("_gl_cube")
class _CubeProp(CustomOpProp):
    """What the samples run."""

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        return _Cube()


def _no_second_derivative(*_: Any, **__: Any) -> None:
    raise GradientError(
        "a CustomOp has no second derivative: declare the op with mx.ops.primitive instead"
    )


custom = primitive(
    "Custom",
    shape=_forward_shapes,
    dtypes=Promoting(_forward_dtypes),
    once_differentiable=True,
    samples=[sample((2, 3), op_type="_gl_cube")],
    paths=(),
)(_forward)
custom.signature = _DeclaredForward(
    _forward,
    inputs=lambda **attrs: declaration_for(attrs).inputs,
    outputs=lambda **attrs: (*declaration_for(attrs).outputs, "handle"),
)
custom.effects.stateful = True
custom.FCompute = dict.fromkeys(custom.FCompute, _forward_into)  # type: ignore[arg-type]
custom.gradients(_gradient)

backward = primitive(
    "_gl_custom_backward",
    shape=lambda _, /, *shapes, **attrs: _of_arguments(shapes, attrs),
    dtypes=lambda *dtypes, **attrs: _of_arguments(dtypes, attrs),
    samples=[sample(*[(2, 3)] * 3, integer(0, 1, (1,), INT64), op_type="_gl_cube", _needed="1")],
)(_backward)
backward.signature = _Declared(
    _backward,
    inputs=_backward_inputs,
    outputs=lambda **attrs: [f"{name}_grad" for name in _declared(attrs).arguments],
)
backward.FGradient = _no_second_derivative  # type: ignore[method-assign, assignment]
