"""What the array API standard lets a program ask of `mx.np`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.context import Context, cpu, current_context, gpu, num_gpus
from graphlab.ir.shape_rules import MAX_RANK
from graphlab.ndarray.state import default_float

_NUMPY = np.__array_namespace_info__()


class NamespaceInfo:
    """Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """Those outside a traced function."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Context:
        """That of this thread."""
        return current_context()

    def devices(self) -> list[Context]:
        """The CPU and each GPU."""
        return [cpu(), *map(gpu, range(num_gpus()))]

    def default_dtypes(self, *, device: Context | None = None) -> dict[str, Any]:
        """By the standard's names of their kinds."""
        real = np.dtype(default_float())
        floats = {"real floating": real, "complex floating": np.result_type(real, 1j)}
        return {**_NUMPY.default_dtypes(), **floats}

    def dtypes(self, *, device: Context | None = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes of some kinds, or all, by name."""
        return dict(_NUMPY.dtypes(kind=kind))
