"""Exported graphs, in the ops that MXNet has."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from graphlab.ir.graph import Entry, Node, rewritten, topological
from graphlab.ir.registry import OPS
from graphlab.ops.creation.filled import scalar, scalar_like
from graphlab.ops.exported.numbers import WITH_NUMBER
from graphlab.ops.index.subscript import ELLIPSIS
from graphlab.symbol.symbol import Symbol

_Step = tuple[str, dict[str, Any]]
"""The name of an op with one input, and its parameters."""


def _indexing(key: Any) -> list[_Step] | None:
    """Each item on its own: from the ellipsis outwards, so that no axis moves before its turn."""
    middle = key.index(ELLIPSIS) if ELLIPSIS in key else len(key)
    front, back, steps = key[:middle], key[middle + 1 :], list[_Step]()
    placed = [(item, sum(x is not None for x in front[:i])) for i, item in enumerate(front)][::-1]
    placed += [(x, -1 - sum(y is not None for y in back[i + 1 :])) for i, x in enumerate(back)]
    for item, axis in placed:
        if item is None:
            steps.append(("expand_dims", {"axis": axis}))
        elif isinstance(item, int):
            steps.append(("slice_axis", {"axis": axis, "begin": item, "end": item + 1 or None}))
            steps.append(("_np_squeeze", {"axis": axis}))
        elif len(item) == 3 and axis >= 0:
            bounds = zip(("begin", "end", "step"), item, strict=True)
            steps.append(("slice", {name: (*[None] * axis, x) for name, x in bounds}))
        elif len(item) == 3 and item[2] in (None, 1):
            steps.append(("slice_axis", {"axis": axis, "begin": item[0] or 0, "end": item[1]}))
        else:
            return None
    return steps


def _norm(ord: Any, axis: Any, keepdims: bool) -> list[_Step] | None:
    is_euclidean = ord in (None, "fro", "f")
    if not (is_euclidean or (axis and len(axis) == 1 and ord in (1, 2))):
        return None
    flag = -2 if axis is None else 1 if is_euclidean else -1
    order = 2 if is_euclidean else ord
    return [("_npi_norm", {"ord": order, "axis": axis, "keepdims": keepdims, "flag": flag})]


def _pad(pad_width: Any, mode: str) -> list[_Step] | None:
    pairs = tuple(zip(pad_width[::2], pad_width[1::2], strict=True))
    attrs = {"pad_width": pairs, "mode": "constant" if mode == "empty" else mode}
    return [("_npi_pad", attrs)] if len(pairs) > 1 and mode != "wrap" else None


_UNARY: dict[str, Callable[..., list[_Step] | None]] = {
    "_gl_index": _indexing,
    "_gl_norm": _norm,
    "_gl_pad": _pad,
    "_npi_swapaxes": lambda axis1, axis2: [("SwapAxis", {"dim1": axis1, "dim2": axis2})],
    "_npi_expand_dims": lambda axis: None if axis[1:] else [("expand_dims", {"axis": axis[0]})],
    "_npi_ravel": lambda order: [("_np_reshape", {"newshape": -1})] if order == "C" else None,
    "_npi_cumsum": lambda include_initial, **attrs: (
        None if include_initial else [("_np_cumsum", attrs)]
    ),
}

_CHOICES = {
    (False, True, False): ("_npi_where_lscalar", ["scalar"]),
    (False, False, True): ("_npi_where_rscalar", ["scalar"]),
    (False, True, True): ("_npi_where_scalar2", ["x", "y"]),
}

_ADDED = re.compile(
    r"_gl_.*|_linalg_(geqrf|gesvd)|_npi_(bartlett|conj|count_nonzero|cumprod|cumsum|expm|"
    r"floor_divide|imag|(inv)?sqrtm|isclose|kaiser|kron|(left|right)_shift|logaddexp|logm|lstsq|"
    r"logical_(and|or|xor)|matrix_(power|transpose)|nextafter|polar|positive|qr|ravel|real|"
    r"searchsorted|signbit|svdvals|sym_funm|take_along_axis|triu|vecdot)|_npx_(cdist|elu|gelu|"
    r"log_sigmoid|logsumexp|matern|multivariate_normal_logpdf|silu|softplus)"
)
"""The ops that MXNet 1.9.1 lacks."""


def portable(symbol: Symbol) -> Symbol:
    """The same function. It warns of ops that remain graphlab's own."""
    outputs = rewritten(symbol._outputs, _replace)
    names = {node.op.name for node in topological(outputs) if node.op}
    if own := sorted(filter(_ADDED.fullmatch, names)):
        warnings.warn(f"only graphlab can load a graph with {', '.join(own)}", stacklevel=3)
    return Symbol(outputs)


def _replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
    def call(name: str, operands: Sequence[Entry], attrs: dict[str, Any]) -> Sequence[Entry]:
        known = {key: value for key, value in attrs.items() if key in OPS[name].params}
        checked = OPS[name].signature.read_attrs(known)
        return Node(OPS[name], operands, checked, name=node.name).outputs

    if node.op is None:
        return node.outputs
    if node.op.name == "_npi_outer":
        (a,), (b,) = (call("_np_reshape", [x], {"newshape": -1}) for x in inputs)
        return call("_npi_multiply", [*call("expand_dims", [a], {"axis": 1}), b], {})
    if node.op.name == "reverse" and node.attrs.get("axis") is None:
        flipped = call("reverse", call("_np_reshape", inputs, {"newshape": -1}), {"axis": 0})
        return call("reshape_like", [*flipped, *inputs], {})
    rule = _UNARY.get(node.op.name) if len(inputs) == 1 else None
    if rule and (steps := rule(**node.op.complete(node.attrs))) is not None:
        for name, attrs in steps:
            inputs = list(call(name, inputs, attrs))
        return inputs
    # MXNet holds a Python number as a parameter of its op, and not as an operand.
    places = tuple(x.node.op in (scalar, scalar_like) for x in inputs)
    numbers = [x.node.attrs["value"] for x, found in zip(inputs, places, strict=True) if found]
    others = [x for x, found in zip(inputs, places, strict=True) if not found]
    if all(isinstance(number, int | float) for number in numbers):
        if node.op.name == "_npi_where" and places in _CHOICES:
            name, keys = _CHOICES[places]
            return call(name, others, dict(zip(keys, map(float, numbers), strict=True)))
        if (node.op.name, places) in WITH_NUMBER:
            attrs = {"scalar": float(numbers[0]), "is_int": isinstance(numbers[0], int)}
            return call(WITH_NUMBER[node.op.name, places], others, attrs)
    return node.with_inputs(inputs).outputs
