"""Linear algebra over the last two axes, batched over the others."""

from graphlab.ops.linalg import (  # noqa: F401
    cholesky,
    determinant,
    eigh,
    expm,
    hermitian_functions,
    least_squares,
    norms,
    packing,
    polar,
    principal_functions,
    products,
    qr,
    solve,
    structure,
    svd,
    triangular,
)
