"""Saves that either happen whole or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_OPEN_FILES = "/proc/self/fd"


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside the file and rename, so that a crash or a full disk keeps the old one.

    As with `open`, a link is followed, a read-only file is refused, and permissions stay.
    """
    try:
        mode = None
        with contextlib.suppress(FileNotFoundError):
            mode = os.stat(path).st_mode
        if mode is not None and not stat.S_ISREG(mode):  # a pipe or a device must stay one
            with open(path, "wb") as file:
                yield file
        elif mode is not None and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        else:
            yield from _draft(Path(os.path.realpath(path)), mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file's contents."""
    with replacing(path) as file:
        file.write(data)


def _draft(target: Path, mode: int | None) -> Iterator[BinaryIO]:
    temporary = target.with_name(f".{os.urandom(8).hex()}.tmp")
    nameless = _open_nameless(target.parent)
    try:
        with nameless or temporary.open("xb") as file:
            if mode is not None:
                os.chmod(file.fileno() if nameless else temporary, stat.S_IMODE(mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:  # without a descriptor argument, `link` would not follow the source
                os.link(f"{_OPEN_FILES}/{file.fileno()}", temporary, src_dir_fd=file.fileno())
        temporary.replace(target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _open_nameless(folder: Path) -> BinaryIO | None:
    """A file that even a kill does not leave behind, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with contextlib.suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
