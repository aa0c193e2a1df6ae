"""The names in `graphlab` itself. Importing this loads the core, and declares every op.

Neither this module nor any that it loads may say `from graphlab import x`, which leads back here.
"""

import graphlab.context as context
import graphlab.frontend.attribute as attribute
import graphlab.frontend.base as base
import graphlab.frontend.name as name
import graphlab.frontend.util as util
import graphlab.ndarray as nd
import graphlab.ndarray as ndarray
import graphlab.ndarray.autograd as autograd
import graphlab.ndarray.custom as operator
import graphlab.ndarray.npx as npx
import graphlab.ndarray.numpy as np
import graphlab.ndarray.numpy as numpy
import graphlab.ops as ops
import graphlab.random as random
import graphlab.symbol as sym
import graphlab.symbol as symbol
from graphlab.context import Context, cpu, current_context, gpu
from graphlab.context import cpu as cpu_pinned
from graphlab.errors import LinAlgError, MXNetError, NonFiniteError, ShapeError
from graphlab.frontend.attribute import AttrScope
from graphlab.frontend.util import is_np_array, use_np, use_np_shape
from graphlab.functions import as_executor, grad, hessian, hvp, jacobian, jit, value_and_grad
from graphlab.ir.dims import Dim
from graphlab.ir.shape_mode import is_np_shape, np_shape, set_np_shape
from graphlab.ir.watch import debug_nans

__all__ = [
    "AttrScope",
    "Context",
    "Dim",
    "LinAlgError",
    "MXNetError",
    "NonFiniteError",
    "ShapeError",
    "as_executor",
    "attribute",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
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
    "random",
    "set_np_shape",
    "sym",
    "symbol",
    "use_np",
    "use_np_shape",
    "util",
    "value_and_grad",
]
