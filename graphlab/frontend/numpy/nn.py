"""Functions of `npx` that take both MXNet's arguments and those that JAX's users write."""

from __future__ import annotations

import math
from typing import Any

from graphlab.frontend.numpy.common import Kind, exported_as, np_call
from graphlab.ir.op import Op
from graphlab.ops.index import taking
from graphlab.ops.nn import activation


def _maskable(op: Op, left_out: float) -> None:
    @exported_as(
        f"npx.{op.name}", f"{op.__doc__}\n\nOnly the elements `where` a mask holds take part."
    )
    def function(kind: Kind, data: Any = None, *args: Any, where: Any = None, **kwargs: Any) -> Any:
        if op is activation.softmax and args and isinstance(args[0], int):
            args = (None, *args)  # an axis, where MXNet has an array of lengths
        if where is None:
            return kind._call(op, data, *args, **kwargs)
        result = kind._call(op, np_call(kind, "where", where, data, -math.inf), *args, **kwargs)
        return np_call(kind, "where", where, result, left_out)


_maskable(activation.softmax, 0.0)
_maskable(activation.log_softmax, -math.inf)


@exported_as(
    "npx.one_hot", f"{taking.one_hot.__doc__}\n\n`num_classes` is another name for `depth`."
)
def _one_hot(kind: Kind, *args: Any, num_classes: Any = None, **kwargs: Any) -> Any:
    depth = {} if num_classes is None else {"depth": num_classes}
    return kind._call(taking.one_hot, *args, **depth, **kwargs)
