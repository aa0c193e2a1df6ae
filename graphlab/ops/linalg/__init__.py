"""Linear algebra over the last two axes, batched over the others."""

from graphlab.ops.linalg import cholesky, products, structure, triangular  # noqa: F401
