"""The states that MXNet's Trainer pickles, read without importing or calling what they name."""

from __future__ import annotations

import io
import pickle
import struct
from typing import Any

from graphlab import ndarray as nd
from graphlab.errors import FormatError

_SAME_STATES = ("SGD", "NAG", "Adam", "Adamax", "AdaGrad", "AdaDelta", "RMSProp", "Ftrl", "Signum")
_ONE_ARRAY, _NO_NAMES = struct.pack("<3Q", 0x112, 0, 1), bytes(8)
"""What comes before and after an array in a .params file."""


class _Inert:
    """Stands for any class or function. It only keeps what it is given."""

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type(name, (_Inert,), {})


def read(data: bytes) -> tuple[dict[str, Any], Any]:
    """The optimizer's settings, and the contents for an `Updater`."""
    try:
        states, optimizer = _Reader(io.BytesIO(data)).load()
        kind, settings = type(optimizer).__name__, dict(optimizer.state)
        contents = kind, settings["_index_update_count"], {i: _state(x) for i, x in states.items()}
    except Exception as error:  # a malformed pickle may raise anything
        raise FormatError(f"these are not the states of MXNet's Trainer ({error!r:.80})") from None
    if kind not in _SAME_STATES or settings.get("multi_precision"):
        raise FormatError(f"MXNet lays out these states of {kind} in another way")
    return settings, contents


def _state(x: Any) -> Any:
    if x is None or isinstance(x, tuple):
        return x and tuple(map(_state, x))
    saved = x.state["handle"]
    saved = saved.args[0] if isinstance(saved, _Inert) else saved
    return nd.load_frombuffer(_ONE_ARRAY + saved + _NO_NAMES)[0]
