"""Symbols that are not the result of an op."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphlab._names.missing import refuse_if_out_of_scope
from graphlab.errors import ArgumentError, ArgumentTypeError, within
from graphlab.formats import symbol_json
from graphlab.formats.attributes import is_annotation, read_shape, variable_from_strings
from graphlab.frontend.attribute import _annotations
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.graph import Node
from graphlab.symbol.symbol import Symbol, check_name


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A variable. A size in `shape` is an int, a name such as "N", an expression or a `Dim`.

    `attr`, `lr_mult`, `wd_mult`, `init` and keywords of the form `__key__` become annotations.
    """
    check_name(name)
    if stype not in (None, "default"):
        refuse_if_out_of_scope("sparse")
    init = init.dumps() if hasattr(init, "dumps") else init
    with within(f"variable {name!r}"):
        if unknown := [key for key in kwargs if not is_annotation(key)]:
            raise ArgumentError(f"the keyword {unknown[0]!r} is not of the form __key__")
        extra = {"__lr_mult__": lr_mult, "__wd_mult__": wd_mult, "__init__": init, **kwargs}
        strings = {key: str(value) for key, value in extra.items() if value is not None}
        base = variable_from_strings(name, _annotations(attr) | strings)
        declared = {
            "shape": read_shape("shape", shape),
            "dtype": None if dtype is None else as_dtype(dtype),
        }
    attrs = {**base.attrs, **{key: value for key, value in declared.items() if value is not None}}
    return Symbol(Node(None, attrs=attrs, name=name, annotations=base.annotations).outputs)


Variable = var


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of all."""
    members = list(symbols)
    if not members or not all(isinstance(member, Symbol) for member in members):
        raise ArgumentTypeError(f"Group takes a list of one or more Symbols, not {members!r:.80}")
    return type(members[0])([entry for member in members for entry in member._outputs])


def load_json(json_str: str) -> Symbol:
    """The graph that `Symbol.tojson`, or MXNet's, wrote."""
    if not isinstance(json_str, str | bytes):
        raise ArgumentTypeError(f"load_json takes a string, not {type(json_str).__name__}")
    return Symbol(symbol_json.from_json(json_str))


def load(fname: str | os.PathLike[str]) -> Symbol:
    """The graph that `Symbol.save`, or MXNet's, wrote."""
    with within(os.fspath(fname)):
        return Symbol(symbol_json.from_json(Path(fname).read_bytes()))
