"""llvmlite's bindings. Another thread maps their large library while Python loads the rest."""

import contextlib
import ctypes
import os
import threading
from pathlib import Path

import llvmlite.utils

__all__ = ["binding"]


def _map_library() -> None:
    """`ctypes.CDLL` would hold the GIL meanwhile. If this fails, llvmlite tries again."""
    path = Path(llvmlite.__file__).with_name("binding") / llvmlite.utils.get_library_name()
    ctypes.CDLL(None).dlopen(bytes(path), os.RTLD_NOW)


_mapper = threading.Thread(target=_map_library, name="graphlab-load")
if os.name == "posix":
    with contextlib.suppress(RuntimeError):  # out of threads
        _mapper.start()

import llvmlite.ir  # noqa: E402 - the part of the bindings that needs no library
from llvmlite import binding  # noqa: E402

if _mapper.is_alive():
    _mapper.join()
