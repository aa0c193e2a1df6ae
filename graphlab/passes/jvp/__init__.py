"""Forward mode: from a graph and the directions of some entries to the rates of its outputs."""

from graphlab.passes.jvp import branches  # noqa: F401 - it adds rules
from graphlab.passes.jvp.transposing import push_forward

__all__ = ["push_forward"]
