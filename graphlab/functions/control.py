"""`mx.scan`, `cond`, `while_loop` and `fori_loop`: their arguments and results, as flat lists."""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from graphlab.frontend import trees
from graphlab.functions.staging import Staged
from graphlab.functions.tracing import Function, as_array
from graphlab.ir.caches import Cache
from graphlab.ir.value import Origin
from graphlab.ndarray import control, state
from graphlab.ndarray.control import Arrays
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ndarray.numbers import Number

_staged: Cache[Staged] = Cache(8)
"""The last loops and branches that were called outside a traced function."""


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """Run `f(carry, x) -> (carry, y)` for each row of `xs`; gives the last carry and all the `y`.

    Each of those may be nested, and may be or hold None. Without `xs`, `length` is the number of
    turns. With `reverse` the last row goes first, and the `y` keep the order of the rows. A carry
    keeps its shape and dtype, but one that starts as a Python number takes the dtype that `f` gives
    it. `unroll` changes nothing.
    """
    result: tuple[Any, Any] = _call(_scan, "scan", [f], init, xs, _static(length), bool(reverse))
    return result


def while_loop(cond_fun: Function, body_fun: Function, init_val: Any) -> Any:
    """Replace the value with `body_fun(value)` for as long as `cond_fun(value)`, and give the last.

    The value is a carry as in `scan`. It has derivatives of any order, in both modes.
    """
    return _call(_while_loop, "while_loop", [body_fun, cond_fun], init_val)


def fori_loop(
    lower: Any, upper: Any, body_fun: Function, init_val: Any, *, unroll: int | bool | None = None
) -> Any:
    """Replace the value with `body_fun(i, value)` for each `i` in `range(lower, upper)`.

    That is a `scan`, or a `while_loop` if a bound is an array. `unroll` changes nothing.
    """
    return _call(_fori_loop, "fori_loop", [body_fun], _static(lower), _static(upper), init_val)


def cond(pred: Any, true_fun: Function, false_fun: Function, *operands: Any) -> Any:
    """`true_fun(*operands)` if the number `pred` is not zero, or else `false_fun(*operands)`.

    Both are traced, and must give the same shapes and dtypes. Only one runs, so the other raises
    nothing and has no part in a gradient.
    """
    return _call(_cond, "cond", [true_fun, false_fun], pred, *operands)


def _static(count: Any) -> Any:
    return int(count) if isinstance(count, np.integer) else count


def _call(trace_it: Function, name: str, functions: list[Function], *args: Any) -> Any:
    """As part of the current trace, or else as a compiled function."""
    for function in functions:
        if not callable(function):
            raise ArgumentTypeError(f"mx.{name} takes a function, not {type(function).__name__}")
    title = f"{name}({getattr(functions[0], '__name__', 'f')})"
    if trace := state.current_trace.get():
        return trace_it(title, trace.origin_here(name), *functions, *args)
    # A staged function keeps its own alive, so their ids stay theirs.
    if (staged := _staged.get(key := (name, *map(id, functions)))) is None:
        body = functools.partial(trace_it, title, Origin(name), *functions)
        staged = _staged.put(key, Staged(body, functions[0], name))
    return staged(*args)


def _as_array(leaf: Any, name: str) -> NDArray:
    trace = state.require_trace()
    array = as_array(np.asarray(leaf) if isinstance(leaf, int) else leaf, trace)
    if not isinstance(array, NDArray):
        raise ArgumentTypeError(f"{name} must be an array or a number, not {type(leaf).__name__}")
    is_integer = isinstance(leaf, int) and not isinstance(leaf, bool)
    return Number(array._value, array.context) if is_integer else array


class _Tree:
    """The arrays in nested containers, with a name for each."""

    def __init__(self, tree: Any, title: str, root: str) -> None:
        leaves: list[Any] = []
        self._structure, self._title = trees.flatten(tree, leaves, skips_none=True), title
        self.names = list(trees.paths(self._structure, root))
        self.arrays = self._converted(leaves)

    def filled(self, arrays: Sequence[Any]) -> Any:
        return trees.unflatten(self._structure, iter(arrays))

    def arrays_of(self, tree: Any, complaint: str) -> list[NDArray]:
        """Those of another tree, which must be nested in the same way."""
        try:
            leaves = trees.leaves_like(self._structure, tree, "")
        except ArgumentError:
            other = _Tree(tree, self._title, "")
            shown = [x.filled([_Shown(_type(a)) for a in x.arrays]) for x in (self, other)]
            raise ArgumentTypeError(f"{self._title}: {complaint.format(*shown)}") from None
        return self._converted(leaves)

    def _converted(self, leaves: Sequence[Any]) -> list[NDArray]:
        return [
            _as_array(x, f"{self._title}: {n}") for x, n in zip(leaves, self.names, strict=True)
        ]


class _Shown(str):
    __repr__ = str.__str__


def _type(array: NDArray) -> str:
    return f"{array._value.dtype} {array.shape}"


def _adapted(x: NDArray, other: NDArray) -> NDArray:
    """A number in the dtype that it would take beside the other. Any other array stays as it is."""
    if not x._is_number:
        return x
    dtype = np.result_type(other._value.dtype, x._python_zero())
    if other._is_number and dtype == x._value.dtype:
        return x
    return type(other)(x.astype(dtype)._value, x.context)


def _require_same_type(first: NDArray, second: NDArray, complaint: str) -> None:
    if _type(first) != _type(second):
        error = ShapeError if first.shape != second.shape else DTypeError
        raise error(complaint)


class _Promoted(Exception):
    """A carry that started as a number has got another type, so the body must be traced again."""


