"""One table of matrix routines, for every path that computes."""

from graphlab.blas.arrays import ArrayLibrary
from graphlab.blas.immediate import DryRun, Immediate
from graphlab.blas.library import Library
from graphlab.context import Buffer, Context

__all__ = ["DryRun", "Library", "library_for"]


def library_for(
    ctx: Context, workspace: Buffer | None = None, *, accumulate: bool = False
) -> Library:
    """The library that computes at once on `ctx`."""
    if ctx.device_type == "cpu":
        return Immediate(workspace, accumulate=accumulate)
    return ArrayLibrary.on_gpu(ctx, accumulate=accumulate)
