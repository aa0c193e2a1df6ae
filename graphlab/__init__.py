"""Operator graphs with symbolic shapes, compiled gradients and MXNet's API."""

import sys

from graphlab import (
    _aliases,
    attribute,
    autograd,
    base,
    context,
    name,
    ndarray,
    npx,
    numpy,
    operator,
    ops,
    random,
    symbol,
    util,
)
from graphlab import ndarray as nd
from graphlab import numpy as np
from graphlab import symbol as sym
from graphlab.attribute import AttrScope
from graphlab.context import Context, cpu, current_context, gpu
from graphlab.errors import LinAlgError, MXNetError, NonFiniteError, ShapeError
from graphlab.functions import grad, hessian, hvp, jacobian, jit, value_and_grad
from graphlab.ir.dims import Dim
from graphlab.ir.shape_mode import is_np_shape, np_shape, set_np_shape
from graphlab.ir.watch import debug_nans
from graphlab.training import optimizer
from graphlab.util import is_np_array, use_np, use_np_shape

__version__ = "0.1.0"

__all__ = [
    "AttrScope",
    "Context",
    "Dim",
    "LinAlgError",
    "MXNetError",
    "NonFiniteError",
    "ShapeError",
    "attribute",
    "autograd",
    "base",
    "context",
    "cpu",
    "current_context",
    "debug_nans",
    "gpu",
    "grad",
    "hessian",
    "hvp",
    "is_np_array",
    "is_np_shape",
    "jacobian",
    "jit",
    "name",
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


__getattr__ = _aliases.submodule  # what most programs never need is loaded on first use
sys.meta_path.insert(0, _aliases.Finder())
