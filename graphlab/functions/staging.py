"""`mx.jit`: a function that is traced once for each kind of arguments, and then runs compiled."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from types import MethodType
from typing import Any, ParamSpec

import numpy as np

from graphlab.context import Buffer, current_context
from graphlab.errors import ArgumentTypeError, LinAlgError
from graphlab.frontend import trees
from graphlab.functions.graphs import bound
from graphlab.functions.tracing import NUMBERS, NUMPY, Function, Traced, inline
from graphlab.ir.caches import Cache
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ndarray import state
from graphlab.ndarray.calls import Callee
from graphlab.ndarray.conversion import refuse_masked
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol.binding import read_memory_limit
from graphlab.symbol.executor import Executor

_P = ParamSpec("_P")

_TRACES_KEPT = 64
_BY_VALUE = (int, str, type(None))


def transformation(transform: Callable[_P, Function]) -> Callable[_P, Function]:
    """Let the functions that `transform` makes remember how, so that they can be pickled."""

    @functools.wraps(transform)
    def remembering(*args: _P.args, **kwargs: _P.kwargs) -> Function:
        staged = transform(*args, **kwargs)
        if isinstance(staged, Staged) and staged._remake is None:
            staged._remake = functools.partial(remembering, *args, **kwargs)
        return staged

    return remembering


@transformation
def jit(
    f: Function,
    *,
    memory_limit: int | str | None = None,
    static_argnums: Any = None,
    static_argnames: Any = None,
) -> Function:
    """`f`, traced into a graph and compiled, once for each set of shapes, dtypes and train mode.

    Arguments and results may be nested dicts, lists and tuples. Arrays and Python floats are
    traced; ints, bools, strings and other hashable values are passed as they are. The results
    are NumPy arrays, unless an argument is one of graphlab's. `f` is traced again when what it
    reads from outside has changed, and its side effects happen only while it is traced.
    `memory_limit` is that of `Symbol.bind`. JAX's two `static_` options change nothing.
    """
    if isinstance(f, Staged) and memory_limit is None:
        return f
    return Staged(f, f, "jit", memory_limit=read_memory_limit(memory_limit))


def as_executor(f: Function, /, *args: Any, **kwargs: Any) -> Executor:
    """The graph that `mx.jit(f)` runs for these arguments, as an Executor to draw and inspect.

    Its outputs are the arrays that `f` returns. Its arguments are bound to copies of those of `f`,
    and of the arrays that `f` closes over. It has no backward pass: pass `mx.grad(f)` to see that.
    """
    staged, values = f if isinstance(f, Staged) else Staged(f, f, "jit"), list[Any]()
    _describe((args, kwargs), [], values)
    traced = Traced(staged._body, staged.__wrapped__, "as_executor", (args, kwargs))
    inputs = dict(zip(traced.graph.inputs, traced.buffers(values), strict=True))
    return bound(traced.ctx, inputs, traced.results, staged._memory_limit)


class Staged:
    """Compiles `body`, which the transformation called `name` has made from the user's `f`."""

    __wrapped__: Function

    def __init__(
        self,
        body: Function,
        f: Function,
        name: str,
        *,
        inf_on_failure: bool = False,
        memory_limit: int | None = None,
    ) -> None:
        if not callable(f):
            raise ArgumentTypeError(f"mx.{name} takes a function, not {type(f).__name__}")
        functools.update_wrapper(self, f, updated=())
        self._body, self._title = body, f"{name}({getattr(f, '__name__', 'f')})"
        self._inf_on_failure, self._memory_limit = inf_on_failure, memory_limit
        self._remake: Callable[[], Function] | None = None
        self._traces: Cache[tuple[Traced, Callee]] = Cache(_TRACES_KEPT)
        self._callees: Cache[Callee] = Cache(_TRACES_KEPT)
        self._arenas: list[Buffer] = []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if trace := state.current_trace.get():
            if self._inf_on_failure:
                raise ArgumentTypeError(
                    f"{self._title}: only the outermost function can take on_failure"
                )
            return inline(self._body, (args, kwargs), trace)
        ctx = current_context()
        parts = [state.is_training(), is_np_shape(), ctx.device_type, ctx.device_id]
        values: list[Any] = []
        _describe(args, parts, values)
        if kwargs:
            parts.append(...)
            _describe((kwargs,), parts, values)
        key = tuple(parts)
        try:
            known = self._traces.get(key)
        except TypeError as error:
            message = f"{self._title} takes arrays and hashable values: {error}"
            raise ArgumentTypeError(message) from None
        if known is None or not known[0].outside.holds():
            known = self._traces.put(key, self._trace((args, kwargs), is_again=bool(known)))
        traced, callee = known
        try:
            return traced.run(callee, values)
        except LinAlgError:
            if not self._inf_on_failure:
                raise
            return traced.failure()

    def _trace(self, arguments: Any, *, is_again: bool) -> tuple[Traced, Callee]:
        """What has changed once may change again, so then constants become inputs, and a graph
        that has been compiled before is recognised by its structure."""
        traced = Traced(
            self._body, self.__wrapped__, self._title, arguments, folds_constants=not is_again
        )
        callee = Callee(traced.ctx, traced.graph, self._arenas, self._memory_limit)
        if is_again:
            key = (traced.ctx, is_np_shape(), traced.graph)
            callee = self._callees.get(key) or self._callees.put(key, callee)
        return traced, callee

    def _reads(self) -> Sequence[Any]:
        return [self._body, self.__wrapped__]

    def __get__(self, instance: object, _: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        return by_name(self) or (self._remake, ())

    def __repr__(self) -> str:
        return f"<{self._title}>"


def by_name(wrapper: Any) -> str | None:
    """The name for pickle, if the wrapper has taken that of its function, as a decorator's does."""
    try:
        found = pkgutil.resolve_name(f"{wrapper.__module__}:{wrapper.__qualname__}")
    except (AttributeError, ImportError, ValueError):
        return None
    return str(wrapper.__qualname__) if found is wrapper else None


def _describe(items: Iterable[Any], key: list[Any], values: list[Any]) -> None:
    """Append all that selects a trace to `key`, and what is traced to `values`, in one sweep."""
    for x in items:
        kind = type(x)
        if kind is np.ndarray:
            key += kind, x.shape, x.dtype
        elif isinstance(x, NDArray):
            value, ctx = x._value, x.context
            key += kind, value.shape, value.dtype, ctx.device_type, ctx.device_id
        elif isinstance(x, trees.CONTAINERS):
            key += kind, tuple(x) if isinstance(x, dict) else len(x)
            _describe(x.values() if isinstance(x, dict) else x, key, values)
            continue
        elif isinstance(x, NUMPY):
            refuse_masked("a traced function", x)  # a later call may mask more than the first
            key += kind, x.shape, x.dtype
        elif isinstance(x, NUMBERS):
            key.append(kind)
        else:
            key += kind, x, isinstance(x, _BY_VALUE) or _identity(x)
            continue
        values.append(x)


def _identity(x: Any) -> int | None:
    """Objects that are equal may still differ in their attributes, unless they cannot change."""
    is_frozen = getattr(getattr(x, "__dataclass_params__", None), "frozen", False)
    can_change = hasattr(x, "__dict__") and not isinstance(x, MethodType)
    return id(x) if can_change and not is_frozen else None
