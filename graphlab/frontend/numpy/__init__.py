"""The functions of `mx.np` and `mx.sym.np` that are more than the call of one op.

Each takes the class of its result first. Only arrays have a `shape`, so for symbols a function
must do without it or say so.
"""
