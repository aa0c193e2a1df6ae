"""Layers of neural networks."""

from graphlab.ops.nn import activation, convolution, dense, pooling  # noqa: F401
