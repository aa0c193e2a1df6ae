"""One table of matrix routines, for every path that computes."""

from graphlab.blas.immediate import DryRun, Immediate
from graphlab.blas.library import Library

__all__ = ["DryRun", "Immediate", "Library"]
