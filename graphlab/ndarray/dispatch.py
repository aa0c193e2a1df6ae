"""How an op on arrays comes to be computed, recorded or traced."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from graphlab.context import Buffer, Context, current_context, to_device
from graphlab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    DTypeError,
    IndexingError,
    LinAlgError,
    MXNetError,
    ShapeError,
)
from graphlab.ir import dims, watch
from graphlab.ir.compute import Eager, Tensor
from graphlab.ir.dtypes import FLOAT32, FLOAT64, DType, as_dtype
from graphlab.ir.graph import constant
from graphlab.ir.op import Op
from graphlab.ir.recipe import recipe_for, recipes
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.value import Attrs, Value, current_mode
from graphlab.ndarray import indexing, shortcuts, state, tape
from graphlab.ndarray.conversion import Convertible, refuse_masked
from graphlab.ndarray.keys import next_key
from graphlab.ops.pointwise.binary import Family

_FLOAT32_LIMIT = float(np.finfo(FLOAT32).max)


class Dispatching(Convertible):
    """The methods of arrays that call ops."""

    __slots__ = ()
    _is_number: ClassVar[bool] = False
    """Whether it stands for a Python number in a traced function."""

    def __init__(self, data: Buffer | Value, ctx: Context) -> None:
        raise NotImplementedError

    @classmethod
    def _coerce(cls, other: Any) -> Any:
        if isinstance(other, Dispatching):
            return other
        if isinstance(other, Value):
            return cls(other, current_context())
        if cls._numpy and isinstance(other, list | tuple) and not indexing.holds_arrays(other):
            other = np.array(other)
        if isinstance(other, np.ndarray) and (cls._numpy or state.current_trace.get()):
            refuse_masked("an operand", other)
            ctx = current_context()
            return cls(to_device(ctx, np.array(other, as_dtype(other.dtype))), ctx)
        if isinstance(other, np.ndarray):  # else NumPy would take over, and gradients be lost
            raise ArgumentTypeError("mx.nd takes no NumPy arrays: convert with mx.nd.array")
        return NotImplemented

    def _takes_literal(self, number: float) -> bool:
        value = self._value
        is_eager = type(value) is Tensor and not (current_mode.get() or state.current_trace.get())
        fits = value.dtype is FLOAT64 or (value.dtype is FLOAT32 and abs(number) < _FLOAT32_LIMIT)
        return is_eager and fits and self.context.device_type == "cpu"

    def _literal(self, number: float) -> Self:
        return type(self)(tape.Literal(np.array(number, self._value.dtype)), self.context)

    def _python_zero(self) -> complex:
        return {"i": 0, "f": 0.0, "c": 0j}[self._value.dtype.kind]

    @classmethod
    def _operand(cls, op: Op, value: Any, others: Sequence[Any]) -> Any:
        """A traced number gets the dtype that a Python number would."""
        if type(value) is cls or not state.current_trace.get():
            return super()._operand(op, value, others)
        plain = [x._python_zero() if is_traced_number(x) else x for x in others]
        if not is_traced_number(value):
            return super()._operand(op, value, plain)
        if any(isinstance(x, Dispatching | np.ndarray) for x in plain):
            dtype = cls._number(op, value._python_zero(), plain)._value.dtype
        elif cls._numpy:
            dtype = value._value.dtype
        else:
            dtype = np.result_type(state.default_float(), value._python_zero())
        number = cls(value._value, value.context)
        return number if dtype == value._value.dtype else number.astype(dtype)

    @classmethod
    def _call(cls, op: Op, /, *args: Any, **kwargs: Any) -> Any:
        return cls._dispatch(op, args, kwargs, share=False)

    @classmethod
    def _binary(cls, family: Family, lhs: Any, rhs: Any) -> Any:
        return cls._dispatch(family.broadcast, (lhs, rhs), {}, share=False)

    @classmethod
    def _dispatch(cls, op: Op, args: Sequence[Any], kwargs: dict[str, Any], *, share: bool) -> Any:
        """`_call`, by a shortcut if there is one. If it may `share`, the result can be a view."""
        if current_mode.get() or state.current_trace.get():
            return cls._in_full(op, args, kwargs, share)
        tensors: list[Tensor] = []
        key = shortcuts.signature(cls, args, kwargs, tensors)
        if not (shortcut := recipes[op].get(key)):
            return cls._in_full(op, args, kwargs, share, key, tensors)
        recipe, literals, ctx, run_one = shortcut
        for position, literal in literals:
            tensors.insert(position, literal)
        try:
            if run_one and not watch.is_on():
                return cls(run_one(tensors), ctx)
            results = tape.run(recipe, tensors, state.is_recording(), share)
        except MXNetError as error:
            raise error._within(op.title)  # noqa: B904 - the same error, with its traceback
        if len(results) == 1:
            return cls(results[0], ctx)
        return list(map(cls, results, itertools.repeat(ctx)))

    @classmethod
    def _in_full(
        cls,
        op: Op,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        share: bool,
        key: tuple[Any, ...] | None = None,
        tensors: Sequence[Tensor] = (),
    ) -> Any:
        """Read the arguments and call the op. Given the call's `key`, learn its shortcut."""
        if key is None and not share:
            return super()._call(op, *args, **kwargs)
        try:
            options: dict[str, Any] = {"share": share, "ctx": kwargs.pop("ctx", None)}
            operands, attrs = cls._bind(op, args, kwargs)
            result = cls._invoke(op, operands, attrs, options)
        except MXNetError as error:
            raise error._within(op.title)  # noqa: B904
        # What an op with variants did in this mode must not serve the other.
        if key and "recipe" in options and not op.effects.variant:
            shortcuts.learn(key, options["recipe"], operands, args, tensors)
        return result

    @classmethod
    def _invoke(
        cls, op: Op, operands: Sequence[Any], attrs: dict[str, Any], options: dict[str, Any]
    ) -> Any:
        trace, out = state.current_trace.get(), options.get("out")
        if trace and "dtype" not in attrs and op.signature.defaults.get("dtype") is FLOAT32:
            attrs = {**attrs, "dtype": trace.float_type}
        attrs = dict(op.complete(attrs))
        for name, operand in zip(
            op.signature.input_names(attrs, len(operands)), operands, strict=True
        ):
            if operand is None:
                raise ArgumentTypeError(f"the input {name!r} is required")
        if current_mode.get():  # inside a composite or a gradient rule, which work on values
            inputs = [x if isinstance(x, Value) else _as_value(x) for x in operands]
            values = op.all(*inputs, **attrs)
            return values[0] if len(values) == 1 else list(values)
        if names := dims.names_in(tuple(attrs.values())):
            raise ArgumentError(f"only symbols can have named sizes, such as {min(names)}")
        targets: Any = [] if out is None else out if isinstance(out, list | tuple) else [out]
        if not all(isinstance(target, Dispatching) for target in targets):
            raise ArgumentTypeError("out must be an NDArray, or a list of them")
        ctx = common_context([*operands, *targets], options.get("ctx"))
        if op.effects.variant and (call := op.effects.variant(state.is_training(), attrs)):
            op.infer([x._value for x in operands], attrs)  # its own rules give the clearest errors
            results = cls._run_variant(op, call, operands, ctx)
        else:
            results = cls._run(op, operands, attrs, ctx, options)
        if not targets:
            return results[0] if len(results) == 1 else results
        _check_targets(op, targets, results)
        for target, result in zip(targets, results, strict=True):
            target._assign(result)
        return out

    @classmethod
    def _run(
        cls, op: Op, operands: Sequence[Any], attrs: Attrs, ctx: Context, options: dict[str, Any]
    ) -> list[Self]:
        """Trace the op, or else compute it and leave its "recipe" in `options`."""
        trace, recording = state.current_trace.get(), state.is_recording()
        values = [x._followable() if recording or trace else x._value for x in operands]
        try:
            if (trace and not values) or any(_needs_a_trace(value, trace) for value in values):
                trace = state.require_trace()
                results = trace.call(op, values, attrs, trace.origin_here(op.title))
            else:
                recipe = options["recipe"] = recipe_for(op, values, attrs, ctx)
                for value in values if trace else ():
                    state.require_trace().note_read(value)
                try:
                    with state.untraced():
                        results = tape.run(recipe, values, recording, options.get("share", False))
                except (IndexingError, LinAlgError):
                    if not (trace and trace.is_conditional):
                        raise
                    results = trace.call(op, values, attrs, trace.origin_here(op.title))
        except ShapeError as error:
            pairs = zip(op.signature.input_names(attrs, len(values)), values, strict=True)
            shapes = "".join(f"\n  {name} has shape {value.shape}" for name, value in pairs)
            error.args = (f"{error}{shapes}",)
            raise
        return [cls(result, ctx) for result in results]

    @classmethod
    def _run_variant(
        cls, op: Op, call: tuple[Op, Attrs], operands: Sequence[Any], ctx: Context
    ) -> list[Self]:
        """The outputs of `op`, by the call that its mode chose. This updates auxiliary states."""
        variant, attrs = call
        keys = [cls(next_key(ctx), ctx)] if variant.signature.takes_key else []
        results: list[Any] = cls._run(variant, [*keys, *operands], variant.complete(attrs), ctx, {})
        count = len(results) - len(op.signature.auxiliary)
        for role, new in zip(op.signature.auxiliary, results[count:], strict=True):
            target, new = operands[op.signature.inputs.index(role)], new.detach()
            if new._is_traced:
                state.require_trace().note_update(target._value, new._value)
            target._assign(new)
        return results[:count]


