"""Layers of neural networks."""

from graphlab.ops.nn import activation, dense  # noqa: F401
