"""vmap: from the graph for one item to the graph for a batch, whose axis comes first."""

from graphlab.passes.batching import branches, composites, loops, rules  # noqa: F401 - their rules
from graphlab.passes.batching.rewrite import Items, batch

__all__ = ["Items", "batch"]