def is_traced_number(x: Any) -> bool:
    return isinstance(x, Dispatching) and x._is_number


def _needs_a_trace(value: Value, trace: state.Trace | None) -> bool:
    """Gradients must reach an array from outside, so nothing is computed from it in advance."""
    return not isinstance(value, Tensor) or (trace is not None and value.history is not None)


def common_context(arrays: Sequence[Convertible], ctx: Context | None = None) -> Context:
    """The one device of the arrays, which must be `ctx` if that is given."""
    if ctx is not None and not isinstance(ctx, Context):
        raise ArgumentTypeError(f"ctx must be a Context such as mx.cpu(), not {ctx!r}")
    ctx = ctx or (arrays[0].context if arrays else current_context())
    for array in arrays:
        own = array.context
        if own is not ctx and own != ctx and "gpu" in (own.device_type, ctx.device_type):
            raise DeviceError(f"{own} and {ctx} are mixed: copy with as_in_context")
    return ctx


def check_cast(given: DType, wanted: DType) -> None:
    """Raise unless NumPy would store a result of one dtype in an array of the other."""
    if not np.can_cast(given, wanted, "same_kind"):
        raise DTypeError(f"a result of {given} cannot be stored in an array of {wanted}")


def _check_targets(op: Op, targets: Sequence[Convertible], results: Sequence[Convertible]) -> None:
    if len(targets) != len(results):
        raise ArgumentTypeError(f"out has {len(targets)} arrays for {len(results)} results")
    for target, result in zip(targets, results, strict=True):
        given, wanted = result._value, target._value
        if given.shape != wanted.shape:
            raise ShapeError(f"the result has shape {given.shape}, but out has {wanted.shape}")
        if target._numpy and op is not FUNCTIONS["np.dot"]:  # which never casts, as in NumPy
            check_cast(given.dtype, wanted.dtype)
        elif given.dtype != wanted.dtype:
            raise DTypeError(f"the result has dtype {given.dtype}, but out has {wanted.dtype}")


def _as_value(array: Convertible) -> Value:
    """An operand inside a composite or a rule, where an array from outside is a constant."""
    value: Value = array._value
    if isinstance(value, Tensor) and not isinstance(current_mode.get(), Eager):
        return constant(array.asnumpy())
    return value
