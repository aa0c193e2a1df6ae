"""Optimizer states as bytes: a .params file, whose first array is JSON that lays out the rest."""

from __future__ import annotations

import io
import json
from typing import Any

import numpy as np

from graphlab.context import cpu
from graphlab.errors import ArgumentTypeError, FormatError
from graphlab.formats import TOO_NEW
from graphlab.formats.params import read_params, write_params
from graphlab.ndarray.ndarray import NDArray, ndarray

_TITLE = "graphlab optimizer states"
_NAME = f"{_TITLE} 1"
_KINDS: dict[str, Any] = {"tuple": tuple, "list": list, "dict": dict, "nd": NDArray, "np": ndarray}


def dumps(tree: Any) -> bytes:
    """Arrays, numbers, strings and None, in nested tuples, lists and dicts."""
    arrays: list[Any] = []

    def layout(x: Any) -> Any:
        if isinstance(x, NDArray):
            arrays.append(x.asnumpy().reshape(x.shape or 1))
            return ["np" if x._numpy else "nd", [len(arrays), x.shape]]
        if isinstance(x, dict):
            return ["dict", [layout(item) for item in x.items()]]
        if isinstance(x, tuple | list):
            return ["list" if isinstance(x, list) else "tuple", [layout(item) for item in x]]
        if x is None or isinstance(x, int | float | str | np.integer | np.floating):
            return x.item() if isinstance(x, np.generic) else x
        raise ArgumentTypeError(f"an optimizer state of type {type(x).__name__} cannot be saved")

    text = np.frombuffer(json.dumps(layout(tree)).encode(), np.uint8)
    file = io.BytesIO()
    write_params(file, [text, *arrays], [_NAME, *map(str, range(len(arrays)))])
    return file.getvalue()


def loads(data: bytes) -> Any:
    """What `dumps` was given, on the CPU."""
    if data[:1] == b"\x80":
        raise FormatError(
            "these optimizer states are a pickle, as MXNet writes them, and loading one could "
            "run any code: resume from the weights alone"
        )
    arrays: Any
    arrays, names = read_params(io.BytesIO(data))
    if not names or not names[0].startswith(_TITLE):
        raise FormatError("these arrays are not optimizer states")
    if names[0] != _NAME:
        raise FormatError(f"the file holds {names[0]!r:.40}, not version 1: {TOO_NEW}")

    def build(x: Any) -> Any:
        if not isinstance(x, list):
            return x
        kind, items = x
        if kind in ("nd", "np"):
            return _KINDS[kind](arrays[items[0]].reshape(items[1]), cpu())
        return _KINDS[kind](map(build, items))

    try:
        return build(json.loads(arrays[0].tobytes()))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise FormatError(f"the optimizer states are corrupt ({error})") from None
