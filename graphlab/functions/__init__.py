"""Functions of arrays, compiled and differentiated: `mx.jit`, `mx.grad` and their kin."""

from graphlab.functions.derivatives import grad, hessian, hvp, jacobian, value_and_grad
from graphlab.functions.staging import as_executor, jit

__all__ = ["as_executor", "grad", "hessian", "hvp", "jacobian", "jit", "value_and_grad"]
