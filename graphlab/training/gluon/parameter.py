"""The weights of blocks, whose shapes may stay open until the first input arrives."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from graphlab import ndarray as nd
from graphlab._names.missing import refuse_if_out_of_scope
from graphlab.context import Context, allocate, current_context
from graphlab.errors import (
    ArgumentError,
    ArgumentTypeError,
    FormatError,
    MXNetError,
    ShapeError,
    one_of,
    within,
)
from graphlab.frontend.util import is_np_array
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.shape_mode import PartialShape, is_np_shape
from graphlab.ndarray import autograd, state
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.create import var
from graphlab.symbol.symbol import Symbol
from graphlab.training import initializer
from graphlab.training.gluon import _twisters
from graphlab.training.gluon._operands import array_class, converted

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
Path = str | os.PathLike[str]


class DeferredInitializationError(MXNetError):
    """A parameter has no elements yet, because its shape waits for the first input."""


class _Mismatch(FormatError, AssertionError):
    """Saved arrays do not fit. Programs catch this under either of its built-in classes."""


class Parameter:
    """An array on each of some devices, with its gradient and the way to initialise it.

    A size of 0 or -1 is unknown. With `allow_deferred_init`, the block's first input decides it.
    """

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: Any = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        if (stype, grad_stype) != ("default", "default"):
            refuse_if_out_of_scope("sparse")
        self.name, self.dtype, self.init = name, dtype, init
        self.lr_mult, self.wd_mult = lr_mult, wd_mult
        self.allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._arrays: list[NDArray] = []
        self._deferred: tuple[Any, Any, list[Context]] | None = None
        self._var: Symbol | None = None
        self._shape: tuple[int, ...] | None = None
        self._source, self._grad_req = "was declared", "null"
        self._learn_shape(shape, self._source)
        self.grad_req = grad_req

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={self.dtype})"

    @property
    def shape(self) -> Any:
        """The sizes, of which an unknown one is 0, or -1 under `np_shape`."""
        if self._arrays or self._shape is None:
            return self._shape
        return tuple(size or -is_np_shape() for size in self._shape)

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._learn_shape(shape, "was declared")

    @property
    def grad_req(self) -> str:
        """Whether backward overwrites the gradient ("write"), adds to it ("add") or has none."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        one_of("grad_req", req, "write", "add", "null")
        req = req if self._differentiable else "null"
        if req != self._grad_req:
            self._grad_req = req
            self._attach()

    def initialize(
        self, init: Any = None, ctx: Any = None, default_init: Any = None, force_reinit: Any = False
    ) -> None:
        """Fill it on each device, by `init`, or else by its own, or else by `default_init`."""
        if self._arrays and not force_reinit:
            message = f"{self.name!r} keeps its values: pass force_reinit=True to initialise again"
            warnings.warn(message, stacklevel=2)
            return
        default_init = default_init or initializer.Uniform()
        if not (self._is_known or self.allow_deferred_init):
            raise ShapeError(f"{self.name!r} cannot be initialised: its shape is {self.shape}")
        self._deferred = init or self.init or default_init, default_init, _contexts(ctx)
        if self._is_known:
            self._finish_deferred_init()

    def data(self, ctx: Context | None = None) -> Any:
        """The array on a device. Among several, the default is the current one."""
        arrays = self._arrays or self.list_data()
        if ctx is None and len(arrays) == 1:
            return arrays[0]
        ctx = ctx or current_context()
        for array in arrays:
            if array.context is ctx or array.context == ctx:
                return array
        raise MXNetError(f"{self.name!r} is not on {ctx}, only on {self.list_ctx()}")

    def list_data(self) -> list[Any]:
        """The array on each device."""
        if self._arrays:
            return list(self._arrays)
        if self._deferred:
            raise DeferredInitializationError(
                f"{self.name!r} has no elements yet, because its shape {self.shape} is not fully "
                "known: call the block once, or give the layer its input size"
            )
        raise MXNetError(f"{self.name!r} has not been initialized: call the block's initialize()")

    def grad(self, ctx: Context | None = None) -> Any:
        """The gradient on a device."""
        if (grad := self.data(ctx).grad) is None:
            raise MXNetError(f"{self.name!r} has no gradient, because its grad_req is 'null'")
        return grad

    def list_grad(self) -> list[Any]:
        """The gradient on each device."""
        return [self.grad(array.context) for array in self.list_data()]

    def list_ctx(self) -> list[Context]:
        """The devices that it is on, or is going to be on."""
        return self._deferred[2] if self._deferred else [x.context for x in self.list_data()]

    def set_data(self, data: Any) -> None:
        """Overwrite the elements on every device."""
        contexts = self.list_ctx()
        self._learn_shape(data.shape, "was set by set_data")
        if not self._arrays:
            self._allocate(contexts)
        with autograd.pause():
            for array in self._arrays:
                array[...] = data.as_in_context(array.context) if hasattr(data, "ctx") else data

    def zero_grad(self) -> None:
        """Clear the gradients, which grad_req "add" needs after each step."""
        for array in self._arrays if self._grad_req != "null" else ():
            array.grad[...] = 0

    def reset_ctx(self, ctx: Any) -> None:
        """Move it to other devices."""
        if self._deferred:
            self._deferred = *self._deferred[:2], _contexts(ctx)
        else:
            self._replace(self.list_data()[0], _contexts(ctx))

    def cast(self, dtype: Any) -> None:
        """Change the dtype of the elements and of the gradient."""
        as_dtype(dtype)
        self.dtype, self._var = dtype, None
        if self._arrays:
            self._replace(self._arrays[0], self.list_ctx())

    def var(self) -> Any:
        """The variable that stands for it in a graph."""
        if self._var is None:
            shape = self._partial_shape
            is_named = isinstance(self.init, str | initializer.Xavier | initializer.Normal)
            init = self.init if is_named else None
            self._var = var(self.name, None, shape, self.lr_mult, self.wd_mult, self.dtype, init)
        return converted(self._var, numpy=self._arrays[0]._numpy if self._arrays else is_np_array())

    @property
    def _is_known(self) -> bool:
        return bool(self._arrays) or (self._shape is not None and all(self._shape))

    @property
    def _partial_shape(self) -> PartialShape:
        return None if self._shape is None else tuple(size or None for size in self._shape)

    def _merged(self, shape: Any) -> tuple[int, ...] | None:
        """The shape with what another adds to it, or None if they contradict each other."""
        new = tuple(max(int(size or 0), 0) for size in (shape if np.iterable(shape) else [shape]))
        if self._shape is None:
            return new
        pairs = list(zip(self._shape, new, strict=False))
        if len(new) != len(self._shape) or any(a and b and a != b for a, b in pairs):
            return None
        return tuple(map(max, pairs))

    def _learn_shape(self, shape: Any, source: str) -> None:
        if shape is None or (shape == () and self._shape is None and not is_np_shape()):
            return
        if (merged := self._merged(shape)) is None:
            raise ShapeError(f"{self._describe()}, so it cannot be {shape}")
        if merged != self._shape:
            self._shape, self._source = merged, source

    def _describe(self) -> str:
        return f"the parameter {self.name!r} has shape {self.shape}, which {self._source}"

    def _finish_deferred_init(self) -> None:
        if not self._deferred:
            return
        if not self._is_known:
            raise ShapeError(f"the inputs do not decide the shape {self.shape} of {self.name!r}")
        init, default, contexts = self._deferred
        with state.untraced(), autograd.pause(), within(f"initialising {self.name!r}"):
            data = self._zeros(contexts[0])
            desc = initializer.InitDesc(self.name)
            desc._uniform = functools.partial(_twisters.uniform, numpy=data._numpy)
            if not isinstance(init, str | initializer.Initializer):  # such as Mixed
                init(desc, data)
            else:
                outer = default if isinstance(default, initializer.Initializer) else init
                desc.attrs = {"__init__": init}  # type: ignore[dict-item]
                initializer.create(outer)(desc, data)
            self._replace(data, contexts)
        if trace := state.current_trace.get():  # which must not take the new arrays for constants
            trace._outer.update(array._value for array in self._arrays)

    def _zeros(self, ctx: Context) -> NDArray:
        kind = type(self._arrays[0]) if self._arrays else array_class()
        return kind(allocate(ctx, self._shape or (), as_dtype(self.dtype), zeroed=True), ctx)

    def _allocate(self, contexts: Sequence[Context]) -> None:
        self._arrays[:], self._deferred = [self._zeros(ctx) for ctx in contexts], None
        self._attach()

    def _replace(self, data: NDArray, contexts: Sequence[Context]) -> None:
        self._allocate(contexts)
        self.set_data(data)

    def _attach(self) -> None:
        for array in self._arrays:
            if self._grad_req == "null":
                array._value = Tensor(array._value.data, array._value.version)
            else:
                with state.untraced():
                    array.attach_grad(self._grad_req)

    def _reads(self) -> Sequence[Any]:
        return [self._arrays]

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._attach()  # a copy of an array is no variable


