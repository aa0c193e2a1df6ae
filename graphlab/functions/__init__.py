"""Functions of arrays, compiled and transformed: `mx.jit`, `mx.grad`, `mx.vmap` and their kin.

It traces with `ndarray`, rewrites with `passes`, and takes only `Executor` from `symbol`.
Each public name is a row in `_names`.
"""
