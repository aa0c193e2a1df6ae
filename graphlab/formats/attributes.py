"""A node's attributes as MXNet's strings, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, DTypeError
from graphlab.ir import dims
from graphlab.ir.dims import Dim, Size
from graphlab.ir.dtypes import DType
from graphlab.ir.graph import Node
from graphlab.ir.missing import MissingOp
from graphlab.ir.params import REQUIRED, Param, reader_for, to_text
from graphlab.ir.shape_mode import PartialShape, read_unknowns, write_unknowns
from graphlab.ir.shape_rules import MAX_RANK
from graphlab.ir.subgraph import Subgraph

DTYPE_FLAGS: dict[int, DType] = {
    flag: np.dtype(name)
    for flag, name in [
        *enumerate(["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]),
        *enumerate(["int16", "uint16", "uint32", "uint64"], start=8),
        # MXNet has no complex types. These flags are graphlab's own.
        *enumerate(["complex64", "complex128"], start=100),
    ]
}
FLAG_OF = {dtype: flag for flag, dtype in DTYPE_FLAGS.items()}
BARE_ANNOTATIONS = ("lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage")
"""MXNet also takes these without the underscores."""
_SIZES = tuple[Size | None, ...]


def is_annotation(key: str) -> bool:
    """Whether a key is of the form `__name__`."""
    return len(key) > 4 and key.startswith("__") and key.endswith("__")


def as_annotations(strings: Mapping[str, str]) -> dict[str, str]:
    """Every key in the form `__name__`, which is the only one that MXNet allows on all ops."""
    return {key if is_annotation(key) else f"__{key}__": value for key, value in strings.items()}


def with_underscores(strings: Mapping[str, str]) -> dict[str, str]:
    """The attributes, with each of the `BARE_ANNOTATIONS` under its full name."""
    return {f"__{k}__" if k in BARE_ANNOTATIONS else k: v for k, v in strings.items()}


def read_shape(label: str, value: Any) -> PartialShape:
    """A variable's shape as a user or a file gave it, in the current convention for unknowns."""
    if value is None or (isinstance(value, str) and value == "None"):
        return None
    shape = read_unknowns(Param(label, _SIZES, REQUIRED, reader_for(_SIZES)).read(value))
    if len(shape or ()) > MAX_RANK or any(isinstance(s, int) and s < 0 for s in shape or ()):
        raise ArgumentError(f"{label} must be at most {MAX_RANK} sizes, none negative: {shape}")
    if not all(map(dims.is_user_name, dims.names_in(shape))):
        raise ArgumentError(f"{label} is {shape}, but a size's name cannot start with '_'")
    return shape


def _numeric(shape: PartialShape) -> PartialShape:
    return shape and tuple(None if isinstance(size, Dim) else size for size in shape)


def node_strings(node: Node) -> dict[str, str]:
    """The parameters that were given, and the annotations."""
    if node.op:
        bodies = [key for key, value in node.attrs.items() if isinstance(value, Subgraph)]
        is_counted = node.op.signature.variadic and not isinstance(node.op, MissingOp)
        count = {"num_args": str(len(node.inputs) + len(bodies))} if is_counted else {}
        strings = {key: to_text(value) for key, value in node.attrs.items() if key not in bodies}
        return {**strings, **count, **node.annotations}
    strings = dict(node.annotations)
    if (shape := node.attrs.get("shape")) is not None:
        # MXNet reads only numbers here, so names go under a key of their own.
        strings["__shape__"] = str(write_unknowns(_numeric(shape)))
        if dims.names_in(shape):
            strings["__dims__"] = str(write_unknowns(shape))
    if "dtype" in node.attrs:
        strings["__dtype__"] = str(FLAG_OF[node.attrs["dtype"]])
    return strings


def variable_from_strings(name: str, strings: Mapping[str, str]) -> Node:
    """The inverse of `node_strings`, for a variable."""
    annotations, attrs = with_underscores(strings), dict[str, Any]()
    numeric = read_shape("__shape__", annotations.pop("__shape__", None))
    named = read_shape("__dims__", annotations.pop("__dims__", None))
    if dims.names_in(numeric):
        raise ArgumentError(f"__shape__ must hold only numbers, not {numeric}")
    if None not in (named, numeric) and _numeric(named) != numeric:
        raise ArgumentError(f"__dims__ {named} does not match __shape__ {strings['__shape__']}")
    if (named, numeric) != (None, None):
        attrs["shape"] = numeric if named is None else named
    if (flag := annotations.pop("__dtype__", "-1")) != "-1":
        dtypes = {str(number): dtype for number, dtype in DTYPE_FLAGS.items()}
        if flag not in dtypes:
            raise DTypeError(f"__dtype__ {flag[:20]!r} is not the flag of a supported dtype")
        attrs["dtype"] = dtypes[flag]
    return Node(None, attrs=attrs, name=name, annotations=annotations)
