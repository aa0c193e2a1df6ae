"""Gradients of what is computed on arrays inside `with record():`."""

from typing import TYPE_CHECKING

from graphlab.ndarray.autograd.function import Function
from graphlab.ndarray.autograd.reverse import backward, grad, mark_variables
from graphlab.ndarray.autograd.scopes import (
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    set_recording,
    set_training,
    train_mode,
)

if TYPE_CHECKING:  # it is built on symbols, so `_names` has a row for it
    from graphlab.symbol.recorded import get_symbol

__all__ = [
    "Function",
    "backward",
    "get_symbol",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]
