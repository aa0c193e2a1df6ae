"""Machine code kept between processes. Whatever goes wrong here only costs a compilation.

An entry is a checksum of its key and its code, and then the code. Entries are spread over bins
that each have a share of the space, so making room never lists the whole cache.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

_BINS = 64
_BIN_BYTES = 2**20
_BLOCK_BYTES = 4096
_CHECKSUM_BYTES = 32


def read(key: str) -> bytes | None:
    """What was written under the hexadecimal `key`, if it is intact and nobody else's work."""
    with contextlib.suppress(OSError):
        path = f"{_bin(key)}/{key}"
        with open(path, "rb", opener=_open_without_waiting) as file:
            _require_private(os.fstat(file.fileno()))
            checksum, code = file.read(_CHECKSUM_BYTES), file.read(_BIN_BYTES)
        if code and checksum == _checksum(key, code):
            with contextlib.suppress(OSError):  # a read-only cache still serves
                os.utime(path)
            return code
    return None


def write(key: str, code: bytes) -> None:
    """Keep `code`, at the expense of the entries that have gone unused for longest."""
    with contextlib.suppress(OSError):
        folder = _bin(key, create=True)
        temporary = f"{folder}/{os.urandom(8).hex()}.tmp"
        try:
            # No fsync: the checksum finds what a crash leaves incomplete.
            with open(temporary, "xb", opener=_open_without_waiting) as file:
                file.write(_checksum(key, code) + code)
            os.replace(temporary, f"{folder}/{key}")
        except BaseException:
            Path(temporary).unlink(missing_ok=True)
            raise
        finally:
            _trim(folder)


def _bin(key: str, *, create: bool = False) -> str:
    root = _root()
    if create and not os.path.isdir(root):
        os.makedirs(root, 0o700, exist_ok=True)
    for folder in (f"{root}/kernels", f"{root}/kernels/{int(key, 16) % _BINS}"):
        if create:
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder, 0o700)
        _require_private(os.stat(folder))
    return folder


def _root() -> str:
    if chosen := os.environ.get("GRAPHLAB_CACHE_DIR"):
        return os.path.expanduser(chosen)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not os.path.isabs(caches):
        raise FileNotFoundError("there is no home directory")
    return f"{caches}/graphlab"


def _require_private(status: os.stat_result) -> None:
    """Code is run from the cache, so nobody else may be able to write to it."""
    if not hasattr(os, "geteuid") or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _trim(folder: str) -> None:
    entries = []
    for name in os.listdir(folder):
        with contextlib.suppress(FileNotFoundError):  # another process is trimming too
            entries.append((os.stat(path := f"{folder}/{name}"), path))
    used = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        size = -(-status.st_size // _BLOCK_BYTES) * _BLOCK_BYTES
        if used + size <= _BIN_BYTES:
            used += size
        else:
            Path(path).unlink(missing_ok=True)
