"""The array API standard's forms of other functions, which it puts into `np.linalg`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from graphlab.errors import ShapeError
from graphlab.frontend.numpy.common import NUMPY_FUNCTIONS, Kind, as_array, np_call


def _in_linalg(function: Callable[..., Any]) -> Callable[..., Any]:
    NUMPY_FUNCTIONS[f"np.linalg.{function.__name__}"] = function
    return function


@_in_linalg
def diagonal(kind: Kind, x: Any, *, offset: int = 0) -> Any:
    """A diagonal of each matrix in the last two axes."""
    return np_call(kind, "diagonal", x, offset, -2, -1)


@_in_linalg
def trace(kind: Kind, x: Any, *, offset: int = 0, dtype: Any = None) -> Any:
    """The sum of a diagonal of each matrix in the last two axes."""
    return np_call(kind, "trace", x, offset, -2, -1, dtype)


@_in_linalg
def matrix_norm(kind: Kind, x: Any, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """`norm` over the last two axes."""
    return np_call(kind, "linalg.norm", x, ord, (-2, -1), keepdims)


@_in_linalg
def vector_norm(
    kind: Kind, x: Any, *, axis: Any = None, keepdims: bool = False, ord: float = 2
) -> Any:
    """`norm` of the elements along some axes, by default all, as one vector."""
    x = as_array(kind, x)
    try:
        axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    except ValueError as error:
        raise ShapeError(f"np.linalg.vector_norm: {error}") from None
    others = [i for i in range(x.ndim) if i not in axes]
    shape = (*(x.shape[i] for i in others), math.prod(x.shape[i] for i in axes))
    norms = np_call(kind, "linalg.norm", x.transpose((*others, *axes)).reshape(shape), ord, -1)
    kept = tuple(1 if i in axes else size for i, size in enumerate(x.shape))
    return norms.reshape(kept) if keepdims else norms


def _shared(name: str) -> None:
    def function(kind: Kind, *args: Any, **kwargs: Any) -> Any:
        if own := NUMPY_FUNCTIONS.get(f"np.{name}"):
            return own(kind, *args, **kwargs)
        return np_call(kind, name, *args, **kwargs)

    function.__doc__ = f"The same as `np.{name}`."
    NUMPY_FUNCTIONS[f"np.linalg.{name}"] = function


for _name in ("matmul", "matrix_transpose", "outer", "tensordot", "vecdot"):
    _shared(_name)
