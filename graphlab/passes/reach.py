"""A reverse pass for one row of a Jacobian, which a NaN or inf in another row cannot spoil.

A seed of 0 times a slope of NaN is NaN. Letting every zero cotangent win would hide real trouble,
such as the slope of cos(sqrt(x)) at 0. So beside each cotangent goes its *reach*: the elements that
the seeds other than 0 depend on. Outside of that the cotangent is set to 0.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BOOL, FLOAT32
from graphlab.ir.graph import Entry, Node
from graphlab.ir.lowering import Indexed, LibraryCall, Pointwise, Reduction, View
from graphlab.ir.op import Op
from graphlab.ir.registry import OPS
from graphlab.ir.reverse import Rule
from graphlab.ir.shape_rules import chosen_axes, collapsed
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar, scalar_like
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.pointwise import binary, unary
from graphlab.ops.pointwise.kinks import undefined_at
from graphlab.ops.pointwise.logic import mask, where


def _ops(names: str) -> set[Op]:
    return {OPS[name] for name in names.split()}


_MOVES = _ops("Concat _gl_embed _gl_sum _gl_sum_to _gl_cumsum _gl_unstack _npi_tril _npi_triu")
"""Besides views and gathers, the ops whose rules only move and add cotangents."""

_WITHOUT_SLOPES = {
    *(unary.copy, unary.negative, unary.cast, unary.cast_like, where, mask),
    *(binary.add.broadcast, binary.subtract.broadcast),
}
_ELEMENTWISE = _ops("_gl_at_kinks _gl_subgradient _gl_sigmoid_slope")
_ALONG_AXES = _ops("_gl_p_norm _gl_length _gl_shares _gl_first_max")
_ALONG_AXIS = _ops("softmax log_softmax _npx_logsumexp")
# `recognize` gives `diagonal` a rule that fills the whole matrix.
_ON_MATRICES = _ops("_npi_expm _gl_diagonal")


class WithinReach:
    """Wraps the `Rule` of one reverse pass, in which a seed of 0 means "not this element"."""

    def __init__(self, rule: Rule, seeds: Sequence[tuple[Entry, Value]]) -> None:
        self._rule = rule
        self._reach: dict[Entry, Value] = {}
        """For each entry that has a cotangent, flags that broadcast to its shape."""
        for entry, seed in seeds:
            self._extend(entry, seed.not_equal(0))

    def _extend(self, entry: Entry, reach: Value) -> None:
        self._reach[entry] = self._reach[entry] | reach if entry in self._reach else reach

    def __call__(
        self, node: Node, grads: Any, outputs: Any, inputs: Any, needed: Sequence[bool]
    ) -> list[Value | None]:
        op, out = node.op, node.outputs[0]
        assert op
        pairs = zip(node.outputs, grads, strict=True)
        given = [None if grad is None else self._reach[entry] for entry, grad in pairs]
        reach = next(flags for flags in given if flags is not None)

        def pull(operands: Sequence[Value] = inputs) -> Sequence[Value | None]:
            return self._rule(node, grads, outputs, operands, needed)

        reaches: Sequence[Value | None]
        if op.derivative.convention:  # a loss head ignores its seed
            results, reaches = pull(), [scalar(value=True, dtype=BOOL)] * len(inputs)
        elif op in _WITHOUT_SLOPES:
            results, reaches = pull(), _through_choice(op, reach, inputs)
        elif op is matrix_product and (inputs[0].shape[-1] == 1 or out.shape[-2:] == (1, 1)):
            results = _through_thin_product(grads[0] * node.attrs["alpha"], reach, needed, *inputs)
            reaches = [reach, reach]
        elif op is matrix_product:
            results, reaches = _through_product(pull, reach, out.shape, *inputs)
        elif _only_moves(op):
            results, reaches = pull(), _moved(node, given, needed)
        elif isinstance(op.lowering, Pointwise) or op in _ELEMENTWISE:
            # Broadcast operands keep the rule from summing before the mask.
            wide = pull([x.broadcast_to(out.shape) for x in inputs])
            reaches = [reach] * len(inputs)
            results = [
                None if dx is None else mask(reach, dx).sum_to(x.shape)
                for dx, x in zip(wide, inputs, strict=True)
            ]
        else:
            part = _parts_reached(node, given)
            reaches = [_any_to(part, x.shape) for x in inputs]
            results = [
                None if dx is None else mask(flags, dx)
                for dx, flags in zip(pull(), reaches, strict=True)
            ]
        for entry, result, flags in zip(node.inputs, results, reaches, strict=True):
            if result is not None and flags is not None:
                self._extend(entry, _any_to(flags, entry.shape))
        return list(results)


def _any_to(flags: Value, shape: Shape) -> Value:
    """Flags that broadcast to `shape`: `any` along the axes in which it is 1 or missing."""
    rank = min(flags.ndim, len(shape))
    sizes = zip(flags.shape[flags.ndim - rank :], shape[len(shape) - rank :], strict=True)
    target = tuple(own if own == size else 1 for own, size in sizes)
    return flags if target == flags.shape else flags.astype(FLOAT32).sum_to(target) > 0


def _through_choice(op: Op, reach: Value, inputs: Sequence[Value]) -> list[Value | None]:
    if op in (where, mask):
        return [None, reach & inputs[0], reach & ~inputs[0]][: len(inputs)]
    return [reach] * len(inputs)


def _only_moves(op: Op) -> bool:
    return op in _MOVES or (isinstance(op.lowering, View | Indexed) and op not in _ON_MATRICES)


def _moved(node: Node, given: Sequence[Value | None], needed: Sequence[bool]) -> list[Value | None]:
    """The reach of the inputs, by the op's own rule on ones and zeros."""
    assert node.op
    counts = [
        None if flags is None else flags.astype(FLOAT32).broadcast_to(y.shape)
        for flags, y in zip(given, node.outputs, strict=True)
    ]
    moved = node.op.FGradient(counts, node.outputs, node.inputs, node.attrs, needed)
    return [None if count is None else count > 0 for count in moved]


