"""One table of matrix routines, the `Library`, for every path that computes.

It imports only `context` and `errors`.
"""

from graphlab.blas import decompose
from graphlab.blas.immediate import DryRun, Immediate
from graphlab.blas.library import Library

__all__ = ["DryRun", "Immediate", "Library", "decompose"]
