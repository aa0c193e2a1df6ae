"""Layers of neural networks."""

from graphlab.ops.nn import activation, convolution, dense, heads, layers, normalization, pooling  # noqa: F401  # noqa: F401  # noqa: F401
