"""A Python function that the driver can call, for the rare op or input that needs one."""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Callable, Generator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.errors import MXNetError

_RECORD_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_int64))


class Callback:
    """Its record holds `address`, and then a pointer for each array, laid out like a stand-in."""

    def __init__(self, function: Callable[..., None], stand_ins: Sequence[Array]) -> None:
        layouts = [array.__array_interface__ for array in stand_ins]
        self._raised: list[BaseException] = []

        @functools.lru_cache(maxsize=64)
        def array(position: int, address: int) -> Array:
            interface = layouts[position] | {"data": (address, False)}
            return np.asarray(SimpleNamespace(__array_interface__=interface))

        def call(record: Sequence[int]) -> None:
            with np.errstate(all="ignore"):
                function(*map(array, itertools.count(), record[1 : 1 + len(layouts)]))

        server = _serve(call, self._raised)
        next(server)
        self._entry = _RECORD_FUNCTION(server.send)
        self.address = ctypes.cast(self._entry, ctypes.c_void_p).value or 0

    def error(self, words: Array) -> MXNetError:
        """What the function raised. Any other exception, such as an interrupt, is raised again."""
        error = self._raised.pop()
        if not isinstance(error, MXNetError):
            raise error
        return error


def _serve(call: Callable[[Any], None], raised: list[BaseException]) -> Generator[int, Any, None]:
    """Gives 1 for a call that raised, since no exception can unwind through native frames.

    A pending Ctrl-C strikes as soon as Python runs, and only a generator is then inside its `try`.
    """
    status = 0
    while True:
        try:
            while True:
                call((yield status))
                status = 0
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
            status = 1
