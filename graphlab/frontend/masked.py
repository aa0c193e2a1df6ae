"""The keywords `where` and `initial` of NumPy's reductions."""

from __future__ import annotations

from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.ir.op import Op
from graphlab.ir.registry import FUNCTIONS
from graphlab.ops.pointwise import promoting, unary
from graphlab.ops.shape import repeating

REDUCTIONS = {
    f"np.{name}": name for name in ("sum", "prod", "max", "min", "any", "all", "mean", "var", "std")
}
"""By title."""

_NEUTRAL = {"sum": False, "any": False, "prod": True, "all": True}  # bools widen no dtype
_WITH_INITIAL = {
    "sum": promoting.add,
    "prod": promoting.multiply,
    "max": promoting.maximum,
    "min": promoting.minimum,
}


def reduce(
    kind: Any, op: Op, /, *args: Any, where: Any = None, initial: Any = None, **options: Any
) -> Any:
    """Call a reduction, over the elements `where` a mask holds and from an `initial` value."""
    if where is None and initial is None:
        return kind._call(op, *args, **options)
    name, out = REDUCTIONS[op.title], options.pop("out", None)
    options |= dict(zip(("a", *op.params), args, strict=False))
    a = kind._operand(op, options.pop("a", None), ())
    if initial is not None and name not in _WITH_INITIAL:
        raise ArgumentTypeError(f"np.{name} takes no initial value")
    if where is not None:
        where = kind._call(repeating.broadcast_like, kind._operand(unary.copy, where, ()), a)
    if name in ("mean", "var", "std"):
        result = _moment(kind, name, a, where, **options)
    else:
        result = _total(kind, op, a, where, initial, options)
    return result if out is None else kind._call(unary.copy, result, out=out)


def _total(kind: Any, op: Op, a: Any, where: Any, initial: Any, options: dict[str, Any]) -> Any:
    name = REDUCTIONS[op.title]
    if name not in _NEUTRAL:
        if initial is None:
            raise ArgumentError(f"np.{name}: with `where` it needs an `initial` value")
        initial = kind._call(unary.cast_like, kind._operand(promoting.add, initial, [a]), a)
        if 0 in getattr(a, "shape", ()):
            return kind._call(
                repeating.broadcast_like, initial, kind._call(FUNCTIONS["np.sum"], a, **options)
            )
    if where is not None:
        a = kind._call(promoting.where, where, a, _NEUTRAL.get(name, initial))
    result = kind._call(op, a, **options)
    if initial is None:
        return result
    return kind._call(unary.cast_like, kind._call(_WITH_INITIAL[name], result, initial), result)


def _moment(
    kind: Any,
    name: str,
    a: Any,
    where: Any,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float = 0,
) -> Any:
    def mean(x: Any, *, keepdims: bool, lost: float = 0) -> Any:
        total = kind._call(promoting.where, where, x, False).sum(axis, dtype, keepdims) / 1
        count = kind._call(promoting.maximum, where.count_nonzero(axis, keepdims) - lost, 0)
        return total / kind._call(unary.cast_like, count, total)

    if name == "mean":
        return mean(a, keepdims=keepdims)
    deviations = kind._call(promoting.where, where, a - mean(a, keepdims=True), False)
    variance = mean(
        (deviations * deviations.conj()).real, keepdims=keepdims, lost=ddof or correction
    )
    return variance if name == "var" else variance.sqrt()
