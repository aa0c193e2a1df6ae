"""Layers of neural networks."""

from graphlab.ops.nn import (  # noqa: F401  # noqa: F401  # noqa: F401
    activation,
    convolution,
    dense,
    heads,
    layers,
    local_response,
    normalization,
    pooling,
    resizing,
    sequences,
)
