"""How the primitives take a batch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from graphlab.ir.lowering import Indexed, LibraryCall, Pointwise
from graphlab.ir.op import Op
from graphlab.ir.registry import OPS
from graphlab.ir.shape_rules import broadcast_shape, normalize_axes, normalize_axis
from graphlab.ir.solver import Checker
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range
from graphlab.ops.index.gather import gather
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.ties.fractions import anywhere, limits
from graphlab.ops.pointwise.logic import where
from graphlab.ops.shape.views import move_axis
from graphlab.passes.batching.rewrite import GENERAL_RULES, Call, Items, batches


def _ops(names: str) -> list[Op]:
    return [OPS[name] for name in names.split()]


# Elements


@batches(*_ops("_gl_unrounded _gl_at_kinks _gl_subgradient _gl_sigmoid_slope"))
def _elementwise(call: Call) -> Sequence[Value]:
    rank = call.node.outputs[0].ndim
    return call.again(x.padded(rank) for x in call.inputs)


@batches(OPS["_gl_cast_like"])
def _cast_like(call: Call) -> list[Items]:
    (result,) = call.again(x.value for x in call.inputs)
    return [Items(result, call.inputs[0].vary)]


@batches(OPS["_npi_searchsorted"])
def _search(call: Call) -> Sequence[Value] | None:
    return None if call.inputs[0].vary else call.again(x.value for x in call.inputs)


@batches(OPS["_gl_draw"])
def _draw(call: Call) -> Sequence[Value]:
    key, *parameters = call.inputs
    padded = [x.padded(len(call.attrs["shape"])) for x in parameters]
    return call.again([key.stacked(call.size), *padded], shape=call.shape)


# Axes


@batches(*_ops("_gl_sum _gl_max _gl_min _gl_prod _gl_p_norm _gl_length"))
def _over_axes(call: Call) -> Sequence[Value]:
    axes = normalize_axes(call.attrs["axes"], call.node.inputs[0].ndim)
    return call.again(call.stacked(), axes=tuple(axis + 1 for axis in axes))


@batches(OPS["_gl_transpose"])
def _transpose(call: Call) -> Sequence[Value]:
    return call.again(call.stacked(), axes=(0, *(axis + 1 for axis in call.attrs["axes"])))


@batches(OPS["Concat"])
def _concat(call: Call) -> Sequence[Value]:
    axis = normalize_axis(call.attrs["dim"], call.node.outputs[0].ndim)
    return call.again(call.stacked(), dim=axis + 1)


@batches(OPS["_gl_reshape"])
def _reshape(call: Call) -> Value:
    return call.inputs[0].value.reshape(call.shape)


@batches(OPS["_gl_broadcast"])
def _broadcast(call: Call) -> Value:
    return call.inputs[0].padded(len(call.attrs["shape"])).broadcast_to(call.shape)


@batches(OPS["_gl_sum_to"])
def _sum_to(call: Call) -> Value:
    (data,), shape = call.stacked(), call.attrs["shape"]
    padded = (call.size, *(1,) * (data.ndim - 1 - len(shape)), *shape)
    return data.sum_to(padded).reshape(call.shape)


@batches(*_ops("_gl_slice _gl_embed _gl_overlay _gl_border"))
def _window(call: Call) -> Sequence[Value]:
    whole = {"start": 0, "step": 1, "count": call.size, "shape": call.size}
    changes = {name: (x, *call.attrs[name]) for name, x in whole.items() if name in call.attrs}
    return call.again(call.stacked(), **changes)


@batches(
    *_ops("_gl_diagonal _gl_cofactor_derivative _gl_funm_in_eigenbasis _gl_principal_funm"),
    *_ops("_linalg_extracttrian _gl_argsort _linalg_maketrian _npi_tril _npi_triu"),
)
def _on_last_axes(call: Call) -> Sequence[Value] | None:
    if call.op.body and call.node.inputs[0].ndim < 2:  # NumPy makes a matrix of a vector
        return None
    return call.again(call.stacked())


@batches(*_ops("_gl_windows _gl_overlap_add _gl_window_max _gl_route"))
def _on_images(call: Call) -> list[Value]:
    return _unfolded(call, call.again(map(_folded, call.stacked())))


@batches(*_ops("_gl_conv _gl_conv_images"))
def _convolve(call: Call) -> list[Value] | None:
    filters = call.inputs[call.op.signature.inputs.index("filters")]
    if filters.vary:
        return None
    return _unfolded(call, call.again(_folded(x) if vary else x for x, vary in call.inputs))


def _folded(x: Value) -> Value:
    """The batch's axis merged with the next one."""
    return x.reshape((x.shape[0] * x.shape[1], *x.shape[2:]))