class Constant(Parameter):
    """A parameter with a given value, which training leaves alone."""

    def __init__(self, name: str, value: Any) -> None:
        self.value = value if isinstance(value, NDArray) else nd.array(value)
        shape, dtype, init = self.value.shape, self.value.dtype, initializer.Constant(self.value)
        super().__init__(name, "null", shape, dtype, init=init, differentiable=False)


class ParameterDict:
    """Parameters by their full names, in the order of their making. `shared` ones are reused."""

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self.prefix, self._shared = prefix, shared
        self._params: dict[str, Parameter] = {}

    def __repr__(self) -> str:
        return f"{self.prefix} (\n" + "".join(f"  {p}\n" for p in self.values()) + ")"

    def __getitem__(self, name: str) -> Parameter:
        return self._params[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True

    def items(self) -> ItemsView[str, Parameter]:
        return self._params.items()

    def keys(self) -> KeysView[str]:
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter called `prefix + name`, which is made with these arguments if it is new."""
        if (param := self._find(self.prefix + name)) is None:
            param = self._params[self.prefix + name] = Parameter(self.prefix + name, **kwargs)
            return param
        param.shape = kwargs.get("shape")
        if (dtype := kwargs.get("dtype")) is not None and as_dtype(dtype) != as_dtype(param.dtype):
            raise ArgumentError(f"the shared {param.name!r} is {param.dtype}, not {dtype}")
        param.init = param.init or kwargs.get("init")
        return param

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """Like `get`, for a `Constant`."""
        name = self.prefix + name
        if (param := self._find(name)) is None:
            if value is None:
                raise ArgumentError(f"there is no constant {name!r} yet, so it needs a value")
            param = self._params[name] = Constant(name, value)
        elif value is not None and not (
            isinstance(param, Constant)
            and np.array_equal(param.value.asnumpy(), np.asarray(value, param.dtype))
        ):
            raise ArgumentError(f"{name!r} exists already, and is not a constant of this value")
        return param

    def update(self, other: ParameterDict | Mapping[str, Parameter]) -> None:
        """Add the parameters of another."""
        for name, param in other.items():
            if self._params.setdefault(name, param) is not param:
                raise ArgumentError(f"two different parameters are called {name!r}")

    def initialize(
        self, init: Any = None, ctx: Any = None, verbose: bool = False, force_reinit: bool = False
    ) -> None:
        """Initialise all. `init` serves those that have none of their own."""
        init = initializer.create(init) if isinstance(init, str) else init or initializer.Uniform()
        if verbose:
            init.set_verbosity(verbose)
        for param in self.values():
            param.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Clear every gradient."""
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        """Move every parameter to other devices."""
        for param in self.values():
            param.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The devices that any parameter is on."""
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute, such as "grad_req" or "lr_mult", of every parameter."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: Path, strip_prefix: str = "") -> None:
        """Write the arrays under their full names less `strip_prefix`, atomically."""
        if wrong := [name for name in self if not name.startswith(strip_prefix)]:
            raise ArgumentError(f"{wrong[0]!r} does not start with {strip_prefix!r}")
        save_parameters(filename, {k.removeprefix(strip_prefix): p for k, p in self.items()})

    def load(self, filename: Path, *args: Any, **kwargs: Any) -> None:
        """`load_dict`, from a file that `save` or `export` wrote."""
        kwargs["filename"] = filename
        self.load_dict(read_arrays(filename), *args, **kwargs)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
        filename: Path = "the given arrays",
    ) -> None:
        """Take the arrays by their full names, less `restore_prefix`. See `load_parameters`."""
        arrays = {restore_prefix + bare_name(name): x for name, x in param_dict.items()}
        options = allow_missing, ignore_extra, cast_dtype, dtype_source
        load_parameters(self._params, arrays, os.fspath(filename), ctx, *options)

    def _find(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared and name in self._shared._params:
            self._params[name] = self._shared[name]
        return self._params.get(name)


def _contexts(ctx: Any) -> list[Context]:
    contexts = list(ctx) if isinstance(ctx, list | tuple) else [ctx or current_context()]
    if not contexts or not all(isinstance(x, Context) for x in contexts):
        raise ArgumentTypeError(f"ctx must be a Context or a list of them, not {ctx!r}")
    return contexts


def bare_name(name: str) -> str:
    return name[4:] if name.startswith(("arg:", "aux:")) else name


def read_arrays(filename: Path) -> dict[str, NDArray]:
    arrays = nd.load(filename) or {}
    if not isinstance(arrays, dict):
        raise FormatError(f"{os.fspath(filename)}: its arrays have no names")
    return arrays


def save_parameters(filename: Path, params: Mapping[str, Parameter]) -> None:
    """Copies on several devices are averaged, since their running statistics differ."""

    def merged(first: NDArray, *others: NDArray) -> NDArray:
        if not others or np.dtype(first.dtype).kind != "f":
            return first
        return first + sum(x.as_in_context(first.context) - first for x in others) / (
            1 + len(others)
        )

    with autograd.pause():
        nd.save(filename, {name: merged(*param.list_data()) for name, param in params.items()})


def load_parameters(
    params: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    source: str,
    ctx: Any,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Check every array first, so that a fault leaves all parameters as they were."""
    one_of("dtype_source", dtype_source, "current", "saved")
    contexts, found = _contexts(ctx), {p: name for name, p in params.items() if name in arrays}
    faults = []
    if not allow_missing:
        missing = (name for name, param in params.items() if param not in found)
        faults += [f"{name!r} is missing (allow_missing=True skips it)" for name in missing]
    if not ignore_extra:
        extra = (name for name in arrays if name not in params)
        faults += [f"{name!r} is extra (ignore_extra=True skips it)" for name in extra]
    for param, name in found.items():
        if (array := arrays[name]) is None:
            faults.append(f"{name!r} has no elements")
        elif param._merged(array.shape) != array.shape:
            faults.append(f"{name!r} has shape {array.shape}, but {param._describe()}")
        elif not cast_dtype and (given := as_dtype(array.dtype)) != as_dtype(param.dtype):
            wanted = as_dtype(param.dtype)
            faults.append(f"{name!r} is {given}, not {wanted} (cast_dtype=True converts it)")
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:10]) + "\n  ..." * (len(faults) > 10)
        raise _Mismatch(f"{source}: nothing was loaded, because{listed}")
    for param, name in found.items():
        array = arrays[name]
        param._shape = param._shape or array.shape
        param._learn_shape(array.shape, f"was loaded from {source}")
        if dtype_source == "saved" and as_dtype(array.dtype) != as_dtype(param.dtype):
            param.cast(array.dtype)
        current = param.list_ctx() if param._arrays or param._deferred else contexts
        if not param._arrays or (ctx is not None and current != contexts):
            param._allocate(current if ctx is None else contexts)
        param.set_data(array)