def _through_thin_product(
    grad: Value, reach: Value, needed: Sequence[bool], A: Value, B: Value
) -> list[Value | None]:
    """The cotangents of an outer or an inner product are formed element by element."""
    factors = (B.conj(), A.conj()) if A.shape[-1] == 1 else (B.mH, A.mH)
    return [
        mask(reach, grad * factor).sum_to(X.shape) if need else None
        for need, factor, X in zip(needed, factors, (A, B), strict=True)
    ]


def _through_product(
    pull: Any, reach: Value, shape: Shape, A: Value, B: Value
) -> tuple[list[Value | None], list[Value]]:
    """The product skips what is not finite, and NaN is put back where the reach meets that."""
    *batch, rows, columns = shape
    lines = (*batch, rows, 1), (*batch, 1, columns)
    finite = [unary.absolute(X) < math.inf for X in (A, B)]
    results = list(pull([mask(finite[0], A), mask(finite[1], B)]))
    for side, (X, dX) in enumerate(zip((A, B), results, strict=True)):
        if dX is not None:
            bad = ~finite[1 - side]
            meets = _any_to(reach & _any_to(bad, lines[1 - side]), lines[side])
            terms = _any_to(bad, collapsed(bad.shape, (bad.ndim - 1 - side,))).mT
            spoiled = _any_to(meets & terms, X.shape)
            results[side] = dX * undefined_at(scalar_like(dX, value=1), spoiled)
    return results, [_any_to(reach, line) for line in lines]


def _parts_reached(node: Node, given: Sequence[Value | None]) -> Value:
    """Which of the op's independent lines or matrices are reached. If it has none: whether any."""
    op, (x, *others) = node.op, node.inputs
    assert op
    flags = [
        reach.broadcast_to(y.shape)
        for reach, y in zip(given, node.outputs, strict=True)
        if reach is not None
    ]
    if isinstance(op.lowering, Reduction) or op in _ALONG_AXES | _ALONG_AXIS:
        axis = node.attrs["axis" if op in _ALONG_AXIS else "axes"]
        lines = collapsed(x.shape, chosen_axes((axis,) if isinstance(axis, int) else axis, x.ndim))
        return _any_to(flags[0], lines) if flags[0].ndim == x.ndim else flags[0].reshape(lines)
    call = op.lowering
    is_batched = op in _ON_MATRICES or (isinstance(call, LibraryCall) and call.batched)
    rank = max(X.ndim for X in (x, *others)) - 2 if is_batched else 0
    items = []
    for reach in flags:
        batch = reach.shape[:rank]
        item = _any_to(reach, batch + (1,) * (reach.ndim - rank))
        items.append(item.reshape((*batch, 1, 1) if rank else ()))
    return functools.reduce(operator.or_, items)
