"""The array API standard's forms of other functions, which it puts into `np.linalg`."""

from __future__ import annotations

import math
from typing import Any

from graphlab.errors import within
from graphlab.frontend.numpy.common import (
    NUMPY_FUNCTIONS,
    Kind,
    as_array,
    axes_of,
    exported_as,
    np_call,
)
from graphlab.ir.shape_rules import collapsed


@exported_as("np.linalg.diagonal")
def diagonal(kind: Kind, x: Any, *, offset: int = 0) -> Any:
    """A diagonal of each matrix in the last two axes."""
    return np_call(kind, "diagonal", x, offset, -2, -1)


@exported_as("np.linalg.trace")
def trace(kind: Kind, x: Any, *, offset: int = 0, dtype: Any = None) -> Any:
    """The sum of a diagonal of each matrix in the last two axes."""
    return np_call(kind, "trace", x, offset, -2, -1, dtype)


@exported_as("np.linalg.matrix_norm")
def matrix_norm(kind: Kind, x: Any, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """`norm` over the last two axes."""
    return np_call(kind, "linalg.norm", x, ord, (-2, -1), keepdims)


@exported_as("np.linalg.vector_norm")
def vector_norm(
    kind: Kind, x: Any, *, axis: Any = None, keepdims: bool = False, ord: float = 2
) -> Any:
    """`norm` of the elements along some axes, by default all, as one vector."""
    x = as_array(kind, x)
    with within("np.linalg.vector_norm"):
        axes = axes_of(x, axis)
    others = [i for i in range(x.ndim) if i not in axes]
    shape = (*(x.shape[i] for i in others), math.prod(x.shape[i] for i in axes))
    norms = np_call(kind, "linalg.norm", x.transpose((*others, *axes)).reshape(shape), ord, -1)
    return norms.reshape(collapsed(x.shape, axes)) if keepdims else norms


def _shared(name: str) -> None:
    @exported_as(f"np.linalg.{name}", f"The same as `np.{name}`.")
    def function(kind: Kind, *args: Any, **kwargs: Any) -> Any:
        if own := NUMPY_FUNCTIONS.get(f"np.{name}"):
            return own(kind, *args, **kwargs)
        return np_call(kind, name, *args, **kwargs)


for _name in ("matmul", "matrix_transpose", "outer", "tensordot", "vecdot"):
    _shared(_name)
