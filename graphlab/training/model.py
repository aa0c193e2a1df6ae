"""Checkpoints: `PREFIX-symbol.json` and `PREFIX-EEEE.params`, as MXNet has them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from graphlab.errors import FormatError
from graphlab.formats.atomic import write_atomically
from graphlab.ndarray import files
from graphlab.ndarray.ndarray import NDArray
from graphlab.symbol import create
from graphlab.symbol.symbol import Symbol

__all__ = ["BatchEndParam", "load_checkpoint", "load_params", "save_checkpoint"]

_Prefix: TypeAlias = str | os.PathLike[str]
_Arrays: TypeAlias = dict[str, NDArray]


class BatchEndParam(NamedTuple):
    """What a callback gets after each batch."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def save_checkpoint(
    prefix: _Prefix,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Save the graph, unless it is None, and its arrays. Each file is replaced atomically."""
    text = None if symbol is None else symbol.tojson()  # if it is refused, no file changes
    _save_params(_params_path(prefix, epoch), arg_params, aux_params)
    if text is not None:
        write_atomically(f"{prefix}-symbol.json", text.encode())


def load_params(prefix: _Prefix, epoch: int) -> tuple[_Arrays, _Arrays]:
    """The arguments and the auxiliary states of a checkpoint."""
    return _split_params(_params_path(prefix, epoch))


def load_checkpoint(prefix: _Prefix, epoch: int) -> tuple[Symbol, _Arrays, _Arrays]:
    """The graph, the arguments and the auxiliary states."""
    return create.load(f"{prefix}-symbol.json"), *load_params(prefix, epoch)


def _params_path(prefix: _Prefix, epoch: int) -> str:
    return f"{prefix}-{int(epoch):04}.params"


def _save_params(path: _Prefix, args: Mapping[str, NDArray], aux: Mapping[str, NDArray]) -> None:
    groups = {"arg": args, "aux": aux}
    named = {f"{kind}:{name}": x for kind, group in groups.items() for name, x in group.items()}
    files.save(path, named)


def _split_params(path: _Prefix) -> tuple[_Arrays, _Arrays]:
    arrays = files.load(path) or {}
    groups: dict[str, _Arrays] = {"arg": {}, "aux": {}}
    for key in arrays:
        if not isinstance(key, str) or key[:4] not in ("arg:", "aux:"):
            raise FormatError(
                f"{path}: in a checkpoint, every array is named 'arg:...' or 'aux:...'"
            )
        groups[key[:3]][key[4:]] = arrays[key]
    return groups["arg"], groups["aux"]
