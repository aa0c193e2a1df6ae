"""Ops that only the files of MXNet's NumPy mode name. Each calls what `mx.np` calls."""
