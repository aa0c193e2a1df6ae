"""NumPy's functions whose arguments are not simply an op's inputs and then its parameters."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, within
from graphlab.frontend.numpy.common import (
    Kind,
    as_array,
    as_operand,
    axes_of,
    exported,
    exported_as,
    np_call,
)
from graphlab.frontend.operand import POLYMORPHIC
from graphlab.ir.shape_rules import collapsed
from graphlab.ops.linalg import cholesky as cholesky_ops
from graphlab.ops.linalg import dot, hermitian_functions, least_squares, solve
from graphlab.ops.linalg import einsum as einsum_ops

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_UNSET: Any = "unset"
_PROMOTING_THEMSELVES = (
    "cho_solve", "cross", "diagonal", "matmul", "matrix_power", "matrix_transpose", "multi_dot",
    "outer", "tensordot", "trace", "vecdot",
)  # fmt: skip


def _spelled(labels: Any) -> str:
    try:
        numbers = [label if label is ... else operator.index(label) for label in labels]
    except TypeError:
        raise ArgumentTypeError(
            "np.einsum takes a string and the operands, or each operand and a list of its labels"
        ) from None
    if any(number is not ... and number not in range(len(_LETTERS)) for number in numbers):
        raise ArgumentError(f"np.einsum: labels are from 0 to {len(_LETTERS) - 1}, not {labels}")
    return "".join("..." if number is ... else _LETTERS[number] for number in numbers)


@exported_as("np.einsum")
def _einsum(kind: Kind, *operands: Any, optimize: Any = False, **options: Any) -> Any:
    """NumPy's einsum: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    Operands are multiplied in pairs, by matrix products, in a greedy order whatever `optimize` is.
    """
    if len(operands) < 2:
        raise ArgumentTypeError("np.einsum takes subscripts and at least one operand")
    if isinstance(operands[0], str):
        return kind._call(einsum_ops.einsum, operands[1:], subscripts=operands[0], **options)
    subscripts = ",".join(map(_spelled, operands[1::2]))
    if len(operands) % 2:
        subscripts += "->" + _spelled(operands[-1])
    return kind._call(einsum_ops.einsum, operands[:-1:2], subscripts=subscripts, **options)


@exported_as("np.linalg.pinv")
def _pinv(
    kind: Kind,
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = _UNSET,
    **options: Any,
) -> Any:
    """NumPy's pinv: the pseudoinverse, without singular values up to `rcond` times the largest.

    `rcond`, or by its other name `rtol`, is a number or an array over the batch, and by default
    1e-15. `rtol=None` means max(m, n) times the dtype's epsilon. `hermitian` changes nothing.
    Derivatives hold the rank constant, and take the values that were cut off to be 0.
    """
    if rtol is _UNSET:
        return kind._call(least_squares.pinv, a, 1e-15 if rcond is None else rcond, **options)
    if rcond is not None:
        raise ArgumentError("np.linalg.pinv takes rcond or rtol, not both")
    return kind._call(
        least_squares.pinv, a, 1 if rtol is None else rtol, in_roundings=rtol is None, **options
    )


@exported_as("np.linalg.matrix_rank")
def _matrix_rank(
    kind: Kind,
    A: Any,
    tol: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    **options: Any,
) -> Any:
    """NumPy's matrix_rank: how many singular values exceed `tol`, or `rtol` times the largest.

    Each is a number or an array over the batch. By default `rtol` is max(m, n) times the dtype's
    epsilon. `hermitian` changes nothing. NaN or inf in a matrix raises `LinAlgError`.
    """
    if tol is not None and rtol is not None:
        raise ArgumentError("np.linalg.matrix_rank takes tol or rtol, not both")
    if tol is not None:
        return kind._call(least_squares.matrix_rank, A, tol, **options)
    level, unit = (1, "rounding") if rtol is None else (rtol, "largest")
    return kind._call(least_squares.matrix_rank, A, level, unit=unit, **options)


@exported_as("np.linalg.cho_factor")
def _cho_factor(kind: Kind, a: Any, lower: bool = False) -> tuple[Any, bool]:
    """SciPy's cho_factor: the pair that `cho_solve` takes. The other triangle is zero."""
    return kind._call(cholesky_ops.cholesky, a, upper=not lower), bool(lower)


