"""The functions of `mx.np` and `mx.sym.np` that are more than the call of one op.

Each takes the class of its result first. Only arrays have a `shape`, so for symbols a function
must do without it or say so.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, ShapeError
from graphlab.frontend.operand import SCALARS, Operand
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.shape_rules import normalize_axis
from graphlab.ops import numpy_layout
from graphlab.ops.creation import ranges
from graphlab.ops.elementwise import promoting, unary
from graphlab.ops.shape import repeating, slicing

Kind: TypeAlias = type[Operand]
_F = TypeVar("_F", bound=Callable[..., Any])

NUMPY_FUNCTIONS: dict[str, Callable[..., Any]] = {}


def _exported(function: _F) -> _F:
    NUMPY_FUNCTIONS[f"np.{function.__name__}"] = function
    return function


def _np(kind: Kind, function: str, /, *args: Any, **kwargs: Any) -> Any:
    return kind._function(FUNCTIONS[f"np.{function}"])(*args, **kwargs)


def _operand(kind: Kind, x: Any) -> Any:
    if x is None:
        raise ArgumentTypeError(f"an input must be {kind._noun}, not None")
    return kind._operand(unary.copy, x, ())


def _shape(name: str, x: Any) -> tuple[int, ...]:
    if not hasattr(x, "shape"):
        raise ArgumentTypeError(f"np.{name} needs the shape of its input, which a Symbol lacks")
    return tuple(x.shape)


@_exported
def reshape(
    kind: Kind,
    a: Any,
    newshape: Any = None,
    order: str = "C",
    *,
    shape: Any = None,
    copy: bool | None = None,
    **options: Any,
) -> Any:
    """The same elements under a shape in which one size may be -1. A view if that is possible."""
    call = functools.partial(kind._call, numpy_layout.reshape)
    call = call if copy else kind._function(numpy_layout.reshape)  # type: ignore[assignment]
    return call(a, shape if newshape is None else newshape, order, **options)


@_exported
def astype(kind: Kind, x: Any, dtype: Any, *, copy: bool = True, device: Any = None) -> Any:
    """The elements as another dtype. Without `copy`, `x` itself if it has that dtype."""
    same = not copy and getattr(x, "dtype", None) == np.dtype(dtype)
    return _on(device, x if same else kind._call(unary.cast, x, dtype=dtype))


@_exported
def copy(kind: Kind, a: Any) -> Any:
    """The elements in memory of their own."""
    return kind._call(unary.copy, a)


@_exported
def clip(kind: Kind, a: Any, a_min: Any = None, a_max: Any = None, **options: Any) -> Any:
    """The elements limited by numbers, arrays or None; also called `min` and `max`."""
    return _operand(kind, a).as_np_ndarray().clip(a_min, a_max, **options)


@_exported
def full(kind: Kind, shape: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    """An array filled with a number, or with an array that broadcasts."""
    options["ctx"] = options.pop("device", options.get("ctx"))
    if not isinstance(fill_value, SCALARS):
        if dtype is None and getattr(type(fill_value), "_is_number", False):
            dtype = full(kind, (), fill_value._python_zero()).dtype
        filled = kind._call(numpy_layout.broadcast_to, fill_value, shape, **options)
        return filled if dtype is None else filled.astype(dtype)
    if dtype is None and isinstance(fill_value, bool | complex | np.generic):
        dtype = np.result_type(fill_value)
    options |= {} if dtype is None else {"dtype": dtype}
    return kind._call(ranges.full, shape, fill_value, **options)


@_exported
def full_like(kind: Kind, a: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    """A number, or an array that broadcasts, in the shape of `a` and by default in its dtype."""
    device = options.pop("device", None) or options.pop("ctx", None)
    if isinstance(fill_value, SCALARS):
        filled = kind._call(ranges.full_like, a, fill_value, dtype, **options)
    else:
        like = full_like(kind, a, 0, dtype)
        stretched = kind._call(repeating.broadcast_like, fill_value, like)
        filled = kind._call(unary.cast_like, stretched, like, **options)
    return _on(device, filled)


def _on(device: Any, x: Any) -> Any:
    return x if device is None else x.as_in_context(device)


def _filled_like(name: str, value: int) -> None:
    def function(kind: Kind, a: Any, dtype: Any = None, **options: Any) -> Any:
        return full_like(kind, a, value, dtype, **options)

    function.__doc__ = f"{value} in the shape of `a`, and by default in its dtype."
    NUMPY_FUNCTIONS[f"np.{name}_like"] = function


_filled_like("zeros", 0)
_filled_like("empty", 0)
_filled_like("ones", 1)


def _joining(name: str) -> None:
    op = FUNCTIONS[f"np.{name}"]

    def function(kind: Kind, arrays: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(arrays, Operand):  # as in NumPy, it is the sequence of its rows
            _shape(name, arrays)
        if not isinstance(arrays, Iterable) or not (parts := list(arrays)):
            raise ArgumentTypeError(f"np.{name} takes a sequence of at least one array")
        return kind._call(op, parts, *args, **kwargs)

    function.__doc__ = op.__doc__
    NUMPY_FUNCTIONS[f"np.{name}"] = function


for _name in ("concatenate", "concat", "stack", "vstack", "hstack", "column_stack"):
    _joining(_name)


@_exported
def repeat(kind: Kind, a: Any, repeats: Any, axis: int | None = None, **options: Any) -> Any:
    """Each element along an axis `repeats` times: one count for all, or one for each."""
    counts = repeats.tolist() if hasattr(repeats, "tolist") else repeats
    return kind._call(repeating.repeat, a, counts, axis, **options)


@_exported
def split(kind: Kind, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """So many equal parts of an axis, or its slices between the given indices. They are views."""
    ary, cuts = _operand(kind, ary), indices_or_sections
    equal = isinstance(cuts, numbers.Integral)
    if not hasattr(ary, "shape"):
        return list(kind._call(slicing.split if equal else numpy_layout.split_at, ary, cuts, axis))
    before, size = (slice(None),) * normalize_axis(axis, ary.ndim), ary.shape[axis]
    if equal:
        if cuts < 1 or size % cuts:
            raise ShapeError(f"np.split: an axis of size {size} does not have {cuts} equal parts")
        cuts = [size // cuts * i for i in range(1, cuts)]
    return [ary[*before, start:stop] for start, stop in zip([0, *cuts], [*cuts, size], strict=True)]


@_exported
def unstack(kind: Kind, x: Any, *, axis: int = 0) -> tuple[Any, ...]:
    """The slices along an axis, without that axis."""
    _shape("unstack", x := _operand(kind, x))
    return tuple(_np(kind, "moveaxis", x, axis, 0))


@_exported
def broadcast_arrays(kind: Kind, *arrays: Any) -> list[Any]:
    """The arrays, each broadcast to their common shape."""
    operands = [_operand(kind, x) for x in arrays]
    if not operands:
        return []
    flags = [kind._call(ranges.full_like, x, 0, bool) for x in operands]
    common = functools.reduce(functools.partial(kind._call, promoting.add), flags)
    if hasattr(common, "shape"):
        return [_np(kind, "broadcast_to", x, common.shape) for x in operands]
    return [kind._call(repeating.broadcast_like, x, common) for x in operands]


@_exported
def meshgrid(kind: Kind, *arrays: Any, indexing: str = "xy") -> list[Any]:
    """Grids of coordinates. With "xy" the first two axes are exchanged; with "ij" they are not."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"np.meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    axes[:2] = axes[:2][:: -1 if indexing == "xy" else 1]
    lines = [
        kind._call(numpy_layout.reshape, x, [-1 if i == axis else 1 for i in sorted(axes)])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return [copy(kind, grid) for grid in broadcast_arrays(kind, *lines)]


@_exported
def isin(kind: Kind, element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    """Whether each element is among `test_elements`. Every pair is compared."""
    pairs = _np(kind, "expand_dims", element, -1) == _np(kind, "ravel", test_elements)
    return ~pairs.any(axis=-1) if invert else pairs.any(axis=-1)


@_exported
def diff(
    kind: Kind, a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    """The differences of order n along an axis, to which values may first be added."""
    a = _operand(kind, a)

    def end(value: Any) -> Any:
        if not isinstance(value, SCALARS):
            return value
        one = kind._call(slicing.slice_axis, a, axis=axis, begin=0, end=1)
        return kind._call(ranges.full_like, one, 0) + value

    parts = [end(part) for part in (prepend, a, append) if part is not None]
    joined = _np(kind, "concatenate", parts, axis) if len(parts) > 1 and n else a
    return _np(kind, "diff", joined, n, axis)


@_exported
def allclose(kind: Kind, a: Any, b: Any, *args: Any, **kwargs: Any) -> Any:
    """Whether `isclose` holds everywhere."""
    return _np(kind, "isclose", a, b, *args, **kwargs).all()


@_exported
def array_equal(kind: Kind, a1: Any, a2: Any) -> bool:
    """Whether two arrays have the same shape and the same elements."""
    a1, a2 = _operand(kind, a1), _operand(kind, a2)
    return _shape("array_equal", a1) == a2.shape and bool(_np(kind, "equal", a1, a2).all())


def _at_least(rank: int) -> None:
    name = f"atleast_{rank}d"

    def function(kind: Kind, a: Any) -> Any:
        shape = _shape(name, a := _operand(kind, a))
        return reshape(kind, a, (1,) * (rank - len(shape)) + shape)

    function.__doc__ = f"`a` with leading axes of size 1, up to rank {rank}."
    NUMPY_FUNCTIONS[f"np.{name}"] = function


_at_least(1)
_at_least(2)
