"""Comparisons, Boolean algebra and selection, on the dtype bool."""

from collections.abc import Sequence

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import elementwise
from graphlab.ir.dtypes import ALL_TYPES, BOOL, REALS, DType, common_dtype
from graphlab.ir.lowering import Pointwise
from graphlab.ir.op import Op
from graphlab.ir.samples import boolean, integer, sample
from graphlab.ir.value import Value


def _predicate(name: str, ufunc: np.ufunc, allowed: Sequence[DType]) -> Op:
    def result_type(*dtypes: DType) -> DType:
        common_dtype(dtypes, allowed)
        return BOOL

    shapes = [(2, 9), (9,)][: ufunc.nin]
    op = elementwise(
        name,
        inputs=("lhs", "rhs")[: ufunc.nin],
        dtypes=result_type,
        constant=True,
        doc=f"NumPy's `{ufunc.__name__}`.",
        samples=[sample(*(boolean(s) if allowed == (BOOL,) else integer(0, 3, s) for s in shapes))],
    )(lambda lhs, rhs=None: ufunc(*(lhs, rhs)[: ufunc.nin]))
    op.lowering = Pointwise(ufunc)  # as in `unary`
    return op


equal = _predicate("_gl_equal", np.equal, ALL_TYPES)
not_equal = _predicate("_gl_not_equal", np.not_equal, ALL_TYPES)
less = _predicate("_gl_less", np.less, (*REALS, BOOL))
less_equal = _predicate("_gl_less_equal", np.less_equal, (*REALS, BOOL))
greater = _predicate("_gl_greater", np.greater, (*REALS, BOOL))
greater_equal = _predicate("_gl_greater_equal", np.greater_equal, (*REALS, BOOL))
logical_and = _predicate("_gl_and", np.logical_and, (BOOL,))
logical_or = _predicate("_gl_or", np.logical_or, (BOOL,))
logical_not = _predicate("_gl_not", np.logical_not, (BOOL,))


def _selected_type(condition: DType, *choices: DType) -> DType:
    common_dtype([condition], [BOOL])
    return common_dtype(choices)


@elementwise("_gl_where", dtypes=_selected_type, samples=[sample(boolean((2, 5)), (2, 5), (5,))])
def where(condition: Buffer, x: Buffer, y: Buffer) -> Buffer:
    """`x` where the condition holds and `y` elsewhere. What is not chosen may be NaN."""
    return np.where(condition, x, y)


@elementwise("_gl_mask", dtypes=_selected_type, samples=[sample(boolean((2, 5)), (2, 1))])
def mask(condition: Buffer, x: Buffer) -> Buffer:
    """`x` where the condition holds and 0 elsewhere, even if `x` is NaN there."""
    return np.where(condition, x, x.dtype.type(0))


@mask.gradient("x")
@where.gradient("x")
def _chosen_gradient(grad: Value, out: Value, condition: Value, *choices: Value) -> Value:
    return mask(condition, grad)


@where.gradient("y")
def _other_gradient(grad: Value, out: Value, condition: Value, *choices: Value) -> Value:
    return mask(~condition, grad)