@exported_as("np.linalg.cho_solve")
def _cho_solve(kind: Kind, c: Any, b: Any, lower: bool | None = None, **options: Any) -> Any:
    """The solution x of a x = b, from the Cholesky factor `c` of `a`.

    `lower` says which triangle to read: by default the upper one if there are only zeros below the
    diagonal, and else the lower. `c` may also be SciPy's pair `(c, lower)`.
    Batches broadcast, and `b` is a vector only if it is 1-d.
    """
    if isinstance(c, tuple) and len(c) == 2 and isinstance(c[1], int):
        c, lower = c
    return kind._call(solve.cho_solve, c, b, lower=lower, **options)


@exported_as("np.linalg.sym_funm", hermitian_functions.sym_funm.__doc__)
def _sym_funm(kind: Kind, a: Any, function: Any = None, **options: Any) -> Any:
    # Elsewhere `name` is that of the node, so it stands for the function only if that is missing.
    function = options.pop("name", None) if function is None else function
    return kind._call(hermitian_functions.sym_funm, a, function, **options)


def taking_integers(function: Callable[..., Any], kind: Kind, name: str) -> Callable[..., Any]:
    """A function of `np.linalg`, for which a matrix of integers counts as float64."""
    if name in _PROMOTING_THEMSELVES:
        return function

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], list | tuple):
            args = (as_operand(kind, args[0]), *args[1:])
        if args and hasattr(args[0], "dtype") and np.dtype(args[0].dtype).kind in "iu":
            args = (args[0].astype(np.float64), *args[1:])
        return function(*args, **kwargs)

    return call


@exported
def tensordot(kind: Kind, a: Any, b: Any, axes: Any = 2, **options: Any) -> Any:
    """NumPy's tensordot: the sum of products over pairs of axes.

    `axes` is a count, which pairs the last axes of `a` with the first of `b`, or the axes of
    `a` and those of `b`.
    """
    if isinstance(axes, numbers.Integral):
        return kind._call(dot.tensordot_int_axes, a, b, axes=axes, **options)
    if not isinstance(axes, list | tuple) or len(axes) != 2:
        raise ArgumentError(f"np.tensordot: axes must be an integer or a pair, not {axes!r}")
    return kind._call(dot.tensordot, a, b, *axes, **options)


@exported
def inner(kind: Kind, a: Any, b: Any) -> Any:
    """The sums of products over the last axis of each."""
    a, b = as_array(kind, a), as_array(kind, b)
    return np_call(kind, "dot", a, b.mT if a.ndim and b.ndim > 1 else b)


@exported
def vdot(kind: Kind, a: Any, b: Any) -> Any:
    """The sum of conj(a) * b over all elements."""
    return np_call(kind, "vecdot", np_call(kind, "ravel", a), np_call(kind, "ravel", b))


@exported_as("np.linalg.multi_dot")
def _multi_dot(kind: Kind, arrays: Sequence[Any]) -> Any:
    """The product of the matrices, from left to right."""
    return functools.reduce(functools.partial(np_call, kind, "dot"), arrays)


@exported_as("np.linalg.cond")
def _cond(kind: Kind, x: Any, p: Any = None) -> Any:
    """The condition number in the norm `p`, by default the 2-norm."""
    if p in (None, 2):
        s = np_call(kind, "linalg.svdvals", x)
        return s[..., 0] / s[..., -1]
    inverse = np_call(kind, "linalg.inv", x)
    return math.prod(np_call(kind, "linalg.norm", A, p, (-2, -1)) for A in (x, inverse))


# The array API standard's forms of other functions, which it puts into `np.linalg`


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
        if own := POLYMORPHIC.get(f"np.{name}"):
            return own(kind, *args, **kwargs)
        return np_call(kind, name, *args, **kwargs)


for _name in ("matmul", "matrix_transpose", "outer", "tensordot", "vecdot"):
    _shared(_name)
