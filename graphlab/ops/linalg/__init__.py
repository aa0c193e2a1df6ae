"""Linear algebra over the last two axes, batched over the others."""

from graphlab.ops.linalg import (  # noqa: F401
    cholesky,
    determinant,
    eigh,
    packing,
    products,
    solve,
    structure,
    svd,
    triangular,
)
