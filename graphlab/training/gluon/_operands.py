"""What lets one layer serve arrays and symbols, in the classic conventions and in NumPy's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphlab.errors import ArgumentTypeError
from graphlab.frontend.util import is_np_array
from graphlab.ir.registry import OPS
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.symbol.symbol import Symbol


def op(title: str, x: Any, /, *others: Any, name: str | None = None, **attrs: Any) -> Any:
    """Call the op of this registered name. The result is of the same class as `x`."""
    if isinstance(x, Symbol):
        attrs["name"] = name
    elif not isinstance(x, NDArray):
        raise ArgumentTypeError(f"{title} takes an NDArray or a Symbol, not {type(x).__name__}")
    return x._call(OPS[title], x, *others, **attrs)


def array_class() -> type[NDArray]:
    """The class of new arrays in this thread."""
    return ndarray if is_np_array() else NDArray


def converted(x: Any, *, numpy: bool) -> Any:
    """The same array or symbol, with NumPy's conventions or without them."""
    if x._numpy == numpy:
        return x
    return x.as_np_ndarray() if numpy else x.as_nd_ndarray()


def flatten(args: Any, role: str) -> tuple[list[Any], Any]:
    """The leaves of nested lists, and the nesting in the form that packages save as JSON.

    There a leaf is 0, None is -1, and a group of several symbols is their number.
    """
    if isinstance(args, NDArray):
        return [args], 0
    if isinstance(args, Symbol):
        return [args], len(args) if len(args) > 1 else 0
    if args is None:
        return [None], -1
    if not isinstance(args, list | tuple):
        raise ArgumentTypeError(
            f"in a graph, a block's {role} must be arrays, None or nested lists of them, "
            f"not {type(args).__name__}"
        )
    parts = [flatten(part, role) for part in args]
    return [leaf for leaves, _ in parts for leaf in leaves], [nesting for _, nesting in parts]


def regroup(leaves: Iterator[Any], nesting: Any) -> Any:
    """The inverse of `flatten`, from the leaves that are not None."""
    if not isinstance(nesting, int):
        return [regroup(leaves, part) for part in nesting]
    if nesting > 0:
        return [next(leaves) for _ in range(nesting)]
    return next(leaves) if nesting == 0 else None
