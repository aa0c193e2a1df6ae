"""`mx.vmap`: a function of one item as a function of a batch."""

from __future__ import annotations

from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, AxisError, ShapeError
from graphlab.frontend import trees
from graphlab.functions.staging import Staged, transformation
from graphlab.functions.tracing import Function, argument_names, as_array
from graphlab.ir.graph import Entry, typed_variable
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Origin, TensorType
from graphlab.ndarray import state
from graphlab.ndarray.ndarray import NDArray, ndarray
from graphlab.ops.control.keys import key_per_step
from graphlab.ops.shape.views import move_axis
from graphlab.passes.batching import Items, batch


@transformation
def vmap(
    f: Function, in_axes: Any = 0, out_axes: Any = 0, *, axis_size: int | None = None
) -> Function:
    """`f`, applied to each item along an axis of its arguments, by rewriting its graph.

    `in_axes` has an axis, or None for an argument that all items share, for each positional
    argument or for any of the containers in them. Keyword arguments are mapped along axis 0.
    `out_axes` says in the same way where the items go in the results. Each item has random draws
    of its own. `axis_size` is needed only if no argument is mapped.
    """
    title = f"vmap({getattr(f, '__name__', 'f')})"

    def body(*args: Any, **kwargs: Any) -> Any:
        trace = state.require_trace()
        first_key, mapping = len(trace.keys), _Mapping(title, axis_size)
        args, kwargs = mapping.items((args, kwargs), in_axes)
        leaves: list[Any] = []
        structure = trees.flatten(f(*args, **kwargs), leaves, skips_none=True)
        results = [_as_result(leaf, trace) for leaf in leaves]
        axes = trees.spread(out_axes, structure, f"{title}: out_axes")
        paths = trees.paths(structure, "the result")
        batches = mapping.batches(results, trace.keys[first_key:])
        return trees.unflatten(structure, map(mapping.placed, results, batches, axes, paths))

    return Staged(body, f, "vmap")


def _as_result(leaf: Any, trace: state.Trace) -> Any:
    return as_array(ndarray._coerce([leaf])[0] if isinstance(leaf, int) else leaf, trace)


class _Mapping:
    """The variables that stand for one item of each mapped argument."""

    def __init__(self, title: str, size: int | None) -> None:
        self._title, self._sizes = title, {} if size is None else {"axis_size": size}
        self._given: dict[Entry, Items] = {}
        self._tracer = Tracer(differentiable=True)
        self._tracer.origin = Origin("vmap")

    def items(self, arguments: Any, in_axes: Any) -> Any:
        """The pair (args, kwargs) for one item."""
        leaves: list[Any] = []
        structure = trees.flatten(arguments, leaves, skips_none=True)
        if isinstance(in_axes, list):
            in_axes = tuple(in_axes)
        axes = trees.spread((in_axes, 0), structure, f"{self._title}: in_axes")
        items = list(map(self._item, leaves, axes, argument_names(structure)))
        if len(set(self._sizes.values())) > 1:
            sizes = ", ".join(f"{name} has {size}" for name, size in self._sizes.items())
            raise ShapeError(f"{self._title}: the mapped axes must be equally long, but {sizes}")
        if not self._sizes:
            raise ArgumentError(f"{self._title}: no argument is mapped, so give axis_size")
        self._size = next(iter(self._sizes.values()))
        return trees.unflatten(structure, iter(items))

    def _item(self, leaf: Any, axis: Any, name: str) -> Any:
        if axis is None:
            return leaf
        if not isinstance(leaf, NDArray):
            raise ArgumentTypeError(
                f"{self._title}: {name} is no array, so its entry in in_axes must be None"
            )
        with self._tracer:
            whole = move_axis(leaf._value, self._checked(axis, leaf.ndim, name), 0)
        item = typed_variable(name, TensorType(whole.shape[1:], whole.dtype))
        self._given[item], self._sizes[name] = Items(whole, True), leaf.shape[axis]
        return type(leaf)(item, leaf.context)

    def batches(self, results: list[Any], keys: list[Entry]) -> list[Items | None]:
        """Each result for all items, if it is an array."""
        with self._tracer:
            given = self._given | {key: Items(key_per_step(key, self._size), True) for key in keys}
            outputs = [x._value for x in results if isinstance(x, NDArray)]
            found = iter(batch(outputs, given, self._size))
        return [next(found) if isinstance(x, NDArray) else None for x in results]

    def placed(self, result: Any, items: Items | None, axis: Any, name: str) -> Any:
        """The array with the items along `axis`."""
        if items is None:
            return result
        if axis is None:
            if items.vary:
                raise ArgumentError(f"{self._title}: {name} varies, so out_axes cannot be None")
            return type(result)(items.value, result.context)
        with self._tracer:
            axis = self._checked(axis, result.ndim + 1, name)
            value = move_axis(items.stacked(self._size), 0, axis)
        return (ndarray if result._is_number else type(result))(value, result.context)

    def _checked(self, axis: Any, rank: int, name: str) -> int:
        if type(axis) is not int:
            raise ArgumentTypeError(f"{self._title}: the axis for {name} is {axis!r}, not an int")
        if not -rank <= axis < rank:
            raise AxisError(f"{self._title}: {name} has rank {rank}, so no axis {axis} to map")
        return axis