class _Carry(_Tree):
    def updated(self, tree: Any) -> list[NDArray]:
        """The arrays of the body's new carry."""
        given = self.arrays_of(tree, "the carry starts as {}, but the body returns {}")
        starts = list(map(_adapted, self.arrays, given))
        if any(new is not old for new, old in zip(starts, self.arrays, strict=True)):
            self.arrays = starts
            raise _Promoted
        updated = list(map(_adapted, given, starts))
        for name, old, new in zip(self.names, starts, updated, strict=True):
            complaint = f"{name} starts as {_type(old)}, but the body makes it {_type(new)}"
            _require_same_type(old, new, f"{self._title}: {complaint}")
        return updated

    def settled(self, loop: Callable[[Arrays], list[NDArray]]) -> list[NDArray]:
        """What the loop gives, once its starting values need no more promotion."""
        while True:
            with contextlib.suppress(_Promoted):
                return loop(self.arrays)


def _flag(answer: Any, name: str) -> NDArray:
    if (flag := _as_array(answer, name)).size != 1:
        raise ShapeError(f"{name} must be one number, but has shape {flag.shape}")
    return flag


def _length(title: str, data: _Tree, length: Any) -> int:
    if length is not None and (not isinstance(length, numbers.Integral) or length < 0):
        raise ArgumentError(f"{title}: length must be an int from 0 up, not {length!r}")
    sizes = {} if length is None else {"length": int(length)}
    for name, array in zip(data.names, data.arrays, strict=True):
        if not array.ndim:
            raise ShapeError(f"{title}: {name} is 0-d, so it has no rows to loop over")
        sizes[name] = array.shape[0]
    if not sizes:
        raise ArgumentError(f"{title}: without xs it needs a length")
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{size} for {name}" for name, size in sizes.items())
        raise ShapeError(f"{title}: the number of turns is {listed}")
    return next(iter(sizes.values()))


def _scan(
    title: str, origin: Origin, f: Function, init: Any, xs: Any, length: Any, reverse: bool
) -> tuple[Any, Any]:
    carry, data, ys = _Carry(init, title, "carry"), _Tree(xs, title, "xs"), _Tree(None, title, "y")

    def step(rows: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        nonlocal ys
        result = f(carry.filled(states), data.filled(rows))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ArgumentTypeError(f"{title}: the function must return a pair (carry, y)")
        ys = _Tree(result[1], title, "y")
        return [_stackable(y) for y in ys.arrays], carry.updated(result[0])

    turns = _length(title, data, length)
    results = carry.settled(
        lambda starts: control.traced_scan(
            step, data.arrays, starts, origin, turns, reverse=reverse
        )
    )
    return carry.filled(results[len(ys.arrays) :]), ys.filled(results)


def _stackable(y: NDArray) -> NDArray:
    """A stack of Python's floats is an array of the default precision."""
    if y._is_number and y._value.dtype.kind != "i":
        y = y.astype(np.result_type(state.default_float(), y._python_zero()))
    return ndarray(y._value, y.context) if y._is_number else y


def _while_loop(title: str, origin: Origin, body: Function, test: Function, init: Any) -> Any:
    carry = _Carry(init, title, "carry")

    def step(_: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        return [], carry.updated(body(carry.filled(states)))

    def flag(states: Arrays) -> NDArray:
        return _flag(test(carry.filled(states)), f"{title}: the result of cond_fun")

    return carry.filled(carry.settled(lambda x: control.traced_while(flag, step, x, origin)))


def _fori_loop(
    title: str, origin: Origin, body: Function, lower: Any, upper: Any, init: Any
) -> Any:
    first, end = _bound(lower, f"{title}: lower"), _bound(upper, f"{title}: upper")
    carry, first = _Carry(init, title, "carry"), _adapted(first, end)

    def step(_: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        index, *values = states
        return [], [index + 1, *carry.updated(body(index, carry.filled(values)))]

    def loop(starts: Arrays) -> list[NDArray]:
        if isinstance(lower, int) and isinstance(upper, int):
            return control.traced_scan(step, [], [first, *starts], origin, max(upper - lower, 0))
        return control.traced_while(lambda x: x[0] < end, step, [first, *starts], origin)

    return carry.filled(carry.settled(loop)[1:])


def _bound(value: Any, name: str) -> NDArray:
    if (bound := _flag(value, name))._value.dtype.kind not in "iu":
        raise DTypeError(f"{name} must be an integer, not {bound._value.dtype}")
    return bound if bound._is_number else ndarray(bound._value, bound.context).reshape(())


def _cond(
    title: str, origin: Origin, true_fun: Function, false_fun: Function, pred: Any, *operands: Any
) -> Any:
    first = _Tree(None, title, "result")

    def arms() -> tuple[Arrays, Arrays]:
        nonlocal first
        first = _Tree(true_fun(*_copies(operands)), title, "result")
        complaint = "true_fun returns {}, but false_fun returns {}"
        second = first.arrays_of(false_fun(*_copies(operands)), complaint)
        then = list(map(_adapted, first.arrays, second))
        otherwise = list(map(_adapted, second, then))
        for name, x, y in zip(first.names, then, otherwise, strict=True):
            complaint = f"{name} is {_type(x)} from true_fun, but {_type(y)} from false_fun"
            _require_same_type(x, y, f"{title}: {complaint}")
        return then, otherwise

    results = control.traced_cond(_flag(pred, f"{title}: pred"), arms, origin)
    return first.filled(results)


def _copies(tree: Any) -> Any:
    """With traced arrays that an arm may change freely."""
    leaves: list[Any] = []
    structure, trace = trees.flatten(tree, leaves), state.require_trace()
    return trees.unflatten(structure, (as_array(leaf, trace) for leaf in leaves))