def _unfolded(call: Call, results: Sequence[Value]) -> list[Value]:
    pairs = zip(results, call.node.outputs, strict=True)
    return [y.reshape((call.size, *item.shape)) for y, item in pairs]


# Matrices


@batches(matrix_product)
def _product(call: Call) -> Value | Sequence[Value]:
    """Against one matrix, the batch becomes more rows of a single product."""
    A, B = call.inputs
    if not B.vary and B.value.ndim == 2:
        return _by_rows(call, A.value, B.value).reshape(call.shape)
    if not A.vary and A.value.ndim == 2:
        *batch, rows, columns = call.shape
        return _by_rows(call, B.value.mT, A.value.mT).reshape((*batch, columns, rows)).mT
    return _elementwise(call)


def _by_rows(call: Call, many: Value, one: Value) -> Value:
    rows = many.reshape((math.prod(many.shape[:-1]), many.shape[-1]))
    return matrix_product(rows, one, **call.attrs)


@batches(*_ops("_gl_solve _linalg_trsm _linalg_trmm"))
def _solve(call: Call) -> Value | Sequence[Value]:
    """With one matrix, the batch becomes more right-hand sides, so it is factorised once."""
    A, B = call.inputs
    if A.vary or A.value.ndim > 2:
        return call.again(Items(x, True).padded(len(call.shape) - 1) for x in call.stacked())
    lines = B.value if call.attrs.get("rightside") else B.value.mT
    flat = lines.reshape((math.prod(lines.shape[:-1]), lines.shape[-1]))
    if call.attrs.get("rightside"):
        return call.again([A.value, flat])[0].reshape(lines.shape)
    return call.again([A.value, flat.mT])[0].mT.reshape(lines.shape).mT


@batches(limits)
def _limits(call: Call) -> list[Items | Value]:
    """The values must stay the decomposition's own, so only the matrices get further axes."""
    s, *matrices = call.inputs
    item, first = call.node.inputs[:2]
    axis = first.ndim - item.ndim - 1 if s.vary else 0
    *found, never = call.again(
        [s.value, *(move_axis(x.stacked(call.size), 0, axis) for x in matrices)]
    )
    return [*(move_axis(x, axis, 0) for x in found), Items(never, False)]


@batches(*_ops("_gl_report"))
def _flagged(call: Call) -> list[Items]:
    data, flag = call.inputs
    (result,) = call.again([data.value, anywhere(flag.value) if flag.vary else flag.value])
    return [Items(result, data.vary)]


# Indices


@batches(OPS["_gl_scatter_extreme"])
def _indexed(call: Call) -> Value | Sequence[Value]:
    data, *indices = call.inputs
    count, scatters = len(indices), "shape" in call.attrs
    rank = max(index.ndim for index in call.node.inputs[1:])
    if not any(index.vary for index in indices):
        # The batch rides along in the slices that each index selects.
        before, after = (rank, count) if scatters else (count, rank)
        changes: dict[str, Any] = {}
        if scatters:
            shape = call.attrs["shape"]
            changes["shape"] = (*shape[:count], call.size, *shape[count:])
        operands = [move_axis(data.value, 0, before), *(index.value for index in indices)]
        return move_axis(call.again(operands, **changes)[0], after, 0)
    padded = [index.padded(rank) for index in indices]
    if not (scatters or data.vary):
        return call.again([data.value, *padded])
    operands = [data.stacked(call.size), _numbers(call, rank), *padded]
    return call.again(operands, shape=call.shape) if scatters else gather(*operands)


def _numbers(call: Call, rank: int) -> Value:
    """Each item's number, as an index beside those of this rank."""
    return Items(integer_range(start=0, stop=call.size), True).padded(rank)


@batches(OPS["_gl_last_writer"])
def _last_writer(call: Call) -> Value:
    shape = Checker().broadcast(*(index.shape for index in call.node.inputs))
    numbers = _numbers(call, len(shape))
    indices = [index.padded(len(shape)) for index in call.inputs]
    (places,) = call.again([numbers, *indices], shape=call.shape)
    firsts = _numbers(call, places.ndim - 1) * math.prod(shape)
    return where(places >= 0, places - firsts, places)


def _by_lowering(call: Call) -> Value | Sequence[Value] | None:
    lowering, pattern, is_builtin = call.op.lowering, call.op.shapes.pattern, call.op.is_builtin
    if isinstance(lowering, Pointwise) and (is_builtin or call.op.shapes.rule is broadcast_shape):
        return _elementwise(call)
    if isinstance(lowering, Indexed):
        return _indexed(call)
    # A user's kernel may take leading axes and yet not treat them apart, unless it says so.
    takes_batches = is_builtin and pattern and pattern.count("(") == pattern.count("(...")
    if takes_batches or (isinstance(lowering, LibraryCall) and lowering.batched):
        return call.again(call.stacked())
    return None


GENERAL_RULES[0] = _by_lowering
