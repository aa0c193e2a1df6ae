"""The fractions in the gradients of svd and eigh, whose denominators vanish at ties and zeros.

A rule only declares its fractions. They are plain divisions until a gap is small, and then the
limit pass (`passes.limits`) gives `limits` its true meaning, or parting steps round the tie.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias, cast, get_args

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, LinAlgError, ShapeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    BLAS_TYPES,
    BOOL,
    FLOAT32,
    FLOAT64,
    DType,
    RealType,
    common_dtype,
    real_dtype,
)
from graphlab.ir.graph import Entry
from graphlab.ir.params import Axes
from graphlab.ir.samples import Domain, sample
from graphlab.ir.shape_rules import collapsed, normalize_axes
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value, current_mode
from graphlab.ops.creation.filled import on_diagonal, scalar, scalar_like
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute, cast_like
from graphlab.ops.reduce.totals import reduce_max

Kind: TypeAlias = Literal["difference", "sum", "sum_with_diagonal", "row"]
"""What element (i, j) is divided by: s_j - s_i, s_i + s_j (off the diagonal, or on it too), s_i."""

_CHOICES = {
    "no_derivative": "vectors for a repeated or zero value",
    "null_space": "the extra vectors of full_matrices=True",
}
Problem: TypeAlias = Literal["no_derivative", "null_space", "higher"]
"""Only saved graphs have the last, and its flag never rises."""
_NEVER = Domain((), lambda x: x > np.inf, None, BOOL)


def as_rows(vectors: Value) -> Value:
    """Vectors as matrices of one row, which scale the columns of others."""
    return vectors.reshape((*vectors.shape[:-1], 1, vectors.shape[-1]))


def typed_like(real: Value, like: Value) -> Value:
    """Real numbers, as complex ones if `like` is complex."""
    return cast_like(real, like) if like.dtype.kind == "c" else real


def off_diagonal(s: Value) -> Value:
    """The mask of the pairs of distinct positions in `s`."""
    return ~on_diagonal(s.shape[-1])


def denominator(kind: Kind, s: Value) -> Value:
    """What a fraction divides by, with 1 on a diagonal that it leaves out."""
    across = as_rows(s)
    if kind == "row":
        return across.mT
    pairs = across - across.mT if kind == "difference" else across + across.mT
    if kind == "sum_with_diagonal":
        return pairs
    return where(off_diagonal(s), pairs, scalar_like(s, value=1))


def quotients(
    s: Value, cotangents: Sequence[Value], fractions: Sequence[tuple[Kind, Value]]
) -> list[Value]:
    """Each numerator over its denominator in `s`, or the limit of that at a tie.

    `s` is an output of the decomposition, and its one or two other `cotangents` set the level of
    noise. A numerator is zero on a diagonal that its kind leaves out.
    """
    kinds, numerators = zip(*fractions, strict=True)
    pairs = [(N, typed_like(denominator(kind, s), N)) for kind, N in fractions]
    mode = current_mode.get()
    if mode and not mode.differentiable:  # rules meet computed values only without a small gap
        return [N / d for N, d in pairs]
    *found, _ = limits.all(s, cotangents[0], cotangents[-1], *numerators, kinds=" ".join(kinds))
    one = scalar_like(cotangents[0], value=1)
    parts = [N / where(taken, one, d) for (N, d), taken in zip(pairs, found[1::2], strict=True)]
    if not isinstance(s, Entry):  # a tape only has to show where its fractions are
        return parts
    return list(map(where, found[1::2], found[::2], parts))


def skew(P: Value, s: Value, *, with_diagonal: bool = False) -> Value:
    """The skew-Hermitian part of P."""
    part = (P - P.mH) * 0.5
    return mask(off_diagonal(s), part) if P.dtype.kind == "c" and not with_diagonal else part


def read_kinds(text: str) -> list[Kind]:
    """The kinds of some fractions, from their names with spaces between."""
    kinds = text.split()
    if not kinds or not set(kinds) <= set(get_args(Kind)):
        raise ArgumentError(f"kinds must list some of {get_args(Kind)}, not {text!r}")
    return cast(list[Kind], kinds)


def _limit_names(*, kinds: str) -> list[str]:
    count = len(read_kinds(kinds))
    return [*(f"{part}{i}" for i in range(count) for part in ("limit", "taken")), "sloped"]


def _limit_types(*data: DType, kinds: str) -> list[DType]:
    dtype = common_dtype(data[1:] or data, BLAS_TYPES)
    common_dtype([data[0], real_dtype(dtype)])
    return [dtype, BOOL] * len(read_kinds(kinds)) + [BOOL]


@composite(
    "_gl_limits",
    outputs=_limit_names,
    dtypes=_limit_types,
    constant=True,
    samples=[sample((3,), (3, 3), (3, 4), (3, 3), (3, 4), kinds="difference row")],
)
def limits(*data: Value, kinds: str) -> list[Value]:
    """For each fraction its limit and where to take it; then a flag that is never set.

    The inputs are the values, two cotangents and the numerators. This body holds without a tie.
    """
    never = scalar(value=0, dtype=BOOL)
    fills = (scalar(value=0, dtype=data[-1].dtype), never)
    return [*(fill.broadcast_to(N.shape) for N in data[3:] for fill in fills), never]


@limits.shape
def _limits_shape(solver: Solver, *data: Shape, kinds: str) -> list[Shape]:
    if len(data) != 3 + len(read_kinds(kinds)) or not data[0]:
        raise ShapeError("it takes a vector of values, two cotangents and a numerator of each kind")
    (*batch, k), *matrices = data
    for shape in matrices:
        if len(shape) < len(batch) + 2:
            raise ShapeError("the cotangents and the numerators must be matrices")
        # Under vmap, several cotangents may meet one decomposition.
        solver.equal_shapes(shape[-2 - len(batch) : -2], tuple(batch), "the batch axes must match")
    for kind, shape in zip(read_kinds(kinds), matrices[2:], strict=True):
        for axis in (-2,) if kind == "row" else (-2, -1):
            solver.equal(shape[axis], k, "a numerator must match the number of values")
    return [*(shape for shape in matrices[2:] for _ in range(2)), ()]


def _flagged_type(data: DType, flag: DType) -> DType:
    common_dtype([flag], [BOOL])
    return data


@primitive(
    "_gl_report",
    aliases=["_gl_first_order"],
    shape="(...), () -> (...)",
    dtypes=_flagged_type,
    samples=[sample((2, 3), _NEVER, problem="null_space")],
)
def report(data: Buffer, flag: Buffer, *, problem: Problem = "no_derivative") -> Buffer:
    """`data`, unless `flag` says that the loss has no derivative, which is an error."""
    if flag and problem in _CHOICES:
        raise LinAlgError(
            f"there is no derivative: the loss depends on the choice of {_CHOICES[problem]}"
        )
    return data


report.gradient("data")(lambda grad, *_: grad)


@composite(
    "_gl_epsilon",
    shape=lambda solver, like: (),
    dtypes=(FLOAT32, FLOAT64),
    constant=True,
    samples=[sample((2,))],
)
def epsilon(like: Value) -> Value:
    """The precision of the dtype of `like`."""
    return scalar(value=float(np.finfo(like.dtype).eps), dtype=like.dtype)


def _peak_shape(solver: Solver, data: Shape, *, axes: Axes) -> Shape:
    return collapsed(data, normalize_axes(axes, len(data)))


@composite(
    "_gl_peak",
    shape=_peak_shape,
    dtypes=RealType((*BLAS_TYPES, BOOL)),
    constant=True,
    gradient_of=lambda data, **_: data * 0,
    samples=[sample((2, 3, 4), axes=(-2, -1))],
)
def peak(data: Value, *, axes: Axes) -> Value:
    """The largest magnitude over `axes`, which stay with size 1; 0 if there is no element."""
    if data.size == 0:
        shape = _peak_shape(Checker(), data.shape, axes=axes)
        return scalar(value=0, dtype=real_dtype(data.dtype)).broadcast_to(shape)
    magnitudes = data if data.dtype == BOOL else absolute(data)
    return reduce_max(magnitudes, axes=normalize_axes(axes, data.ndim))


def anywhere(flags: Value) -> Value:
    """Whether any flag is set."""
    return peak(flags, axes=tuple(range(flags.ndim))).reshape(())
