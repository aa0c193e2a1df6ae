"""The switches for recording and for training. Each thread has its own."""

from __future__ import annotations

from graphlab.ndarray import state


def is_recording() -> bool:
    """Whether ops are being recorded for `backward`."""
    return state.is_recording()


def is_training() -> bool:
    """Whether ops behave as in training, as opposed to prediction."""
    return state.is_training()


def set_recording(is_recording: bool) -> bool:
    """Switch recording on or off, and return the previous setting."""
    previous = state.is_recording()
    state.recording.set(bool(is_recording))
    return previous


def set_training(train_mode: bool) -> bool:
    """Switch training on or off, and return the previous setting."""
    previous = state.is_training()
    state.training.set(bool(train_mode))
    return previous


class Scope:
    """Sets both switches for a `with` block, which it can serve again. None leaves recording."""

    def __init__(self, *, recording: bool | None, training: bool) -> None:
        self._recording, self._training = recording, bool(training)
        self._previous: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._previous.append((state.is_recording(), state.is_training()))
        state.training.set(self._training)
        if self._recording is not None:
            state.recording.set(self._recording)

    def __exit__(self, *_: object) -> None:
        was_recording, was_training = self._previous.pop()
        state.training.set(was_training)
        if self._recording is not None:
            state.recording.set(was_recording)


def record(train_mode: bool = True) -> Scope:
    """A scope in which ops on variables, and on what comes from them, are recorded."""
    return Scope(recording=True, training=train_mode)


def pause(train_mode: bool = False) -> Scope:
    """A scope in which nothing is recorded."""
    return Scope(recording=False, training=train_mode)


def train_mode() -> Scope:
    """A scope in which ops behave as in training, whether or not they are recorded."""
    return Scope(recording=None, training=True)


def predict_mode() -> Scope:
    """A scope in which ops behave as in prediction, whether or not they are recorded."""
    return Scope(recording=None, training=False)
