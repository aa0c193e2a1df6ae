"""Linear algebra over the last two axes, batched over the others."""

from graphlab.ops.linalg import cholesky, eigh, products, structure, svd, triangular  # noqa: F401
