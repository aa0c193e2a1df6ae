"""Operator graphs with symbolic shapes, compiled gradients and MXNet's API."""

import importlib
from types import ModuleType

from graphlab import autograd, context, ndarray, npx, numpy, operator, ops, random, symbol, util
from graphlab import ndarray as nd
from graphlab import numpy as np
from graphlab import symbol as sym
from graphlab.context import Context, cpu, current_context, gpu
from graphlab.errors import LinAlgError, MXNetError, ShapeError
from graphlab.functions import grad, hessian, hvp, jacobian, jit, value_and_grad
from graphlab.ir.dims import Dim
from graphlab.ir.shape_mode import is_np_shape, np_shape, set_np_shape
from graphlab.training import optimizer
from graphlab.util import is_np_array, use_np, use_np_shape

__version__ = "0.1.0"

__all__ = [
    "Context",
    "Dim",
    "LinAlgError",
    "MXNetError",
    "ShapeError",
    "autograd",
    "context",
    "cpu",
    "current_context",
    "gpu",
    "grad",
    "hessian",
    "hvp",
    "is_np_array",
    "is_np_shape",
    "jacobian",
    "jit",
    "nd",
    "ndarray",
    "np",
    "np_shape",
    "npx",
    "numpy",
    "operator",
    "ops",
    "optimizer",
    "random",
    "set_np_shape",
    "sym",
    "symbol",
    "use_np",
    "use_np_shape",
    "util",
    "value_and_grad",
]


def __getattr__(name: str) -> ModuleType:
    """Load on first use what most programs never need."""
    name = "viz" if name == "visualization" else name
    if name in ("test_utils", "viz"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
