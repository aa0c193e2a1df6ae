"""A Python function that the driver can call, for the rare input that needs one."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.errors import MXNetError

_RECORD_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_int64))


class Callback:
    """Its record holds `address`, and then a pointer for each array, laid out like a stand-in."""

    def __init__(self, function: Callable[..., None], stand_ins: Sequence[Array]) -> None:
        layouts = [array.__array_interface__ for array in stand_ins]
        self._raised: list[BaseException] = []
        raised = self._raised  # a closure over `self` would make a cycle

        def run(record: Sequence[int]) -> int:
            try:
                arrays = [
                    SimpleNamespace(__array_interface__=layout | {"data": (record[word], False)})
                    for word, layout in enumerate(layouts, start=1)
                ]
                with np.errstate(all="ignore"):
                    function(*map(np.asarray, arrays))
            except BaseException as error:  # which cannot unwind through native frames
                raised.append(error)
                return 1
            return 0

        self._entry = _RECORD_FUNCTION(run)
        self.address = ctypes.cast(self._entry, ctypes.c_void_p).value or 0

    def error(self, words: Array) -> MXNetError:
        """What the function raised. Any other exception, such as an interrupt, is raised again."""
        error = self._raised.pop()
        if not isinstance(error, MXNetError):
            raise error
        return error
